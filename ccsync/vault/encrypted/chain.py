"""The chain of packs in an encrypted vault: what this machine has opened of it, and when to merge its end."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ccsync.support.shapes import optional
from ccsync.support.state import StateFile

LARGE = 4 << 20
_RUN = 16
_GROWTH = 4
_SLACK, _SMALL = 1.8, 2 << 20


class Pack(NamedTuple):
    folder: str
    """The oid of its folder of chunks."""
    tip: str
    size: int


class Chain(NamedTuple):
    outer: str | None = None
    packs: Sequence[Pack] = ()

    @property
    def tip(self) -> str | None:
        return self.packs[-1].tip if self.packs else None


def _is_oid(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", value))


_FILE = StateFile(
    "cache/*.git/chain.json",
    {"key": str, "outer": optional(_is_oid), "packs": [(str, _is_oid, int)]},
    required=("key", "outer", "packs"),
)


def load(path: str, key: str) -> Chain:
    """What another key opened counts for nothing, so a wrong key can never add to a vault."""
    saved = _FILE.load(path)
    usable = saved.get("key") == key and saved["outer"]
    return Chain(saved["outer"], [Pack(*pack) for pack in saved["packs"]]) if usable else Chain()


def save(path: str, key: str, chain: Chain) -> None:
    _FILE.save(path, {"key": key, **chain._asdict()})


def is_bloated(sizes: Sequence[int], live: int) -> bool:
    """Whether a new machine would download nearly twice what it needs. A merge is then paid for by what led to it."""
    return len(sizes) > 1 and sum(sizes) > max(_SLACK * live, _SMALL)


def kept(sizes: Sequence[int], new: int) -> int:
    """How many packs stay as they are, when `new` bytes are added. The rest go into the new pack.

    A byte is sent again only into a pack several times as large, and never once that is `LARGE`.
    """
    count, total, largest = len(sizes), new, 0
    for place in reversed(range(len(sizes))):
        if sizes[place] >= LARGE:
            break
        total, largest = total + sizes[place], max(largest, sizes[place])
        if (len(sizes) - place >= _RUN or new >= LARGE) and total >= _GROWTH * largest:
            count = place
    return count
