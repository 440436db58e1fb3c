"""A checkout's files as they lie on the disk, whatever git says of them."""

from __future__ import annotations

import functools
import hashlib
import os
import re
import stat
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping

from ccsync.kinds.work.git_status import facts
from ccsync.kinds.work.repo import Blob, Repo, hash_of, oid_of
from ccsync.rules import paths
from ccsync.support import files, system


def above(name: str) -> list[str]:
    return [name[: slash.start()] for slash in re.finditer("/", name)]


def is_behind_link(repo: Repo, name: str) -> bool:
    return any(system.is_link(repo.path(folder)) for folder in above(name))


def in_the_way(repo: Repo, name: str) -> Iterator[str]:
    """The files and links that must go before a new file can have that name."""
    for each in (*above(name), name):
        if system.is_link(repo.path(each)) or (os.path.exists(repo.path(each)) and not os.path.isdir(repo.path(each))):
            yield each
            return
    for entry in files.entries(repo.path(name)):
        yield from in_the_way(repo, f"{name}/{entry.name}")


def oid_on_disk(repo: Repo, name: str, like: Blob) -> str:
    return "" if is_behind_link(repo, name) else oid_of_file(repo.path(name), like)


def oid_of_file(path: str, like: Blob) -> str:
    """The id that git would give its very bytes, by the hash that `like` uses. Empty if no file is there."""
    size, _, mode, _ = facts(path) or [0, 0, stat.S_IFDIR, 0]
    if stat.S_ISDIR(mode):
        return ""
    content: Iterable[bytes] = files.blocks(path) if stat.S_ISREG(mode) else [b"no file"]
    if stat.S_ISLNK(mode):
        content = [target := os.fsencode(os.readlink(path))]
        size = len(target)
    digest = hashlib.new(hash_of(oid_of(like)), b"blob %d\0" % size)
    for block in content:
        digest.update(block)
    return digest.hexdigest()


def oids_on_disk(repo: Repo, like: Mapping[str, Blob]) -> dict[str, str]:
    """Where the disk ignores case, a file that is being renamed by case answers only to its own spelling."""
    spellings = Counter(paths.fold(repo.machine.os, name) for name in like)
    twins = {name for name in like if spellings[paths.fold(repo.machine.os, name)] > 1}
    misspelled = twins - _spelled_so(repo, twins)
    return {name: "" if name in misspelled else oid_on_disk(repo, name, blob) for name, blob in like.items()}


def _spelled_so(repo: Repo, names: Iterable[str]) -> set[str]:
    @functools.cache
    def entries(folder: str) -> set[str]:
        return {_composed(entry.name) for entry in files.entries(repo.path(folder))}

    steps = {name: [each.rpartition("/") for each in (*above(name), name)] for name in names}
    return {name for name in steps if all(_composed(last) in entries(folder) for folder, _, last in steps[name])}


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def holding(repo: Repo, wanted: Mapping[str, Blob]) -> Collection[str]:
    """Those of the files that hold what is wanted of them, apart from this machine's line ends."""
    there = (name for name in wanted if os.path.isfile(repo.path(name)) and not is_behind_link(repo, name))
    hashed = repo.hashed({name: wanted[name] for name in _spelled_so(repo, there)}, keep=False)
    return {name for name, blob in hashed.items() if blob == wanted[name]}
