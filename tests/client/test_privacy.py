"""`/sync-ignore`, `/sync-forget` and a private start, in the real client."""

import json

import pytest

from client.rig import Terminal, until

pytestmark = pytest.mark.slow


def in_vault(home):
    return {row["id"] for row in json.loads(home.ccsync("sessions", "--json")) if row["state"] != "ignored"}


def test_ignoring_and_forgetting_from_inside_a_session(model, a, app):
    a.ccsync("init", "--yes")
    a.ccsync("config", "push-interval", "0")
    ignored = a.ask(app, "/sync-ignore it's $(mine)")
    assert "nothing more of it is sent" in model.shown()
    assert json.loads(a.ccsync("ignore", "--list", "--json")) == [
        {"kind": "session", "name": ignored, "reason": "it's $(mine)"}
    ]
    a.env["CCSYNC_PRIVATE"] = "1"
    a.ask(app, "private from the first word")
    del a.env["CCSYNC_PRIVATE"]
    session = a.ask(app, "soon forgotten")
    a.wait_for_worker()
    assert in_vault(a) == {session}

    a.ask(app, "/sync-forget", "--resume", session)
    assert "history still holds" in model.shown()
    a.wait_for_worker()
    assert in_vault(a) == set()
    assert not list(a.claude_dir.glob(f"projects/*/{session}*"))


def test_sync_ignore_takes_the_options_of_ignore(model, a, app):
    def listed():
        return [tuple(row.values()) for row in json.loads(a.ccsync("ignore", "--list", "--json"))]

    a.ccsync("init", "--yes")
    a.ccsync("config", "push-interval", "0")
    other = a.ask(app, "/sync-ignore --list")
    assert "Nothing is ignored" in model.shown()
    assert listed() == []
    a.ask(app, f"/sync-ignore {other[:8]} too personal")
    assert listed() == [("session", other, "too personal")]
    a.ask(app, "/sync-ignore --undo", "--resume", other)
    assert listed() == []
    a.wait_for_worker()
    a.ask(app, "/sync-ignore --project-wide a client's")
    assert listed() == [("project", "myapp", "a client's")]
    a.wait_for_worker()


def test_sync_ignore_without_hooks_ignores_its_session(model, a, app):
    a.ccsync("init", "--yes", "--no-hooks")
    session = a.ask(app, "/sync-ignore")
    assert "nothing more of it is sent" in model.shown()
    assert [row["name"] for row in json.loads(a.ccsync("ignore", "--list", "--json"))] == [session]


def test_a_private_title_does_not_outlive_its_session_through_clear(model, a, app, tmux, tmp_path):
    old = a.ask(app, "a private matter")
    a.ccsync("ignore", "--session", old)
    with Terminal(a, app, "--resume", old) as terminal:
        terminal.say("/rename HUSH")
        terminal.wait_for("renamed")
        terminal.say("/clear")
        terminal.wait_until_gone("a private matter")
        asked = len(model.turns)
        terminal.say("in the open")
        until(lambda: len(model.turns) > asked)
        terminal.leave()
    a.transcript(old).unlink()
    [new] = a.claude_dir.glob("projects/*/*.jsonl")
    assert "HUSH" in new.read_text()
    a.ccsync("sync")
    history = a.run("git", "-C", tmp_path / "vault.git", "log", "-p", "--", "sessions")
    assert "in the open" in history and "HUSH" not in history
