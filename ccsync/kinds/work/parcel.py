"""A snapshot on its way into the vault."""

from __future__ import annotations

import json
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from ccsync.kinds.work.manifest import MANIFEST, Manifest
from ccsync.kinds.work.repo import GitObject
from ccsync.kinds.work.snapshot import StoredWork
from ccsync.privacy.policy import Outbox


class Parcel(NamedTuple):
    target: StoredWork
    manifest: Manifest
    objects: Mapping[str, GitObject]
    wanted: set[str]
    elsewhere: Mapping[str, str] = MappingProxyType({})
    """Where the vault has those that are wanted and are not among the objects."""

    def is_there(self) -> bool:
        return bool(self.target.vault.hint(f"{self.target.path}/{MANIFEST}") == json.loads(self.manifest.encoded()))

    def write(self, outbox: Outbox) -> dict[str, GitObject]:
        """Returns the objects that are new. One that the vault has costs nothing again."""
        folder, there, new = self.target.path, self.target.paths(), {}
        for oid in there.keys() - self.wanted:
            outbox.remove(there[oid])
        for oid in sorted(self.wanted - there.keys()):
            if entry := self.target.vault.entry(self.elsewhere[oid]) if oid in self.elsewhere else None:
                outbox.link("/".join([folder, *self.elsewhere[oid].split("/")[-2:]]), entry)
            else:
                new[oid] = self.objects[oid]
                outbox.put_masked(f"{folder}/{new[oid].type}/{oid}", new[oid].data)
        outbox.put_masked(f"{folder}/{MANIFEST}", self.manifest.encoded())
        return new
