"""How the vault holds a set of named values, each with its revision, its author and any mark of deletion."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Collection, Mapping
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from ccsync.claude import records
from ccsync.privacy.policy import Outbox
from ccsync.rules.threeway import REMEMBERED
from ccsync.support import files
from ccsync.support.files import Json
from ccsync.support.shapes import mapping, strings
from ccsync.support.text import Text
from ccsync.vault.store import FILE, PROGRAM, Damaged, Snapshot

FILE_LIMIT = 10 << 20
_INDEX_LIMIT = 8 << 20
_canonical = json.JSONEncoder(sort_keys=True).encode


class Value(NamedTuple):
    content: Any
    """Bytes for a file, and otherwise anything that JSON can hold."""
    runs: bool = False


def digest(value: Value | None) -> str:
    if value is None:
        return ""
    content = value.content
    if isinstance(content, str):
        hashed = _text_digest(content)
    else:
        hashed = _hashed(content if isinstance(content, bytes) else _canonical(content).encode())
    return hashed + ("x" if value.runs else "")


def _hashed(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:20]


@lru_cache(1 << 14)
def _text_digest(text: str) -> str:
    """A plan asks for that of each permission rule about eight times."""
    return _hashed(_canonical(text).encode())


class Stored(NamedTuple):
    value: Value | None = None
    revision: int = 0
    machine: str = ""
    previous: tuple[str, ...] = ()
    known: tuple[str, ...] = ()
    """For a deletion, the machines that had joined by then."""


class StoredValues:
    """Values and their history in one JSON file."""

    def __init__(self, vault: Snapshot, path: str) -> None:
        self._vault, self._path = vault, path
        self._read: dict[str, Stored] = {}

    def version(self) -> str:
        return str(self._vault.entry(self._path))

    @cached_property
    def _index(self) -> Json:
        return self._vault.json(self._path, _INDEX_LIMIT) or {}

    def names(self) -> list[str]:
        return list(self._index)

    def has(self, name: str) -> bool:
        """Whether there is a value, without reading it."""
        return "value" in mapping(self._index.get(name))

    def _value(self, name: str, record: Json) -> Value | None:
        return Value(record["value"]) if "value" in record else None

    def get(self, name: str) -> Stored:
        if name not in self._read:
            self._read[name] = self._stored(name)
        return self._read[name]

    def _stored(self, name: str) -> Stored:
        record = mapping(self._index.get(name))
        value, revision = self._value(name, record), record.get("revision", 0)
        if not isinstance(revision, int):
            raise Damaged(self._path, Text("a revision is not a number"))
        previous = tuple(strings(record.get("previous")))
        if value is None and not record.get("deleted"):
            return Stored()  # Only a mark deletes. A value that is merely gone is sent again.
        if value and digest(value) != record.get("digest"):
            revision, previous = (
                revision + 1,
                (records.text(record, "digest"), *previous),
            )  # Edited in the vault by hand.
        return Stored(value, revision, records.text(record, "machine"), previous, tuple(strings(record.get("known"))))

    def note(self, name: str, key: str) -> object:
        """One that release 1.0.0 has kept from an earlier content no longer holds."""
        record = mapping(self._index.get(name))
        return record.get(key) if record.get("noted") == record.get("digest") else None

    def put(self, draft: Outbox, changes: Mapping[str, Stored], notes: Callable[[str], Json] = lambda _: {}) -> None:
        index = dict(self._index)
        # Deletions come first: removing a file's path would also remove a new folder of that name.
        for name, new in sorted(changes.items(), key=lambda change: change[1].value is not None):
            kept = {k: v for k, v in mapping(index.get(name)).items() if k not in ("value", "deleted", "known")}
            record = {**kept, "revision": new.revision, "machine": new.machine, "digest": digest(new.value)}
            if any((noted := notes(name)).values()):
                record.update(noted, noted=record["digest"])
            record["previous"] = new.previous[:REMEMBERED]
            if new.value is None:
                record.update(deleted=True, known=new.known)
            index[name] = {**self._store(draft, name, new.value), **record}
        draft.put_masked(self._path, files.encode_json(index))

    def without(self, names: Collection[str]) -> dict[str, bytes | None]:
        """The vault's files as if it had never heard of these names. That deletes them on no machine."""
        index = {name: record for name, record in self._index.items() if name not in names}
        return {self._path: files.encode_json(index)} if index != self._index else {}

    def _store(self, draft: Outbox, name: str, value: Value | None) -> Json:
        return {"value": value.content} if value else {}


class StoredFiles(StoredValues):
    """Each value is a plain file below `folder`, and their history lies beside them."""

    INDEX = ".entries.json"

    def __init__(self, vault: Snapshot, folder: str, others: tuple[str, ...] = ()) -> None:
        """`others` are files in the folder that belong to something else."""
        super().__init__(vault, f"{folder}/{self.INDEX}")
        self._folder, self._others = folder, (self.INDEX, *others)

    def version(self) -> str:
        return str(self._vault.entry(self._folder))

    def names(self) -> list[str]:
        present = (name for name, _ in self._vault.walk(self._folder))
        return [name for name in dict.fromkeys([*self._index, *present]) if name not in self._others]

    def has(self, name: str) -> bool:
        return self._vault.entry(f"{self._folder}/{name}") is not None

    def get(self, name: str) -> Stored:
        """Files are too large to keep."""
        return self._stored(name)

    def _value(self, name: str, record: Json) -> Value | None:
        path = f"{self._folder}/{name}"
        entry = self._vault.entry(path)
        # A file that has become a folder of the same name has been deleted.
        if entry is None or self._vault.list(path):
            return None
        return Value(self._vault.content(path, entry, FILE_LIMIT + (1 << 20)), entry.mode == PROGRAM)

    def _store(self, draft: Outbox, name: str, value: Value | None) -> Json:
        if value:
            draft.put_masked(f"{self._folder}/{name}", value.content, PROGRAM if value.runs else FILE)
        else:
            draft.remove(f"{self._folder}/{name}")
        return {}

    def without(self, names: Collection[str]) -> dict[str, bytes | None]:
        return {**super().without(names), **{f"{self._folder}/{name}": None for name in names}}
