"""What the engine needs of a vault, and the two views that it works through."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from ccsync.support import files
from ccsync.support.errors import Failure, ItemFailure
from ccsync.support.files import Json
from ccsync.support.text import Text

FILE, PROGRAM, FOLDER = "100644", "100755", "40000"
BLOB_LIMIT = 96 << 20
JSON_LIMIT = 1 << 20
_DEPTH_LIMIT = 40


class Entry(NamedTuple):
    mode: str
    oid: str


class Overtaken(Exception):
    """The remote is no longer at the commit that a push was built on."""


class CacheDamaged(Failure):
    """The local copy lacks an object. Fetching it afresh is the cure."""


class Damaged(ItemFailure):
    def __init__(self, path: str, reason: object) -> None:
        super().__init__(
            Text(
                "The vault's {path} is damaged ({reason}). Restore it from the repository's history.",
                path=path,
                reason=reason,
            )
        )


class Store(Protocol):
    def cached(self) -> str | None:
        """The vault's tip as last seen, with no connection made."""

    def fetch(self) -> str | None:
        """The vault's tip now. None if it has no commit."""

    def root(self, commit: str) -> str | None:
        """The commit's tree, or None if the commit is not at hand."""

    def tree(self, oid: str) -> Mapping[str, Entry]: ...

    def blob(self, oid: str, limit: int) -> bytes | None:
        """None if it is larger than `limit`."""

    def expect(self, oids: Sequence[str]) -> None:
        """A hint that these blobs will be read next, in this order."""

    def add(self, data: bytes) -> str:
        """Stage content for the next `publish`, which takes the result in place of an oid."""

    def publish(
        self, parent: str | None, changes: Mapping[str, Entry | None], message: str, *, orphan: bool = False
    ) -> str:
        """Make one commit and move the remote from `parent` to it, or raise `Overtaken`. None removes a path.

        An `orphan` has the parent's content with the changes, and no history.
        """

    def descends(self, commit: str, ancestor: str) -> bool: ...

    def tidy(self) -> None:
        """Drop from the local copy all that the tip does not lead to."""

    def reset(self) -> None:
        """Drop the local copy."""

    def close(self) -> None: ...


class Snapshot:
    """The vault at one commit, read lazily."""

    def __init__(self, store: Store, commit: str | None) -> None:
        self.store, self.commit = store, commit
        root = store.root(commit) if commit else None
        self._folders: dict[str, Mapping[str, Entry]] = {"": store.tree(root) if root else {}}

    def entry(self, path: str) -> Entry | None:
        folder, _, name = path.rpartition("/")
        return self.list(folder).get(name)

    def list(self, folder: str) -> Mapping[str, Entry]:
        if folder not in self._folders:
            if folder.count("/") > _DEPTH_LIMIT:
                raise Damaged(folder[:100], Text("nested too deeply"))
            entry = self.entry(folder)
            self._folders[folder] = self.store.tree(entry.oid) if entry and entry.mode == FOLDER else {}
        return self._folders[folder]

    def walk(self, folder: str, prefix: str = "") -> Iterator[tuple[str, Entry]]:
        """Everything but folders below `folder`, by relative path."""
        for name, entry in self.list(folder).items():
            if entry.mode == FOLDER:
                yield from self.walk(f"{folder}/{name}", f"{prefix}{name}/")
            else:
                yield prefix + name, entry

    def content(self, path: str, entry: Entry, limit: int = BLOB_LIMIT) -> bytes:
        if entry.mode not in (FILE, PROGRAM):
            raise Damaged(path, Text("not a plain file"))
        data = self.store.blob(entry.oid, limit)
        if data is None:
            raise Damaged(path, Text("larger than {limit} MB", limit=limit >> 20))
        return data

    def json(self, path: str, limit: int = JSON_LIMIT) -> Json | None:
        entry = self.entry(path)
        try:
            return files.parse_object(self.content(path, entry, limit)) if entry else None
        except ValueError as error:
            raise Damaged(path, error) from None

    def hint(self, path: str) -> Json:
        """For a record that is written afresh if it is lost: empty when missing or damaged."""
        with contextlib.suppress(Damaged):
            return self.json(path) or {}
        return {}


class Draft:
    """Changes on their way into one commit."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.changes: dict[str, Entry | None] = {}
        self.size = 0

    def put(self, path: str, data: bytes, mode: str = FILE) -> None:
        self.put_verbatim(path, data, mode)

    def put_verbatim(self, path: str, data: bytes, mode: str = FILE) -> None:
        self.changes[path] = Entry(mode, self.store.add(data))
        self.size += len(data)

    def put_json(self, path: str, value: object) -> None:
        self.put(path, files.encode_json(value))

    def link(self, path: str, entry: Entry) -> None:
        self.changes[path] = entry

    def remove(self, path: str) -> None:
        self.changes[path] = None

    def copy_from(self, source: Snapshot) -> None:
        """Makes these changes, which were meant for `source`, a whole vault in a store that has none of its objects."""
        changes, self.changes = self.changes, {}
        found = {
            path: entry
            for top, first in source.list("").items()
            for path, entry in (source.walk(top, f"{top}/") if first.mode == FOLDER else [(top, first)])
            if not any(changes.get(path[:end], True) is None for end, letter in enumerate(path) if letter == "/")
        }
        for path, new in {**found, **changes}.items():
            if new and new.oid.startswith(":"):
                self.link(path, new)
            elif new:
                self.put_verbatim(path, source.content(path, new), new.mode)

    @contextlib.contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        outer, self.changes = self.changes, {}
        try:
            yield
            outer.update(self.changes)
        finally:
            self.changes = outer
