"""How the vault holds the snapshots of checkouts."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cached_property

from ccsync.kinds.work.manifest import MANIFEST, Manifest, parse_manifest
from ccsync.kinds.work.repo import GitObject, name_of, oid_of
from ccsync.rules import names
from ccsync.support.notices import Item, Notices
from ccsync.vault.store import BLOB_LIMIT, Snapshot

ROOT, TURNS = "work", "turns"
TYPES = ("blob", "tree", "commit")
_PARKED = "-"


class StoredWork:
    """One machine's snapshot of one checkout.

    For each session it has a *turn file*, named after the session's last turn: the manifest as it was read after that
    turn. The two go in one commit, so a turn without such a file has no snapshot that is known to be as new as it.
    """

    def __init__(self, vault: Snapshot, path: str) -> None:
        self.vault, self.path = vault, path
        self.key, self.machine, self.name = path.split("/")[1:]

    @property
    def item(self) -> Item:
        return Item(ROOT, self.key)

    @property
    def checkout_name(self) -> str:
        """The name of its checkout's own snapshot, which is another if this one is parked."""
        return self.name.partition(_PARKED)[0]

    @property
    def is_parked(self) -> bool:
        return _PARKED in self.name

    @property
    def source(self) -> str:
        """Where the vault's history keeps it."""
        return f"{self.vault.commit or ''} {self.path}"

    def parked(self, branch: str) -> StoredWork:
        return StoredWork(self.vault, f"{self.path}{_PARKED}{names.digest([branch])[:6]}")

    def all_parked(self) -> list[str]:
        folder = self.path.rpartition("/")[0]
        return [f"{folder}/{name}" for name in self.vault.list(folder) if name.startswith(self.name + _PARKED)]

    @cached_property
    def manifest(self) -> Manifest:
        return self.read(f"{self.path}/{MANIFEST}")

    def read(self, path: str) -> Manifest:
        return parse_manifest(self.vault.json(path, BLOB_LIMIT), path)

    def turn_file(self, session: str, turn: str) -> str:
        return f"{self._turns_folder(session)}/{session}.{names.digest([turn])[:12]}"

    def _turns_folder(self, session: str) -> str:
        return f"{self.path}/{TURNS}/{names.digest([session])[:2]}"

    def turn_files(self, session: str) -> list[str]:
        folder = self._turns_folder(session)
        return [f"{folder}/{name}" for name in self.vault.list(folder) if name.partition(".")[0] == session]

    def at_turn(self, session: str, turn: str) -> Manifest | None:
        path = self.turn_file(session, turn)
        return self.read(path) if self.vault.entry(path) else None

    def has_session(self, session: str) -> bool:
        return session in self.manifest.sessions or bool(self.turn_files(session))

    def sessions(self) -> list[str]:
        """All that have worked there, the latest last."""
        found = {path.rpartition("/")[2].partition(".")[0] for path, _ in self.vault.walk(f"{self.path}/{TURNS}")}
        return [*sorted(found - self.manifest.sessions.keys()), *self.manifest.sessions]

    def paths(self) -> dict[str, str]:
        """Of its objects, by oid."""
        folders = (f"{self.path}/{kind}" for kind in TYPES)
        return {oid: f"{folder}/{oid}" for folder in folders for oid in self.vault.list(folder)}

    def oids(self) -> list[str]:
        return sorted(self.paths())

    def names_of(self, oid: str) -> set[str]:
        """What a blob is called, among the changes or in the unpushed commits. There, only the last part is told."""
        changed = {name for name, each in self.manifest.changes.items() if oid in map(oid_of, each)}
        entry = re.compile(rb"100\d{3} ([^\0]+)\0" + re.escape(bytes.fromhex(oid)))
        trees = (each.data for each in self.objects() if each.type == "tree")
        return changed | {name_of(name) for data in trees for name in entry.findall(data)}

    def objects(self) -> Iterator[GitObject]:
        for kind in TYPES:
            for oid, entry in self.vault.list(f"{self.path}/{kind}").items():
                yield GitObject(kind, self.vault.content(f"{self.path}/{kind}/{oid}", entry))


def all_stored(vault: Snapshot) -> list[StoredWork]:
    return [
        StoredWork(vault, f"{ROOT}/{key}/{machine}/{name}")
        for key in filter(names.is_key, vault.list(ROOT))
        for machine in filter(names.is_machine_id, vault.list(f"{ROOT}/{key}"))
        for name in vault.list(f"{ROOT}/{key}/{machine}")
    ]


def readable(vault: Snapshot, notices: Notices, in_scope: Callable[[str], bool]) -> Iterator[StoredWork]:
    for stored in (each for each in all_stored(vault) if in_scope(each.key)):
        with notices.isolating(stored.item) as attempt:
            stored.manifest  # noqa: B018
        if not attempt.failure:
            yield stored
