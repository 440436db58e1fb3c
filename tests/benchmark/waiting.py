"""What the hooks add to the real client, from launch to exit, with nothing to pull."""

import contextlib
import json
import time
from functools import partial

from client import rig as client_rig
from client.stub_model import StubModel

from benchmark.rig import in_turns, report, timed
from ccsync.claude import hook_entries

RUNS = 11


def with_idle_hooks(home, like):
    """The same plugins, whose hooks only start Python and read their input."""
    plugin = home.claude_dir / "skills/ccsync"
    home.run("cp", "-r", like.claude_dir / "skills", home.claude_dir)
    saved = json.loads((plugin / "hooks/hooks.json").read_text())
    for (group,) in saved["hooks"].values():
        words = group["hooks"][0]["args"]
        (code,) = (place for place, word in enumerate(words) if hook_entries.SIGN in word)
        words[code] = "import json, sys; json.load(sys.stdin)"
    (plugin / "hooks/hooks.json").write_text(json.dumps(saved))


def measure(rig):
    rig.new_remote()
    with contextlib.ExitStack() as stack:
        model = stack.enter_context(contextlib.closing(StubModel()))
        made = (client_rig.Home(rig.folder / name, model, client_rig.install()) for name in ("bare", "idle", "hooked"))
        homes = _, idle, hooked = [stack.enter_context(contextlib.closing(home)) for home in made]
        hooked.ccsync("init", rig.url, "--id", "a", "--yes", "--no-autosync")
        with_idle_hooks(idle, hooked)
        projects = {home: home.project(home.path / "shop") for home in homes}
        sessions = {home: home.ask(projects[home], "hello") for home in homes}

        def ask(home, *options):
            return timed(lambda: home.ask(projects[home], "hello", *options), lambda: time.sleep(1))

        runs = [partial(ask, home, *options) for home in homes for options in ((), ("--resume", sessions[home]))]
        bare_new, bare_resume, idle_new, _, new, resume = in_turns(RUNS, *runs)
        hooked.ccsync("uninstall", "--yes")
    report("claude -p, a new session", new, against=bare_new, of="no hooks")
    report("claude -p, a resume", resume, against=bare_resume, of="no hooks")
    report("the same hooks, only reading their input", idle_new, against=bare_new, of="no hooks")
