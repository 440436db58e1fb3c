"""A conversation that the real client made on A goes on with the real client on B."""

import json
import os
import re
import shutil
import time

import pytest
from helpers.transcripts import load, said, slug

from client.rig import Terminal
from client.stub_model import tool_call

pytestmark = pytest.mark.slow


@pytest.fixture(params=["bind before the pull", "bind after the pull"])
def move(request, a, b, shop):
    def carry():
        a.ccsync("push")
        if request.param == "bind after the pull":
            b.ccsync("pull")
            assert list(b.claude_dir.glob("projects/*-claude-sessions-myapp/*.jsonl"))
            b.ccsync("bind", "myapp", shop)
        else:
            b.ccsync("bind", "myapp", shop)
            b.ccsync("pull")

    return carry


@pytest.fixture
def hand_over(a, b, shop):
    def carry():
        a.ccsync("push")
        b.ccsync("bind", "myapp", shop)

    return carry


def assert_no_trace(shown, *folders):
    for text in [*map(str, folders), *map(slug, folders), "claude-sessions", "{{P:", "{{HOME", "{{CLAUDE", "{{SLUG"]:
        assert not re.findall(f".{{0,80}}{re.escape(text)}.{{0,80}}", shown)


def test_the_history_goes_to_b_and_the_next_turn_comes_back(model, a, b, app, shop, move):
    (app / "a.txt").write_text("PINEAPPLE\n")
    session = a.ask(app, f"See {a.path}/notes.md " + tool_call("Read", file_path=str(app / "a.txt")))
    a.ask(app, tool_call("Bash", command="seq 100000 120000"), "--continue")
    written_on_a = a.transcript(session).read_bytes()
    move()

    assert b.ask(shop, f"MANGO is in {shop}/b.txt", "--continue") == session
    shown = model.shown()
    assert "PINEAPPLE" in shown
    assert f"See {b.path}/notes.md" in shown
    assert model.blocks("tool_use")[0]["input"] == {"file_path": str(shop / "a.txt")}
    assert_no_trace(shown, a.path)

    pointer = re.search(r"saved to: (.*\.txt)", model.tool_result())[1]
    assert pointer.startswith(str(b.claude_dir))
    assert "119999" not in shown
    b.ask(shop, tool_call("Read", file_path=pointer, offset=19990, limit=20), "--continue")
    assert "119999" in model.tool_result()

    b.ccsync("push")
    a.ccsync("pull")
    assert a.transcript(session).read_bytes().startswith(written_on_a)
    assert a.ask(app, "and now?", "--continue") == session
    assert f"MANGO is in {app}/b.txt" in model.shown()
    assert_no_trace(model.shown(), b.path, shop)


def test_a_subagent_can_be_continued(model, a, b, app, shop, move):
    task = f"Remember KIWI in {app}/src"
    session = a.ask(app, tool_call("Agent", description="fruit", prompt=task, subagent_type="general-purpose"))
    (log,) = a.transcript(session).with_suffix("").glob("subagents/agent-*.jsonl")
    move()

    model.turns.clear()
    b.ask(shop, tool_call("SendMessage", to=log.stem.removeprefix("agent-"), message="LYCHEE", summary="more"), "-c")
    turns = [model.shown(turn) for turn in range(len(model.turns)) if not model.blocks("tool_use", turn)]
    (continued,) = [shown for shown in turns if "LYCHEE" in shown]
    assert f"Remember KIWI in {shop}/src" in continued
    assert_no_trace(continued, a.path)


def test_a_rewind_restores_the_files_of_b(a, b, app, shop, move):
    for home, project in ((a, app), (b, shop)):
        home.env["CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING"] = "1"
        (project / "src").mkdir()
    on_a, on_b = [app / "src/x.txt", a.path / "notes/y.txt"], [shop / "src/x.txt", b.path / "notes/y.txt"]
    original = f"old, written in {app}\r\n".encode()
    session = a.ask(app, "begin")
    for file_on_a, file_on_b in zip(on_a, on_b):
        for file, content in ((file_on_a, original), (file_on_b, b"new")):
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(content)
        a.ask(app, tool_call("Read", file_path=str(file_on_a)), "--continue")
        a.ask(app, tool_call("Write", file_path=str(file_on_a), content="new"), "--continue")
        assert file_on_a.read_text() == "new"
    move()
    shutil.rmtree(a.path)

    first_prompt = next(record["uuid"] for record in load(b.transcript(session)) if said([record]))
    b.run(b.client, "-p", "--resume", session, "--rewind-files", first_prompt, cwd=shop)
    assert [file.read_bytes() for file in on_b] == [original, original]
    assert not a.path.exists()


def test_the_client_recovers_from_signatures_that_new_paths_void(model, a, b, app, shop, hand_over):
    model.thinking = True
    a.ask(app, f"PINEAPPLE is in {app}/a.txt")
    hand_over()

    b.ask(shop, "go on", "--continue")
    assert f"PINEAPPLE is in {shop}/a.txt" in model.shown()
    assert model.refused == 1
    b.ask(shop, "and on", "--continue")
    assert model.refused == 1


def test_kept_paths_keep_the_signed_thinking(model, a, b, app, shop, move):
    model.thinking = True
    (app / "a.txt").write_text(f"PINEAPPLE is in {app}\n")
    session = a.ask(app, tool_call("Read", file_path=str(app / "a.txt")))
    a.ask(app, tool_call("Bash", command="seq 100000 120000"), "--continue")
    b.ccsync("config", "history-paths", "keep")
    move()

    assert {record["cwd"] for record in load(b.transcript(session)) if "cwd" in record} == {str(shop)}
    b.ask(shop, f"go on in {shop}", "--continue")
    assert f"PINEAPPLE is in {app}" in model.shown()
    assert (model.refused, len(model.blocks("thinking"))) == (0, 4)

    a.ccsync("config", "history-paths", "keep")
    b.ccsync("push")
    a.ccsync("pull")
    a.ask(app, "and back", "--continue")
    assert (model.refused, len(model.blocks("thinking"))) == (0, 5)


def test_the_title_finds_the_session(model, a, b, app, shop, hand_over):
    session = a.ask(app, "PINEAPPLE", "--name", "Fruit salad")
    a.ask(app, "something else")
    hand_over()

    assert b.ask(shop, "go on", "--resume", "Fruit salad") == session
    assert "PINEAPPLE" in model.shown()
    assert "Fruit salad" in b.ccsync("sessions")


def test_the_tasks_are_listed(model, a, b, app, shop, hand_over):
    for home in (a, b):
        home.env.update(CLAUDE_CODE_ENABLE_TASKS="1", CLAUDE_CODE_ENABLE_TODO_TOOLS="1")
    a.ask(app, tool_call("TaskCreate", subject=f"Peel {app}/kiwi", description="gently"))
    hand_over()

    b.ask(shop, tool_call("TaskList"), "--continue")
    assert f"Peel {shop}/kiwi" in model.tool_result()


def test_the_plan_opens(model, a, b, app, shop, hand_over):
    a.ask(app, "think first", "--permission-mode", "plan")
    plan = re.search(r"/\.claude/(plans/[\w-]+\.md)", model.shown())[1]
    write = tool_call("Write", file_path=str(a.claude_dir / plan), content=f"1. Peel {app}/kiwi")
    a.ask(app, write, "--continue", "--permission-mode", "plan")
    hand_over()

    b.ask(shop, tool_call("Read", file_path=str(b.claude_dir / plan)), "--continue", "--permission-mode", "plan")
    assert f"1. Peel {shop}/kiwi" in model.tool_result()
    assert_no_trace(model.shown(), a.path)


def test_the_picker_shows_the_same_ages_in_the_same_order(tmux, model, a, b, app, shop, hand_over):
    for fruit, days in (("MANGO", 5), ("KIWI", 1), ("LYCHEE", 20)):
        file = a.transcript(a.ask(app, fruit))
        # The picker hides what `-p` made.
        file.write_bytes(file.read_bytes().replace(b'"entrypoint":"sdk-cli"', b'"entrypoint":"cli"'))
        os.utime(file, (time.time() - days * 86400 - 60,) * 2)
    hand_over()

    with Terminal(b, shop, "--resume") as terminal:
        terminal.wait_for("LYCHEE")
        listed = re.findall(r"(KIWI|MANGO|LYCHEE)\s+(\d+ ?[dw])", terminal.screen())
        assert [(fruit, age.replace(" ", "")) for fruit, age in listed] == [
            ("KIWI", "1d"),
            ("MANGO", "5d"),
            ("LYCHEE", "2w"),
        ], terminal.screen()
        terminal.press("Enter")
        terminal.wait_for("● ok")
        terminal.say("PAPAYA")
        terminal.wait_for("(?s)PAPAYA.*● ok")
        terminal.leave()
    assert re.findall("KIWI|MANGO|LYCHEE|PAPAYA", json.dumps(model.turns[-1]["messages"])) == ["KIWI", "PAPAYA"]
