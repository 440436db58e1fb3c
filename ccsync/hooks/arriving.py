"""A resumed session's work. The worker brings it, and the hooks pass on what came of that."""

from __future__ import annotations

import os
import time

from ccsync.support import files
from ccsync.support.state import StateFile
from ccsync.support.text import Text, printable
from ccsync.support.typed import TYPE_CHECKING

if TYPE_CHECKING:
    from ccsync.sync.workspace import Workspace


_FILE = StateFile("cache/arriving/*", {"directory": str, "for_model": str, "for_user": str})
_PROMPT_PATIENCE, _SCRIPT_PATIENCE = 2, 25


def expect(state_dir: str, session: str, directory: str) -> None:
    files.remove(_FILE.path(state_dir, session + ".held"))
    _FILE.save(_FILE.path(state_dir, session), {"directory": directory})


def serve(here: Workspace) -> None:
    """After a pull. A session that has gone on meanwhile has withdrawn its wish."""
    for entry in files.entries(os.path.dirname(_FILE.path(here.machine.state_dir, "any"))):
        if "directory" not in (wish := _FILE.load(entry.path)):
            continue
        if entry.name not in here.machine.open_sessions():
            files.remove(entry.path)
            continue
        from ccsync.kinds.work import arrival

        told = {"for_model": "", "for_user": ""}
        try:
            with here.locked(), here.as_last_seen() as context:
                result = arrival.on_resume(context, entry.name, wish["directory"], here.audience)
            if result.lines:
                told["for_model"] = "ccsync: " + printable(" ".join(result.lines))
                told["for_user"] = "ccsync: " + " ".join(map(printable, result.lines)) if result.is_news else ""
        finally:
            _FILE.save(entry.path, told)


def take(state_dir: str, session: str, seconds: float = 0) -> tuple[str, str] | None:
    """What to tell the model and the user. None while the work is still on its way."""
    path, deadline = _FILE.path(state_dir, session), time.monotonic() + seconds
    while "directory" in (saved := _FILE.load(path)):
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
    files.remove(path)
    text = Text("ccsync: the files here may not be as the other machine left them. `ccsync work` shows whether.")
    return printable("".join(text)), printable(text)
