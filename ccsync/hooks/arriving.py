"""A resumed session's work. The worker brings it, and the hooks pass on what came of that.

A prompt and the writing of the work exclude each other by a lock. Once a prompt has gone on without the work, the
worker only compares, and the next prompt is told what differs.
"""

from __future__ import annotations

import os

from ccsync.hooks import holding
from ccsync.hooks.holding import OverruledBy
from ccsync.hooks.surroundings import Surroundings
from ccsync.local.open_session import AwaitedWork
from ccsync.support import system
from ccsync.support.text import Text, for_model, printable

_PROMPT_PATIENCE, _SCRIPT_PATIENCE = 2, 25
_UNKNOWN = Text("ccsync: the files here may not be as the other machine left them. Use /sync-work to see if they are.")


def _lock(here: Surroundings) -> system.Lock:
    return system.Lock(here.state("arriving.lock"))


def _word_of_not_knowing() -> tuple[str, str]:
    return printable("".join(_UNKNOWN)), printable(_UNKNOWN)


def expect(here: Surroundings, session: str, directory: str) -> None:
    with here.presence.editing(session) as record:
        record.work, record.words = AwaitedWork(os.urandom(6).hex(), directory), []


def serve(here: Surroundings) -> None:
    """The worker calls this after a pull."""
    for session, record in here.presence.records().items():
        if record.work and session in here.machine().open_sessions():
            _serve_one(here, session, record.work)


def _serve_one(here: Surroundings, session: str, work: AwaitedWork) -> None:
    from ccsync.kinds.work import resuming

    workspace, lock, is_locked, word = here.workspace(), _lock(here), False, _word_of_not_knowing()

    def is_awaited() -> bool:
        """From here until the result is saved, a prompt waits."""
        nonlocal is_locked
        is_locked = is_locked or lock.acquire(_SCRIPT_PATIENCE)
        return is_locked and _is_on_its_way(here, session) and session in workspace.machine.open_sessions()

    try:
        with workspace.locked(), workspace.as_last_seen() as context:
            result = resuming.on_resume(context, session, work.directory, workspace.audience, is_awaited)
        word = (
            "ccsync: " + printable(" ".join(map(for_model, result.for_model))) if result.for_model else "",
            "ccsync: " + " ".join(map(printable, result.for_user)) if result.for_user else "",
        )
    finally:
        try:
            is_awaited()
            with here.presence.editing(session) as record:
                # If the session was resumed again meanwhile, the pull that it asked for serves that.
                if record.work and record.work.id == work.id:
                    record.work, record.words = None, [*record.words, word]
        finally:
            lock.release()


def _is_on_its_way(here: Surroundings, session: str) -> bool:
    work = here.presence.record(session).work
    return work is not None and not work.is_late


def objection(here: Surroundings, session: str, prompt: str, *, attended: bool) -> Text | None:
    """Returns why the prompt is held. It is held once: the second time, the session goes on without the work."""
    began, patience = here.now(), _PROMPT_PATIENCE if attended else _SCRIPT_PATIENCE
    while _is_on_its_way(here, session) and here.since(began) < patience:
        here.sleep(0.02)
    if not _is_on_its_way(here, session):
        return None
    if attended and holding.stands(here, session, "work is on its way", prompt, OverruledBy.ANY_PROMPT):
        return Text(
            "ccsync: still looking for this session's work from another machine. Send your prompt again in a moment. "
            "If the work has not come by then, the checkout stays as it is."
        )
    lock = _lock(here)
    try:
        if not lock.acquire(_SCRIPT_PATIENCE) and attended:
            return Text("ccsync: this session's work is being written just now. Send your prompt again in a moment.")
        with here.presence.editing(session) as record:
            if record.work:
                record.work, record.words = record.work._replace(is_late=True), [*record.words, _word_of_not_knowing()]
    finally:
        lock.release()
    return None
