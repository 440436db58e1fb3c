"""A quick share of the random schedules, and proof that they notice what they are meant to."""

import json
import re
from pathlib import Path

import pytest
from helpers.toy_kind import Notes

from ccsync.claude import markers
from ccsync.claude.folder import TRANSCRIPT
from ccsync.hooks import worker
from ccsync.hooks.worker import Worker
from ccsync.kinds.all_kinds import KINDS
from ccsync.kinds.sessions import closing, decide, gap, receive, side_files, split
from ccsync.kinds.sessions.admission import Admission
from ccsync.kinds.sessions.pair import Pair
from ccsync.kinds.sessions.translator import Translator
from ccsync.local.backups import Backups
from ccsync.projects.translation import Vocabulary
from ccsync.rules import threeway, tokens
from simulation.schedule import LOPSIDED_FROM, Schedule, Script, all_kinds
from simulation.shrinking import failure_of, shrunk


def seeds(quick, slow):
    return [*quick, *(pytest.param(seed, marks=pytest.mark.slow) for seed in slow)]


FAILED = sorted(Path(__file__).with_name("failed").glob("*.json"))


@pytest.mark.parametrize("seed", seeds([*range(3), LOPSIDED_FROM], range(3, 50)))
def test_no_turn_is_lost_or_hidden(seed, tmp_path):
    Schedule(tmp_path, seed, kinds=()).run()


@pytest.mark.parametrize("path", FAILED, ids=lambda path: path.stem)
def test_a_history_that_once_failed(path, tmp_path):
    stored = json.loads(path.read_bytes())
    kinds = all_kinds(stored["seed"]) if stored["all_data"] else ()
    Schedule(tmp_path, stored["seed"], kinds, Script(stored["machines"], stored["steps"])).run()


@pytest.mark.further
@pytest.mark.parametrize("seed", seeds([1, 2], [0, *range(3, 16)]))
def test_no_edit_is_lost(seed, tmp_path):
    Schedule(tmp_path, seed, all_kinds(seed)).run()


def forget_the_overlap(real):
    def compare(self, *arguments):
        real(self, *arguments)
        self.shared.clear()

    return compare


def keep_no_open_fence(real):
    return lambda *arguments: real(*arguments[:3])


PLANTED = {
    "both sides are merged into one file": (decide, "_joins", lambda real: lambda *_: True),
    "a pull under a starting client goes unnoticed": (markers, "fence_line", lambda real: lambda *_: b""),
    "no pointer ends a joined file": (closing.Ending, "lines", lambda real: lambda *_: []),
    "open sessions are changed": (Pair, "is_open", lambda real: lambda *_, **__: False),
    "lines that both sides have are copied again": (gap.Gap, "__init__", forget_the_overlap),
    "the losing side is dropped": (split, "_write_own_side", lambda real: lambda pair: None),
    "side files stay behind": (side_files.SideFiles, "_sort", lambda real: lambda *_: None),
    "remembered offsets are believed unchecked": (gap, "holds", lambda real: lambda *_: True),
    "a mark forgets the fence before it": (receive, "mark_at", keep_no_open_fence),
    "the worker drops its requests": (Worker, "_push", lambda real: lambda self, waiting: worker._dismiss(waiting)),
}


def garbling(ending, right, wrong):
    def plant(real):
        return lambda self, name, segment: real(self, name, segment).replace(
            right, wrong if name.endswith(ending) else right
        )

    return Translator, "unpack", plant


def mistake_the_project(real):
    return lambda self, spelling, place: real(
        self, spelling._replace(name=spelling.name.replace("shop", "notes")), place
    )


def keep_the_separators(real):
    return lambda *arguments, **how: real(*arguments, **{**how, "author_os": how["os"]})


def only_on_request(real):
    return lambda self, session, **how: real(self, session, **how) if self._selection.restore else None


def stay_deleted(real):
    def absent(self, session, **how):
        is_wanted = self._selection.restore or not self._context.bases.of(session).last_turn
        return real(self, session, **how) if is_wanted else None

    return absent


PLANTED_IN_WHAT_ARRIVES = {
    "a prompt is corrupted": (garbling(TRANSCRIPT, b" edit ", b" exit "), "is garbled"),
    "an answer is corrupted": (garbling(TRANSCRIPT, b" done", b" gone"), "is garbled"),
    "a subagent's record is corrupted": (garbling("agent-a1.jsonl", b" look ", b" lock "), "a1.jsonl is garbled"),
    "a side file's line ends are changed": (garbling(".txt", b"\r\n", b"\n"), "txt is garbled"),
    "letters beyond ASCII are lost": (garbling("", "語".encode(), b"?"), "is garbled"),
    "text that looks like a token is changed": (garbling("", b"{{HOME}}", b"{{!HOME}}"), "is garbled"),
    "a path leads into another project": ((Vocabulary, "locate", mistake_the_project), "is garbled"),
    "a path stays its author's": ((Vocabulary, "locate", lambda real: lambda *_: None), "is garbled"),
    "a path keeps its author's separators": ((tokens, "render", keep_the_separators), "is garbled"),
    "new sessions never arrive": ((Admission, "absent", only_on_request), "lost on"),
    "a new turn does not bring a deleted session back": ((Admission, "absent", stay_deleted), "until it restores"),
}


def first_failure(bug, folder, monkeypatch, count, **options):
    """What the checks say, without the steps that led there."""
    owner, name, plant = bug
    monkeypatch.setattr(owner, name, plant(getattr(owner, name)))
    with pytest.raises(AssertionError) as failure:
        for seed in range(count):
            Schedule(folder / str(seed), seed, **options).run()
    assert isinstance(failure.value.__cause__, AssertionError), "the planted bug only crashed"
    return str(failure.value.__cause__)


@pytest.mark.slow
@pytest.mark.parametrize("bug", PLANTED)
def test_a_planted_bug_is_found(bug, tmp_path, monkeypatch):
    failure = first_failure(PLANTED[bug], tmp_path, monkeypatch, 60, kinds=())
    assert re.search(
        "lost|hidden|twice|disagree|lacks|never stop|two sessions|depends on the cache|left turns unsent", failure
    )


@pytest.mark.slow
@pytest.mark.parametrize("bug", PLANTED_IN_WHAT_ARRIVES)
def test_a_planted_bug_in_what_arrives_is_found(bug, tmp_path, monkeypatch):
    planted, complaint = PLANTED_IN_WHAT_ARRIVES[bug]
    assert complaint in first_failure(planted, tmp_path, monkeypatch, 60, kinds=())


@pytest.mark.slow
def test_a_failing_schedule_is_shrunk_to_the_steps_that_it_needs(monkeypatch):
    owner, name, plant = PLANTED_IN_WHAT_ARRIVES["a prompt is corrupted"][0]
    monkeypatch.setattr(owner, name, plant(getattr(owner, name)))
    script, failure = shrunk(1, (), failure_of(1, ()))
    assert len(script.steps) == 1 and "is garbled" in str(failure)


def instead(verdict, wrong):
    return lambda real: lambda *sides, **how: wrong if (right := real(*sides, **how)) == verdict else right


PLANTED_IN_SETUP = {
    "the vault wins a conflict": (threeway, "decide", instead(threeway.CONFLICT, threeway.RECEIVE)),
    "nothing arrives": (threeway, "decide", instead(threeway.RECEIVE, threeway.REST)),
    "a pull keeps no backup": (Backups, "keep_value", lambda real: lambda self, about, _: real(self, about, b"")),
}


@pytest.mark.slow
@pytest.mark.parametrize("bug", PLANTED_IN_SETUP)
def test_a_planted_bug_in_the_setup_is_found(bug, tmp_path, monkeypatch):
    failure = first_failure(PLANTED_IN_SETUP[bug], tmp_path, monkeypatch, 20)
    assert re.search(r"edit-\d+ of \S+ is lost|set-ups disagree", failure)


class NoteSteps:
    def __init__(self, schedule, seed):
        self.computers, self.written, self.random = schedule.world.computers, [], schedule.random

    def between_steps(self):
        self.written.append(f"{len(self.written):02}.json")
        folder = Path(self.computers[len(self.written) % len(self.computers)].claude.root, "notes")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / self.written[-1]).write_text("{}")

    def finish(self):
        pass

    def check(self):
        for computer in self.computers:
            assert sorted(path.name for path in Path(computer.claude.root, "notes").glob("*.json")) == self.written


def test_a_new_kind_goes_through_the_same_faults(tmp_path, request):
    KINDS.append(Notes())
    request.addfinalizer(KINDS.pop)
    Schedule(tmp_path, 1, kinds=[NoteSteps]).run()
