"""Whether local lines continue the vault's conversation. Capitals are turns, and small letters are not."""

import uuid

import pytest
from helpers import transcripts

from ccsync.kinds.sessions import lineage
from ccsync.kinds.sessions.summary import Summary
from kinds.sessions.common import answer, aside, gap_between, pointer, prompt, title


def log(text):
    """`Ba` is the turn B, whose parent is a. `=Ba` makes it an answer, and `>B` is a pointer to B."""

    def record(word):
        if word[0] == ">":
            return pointer(name(word[1:]))
        kind, word = (answer, word[1:]) if word[0] == "=" else (prompt if word[0].isupper() else aside, word)
        return kind(name(word[0]), name(word[1:]) or None)

    return [record(word) for word in text.split()]


def name(letter):
    """Equal names are never one object, as when they are read from files."""
    return letter * 2


def gap_of(folder, here, there=""):
    return gap_between(folder, log(here), log(there))


def letter_of(line):
    return line.record["uuid"][0] if line else ""


@pytest.mark.parametrize(
    ("here", "there", "head", "loaded", "diverges"),
    [
        ("A", "A BA", "B", False, False),
        ("A xA", "A BA", "B", False, False),
        ("A BA", "A", "A", False, False),
        ("A xA yx By", "A", "A", False, False),
        ("A CA", "A BA", "B", False, True),
        ("C AC", "C BC", "B", False, True),
        ("A CA", "A BA", "B", True, True),
        ("A BA CA", "A BA", "B", True, False),
        ("A BA CA", "A BA", "B", False, True),
        ("A BA CB", "A BA", "B", False, False),
        ("B AB CA", "B AB", "A", False, False),
        ("A B", "A", "A", False, True),
        ("A x Bx", "A", "A", False, True),
        ("x Ax", "x", "", False, False),
        # The file was deleted while open, and only the vault has the parents.
        ("CB", "A BA", "B", False, False),
        ("Cy", "A BA xB yx", "B", False, False),
        ("zy Cz", "A BA xB yx", "B", False, False),
        ("Cx", "A xA Bx", "B", False, True),
        ("Cx", "A xy yx", "A", False, True),
    ],
)
def test_diverges(tmp_path, here, there, head, loaded, diverges):
    assert lineage.diverges(gap_of(tmp_path, here, there), name(head), loaded) is diverges


@pytest.mark.parametrize(
    ("here", "stale"),
    [
        ("A BA CA", "C"),
        ("C BC AC", "A"),
        ("A BA xA Cx DC", "C"),
        ("A BA CB DA", ""),
        ("A BA xB Cx", ""),
        ("A BA", ""),
        ("A CA DA", ""),
        ("C DC", ""),
        ("A CA BC DB", ""),
    ],
)
def test_the_stale_turn_after_a_head(tmp_path, here, stale):
    assert letter_of(lineage.stale_turn_after(gap_of(tmp_path, here), name("B"))) == stale


@pytest.mark.parametrize(
    ("here", "change"),
    [
        ("A BA CB", ""),
        ("A BA CB DA", ""),
        ("D CD BC AD", ""),
        ("A BA xB Cx DB", ""),
        ("A BA C", ""),
        ("A BA >B C", ""),
        ("A BA xA CB", ""),
        ("A BA CA DB", "D"),
        ("D CD BD AC", "A"),
        ("D BD CD AB", "A"),
        ("B CB DB EC", "E"),
        ("A BA xB CA yC Dx", "D"),
        ("A BA CA =DB", ""),
        ("A BA CA xB", ""),
        ("A BA CZ", ""),
        ("A BA CA DC EB FC", "E"),
    ],
)
def test_a_rewind_goes_back_and_a_change_of_branch_does_not(tmp_path, here, change):
    assert letter_of(lineage.first_branch_change(gap_of(tmp_path, here))) == change


def test_the_first_unsent_turn_has_no_branch_to_leave(tmp_path):
    assert lineage.first_branch_change(gap_of(tmp_path, "A BA", "A")) is None


def test_a_vault_record_with_no_uuid_is_no_link_of_the_chain(tmp_path):
    gap = gap_between(tmp_path, log("A B"), [*log("A"), {"type": "system", "parentUuid": name("A")}])
    assert lineage.diverges(gap, name("A"), False)


@pytest.mark.parametrize(
    ("sent", "unsent", "strays"),
    [
        ("", "A xZ", False),
        ("", "AZ", False),
        ("A BA >B", "CB", False),
        ("A BA", "CA", True),
        ("A BA", "xA", True),
        ("A BA", "xB yx >y >x >B Cy", False),
        ("A BA", "xB yA", True),
        ("A BA", "CB xA >A", False),
        ("A BA", ">A", True),
        ("A BA", "xB >A", True),
        ("A BA", ">", False),
        ("A BA xB", ">x", False),
        ("A BA xA >B", ">x", True),
        ("A BA xA >B", "yx", True),
    ],
)
def test_strays(tmp_path, sent, unsent, strays):
    assert lineage.strays(gap_of(tmp_path, f"{sent} {unsent}", sent), name("B"), "") is strays


@pytest.mark.parametrize(
    ("unsent", "strays"),
    [("BA CB", False), ("BA CB xC >x", False), ("BA CB DC >A", False), ("BA CB >A", True), ("BA xB Cx yA", True)],
)
def test_strays_from_pulled_turns_that_the_vault_has_lost(tmp_path, unsent, strays):
    assert lineage.strays(gap_of(tmp_path, f"A {unsent}", "A"), name("A"), name("C")) is strays


@pytest.mark.parametrize("kind", ["ai-title", "summary"])
def test_only_a_pointer_strays_by_its_leaf(tmp_path, kind):
    gap = gap_between(tmp_path, [*log("A BA"), {"type": kind, "leafUuid": "AA"}], log("A BA"))
    assert not lineage.strays(gap, name("B"), "")


@pytest.mark.parametrize(
    ("mine", "theirs", "chosen"),
    [
        ([], [], "vault's"),
        (["new"], [], "new"),
        (["a new"], [], "a new"),
        (["new", "newer"], [], "newer"),
        (["new", "known"], [], "vault's"),
        (["earlier"], ["earlier", "vault's"], "vault's"),
    ],
)
def test_only_a_new_title_is_a_rename(tmp_path, mine, theirs, chosen):
    gap = gap_between(tmp_path, [*map(title, mine), aside("x")], list(map(title, theirs)))
    assert lineage.chosen_title(gap, Summary({"title": "vault's", "title_source": "custom"}), "known") == chosen


def test_a_fork_has_the_same_id_on_every_machine_and_in_every_version():
    parent = "11111111-1111-4111-8111-111111111111"
    assert lineage.fork_id(parent, "turn") == str(uuid.uuid5(uuid.UUID(parent), "turn"))
    assert lineage.fork_id("odd", "\ud800") == str(uuid.uuid5(uuid.uuid5(uuid.NAMESPACE_URL, "odd"), "\\ud800"))


def test_a_forks_title_keeps_room_for_its_machine():
    assert lineage.fork_title("sixteen_letters_ " * 12, "desk") == "sixteen_letters_ " * 7 + "… (from desk)"
    assert lineage.fork_title("a/long/" + "x" * 200, "desk") == "a/long/… (from desk)"
    assert lineage.fork_title("", "desk") == "(from desk)"


@pytest.mark.parametrize(
    ("seen", "added"),
    [
        ([], [title("Name"), pointer("BB")]),
        ([title("Name"), pointer("BB"), {"type": "mode"}, {"type": "ai-title"}], []),
        ([title("Name"), title("Later"), pointer("BB")], [title("Name")]),
        ([title("Other"), pointer("AA")], [title("Name"), pointer("BB")]),
        ([title("Name"), pointer("CC")], [pointer("BB")]),
        ([title("Name"), pointer("BB"), aside("x")], [pointer("BB")]),
    ],
)
def test_an_ending_adds_what_the_last_lines_do_not_say(seen, added):
    ending = lineage.Ending()
    for record in seen:
        ending.see(record)
    lines = ending.lines("s", name("B"), "".join(["Na", "me"]))
    assert lines == [transcripts.encode({**record, "sessionId": "s"}) for record in added]
    assert ending.lines("s", "", "") == []
