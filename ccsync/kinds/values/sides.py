"""What this machine and the vault each have under one name."""

from __future__ import annotations

from typing import NamedTuple

from ccsync.kinds.values.collection import Collection
from ccsync.kinds.values.stored_values import Stored, Value, digest
from ccsync.rules.threeway import Here, There


class Sides(NamedTuple):
    """One name's values."""

    local: Value | None
    packed: Value | None
    stored: Stored
    rendered: Value | None
    here: Here
    there: There
    is_merged: bool = False
    """`rendered` holds the changes of both sides, and the vault does not have it yet."""


def sides_of(collection: Collection, name: str) -> Sides:
    local, stored = collection.read(name), collection.in_vault.get(name)
    packed = collection.pack(name, local) if local else None
    rendered = collection.render(name, stored, local) if stored.value else None
    me = collection.machine.id
    there = There(
        digest(stored.value),
        digest(collection.comparable(rendered)),
        stored.revision,
        stored.previous,
        by_us=stored.machine == me,
        knew_us=me in stored.known,
    )
    return Sides(local, packed, stored, rendered, Here(digest(collection.comparable(local)), digest(packed)), there)
