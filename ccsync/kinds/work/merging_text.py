"""The three-way merge of one file's text."""

from __future__ import annotations

from typing import NamedTuple

from ccsync.kinds.work.repo import Blob, Repo, oid_of
from ccsync.support import files


class Merged(NamedTuple):
    blob: Blob
    is_clean: bool


def merged(repo: Repo, old: Blob, mine: Blob, theirs: Blob, other_machine: str = "") -> Merged | None:
    """None where no markers can stand."""
    if not (mine.startswith("100") and theirs.startswith("100")):
        return None
    sides = (mine, old if old.startswith("100") else "", theirs)
    objects = repo.read([oid_of(side) for side in sides if side])
    contents = [objects[oid_of(side)].data if side else b"" for side in sides]
    if any(b"\0" in content for content in contents):
        return None
    paths = [repo.temporary() for _ in sides]
    for path, content in zip(paths, contents):
        files.write(path, [content], durable=False)
    labels = ("-L", repo.machine.id, "-L", "base", "-L", other_machine)
    is_clean = repo.run("merge-file", *labels, *paths).status == 0
    oid = repo.words("hash-object", "-w", "--no-filters", paths[0])[0]
    return Merged(f"{(theirs if mine[:6] == old[:6] else mine)[:6]} {oid}", is_clean)
