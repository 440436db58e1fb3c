"""A resumed session's work. The worker brings it, and the hooks pass on what came of that.

A prompt and the writing of the work exclude each other by a lock. Once a prompt has gone on without the work, the
worker only compares, and the next prompt is told what differs.
"""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ccsync.support import files, system
from ccsync.support.files import Json
from ccsync.support.state import StateFile
from ccsync.support.text import Text, for_model, printable

if TYPE_CHECKING:
    from ccsync.sync.workspace import Workspace


_FILE = StateFile("cache/arriving/*", {"directory": str, "id": str, "is_late": bool, "for_model": str, "for_user": str})
_PROMPT_PATIENCE, _SCRIPT_PATIENCE = 2, 25
_UNKNOWN = Text("ccsync: the files here may not be as the other machine left them. Use /sync-work to see if they are.")


def _lock(state_dir: str) -> system.Lock:
    return system.Lock(os.path.join(state_dir, "arriving.lock"))


@contextlib.contextmanager
def _locked(state_dir: str, patience: float) -> Iterator[bool]:
    lock = _lock(state_dir)
    try:
        yield lock.acquire(patience)
    finally:
        lock.release()


def expect(state_dir: str, session: str, directory: str) -> None:
    files.remove(_FILE.path(state_dir, session + ".held"))
    _FILE.save(_FILE.path(state_dir, session), {"directory": directory, "id": os.urandom(6).hex()})


def serve(here: Workspace) -> None:
    """After a pull."""
    for entry in files.entries(os.path.dirname(_FILE.path(here.machine.state_dir, "any"))):
        if "directory" not in (wish := _FILE.load(entry.path)):
            continue
        if entry.name in here.machine.open_sessions():
            _serve_one(here, entry.name, wish)
        else:
            files.remove(entry.path)


def _serve_one(here: Workspace, session: str, wish: Json) -> None:
    from ccsync.kinds.work import resuming

    state_dir = here.machine.state_dir
    path, lock, is_locked = _FILE.path(state_dir, session), _lock(state_dir), False
    told = {"for_model": printable("".join(_UNKNOWN)), "for_user": printable(_UNKNOWN)}

    def is_awaited() -> bool:
        """From here until the result is saved, a prompt waits."""
        nonlocal is_locked
        is_locked = is_locked or lock.acquire(_SCRIPT_PATIENCE)
        now = _FILE.load(path)
        return is_locked and "directory" in now and not now.get("is_late") and session in here.machine.open_sessions()

    try:
        with here.locked(), here.as_last_seen() as context:
            result = resuming.on_resume(context, session, wish["directory"], here.audience, is_awaited)
        told["for_model"] = (
            "ccsync: " + printable(" ".join(map(for_model, result.for_model))) if result.for_model else ""
        )
        told["for_user"] = "ccsync: " + " ".join(map(printable, result.for_user)) if result.for_user else ""
    finally:
        is_awaited()
        # A session that was resumed again meanwhile has a new wish, and the pull that it asked for serves that.
        if _FILE.load(path).get("id") == wish.get("id"):
            _FILE.save(path, told)
        lock.release()


def take(state_dir: str, session: str, seconds: float = 0) -> tuple[str, str] | None:
    """What to tell the model and the user. None while the work is still on its way."""
    path, deadline = _FILE.path(state_dir, session), time.monotonic() + seconds
    while "directory" in (saved := _FILE.load(path)):
        if saved.get("is_late"):
            return "", ""
        if time.monotonic() >= deadline:
            return None
        time.sleep(0.02)
    for each in (path, path + ".held"):
        files.remove(each)
    return saved.get("for_model", ""), saved.get("for_user", "")


def before_prompt(state_dir: str, session: str, *, attended: bool) -> tuple[str, str] | Text:
    """As `take`, or why the prompt is held. It is held once: the second time, the session goes on without the work."""
    if told := take(state_dir, session, _PROMPT_PATIENCE if attended else _SCRIPT_PATIENCE):
        return told
    path = _FILE.path(state_dir, session)
    if attended and not os.path.exists(path + ".held"):
        files.touch(path + ".held")
        return Text(
            "ccsync: still looking for this session's work from another machine. Send your prompt again in a moment. "
            "If the work has not come by then, the checkout stays as it is."
        )
    with _locked(state_dir, _SCRIPT_PATIENCE) as is_locked:
        if told := take(state_dir, session):
            return told
        if attended and not is_locked:
            return Text("ccsync: this session's work is being written just now. Send your prompt again in a moment.")
        _FILE.save(path, {**_FILE.load(path), "is_late": True})
    return printable("".join(_UNKNOWN)), printable(_UNKNOWN)
