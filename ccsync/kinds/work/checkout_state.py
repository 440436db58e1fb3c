"""What one checkout holds: its branch, its commit and its changes."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Container, Mapping
from typing import NamedTuple

from ccsync.kinds.work.repo import Blob, oid_of
from ccsync.rules import names, paths
from ccsync.support.patterns import lazy

_GIT_FOLDER = lazy(r"(\.git|git~1)[. ]*(:.*)?", re.I | re.S)

Seen = dict[str, tuple[int, str]]
"""For each checkout that a state grew from, itself included: the number and digest of its last state that did."""


def covers(places: Container[str], name: str) -> bool:
    """Whether `name` is one of these files, or lies in one of these folders, which end in a slash."""
    return name in places or any(name[: slash.end()] in places for slash in re.finditer("/", name))


class Change(NamedTuple):
    """One file in HEAD, in the index and on the disk."""

    committed: Blob
    staged: Blob
    present: Blob

    @property
    def only_staged(self) -> Blob:
        """A version that is neither in HEAD nor on the disk."""
        return "" if self.staged in (self.committed, self.present) else self.staged

    @property
    def is_real(self) -> bool:
        return not self.committed == self.staged == self.present


class State(NamedTuple):
    """What a checkout holds. Each file that is not in `changes` is as in `head`."""

    branch: str
    head: str
    changes: Mapping[str, Change]


def oids_in(changes: Mapping[str, Change]) -> set[str]:
    """Those that HEAD may lack."""
    return {oid_of(each) for change in changes.values() for each in change[1:] if each not in ("", change.committed)}


def digest_of(head: str, changes: Mapping[str, Change]) -> str:
    """Merely staging a file makes no other state."""
    content = (f"{name} {each.present} {each.only_staged}" for name, each in sorted(changes.items()) if each.is_real)
    return names.digest([head, *content])[:16]


def is_safe(name: str) -> bool:
    visible = "".join(letter for letter in name if unicodedata.category(letter) != "Cf")
    return paths.is_safe("linux", name) and not any(map(_GIT_FOLDER.fullmatch, re.split(r"[/\\]", visible)))
