"""`ccsync hook EVENT`. It exits 0 whatever happens, except to wake a session.

Stop, UserPromptSubmit and PreToolUse run on every turn, so their usual path imports next to nothing, not even `json`.
"""

from __future__ import annotations

import os
import sys

from ccsync.hooks import requests
from ccsync.local import activity


def main(event: str, state_dir: str) -> int:
    event = event.lower().replace("-", "")
    try:
        if not requests.are_served(state_dir) or _is_second_call(state_dir):
            return 0
        if event == "autosync":
            _prepare()
            from ccsync.hooks import worker

            requests.leave(state_dir, requests.PULL)
            worker.work(state_dir, scheduled=True)
            return 0
        payload = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read()
        if event == "pretooluse" and b"{{SECRET:" not in payload:
            return 0
        pid = activity.client_pid()
        if event == "stop":
            activity.note(state_dir, pid, activity.BACKGROUND if b'"background_tasks":[{' in payload else "")
            requests.ask(state_dir, requests.TURN)
        unsure = event == "userpromptsubmit" and (requests.pulls(state_dir) or requests.may_have_missed(state_dir, pid))
        unsure = unsure or (event == "userpromptsubmit" and activity.is_unknown(state_dir, pid))
        unsure = unsure or (event == "stop" and requests.cannot_wait(state_dir))
        if event not in ("stop", "userpromptsubmit") or unsure or _may_concern_us(payload, state_dir):
            _prepare()
            from ccsync.hooks import events

            return events.handle(event, payload, state_dir)
        if event == "userpromptsubmit":
            requests.watch(state_dir, pid)
    except Exception as error:
        from ccsync.hooks import log

        log.crash(state_dir, event)
        if event == "sessionstart":
            # A full or read-only disk takes no log line either, so this is the only place to say it.
            _tell_of(error)
    return 0


def _prepare() -> None:
    from ccsync.support import startup

    startup.prepare()


def _is_second_call(state_dir: str) -> bool:
    """Dotfiles can bring entries back into `settings.json`, though the plugin has taken their place."""
    mark = os.path.join(state_dir, "hooks-in-plugin")
    if "CLAUDE_PLUGIN_ROOT" in os.environ or sys.argv[0] != "-c" or not os.path.exists(mark):
        return False
    try:
        with open(mark, "rb") as place, open(place.read(), "rb") as settings:
            return b"from ccsync.hooks.entry import" in settings.read()
    except OSError:
        return False


def _tell_of(error: Exception) -> None:
    import json

    from ccsync.support.errors import explain
    from ccsync.support.text import Text, printable

    reason = explain(error) if isinstance(error, OSError) else Text("Run `ccsync sync` to see why.")
    print(json.dumps({"systemMessage": printable(Text("ccsync: nothing syncs by itself. {reason}", reason=reason))}))


def _may_concern_us(payload: bytes, state_dir: str) -> bool:
    """Whether this is one of our slash commands, or a session that is behind, has news of its work or is in a chat."""
    places = (("cache", "alerts"), ("cache", "arriving"), ("cache", "word"), ("chat", "sessions"))
    folders = (os.path.join(state_dir, *place) for place in places)
    names = (name for folder in folders if os.path.isdir(folder) for name in os.listdir(folder))
    sessions = (os.fsencode(name.partition(".")[0] or name) for name in names if not name.endswith(".told"))
    return any(sign in payload for sign in (b'"/sync-', b'"/claude-chat', *sessions))
