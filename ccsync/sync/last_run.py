"""How the last runs went, kept so that a failure in the background is never silent."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from ccsync.kinds.plan import EVERYTHING
from ccsync.local import switches, unsent
from ccsync.local.hook_state import HookState
from ccsync.local.machine import Machine
from ccsync.local.unsent import Cause, Unsent
from ccsync.support import files
from ccsync.support.notices import NEWS, PROBLEM, Item, Level, Notice
from ccsync.support.shapes import fits
from ccsync.support.state import StateFile
from ccsync.support.text import Text
from ccsync.sync.request import MASKED, NEW_CODE, VAULT, Report, Request

_KEPT = 200


def _is_level(value: object) -> bool:
    return any(value == level.value for level in Level)


def _is_text(plain: Any) -> bool:
    try:
        return fits(plain, {"template": str}) and _text(plain) is not None
    except (AttributeError, LookupError, TypeError, ValueError):
        return False


_FILE = StateFile(
    "cache/outcome.json", {"standing": [((_is_level, (str, str), _is_text), float, bool, bool)], "is_outage": bool}
)
PACE = StateFile("cache/pace.json", dict.fromkeys(("pushed", "early", "answered", "company"), float))
"""When the worker last pushed, did so ahead of its interval, sent an answer, and found another machine's push."""


class StandingNotice(NamedTuple):
    notice: Notice
    since: float
    sending: bool
    receiving: bool


class LastRun:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._path, self._success = _FILE.path(machine.state_dir), machine.state("cache", "last-sync")
        self.standing = _standing(_FILE.load(self._path))

    @contextlib.contextmanager
    def _editing(self) -> Iterator[files.Json]:
        """A start hook takes the news while a sync may be adding to it."""
        with _FILE.editing(self._path) as saved:
            self.standing = _standing(saved)
            yield saved
            self.standing = self.standing[-_KEPT:]
            saved["standing"] = [
                ((level.value, item[:2], _plain(text)), *rest) for (level, item, text), *rest in self.standing
            ]

    def last_success(self) -> float | None:
        return files.stamp(self._success)[1] / 1e9 or None

    def problems(self) -> list[StandingNotice]:
        return [each for each in self.standing if each.notice.level == PROBLEM]

    def record(self, request: Request, report: Report, *, seen: bool) -> None:
        """News that the user has not `seen` is kept for the next session start."""

        def still_stands(old: StandingNotice) -> bool:
            retried = (old.sending <= request.send or not report.has_unsent) and old.receiving <= request.receive
            chosen = request.selection.choice
            is_settled = bool(chosen and f"{old.notice.item.id}/".startswith(chosen[0] + "/"))
            covered = old.notice.item == VAULT or request.selection == EVERYTHING or is_settled
            return old.notice.level == NEWS or not (retried and covered and request.connects)

        def is_due(news: Notice) -> bool:
            return (not seen and news.item != MASKED) or (news.item == NEW_CODE and HookState(self._machine).are_wanted)

        kept = [each for each in report.notices if each.level == PROBLEM or (each.level == NEWS and is_due(each))]
        with self._editing():
            stopping = [each.notice for each in self.problems() if each.sending]
            self._replace(request, list(filter(still_stands, self.standing)), kept)
            # What stopped a send goes on doing so, though it was a pull that met it last.
            self.standing = [each._replace(sending=True) if each.notice in stopping else each for each in self.standing]
        if report.has_company:
            files.touch(switches.last_foreign_push(self._machine.state_dir), self._machine.now())
        if request.connects and not self.has_failed():
            files.touch(self._success, self._machine.now())
            if request.receive and request.selection == EVERYTHING:
                files.touch(self._machine.state("cache", "last-pull"), self._machine.now())
        if request.selection == EVERYTHING:
            self._note_unsent(report)

    def _note_unsent(self, report: Report) -> None:
        state_dir, troubled = self._machine.state_dir, [each for each in self.problems() if each.sending]
        failed = [each for each in unsent.load(state_dir) if each.cause.stops_all and report.has_unsent_data]
        items = [each.notice.item for each in troubled]
        sessions = [Unsent(Cause.SESSION, [item.id]) for item in items if item.kind == "session" and item.id]
        sessions += [Unsent(Cause.SESSION)] if any(item.kind == "privacy" for item in items) else []
        work = [Unsent(Cause.WORK)] if any(item.kind == "work" for item in items) else []
        unsent.save(state_dir, [*failed, *sessions, *work, *report.held_back])

    def record_failure(self, request: Request, text: Text, cause: Cause = Cause.FAILED) -> None:
        """That something is unsent is assumed, until a look at the vault as last seen finds nothing."""
        with self._editing() as saved:
            self._replace(request, self._without_failure(), [Notice(PROBLEM, VAULT, text)])
            saved["is_outage"] = cause is Cause.OUT_OF_REACH
        others = (each for each in unsent.load(self._machine.state_dir) if not each.cause.stops_all)
        unsent.save(self._machine.state_dir, [Unsent(cause), *others])

    def note_answer(self) -> None:
        """The vault has answered, so it is no longer true that it cannot be reached."""
        if self.has_failed():
            with self._editing() as saved:
                self.standing = self._without_failure() if saved.get("is_outage") else self.standing

    def _without_failure(self) -> list[StandingNotice]:
        return [each for each in self.standing if each.notice.item != VAULT or each.notice.level == NEWS]

    def tell(self, news: Notice) -> None:
        with self._editing():
            self._replace(Request(), self.standing, [news])

    def forget(self, sessions: Collection[str]) -> None:
        """News of a divergence quotes both sides."""
        if sessions and self.standing:
            with self._editing():
                quoting = (each for each in self.standing if "title" in each.notice.text.values)
                gone = [each for each in quoting if any(session in each.notice.text for session in sessions)]
                self.standing = [each for each in self.standing if each not in gone]

    def has_failed(self) -> bool:
        return any(each.notice.item == VAULT for each in self.problems())

    def take_news(self, limit: int = _KEPT) -> list[Notice]:
        """That of new code is given whatever the limit."""
        with self._editing():
            news = [each for each in self.standing if each.notice.level == NEWS]
            news = [each for number, each in enumerate(news) if number < limit or each.notice.item == NEW_CODE]
            self.standing = [each for each in self.standing if each not in news]
        return [each.notice for each in news]

    def _replace(self, request: Request, old: list[StandingNotice], notices: list[Notice]) -> None:
        since = {each.notice.item[:2]: each.since for each in self.problems()}
        now = self._machine.now()
        new = [
            StandingNotice(notice, since.get(notice.item[:2], now), request.send, request.receive) for notice in notices
        ]
        self.standing = [each for each in old if each.notice not in notices] + new


def _standing(saved: files.Json) -> list[StandingNotice]:
    return [
        StandingNotice(Notice(Level(level), Item(*item), _text(text)), *rest)
        for (level, item, text), *rest in saved.get("standing", ())
    ]


def _plain(text: Text) -> files.Json:
    values = {name: _plain(value) if isinstance(value, Text) else str(value) for name, value in text.values.items()}
    return {"template": text.template, "values": values}


def _text(plain: files.Json) -> Text:
    values = {name: _text(value) if isinstance(value, dict) else value for name, value in plain["values"].items()}
    return Text(plain["template"], **values)
