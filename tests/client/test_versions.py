"""Older clients. `CCSYNC_CLIENTS="2.1.195 2.1.284" tests/run tests/client/test_versions.py` tries others."""

import json
import os

import pytest
from helpers.transcripts import load, said

from client.rig import Terminal, install, rest

pytestmark = pytest.mark.slow
OLDER = os.environ.get("CCSYNC_CLIENTS", "2.0.76 2.1.138").split()


@pytest.mark.parametrize("version", OLDER)
def test_a_session_goes_between_an_old_client_and_the_newest(model, tmux, a, b, app, shop, version):
    a.use(install(version))
    b.ccsync("bind", "myapp", shop)
    for home in (a, b):
        home.automate()
    session = a.ask(app, "OLD-1")
    for home, folder, other, prompt in ((b, shop, a, "NEW-1"), (a, app, b, "OLD-2"), (b, shop, a, "NEW-2")):
        rest(other)
        home.ask(folder, "a new session, whose start pulls", "--no-session-persistence")
        rest(home)
        home.ask(folder, prompt, "--resume", session)
    assert all(prompt in model.shown() for prompt in ("OLD-1", "NEW-1", "OLD-2"))
    assert said(load(b.transcript(session))) == ["OLD-1", "NEW-1", "OLD-2", "NEW-2"]
    rest(a, b)
    assert "hooks" not in [row["check"] for row in json.loads(a.ccsync("doctor", "--json")) if row["level"] == "error"]
    with Terminal(a, app) as terminal:
        terminal.say("hello")
        terminal.wait_for("● ok")
        assert "error" not in terminal.screen().lower() and "plugin" not in terminal.screen().lower()
        terminal.leave()
    rest(a)


def test_hooks_that_an_old_client_has_stripped_are_mended_and_stay_here(model, tmux, a, b, app, shop, hooked):
    for home in (a, b):
        home.ccsync("config", "hooks-in", "settings")
    a.use(install("2.1.138"))
    with Terminal(a, app) as terminal:
        terminal.say("/model haiku")
        terminal.wait_for("Set model")
        terminal.leave()
    assert '"args"' not in (a.claude_dir / "settings.json").read_text()
    a.ccsync("sync")
    session = a.ask(app, "PINEAPPLE")
    rest(a)
    b.ccsync("sync")
    assert said(load(b.transcript(session))) == ["PINEAPPLE"]
    assert [len(groups) for groups in json.loads((b.claude_dir / "settings.json").read_text())["hooks"].values()] == [
        1
    ] * 7
