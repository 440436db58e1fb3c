"""One space's facts in one folder. They sync as any files do, but stay only where they apply."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from ccsync.claude import facts, memory_index
from ccsync.kinds.context import Context
from ccsync.kinds.memory.folders import ROOT
from ccsync.kinds.sessions import footprint
from ccsync.kinds.sessions.ignoring import Ignoring
from ccsync.kinds.sessions.inventory import local_copies
from ccsync.kinds.values.collection import AWAY, HERE, UNSYNCED, Reach, is_mass_loss
from ccsync.kinds.values.file_collection import FileCollection
from ccsync.kinds.values.file_collection import facts as facts_of
from ccsync.kinds.values.stored_values import Stored, StoredFiles, Value
from ccsync.privacy.masking import masks
from ccsync.projects import machines
from ccsync.rules import paths, scopes
from ccsync.rules.threeway import Base
from ccsync.support import files, system
from ccsync.support.errors import ItemFailure
from ccsync.support.shapes import mapping
from ccsync.support.text import Text
from ccsync.vault.store import BLOB_LIMIT, Snapshot

KIND, INDEX_FILE = "fact", ".index.json"


def is_fact_name(name: str) -> bool:
    """A folder that `autoMemoryDirectory` names may hold anything, so only notes travel."""
    hidden = any(part.startswith(".") for part in name.split("/"))
    return (
        not hidden
        and name.lower() != memory_index.NAME.lower()
        and bool(re.search(r"(?i)\.(md|txt|json|ya?ml)$", name))
    )


def require_text(data: bytes) -> None:
    if b"\0" in data:
        raise ItemFailure(Text("It is not UTF-8 text, so Claude Code cannot read it either. Save it as UTF-8."))


def without_local_facts(vault: Snapshot, space: str) -> dict[str, bytes | None]:
    """The vault's files without the facts of scope `local` that release 1.0.0 sends."""
    in_vault, path = StoredFiles(vault, f"{ROOT}/{space}", (INDEX_FILE,)), f"{ROOT}/{space}/{INDEX_FILE}"
    values = {name: in_vault.get(name).value for name in in_vault.names()}
    local = [
        name for name, value in values.items() if value and facts.is_local(value.content.decode("utf-8", "replace"))
    ]
    index = vault.json(path, BLOB_LIMIT) if local else None
    if index is None:
        return in_vault.without(local)
    lines = {name: line for name, line in mapping(index.get("lines")).items() if name not in local}
    return {**in_vault.without(local), path: files.encode_json({**index, "lines": lines})}


class FactReading(NamedTuple):
    terms: list[str]
    applies: bool
    fault: str | None
    """What is wrong with the scope. Such a fact stays on the machine that wrote it."""


class Facts(FileCollection):
    kind = KIND

    def __init__(
        self,
        context: Context,
        folder: str,
        space: str,
        owner: Callable[[str], Facts],
        present: Callable[[], Mapping[str, str]],
        twins: Sequence[str],
    ) -> None:
        """A folder can hold several spaces. `owner` says whose a file name is there.

        `twins` are this machine's other folders for the same project, such as the one from before a move.
        """
        super().__init__(context, f"{space} in {folder}", StoredFiles(context.vault, f"{ROOT}/{space}", (INDEX_FILE,)))
        self.folder, self.space, self._owner, self._present = folder, space, owner, present
        self.twins = twins
        self._spellings: dict[str, str] = {}
        self._accident = False

    @cached_property
    def _machines(self) -> list[str]:
        return [self.machine.id, *(machine.id for machine in machines.known(self.context.vault))]

    def signature(self) -> Iterable[object]:
        return [(name, facts_of(path)) for name, path in self._present().items()]

    def scan(self, bases: Mapping[str, Base]) -> Iterable[str]:
        own = [name for name in self._present() if self._owner(name) is self]
        arriving = [name for name in self.in_vault.names() if self.in_vault.has(name) and name not in bases]
        order = sorted(own, key=lambda name: not self.in_vault.has(name)) + arriving
        self._spellings = {paths.fold("darwin", name): name for name in reversed(order)}
        self._accident = is_mass_loss((name for name, base in bases.items() if base.raw), own)
        return own

    def path(self, name: str) -> str:
        return os.path.join(self.folder, *name.split("/"))

    def label(self, name: str) -> str:
        return f"{self.space}/{name}"

    def reading(self, value: Value, author: str) -> FactReading:
        text = value.content.decode("utf-8", "replace")
        if facts.is_local(text):
            return FactReading([scopes.LOCAL], author == self.machine.id, None)
        try:
            terms = facts.scope(text)
        except ValueError as unreadable:
            return FactReading([], author == self.machine.id, str(unreadable))
        applies = scopes.applies(terms, self.machine.id, self.machine.os)
        if unknown := scopes.unknown_machines(terms, self._machines):
            named = self.machine.id in terms and applies
            return FactReading(terms, named or author == self.machine.id, unknown[0])
        return FactReading(terms, applies, None)

    def current(self, name: str) -> tuple[Value | None, FactReading | None]:
        """The fact as this machine has it, or else as the vault has."""
        stored = self.in_vault.get(name)
        local = self.read(name) if self._owner(name) is self else None
        value = local or self.render(name, stored, None)
        return value, value and self.reading(value, self.machine.id if local else stored.machine)

    def scope(self, name: str) -> list[str]:
        reading = self.current(name)[1]
        return [scopes.LOCAL] if self._is_from_a_private_session(name) else reading.terms if reading else []

    def _is_from_a_private_session(self, name: str) -> bool:
        """The client notes in a fact which session made it. One that the vault has already goes on syncing."""
        context, privacy = self.context, self.context.privacy
        value = (
            self.read(name) if (privacy.sessions or privacy.limits_projects) and not self.in_vault.has(name) else None
        )
        origin = facts.origin(value.content.decode("utf-8", "replace")) if value else ""
        return bool(origin) and (footprint.is_known_to_stay(context, origin) or self._ignoring.covers(origin))

    @cached_property
    def _ignoring(self) -> Ignoring:
        return Ignoring(self.context, local_copies(self.machine))

    def reach(self, name: str) -> Reach:
        if not is_fact_name(name):
            return UNSYNCED
        self.check_name(name, self._spellings if self.in_vault.has(name) or name in self._present() else {})
        if scopes.LOCAL in self.scope(name):
            return UNSYNCED
        stored = self.in_vault.get(name)
        if (owner := self._owner(name)) is not self:
            if stored.value and self.comparable(self.render(name, stored, None)) != self.comparable(
                owner.current(name)[0]
            ):
                text = Text(
                    "{other} has the same file name and shares its folder. Rename one.", other=owner.label(name)
                )
                raise ItemFailure(text)
            return UNSYNCED
        return AWAY if stored.value and not self.reading(stored.value, stored.machine).applies else HERE

    def link_above(self, name: str) -> str | None:
        return self.folder if system.is_link(self.folder) else super().link_above(name)

    def remark(self, name: str, stored: Stored) -> Text | None:
        fault = self.reading(stored.value, stored.machine).fault if stored.value else None
        if fault is None:
            return None
        return Text(
            'Its scope "{scope}" names no known machine, so it applies only where it was written. '
            'Correct it with `ccsync memory scope "{name}" SCOPE`.',
            scope=fault[:80],
            name=self.label(name),
        )

    def tokenized(self, data: bytes) -> bytes:
        return self.context.vocabulary.pack_prose(data)

    def render(self, name: str, stored: Stored, local: Value | None) -> Value | None:
        if stored.value is None:
            return None
        value = self.refilled(Value(self.context.vocabulary.render_prose(stored.value.content)), local)[0]
        for path in (os.path.join(folder, *name.split("/")) for folder in self.twins):
            if masks.SIGN in value.content and os.path.isfile(path):
                value = self.refilled(value, Value(files.read(path)))[0]
        return value

    def read(self, name: str) -> Value | None:
        value = super().read(name)
        if value:
            require_text(value.content)
        return value and Value(value.content)

    def comparable(self, value: Value | None) -> Value | None:
        return value and Value(facts.without_stamps(value.content))

    def lost_with(self, name: str) -> str | None:
        """The last fact can be deleted like any other, as long as its index is still there."""
        emptied = not self._present() and not os.path.exists(self.path(memory_index.NAME))
        return self.space if emptied or self._accident else None
