"""What ccsync brings of a set-up, as the real client sees it."""

import json
import re
import sys

import pytest

from client.rig import Terminal
from client.test_hooks import rest, until

pytestmark = pytest.mark.slow

SERVER = """
import json, sys
for line in sys.stdin:
    call = json.loads(line)
    if "id" in call:
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "s", "version": "1"}}
        answer = {"result": hello} if call["method"] == "initialize" else {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], **answer}), flush=True)
"""


def add_server(home, name, scope="user", cwd=None, script="server.py"):
    home.run(home.client, "mcp", "add", "-s", scope, name, "--", sys.executable, script, cwd=cwd)


def state(home):
    return json.loads((home.path / ".claude.json").read_text())


def settings(home):
    return json.loads((home.claude_dir / "settings.json").read_text())


def change_settings(home, **values):
    (home.claude_dir / "settings.json").write_text(json.dumps({**settings(home), **values}))


def test_servers_of_both_scopes_start_on_the_second_machine(a, b, app, shop):
    for folder in (a.path, b.path, app, shop):
        (folder / "server.py").write_text(SERVER)
    add_server(a, "everywhere", script=a.path / "server.py")
    add_server(a, "in-project", "local", app, app / "server.py")
    a.ccsync("push")
    b.ccsync("bind", "myapp", shop)
    b.ccsync("pull")
    listed = b.run(b.client, "mcp", "list", cwd=shop)
    for name, folder in (("everywhere", b.path), ("in-project", shop)):
        assert re.search(rf"{name}: .* {re.escape(str(folder))}/server.py - . Connected", listed), listed
    outside = b.run(b.client, "mcp", "list")
    assert "everywhere" in outside and "in-project" not in outside


def test_a_skill_is_shown_in_the_session_whose_start_pulled_it(model, a, b, shop):
    b.ccsync("init", "--yes")
    b.ccsync("config", "start-budget", "50")
    skill = a.claude_dir / "skills" / "peel" / "SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: peel\ndescription: Peels a PINEAPPLE\n---\nWith a knife.\n")
    a.ccsync("push")
    assert not (b.claude_dir / "skills" / "peel").exists()
    b.ask(shop, "hello")
    assert "Peels a PINEAPPLE" in model.shown(0)
    rest(b)


def test_a_running_client_and_a_pull_keep_each_others_edits(tmux, a, b, shop):
    add_server(a, "arrives")
    change_settings(a, env={"FRUIT": "mango"})
    a.ccsync("push")
    with Terminal(b, shop) as terminal:
        terminal.say("/model haiku")
        until(lambda: settings(b).get("model") == "haiku")
        starts = state(b)["numStartups"]
        b.ccsync("pull")
        assert settings(b)["model"] == "haiku"
        assert "lastSessionId" not in state(b)["projects"][str(shop)]
        terminal.say("/model sonnet")
        until(lambda: settings(b).get("model") == "sonnet")
        terminal.leave()
    assert settings(b)["env"] == {"FRUIT": "mango"}
    assert "arrives" in state(b)["mcpServers"]
    assert state(b)["numStartups"] == starts
    assert "lastSessionId" in state(b)["projects"][str(shop)]


def test_sync_mcp_lists_servers_and_takes_one_off_this_machine(model, a, b, shop):
    add_server(a, "pineapple")
    a.ccsync("push")
    b.ccsync("init", "--yes")
    b.ccsync("config", "start-budget", "50")
    b.ask(shop, "/sync-mcp")
    assert re.search("pineapple +global +here", model.shown())
    rest(b)
    b.ask(shop, "/sync-mcp pineapple --not-here")
    assert "The scope of pineapple is now: !b" in model.shown()
    rest(b)
    assert "pineapple" not in state(b)["mcpServers"]
    a.ccsync("pull")
    assert "pineapple" in state(a)["mcpServers"]
    assert [row["scope"] for row in json.loads(a.ccsync("mcp", "--json"))] == [["!b"]]
