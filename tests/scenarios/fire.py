"""Runs ccsync's hook for an event as the client does: `fire.py SETTINGS EVENT FIELD=VALUE...`."""

import json
import os
import subprocess
import sys
from pathlib import Path

settings, event, *fields = sys.argv[1:]
plugin = Path(settings).with_name("skills") / "ccsync"
in_plugin = (plugin / "hooks/hooks.json").exists() and "FROM_SETTINGS" not in os.environ
if in_plugin:
    os.environ["CLAUDE_PLUGIN_ROOT"] = str(plugin)
groups = json.loads((plugin / "hooks/hooks.json" if in_plugin else Path(settings)).read_bytes())["hooks"][event]
(hook,) = [hook for group in groups for hook in group["hooks"] if "ccsync.hooks" in str(hook)]
given = {name: json.loads(text) if name == "tool_input" else text for name, text in (f.split("=", 1) for f in fields)}
payload = json.dumps({"hook_event_name": event, **given}, ensure_ascii=False)
# Like the client, this waits for the pipes to close, so a worker that kept one open would hang the test.
command = [hook["command"], *hook["args"]] if "args" in hook else ["sh", "-c", hook["command"]]
done = subprocess.run(command, input=payload.encode(), capture_output=True)
sys.stdout.buffer.write(done.stdout)
sys.stderr.buffer.write(done.stderr)
sys.exit(done.returncode)
