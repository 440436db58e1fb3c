"""What to do with one named value, from its state here, in the vault, and at the last sync.

Values appear only as digests, empty for none. A value can read differently here and in the vault, because of paths and
secrets, so each side is compared with its own past.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple


class Verdict(Enum):
    REST = auto()
    ADOPT = auto()
    """Both sides are the same."""
    KEEP = auto()
    """The sides differ, and each keeps its own until one of them changes."""
    SEND = auto()
    RECEIVE = auto()
    OVERRULE = auto()
    """Both changed. The local value is sent, and the user is told."""
    CONFLICT = auto()
    """Both changed, and the user must choose."""


REST, ADOPT, KEEP, SEND, RECEIVE, OVERRULE, CONFLICT = Verdict
REMEMBERED = 6
"""How many earlier digests the vault keeps of a value."""
UNKNOWN = "unknown"
"""It stands among the earlier digests for a revision that a rollback has taken away."""


class Here(NamedTuple):
    raw: str
    packed: str
    """As it would be sent."""


class There(NamedTuple):
    digest: str = ""
    rendered: str = ""
    """As it would arrive."""
    revision: int = 0
    """Zero if the vault has never heard of it."""
    previous: tuple[str, ...] = ()
    """The digests before this one, latest first. For a deletion, the first is what was deleted."""
    by_us: bool = False
    knew_us: bool = False
    """Whether this machine had joined when the value was deleted."""


class Base(NamedTuple):
    raw: str
    packed: str
    digest: str
    rendered: str
    revision: int
    agreed: bool
    previous: Sequence[str] = ()
    """The digests before that revision, latest first."""


def base_of(here: Here, there: There, *, agreed: bool) -> Base:
    return Base(*here, there.digest, there.rendered, there.revision, agreed, there.previous[:REMEMBERED])


def grew_from(there: There, base: Base) -> bool:
    """After a rollback it may not have. What lies further back than the vault remembers is taken on trust."""
    history, changes = (there.digest, *there.previous), there.revision - base.revision
    return changes >= len(history) or (changes >= 0 and (base.digest in history or history[changes] == UNKNOWN))


def _digest_at(base: Base, revision: int) -> str:
    history = (base.digest, *base.previous)
    return history[base.revision - revision] if 0 <= base.revision - revision < len(history) else UNKNOWN


def next_version(here: Here, there: There, base: Base | None) -> tuple[int, tuple[str, ...]]:
    """Returns the revision and the earlier digests with which a value is sent.

    What is sent again after a rollback keeps its revision, so that a machine with a later one still wins.
    """
    revision = max(there.revision + 1, base.revision + (base.raw != here.raw) if base else 0)
    skipped = range(revision - 1, there.revision, -1)[:REMEMBERED]
    lost = (_digest_at(base, number) if base else UNKNOWN for number in skipped)
    return revision, (*lost, there.digest, *there.previous) if there.revision else ()


def decide(here: Here, there: There, base: Base | None, *, asks: bool) -> Verdict:
    """`asks` is for files, whose differences are the user's to settle. To send or receive no value is to delete."""
    if base and (here.raw, there.digest, there.revision) == (base.raw, base.digest, base.revision):
        return _after_a_bind(here, there, base)
    if here.raw == there.rendered or here.packed == there.digest:
        return ADOPT
    if not there.revision:
        return SEND
    if base is None:
        return _on_joining(here, there, asks)
    if there.revision < base.revision:
        return _after_a_rollback(here, there, base, asks)
    # A kill can come between writing a value and remembering it.
    caught_up = here.packed in there.previous[: max(0, there.revision - base.revision - 1)] and bool(here.raw)
    mine = here.raw != base.raw and here.packed != base.packed and not caught_up
    theirs = there.digest != base.digest or (caught_up and here.raw != base.raw)
    if theirs and (there.revision == base.revision or (asks and not grew_from(there, base))):
        mine = True  # The vault was rolled back, and has since taken other changes in place of the one we had.
    if not (mine or theirs):
        return ADOPT if base.agreed else KEEP
    if not here.raw:
        return SEND if base.agreed and not theirs else RECEIVE
    if not there.digest:
        return SEND if mine else RECEIVE if base.agreed else KEEP
    if asks and (not base.agreed or (mine and theirs)):
        return CONFLICT
    return RECEIVE if not mine else OVERRULE if theirs else SEND


def _after_a_rollback(here: Here, there: There, base: Base, asks: bool) -> Verdict:
    """The vault has an earlier revision than this machine had. Another machine may have made it since the rollback."""
    if not base.agreed:
        return KEEP
    is_ancestor = there.digest in (base.digest, *base.previous) or _digest_at(base, there.revision) == UNKNOWN
    if is_ancestor or not (asks and there.digest):
        return SEND
    return CONFLICT if here.raw else RECEIVE


def _on_joining(here: Here, there: There, asks: bool) -> Verdict:
    if not here.raw:
        return RECEIVE
    if there.digest and asks:
        return RECEIVE if here.packed in there.previous else CONFLICT  # It may be an earlier version, untouched.
    if there.digest:
        return KEEP
    if here.packed not in there.previous:
        return SEND
    return RECEIVE if there.knew_us else KEEP


def _after_a_bind(here: Here, there: There, base: Base) -> Verdict:
    """Nothing was edited, but a path may now stand for another token, or a token for another path."""
    if base.agreed and here.raw:
        if there.by_us and here.packed not in (base.packed, there.digest):
            return SEND
        if there.rendered not in (base.rendered, here.raw):
            return RECEIVE
    return REST
