"""`ccsync hook EVENT`. It exits 0 whatever happens, except to wake a session."""

from __future__ import annotations

import os
import sys

from ccsync.support import startup


def main(event: str, state_dir: str) -> None:
    startup.prepare()
    startup.leave(_status_of(event.lower().replace("-", ""), state_dir))


def _status_of(event: str, state_dir: str) -> int:
    trial = os.environ.get("CCSYNC_TRIAL")
    try:
        status = 0 if not trial and _is_second_call(state_dir) else _run(event, trial or state_dir)
        if trial:
            from ccsync.hooks import log

            log.write(trial, event)
        return status
    except Exception as error:
        from ccsync.hooks import log

        log.crash(trial or state_dir, event)
        if event == "sessionstart":
            # A full or read-only disk takes no log line either, so this is the only place to say it.
            _tell_of(error)
    return 0


def _run(event: str, state_dir: str) -> int:
    data = b"" if event == "autosync" or sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read()
    if event == "pretooluse" and b"{{SECRET:" not in data:
        return 0  # This runs before every write, so it imports nothing.
    from ccsync.hooks import events
    from ccsync.hooks.surroundings import Surroundings
    from ccsync.support import files

    answer = events.handle(Surroundings(state_dir), event, data)
    if answer.output is not None:
        sys.stdout.buffer.write(files.encode_json(answer.output, None))
    if not answer.wakes_with:
        return 0
    sys.stderr.buffer.write(os.fsencode(answer.wakes_with))
    return events.WAKING_STATUS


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
