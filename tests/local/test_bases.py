"""What a machine remembers outlasts its cache."""

import shutil

import pytest
from simulation.test_divergence import continue_on


@pytest.mark.parametrize(("lost", "comes_back"), [(["cache"], False), (["cache", "synced"], True)])
def test_a_session_that_was_deleted_here_stays_away(shared, lost, comes_back):
    _, b, _, session = shared
    b.file_of(session).unlink()
    for folder in lost:
        shutil.rmtree(b.state(folder))
    b.sync()
    assert bool(b.transcripts()) is comes_back


def test_an_edit_to_a_side_file_is_known_as_one(world, shared):
    a, b, _, session = shared
    tasks = [each.disk / each.claude.path("", session, "tasks/1.json") for each in (a, b)]
    tasks[0].parent.mkdir(parents=True)
    tasks[0].write_text('"open"')
    world.settle()
    tasks[1].write_text('"all done"')
    shutil.rmtree(b.state("cache"))
    world.settle()
    assert [path.read_text() for path in tasks] == ['"all done"'] * 2


@pytest.mark.parametrize("lost", ["cache", ""])
def test_a_machines_own_rewind_stays_one_conversation(world, shared, lost):
    a, b, _, session = shared
    client = continue_on(a, session, "wrong", close=False)
    a.sync()
    client.rewind()
    client.turn("right")
    shutil.rmtree(a.state(lost))
    world.settle()
    assert [b.said(path.stem) for path in b.transcripts()] == [["first", "right"]]
