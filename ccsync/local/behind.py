"""What an open session does not know of the other machines, until its user has been told or it has caught up."""

from __future__ import annotations

import os
from collections.abc import Container, Mapping
from typing import NamedTuple

from ccsync.claude import records
from ccsync.claude.transcript import Transcript
from ccsync.rules.names import digest
from ccsync.support import files
from ccsync.support.state import StateFile
from ccsync.support.text import Text, printable

_ALERT = StateFile("cache/alerts/*.alert", {"text": str, "holds": bool}, required=("text", "holds"))
_TOLD = StateFile("cache/alerts/*.told", {"about": str, "prompt": str, "passed": bool})
_READY = StateFile("cache/alerts/*.ready", {"head": str})
_UNSEEN = StateFile(
    "cache/alerts/*.unseen",
    {"path": str, "start": int, "head": str, "machine": str, "number": int},
    required=("path", "start", "head", "machine", "number"),
)


class Alert(NamedTuple):
    text: str
    holds: bool
    """The user must know it before they add a turn."""


class Unseen(NamedTuple):
    """Turns that were added to an open transcript, from offset `start` on. The client has yet to load them."""

    path: str
    start: int
    head: str
    machine: str
    number: int


def keep_only(state_dir: str, alerts: Mapping[str, Alert], still_open: Container[str]) -> None:
    """A plan finds all alerts afresh."""
    for entry in files.entries(os.path.dirname(_ALERT.path(state_dir, "any"))):
        session, _, kind = entry.name.rpartition(".")
        if session not in (alerts if kind == "alert" else still_open) and not files.is_temporary(entry.name):
            files.remove(entry.path)
    for session, alert in alerts.items():
        _ALERT.save(_ALERT.path(state_dir, session), alert._replace(text=printable(alert.text))._asdict())


class Behind:
    def __init__(self, state_dir: str, session: str) -> None:
        self._session = session
        self._alert, self._told, self._unseen, self._ready = (
            kind.path(state_dir, session) for kind in (_ALERT, _TOLD, _UNSEEN, _READY)
        )

    def unseen(self) -> Unseen | None:
        saved = _UNSEEN.load(self._unseen)
        return Unseen(*(saved[field] for field in Unseen._fields)) if saved else None

    def expect(self, turns: Unseen) -> None:
        """Before they are added, so that no prompt slips in between."""
        earlier = self.unseen()
        _UNSEEN.save(self._unseen, turns._replace(number=turns.number + (earlier.number if earlier else 0))._asdict())

    def arrived(self) -> None:
        if os.path.exists(self._unseen):
            files.touch(self._unseen)

    def clear(self) -> None:
        files.remove(self._unseen)
        files.remove(self._ready)

    def prepare_reload(self) -> bool:
        """Whether loading the file again shows the newer turns. A stale client may have pointed away from them."""
        turns = self.unseen()
        pointed = turns and self._is_pointed_at(turns)
        if turns and pointed is False:
            stamp = files.stamp(turns.path)
            files.append(turns.path, [records.pointer_line(self._session, turns.head)], expect=stamp, shared=True)
        if turns and pointed is not None:
            _READY.save(self._ready, {"head": turns.head})
        return pointed is not None

    def _is_pointed_at(self, turns: Unseen) -> bool | None:
        """Whether the last pointer leads to these turns. None unless they are the newest in the file."""
        if files.stamp(turns.path) == files.ABSENT:
            return None
        leaf, head, onward = "", "", set[str]()
        for line in Transcript(turns.path, files.stamp(turns.path)).lines(turns.start):
            record = line.record
            head = records.uuid(record) if records.is_turn(record) else head
            leaf = records.text(record, "leafUuid") if record.get("type") == records.POINTER else leaf
            if records.uuid(record) == turns.head or records.parent(record) in onward:
                onward.add(records.uuid(record))
        if head != turns.head and onward:
            self.clear()  # The client has gone its own way.
        return leaf in onward if head == turns.head else None

    def loaded(self, moment: float) -> None:
        """The client read the transcript no earlier than this, and after any `prepare_reload`."""
        files.remove(self._told)
        if not (turns := self.unseen()):
            return
        were_there = files.stamp(self._unseen)[1] / 1e9 < moment or _READY.load(self._ready).get("head") == turns.head
        if were_there and self._is_pointed_at(turns):
            self.clear()

    def alert(self) -> Alert | None:
        if saved := _ALERT.load(self._alert):
            return Alert(saved["text"], saved["holds"])
        self.prepare_reload()
        if not (turns := self.unseen()):
            return None
        text = Text(
            "ccsync: {machine} has {count} newer {count:turn|turns} of this conversation. "
            "If they do not appear in a moment, clear the input line and type /resume {id}",
            machine=turns.machine,
            count=turns.number,
            id=self._session,
        )
        return Alert(printable(text), holds=True)

    def before(self, prompt: str, *, may_insist: bool) -> Alert | None:
        """What the user must be told now. Only sending the very same prompt again overrules a hold."""
        if not (alert := self.alert()):
            return None
        now, told = {"about": digest([alert.text]) if alert.holds else "", "prompt": digest([prompt])}, self._told
        before = _TOLD.load(told)
        if before.get("passed") and before.get("about") == now["about"]:
            return None
        insists = may_insist and alert.holds and now.items() <= before.items()
        _TOLD.save(told, {**now, "passed": insists or not alert.holds})
        if insists:
            self.clear()
        return None if insists else alert
