"""Naming a file that keeps growing the vault. Each version of it stays in the vault's history."""

from __future__ import annotations

import zlib
from collections.abc import Mapping

from ccsync.kinds.work.checkout_state import Change
from ccsync.kinds.work.record import Record
from ccsync.kinds.work.repo import GitObject, oid_of
from ccsync.support.text import Text, listed

_LARGE, _VERSIONS, _MUCH = 1 << 20, 3, 10 << 20


def note(record: Record, changes: Mapping[str, Change], sent: Mapping[str, GitObject]) -> Text | None:
    """Returns a warning if one more file is now worth naming."""
    before = set(_costly(record))
    record.growth = {name: each for name, each in record.growth.items() if name in changes}
    for name, change in changes.items():
        if (new := sent.get(oid_of(change.present))) and len(new.data) >= _LARGE and _is_dense(new.data):
            versions, size = record.growth.get(name, (0, 0))
            record.growth[name] = versions + 1, size + len(new.data)
    return warning(record) if set(_costly(record)) - before else None


def _is_dense(data: bytes) -> bool:
    """As an archive is. Git stores the next version of a text as a small difference."""
    sample = data[len(data) // 2 :][: 1 << 16]
    return b"\0" in data or len(zlib.compress(sample, 1)) > 0.6 * len(sample)


def _costly(record: Record) -> list[str]:
    return sorted(name for name, (versions, size) in record.growth.items() if versions >= _VERSIONS and size >= _MUCH)


def warning(record: Record) -> Text | None:
    names = _costly(record)
    text = Text(
        "In {path}, new versions of {names} have added {size} MB to the vault. "
        "Have git ignore what is rebuilt, or lower `ccsync config work-file-mb`.",
        path=record.root,
        names=listed(names),
        size=sum(record.growth[name][1] for name in names) >> 20,
    )
    return text if names else None
