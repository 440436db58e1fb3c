"""A divergence, a session that was left open and a rewind, each on the newest client and on the oldest."""

import sys
import time

import pytest

from ccsync.claude.client_versions import OLDEST
from client.rig import PROGRAM, VERSION, Terminal, install, rest
from client.test_left_open import SESSION, conversations

pytestmark = pytest.mark.slow


@pytest.fixture(params=[VERSION, OLDEST])
def pair(request, tmux, a, b, app, shop):
    """Both machines have that client and the hooks, and a session in which FIRST was said."""
    b.ccsync("bind", "myapp", shop)
    for home in (a, b):
        home.use(install(request.param))
        home.automate()
        home.turn_mods_off()
    a.ask(app, "FIRST", "--session-id", SESSION)
    rest(a)
    b.ccsync("pull")
    yield
    rest(a, b)


def say(terminal, prompt):
    """A rewind or a hold leaves a prompt in the input line, with the cursor at either end."""
    for key in ("C-k", "C-u"):
        terminal.press(key)
        time.sleep(0.3)  # An old client takes keys that come together for one.
    terminal.say(prompt)
    terminal.wait_for(rf"(?s)[❯>] {prompt}\s[^❯>]*● ok")


def rewind(terminal):
    terminal.say("/rewind")
    terminal.wait_for(r"\(current\)")
    terminal.press("Up")
    terminal.wait_for("❯ +WRONG")
    terminal.press("Enter")
    terminal.wait_for("1. Restore conversation")
    terminal.press("Enter")
    terminal.wait_until_gone("1. Restore conversation")
    terminal.wait_for(r"─\n[❯>]\sWRONG")


def shown_on_resume(model, home, folder, session):
    """It goes by what the model is sent, since an old client has another rule than the newest."""
    home.ask(folder, "go on", "--resume", session, "--no-session-persistence")
    asked = str([each for each in model.turns[-1]["messages"] if each["role"] == "user"])
    return [word for word in ("FIRST", "WRONG", "RIGHT", "MANGO", "PINEAPPLE") if word in asked]


def sides(model, home, folder):
    return sorted(shown_on_resume(model, home, folder, path.stem) for path in home.sessions())


def test_a_divergence(model, a, b, app, shop, pair, tmp_path):
    away = (tmp_path / "vault.git").rename(tmp_path / "away")
    a.ask(app, "MANGO", "--resume", SESSION)
    b.ask(shop, "PINEAPPLE", "--resume", SESSION)
    away.rename(tmp_path / "vault.git")
    both = [["FIRST", "MANGO"], ["FIRST", "PINEAPPLE"]]
    assert conversations(a, b) == both
    assert sides(model, a, app) == sides(model, b, shop) == both


def test_a_session_that_was_left_open(model, a, b, app, shop, pair):
    """The newest client holds the prompt until it is sent again. The oldest is never held."""
    with Terminal(a, app, "--resume", SESSION) as terminal:
        b.ask(shop, "PINEAPPLE", "--resume", SESSION)
        rest(b)
        a.ccsync("pull", status=0 if a.presence.listening_sessions() else 3)
        if a.presence.listening_sessions():
            terminal.say("MANGO")
            terminal.wait_for("b has 2 newer turns")
        say(terminal, "MANGO")
        terminal.leave()
    both = [["FIRST", "MANGO"], ["FIRST", "PINEAPPLE"]]
    assert conversations(a, b) == both
    assert sides(model, a, app) == sides(model, b, shop) == both


@pytest.mark.parametrize("starts_with", ["claude", "ccsync"])
def test_the_first_act_after_a_resume_is_to_rewind_the_other_machines_turn(model, a, b, app, shop, pair, starts_with):
    a.ask(app, "WRONG", "--resume", SESSION)
    rest(a)
    if starts_with == "claude":
        b.ccsync("pull")
    command = ("claude", "--resume") if starts_with == "claude" else (sys.executable, str(PROGRAM), "resume")
    with Terminal(b, shop, *command[1:], SESSION, program=command[0]) as terminal:
        rewind(terminal)
        say(terminal, "RIGHT")
        terminal.leave()
    assert conversations(a, b) == [["FIRST", "RIGHT"]]
    assert sides(model, a, app) == sides(model, b, shop) == [["FIRST", "RIGHT"]]
