"""Random work in real checkouts on three machines, with the user acting while ccsync does."""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from ccsync.kinds.work import account, branches, merging, noting, parking, reading
from ccsync.kinds.work.git_status import Status
from ccsync.kinds.work.reading import Reading
from ccsync.kinds.work.record import Record
from simulation import work_habits, work_steps
from simulation.work_steps import run


@pytest.mark.parametrize(
    ("first", "count"), [pytest.param(0, 4, marks=pytest.mark.further), pytest.param(4, 30, marks=pytest.mark.slow)]
)
def test_no_edit_is_lost_and_no_claim_is_false(first, count):
    """It runs through the script, which makes file modes count for root too."""
    command = [Path(__file__).parents[1] / "simulate", str(first), str(count), "--work"]
    environment = {"PATH": os.environ["PATH"], "PYTHON": sys.executable}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert f"{count} passed, 0 failed" in done.stdout, done.stdout + done.stderr
    tally = {name: int(number) for number, name in map(str.split, done.stdout.splitlines()[0].split(", "))}
    assert min(tally.values()) >= count / 2, tally


@pytest.mark.parametrize(
    ("first", "count"), [pytest.param(0, 2, marks=pytest.mark.further), pytest.param(2, 12, marks=pytest.mark.slow)]
)
def test_no_habit_needs_a_command(first, count, tmp_path):
    tally = Counter()
    for seed in range(first, first + count):
        (tmp_path / str(seed)).mkdir()
        tally.update(work_habits.run(tmp_path / str(seed), seed))
    assert min(tally["untouched"], tally["rewrites"], tally["worktrees"] * 2) >= count, tally


def recognise_any(record, identity, digest, is_clean):
    record.name, record.identity = record.name_with(identity), identity
    return True


def merge_without_their_staged(meeting, real=merging.merged):
    changes = {name: each._replace(staged=each.committed) for name, each in meeting.there.changes.items()}
    meeting.there = meeting.there._replace(changes=changes)
    return real(meeting)


PLANTED = {
    "ancestry is not asked": (Record, "is_replaced_by", lambda *_: True, [], "an edit is lost"),
    "a judgement outlives a wait": (Status, "signature", lambda *_: "", ["meddling"], "is lost|is false"),
    "a clone has a past": (Record, "recognise", recognise_any, ["clones"], "an edit is lost"),
    "nothing is carried": (Reading, "_add_what_git_cannot_see", lambda _: None, ["odd names"], "is lost|not named"),
    "modes are forgotten": (reading, "unstaged_modes", lambda _: {}, ["run bits"], "an edit is lost"),
    "staged versions are dropped": (merging, "merged", merge_without_their_staged, ["merges"], "dropped|is lost"),
    "nothing is compared": (account, "differences", lambda *_: [], ["odd names"], "is false|not named"),
}


@pytest.mark.slow
@pytest.mark.parametrize("bug", PLANTED)
def test_a_planted_bug_is_found(bug, tmp_path, monkeypatch):
    owner, name, stand_in, troubles, verdict = PLANTED[bug]
    monkeypatch.setattr(owner, name, stand_in)
    if "odd names" in troubles:
        # The fault shows only if such a file outlives a trip through Windows, which is rare among all the names.
        monkeypatch.setattr(work_steps, "NAMES", ("a.txt", "b.txt", *work_steps.IMPOSSIBLE_ON_WINDOWS))
    with pytest.raises(AssertionError, match=f"seed \\d+: .*({verdict})"):
        for seed in range(80):
            (tmp_path / str(seed)).mkdir()
            run(tmp_path / str(seed), seed, troubles)


PLANTED_IN_HABITS = {
    "nothing is abandoned": (branches, "abandoned", lambda *_: [], "needed a command|is not as"),
    "nothing is parked": (parking, "wanted", lambda *_: {}, "checked out nowhere|is not as"),
    "only the first checkout goes": (noting.Checkouts, "_others", lambda *_: [], "checked out nowhere|is not as"),
}


@pytest.mark.slow
@pytest.mark.parametrize("bug", PLANTED_IN_HABITS)
def test_a_planted_bug_is_found_among_the_habits(bug, tmp_path, monkeypatch):
    owner, name, stand_in, verdict = PLANTED_IN_HABITS[bug]
    monkeypatch.setattr(owner, name, stand_in)
    with pytest.raises(AssertionError, match=f"seed \\d+: .*({verdict})"):
        for seed in range(40):
            (tmp_path / str(seed)).mkdir()
            work_habits.run(tmp_path / str(seed), seed)
