"""On a short-lived machine, a turn is in the vault before its hook returns."""

from __future__ import annotations

import json
import time

from ccsync.hooks import log
from ccsync.hooks.call import Call
from ccsync.hooks.surroundings import Surroundings
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.support import files
from ccsync.support.errors import Failure, explain
from ccsync.support.text import Text
from ccsync.sync.request import Contact, Request
from ccsync.sync.workspace import Workspace

_PATIENCE, _QUIET, _TAIL = 3, 0.15, 1 << 20


def push(here: Surroundings, call: Call) -> Text | None:
    """Returns why the turn is not in the vault."""
    if answer := call.text("last_assistant_message").strip():
        _await_answer(call.transcript, answer)
    session = call.session
    try:
        workspace = here.workspace()
        report = workspace.sync(Request(receive=False, contact=Contact.HOPE, is_hurried=True))
        if not any(step.item.id == session for step in report.sent) and _is_of_no_project_here(workspace, session):
            raise Failure(Text("Its folder is in none of this machine's projects. Run `ccsync bind KEY PATH`."))
    except (Failure, OSError) as error:
        reason = explain(error)
    else:
        own = (each for each in report.unfinished() if each.item.kind == "privacy" or each.item.id == session)
        if not (problem := next(own, None)):
            return None
        reason = problem.text
    log.write(here.state_dir, f"sync failed: {reason}")
    return Text("ccsync: this turn is NOT in the vault yet. {reason}", reason=reason)


def _is_of_no_project_here(workspace: Workspace, session: str) -> bool:
    """One that the user has ignored is meant to stay."""
    with workspace.as_last_seen() as context:
        is_limited = not context.projects.scopes.is_everything and session not in context.privacy.sessions
        return is_limited and bool(session) and not StoredSession(context.vault, session).exists


def _await_answer(path: str, answer: str) -> None:
    """The client calls the hook before it has written the answer down."""
    ending = json.dumps(answer.splitlines()[-1][-60:], ensure_ascii=False)[1:-1]
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        size, modified = files.stamp(path)
        if size > 0 and time.time() - modified / 1e9 >= _QUIET:
            with open(path, "rb") as file:
                file.seek(max(0, size - _TAIL))
                answers = [line for line in file if b'"type":"assistant"' in line or b'"type":"user"' in line]
            if answers and b'"type":"assistant"' in answers[-1] and ending.encode("utf-8", "replace") in answers[-1]:
                return
        time.sleep(0.03)
