"""A large push goes as several commits, each whole in itself."""

import itertools

import pytest
from simulation.world import World

from ccsync.sync import engine

PROMPTS = ["one", "two", "three"]


@pytest.fixture(autouse=True)
def one_session_a_commit(monkeypatch):
    monkeypatch.setattr(engine, "COMMIT_SIZE", 1)


def two_machines(world):
    a, b = world.add("a"), world.add("b")
    for prompt in PROMPTS:
        client = a.start()
        client.turn(prompt)
        a.close(client)
    return a, b


def arrived(computer):
    assert not computer.run(send=False).unfinished()
    return sorted(prompt for path in computer.transcripts() for prompt in computer.said(path.stem))


@pytest.mark.parametrize("receive", [True, False])
def test_one_run_sends_all_the_commits(tmp_path, receive):
    with World(tmp_path).watching() as world:
        a, b = two_machines(world)
        assert len(a.run(receive=receive).sent) == len(PROMPTS)
        assert len(world.remote.history(world.remote.tip)) == len(PROMPTS)
        assert arrived(b) == sorted(PROMPTS)


def test_an_interrupted_push_goes_on_where_it_was(tmp_path):
    seen = set()
    for steps in itertools.count():
        with World(tmp_path / str(steps)).watching() as world:
            a, b = two_machines(world)
            if not world.killing(steps, a.sync):
                break
            commits = len(world.remote.history(world.remote.tip))
            seen.add(commits)
            assert len(arrived(b)) == commits
            a.sync()
            assert len(world.remote.history(world.remote.tip)) == len(PROMPTS)
            assert arrived(b) == sorted(PROMPTS)
    assert seen == {0, 1, 2, 3}
