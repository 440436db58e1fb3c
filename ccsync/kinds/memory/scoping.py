"""Facts as a user names them."""

from __future__ import annotations

from collections.abc import Iterator

from ccsync.claude import facts as frontmatter
from ccsync.claude import memory_index
from ccsync.kinds.context import Context
from ccsync.kinds.memory.facts import FactReading, Facts
from ccsync.kinds.memory.planner import memory_folders
from ccsync.kinds.values.stored_values import Value
from ccsync.kinds.values.value_editor import ValueEditor
from ccsync.projects import machines
from ccsync.rules import scopes
from ccsync.support.errors import WrongUsage
from ccsync.support.files import Json
from ccsync.support.text import Text, listed


class FactScopes:
    def __init__(self, context: Context) -> None:
        self._context, self._memory_folders = context, memory_folders(context)
        self._facts = {space.label(name): (space, name, value, reading) for space, name, value, reading in self._all()}

    def _all(self) -> Iterator[tuple[Facts, str, Value, FactReading]]:
        for memory_folder in reversed(self._memory_folders):
            for name, space in memory_folder.owners.items():
                with self._context.plan.isolating(space.item(name)):
                    value, reading = space.current(name)
                    if value and reading:
                        yield space, name, value, reading

    def rows(self) -> list[Json]:
        known, rows = machines.known(self._context.vault), []
        for label, (space, name, _, reading) in sorted(self._facts.items()):
            author = space.in_vault.get(name).machine or space.machine.id
            if reading.fault is None:
                applies_on = [each.id for each in known if scopes.applies(reading.terms, each.id, each.os)]
            else:
                applies_on = [each.id for each in known if each.id == author or each.id in reading.terms]
            state = (
                "unsynced"
                if scopes.LOCAL in reading.terms
                else "elsewhere"
                if not reading.applies
                else "here"
                if space.read(name)
                else "missing"
            )
            rows.append(
                {"name": label, "scope": reading.terms, "state": state, "machines": applies_on, "fault": reading.fault}
            )
        for memory_folder in self._memory_folders:
            skipped = sorted(memory_folder.found.keys() - memory_folder.present.keys() - {memory_index.NAME})
            unsynced = {"scope": [scopes.LOCAL], "state": "unsynced", "machines": [], "fault": None}
            rows += ({"name": memory_folder.spaces[0].label(name), **unsynced} for name in skipped)
        return rows

    def find(self, wanted: str) -> str:
        """By file name or by the name in its frontmatter, with the project before it where that is needed."""

        def answers(label: str) -> bool:
            _, name, value, _ = self._facts[label]
            titled = frontmatter.field(value.content.decode("utf-8", "replace"), "name")
            return wanted.lower().removesuffix(".md") in (
                each.lower().removesuffix(".md") for each in (label, name, titled)
            )

        found = [wanted] if wanted in self._facts else sorted(filter(answers, self._facts))
        if not found:
            raise WrongUsage(Text('There is no fact "{name}". `ccsync memory` lists them.', name=wanted))
        if len(found) > 1:
            raise WrongUsage(
                Text('Several facts are called "{name}". Name one: {names}', name=wanted, names=listed(found))
            )
        return found[0]

    def scope(self, name: str) -> list[str]:
        return self._facts[name][3].terms

    def set_scope(self, name: str, terms: list[str]) -> None:
        space, file_name, value, _ = self._facts[name]
        text = frontmatter.with_scope(value.content.decode("utf-8", "surrogateescape"), terms)
        ValueEditor(space).edit(file_name, Value(text.encode("utf-8", "surrogateescape")))
