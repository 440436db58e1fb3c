"""What was true of each session after its last sync. It saves work, and nothing is lost without it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ccsync.local.handovers import Handovers
from ccsync.local.machine import Machine
from ccsync.rules import names
from ccsync.rules.names import digest
from ccsync.support import files
from ccsync.support.files import Stamp
from ccsync.support.shapes import optional
from ccsync.support.state import StateFile

IGNORED, DROPPED = "(ignored)", "(dropped)"
"""In place of the project of a session that stays on this machine."""
_LONG_AGO = 1.0
_INDEX = StateFile(
    "cache/sessions/index.json",
    {
        "commit": optional(str),
        "epoch": str,
        "purges": int,
        "sheddings": int,
        "waiting": [lambda name: isinstance(name, str) and names.is_session_id(name)],
        "settled": {str: (str, str, [str])},
        "checkouts": {str: [str]},
        "rules": str,
    },
    required=("layout", "waiting", "settled"),
    version_key="layout",
)
_BASE = StateFile(
    "cache/sessions/bases/*.json",
    {
        **dict.fromkeys(("filed_as", "epoch", "holder", "launch_directory", "moving_from", "title"), str),
        **dict.fromkeys(("head", "own_head", "pulled_head"), str),
        "marks": {str: (int, str, int, str)},
        "versions": {str: ((int, int), str)},
        "long_lines": {str: (int, str)},
        "misplaced": bool,
        "plans": [str],
        "pulled_size": int,
        "pulled_at": float,
    },
    required=("layout", "marks", "versions"),
    version_key="layout",
)


class Mark(NamedTuple):
    """The local log up to `size`, and the vault's up to the end of part `part`, hold the same records."""

    size: int
    fingerprint: str
    part: int
    digest: str


class Base:
    def __init__(self, session: str) -> None:
        self.filed_as = session
        """The vault session that the marks and versions refer to. It differs while a diverged side is open."""
        self.marks: dict[str, Mark] = {}
        self.versions: dict[str, tuple[Stamp, str]] = {}
        self.long_lines: dict[str, tuple[int, str]] = {}
        """For each log with a line that is too long, the offset by which it is so and the fingerprint there."""
        self.epoch = ""
        self.slug = ""
        self.launch_directory = ""
        self.moving_from = ""
        self.misplaced = False
        """The file lies where a diverged side left it, which need not be where this session belongs."""
        self.plans: list[str] = []
        self.title = ""
        """The last custom title in the marked part of the transcript."""
        self.head = ""
        """The newest turn that this machine has had."""
        self.own_head = ""
        """The newest turn that this machine has sent."""
        self.pulled_head = ""
        """The newest turn that came from outside, until a turn of this machine follows it."""
        self.pulled_size = 0
        self.pulled_at = 0.0
        """When lines were last added from outside. Zero once a turn has followed them."""

    def file_as(self, session: str) -> None:
        if session != self.filed_as:
            self.filed_as, self.marks, self.versions = session, {}, {}


class Settled(NamedTuple):
    signature: str
    project: str
    plans: list[str]


def signature(slug: str, stamps: Mapping[str, Stamp]) -> str:
    return digest([slug, *(f"{name} {size} {time}" for name, (size, time) in sorted(stamps.items()))])


def _adopt(target: object, saved: files.Json) -> None:
    vars(target).update({name: saved[name] for name in saved.keys() & vars(target).keys() if not name.startswith("_")})


class Ledger:
    """One small index says which sessions need a look. Each session's base is a file of its own."""

    def __init__(self, machine: Machine) -> None:
        self._state_dir = machine.state_dir
        self._bases: dict[str, Base] = {}
        self._changed: set[str] = set()
        self._gone: set[str] = set()
        self._handovers = Handovers(machine)
        self.commit: str | None = None
        """Every change in the vault up to this commit is settled, or in `waiting`."""
        self.epoch = ""
        self.purges = self.sheddings = 0
        self.waiting: set[str] = set()
        self.settled: dict[str, Settled] = {}
        self.checkouts: dict[str, list[str]] = {}
        self.rules = ""
        if saved := _INDEX.load(_INDEX.path(self._state_dir)):
            settled = {session: Settled(*entry) for session, entry in saved["settled"].items()}
            _adopt(self, {**saved, "waiting": set(saved["waiting"]), "settled": settled})

    def base(self, session: str) -> Base:
        if session not in self._bases:
            base = self._bases[session] = Base(session)
            if saved := _BASE.load(_BASE.path(self._state_dir, session)):
                marks = {name: Mark(*mark) for name, mark in saved["marks"].items()}
                versions = {name: (tuple(stamp), version) for name, (stamp, version) in saved["versions"].items()}
                _adopt(base, {**saved, "slug": saved.get("holder", ""), "marks": marks, "versions": versions})
            elif head := self._handovers.head(session):
                base.pulled_head, base.pulled_at = head, _LONG_AGO
        base = self._bases[session]
        if base.epoch != self.epoch:
            # After a rollback, the vault's copy of a side file is not the newer one.
            base.epoch, base.versions = self.epoch, {}
        return base

    def keep(self, session: str) -> None:
        self._changed.add(session)

    def drop(self, session: str) -> None:
        self._bases[session] = Base(session)
        files.remove(_BASE.path(self._state_dir, session))

    def settle(self, session: str, entry: Settled | None) -> None:
        self.waiting.discard(session)
        if entry:
            self.settled[session] = entry
        elif self.settled.pop(session, None):
            self._gone.add(session)

    def save(self) -> None:
        while self._gone:
            self._handovers.end(self._gone.pop())
        while self._changed:
            session = self._changed.pop()
            saved = dict(vars(self._bases[session]))
            _BASE.save(_BASE.path(self._state_dir, session), {"holder": saved.pop("slug"), **saved})
        index = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        _INDEX.save(_INDEX.path(self._state_dir), {**index, "waiting": sorted(self.waiting)})
