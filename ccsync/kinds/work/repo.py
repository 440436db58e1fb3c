"""Git in one of the user's checkouts, with their configuration and none of their hooks."""

from __future__ import annotations

import contextlib
import hashlib
import io
import os
import re
import subprocess
import zlib
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from ccsync.local.audience import NOBODY, Audience
from ccsync.local.machine import Machine
from ccsync.projects import checkout
from ccsync.projects.checkout import Checkout
from ccsync.support import files, system
from ccsync.support.errors import ChangedMeanwhile, ItemFailure
from ccsync.support.patterns import lazy
from ccsync.support.text import Text
from ccsync.vault.git.process import Git, summarise

Blob = str
"""A mode and an oid, as in `100644 e69de…`, or empty for no file."""
PLAIN, RUNS, LINK, SUBMODULE = "100644", "100755", "120000", "160000"
_SHA256_DIGITS = 64
_PACK_TYPES = {"commit": 1, "tree": 2, "blob": 3}
_UNSEEN = lazy(r"^(?:warning: could not open directory '(.+)'|(?!(?:warning|error|hint): )(.+)): [A-Z][^:\n]*$", re.M)
_BUSY_FILES = ("MERGE_HEAD", "BISECT_LOG", "rebase-merge", "rebase-apply", "sequencer")
_BUSY_REFS = ("CHERRY_PICK_HEAD", "REVERT_HEAD")
"""These are files only where a repository keeps its refs in files."""
_WITHOUT_HOOKS = ("cat-file", "config", "for-each-ref", "ls-files", "rev-list", "status")
"""A turn that has changed nothing runs only these, which write no index and no ref."""


class GitObject(NamedTuple):
    type: str
    data: bytes


class Staged(NamedTuple):
    """An entry of the index."""

    blob: Blob
    is_hidden: bool
    """`git status` is silent on files outside a sparse checkout, and on those that it was told to overlook."""


def oid_of(blob: Blob) -> str:
    return blob.partition(" ")[2]


def hash_of(oid: str) -> str:
    """The name of the hash that made it, as git and `hashlib` both spell it."""
    return "sha256" if len(oid) == _SHA256_DIGITS else "sha1"


def name_of(path: bytes) -> str:
    return path.decode("utf-8", "surrogateescape")


def listing(lines: Iterable[str], end: str = "\0") -> bytes:
    return "".join(line + end for line in lines).encode("utf-8", "surrogateescape")


def mode_of(blob: Blob) -> str:
    return blob.partition(" ")[0]


def identity_of(found: Checkout) -> str:
    """What tells a checkout from a later one at the same path, with nothing written into it.

    It goes by what git makes with a repository or a worktree and then leaves alone. Some disks know no date of birth
    and give a deleted folder's number to the next one, so the date of such a file counts too. A worktree's identity
    begins with that of its main checkout.
    """
    places = [os.path.join(found.common_dir, name) for name in ("objects/info", "description")]
    places.append(os.path.join(found.git_dir, "commondir"))
    born = (
        f"{system.folder_identity(path)} {os.path.isfile(path) and files.stamp(path)[1]};"
        for path in places
        if os.path.exists(path)
    )
    return "".join(born)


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

    def start(self, *words: str, **variables: str) -> subprocess.Popen[bytes]:
        options = () if words[0] in _WITHOUT_HOOKS else self._without_configured_hooks
        return super().start(*options, *words, **variables)

    @cached_property
    def _without_configured_hooks(self) -> list[str]:
        """Git 2.54 and later also take hooks from their configuration, whatever `core.hooksPath` says."""
        with super().start("config", "-z", "--name-only", "--get-regexp", r"^hook\..*\.event$") as process:
            keys = name_of(process.communicate()[0]).split("\0")[:-1]
        return [word for key in keys for word in ("-c", key.removesuffix("event") + "enabled=false")]


class Repo(UsersGit):
    """New objects and indexes go into a scratch folder, so that nothing of the user's changes but through `direct`."""

    def __init__(self, machine: Machine, found: Checkout, cleanup: contextlib.ExitStack, audience: Audience) -> None:
        super().__init__(machine.on_disk(found.root), attended=audience.can_answer, patience=20)
        self.machine, self.checkout, self._cleanup, self._count = machine, found, cleanup, 0
        self.identity = identity_of(found)
        self._differences: dict[tuple[str, str], dict[str, tuple[Blob, Blob]]] = {}

    def start(self, *words: str, **variables: str) -> subprocess.Popen[bytes]:
        if not os.path.isdir(self.directory):
            raise ChangedMeanwhile(self.checkout.root)
        return super().start(*words, **variables)

    def require_same_checkout(self) -> None:
        if identity_of(self.checkout) != self.identity:
            raise ChangedMeanwhile(self.checkout.root)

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
        found = checkout.repository_at(machine, root)
        if found is None:
            raise ItemFailure(Text("{path} is no git checkout.", path=root))
        with contextlib.ExitStack() as cleanup:
            yield cls(machine, found, cleanup, audience)

    def path(self, name: str) -> str:
        return system.long_path(os.path.join(self.directory, *name.rstrip("/").split("/")))

    def inside(self, name: str) -> UsersGit:
        """Git in a submodule."""
        return UsersGit(os.path.join(self.directory, *name.split("/")), attended=self._attended, patience=20)

    def temporary(self) -> str:
        self._count += 1
        return os.path.join(self._scratch, str(self._count))

    def direct(self, *words: str, feed: bytes = b"", fine: Container[int] = (0,), **variables: str) -> bytes:
        """Runs a command on the user's own repository."""
        return self._output_and_warnings(words, feed, fine, variables)[0]

    def _output_and_warnings(
        self, words: Sequence[str], feed: bytes, fine: Container[int], variables: Mapping[str, str]
    ) -> tuple[bytes, bytes]:
        with self.start(*words, GIT_CEILING_DIRECTORIES=os.path.dirname(self.directory), **variables) as process:
            output, errors = process.communicate(feed)
        # Git leaves a name that it dislikes out of an index, and still exits with 0.
        if process.returncode not in fine or b"Ignoring path" in errors:
            reason = summarise(errors) or words[0]
            raise ItemFailure(Text("Git failed in {path}: {reason}.", path=self.directory, reason=reason))
        return output, errors

    def look(self, *words: str, feed: bytes = b"", fine: Container[int] = (0,), **variables: str) -> bytes:
        return self.direct(*words, feed=feed, fine=fine, GIT_OBJECT_DIRECTORY=self._objects, **variables)

    def survey(self, *words: str) -> tuple[list[str], list[str]]:
        """For a command that walks the checkout: what it lists, and the files and folders that it could not look at."""
        output, warnings = self._output_and_warnings(words, b"", (0,), {})
        return name_of(output).split("\0")[:-1], [folder or file for folder, file in _UNSEEN.findall(name_of(warnings))]

    def words(self, *words: str) -> list[str]:
        """Empty if git answers no."""
        return name_of(self.look(*words, fine=(0, 1))).split()

    def names(self, *words: str, feed: bytes = b"", **variables: str) -> list[str]:
        return name_of(self.look(*words, feed=feed, fine=(0, 1), **variables)).split("\0")[:-1]

    def commit_of(self, revision: str) -> str:
        return "".join(self.words("rev-parse", "--quiet", "--verify", revision + "^{commit}"))

    def descends(self, commit: str, ancestor: str) -> bool:
        """Everything descends from no commit at all."""
        return ancestor in ("", commit) or self.common_commit(commit, ancestor) == ancestor

    def common_commit(self, one: str, other: str) -> str:
        """The latest that both descend from, or nothing."""
        return "".join(self.words("merge-base", one, other)) if one and other else ""

    def has_ref_to(self, commit: str) -> bool:
        return bool(self.words("for-each-ref", "--count=1", "--contains", commit))

    def is_on(self, setting: str, *, by_default: bool) -> bool:
        return self.words("config", "--type=bool", f"--default={by_default}", setting) == ["true"]

    def is_mid_operation(self) -> bool:
        signs = {entry.name for entry in files.entries(self.checkout.git_dir)}
        return not signs.isdisjoint((*_BUSY_FILES, *_BUSY_REFS)) or (
            "reftable" in signs and bool(self.resolved(_BUSY_REFS))
        )

    def resolved(self, revisions: Iterable[str]) -> dict[str, str]:
        """The oid of each that names an object of the user's own."""
        asked = list(revisions)
        answers = self.direct("cat-file", "--batch-check=%(objectname)", feed=listing(asked, "\n")) if asked else b""
        return {name: oid for name, oid in zip(asked, name_of(answers).split("\n")) if " " not in oid}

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

    def content(self, blob: Blob) -> bytes:
        """Empty for no file."""
        return self.look("cat-file", "blob", oid_of(blob)) if blob and mode_of(blob) != SUBMODULE else b""

    def bases_of(self, head: str) -> list[str]:
        """The newest commits under `head` that a remote has."""
        found = self.words("rev-list", "--boundary", head, "--not", "--remotes", "--") if head else []
        return [each[1:] for each in found if each[0] == "-"] if found else list(filter(None, [head]))

    def texts_in(self, commits: Sequence[str], texts: Iterable[bytes]) -> set[bytes]:
        """Those whose every line stands in some file of these commits."""
        lines = {text: set(text.splitlines()) - {b""} for text in texts if b"\0" not in text}
        feed = b"\n".join(set[bytes]().union(*lines.values()))
        options = ("-a", "-h", "-o", "-F", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules")
        found = (
            self.look("grep", *options, "-f", "-", *commits, "--", feed=feed, fine=(0, 1)) if commits and feed else b""
        )
        return {text for text, needed in lines.items() if needed and all(line in found for line in needed)}

    def as_in(self, commits: Iterable[str], name: str) -> bytes:
        """The file's content in the first of these that has it. An empty name stands for the index."""
        versions = (self.look("cat-file", "blob", f"{commit}:{name}", fine=(0, 128)) for commit in commits)
        return next(filter(None, versions), b"")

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
        return self.pack({*oids, *more})

    def pack(self, oids: Iterable[str]) -> bytes:
        return self.look("pack-objects", "--stdout", "-q", "--window=0", feed=listing(oids, "\n"))

    def staged(self) -> dict[str, Staged]:
        """All of the user's index."""
        rows = (line.partition("\t") for line in self.names("ls-files", "-z", "--stage", "-v"))
        return {name: Staged(about[2:].rpartition(" ")[0], about[0] != "H") for about, _, name in rows}

    def hashed(self, earlier: Mapping[str, Blob], *, keep: bool) -> dict[str, Blob]:
        """What `git add` would make of these files, had the index the `earlier` entries. `keep` stores the content.

        A file that git cannot read is left out. It fails the whole command, so the rest are found by halving.
        """
        if not earlier:
            return {}
        index = self.index("", earlier)
        adding = (
            "update-index",
            "--add",
            "--remove",
            "--replace",
            *(() if keep else ("--info-only",)),
            "-z",
            "--stdin",
        )
        try:
            self.look("-c", "core.sparseCheckout=false", *adding, feed=listing(earlier), GIT_INDEX_FILE=index)
        except ItemFailure:
            entries = list(earlier.items())
            halves = (entries[: len(entries) // 2], entries[len(entries) // 2 :]) if entries[1:] else ()
            return {name: found for half in halves for name, found in self.hashed(dict(half), keep=keep).items()}
        rows = (line.partition("\t") for line in self.names("ls-files", "-z", "--stage", GIT_INDEX_FILE=index))
        found = {name: about.rpartition(" ")[0] for about, _, name in rows}
        return {name: found.get(name, "") for name in earlier}

    def index(self, tree: str, entries: Mapping[str, Blob]) -> str:
        """A private index of that tree, with these files set or removed."""
        index = self.temporary()
        if tree:
            self.look("read-tree", "--no-sparse-checkout", tree, GIT_INDEX_FILE=index)
        if any(tree or each for each in entries.values()):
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
        """Between two trees or commits, named by their oids. An empty name stands for no files."""
        if old != new and (old, new) not in self._differences:
            sides = (each or self.tree("", {}) for each in (old, new))
            options = ("-r", "-z", "--no-renames", "--ignore-submodules=none")
            fields = name_of(self.look("diff-tree", *options, *sides)).split("\0")[:-1]
            rows = ((name, about[1:].split()) for about, name in zip(fields[::2], fields[1::2]))
            self._differences[old, new] = {name: (blob(row[0], row[2]), blob(row[1], row[3])) for name, row in rows}
        return dict(self._differences.get((old, new), {}))


def blob(mode: str, oid: str) -> Blob:
    return f"{mode} {oid}" if int(mode) else ""
