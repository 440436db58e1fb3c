"""A session changes its directory while other things happen to it."""

import pytest
from helpers import transcripts

from ccsync.kinds.sessions import ignore_list
from ccsync.kinds.sessions.send import SessionSender
from simulation.privacy_steps import look
from simulation.test_divergence import continue_on, fork_of


@pytest.mark.parametrize("mover", [0, 1])
def test_each_side_stays_in_its_own_directory(world, shared, mover):
    a, b, _, session = shared
    clients = [continue_on(each, session, f"on {each.id}", close=False) for each in (a, b)]
    clients[mover].change_directory(shared[mover].project("shop", "api"))
    world.settle()
    for computer in world.computers:
        holders = [computer.file_of(name).parent.name for name in (session, fork_of(session, clients[1]))]
        assert holders[mover] == transcripts.slug(computer.project("shop", "api"))
        assert holders[1 - mover] == transcripts.slug(computer.project("shop"))


def test_a_trip_through_a_new_project_and_back_leaves_no_foreign_path(world, shared):
    a, b, _, session = shared
    client = continue_on(a, session, close=False)
    client.change_directory(a.project("notes"))
    client.turn(f"read {a.project('notes')}")
    client.change_directory(a.project("shop"))
    world.settle()
    assert b.said(session) == ["first", f"read {b.home}\\claude-sessions\\notes"]


def visit_notes_while_another_moves(world, shared, comes_back):
    """The other machine moves as often and syncs first, so that each move here has its like in the vault."""
    a, b, _, session = shared
    here, there = (continue_on(each, session, close=False) for each in (a, b))
    there.change_directory(b.project("shop", "api"))
    here.change_directory(a.project("notes"))
    here.turn(f"read {a.project('notes')}")
    if comes_back:
        there.change_directory(b.project("shop"))
        here.change_directory(a.project("shop"))
    b.close(there)
    b.sync()
    a.close(here)


@pytest.mark.parametrize("comes_back", [False, True])
def test_a_move_that_crosses_anothers_leaves_no_foreign_path(world, shared, comes_back):
    a, b, _, session = shared
    visit_notes_while_another_moves(world, shared, comes_back)
    if not comes_back:
        a.wipe()
    world.settle()
    assert b.said(session) == ["first", f"read {b.home}\\claude-sessions\\notes"]


@pytest.mark.parametrize("comes_back", [False, True])
def test_a_move_that_crosses_anothers_keeps_an_ignored_project_here(world, shared, comes_back):
    a, b, _, session = shared
    ignore_list.ignore_project(look(a), a.project("notes"), None)
    visit_notes_while_another_moves(world, shared, comes_back)
    world.settle()
    assert b.said(session) == ["first"]


def test_a_move_that_crosses_anothers_after_a_wipe_keeps_its_paths(world, shared):
    a, b, _, session = shared
    here, there = (continue_on(each, session, close=False) for each in (a, b))
    there.change_directory(b.project("notes"))
    b.sync()
    here.change_directory(a.project("shop", "api"))
    here.turn(f"read {a.project('shop', 'api/a.py')}")
    a.wipe()
    world.settle()
    assert b.said(session) == ["first", "read D:\\My Code\\shop\\api\\a.py"]
    assert b.file_of(session).parent.name == transcripts.slug(b.project("shop", "api"))


@pytest.mark.parametrize("steps", range(12))
def test_a_split_that_is_killed_still_takes_the_other_side_to_its_new_directory(world, shared, steps):
    a, b, _, session = shared
    mover = continue_on(a, session, "on a", close=False)
    mover.change_directory(a.project("shop", "api"))
    a.sync()
    stale = continue_on(b, session, "on b", close=False)
    b.sync()
    b.close(stale)
    world.killing(steps, lambda: b.run(send=False))
    world.settle()
    assert b.file_of(session).parent.name == transcripts.slug(b.project("shop", "api"))
    assert b.file_of(fork_of(session, stale)).parent.name == transcripts.slug(b.project("shop"))


def test_a_project_that_is_first_met_late_in_a_plan_gets_its_token(shared):
    a = shared[0]
    context, text = look(a), f"read {a.project('notes')}".encode()
    assert context.vocabulary.pack_prose(text) == b"read {{HOME}}/work/notes"
    context.projects.place_of(a.project("notes"))
    assert context.vocabulary.pack_prose(text) == b"read {{P:notes}}"


def test_a_turn_keeps_its_paths_when_the_session_has_left_a_project_that_all_have_forgotten(world):
    a, b = world.add("a"), world.add("b")
    b.sync()
    backup, client = world.remote.tip, a.start("notes")
    client.turn("first")
    world.settle()
    continue_on(a, client.session, f"read {a.project('notes')}")
    continue_on(b, client.session, close=False).change_directory(b.project("shop"))
    a.wipe()
    world.remote.tip = backup
    b.sync()
    world.settle()
    assert "claude-sessions" in b.said(client.session)[-1]


def test_another_projects_folder_is_never_taken_for_the_sessions_own(world):
    a, b = world.add("a"), world.add("b")
    world.settle()
    backup, stale = world.remote.tip, a.start("shop", "api")
    stale.turn("first")
    stale.listens = True
    a.sync()
    b.sync()
    continue_on(b, stale.session, "on b")
    b.sync()
    a.sync()
    stale.turn("on a")
    stale.change_directory(a.project("notes"))
    world.remote.tip = backup
    a.close(stale)
    a.sync()
    continue_on(b, stale.session, f"read {b.project('shop', 'api')}")
    world.settle()
    assert a.said(stale.session) == ["first", "on b", "read /home/ann/work/shop/api"]


def test_a_turn_keeps_its_paths_when_another_machine_has_moved_the_session(world):
    a, b = world.add("a"), world.add("b")
    client = a.start("shop", "api")
    client.turn("first")
    world.settle()
    mover = continue_on(b, client.session, close=False)
    mover.change_directory(b.project("notes"))
    b.sync()
    continue_on(a, client.session, f"read {a.project('shop', 'api/a.py')}")
    world.settle()
    assert b.said(client.session) == ["first", "read D:\\My Code\\shop\\api\\a.py"]


def test_pulled_turns_that_become_a_fork_follow_it_to_its_new_directory(world, shared):
    a, b, c, session = shared
    backup = world.remote.tip
    client = continue_on(b, session, "on b", close=False)
    b.sync()
    c.sync()
    world.remote.tip = backup
    continue_on(a, session, "on a")
    a.sync()
    client.change_directory(b.project("shop", "api"))
    world.settle()
    assert c.file_of(fork_of(session, client)).parent.name == transcripts.slug(c.project("shop", "api"))


def test_a_move_in_the_middle_of_a_push_is_no_trouble(world, monkeypatch):
    computer = world.add("mover")
    client = computer.start()
    client.turn("one", "done")
    real = SessionSender.write

    def after_a_move(sender, draft):
        monkeypatch.setattr(SessionSender, "write", real)
        client.change_directory(computer.project("notes"))
        return real(sender, draft)

    monkeypatch.setattr(SessionSender, "write", after_a_move)
    report = computer.sync()
    assert not report.unfinished() and client.session in [each.item.id for each in report.sent]
