"""An open session that has gone on elsewhere: finding that out in time, and having its client load the newer turns."""

from __future__ import annotations

import contextlib
import os
import time

from ccsync.hooks import requests
from ccsync.local import activity
from ccsync.local.behind import Behind
from ccsync.local.config import Config
from ccsync.support import files
from ccsync.support.errors import Failure
from ccsync.support.text import Text

_LOOK_AFTER, _LOOK_AFTER_LONG_REST, _LONG_REST = 40, 300, 3600


def is_attended() -> bool:
    """Older clients say only how they were started."""
    by_script = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk-")
    return os.environ.get("CLAUDE_CODE_SESSION_ATTENDED", "0" if by_script else "1") != "0"


def check_vault(state_dir: str, directory: str) -> Text | None:
    """Before a prompt, waits for a pull that is under way or overdue. Returns a warning if time runs out."""
    if not requests.pulls(state_dir) and requests.may_have_missed(state_dir, activity.client_pid()):
        requests.leave(state_dir, requests.PULL, directory)
    waited_for, budget = requests.pulls(state_dir), 0
    if not waited_for:
        return None
    requests.wake(state_dir)
    with contextlib.suppress(Failure):
        budget = Config.required(state_dir)["start-budget"]
    deadline = time.monotonic() + budget
    while any(map(os.path.exists, waited_for)):
        if time.monotonic() >= deadline:
            return Text("ccsync: the vault has not answered yet. If this went on elsewhere, both sides are kept.")
        time.sleep(0.01)
    return None


def while_idle(state_dir: str, session: str, directory: str) -> bool:
    """For the mod, which asks from time to time. Returns whether the client should load the session again."""
    if activity.is_in_turn(state_dir, activity.client_pid()):
        return False
    if Behind(state_dir, session).prepare_reload():
        return True
    interval = _LOOK_AFTER if activity.pause(state_dir, activity.client_pid()) < _LONG_REST else _LOOK_AFTER_LONG_REST
    # All open sessions share one look, also while it fails.
    looked = os.path.join(state_dir, "cache", "last-look")
    if not requests.has_heard(state_dir, interval) and (activity.age(looked) or interval) >= interval:
        files.touch(looked)
        requests.ask(state_dir, requests.PULL, directory)
    return False
