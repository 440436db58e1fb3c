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
from ccsync.kinds.work.checkout_state import Change
from ccsync.kinds.work.manifest import MANIFEST, OID, Manifest, parse_manifest
from ccsync.kinds.work.record import Record, record_files
from ccsync.kinds.work.repo import GitObject, Repo, identity_of
from ccsync.kinds.work.snapshot import ROOT, TYPES, StoredWork, all_stored, readable
from ccsync.privacy.masking import redacted
from ccsync.privacy.policy import Outbox
from ccsync.projects import checkout
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.files import Json
from ccsync.support.notices import NEWS
from ccsync.support.shapes import fits
from ccsync.support.text import Text

_FOLDER = "set-aside"
_NOTE = {"path": lambda path: isinstance(path, str) and path.count("/") == 3, "manifest": dict, "objects": [str]}


def withdraw(context: Context, stored: StoredWork, outbox: Outbox) -> None:
    """Takes a snapshot out of the vault. Nothing tells whether its machine still exists."""
    try:
        is_elsewhere = stored.manifest.is_empty or _is_of_a_checkout_here(context, stored)
    except ItemFailure:
        is_elsewhere = not stored.paths()
    if not is_elsewhere:
        _keep(context, stored, _readable_files(stored))
    outbox.remove(stored.path)


def _is_of_a_checkout_here(context: Context, stored: StoredWork) -> bool:
    records = map(Record, record_files(context.machine) if stored.machine == context.machine.id else ())
    own = (
        (checkout.at(context.machine, each.root), each.identity)
        for each in records
        if each.name == stored.checkout_name
    )
    return any(found and identity in ("", identity_of(found)) for found, identity in own)


def _readable_files(stored: StoredWork) -> dict[str, bytes]:
    found = {}
    for name, entry in stored.vault.walk(stored.path):
        kind, _, oid = name.partition("/")
        if name == MANIFEST or (kind in TYPES and OID.fullmatch(oid)):
            with contextlib.suppress(ItemFailure):
                found[name] = stored.vault.content(f"{stored.path}/{name}", entry)
    return found


def note_of(stored: StoredWork) -> Json:
    """What the backup of an arrival must hold, besides the objects themselves, for `keep_if_last`."""
    return {"path": stored.path, "manifest": stored.manifest._asdict(), "objects": stored.oids()}


def keep_if_last(context: Context, repo: Repo, note: Json) -> None:
    """Before an arrival is undone. Its snapshot may have left the vault since, and its machine may be gone."""
    if not (note.keys() >= _NOTE.keys() and fits(note, _NOTE)):
        return
    source, arrived = StoredWork(context.vault, note["path"]), parse_manifest(note["manifest"], note["path"])
    own = Record.of(context.machine, repo.checkout.root).name
    others = (each.manifest for each in within_reach(context) if each.key == source.key and each.name != own)
    if not (arrived.is_empty or any(each.has_all_of(arrived) for each in others)):
        objects = repo.read(sorted(repo.sizes(note["objects"])))
        content = {f"{each.type}/{oid}": each.data for oid, each in objects.items()}
        _keep(context, source, {**content, MANIFEST: files.encode_json(note["manifest"])})


def _keep(context: Context, source: StoredWork, content: Mapping[str, bytes]) -> None:
    """A value that was redacted is overwritten in the copy. The manifest is written last."""
    name = hashlib.sha256(content.get(MANIFEST, source.path.encode())).hexdigest()[:12]
    folder = context.machine.state(_FOLDER, ROOT, source.key, source.machine, name)
    prints = [each for rows in context.policy.redactions.values() for each in rows]
    for file in sorted(content, key=MANIFEST.__eq__):
        data = bytearray(content[file])
        for start, end in redacted.spans(content[file], prints) if prints else ():
            data[start:end] = b"*" * (end - start)
        files.write(os.path.join(folder, *file.split("/")), [bytes(data)])
    text = Text(
        "This work of {machine} may exist nowhere else, so it is set aside in {path}. "
        "`ccsync work apply {key} --from {name}` brings it into a checkout. If you do not want it, delete that folder.",
        machine=source.machine,
        key=source.key,
        name=name,
        path=folder,
    )
    context.plan.tell(NEWS, source.item, text)


class SetAside(StoredWork):
    """Where a value was struck out, the objects that held it get new ids, as do the trees and commits above them."""

    def __init__(self, context: Context, key: str, machine: str, folder: str) -> None:
        super().__init__(context.vault, f"{_FOLDER}/{key}/{machine}/{os.path.basename(folder)}")
        self.folder = folder

    @cached_property
    def as_sent(self) -> Manifest:
        path = os.path.join(self.folder, MANIFEST)
        return parse_manifest(files.read_hint(path), path)

    @cached_property
    def manifest(self) -> Manifest:
        sent, new_ids = self.as_sent, self._rehashed[1]
        if not new_ids:
            return sent
        changes = {
            name: Change(*(OID.sub(lambda oid: new_ids.get(oid[0], oid[0]), blob) for blob in change))
            for name, change in sent.changes.items()
        }
        # A checkout with the struck copy has not grown from the real one, and must never replace it.
        struck = sent._replace(head=new_ids.get(sent.head, sent.head), changes=changes, line=f"{sent.line}-struck")
        return struck._replace(seen={struck.line: (1, struck.digest)})

    @property
    def is_struck(self) -> bool:
        return bool(self._rehashed[1])

    def oids(self) -> list[str]:
        return sorted(self._rehashed[0])

    def objects(self) -> Iterator[GitObject]:
        return iter(self._rehashed[0].values())

    @cached_property
    def _rehashed(self) -> tuple[dict[str, GitObject], dict[str, str]]:
        """The objects by their ids, and for each old id that no longer fits, the new one."""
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
        return {new_ids.get(oid, oid): each for oid, each in found.items()}, new_ids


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
    """A copy goes once its own checkout has sent later work, and so is known to exist."""
    for kept in all_kept(context):
        with contextlib.suppress(ItemFailure):
            sent = kept.as_sent
            others = (each.manifest for each in all_stored(context.vault) if each.key == kept.key)
            if any(each.line == sent.line and each.revision > sent.revision for each in others):
                files.remove(os.path.join(kept.folder, MANIFEST))
                files.remove_tree(kept.folder)
