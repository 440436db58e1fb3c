"""Taking over the state of earlier releases. `scenarios/old_state.sh` does that with the releases themselves."""

import json
from pathlib import Path

import pytest
from simulation.test_divergence import conversations, stale_after_a_pull

from ccsync.claude.transcript import Transcript
from ccsync.support.errors import ChangedMeanwhile


@pytest.fixture
def stale(shared):
    """Machine b is as release 1.1.0 leaves it after a pull under an open client."""
    client, b, session = stale_after_a_pull(shared), shared[1], shared[3]
    lines = client.path.read_bytes().splitlines(keepends=True)
    (fence,) = [line for line in lines if b"ccsync-fence" in line]
    client.path.write_bytes(b"".join(line for line in lines if line != fence))
    b.wipe()
    head = json.loads(fence)["turn"]
    for name, saved in {
        f"sessions/bases/{session}.json": {"head": head, "pulled_head": head, "pulled_at": b.now()},
        f"alerts/{session}.unseen": {"head": head, "machine": "a", "number": 2},
    }.items():
        (path := Path(b.state("cache", name))).parent.mkdir(parents=True)
        path.write_text(json.dumps(saved))
    return client


@pytest.mark.parametrize("failures", [1, 2, 9])
def test_a_session_waits_while_its_fence_cannot_be_written(world, shared, stale, monkeypatch, failures):
    real, tries = Transcript.add_own_lines, iter(range(failures))

    def add_own_lines(log, lines):
        if next(tries, None) is not None:
            raise ChangedMeanwhile(log.path)
        return real(log, lines)

    monkeypatch.setattr(Transcript, "add_own_lines", add_own_lines)
    stale.turn("stale")
    for _ in range(failures):
        shared[1].sync()
    world.settle()
    assert sorted(conversations(world).values()) == [["first", "on a"], ["first", "stale"]]


def test_a_prompt_that_would_have_been_held_still_is(world, shared, stale):
    b, stale.pid = shared[1], next(world.pids)
    b.sync()
    assert "a has 2 newer turns" in b.hooks.fire(stale, "UserPromptSubmit", prompt="go on")["reason"]
