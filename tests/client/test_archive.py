"""Looking an earlier conversation up, and recalling its prompts."""

import json

import pytest

from client.rig import Terminal, rest
from client.stub_model import tool_call

pytestmark = pytest.mark.slow


@pytest.fixture
def earlier(a, app, hooked):
    session = a.ask(app, "the walrus needs a longer timeout")
    rest(a)
    return session


def test_sync_search_gives_the_model_quoted_results(model, b, shop, earlier):
    b.ask(shop, "/sync-search it's $(touch pwned) walrus --machine a")
    assert "<quoted-history>" in model.shown() and earlier[:8] in model.shown() and "«walrus»" in model.shown()
    assert not (shop / "pwned").exists()
    assert [row["id"] for row in json.loads(b.ccsync("search", "walrus", "--json"))] == [earlier]


def test_the_skill_lets_the_model_search_and_read_with_no_permission_asked(model, b, shop, earlier):
    settings = b.claude_dir / "settings.json"
    settings.write_text(json.dumps({**json.loads(settings.read_text()), "permissions": {"defaultMode": "default"}}))
    skill = (b.claude_dir / "skills/ccsync-history/SKILL.md").read_text()
    ccsync = skill.partition("Bash(")[2].partition(" search *")[0]
    commands = [f"{ccsync} search walrus", f"{ccsync} show {earlier[:8]} --around walrus"]
    model.script = lambda _: commands.pop(0) if commands else None
    b.ask(shop, tool_call("Skill", skill="ccsync-history"), "--allowedTools", "Skill")
    assert "Look up the user's earlier Claude Code conversations" in model.shown(1)
    assert model.tool_result().startswith("<quoted-history>") and "needs a longer timeout" in model.tool_result()


def test_the_up_arrow_recalls_the_other_machines_prompts(tmux, a, b, app, shop, hooked):
    with Terminal(b, shop) as laptop, Terminal(a, app) as desktop:
        for terminal, prompt in ((desktop, "OLDEST"), (desktop, "NEWER"), (laptop, "OWN")):
            terminal.say(prompt)
            terminal.wait_for(rf"(?s){prompt}[^❯]*● ok")
        rest(a, b)
        b.ccsync("pull")
        laptop.say("LAST")
        laptop.wait_for(r"(?s)LAST[^❯]*● ok")
        for prompt in ("LAST", "OWN", "NEWER", "OLDEST"):
            laptop.press("Up")
            laptop.wait_for(rf"─\n❯\s{prompt}")
    lines = (b.claude_dir / "history.jsonl").read_text().splitlines()
    assert [json.loads(line)["display"] for line in lines] == ["OLDEST", "NEWER", "OWN", "LAST"]
