"""Git in one of the user's checkouts, with their configuration and none of their hooks."""

from __future__ import annotations

import contextlib
import hashlib
import io
import os
import zlib
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from ccsync.local.audience import NOBODY, Audience
from ccsync.local.machine import Machine
from ccsync.projects import checkout
from ccsync.projects.checkout import Checkout
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.text import Text
from ccsync.support.typed import NamedTuple
from ccsync.vault.git.process import Git, summarise

Blob = str
"""A mode and an oid, as in `100644 e69de…`, or empty for no file."""
LINK, SUBMODULE = "120000", "160000"
_PACK_TYPES = {"commit": 1, "tree": 2, "blob": 3}
_BUSY_SIGNS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG", "rebase-merge", "rebase-apply")


class GitObject(NamedTuple):
    type: str
    data: bytes


def oid_of(blob: Blob) -> str:
    return blob.partition(" ")[2]


def name_of(path: bytes) -> str:
    return path.decode("utf-8", "surrogateescape")


def listing(lines: Iterable[str], end: str = "\0") -> bytes:
    return "".join(line + end for line in lines).encode("utf-8", "surrogateescape")


class UsersGit(Git):
    """It runs in `directory`, and finds its repository from there."""

    settings = {  # noqa: RUF012
        "core.hooksPath": os.devnull,
        "core.splitIndex": "false",
        "core.safecrlf": "false",
        "core.protectNTFS": "true",
        "core.protectHFS": "true",
        "core.quotePath": "false",
        "gc.auto": "0",
        "maintenance.auto": "false",
    }

    def where(self) -> tuple[list[str], str]:
        return ["--no-optional-locks"], self.directory


class Repo(UsersGit):
    """New objects and indexes go into a scratch folder, so that nothing of the user's changes but through `direct`."""

    def __init__(self, machine: Machine, found: Checkout, cleanup: contextlib.ExitStack, audience: Audience) -> None:
        super().__init__(machine.on_disk(found.root), attended=audience.can_answer, patience=20)
        self.machine, self.checkout, self._cleanup, self._count = machine, found, cleanup, 0

    @cached_property
    def _scratch(self) -> str:
        return self._cleanup.enter_context(files.scratch(self.machine.state("cache", "scratch")))

    @cached_property
    def _objects(self) -> str:
        own, users = (
            os.path.abspath(os.path.join(each, "objects")) for each in (self._scratch, self.checkout.common_dir)
        )
        files.write(os.path.join(own, "info", "alternates"), [os.fsencode(users)], durable=False)
        return own

    @classmethod
    @contextlib.contextmanager
    def opened(cls, machine: Machine, root: str, audience: Audience = NOBODY) -> Iterator[Repo]:
        found = checkout.at(machine, root)
        if found is None:
            raise ItemFailure(Text("{path} is no git checkout.", path=root))
        with contextlib.ExitStack() as cleanup:
            yield cls(machine, found, cleanup, audience)

    def path(self, name: str) -> str:
        return os.path.join(self.directory, *name.rstrip("/").split("/"))

    def temporary(self) -> str:
        self._count += 1
        return os.path.join(self._scratch, str(self._count))

    def direct(self, *words: str, feed: bytes = b"", fine: Container[int] = (0,), **variables: str) -> bytes:
        """Runs a command on the user's own repository."""
        with self.start(*words, GIT_CEILING_DIRECTORIES=os.path.dirname(self.directory), **variables) as process:
            output, errors = process.communicate(feed)
        if process.returncode not in fine:
            reason = summarise(errors) or words[0]
            raise ItemFailure(Text("Git failed in {path}: {reason}.", path=self.directory, reason=reason))
        return output

    def look(self, *words: str, feed: bytes = b"", fine: Container[int] = (0,), **variables: str) -> bytes:
        return self.direct(*words, feed=feed, fine=fine, GIT_OBJECT_DIRECTORY=self._objects, **variables)

    def listed(self, *words: str) -> list[str]:
        """For a command that only reads."""
        return name_of(self.direct(*words)).split("\0")[:-1]

    def words(self, *words: str) -> list[str]:
        """Empty if git answers no."""
        return name_of(self.look(*words, fine=(0, 1))).split()

    def names(self, *words: str, feed: bytes = b"", **variables: str) -> list[str]:
        return name_of(self.look(*words, feed=feed, fine=(0, 1), **variables)).split("\0")[:-1]

    def commit_of(self, revision: str) -> str:
        return "".join(self.words("rev-parse", "--quiet", "--verify", revision + "^{commit}"))

    def descends(self, commit: str, ancestor: str) -> bool:
        """Everything descends from no commit at all."""
        return ancestor in ("", commit) or (bool(commit) and self.words("merge-base", commit, ancestor) == [ancestor])

    def remote_url(self) -> str:
        """Of `origin`, or else of the first remote."""
        found = self.names("config", "-z", "--get-regexp", r"^remote\..*\.url$")
        urls = dict(each.partition("\n")[::2] for each in found)
        return urls.get("remote.origin.url") or next(iter(urls.values()), "")

    def is_mid_operation(self) -> bool:
        return any(os.path.exists(os.path.join(self.checkout.git_dir, sign)) for sign in _BUSY_SIGNS)

    def sizes(self, oids: Iterable[str]) -> dict[str, int]:
        """Those that are missing are left out."""
        rows = map(str.split, self.look("cat-file", "--batch-check", feed=listing(oids, "\n")).decode().splitlines())
        return {row[0]: int(row[2]) for row in rows if len(row) == 3}

    def read(self, oids: Sequence[str]) -> dict[str, GitObject]:
        stream, found = io.BytesIO(self.look("cat-file", "--batch", feed=listing(oids, "\n")) if oids else b""), {}
        for header in iter(stream.readline, b""):
            oid, kind, *size = header.decode().split()
            if not size:
                raise ItemFailure(Text("Git failed in {path}: {reason}.", path=self.directory, reason=f"{oid} {kind}"))
            found[oid] = GitObject(kind, stream.read(int(size[0]) + 1)[:-1])
        return found

    def take_in(self, objects: Sequence[GitObject]) -> None:
        """Git checks each, and refuses a tree that names `..` or `.git`."""
        pack = bytearray(b"PACK" + (2).to_bytes(4, "big") + len(objects).to_bytes(4, "big"))
        for kind, data in objects:
            byte, size = _PACK_TYPES[kind] << 4 | len(data) & 15, len(data) >> 4
            while size:
                pack.append(byte | 128)
                byte, size = size & 127, size >> 7
            pack += bytes([byte]) + zlib.compress(data, 1)
        checksum = hashlib.new(self.words("rev-parse", "--show-object-format")[0], pack).digest()
        self.look("unpack-objects", "-q", "--strict", feed=bytes(pack) + checksum)

    def new_objects(self, *more: str) -> bytes:
        """A pack of all that was made or taken in, and of `more`."""
        folders = (entry for entry in files.entries(self._objects) if len(entry.name) == 2)
        oids = [folder.name + entry.name for folder in folders for entry in files.entries(folder.path)]
        return self.look("pack-objects", "--stdout", "-q", "--window=0", feed=listing({*oids, *more}, "\n"))

    def index(self, tree: str, entries: Mapping[str, Blob]) -> str:
        """A private index of that tree, with these files set or removed."""
        index = self.temporary()
        if tree:
            self.look("read-tree", "--no-sparse-checkout", tree, GIT_INDEX_FILE=index)
        if entries:
            nothing = "0 " + "0" * (len(tree) or 40)
            ordered = sorted((each for each in entries.items() if tree or each[1]), key=lambda each: bool(each[1]))
            lines = listing(f"{blob or nothing}\t{name}" for name, blob in ordered)
            self.look("update-index", "-z", "--index-info", feed=lines, GIT_INDEX_FILE=index)
        return index

    def tree(self, start: str, entries: Mapping[str, Blob]) -> str:
        if start and not entries:
            return self.words("rev-parse", start + "^{tree}")[0]
        return self.look("write-tree", GIT_INDEX_FILE=self.index(start, entries)).decode().strip()

    def differences(self, old: str, new: str) -> dict[str, tuple[Blob, Blob]]:
        """Between two trees."""
        fields = self.names("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new)
        rows = ((name, about[1:].split()) for about, name in zip(fields[::2], fields[1::2]))
        return {name: (blob(row[0], row[2]), blob(row[1], row[3])) for name, row in rows}


def blob(mode: str, oid: str) -> Blob:
    return f"{mode} {oid}" if int(mode) else ""
