"""Under `trust ask`, what can run code waits until the user has seen that very content."""

from __future__ import annotations

from collections.abc import Iterable

from ccsync.local.machine import Machine
from ccsync.rules import names
from ccsync.support.notices import Item
from ccsync.support.state import StateFile
from ccsync.support.typed import NamedTuple

_FILE = StateFile("cache/approved.json", {"marks": [str]})


class Awaited(NamedTuple):
    mark: str
    item: Item
    machine: str
    before: str
    after: str


class Approvals:
    def __init__(self, machine: Machine) -> None:
        self._path, self.are_needed = _FILE.path(machine.state_dir), machine.config["trust"] == "ask"
        self._marks = dict.fromkeys(_FILE.load(self._path).get("marks", ()) if self.are_needed else ())

    def lacking(self, *identity: str) -> str | None:
        """The mark to give it, unless it may go ahead."""
        mark = names.digest(identity) if self.are_needed else None
        return None if mark in self._marks else mark

    def give(self, marks: Iterable[str]) -> None:
        self._marks.update(dict.fromkeys(marks))
        _FILE.save(self._path, {"marks": list(self._marks)})
