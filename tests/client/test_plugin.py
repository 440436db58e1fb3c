"""ccsync as a plugin and a marketplace, and on a short-lived machine, with the real client."""

import fcntl
import json
import shutil
import subprocess

import pytest

from client.rig import PROGRAM, Terminal, rest

pytestmark = pytest.mark.slow

REPOSITORY = PROGRAM.parents[1]


def starts(model):
    return model.shown().count("ccsync: this machine is")


@pytest.fixture
def marketplace(tmp_path):
    """The repository as a clone has it."""
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=REPOSITORY, text=True)
    for name in (name for name in listed.splitlines() if not name.startswith("tests/")):
        if (REPOSITORY / name).is_file():
            (tmp_path / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, tmp_path / "clone" / name)
    return tmp_path / "clone"


def test_the_plugins_are_valid_and_the_settings_untouched(a, app, model, marketplace):
    before = (a.claude_dir / "settings.json").read_bytes()
    a.automate()
    assert (a.claude_dir / "settings.json").read_bytes() == before
    manifests = [marketplace / ".claude-plugin" / name for name in ("plugin.json", "marketplace.json")]
    for each in (*manifests, a.claude_dir / "skills/ccsync", a.claude_dir / "skills/ccsync-mod"):
        assert "Validation passed" in a.run(a.client, "plugin", "validate", each)
    a.ask(app, "hello")
    assert starts(model) == 1
    rest(a)


def test_old_hooks_move_out_and_fire_once_if_dotfiles_bring_them_back(a, app, model):
    a.automate()
    settings = a.claude_dir / "settings.json"
    before = settings.read_bytes()
    a.ccsync("config", "hooks-in", "settings")
    old = settings.read_bytes()
    a.ask(app, "hello")
    assert starts(model) == 1
    rest(a)
    config = a.path / ".ccsync/config.json"
    config.write_text(json.dumps({k: v for k, v in json.loads(config.read_text()).items() if k != "hooks-in"}))
    a.ccsync("refresh")
    assert settings.read_bytes() == before
    settings.write_bytes(old)
    a.ask(app, "hello")
    assert starts(model) == 1
    rest(a)


def test_the_marketplace_and_one_command_set_a_machine_up(a, app, new_home, vault, model, marketplace, tmux):
    session = a.ask(app, "remember PINEAPPLE")
    a.ccsync("push")
    new = new_home("Users/new one")
    folder = new.project(new.path / "work")
    new.run(new.client, "plugin", "marketplace", "add", marketplace)
    new.run(new.client, "plugin", "install", "ccsync@ccsync")
    with Terminal(new, folder) as terminal:
        terminal.say(f'/ccsync:setup {vault} --id fresh --no-autosync --note "it\'s $(touch ran) `id`"')
        terminal.wait_for("●|⏺")
    assert "This machine is fresh" in model.shown() and new.transcript(session)
    assert new.ccsync("config", "note").strip() == "it's $(touch ran) `id`"
    assert (new.path / ".local/bin/ccsync").exists()
    new.ask(folder, "/sync-status")
    assert starts(model) == 1 and "Machine fresh" in model.shown()
    rest(new)
    new.run(new.client, "plugin", "uninstall", "ccsync@ccsync")
    new.ask(folder, "hello")
    assert starts(model) == 1
    rest(new)


def test_a_containers_answer_is_in_the_vault_when_the_client_returns(a, app, new_home, vault):
    box = new_home("home/vscode")
    folder = box.project(box.path / "ws")
    box.env["CCSYNC_URL"] = vault
    box.ccsync("init", "--ephemeral")
    box.ccsync("config", "start-budget", "0")
    hooks = box.claude_dir / "skills/ccsync/hooks/hooks.json"
    plugin = json.loads(hooks.read_text())
    del plugin["hooks"]["SessionEnd"]
    hooks.write_text(json.dumps(plugin))
    # No worker runs, as none outlives a container.
    with open(box.path / ".ccsync/worker.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        session = box.ask(folder, "hello")
    a.ccsync("pull")
    answers = [line for line in box.transcript(session).read_text().splitlines() if '"type":"assistant"' in line]
    assert json.loads(answers[-1])["uuid"] in a.transcript(session).read_text()


def test_a_session_reaches_the_vault_when_the_client_closes(a, b, hooked, app, tmux):
    """A plugin's hook at the end gets 1.5 s, whatever its timeout."""
    with Terminal(a, app) as terminal:
        terminal.say("the LAST words")
        terminal.wait_for("●|⏺")
        terminal.leave()
    rest(a)
    b.ccsync("pull")
    assert any("the LAST words" in path.read_text() for path in b.claude_dir.glob("projects/*/*.jsonl"))
