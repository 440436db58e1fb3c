"""Under `trust ask`, what can run code or widen permissions waits until the user has seen that very content."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ccsync.local.machine import Machine
from ccsync.rules import names
from ccsync.support.notices import Item
from ccsync.support.state import StateFile
from ccsync.support.text import Text, listed

_FILE = StateFile("approved.json", {"marks": [str]})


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


def naming(machine: str, running: Sequence[str], widening: Sequence[str]) -> list[Text]:
    """Whatever the trust, code and wider permissions are named when they arrive."""
    code = Text("New from {machine}, and able to run code here: {names}.", machine=machine, names=listed(running, 30))
    permissions = Text(
        "Changed on {machine}, and may widen permissions here: {names}.", machine=machine, names=listed(widening, 30)
    )
    return [text for text, names in ((code, running), (permissions, widening)) if names]
