"""Which sessions need a look, and how far each is known to agree with the vault.

It is a cache. Without it every session is read from the top, and the plan is the same.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ccsync.rules import names
from ccsync.rules.names import digest
from ccsync.support import files
from ccsync.support.files import Json, Stamp
from ccsync.support.shapes import optional
from ccsync.support.state import StateFile

IGNORED, DROPPED = "(ignored)", "(dropped)"
"""In place of the project of a session that stays on this machine."""
INDEX = StateFile(
    "cache/ledger/index.json",
    {
        "commit": optional(str),
        "waiting": [lambda name: isinstance(name, str) and names.is_session_id(name)],
        "settled": {str: (str, str, [str])},
        "checkouts": {str: [str]},
        "rules": str,
    },
    required=("layout", "waiting", "settled"),
    version_key="layout",
)
_FINDINGS = StateFile(
    "cache/ledger/sessions/*.json",
    {"marks": {str: (int, str, int, str, str)}, "long_lines": {str: (int, str)}, "launch_directories": {str: str}},
)


class Mark(NamedTuple):
    """The local log up to `size`, and the vault's up to the end of part `part`, hold the same records."""

    size: int
    fingerprint: str
    part: int
    digest: str
    open_fence: str = ""
    """What the transcript's fences come to at this point, so that they need not be read again."""


class Findings:
    """What reading one session's files has shown. Each finding is checked against the files before it is believed."""

    def __init__(self, saved: Json) -> None:
        self.marks = {name: Mark(*mark) for name, mark in saved.get("marks", {}).items()}
        self.long_lines: dict[str, tuple[int, str]] = saved.get("long_lines", {})
        """For each log with a line that is too long, the offset by which it is so and the fingerprint there."""
        self.launch_directories: dict[str, str] = saved.get("launch_directories", {})
        """For the slug that the transcript lies under, the directory that it stands for."""


class Settled(NamedTuple):
    """A session that needs no look while its files have this signature and the vault has nothing new of it."""

    signature: str
    project: str
    plans: list[str]


def signature(slug: str, stamps: Mapping[str, Stamp]) -> str:
    return digest([slug, *(f"{name} {size} {time}" for name, (size, time) in sorted(stamps.items()))])


class Ledger:
    def __init__(self, state_dir: str) -> None:
        self._state_dir, saved = state_dir, INDEX.load(INDEX.path(state_dir))
        self._findings: dict[str, Findings] = {}
        self._changed: set[str] = set()
        self.commit: str | None = saved.get("commit")
        """Every change in the vault up to this commit is settled, or in `waiting`."""
        self.waiting: set[str] = set(saved.get("waiting", ()))
        self.settled = {session: Settled(*entry) for session, entry in saved.get("settled", {}).items()}
        self.checkouts: dict[str, list[str]] = saved.get("checkouts", {})
        self.rules: str = saved.get("rules", "")

    def findings(self, session: str) -> Findings:
        if session not in self._findings:
            self._findings[session] = Findings(_FINDINGS.load(_FINDINGS.path(self._state_dir, session)))
        return self._findings[session]

    def keep(self, session: str) -> None:
        """Has the session's findings written by the next `save`."""
        self._changed.add(session)

    def drop(self, session: str) -> None:
        self._findings.pop(session, None)
        self._changed.discard(session)
        files.remove(_FINDINGS.path(self._state_dir, session))

    def settle(self, session: str, entry: Settled | None) -> None:
        self.waiting.discard(session)
        if entry:
            self.settled[session] = entry
        else:
            self.settled.pop(session, None)

    def save(self) -> None:
        while self._changed:
            session = self._changed.pop()
            _FINDINGS.save(_FINDINGS.path(self._state_dir, session), vars(self.findings(session)))
        index = {"commit": self.commit, "waiting": sorted(self.waiting), "settled": self.settled}
        INDEX.save(INDEX.path(self._state_dir), {**index, "checkouts": self.checkouts, "rules": self.rules})
