"""`/branch`, a fork and a divergence copy a conversation under a new id. The copies share their first uuid."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Mapping

from ccsync.claude import records
from ccsync.claude.folder import Copy
from ccsync.local.machine import Machine

Copies = Mapping[str, list[Copy]]


def first_uuid(machine: Machine, copies: Iterable[Copy]) -> str:
    uuids = (records.uuid(line.record) for copy in copies for line in machine.claude.transcript(copy).lines())
    return next(filter(None, uuids), "")


def with_first_uuid(machine: Machine, copies: Copies, wanted: str) -> list[str]:
    found = []
    if wanted:
        for session, each in copies.items():
            with contextlib.suppress(OSError):
                if first_uuid(machine, each) == wanted:
                    found.append(session)
    return sorted(found)
