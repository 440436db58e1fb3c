"""`decide`, on machines that share one value."""

import pytest
from helpers.strategies import quick
from hypothesis import given, settings
from hypothesis import strategies as st

from ccsync.rules import threeway
from ccsync.rules.threeway import ADOPT, CONFLICT, KEEP, OVERRULE, RECEIVE, REST, SEND, Base, Here, There

MACHINES = range(3)
histories = st.lists(
    st.tuples(st.sampled_from(MACHINES), st.sampled_from(["edit", "delete", "sync", "sync"])), min_size=6
)


class Model:
    def __init__(self, asks):
        self.asks, self.there = asks, There()
        self.values, self.bases = ["" for _ in MACHINES], [None for _ in MACHINES]

    def sync(self, machine):
        value, there = self.values[machine], self.there
        verdict = threeway.decide(Here(value, value), there, self.bases[machine], asks=self.asks)
        if verdict in (SEND, OVERRULE):
            self.there = There(value, value, there.revision + 1, (there.digest, *there.previous), knew_us=True)
        elif verdict == RECEIVE:
            value = self.values[machine] = there.digest
        if verdict not in (REST, CONFLICT):
            self.bases[machine] = threeway.base_of(Here(value, value), self.there, agreed=verdict != KEEP)
        return verdict


@settings(quick, max_examples=300)
@given(histories, st.booleans())
def test_machines_converge_and_no_unsent_edit_is_replaced(history, asks):
    model, unsent = Model(asks), set()
    for machine in MACHINES:
        model.sync(machine)
    for number, (machine, step) in enumerate([*history, *((machine, "sync") for machine in [*MACHINES] * 3)]):
        if step != "sync":
            model.values[machine] = f"v{number}" if step == "edit" else ""
            unsent.add(f"v{number}")
            continue
        value, stored, seen = model.values[machine], model.there.digest, model.bases[machine].digest
        verdict = model.sync(machine)
        assert not (verdict == RECEIVE and value in unsent)
        assert verdict != (OVERRULE if asks else CONFLICT)
        if verdict == SEND:
            assert stored in ("", seen)
        unsent.discard(model.there.digest)
        assert model.sync(machine) == (CONFLICT if verdict == CONFLICT else REST)
    for machine in MACHINES:
        assert model.values[machine] == model.there.digest or model.sync(machine) == CONFLICT


@quick
@given(st.sampled_from("ab"), st.sampled_from("ab"), st.lists(st.sampled_from(["a", "b", ""])), st.booleans())
def test_joining_changes_no_value_but_an_untouched_earlier_version_of_a_file(mine, theirs, previous, asks):
    there = There(theirs, theirs, len(previous) + 1, tuple(previous))
    verdict = threeway.decide(Here(mine, mine), there, None, asks=asks)
    for_a_file = RECEIVE if mine in previous else CONFLICT
    assert verdict == (ADOPT if mine == theirs else for_a_file if asks else KEEP)


def test_a_value_written_just_before_a_kill_follows_the_vault_back():
    base = threeway.base_of(Here("a", "a"), There("a", "a", 1), agreed=True)
    assert threeway.decide(Here("b", "b"), There("a", "a", 3, ("b", "a")), base, asks=True) == RECEIVE


def digests(letters):
    """Equal digests are never one object, as when they are read from files. A dash is no value."""
    return [letter.strip("-") * 2 for letter in letters]


def verdict(here, there, revision, previous="", base="mpdr", agreed=True, asks=False, **facts):
    """`here` is raw and packed, `there` digest and rendered, and `base` all four, at revision 1005."""
    stored = There(*digests(there), 1000 + revision, tuple(digests(previous)), **facts)
    known = Base(*digests(base), 1005, agreed) if base else None
    return threeway.decide(Here(*digests(here)), stored, known, asks=asks)


DECISIONS = {
    "the same as it would arrive": (ADOPT, "ab", "ca", 6, {}),
    "the same as it would leave": (ADOPT, "ab", "bc", 6, {}),
    "changed here": (SEND, "ab", "dr", 5, {}),
    "changed here, to a later digest": (SEND, "xy", "dr", 5, {}),
    "changed there": (RECEIVE, "mp", "ab", 6, {}),
    "changed there, to a later digest": (RECEIVE, "mp", "xy", 6, {}),
    "changed on both sides": (OVERRULE, "ab", "xy", 6, {}),
    "a file changed here": (SEND, "ab", "dr", 5, {"asks": True}),
    "a file changed on both sides": (CONFLICT, "ab", "xy", 6, {"asks": True}),
    "a file that already differed": (CONFLICT, "ab", "dr", 5, {"asks": True, "agreed": False}),
    "only a secret changed here": (ADOPT, "ap", "dr", 5, {}),
    "only a secret changed where the sides differ": (KEEP, "ap", "dr", 5, {"agreed": False}),
    "only a binding changed here": (RECEIVE, "mb", "xy", 6, {}),
    "deleted here": (SEND, "--", "dr", 5, {}),
    "deleted here, where the sides differed": (RECEIVE, "--", "dr", 5, {"agreed": False}),
    "deleted here and changed there": (RECEIVE, "--", "xy", 6, {}),
    "deleted here, while the vault lost and regained it": (SEND, "--", "dr", 7, {"previous": "-d"}),
    "deleted there": (RECEIVE, "mp", "--", 6, {}),
    "deleted there, where the sides differed": (KEEP, "mp", "--", 6, {"agreed": False}),
    "deleted there and changed here": (SEND, "ab", "--", 6, {}),
    "rolled back": (SEND, "mp", "xy", 4, {}),
    "rolled back, where the sides differed": (KEEP, "mp", "xy", 4, {"agreed": False}),
    "rolled back, and changed again": (OVERRULE, "mp", "xy", 5, {}),
    "received before a kill": (RECEIVE, "ab", "xy", 7, {"previous": "bd"}),
    "received before a kill, and changed back": (RECEIVE, "ab", "dr", 7, {"previous": "bd"}),
    "as it was, while the vault went there and back": (ADOPT, "mp", "dr", 7, {"previous": "pd"}),
    "joining with nothing": (RECEIVE, "--", "xy", 1, {"base": ""}),
    "joining with another value than was deleted": (SEND, "ab", "--", 2, {"base": "", "previous": "x"}),
    "joining with what was deleted": (KEEP, "ab", "--", 2, {"base": "", "previous": "b"}),
    "forgetting that it was deleted": (RECEIVE, "ab", "--", 2, {"base": "", "previous": "b", "knew_us": True}),
    "nothing happened": (REST, "mp", "dr", 5, {"by_us": True}),
    "a bind gave our value a token": (SEND, "mb", "dr", 5, {"by_us": True}),
    "a bind gave our value the vault's token": (REST, "md", "dr", 5, {"by_us": True}),
    "a bind gave another's value a token": (REST, "mb", "dr", 5, {}),
    "a bind gave a token another path": (RECEIVE, "mp", "dx", 5, {}),
    "a bind gave a token our path": (REST, "mp", "dm", 5, {}),
    "a bind where the sides differ": (REST, "mp", "dx", 5, {"agreed": False}),
    "a bind where there is no value": (REST, "--", "dx", 5, {"base": "--dr"}),
}


@pytest.mark.parametrize("case", DECISIONS)
def test_decision(case):
    expected, here, there, revision, rest = DECISIONS[case]
    assert verdict(here, there, revision, **rest) == expected


@pytest.mark.parametrize("later", range(1, 6))
@pytest.mark.parametrize("position", range(7))
def test_an_edit_back_to_a_value_from_before_the_last_sync_is_an_edit(later, position):
    previous = "o" * position + "b"
    came_since = position + 1 < later
    assert verdict("ab", "xy", 5 + later, previous) == (RECEIVE if came_since else OVERRULE)


def test_an_edit_back_to_the_previous_value_is_sent():
    assert verdict("ab", "dr", 5, "bo") == SEND


def test_what_the_vault_never_heard_of_is_sent():
    base = Base("a", "a", "d", "d", 3, agreed=False)
    assert threeway.decide(Here("a", "a"), There(), base, asks=True) == SEND
