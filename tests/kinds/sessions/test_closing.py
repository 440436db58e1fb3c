"""The lines that end a log which two machines have added to."""

import pytest
from helpers import transcripts

from ccsync.kinds.sessions import closing
from ccsync.kinds.sessions.summary import Summary
from kinds.sessions.common import aside, gap_between, log, name, pointer, title


@pytest.mark.parametrize(
    ("here", "there", "has_detour"),
    [
        ("A", "A BA xB >x", False),
        ("A", "A xA >x BA", False),
        ("A", "A BA xA >B", True),
        ("A BA", "A BA >A >B", True),
        ("A BA xB", "A BA xB yx >y", False),
        ("A BA xB", "A BA xB >x yA >B", False),
    ],
)
def test_a_detour_leads_away_from_the_newest_turn_for_a_while(tmp_path, here, there, has_detour):
    gap = gap_between(tmp_path, log("Z " + here), log("Z " + there))
    assert closing.has_detour(gap, name("B")) is has_detour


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
    assert closing.chosen_title(gap, Summary({"title": "vault's", "title_source": "custom"}), "known") == chosen


def test_a_forks_title_keeps_room_for_its_machine():
    assert closing.fork_title("sixteen_letters_ " * 12, "desk") == "sixteen_letters_ " * 7 + "… (from desk)"
    assert closing.fork_title("a/long/" + "x" * 200, "desk") == "a/long/… (from desk)"
    assert closing.fork_title("", "desk") == "(from desk)"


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
    ending = closing.Ending()
    for record in seen:
        ending.see(record)
    lines = ending.lines("s", name("B"), "".join(["Na", "me"]))
    assert lines == [transcripts.encode({**record, "sessionId": "s"}) for record in added]
    assert ending.lines("s", "", "") == []
