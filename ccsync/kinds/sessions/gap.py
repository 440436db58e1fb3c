"""The records that a local log and its vault copy each lack.

Only what lies beyond the mark is read. With no mark that is everything, and the answer is the same.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from ccsync.claude import records
from ccsync.claude.transcript import Line, Transcript
from ccsync.kinds.sessions.stored import Part, StoredLog
from ccsync.local.ledger import Mark
from ccsync.support.files import Json
from ccsync.vault.segments import Segment


def parsed(segment: Segment) -> Iterator[tuple[bytes, Json]]:
    for line in segment.body.split(b"\n")[:-1]:
        yield line + b"\n", records.parse(line) or {}


def holds(mark: Mark, local: Transcript, stored: StoredLog) -> bool:
    if not 0 < mark.size <= local.size:
        return False
    return stored.digest(mark.part) == mark.digest and local.fingerprint(mark.size) == mark.fingerprint


def mark_at(local: Transcript, end: int, stored: StoredLog, open_fence: str = "") -> Mark:
    part = stored.last_part()
    first = part.first if part else 0
    return Mark(end, local.fingerprint(end), first, stored.digest(first), open_fence)


class _Pairing:
    """Pairs off the first occurrences of each identity with those on the other side."""

    def __init__(self, shared: Counter[str]) -> None:
        self._left = shared.copy()

    def has_copy(self, record: Json) -> bool:
        if not self._left:
            return False
        identity = records.identity(record)
        if self._left[identity] <= 0:
            return False
        self._left[identity] -= 1
        return True


class Gap:
    def __init__(
        self, local: Transcript, stored: StoredLog, mark: Mark | None, parts: list[Part] | None = None
    ) -> None:
        self.local, self.stored = local, stored
        self.mark = mark if mark and holds(mark, local, stored) else None
        self.start = self.mark.size if self.mark else 0
        self.end = local.end() if local.size > self.start else self.start
        self.parts = stored.parts_after(self.mark.part if self.mark else 0) if parts is None else parts
        self.shared: Counter[str] = Counter()
        self.has_missing = bool(self.parts)
        if self.parts and self.end > self.start:
            mine = Counter(records.identity(line.record) for line in local.lines(self.start))
            theirs = Counter(records.identity(record) for _, record in self.vault_records())
            self.shared = mine & theirs
            self.has_missing, self.has_unsent = theirs != self.shared, mine != self.shared
        else:
            self.has_unsent = self.end > self.start and next(self.unsent(), None) is not None

    def against(self, parts: list[Part]) -> Gap:
        """The gap if the vault had only these parts beyond the mark."""
        return Gap(self.local, self.stored, self.mark, parts)

    def vault_records(self) -> Iterator[tuple[Part, Json]]:
        return ((part, record) for part in self.parts for _, record in parsed(self.stored.read(part)))

    def local_lines(self) -> Iterator[tuple[Line, bool]]:
        """Each local line beyond the mark, and whether the vault has it."""
        pairing = _Pairing(self.shared)
        return ((line, pairing.has_copy(line.record)) for line in self.local.lines(self.start))

    def unsent(self) -> Iterator[Line]:
        return (line for line, sent in self.local_lines() if not sent) if self.shared else self.local.lines(self.start)

    def missing(self) -> Iterator[Segment]:
        """The vault's segments, cut down to the lines that are not here."""
        pairing = _Pairing(self.shared)
        for segment in map(self.stored.read, self.parts):
            if self.shared:
                lines = [line for line, record in parsed(segment) if not pairing.has_copy(record)]
                segment = segment._replace(body=b"".join(lines))
            yield segment

    def missing_records(self) -> Iterator[Json]:
        return (record for segment in self.missing() for _, record in parsed(segment))

    @cached_property
    def first_own_turn(self) -> Line | None:
        return next((line for line in self.unsent() if records.is_turn(line.record)), None) if self.has_unsent else None

    @cached_property
    def missing_turns(self) -> int:
        return sum(map(records.is_turn, self.missing_records())) if self.has_missing else 0

    @cached_property
    def has_holes(self) -> bool:
        """Whether a missing turn belongs before a turn that is here, so that appending it would not do."""
        if not self.has_missing:
            return False
        pairing, lacking = _Pairing(self.shared), False
        if self.shared or self.first_own_turn:
            for _, record in self.vault_records():
                here = pairing.has_copy(record)
                if records.is_turn(record):
                    if here and lacking:
                        return True
                    lacking = lacking or not here
        return lacking and self.first_own_turn is not None

    @cached_property
    def interleaved(self) -> bool:
        """Whether both sides went on from the mark, so that they will hold their lines in different orders."""
        if not self.shared:
            return self.has_missing and self.has_unsent
        pairing = _Pairing(self.shared)
        here = (pairing.has_copy(record) for _, record in self.vault_records())
        sent = (sent for _, sent in self.local_lines())
        return (self.has_missing and self.has_unsent) or _resumes(here if self.has_missing else sent)


def _resumes(flags: Iterator[bool]) -> bool:
    """Whether a true flag follows a false one."""
    return not all(flags) and any(flags)
