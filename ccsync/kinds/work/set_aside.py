"""Work that had to leave the vault, and may exist nowhere else. It is kept on the machine that took it out."""

from __future__ import annotations

import contextlib
import graphlib
import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from ccsync.kinds.context import Context
from ccsync.kinds.work.record import Record, record_files
from ccsync.kinds.work.repo import GitObject, identity_of
from ccsync.kinds.work.snapshot import (
    MANIFEST,
    OID,
    ROOT,
    TYPES,
    Change,
    Manifest,
    StoredWork,
    all_stored,
    parse_manifest,
    readable,
)
from ccsync.privacy.masking import redacted
from ccsync.privacy.policy import Outbox
from ccsync.projects import checkout
from ccsync.rules import names
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.notices import NEWS
from ccsync.support.text import Text

_FOLDER = "set-aside"


def withdraw(context: Context, stored: StoredWork, outbox: Outbox) -> None:
    """Takes a snapshot out of the vault. Nothing tells whether its machine still exists."""
    try:
        is_elsewhere = stored.manifest.is_empty or _is_in_a_checkout_here(context, stored.manifest)
    except ItemFailure:
        is_elsewhere = not stored.paths()
    if not is_elsewhere:
        context.plan.tell(NEWS, stored.item, _keep(context, stored))
    outbox.remove(stored.path)


def keep_own_if_last(context: Context, record: Record, source: str) -> None:
    """Before an arrival is undone. Its snapshot may have left the vault, because this checkout's had grown from it."""
    if source and not context.vault.entry(source):
        for own in all_stored(context.vault):
            if (own.machine, own.name) == (context.machine.id, record.name) and not own.manifest.is_empty:
                context.plan.tell(NEWS, own.item, _keep(context, own))


def _is_in_a_checkout_here(context: Context, theirs: Manifest) -> bool:
    for record in map(Record, record_files(context.machine)):
        found = checkout.at(context.machine, record.root) if record.has_all_of(theirs) else None
        if found and record.identity in ("", identity_of(found)):
            return True
    return False


def _keep(context: Context, stored: StoredWork) -> Text:
    """A value that was redacted is overwritten in the copy. The manifest is written last."""
    manifest = f"{stored.path}/{MANIFEST}"
    name = names.digest([stored.name, ascii(context.vault.entry(stored.path))])[:12]
    folder = context.machine.state(_FOLDER, ROOT, stored.key, stored.machine, name)
    prints = [each for rows in context.policy.redactions.values() for each in rows]
    for path in (*(path for oid, path in stored.paths().items() if OID.fullmatch(oid)), manifest):
        with contextlib.suppress(ItemFailure):  # What is damaged in the vault cannot be kept.
            data = bytearray(context.vault.content(path, entry) if (entry := context.vault.entry(path)) else b"")
            for start, end in list(redacted.spans(bytes(data), prints)) if prints else ():
                data[start:end] = b"*" * (end - start)
            files.write(os.path.join(folder, *path[len(stored.path) + 1 :].split("/")), [bytes(data)])
    return Text(
        "The work of {machine} leaves the vault. It may exist nowhere else, so it is set aside in {path}. "
        "`ccsync work apply {key} --from {machine}` brings it into a checkout. "
        "If you do not want it, delete that folder.",
        machine=stored.machine,
        key=stored.key,
        path=folder,
    )


class SetAside(StoredWork):
    """Where a value was struck out, the objects that held it get new ids, as do the trees and commits above them."""

    def __init__(self, context: Context, key: str, machine: str, folder: str) -> None:
        super().__init__(context.vault, f"{_FOLDER}/{key}/{machine}/{os.path.basename(folder)}")
        self.folder = folder

    @cached_property
    def as_sent(self) -> Manifest:
        path = os.path.join(self.folder, MANIFEST)
        return parse_manifest(files.read_hint(path), path)

    @property
    def struck_line(self) -> str:
        """A checkout with the struck copy has not grown from the real one, and must never replace it."""
        return f"{self.as_sent.line}-struck"

    @cached_property
    def manifest(self) -> Manifest:
        sent, new_ids = self.as_sent, self._rehashed[1]
        if not new_ids:
            return sent
        changes = {
            name: Change(*(OID.sub(lambda oid: new_ids.get(oid[0], oid[0]), blob) for blob in change))
            for name, change in sent.changes.items()
        }
        struck = sent._replace(head=new_ids.get(sent.head, sent.head), changes=changes, line=self.struck_line)
        return struck._replace(seen={struck.line: (1, struck.digest)})

    @property
    def is_struck(self) -> bool:
        return bool(self._rehashed[1])

    def objects(self) -> Iterator[GitObject]:
        return iter(self._rehashed[0])

    @cached_property
    def _rehashed(self) -> tuple[list[GitObject], dict[str, str]]:
        """The objects, and the new id of each that has one."""
        found = {
            entry.name: GitObject(kind, files.read(entry.path))
            for kind in TYPES
            for entry in files.entries(os.path.join(self.folder, kind))
            if OID.fullmatch(entry.name)
        }
        links = {oid: _links(each, len(oid)) for oid, each in found.items()}
        new_ids: dict[str, str] = {}
        for oid in graphlib.TopologicalSorter({oid: each.values() for oid, each in links.items()}).static_order():
            if oid in found:
                kind, data = found[oid] = _relinked(found[oid], links[oid], new_ids)
                digest = hashlib.new("sha1" if len(oid) == 40 else "sha256", f"{kind} {len(data)}\0".encode() + data)
                new_ids.update({oid: digest.hexdigest()} if digest.hexdigest() != oid else {})
        return list(found.values()), new_ids


def _links(each: GitObject, digits: int) -> dict[int, str]:
    """The oids that it names, by their offsets."""
    if each.type == "tree":
        return {m.start(1): m[1].hex() for m in re.finditer(rb"\d+ [^\0]+\0(.{%d})" % (digits // 2), each.data, re.S)}
    header = each.data.partition(b"\n\n")[0] if each.type == "commit" else b""
    return {m.start(1): m[1].decode() for m in re.finditer(rb"^(?:tree|parent) ([0-9a-f]+)$", header, re.M)}


def _relinked(each: GitObject, links: Mapping[int, str], new_ids: Mapping[str, str]) -> GitObject:
    data = bytearray(each.data)
    for offset, oid in links.items():
        if oid in new_ids:
            new = bytes.fromhex(new_ids[oid]) if each.type == "tree" else new_ids[oid].encode()
            data[offset : offset + len(new)] = new
    return each._replace(data=bytes(data))


def all_kept(context: Context) -> list[SetAside]:
    return [
        SetAside(context, key.name, machine.name, entry.path)
        for key in files.entries(context.machine.state(_FOLDER, ROOT))
        for machine in files.entries(key.path)
        for entry in files.entries(machine.path)
        if os.path.isfile(os.path.join(entry.path, MANIFEST))
    ]


def within_reach(context: Context) -> list[StoredWork]:
    """All work that this machine can bring into a checkout."""
    found = list(readable(context.vault, context.plan, context.projects.in_scope))
    for kept in all_kept(context):
        with context.plan.isolating(kept.item):
            kept.manifest  # noqa: B018
            found.append(kept)
    return found


def drop_needless(context: Context) -> None:
    """A copy goes once the vault has what grew from it: on its own machine, or in a checkout that it was brought to."""
    for kept in all_kept(context):
        with contextlib.suppress(ItemFailure):
            others = (each.manifest for each in all_stored(context.vault) if each.key == kept.key)
            sent = kept.as_sent
            # After a kill, the vault as last seen may still show the very snapshot that has left it.
            later = (each for each in others if (each.line, each.revision) != (sent.line, sent.revision))
            if any(each.has_all_of(sent) or kept.struck_line in each.seen for each in later):
                files.remove(os.path.join(kept.folder, MANIFEST))
                files.remove_tree(kept.folder)
