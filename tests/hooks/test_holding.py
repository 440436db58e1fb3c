"""When a prompt is held, and what lets it through."""

import pytest
from simulation.test_divergence import continue_on

from ccsync.hooks import holding
from ccsync.hooks.holding import OverruledBy


@pytest.mark.parametrize(
    ("overruled_by", "prompts", "held"),
    [
        (OverruledBy.SAME_PROMPT, "abba", [True, True, False, False]),
        (OverruledBy.ANY_PROMPT, "aba", [True, False, False]),
        (OverruledBy.NOTHING, "aa", [True, True]),
    ],
)
def test_an_objection_stands_until_it_is_overruled(world, overruled_by, prompts, held):
    here = world.add("a").hooks
    assert [holding.stands(here, "s", "why", prompt, overruled_by) for prompt in prompts] == held


def test_overruling_one_objection_leaves_another(world):
    here = world.add("a").hooks
    asked = [holding.stands(here, "s", why, "go", OverruledBy.SAME_PROMPT) for why in ("one", "one", "two", "one")]
    assert asked == [True, False, True, False]


def is_held(computer, client, prompt):
    return "decision" in computer.hooks.fire(client, "UserPromptSubmit", prompt=prompt)


@pytest.fixture
def behind(shared):
    a, b, _, session = shared
    client = continue_on(b, session, close=False, hooks=True)
    b.hooks.serve_requests()
    continue_on(a, session, "on a")
    a.sync()
    b.sync()
    return b, client


def test_a_session_that_is_behind_is_held_until_it_is_loaded_again(behind):
    computer, client = behind
    assert is_held(computer, client, "one") and is_held(computer, client, "two")
    computer.reload(client)
    computer.hooks.serve_requests()
    assert not is_held(computer, client, "three")


def test_losing_the_cache_lifts_no_hold(behind, tmp_path):
    computer, client = behind
    (computer.disk / "state/cache").rename(tmp_path / "gone")
    assert is_held(computer, client, "one")


def test_a_second_client_does_not_vouch_for_one_that_is_behind(world, behind):
    computer, stale = behind
    second = computer.load(stale.path)
    computer.clients["in another terminal"] = second
    second.pid = next(world.pids)
    computer.hooks.fire(second, "SessionStart", source="resume")
    assert not is_held(computer, second, "one") and is_held(computer, stale, "one")
    del computer.clients["in another terminal"]
    stale.turn("on b")
    world.settle()
    assert sorted(computer.said(path.stem) for path in computer.transcripts()) == [["first", "on a"], ["first", "on b"]]
