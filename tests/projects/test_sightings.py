"""What the other machines are told of the sessions that are open here."""

import itertools

from simulation.world import World

from ccsync.projects import sightings
from ccsync.vault.store import Snapshot


def claims(computer):
    return sightings.claims(computer, Snapshot(computer.store, computer.store.fetch()))


def test_a_closed_session_is_not_listed_as_open_after_a_kill_at_any_step(tmp_path):
    for steps in itertools.count():
        with World(tmp_path / str(steps)).watching() as world:
            computer = world.add("a")
            computer.sync()
            client = computer.start(hooks=True)
            client.turn("first")
            was_killed = world.killing(steps, computer.sync)
            computer.close(client, cleanly=False)
            computer.sync()
            assert not claims(computer), steps
        if not was_killed:
            break
    assert steps > 3


def test_a_closed_session_is_not_listed_as_open_after_a_rollback(world):
    computer = world.add("a")
    client = computer.start(hooks=True)
    client.turn("first")
    computer.sync()
    backup = world.remote.tip
    assert claims(computer)
    computer.close(client, cleanly=False)
    computer.sync()
    assert not claims(computer)
    world.remote.tip = backup
    computer.sync()
    assert not claims(computer)
