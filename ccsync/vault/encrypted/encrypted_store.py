"""The encrypted store: a plain repository on this machine, whose packs travel as ciphertext in another."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import time
import zlib
from collections.abc import Iterable, Mapping

from ccsync.rules import remotes
from ccsync.support import files
from ccsync.support.errors import Failure, KeyNeeded
from ccsync.support.patterns import lazy
from ccsync.support.text import Text
from ccsync.vault import identity
from ccsync.vault.encrypted import age, chain, keys
from ccsync.vault.encrypted.chain import Chain, Pack
from ccsync.vault.git.cache import SEALED, Cache
from ccsync.vault.git.git_store import GitStore
from ccsync.vault.git.process import Git
from ccsync.vault.publishing import publish
from ccsync.vault.store import FOLDER, PROGRAM, Damaged, Draft, Entry, Overtaken, Snapshot

_PACKS = "packs"
_PASSPORT = {"format": identity.FORMAT, "encrypted": "age"}
_NO_BASE = "0" * 40
_HEADER = lazy(rb"ccsync-pack ([0-9a-f]{40}) ([0-9a-f]{40})\n")


class EncryptedStore(Cache):
    """Commits and oids are the inner repository's. Saving the chain is the step that makes a fetch or a push count."""

    def __init__(self, git: Git, url: str, branch: str, author: str, key_file: str) -> None:
        self._url, self._key_file = remotes.without_password(url), key_file
        self._fingerprint = keys.fingerprint(keys.read(key_file))
        self._chain_file = os.path.join(git.directory, "chain.json")
        super().__init__(git, author)
        outer = git.at(os.path.join(git.directory, SEALED), "pack.compression=0", "core.looseCompression=0")
        self._outer = GitStore(outer, url, branch, "ccsync")
        self._locked_key_copy = os.path.join(git.directory, f"locked-key-{zlib.crc32(url.encode()):08x}")
        """Release 1.1.0 drops the locked key with the vault's history, so whoever has seen it puts it back."""
        self._staged = 0
        self.keeps_outer_history = False
        """A commit with no history then needs no forced push."""

    def _chain(self) -> Chain:
        known = chain.load(self._chain_file, self._fingerprint)
        return known if known.tip and self.root(known.tip) else Chain()

    def cached(self) -> str | None:
        return self._chain().tip

    def fetch(self) -> str | None:
        known, commit = self._chain(), self._outer.fetch()
        if commit != known.outer:
            known = self._open(Snapshot(self._outer, commit), known) if commit else Chain()
            chain.save(self._chain_file, self._fingerprint, known)
        return known.tip

    def _open(self, outer: Snapshot, known: Chain) -> Chain:
        self._check_passport(outer)
        if locked := identity.locked_key(outer):
            files.write(self._locked_key_copy, [locked], durable=False)
        elif os.path.exists(self._locked_key_copy) and self._has_gone_on(outer, known):
            files.remove(self._locked_key_copy)  # No purge and no rollback has dropped it, so the user has.
        packs: list[Pack] = []
        for place, (name, entry) in enumerate(sorted(outer.list(_PACKS).items())):
            # A pack is known only in the company that it was opened in.
            if place < len(known.packs) and known.packs[place].folder == entry.oid and packs == known.packs[:place]:
                packs.append(known.packs[place])
            else:
                packs.append(self._take_in(outer, f"{_PACKS}/{name}", entry, packs))
        if not packs:
            raise Damaged(_PACKS, Text("it is missing"))
        return Chain(outer.commit, packs)

    def _has_gone_on(self, outer: Snapshot, known: Chain) -> bool:
        first = outer.list(_PACKS).get(_name(0))
        has_same_start = bool(known.packs and first and first.oid == known.packs[0].folder)
        return has_same_start and bool(outer.commit and known.outer and self._outer.descends(outer.commit, known.outer))

    def _check_passport(self, outer: Snapshot) -> None:
        passport = outer.json(identity.PATH)
        if passport is None:
            raise identity.not_a_vault()
        identity.refuse_newer(passport.get("format"))
        if "encrypted" not in passport:
            raise Failure(
                Text(
                    "The vault at {url} is not encrypted, so nothing was sent to it. For an encrypted one, "
                    "run `ccsync init URL --encrypt` with an empty repository, on a machine that has the vault.",
                    url=self._url,
                )
            )
        if any(passport.get(field) != value for field, value in _PASSPORT.items()):
            raise Damaged(identity.PATH, Text("it names an unknown format or cipher"))

    def _take_in(self, outer: Snapshot, path: str, entry: Entry, earlier: list[Pack]) -> Pack:
        if entry.mode != FOLDER or path != _folder(len(earlier)):
            raise Damaged(_folder(len(earlier)), Text("it is missing"))
        names, sizes = sorted(outer.list(path).items()), []

        def chunks() -> Iterable[bytes]:
            for name, chunk in names:
                data = outer.content(f"{path}/{name}", chunk)
                sizes.append(len(data))
                yield data

        try:
            with contextlib.closing(age.decrypt(self._key_file, chunks())) as plain:
                start = next(plain, b"")
                header = _HEADER.match(start)
                if not header or header[1].decode() != (earlier[-1].tip if earlier else _NO_BASE):
                    raise Damaged(path, Text("it does not follow the pack before it"))
                self.unpack(start[header.end() :], plain)
        except age.AgeRefused as error:
            raise self._unopened(outer, error, path, first=not earlier) from None
        if not self.root(header[2].decode()):
            raise Damaged(path, Text("it lacks the commit that it names"))
        return Pack(entry.oid, header[2].decode(), sum(sizes))

    def _unopened(self, outer: Snapshot, error: age.AgeRefused, path: str, *, first: bool) -> Failure:
        if first and re.search("no identity matched|did not match any", error.reason):
            text = Text(
                "The key does not open the vault at {url}. "
                "Copy the key file from a machine that uses the vault, and run `ccsync init URL --key FILE`.",
                url=self._url,
            )
            return KeyNeeded(text, identity.locked_key(outer))
        return error if self._key_file in error.reason or "secret key" in error.reason else Damaged(path, error.reason)

    def add(self, data: bytes) -> str:
        self._staged += len(data)
        return super().add(data)

    def publish(
        self, parent: str | None, changes: Mapping[str, Entry | None], message: str, *, orphan: bool = False
    ) -> str:
        staged, self._staged = self._staged, 0
        commit = self.commit(parent, changes, message, orphan=orphan)
        known = self._chain() if parent else Chain()
        if known.tip != parent:
            raise Overtaken("stale info")
        outer, draft = Snapshot(self._outer, known.outer), Draft(self._outer)
        place = 0 if orphan else chain.kept([pack.size for pack in known.packs], staged)
        all_but_the_key = (name for name in outer.list("") if name != identity.LOCKED_KEY_PATH)
        for path in all_but_the_key if orphan else map(_folder, range(place, len(known.packs))):
            draft.remove(path)
        options = []
        if any(entry and not entry.oid.startswith(":") for entry in changes.values()):
            # Git's quick walk misses content that is linked under a new path, and would send it again.
            options.append("--no-sparse")
        if place < len(known.packs) and not orphan and staged < chain.LARGE:
            # Many versions of the same few folders shrink well.
            options += ["--window=10", "--window-memory=16m", "--threads=1"]
        self._seal(draft, place, known.packs[place - 1].tip if place else None, commit, options)
        size = draft.size
        self._add_plain_files(draft, Snapshot(self._outer, None) if orphan else outer, Snapshot(self, commit))
        forced = orphan and not self.keeps_outer_history
        after = Snapshot(self._outer, self._outer.publish(known.outer, draft.changes, "Sync", orphan=forced))
        pack = Pack(after.list(_PACKS)[_name(place)].oid, commit, size)
        chain.save(self._chain_file, self._fingerprint, Chain(after.commit, [*known.packs[:place], pack]))
        return commit

    def _seal(self, draft: Draft, place: int, base: str | None, tip: str, options: list[str]) -> None:
        header = f"ccsync-pack {base or _NO_BASE} {tip}\n".encode()
        pack = self.pack(base, tip, *options)
        chunks = age.encrypt(self._key_file, itertools.chain([header], pack))
        with contextlib.closing(pack), contextlib.closing(chunks):
            for number, chunk in enumerate(chunks):
                draft.put(f"{_folder(place)}/{_name(number)}", chunk)

    def _add_plain_files(self, draft: Draft, outer: Snapshot, inner: Snapshot) -> None:
        """The only plain files: enough for a clone to set a machine up."""
        if outer.commit is None:
            draft.put_json(identity.PATH, _PASSPORT)
            draft.put(".gitattributes", b"* -text\n")
        program = inner.entry(identity.PROGRAM_PATH)
        if program and program != outer.entry(identity.PROGRAM_PATH):
            draft.put(identity.PROGRAM_PATH, inner.content(identity.PROGRAM_PATH, program), PROGRAM)
        if not outer.entry(identity.LOCKED_KEY_PATH) and os.path.isfile(self._locked_key_copy):
            draft.put(identity.LOCKED_KEY_PATH, files.read(self._locked_key_copy))

    def has_locked_key(self) -> bool:
        return bool(Snapshot(self._outer, self._outer.cached()).entry(identity.LOCKED_KEY_PATH))

    def put_locked_key(self, locked: bytes) -> None:
        def build(_: Snapshot) -> Draft:
            draft = Draft(self._outer)
            draft.put(identity.LOCKED_KEY_PATH, locked)
            return draft

        def outside() -> Snapshot:
            return Snapshot(self._outer, self._outer.fetch())

        publish(outside(), build, outside, "Sync", time.sleep)
        self.fetch()

    def sizes(self) -> list[int]:
        """Of the packs that a new machine downloads."""
        return [pack.size for pack in self._chain().packs]

    def live_size(self, commit: str) -> int:
        """What the commit's own files and folders take up, compressed."""
        oids = self._git.run("rev-list", "--objects", "--no-object-names", f"{commit}^{{tree}}").output
        listed = self._git.run("cat-file", "--batch-check=%(objectsize:disk)", "--buffer", feed=oids.encode())
        return sum(int(size) for size in listed.output.split() if size.isdecimal())

    def tidy(self) -> None:
        self.set_tip(self.cached())
        super().tidy()
        self._outer.tidy()

    def reset(self, *, other_hash: bool = False) -> None:
        files.remove(self._chain_file)
        super().reset()
        self._outer.reset()

    def close(self) -> None:
        super().close()
        self._outer.close()


def _name(number: int) -> str:
    return f"{number:06}"


def _folder(place: int) -> str:
    return f"{_PACKS}/{_name(place)}"
