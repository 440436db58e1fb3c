"""A bare repository on this machine, read and written by plumbing only."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import subprocess
import time
from collections.abc import Generator, Iterable, Mapping, Sequence

from ccsync.support import files
from ccsync.support.errors import Failure, no_room
from ccsync.support.patterns import lazy
from ccsync.support.text import Text
from ccsync.vault.git.importer import Importer
from ccsync.vault.git.process import Git, pipe, summarise
from ccsync.vault.git.read_ahead import ReadAhead
from ccsync.vault.store import BLOB_LIMIT, CacheDamaged, Entry

TIP, _DRAFT = "refs/vault/tip", "refs/vault/draft"
_TREE_ENTRY = {2 * size: lazy(rb"(\d+) ([^\0]*)\0(.{%d})" % size, re.S) for size in (20, 32)}
"""By the length of an oid."""
NO_ROOM = lazy(r"No space left|quota exceeded|File too large|died of signal 25", re.I)
SEALED = "sealed.git"
"""Where, inside an encrypted vault's cache, the ciphertext is."""
_SHA256 = b"[extensions]\n\tobjectformat = sha256\n"
_FEW_OBJECTS, _WORTH_READING_AHEAD = 100, 40


def create_bare(directory: str, branch: str = "main", *, sha256: bool = False) -> None:
    """Made by hand, so that no template, hook, hash or ref format from the user's configuration applies."""
    for folder in ("objects", "refs"):
        files.make_folder(os.path.join(directory, folder))
    config = b"[core]\n\trepositoryformatversion = %d\n\tbare = true\n\thooksPath = hooks\n" % sha256
    files.write(os.path.join(directory, "config"), [config, _SHA256 if sha256 else b""])
    files.write(os.path.join(directory, "HEAD"), [f"ref: refs/heads/{branch}\n".encode()])


def seed(directory: str, clone: str) -> None:
    """Start a new cache with a shallow clone's objects, so that its first fetch does not download them again."""
    shallow, folder = os.path.join(clone, ".git", "shallow"), os.path.join(clone, ".git", "objects", "pack")
    packs = files.entries(folder)
    # A whole clone would bring history along, and a partial one lacks objects that its commit promises.
    if not os.path.exists(shallow) or any(pack.name.endswith(".promisor") for pack in packs):
        return
    boundary = files.read(shallow)
    create_bare(directory, sha256=len(boundary.partition(b"\n")[0]) == 64)
    for pack in packs:
        if pack.name.endswith((".pack", ".idx")):
            files.write(os.path.join(directory, "objects", "pack", pack.name), files.blocks(pack.path), durable=False)
    files.write(os.path.join(directory, "shallow"), [boundary])
    files.write(os.path.join(directory, _DRAFT), boundary.splitlines(keepends=True)[:1])


class Cache:
    def __init__(self, git: Git, author: str) -> None:
        self._git, self._author = git, author
        self._reader: subprocess.Popen[bytes] | None = None
        self._writer: Importer | None = None
        self._ahead: ReadAhead | None = None
        self._marks = 0
        if not os.path.exists(self._path("HEAD")):
            create_bare(git.directory)

    def _clear_stale_locks(self) -> None:
        for left_by_a_kill in (TIP, _DRAFT, "shallow", "packed-refs"):
            files.remove(self._path(left_by_a_kill + ".lock"))

    def _path(self, name: str) -> str:
        return os.path.join(self._git.directory, *name.split("/"))

    def cached(self) -> str | None:
        found = self._object(TIP, "commit")
        return found[0] if found else None

    def set_tip(self, commit: str | None) -> None:
        if commit:
            files.write(self._path(TIP), [commit.encode() + b"\n"], durable=False)
        else:
            files.remove(self._path(TIP))

    def root(self, commit: str) -> str | None:
        found = self._object(commit, "commit")
        return found[1][5 : 5 + len(found[0])].decode() if found and found[1] else None

    def tree(self, oid: str) -> Mapping[str, Entry]:
        entries = _TREE_ENTRY[len(oid)].findall(self._needed(oid, "tree", BLOB_LIMIT) or b"")
        return {name.decode("utf-8", "surrogateescape"): Entry(mode.decode(), raw.hex()) for mode, name, raw in entries}

    def blob(self, oid: str, limit: int) -> bytes | None:
        data = self._ahead.take(oid) if self._ahead else None
        return data if data is not None and len(data) <= limit else self._needed(oid, "blob", limit)

    def expect(self, oids: Sequence[str]) -> None:
        self._stop_reading_ahead()
        if len(oids) > _WORTH_READING_AHEAD:
            self._ahead = ReadAhead(self._git, oids)

    def _stop_reading_ahead(self) -> None:
        if self._ahead:
            self._ahead.stop()
            self._ahead = None

    def _needed(self, oid: str, kind: str, limit: int) -> bytes | None:
        found = self._object(oid, kind, limit)
        if not found:
            raise self._damaged(oid)
        return found[1]

    def _object(self, name: str, kind: str, limit: int = BLOB_LIMIT) -> tuple[str, bytes | None] | None:
        self._reader = self._reader or self._git.start("cat-file", "--batch")
        requests, answers = pipe(self._reader.stdin), pipe(self._reader.stdout)
        with contextlib.suppress(BrokenPipeError):
            os.write(requests.fileno(), name.encode() + b"\n")
        header = answers.readline().split()
        if len(header) == 2:
            return None
        if len(header) == 3 and int(header[2]) > limit:
            self._stop_reader()
            return header[0].decode(), None
        if len(header) == 3:
            data = answers.read(int(header[2]))
            if answers.read(1) == b"\n":
                return (header[0].decode(), data) if header[1].decode() == kind else None
        self._stop_reader()
        raise self._damaged(name)

    def add(self, data: bytes) -> str:
        self._marks += 1
        self._feed(b"blob\nmark :%d\ndata %d\n" % (self._marks, len(data)), data)
        return f":{self._marks}"

    def _feed(self, *pieces: bytes) -> None:
        self._writer = self._writer or Importer(self._git)
        if not self._writer.feed(pieces):
            self._finish_import()

    def _finish_import(self) -> str:
        assert self._writer
        importer, self._writer = self._writer, None
        writer = importer.process
        output, errors = importer.finish()
        if writer.returncode:
            self._sweep()
            complaint = summarise(errors) or "File too large"
            raise self._no_room() if NO_ROOM.search(complaint) else self._damaged(complaint)
        return output.decode().strip()

    def commit(self, parent: str | None, changes: Mapping[str, Entry | None], message: str, *, orphan: bool) -> str:
        self._clear_stale_locks()
        self._marks += 1
        lines = [
            f"reset {_DRAFT}\ncommit {_DRAFT}\nmark :{self._marks}",
            f"committer {self._author} <ccsync@localhost> {int(time.time())} +0000",
            f"data {len(message.encode())}\n{message}",
            *([f'M 040000 {self.root(parent)} ""' if orphan else f"from {parent}"] if parent else []),
            *(
                f"M {new.mode} {new.oid} {_quote(path)}" if new else f"D {_quote(path)}"
                for path, new in changes.items()
            ),
            f"\nget-mark :{self._marks}\ndone\n",
        ]
        self._feed("\n".join(lines).encode("utf-8", "surrogateescape"))
        return self._finish_import()

    def pack(self, base: str | None, tip: str, *options: str) -> Generator[bytes, None, None]:
        """What `tip` has over `base`, as a pack that needs no other."""
        with self._git.start("pack-objects", "--revs", "--stdout", "--delta-base-offset", "-q", *options) as process:
            with contextlib.suppress(BrokenPipeError), pipe(process.stdin) as request:
                request.write((f"{tip}\n^{base}\n" if base else f"{tip}\n").encode())
            yield from iter(lambda: pipe(process.stdout).read(1 << 20), b"")
            errors = pipe(process.stderr).read()
        if process.returncode:
            raise self._damaged(summarise(errors))

    def unpack(self, start: bytes, rest: Iterable[bytes]) -> None:
        """Take in a pack, whose header is in `start`."""
        self._stop_reader()
        self._sweep()
        # As in git's own fetch: a pack file for every turn would slow all reading down.
        loose = int.from_bytes(start[8:12], "big") < _FEW_OBJECTS and len(start) < 1 << 20
        process = self._git.start(*(("unpack-objects", "-q") if loose else ("index-pack", "--stdin")))
        try:
            with contextlib.suppress(BrokenPipeError):
                pipe(process.stdin).writelines(itertools.chain([start], rest))
        finally:
            _, errors = process.communicate()
            self._sweep()
        if process.returncode:
            complaint = summarise(errors) or "File too large"
            raise self._no_room() if NO_ROOM.search(complaint) else self._damaged(complaint)

    def _no_room(self) -> Failure:
        return Failure(no_room(self._git.directory))

    def _damaged(self, reason: str) -> CacheDamaged:
        return CacheDamaged(
            Text("Git cannot read the vault: {reason}. Run `git fsck` in the remote repository.", reason=reason)
        )

    def descends(self, commit: str, ancestor: str) -> bool:
        return commit == ancestor or self._git.run("merge-base", "--is-ancestor", ancestor, commit).status == 0

    def tidy(self) -> None:
        self.close()
        self._clear_stale_locks()
        files.remove(self._path(_DRAFT))
        self._sweep()
        for words in (("repack", "-a", "-d", "-q", "-n", "--no-write-bitmap-index"), ("prune", "--expire=now")):
            if (done := self._git.run(*words)).status:
                raise self._no_room() if NO_ROOM.search(done.complaint) else self._damaged(done.complaint)

    def reset(self, *, other_hash: bool = False) -> None:
        self.close()
        sha256 = os.path.isfile(self._path("config")) and _SHA256 in files.read(self._path("config"))
        files.remove(self._path("HEAD"))
        files.remove(self._path(TIP))
        files.remove_tree(self._git.directory)
        create_bare(self._git.directory, sha256=sha256 != other_hash)

    def _sweep(self) -> None:
        """Remove what an import that did not finish has left."""
        for entry in files.entries(self._git.directory) + files.entries(self._path("objects/pack")):
            if entry.name.startswith(("fast_import_crash_", "tmp_")):
                files.remove(entry.path)

    def _stop_reader(self) -> None:
        _stop(self._reader)
        self._reader = None

    def close(self) -> None:
        self._stop_reading_ahead()
        self._stop_reader()
        if self._writer:
            self._writer.process.kill()
            self._writer.finish()
            self._writer = None
            self._sweep()


def _stop(process: subprocess.Popen[bytes] | None) -> None:
    if process:
        with contextlib.suppress(OSError), process:
            process.kill()


def _quote(path: str) -> str:
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
