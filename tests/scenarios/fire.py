"""Runs ccsync's hook for an event as the client does: `fire.py SETTINGS EVENT FIELD=VALUE...`."""

import json
import subprocess
import sys
from pathlib import Path

settings, event, *fields = sys.argv[1:]
groups = json.loads(Path(settings).read_bytes())["hooks"][event]
(hook,) = [hook for group in groups for hook in group["hooks"] if "ccsync.hooks" in str(hook)]
payload = json.dumps({"hook_event_name": event, **dict(field.split("=", 1) for field in fields)}, ensure_ascii=False)
# Like the client, this waits for the pipes to close, so a worker that kept one open would hang the test.
command = [hook["command"], *hook["args"]] if "args" in hook else ["sh", "-c", hook["command"]]
done = subprocess.run(command, input=payload.encode(), capture_output=True)
sys.stdout.buffer.write(done.stdout)
sys.stderr.buffer.write(done.stderr)
sys.exit(done.returncode)
