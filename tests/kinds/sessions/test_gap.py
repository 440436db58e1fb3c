"""What each side lacks. A capital letter is a turn, and a small one a record that is none."""

import pytest

from ccsync.kinds.sessions import gap as gaps
from ccsync.local.ledger import Mark
from kinds.sessions.common import aside, encoded, gap_between, local_log, pointer, prompt, stored_log


def log(letters):
    return [prompt(letter) if letter.isupper() else aside(letter) for letter in letters]


def letters(records):
    return "".join(record["uuid"] for record in records)


def gap_of(folder, here, there, mark=None):
    """A space in `there` begins another part."""
    return gap_between(folder, log(here), *map(log, there.split()), mark=mark)


def mark_of(folder, there):
    local = local_log(folder, log(there.replace(" ", "")))
    return gaps.mark_at(local, local.size, stored_log(*map(log, there.split())))


CASES = [
    # here, there, unsent, missing, holes, interleaved
    ("", "", "", "", False, False),
    ("AB", "", "AB", "", False, False),
    ("", "A B", "", "AB", False, False),
    ("AB", "A B", "", "", False, False),
    ("AbC", "A", "bC", "", False, False),
    ("A", "Ab C", "", "bC", False, False),
    ("B", "A B", "", "A", True, True),
    ("AC", "ABC", "", "B", True, True),
    ("AC", "AbC", "", "b", False, True),
    ("Ac", "ABc", "", "B", False, True),
    ("ABC", "AC", "B", "", False, True),
    ("ABCD", "AC", "BD", "", False, True),
    ("AC", "A B", "C", "B", True, True),
    ("Ac", "A B", "c", "B", False, True),
    ("AC", "A b", "C", "b", False, True),
    ("B", "A", "B", "A", True, True),
    ("b", "A", "b", "A", False, True),
    ("ABCD", "AB E", "CD", "E", True, True),
    ("AB", "AB CD", "", "CD", False, False),
    ("Axxx", "Ax", "xx", "", False, False),
    ("Axx", "Ax xxx", "", "xx", False, False),
]


@pytest.mark.parametrize(("here", "there", "unsent", "missing", "holes", "interleaved"), CASES)
@pytest.mark.parametrize("marked", [False, True])
def test_what_each_side_lacks(tmp_path, marked, here, there, unsent, missing, holes, interleaved):
    mark = mark_of(tmp_path, "Y Z") if marked else None
    gap = gap_of(tmp_path, "YZ" * marked + here, "Y Z " * marked + there, mark)
    assert gap.mark == mark
    assert (letters(line.record for line in gap.unsent()), gap.has_unsent) == (unsent, bool(unsent))
    assert (b"".join(segment.body for segment in gap.missing()), gap.has_missing) == (
        encoded(log(missing)),
        bool(missing),
    )
    assert letters(gap.missing_records()) == missing
    assert gap.missing_turns == sum(map(str.isupper, missing))
    assert (gap.first_own_turn and gap.first_own_turn.record["uuid"]) == next(filter(str.isupper, unsent), None)
    assert (gap.has_holes, gap.interleaved) == (holes, interleaved)


def test_a_record_with_no_uuid_is_matched_by_its_occurrence(tmp_path):
    gap = gap_between(tmp_path, [pointer("A"), pointer("B"), pointer("A")], [pointer("A"), pointer("B")])
    assert [sent for _, sent in gap.local_lines()] == [True, True, False]


def test_only_what_lies_beyond_the_mark_is_compared(tmp_path):
    gap = gap_of(tmp_path, "ABCD", "A BC E", mark_of(tmp_path, "A BC"))
    assert (gap.start, gap.end) == (len(encoded(log("ABC"))), len(encoded(log("ABCD"))))
    assert letters(record for _, record in gap.vault_records()) == "E"


@pytest.mark.parametrize(
    ("here", "there"),
    [
        ("A", "A B"),
        ("AC", "A B"),
        ("AD", "A B"),
        ("AE", "A B"),
        ("AB", "A"),
        ("AB", "A C"),
        ("AB", "C B"),
        ("AB", "A D"),
        ("AB", ""),
    ],
)
def test_a_mark_that_either_side_contradicts_is_not_believed(tmp_path, here, there):
    gap = gap_of(tmp_path, here, there, mark_of(tmp_path, "A B"))
    assert (gap.mark, gap.start) == (None, 0)
    assert letters(gap.missing_records()) == "".join(each for each in there if each not in here + " ")


def test_a_mark_of_nothing_or_beyond_the_end_does_not_hold(tmp_path):
    local, there = local_log(tmp_path, log("A")), stored_log(log("A"))
    held = [gaps.holds(gaps.mark_at(local, end, there), local, there) for end in (0, 1, local.size)]
    assert held == [False, True, True]
    stamped_earlier = type(local)(local.path, (local.size - 1, 0))
    assert not gaps.holds(gaps.mark_at(local, local.size, there), stamped_earlier, there)


def test_a_mark_on_an_empty_vault_log_leaves_every_later_part_to_come(tmp_path):
    local = local_log(tmp_path, [b"junk\n"])
    mark = gaps.mark_at(local, local.size, stored_log())
    assert mark == Mark(5, local.fingerprint(5), 0, stored_log().digest(0))


@pytest.mark.parametrize("tail", [b'{"uuid": "B', b"junk\n"])
def test_what_is_no_record_is_not_unsent(tmp_path, tail):
    gap = gap_between(tmp_path, [*log("A"), tail], log("A"), mark=mark_of(tmp_path, "A"))
    assert not gap.has_unsent
    assert gap.end == gap.start + (len(tail) if tail.endswith(b"\n") else 0)


def test_a_vault_line_that_is_no_record_arrives_as_it_is(tmp_path):
    gap = gap_between(tmp_path, log("A"), [*log("A"), b"junk\n", *log("B")])
    assert [segment.body for segment in gap.missing()] == [b"junk\n" + encoded(log("B"))]
    assert gap.missing_turns == 1


def test_against_leaves_out_later_parts(tmp_path):
    gap = gap_of(tmp_path, "AB", "A B C")
    earlier = gap.against(gap.parts[:1])
    assert (letters(line.record for line in earlier.unsent()), earlier.has_missing) == ("B", False)
    assert letters(line.record for line in gap.against([]).unsent()) == "AB"
