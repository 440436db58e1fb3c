"""On a short-lived machine, a turn is in the vault before its hook returns."""

from __future__ import annotations

import json
import time

from ccsync.hooks import log
from ccsync.local.audience import Audience
from ccsync.local.config import Config
from ccsync.local.machine import Machine
from ccsync.support import files
from ccsync.support.errors import Failure, explain
from ccsync.support.text import Text
from ccsync.sync.request import Contact, Request
from ccsync.sync.workspace import Workspace

_PATIENCE, _QUIET, _TAIL = 3, 0.15, 1 << 20


def push(payload: dict[str, str], state_dir: str) -> Text | None:
    """Returns why the turn is not in the vault."""
    if answer := payload.get("last_assistant_message", "").strip():
        _await_answer(payload.get("transcript_path", ""), answer)
    try:
        here = Workspace(Machine(Config.required(state_dir)), Audience())
        report = here.sync(Request(receive=False, contact=Contact.HOPE, is_hurried=True))
    except (Failure, OSError) as error:
        reason = explain(error)
    else:
        own = (
            each
            for each in report.unfinished()
            if each.item.kind == "privacy" or each.item.id == payload.get("session_id")
        )
        if not (problem := next(own, None)):
            return None
        reason = problem.text
    log.write(state_dir, f"sync failed: {reason}")
    return Text("ccsync: this turn is NOT in the vault yet. {reason}", reason=reason)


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
