"""Small bounds of `tests/explore`, and proof that it notices what it is meant to."""

import pytest

from ccsync.kinds.sessions import decide
from ccsync.kinds.sessions.decide import Action, Happened, Step
from exploration.model import Bounds
from exploration.search import explore


@pytest.mark.parametrize(
    "bounds",
    [
        Bounds(turns=2, moves=0, rollbacks=1),
        Bounds(turns=1, moves=1, rollbacks=1),
        pytest.param(Bounds(turns=3, moves=0, rollbacks=0), marks=pytest.mark.slow),
        pytest.param(Bounds(turns=2, moves=1, rollbacks=0), marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_every_state_holds(bounds):
    result = explore(bounds)
    assert not result.fault, "\n".join([result.fault, *result.history])
    assert result.states > 1000


def without(what):
    return lambda real: lambda events: real([event for event in events if event.what is not what])


def send_both_sides_together(real):
    return lambda file, vault: real(file, vault)._replace(until="")


def trust_the_vault(real):
    """Release 1.1.0 did so."""

    def split(file, vault, home, here, is_all_sent):
        steps = real(file, vault, home, here, is_all_sent)
        return [Step(Action.GIVE_BACK, file.session)] if steps[0].action is Action.FETCH and is_all_sent else steps

    return split


def see_one_side_only(real):
    def see(self, turn):
        self._own_side = set()
        real(self, turn)

    return see


def copy_a_side_twice(real):
    def split(file, vault, home, here, is_all_sent):
        steps = real(file, vault, home, here, is_all_sent)
        return [Step(Action.COPY, "a copy")] if here.turns_in("a copy") is None else steps

    return split


PLANTED = {
    "fences are not heeded": (decide, "Doubt", without(Happened.FENCE), (2, 0, 0), "hidden"),
    "a hook's word is not heeded": (decide, "Doubt", without(Happened.LOADED), (2, 0, 0), "for no reason"),
    "two unsent sides go together": (decide, "find_home", send_both_sides_together, (3, 0, 0), "hidden"),
    "a file has only one side": (decide.Doubt, "_see", see_one_side_only, (4, 0, 0), "hidden"),
    "a file goes once the vault has its turns": (decide, "_split", trust_the_vault, (3, 0, 1), "lost|hidden"),
    "a side is copied twice": (decide, "_split", copy_a_side_twice, (2, 0, 0), "doubled"),
    "no move is followed": (decide, "must_follow", lambda real: lambda *_: False, (0, 1, 0), "disagree"),
    "no move is sent": (decide, "_has_unsent_move", lambda real: lambda *_: False, (0, 1, 0), "undone"),
    "every move is unsent": (decide, "_has_unsent_move", lambda real: lambda *_: True, (0, 1, 0), "never come to rest"),
}


@pytest.mark.slow
@pytest.mark.parametrize("bug", PLANTED)
def test_a_planted_bug_is_found(bug, monkeypatch):
    owner, name, plant, bounds, complaints = PLANTED[bug]
    monkeypatch.setattr(owner, name, plant(getattr(owner, name)))
    result = explore(Bounds(*bounds))
    assert any(complaint in result.fault for complaint in complaints.split("|")), result


def test_a_failure_is_told_as_the_shortest_history(monkeypatch):
    monkeypatch.setattr(decide, "must_follow", lambda *_: False)
    assert explore(Bounds(1, 1, 0)).history == ("a opens 1111 at turn 0 with no hook", "a moves to folder 1")
