import pytest
from helpers.strategies import quick
from hypothesis import given
from hypothesis import strategies as st

from ccsync.rules import scopes

MACHINES = {"a": "linux", "b": "linux", "c": "win32"}
TERMS = ["global", "a", "b", "c", "!a", "!b", "os:linux", "os:win32", "!os:win32"]


def reached(terms):
    return "".join(machine for machine, os in MACHINES.items() if scopes.applies(terms, machine, os))


@pytest.mark.parametrize(
    ("words", "machines"),
    [
        ("", "abc"),
        ("global", "abc"),
        ("local", ""),
        ("A, c", "ac"),
        ("! a", "bc"),
        ("OS: Windows", "c"),
        ("os:linux !b", "a"),
    ],
)
def test_where_a_scope_applies(words, machines):
    assert reached(scopes.parse([words])) == machines


@pytest.mark.parametrize("word", ["!", "!!a", "!global", "!local", "os:", "os:beos", "../a", "nul"])
def test_what_is_no_scope_is_refused(word):
    with pytest.raises(ValueError):
        scopes.parse([word])


def test_only_machines_can_be_unknown():
    assert scopes.unknown_machines(["global", "local", "os:linux", "a", "!z"], ["a"]) == ["z"]


@quick
@given(st.lists(st.sampled_from(TERMS), unique=True, max_size=3))
def test_leaving_one_machine_out_changes_nothing_for_the_others_unless_it_was_the_only_one(terms):
    left = scopes.without(terms, "a")
    only_here = [term for term in terms if not term.startswith("!")] == ["a"]
    assert reached(left) == reached([term for term in terms if term != "a"] if only_here else terms).replace("a", "")
    assert scopes.parse(left) == scopes.without(left, "a") == left


def test_leaving_one_machine_out_does_not_start_to_sync():
    assert scopes.without(["local"], "a") == ["local"]


def test_macos_has_two_names():
    assert [scopes.parse([word]) for word in ("os:darwin", "os:macos")] == [["os:darwin"]] * 2
