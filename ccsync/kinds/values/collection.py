"""What a kind of data must say about itself to be synced as named values."""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from enum import Enum

from ccsync.kinds.context import Context
from ccsync.kinds.values.stored_values import Stored, StoredValues, Value, digest
from ccsync.privacy.masking import placeholders
from ccsync.rules.threeway import Base
from ccsync.support import files
from ccsync.support.notices import Item
from ccsync.support.text import Text


class Reach(Enum):
    """Whether a value is for this machine."""

    HERE = "here"
    ELSEWHERE = "elsewhere"
    UNSYNCED = "unsynced"
    AWAY = "away"
    """For other machines, but it can be written here: it is sent, and then leaves."""


HERE, ELSEWHERE, UNSYNCED, AWAY = Reach
MANY, _MOST = 3, 0.6


def is_mass_loss(had: Iterable[str], has: Iterable[str]) -> bool:
    """Whether so much went at once that it looks like an accident."""
    before = set(had)
    return len(before.difference(has)) >= max(MANY, _MOST * len(before))


class Collection(ABC):
    """A method that raises `ItemFailure` or `OSError` for a name leaves that name alone, and has it reported."""

    kind: str
    asks = False
    """Whether two different changes are the user's to settle. Otherwise the local one wins."""
    stable_names = False
    """Whether a name that neither side had at the last sync must be the user's doing, and not, say, a bind's."""

    shares_a_file = False
    switches: tuple[str, ...] = ()
    """The keys of `ccsync config` that must be on for it to sync."""

    def __init__(self, context: Context, identifier: str, in_vault: StoredValues) -> None:
        self.context, self.machine, self.id, self.in_vault = context, context.machine, identifier, in_vault

    @abstractmethod
    def signature(self) -> Iterable[object]:
        """Cheap facts of the local side. While they and the vault stay the same, there is nothing to do."""

    @abstractmethod
    def scan(self, bases: Mapping[str, Base]) -> Iterable[str]:
        """The names that are here. It is called before any method below."""

    @abstractmethod
    def read(self, name: str) -> Value | None: ...

    @abstractmethod
    def write(self, name: str, value: Value | None, expected: Value | None) -> None:
        """Set or remove the value, unless it is no longer `expected`."""

    def writing(self) -> contextlib.AbstractContextManager[object]:
        """Around several writes, which then need not be on the disk until it ends."""
        return contextlib.nullcontext()

    @abstractmethod
    def path(self, name: str) -> str:
        """The file that holds the value, or would."""

    @abstractmethod
    def scope(self, name: str) -> list[str]: ...

    def reach(self, name: str) -> Reach:
        return HERE

    def pack(self, name: str, value: Value) -> Value:
        return value

    def render(self, name: str, stored: Stored, local: Value | None) -> Value | None:
        return stored.value

    def comparable(self, value: Value | None) -> Value | None:
        """The value without what is no difference."""
        return value

    def secrets_in(self, name: str, value: Value | None) -> set[bytes]:
        """What the vault never gets of a value: each text that is masked, and the name of each placeholder."""
        if value is None:
            return set()
        is_json = not isinstance(value.content, bytes)
        data = files.encode_json(value.content, None) if is_json else value.content
        masked = {data[start:end] for start, end, _ in self.context.masker.find(data, in_json=is_json)}
        names = placeholders.PLACEHOLDER.findall(self.show(self.pack(name, value))) if is_json else ()
        return masked | {each.encode() for each in names if f"${{{each}}}".encode() not in data}

    def masks_a_secret(self, arriving: Value, local: Value) -> bool:
        """Whether writing it would put a mask in place of a real value."""
        return False

    def merge(self, name: str, mine: Value, theirs: Value) -> Value | None:
        """One value that holds both packed ones, if there is such a thing."""
        return None

    def admit(self, name: str, value: Value) -> None:  # noqa: B027
        """Raises if the value must not be written on this machine."""

    def admit_removal(self, name: str, *, leaving: bool) -> None:  # noqa: B027
        """Raises if this machine cannot do without the value yet. If `leaving`, it is for others."""

    def is_read_only(self, name: str) -> bool:
        return files.is_read_only(self.path(name))

    def on_arrival(self, name: str, value: Value) -> Text | None:
        """What the user must know of a value that was just written."""
        return None

    def notes(self, name: str) -> files.Json:
        """What the vault's record should say of a value, besides its history."""
        return {}

    def remark(self, name: str, stored: Stored) -> Text | None:
        """What still needs the user, though the value is in sync."""
        return None

    def lost_with(self, name: str) -> str | None:
        """The folder or file that is missing or empty, if that is why `name` is not here."""
        return None

    def link_above(self, name: str) -> str | None:
        """The linked folder that it lies in. What a link leads to has other uses, and nothing is deleted there."""
        return None

    def caution(self, name: str) -> Text | None:
        """What the user must know of a value that does not sync."""
        return None

    def runs_code(self, name: str, value: Value) -> bool:
        return False

    def widens(self, name: str, value: Value | None) -> bool:
        """Whether writing that value, or removing this one, may let more happen unasked."""
        return False

    def needs_approval(self, name: str, value: Value) -> bool:
        return self.runs_code(name, value) or self.widens(name, value)

    def awaited_mark(self, name: str, value: Value | None) -> str | None:
        """Whoever writes to the vault can name any author, so this machine's own name counts for nothing."""
        approvals = self.context.approvals
        if not (approvals.are_needed and (self.needs_approval(name, value) if value else self.widens(name, None))):
            return None
        return approvals.lacking(self.id, name, digest(value) if value else str(self.in_vault.get(name).revision))

    def withdraw(self, name: str) -> None:  # noqa: B027
        """The vault's value will not be written by this pull."""

    def show(self, packed: Value | None) -> str:
        content = packed.content if packed else b""
        return (content if isinstance(content, bytes) else files.encode_json(content)).decode("utf-8", "replace")

    def label(self, name: str) -> str:
        """What the user calls it."""
        return name

    def item(self, name: str) -> Item:
        return Item(self.kind, self.label(name))
