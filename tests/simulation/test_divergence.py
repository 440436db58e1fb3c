"""Two machines go on with one session."""

import json
import shutil
import uuid
from pathlib import Path
from unittest import mock

import pytest
from helpers import transcripts

from ccsync.claude import records
from ccsync.kinds.sessions import ignore_list
from ccsync.support import files
from simulation.privacy_steps import look
from simulation.world import Killed, World


def continue_on(computer, session, *prompts, close=True, hooks=False):
    client = computer.resume(computer.file_of(session), hooks=hooks)
    client.asked = [client.turn(prompt) for prompt in prompts]
    if close:
        computer.close(client)
    return client


def fork_of(session, client):
    return str(uuid.uuid5(uuid.UUID(session), client.asked[0]))


def conversations(world):
    """Each session's prompts, which must be the same on every machine."""
    views = [{path.stem: each.said(path.stem) for path in each.transcripts()} for each in world.computers]
    assert all(view == views[0] for view in views)
    return views[0]


def title(computer, session):
    return [r["customTitle"] for r in transcripts.load(computer.file_of(session)) if "customTitle" in r][-1]


def test_the_first_to_reach_the_vault_keeps_the_id(world, shared):
    a, b, _, session = shared
    continue_on(a, session, "on a")
    fork = fork_of(session, continue_on(b, session, "on b"))
    a.sync()
    (told,) = b.sync().notices
    assert fork in told.text and "on a" in told.text
    world.settle()
    assert conversations(world) == {session: ["first", "on a"], fork: ["first", "on b"]}
    assert {title(each, fork) for each in world.computers} == {"first (from b)"}


@pytest.mark.parametrize("order", [("send", "receive"), ("receive", "send")])
def test_a_push_and_a_pull_settle_it_in_either_order(world, shared, order):
    a, b, _, session = shared
    continue_on(a, session, "on a")
    fork = fork_of(session, continue_on(b, session, "on b"))
    a.sync()
    for direction in order:
        b.run(**{direction: False})
    assert (b.said(session), b.said(fork)) == (["first", "on a"], ["first", "on b"])
    a.sync()
    assert a.said(fork) == ["first", "on b"]


def test_three_machines_give_three_sessions(world, shared):
    *computers, session = shared
    for computer in computers:
        continue_on(computer, session, f"on {computer.id}")
    world.settle()
    assert sorted(conversations(world).values()) == [["first", "on a"], ["first", "on b"], ["first", "on c"]]


def test_a_losing_side_that_is_open_grows_under_its_new_id(world, shared):
    a, b, c, session = shared
    continue_on(a, session, "on a")
    client = continue_on(b, session, "on b", close=False)
    fork = fork_of(session, client)
    a.sync()
    for prompt in ("more", "and more"):
        client.turn(prompt)
        written = client.path.read_bytes()
        b.sync()
        assert client.path.read_bytes() == written
        assert b.transcripts() == [client.path]
        c.sync()
        assert c.said(fork)[-1] == prompt
    world.settle()
    assert conversations(world) == {session: ["first", "on a"], fork: ["first", "on b", "more", "and more"]}


def test_each_side_keeps_its_own_side_files_and_plan(world, shared):
    a, b, c, session = shared
    for computer in (a, b):
        client = computer.resume(computer.file_of(session))
        client.extra["slug"] = "calm-blue-fox"
        root, separator = Path(computer.claude.root), "\\" if computer.os == "win32" else "/"
        pointer = ["projects", client.path.parent.name, session, "tool-results", "out.txt"]
        client.asked = [client.turn(f"saved to {separator.join([computer.claude_dir, *pointer])}")]
        for name in (
            "/".join(pointer),
            f"tasks/{session}/1.json",
            f"file-history/{session}/ab@v1",
            "plans/calm-blue-fox.md",
        ):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(json.dumps(computer.id))
        computer.close(client)
    world.settle()
    for computer in (a, b, c):
        for name, author in ((session, '"a"'), (fork_of(session, client), '"b"')):
            root, last = Path(computer.claude.root), transcripts.resumed(transcripts.load(computer.file_of(name)))[-1]
            pointed_at = Path(computer.on_disk(computer.said(name)[-1].removeprefix("saved to ")))
            own = [
                pointed_at,
                root / f"tasks/{name}/1.json",
                root / f"file-history/{name}/ab@v1",
                root / f"plans/{last['slug']}.md",
            ]
            assert [path.read_text() for path in own] == [author] * 4


def test_compacted_and_rewound_sides_resume_whole(world, shared):
    a, b, _, session = shared
    one = continue_on(a, session, "on a", close=False)
    one.compact()
    one.turn("after compacting")
    other = continue_on(b, session, "wrong", close=False)
    other.rewind()
    other.turn("right")
    world.settle()
    expected = {session: ["first", "on a", "after compacting"], fork_of(session, other): ["first", "right"]}
    assert conversations(world) == expected


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("renames", [False, True])
def test_opening_or_renaming_is_no_fork(world, shared, first, renames):
    a, b, _, session = shared
    continue_on(a, session, "on a")
    idle = continue_on(b, session, close=False)
    if renames:
        idle.rename("New name")
    b.close(idle)
    shared[first].sync()
    shared[1 - first].sync()
    world.settle()
    assert conversations(world) == {session: ["first", "on a"]}
    assert not renames or {title(each, session) for each in world.computers} == {"New name"}


def test_an_open_client_that_repeats_the_old_title_does_not_undo_a_rename(world, shared):
    a, b, _, session = shared
    client = continue_on(a, session, close=False)
    client.rename("Old")
    a.sync()
    b.sync()
    other = continue_on(b, session, close=False)
    other.rename("New")
    b.close(other)
    b.sync()
    client.turn("on a")
    client.note("custom-title", customTitle="Old")
    a.sync()
    world.settle()
    assert {title(each, session) for each in world.computers} == {"New"}


def test_a_turn_from_a_client_that_loaded_before_the_pull_diverges(world, shared):
    a, b, _, session = shared
    continue_on(a, session, "on a")
    a.sync()
    stale = b.load(b.file_of(session))
    b.sync()
    stale.asked = [b.register(stale, hooks=True).turn("on b")]
    world.settle()
    assert conversations(world) == {session: ["first", "on a"], fork_of(session, stale): ["first", "on b"]}


@pytest.mark.parametrize("sent_between", [False, True])
def test_a_stale_client_is_killed_and_the_next_one_takes_the_pulled_branch(world, shared, sent_between):
    a, b, _, session = shared
    continue_on(a, session, "on a")
    a.sync()
    stale = b.load(b.file_of(session))
    b.sync()
    b.register(stale).turn("stale", pointer=False)
    if sent_between:
        b.sync()
    b.close(stale, cleanly=False)
    continue_on(b, session, "on b", hooks=True)
    world.settle()
    assert sorted(conversations(world).values()) == [["first", "on a"], ["first", "on a", "on b"], ["first", "stale"]]


def test_a_stale_clients_last_pointer_leads_the_next_one_past_the_pulled_turns(world, shared):
    a, b, _, session = shared
    stale = continue_on(b, session, close=False)
    stale.listens = True
    stale.rename("New name")
    continue_on(a, session, "on a")
    a.sync()
    b.sync()
    b.close(stale)
    continue_on(b, session, "on b", hooks=True)
    world.settle()
    assert sorted(conversations(world).values()) == [["first", "on a"], ["first", "on b"]]


def test_a_side_that_was_renamed_while_behind_takes_no_turn_of_the_other(world, shared):
    a, b, _, session = shared
    stale = continue_on(b, session, close=False)
    (theirs,) = continue_on(a, session, "on a").asked
    a.sync()
    stale.rename("New name")
    b.sync()
    stale.asked = [stale.turn("on b")]
    b.sync()
    world.settle()
    fork = fork_of(session, stale)
    assert conversations(world) == {session: ["first", "on a"], fork: ["first", "on b"]}
    for computer in world.computers:
        assert theirs not in computer.file_of(fork).read_text()


@pytest.mark.parametrize("prompts", [["stale"], []])
@pytest.mark.parametrize("wiped", [False, True])
def test_pulled_turns_outlast_a_stale_client_and_a_rollback(world, shared, prompts, wiped):
    a, b, _, session = shared
    backup, stale = world.remote.tip, continue_on(b, session, close=False)
    stale.listens = True
    continue_on(a, session, "on a")
    a.sync()
    b.sync()
    stale.rename("New name")
    for prompt in prompts:
        stale.turn(prompt)
    b.close(stale)
    if wiped:
        b.wipe()
    world.remote.tip = backup
    b.sync()
    world.settle()
    assert conversations(world)[session] == ["first", "on a"]
    assert sorted(conversations(world).values()) == [["first", prompt] for prompt in ("on a", *prompts)]


@pytest.mark.parametrize("steps", range(4, 10))
def test_pulled_turns_outlast_a_stale_client_a_kill_and_a_rollback(world, shared, steps):
    a, b, _, session = shared
    backup, stale = world.remote.tip, continue_on(b, session, close=False)
    stale.listens = True
    continue_on(a, session, "on a")
    a.sync()
    world.killing(steps, lambda: b.run(send=False))
    world.remote.tip = backup
    stale.turn("stale")
    b.sync()
    world.settle()
    assert sorted(conversations(world).values()) == [["first", "on a"], ["first", "stale"]]


@pytest.mark.parametrize("steps", range(3, 9))
def test_a_side_that_went_on_elsewhere_never_shows_a_turn_without_its_files(world, shared, steps):
    a, b, _, session = shared
    continue_on(a, session, "on a")
    a.sync()
    stale = continue_on(b, session, "on b", close=False)
    b.sync()
    a.sync()
    fork = fork_of(session, stale)
    result = continue_on(a, fork, "with a result").path.with_suffix("") / "tool-results" / "one.txt"
    result.parent.mkdir(parents=True)
    result.write_text("long output")
    a.sync()
    b.close(stale)
    world.killing(steps, lambda: b.run(send=False))
    here = stale.path.with_stem(fork)
    assert (here.with_suffix("") / "tool-results").exists() or not here.exists() or b.said(fork) == ["first", "on b"]
    world.settle()
    assert conversations(world)[fork] == ["first", "on b", "with a result"]


def test_a_pull_that_sets_a_pointer_right_comes_too_late_for_a_client_that_has_started(world, shared):
    a, b, _, session = shared
    stale = continue_on(b, session, close=False)
    continue_on(a, session, "on a")
    a.sync()
    stale.rename("New name")
    b.sync()
    a_file = a.file_of(session)
    with a_file.open("a") as file:
        print(*(json.dumps(record) for record in stale.chain[-2:]), sep="\n", file=file)
        print(json.dumps({"type": "last-prompt", "leafUuid": stale.chain[-1]["uuid"], "sessionId": session}), file=file)
    misled = a.load(a_file)
    a.run(send=False)
    a.register(misled).turn("misled")
    world.settle()
    assert sorted(conversations(world).values()) == [["first", "misled"], ["first", "on a"]]


def test_own_turns_that_come_back_to_a_cut_file_are_not_hidden_by_its_client(world, shared):
    a, _, _, session = shared
    path = a.file_of(session)
    before = path.read_bytes()
    continue_on(a, session, "second")
    a.sync()
    path.write_bytes(before)
    stale = continue_on(a, session, close=False)
    stale.listens = True
    a.sync()
    stale.turn("third")
    world.settle()
    assert sorted(conversations(world).values()) == [["first", "second"], ["first", "third"]]


@pytest.mark.parametrize("has_the_turn", [False, True])
def test_a_stale_clients_lines_arrive_together_with_those_that_lead_back(world, shared, has_the_turn, monkeypatch):
    a, b, c, session = shared
    stale = continue_on(b, session, close=False)
    continue_on(a, session, "on a")
    a.sync()
    if has_the_turn:
        c.sync()
    stale.rename("New name")
    b.sync()

    def cut_before_the_last_line(path, content, **_):
        with open(path, "ab") as file:
            file.writelines(b"".join(content).splitlines(keepends=True)[:-1])
        raise Killed

    monkeypatch.setattr(files, "append", cut_before_the_last_line)
    world.killing(None, c.sync)
    assert c.said(session) == ["first", "on a"]


def test_a_fork_gets_none_of_the_turns_that_share_a_segment_with_its_history(world, shared):
    a, b, c, session = shared
    continue_on(a, session, "on a")
    fork = fork_of(session, continue_on(b, session, "on b"))
    world.remote.tip = None
    world.settle()
    assert conversations(world) == {session: ["first", "on a"], fork: ["first", "on b"]}
    assert "on a" not in c.file_of(fork).read_text()


def test_plain_turns_are_appended_and_the_file_is_not_written_again(world, shared):
    a, b, _, session = shared
    inode = b.file_of(session).stat().st_ino
    client = continue_on(a, session, "second", "third", close=False)
    for go_on in (client.compact, lambda: client.rename("New name"), client.close):
        go_on()
        a.sync()
        b.sync()
        assert b.file_of(session).stat().st_ino == inode
    assert title(b, session) == "New name"


@pytest.mark.parametrize("author", [0, 1])
def test_rewinding_past_turns_that_were_loaded_is_no_fork(world, shared, author):
    a, _, _, session = shared
    continue_on(shared[author], session, "wrong")
    world.settle()
    client = continue_on(a, session, close=False, hooks=True)
    client.rewind()
    client.turn("right")
    world.settle()
    assert conversations(world) == {session: ["first", "right"]}


def test_a_file_deleted_while_open_gets_its_history_back(world, shared):
    a, _, _, session = shared
    client = continue_on(a, session, close=False)
    client.path.unlink()
    client.turn("into a stub")
    a.sync()
    world.settle()
    assert conversations(world) == {session: ["first", "into a stub"]}


def story(folder):
    """B is about to lose a race, to move a session to a bound folder and to receive a new one."""
    world = World(folder)
    a, b = world.add("a"), world.add("b")
    with world.watching():
        clients = [a.start(), a.start("notes")]
        for client in clients:
            client.turn("first")
            (client.path.with_suffix("") / "tool-results").mkdir(parents=True)
            (client.path.with_suffix("") / "tool-results" / "x.txt").write_text("output")
        world.settle()
        continue_on(a, clients[0].session, "on a")
        continue_on(a, clients[1].session, "second")
        continue_on(b, clients[0].session, "on b")
        a.start().turn("new")
        a.sync()
        b.bind("notes", "notes")
    return world, b


@pytest.mark.slow
def test_a_kill_at_every_step_is_harmless(tmp_path):
    steps, killed = 0, True
    while killed:
        world, b = story(tmp_path / "world")
        with world.watching():
            killed = world.killing(steps, b.sync)
            world.settle()
        expected = [["first", "on a"], ["first", "on b"], ["first", "second"], ["new"]]
        assert sorted(conversations(world).values()) == expected, f"after a kill at step {steps}"
        assert [path.read_text() for path in Path(b.claude.projects).rglob("x.txt")] == ["output"] * 3
        assert not list(Path(b.claude.projects).glob("*claude-sessions*/*.jsonl"))
        shutil.rmtree(tmp_path / "world")
        steps += 1
    assert steps > 20


@pytest.mark.parametrize("second_kill", range(4, 12))
def test_a_transcript_stays_until_another_file_here_holds_its_turns(tmp_path, second_kill):
    with World(tmp_path, seed=2).watching() as world:
        a, b = world.add("a"), world.add("b")
        client = a.start()
        client.turn("first")
        a.close(client)
        world.settle()
        continue_on(a, client.session, "on a")
        a.sync()
        fork = fork_of(client.session, continue_on(b, client.session, "b1"))
        assert client.session < fork, "the old id must be planned first"
        b.run(receive=False)
        earlier = world.remote.tip
        for steps in range(20):
            if world.killing(steps, b.sync) and len(b.transcripts()) == 2:
                break
        assert b.said(client.session) == b.said(fork), "the kill must leave both the fork and the old file"
        continue_on(b, client.session, "b2")
        b.run(receive=False)
        world.killing(second_kill, b.sync)
        assert any("b2" in b.said(path.stem) for path in b.transcripts())
        world.remote.tip = earlier
        world.settle()
        assert a.said(fork) == ["first", "b1", "b2"]


def stale_after_a_pull(shared):
    a, b, _, session = shared
    stale = continue_on(b, session, close=False)
    stale.listens = True
    continue_on(a, session, "on a")
    a.sync()
    b.sync()
    return stale


def test_rewinding_the_first_turn_of_a_side_is_no_second_fork(world, shared):
    stale = stale_after_a_pull(shared)
    stale.turn("first try")
    shared[1].sync()
    stale.rewind()
    stale.turn("second try")
    world.settle()
    assert sorted(conversations(world).values()) == [["first", "on a"], ["first", "second try"]]


def test_forgetting_the_earlier_of_two_sides_leaves_the_later(world, shared):
    _, b, _, session = shared
    stale = stale_after_a_pull(shared)
    stale.asked = [stale.turn("junk", pointer=False)]
    b.close(stale, cleanly=False)
    later = continue_on(b, session, "on b", close=False)
    b.sync()
    context = look(b)
    ignore_list.forget(context, ignore_list.forgetting_target(context, fork_of(session, stale)), keep_local=False)
    b.sync()
    later.turn("more")
    world.settle()
    assert sorted(conversations(world).values()) == [["first", "on a"], ["first", "on a", "on b", "more"]]


def test_a_pull_that_holds_its_last_turn_twice_is_still_fenced(world, shared):
    a, b, _, session = shared
    stale, client = continue_on(b, session, close=False), continue_on(a, session, "on a", close=False)
    stale.listens, answer = True, client.chain[-2]
    client.compact()
    client.write(answer)
    a.sync()
    b.sync()
    shutil.rmtree(b.state("cache"))
    stale.turn("stale")
    b.sync()
    assert look(b).bases.of(session).filed_as != session


def test_the_notice_quotes_no_pulled_turn_as_this_sides(world, shared):
    stale = stale_after_a_pull(shared)
    stale.compact()
    assert any('The side of b ends with "first"' in notice.text for notice in shared[1].sync().notices)


def test_a_client_that_starts_while_the_sides_change_places_hides_neither(world, shared):
    a, b, _, session = shared
    continue_on(a, session, "on a")
    continue_on(b, session, "on b")
    a.sync()
    starting = b.load(b.file_of(session))
    b.sync()
    b.register(starting).turn("too late")
    world.settle()
    assert {prompts[-1] for prompts in conversations(world).values()} == {"on a", "on b", "too late"}


def crash(computer, client):
    """It tears the last line, which is the pointer to the newest turn."""
    computer.close(client, cleanly=False)
    client.path.write_bytes(client.path.read_bytes()[:-25])


def crash_after_a_rewind(computer, *, was_sent=True, earlier_turns=0):
    client = computer.start()
    for prompt in (*map(str, range(earlier_turns)), "one", "two"):
        client.turn(prompt)
    if was_sent:
        computer.sync()
    client.rewind(1)
    client.turn("instead")
    crash(computer, client)
    return client


@pytest.mark.parametrize(("was_sent", "loses_cache"), [(False, False), (True, False), (True, True)])
def test_a_turn_that_a_crash_kept_from_being_shown_is_not_hidden(world, loses_cache, was_sent):
    computer = world.add("a")
    client = crash_after_a_rewind(computer, was_sent=was_sent)
    if was_sent:
        computer.run(receive=False)
    if loses_cache:
        shutil.rmtree(computer.state("cache"))
    continue_on(computer, client.session, "after")
    world.settle()
    assert sorted(conversations(world).values()) == [["one", "instead"], ["one", "two", "after"]]


@pytest.mark.parametrize("was_sent", [False, True])
def test_a_look_at_a_session_after_a_crash_is_no_rewind(world, was_sent):
    computer = world.add("a")
    client = crash_after_a_rewind(computer, was_sent=was_sent)
    continue_on(computer, client.session)
    computer.sync()
    continue_on(computer, client.session, "after")
    world.settle()
    assert list(conversations(world).values()) == [["one", "instead", "after"]]


def test_a_turn_after_a_crash_reads_no_more_of_a_long_session(tmp_path):
    def lines_parsed(earlier_turns):
        with World(tmp_path / str(earlier_turns)).watching() as world:
            computer = world.add("a")
            path = crash_after_a_rewind(computer, earlier_turns=earlier_turns).path
            computer.run(receive=False)
            client = computer.resume(path)
            client.turn("after")
            computer.sync()
            client.turn("and more")
            with mock.patch.object(records, "parse", wraps=records.parse) as parse:
                computer.sync()
            return parse.call_count

    assert 0 < lines_parsed(200) < 1.2 * lines_parsed(20)


def test_a_fork_keeps_an_inherited_title_that_the_vault_has(world):
    a, b = world.add("a"), world.add("b")
    old = a.start()
    old.turn("old")
    old.rename("Plans")
    a.close(old)
    new = a.start()
    new.path.write_bytes(records.title_line(new.session, "Plans"))
    new.link("user", message={"role": "user", "content": "<command-name>/clear</command-name>"})
    new.turn("first")
    a.close(new)
    world.settle()
    b.file_of(old.session).unlink()
    continue_on(a, new.session, "on a")
    fork = fork_of(new.session, continue_on(b, new.session, "on b"))
    world.settle()
    continue_on(b, fork, "more", close=False).rename("Plans (from b)")
    world.settle()
    assert {"Plans (from b)"} == {
        [record["customTitle"] for record in transcripts.load(each.file_of(fork)) if "customTitle" in record][-1]
        for each in (a, b)
    }


def test_a_rewind_after_a_crash_that_hid_nothing_is_no_fork(world):
    computer = world.add("a")
    client = computer.start()
    client.turn("one")
    client.turn("two")
    crash(computer, client)
    computer.sync()
    client = computer.resume(client.path)
    client.rewind(1)
    client.turn("instead")
    computer.close(client)
    world.settle()
    assert list(conversations(world).values()) == [["one", "instead"]]


def test_a_side_file_with_a_secret_is_not_sent_again_after_its_binding_is_lost(world):
    a, twin, b = (world.add(name) for name in ("a", "a", "b"))
    for computer in (a, b):
        computer.bind("notes", "notes")
    client = a.start("shop")
    client.turn("one")
    result = client.path.with_suffix("") / "tool-results" / "x.txt"
    result.parent.mkdir(parents=True)
    result.write_text(f"{a.project('notes')}/a.py ghp_{'aB3dE5gH7jK9mN1pQ2' * 2}\n")
    a.close(client)
    a.sync()
    twin.bind("notes", "notes")
    twin.sync()
    a.wipe()
    continue_on(a, client.session, "two")
    world.settle()
    arrived = (b.file_of(client.session).with_suffix("") / "tool-results" / "x.txt").read_text()
    assert arrived.startswith(f"{b.project('notes')}/a.py {{{{SECRET")
