"""Five set-ups as people have them move to another home. The real client must load and run the same on both."""

import json
import os
import re
import sys

import pytest

from client.test_setup import SERVER, change_settings

pytestmark = pytest.mark.slow


def hook(command, event="UserPromptSubmit", **more):
    return {event: [{"hooks": [{"type": "command", "command": command, **more}]}]}


def skill(name, body=""):
    return f"---\nname: {name}\ndescription: MARK-{name}\n---\n{body}\n"


# Each MARK- word reaches the model only if its file is loaded, or its hook runs. `->` makes a link.
SHELL_SCRIPTS = {
    "scripts/check.sh": '#!/bin/sh\nDIR=$(dirname "$0")\n. "$DIR/common.sh"\nsay guard\necho ran >>"$DIR/ran.log"',
    "scripts/common.sh": '. "$DIR/../lib/colours.sh"\nsay() { echo "MARK-$1 $COLOUR"; cat "$DIR/rules.txt"; }',
    "lib/colours.sh": "COLOUR=MARK-colour",
    "scripts/rules.txt": "never push MARK-rules",
    "settings": {"hooks": hook("~/.claude/scripts/check.sh")},
}
NESTED_IMPORTS = {
    "CLAUDE.md": "\ufeffMARK-top\r\n@STYLE.md\r\nSee @~/.claude/docs/git.md for git.\r\n",
    "STYLE.md": "MARK-style @docs/my\\ notes.md",
    "docs/my notes.md": "MARK-notes",
    "docs/git.md": "MARK-git\n@hosts/forge.md",
    "docs/hosts/forge.md": "MARK-forge",
    "rules/tests.md": "MARK-tests @../docs/pytest.txt",
    "docs/pytest.txt": "MARK-pytest",
    "output-styles/terse.md": "---\nname: terse\ndescription: short\n---\nMARK-terse",
    "themes/dusk.json": '{"name": "Dusk", "base": "dark"}',
    "settings": {"outputStyle": "terse"},
}
PYTHON_PACKAGE = {
    "automation/on_start.py": "import json, pathlib\nfrom util import words\n"
    'print(words.FIRST, json.loads((pathlib.Path(__file__).parent / "conf" / "start.json").read_text())["say"])',
    "automation/util/__init__.py": "# a package",
    "automation/util/words.py": 'FIRST = "MARK-module"',
    "automation/conf/start.json": '{"say": "MARK-config"}',
    "agents/reviewer.md": skill("reviewer"),
    "settings": {"hooks": hook("python3", "SessionStart", args=["<CLAUDE>/automation/on_start.py"])},
}
FROM_AN_INSTALLER = {
    "kit/bin/context.js": "console.log(require('../lib/core').line, require('./version.json').mark)",
    "kit/lib/core/index.js": "exports.line = 'MARK-core'",
    "kit/bin/version.json": '{"mark": "MARK-version"}',
    "kit/server.py": SERVER,
    "kit/flows/plan.md": "MARK-flow",
    "kit/bin/facts.sh": "echo MARK-facts",
    "commands/kit/plan.md": "---\nallowed-tools: Bash\n---\n@~/.claude/kit/flows/plan.md\n"
    "!`sh ~/.claude/kit/bin/facts.sh`",
    "settings": {"hooks": hook('node "<CLAUDE>/kit/bin/context.js"')},
    "server": "kit/server.py",
    "prompt": "/kit:plan",
}
LINKS = {
    "../.agents/skills/pdf/SKILL.md": skill("pdf"),
    "skills/pdf": "->../../.agents/skills/pdf",
    "../shared/bin/hello.sh": "#!/bin/sh\necho MARK-hello",
    "bin": "->../shared/bin",
    "AGENTS.md": "MARK-agents @shared.md",
    "shared.md": "MARK-shared",
    "CLAUDE.md": "->AGENTS.md",
    "settings": {"hooks": hook('"$HOME/.claude/bin/hello.sh"')},
}
SETUPS = [SHELL_SCRIPTS, NESTED_IMPORTS, PYTHON_PACKAGE, FROM_AN_INSTALLER, LINKS]


def lay_out(home, setup):
    for name, content in setup.items():
        path = home.claude_dir / name
        if name == "settings":
            change_settings(home, **json.loads(json.dumps(content).replace("<CLAUDE>", str(home.claude_dir))))
        elif name == "server":
            home.run(home.client, "mcp", "add", "-s", "user", "kit", "--", sys.executable, home.claude_dir / content)
        elif name != "prompt":
            path.parent.mkdir(parents=True, exist_ok=True)
            if content.startswith("->"):
                os.symlink(content[2:], path)
            else:
                path.write_bytes(content.encode() + b"\n")
                path.chmod(0o755 if content.startswith("#!") else 0o644)


def loaded(home, folder, model, prompt="hello"):
    home.ask(folder, prompt)
    return set(re.findall(r"MARK-\w+", model.shown()))


@pytest.mark.parametrize("setup", SETUPS, ids=["shell", "imports", "python", "installer", "links"])
def test_the_client_loads_the_same_on_both(setup, model, a, b, app, shop):
    lay_out(a, setup)
    a.ccsync("push")
    b.ccsync("pull")
    there = loaded(a, app, model, setup.get("prompt", "hello"))
    assert len(there) >= 3
    assert loaded(b, shop, model, setup.get("prompt", "hello")) == there
    if "server" in setup:
        assert "Connected" in b.run(b.client, "mcp", "list")


def test_a_hook_that_cannot_run_blocks_no_prompt_and_the_old_one_goes_on(model, a, b, shop, tmp_path):
    change_settings(a, hooks=hook("echo MARK-old"))
    a.ccsync("push")
    b.ccsync("pull")
    script = tmp_path / "opt" / "guard.py"
    change_settings(a, hooks=hook(f"python3 {script}"))
    a.ccsync("push")
    b.ccsync("pull", status=3)
    assert loaded(b, shop, model) == {"MARK-old"}
    script.parent.mkdir()
    script.write_text("print('MARK-new')")
    b.ccsync("pull")
    assert loaded(b, shop, model) == {"MARK-new"}


def test_a_projects_own_files_are_loaded_on_the_other_machine(model, a, b, app, shop):
    (app / "CLAUDE.local.md").write_text("MARK-local")
    (app / ".claude").mkdir()
    (app / ".claude/settings.local.json").write_text(json.dumps({"hooks": hook("echo MARK-hook")}))
    assert loaded(a, app, model) == {"MARK-local", "MARK-hook"}
    a.ccsync("push")
    for name in ("CLAUDE.local.md", ".claude/settings.local.json"):
        a.ccsync("tools", "add", f"myapp:{name}")
    b.ccsync("bind", "myapp", shop)
    assert loaded(b, shop, model) == {"MARK-local", "MARK-hook"}
