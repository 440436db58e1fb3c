"""Reading the classic vault. It is input: nothing is written there, and no link in it is followed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property

from ccsync.claude import records
from ccsync.kinds.plan import Plan
from ccsync.rules import names, paths
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.files import Json
from ccsync.support.notices import PROBLEM, Item
from ccsync.support.shapes import mapping
from ccsync.support.text import Text

KEY = r"[A-Za-z0-9_-]{1,200}"
_TOMBSTONES = "sessions/tombstones"
_COMMANDS = r"commands/sync-(push|pull|status|bind|mcp|host|secrets|update|ignore|forget)\.md"


def is_vault(root: str) -> bool:
    def has(name: str) -> bool:
        return os.path.exists(os.path.join(root, name))

    return any(map(has, ("machines", "machines.json", "bin/cchook.py"))) and not has("ccsync.json")


def is_own_command(name: str) -> bool:
    return bool(re.fullmatch(_COMMANDS, name))


class OldVault:
    """Names are relative, with forward slashes. What cannot be read is told to `plan`, and reads as absent."""

    def __init__(self, root: str, plan: Plan) -> None:
        self.root, self._plan = os.path.realpath(root), plan

    def path(self, name: str) -> str:
        path = os.path.join(self.root, *name.split("/"))
        if not paths.is_safe("linux", name) or os.path.normcase(os.path.realpath(path)) != os.path.normcase(path):
            raise ItemFailure(Text("It is a link or leads out of its folder. Copy it by hand if you need it."))
        if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
            raise ItemFailure(Text("It is not a regular file."))
        return path

    def list(self, folder: str) -> Iterator[str]:
        with self._plan.isolating(Item("folder", folder)):
            yield from sorted(entry.name for entry in files.entries(self.path(folder)))

    def walk(self, folder: str) -> Iterator[tuple[str, str]]:
        """Each file below `folder`: its name from there, and its path."""
        for name in self.list(folder):
            with self._plan.isolating(Item("file", f"{folder}/{name}")):
                if os.path.isfile(path := self.path(f"{folder}/{name}")):
                    yield name, path
                else:
                    yield from ((f"{name}/{below}", each) for below, each in self.walk(f"{folder}/{name}"))

    def value(self, name: str) -> object:
        with self._plan.isolating(Item("file", name)):
            if os.path.exists(path := self.path(name)):
                try:
                    return files.parse_object(b'{"": %s}' % files.read(path).removeprefix(b"\xef\xbb\xbf"))[""]
                except ValueError:
                    raise ItemFailure(Text("It is not valid JSON. Correct it, then import again.")) from None
        return None

    def json(self, name: str) -> Json:
        return mapping(self.value(name))

    def per_machine(self, folder: str) -> dict[str, Json]:
        """A file's name may be a mangled id, so the id inside counts."""
        found = (self.json(f"{folder}/{name}") for name in self.list(folder) if name.endswith(".json"))
        return {records.text(each, "machine_id"): each for each in found if records.text(each, "machine_id")}

    @cached_property
    def machines(self) -> dict[str, Json]:
        shared = {name: each for name, each in self.json("machines.json").items() if isinstance(each, dict)}
        return {**shared, **self.per_machine("machines")}

    @cached_property
    def projects(self) -> dict[str, dict[str, str]]:
        """For each key, its folder on each machine that has it."""
        found = {key: dict(mapping(each)) for key, each in self.json("project-map.json").items()}
        for machine, record in self.per_machine("project-map").items():
            for key, path in mapping(record.get("paths")).items():
                found.setdefault(key, {})[machine] = path
        return {
            key: {machine: path for machine, path in found.get(key, {}).items() if isinstance(path, str)}
            for key in sorted({*found, *self.list("sessions")} - {"tombstones"})
            if re.fullmatch(KEY, key)
        }

    @cached_property
    def sessions(self) -> dict[str, dict[str, str]]:
        """For each id, its file under each key that has it."""
        found: dict[str, dict[str, str]] = {}
        for name, path in self.walk("sessions"):
            key, _, file_name = name.partition("/")
            session = file_name.removesuffix(".jsonl")
            if key in self.projects and session != file_name and names.is_session_id(session):
                found.setdefault(session, {})[key] = path
            elif key != "tombstones" and not os.path.basename(name).startswith("."):
                self._plan.tell(PROBLEM, Item("file", f"sessions/{name}"), Text("That is no name of a session."))
        return found

    @cached_property
    def tombstones(self) -> set[str]:
        marks = (name.removesuffix(".json") for name in self.list(_TOMBSTONES) if name.endswith(".json"))
        return set(filter(names.is_session_id, marks))

    def has_acted_on(self, session: str, machine: str) -> bool:
        return f"{session}.ack-{machine}" in self._marks

    @cached_property
    def _marks(self) -> set[str]:
        return set(self.list(_TOMBSTONES))
