"""The things that can have a scope, seen as a user names them."""

from __future__ import annotations

import os
from typing import Protocol

from ccsync.claude import setup_files
from ccsync.claude.setting_nodes import pointer
from ccsync.kinds.context import Context
from ccsync.kinds.memory.scoping import FactScopes
from ccsync.kinds.setup import given_scopes, project_files
from ccsync.kinds.setup.kind import Setup
from ccsync.kinds.values.collection import HERE, UNSYNCED, Collection, Reach
from ccsync.kinds.values.last_sync import LastSync
from ccsync.projects import machines
from ccsync.rules import paths, scopes
from ccsync.support import system
from ccsync.support.errors import WrongUsage
from ccsync.support.files import Json
from ccsync.support.text import Text


class Subject(Protocol):
    def rows(self) -> list[Json]: ...

    def find(self, wanted: str) -> str:
        """The name as it is recorded. Raises if the user's word names nothing."""

    def scope(self, name: str) -> list[str]: ...

    def set_scope(self, name: str, terms: list[str]) -> None: ...


def row(context: Context, name: str, terms: list[str], reach: Reach, *, present: bool) -> Json:
    known = [] if reach == UNSYNCED else machines.known(context.vault)
    return {
        "name": name,
        "scope": terms,
        "state": "missing" if reach == HERE and not present else reach.value,
        "machines": [machine.id for machine in known if scopes.applies(terms, machine.id, machine.os)],
    }


class _WithGivenScope:
    """Its scopes are kept in the vault's scope book."""

    def __init__(self, setup: Setup, collection: Collection) -> None:
        self._given_scopes, self._collection = setup.given, collection
        self._here = set(collection.scan(LastSync(collection).bases))
        self._names = sorted({*self._here, *filter(collection.in_vault.has, collection.in_vault.names())})

    def rows(self) -> list[Json]:
        rows: dict[str, Json] = {}
        for name in self._names:
            terms = self._collection.scope(name)
            manager = self._collection.context.dotfiles.manager(self._file_of(name))
            is_off = not self._collection.machine.config.is_on(*self._collection.switches)
            reach = UNSYNCED if manager or is_off else self._given_scopes.reach(terms)
            shown = self._collection.label(name)
            rows[shown] = row(self._collection.context, shown, terms, reach, present=name in self._here)
        return list(rows.values())

    def _file_of(self, name: str) -> str:
        return {"file": name, "setting": "settings.json"}.get(self._collection.kind, ".claude.json")

    def find(self, wanted: str) -> str:
        return wanted

    def scope(self, name: str) -> list[str]:
        return self._collection.scope(name)

    def set_scope(self, name: str, terms: list[str]) -> None:
        given_scopes.wish(self._collection.machine, self._collection.kind, name, terms)


class _Servers(_WithGivenScope):
    def rows(self) -> list[Json]:
        context = self._collection.context

        def is_for_here(name: str) -> bool:
            key = name.rpartition(":")[0].partition("/")[0]
            return context.projects.in_scope(key) if key else context.machine.config.is_on("global-setup")

        return [each for each in super().rows() if each["name"] in self._here or is_for_here(each["name"])]

    def find(self, wanted: str) -> str:
        if not any(wanted in (name, name.rpartition(":")[2]) for name in self._names):
            known = ", ".join(self._names) or Text("none")
            raise WrongUsage(Text('There is no MCP server "{name}". There are: {known}.', name=wanted, known=known))
        return wanted


class _Settings(_WithGivenScope):
    """A key can be given its scope before it is set, so that its value never leaves."""

    def scope(self, name: str) -> list[str]:
        own = self._given_scopes.of_kind(self._collection.kind).get(name)
        return own or self._collection.scope(pointer(tuple(name.partition(" ")[0].split("."))))


class _Files(_WithGivenScope):
    def rows(self) -> list[Json]:
        context = self._collection.context
        return super().rows() + [
            row(context, file.name, file.terms, file.reach, present=os.path.exists(file.path))
            for file in project_files.added(context, self._given_scopes)
        ]

    def _of_project(self, wanted: str) -> str | None:
        """By the project's key, or by its path."""
        projects, path = self._collection.context.projects, system.typed_path(wanted).replace(os.sep, "/")
        key, file = setup_files.of_project(wanted) or ("", "")
        for each in setup_files.OF_PROJECTS if not key else ():
            if path.endswith("/" + each):
                key, file = projects.bindings.owner(projects.machine.resolve(path[: -len(each)])) or "", each
        if not key and not any(wanted.endswith(":" + each) for each in setup_files.OF_PROJECTS):
            return None
        if projects.canonical(key) not in projects.keys():
            raise WrongUsage(
                Text('There is no project "{key}". `ccsync projects` lists them.', key=wanted.partition(":")[0])
            )
        projects.admit(key)
        return f"{projects.canonical(key)}:{file}"

    def find(self, wanted: str) -> str:
        if of_project := self._of_project(wanted):
            return of_project
        root, path = self._collection.machine.claude.root, os.path.expanduser(wanted)
        name = (os.path.relpath(path, root) if os.path.isabs(path) else wanted).replace(os.sep, "/").rstrip("/")
        if not paths.is_safe("linux", name) or not setup_files.may_travel(name):
            text = Text('"{name}" is never synced: it is no part of the set-up in {root}.', name=wanted, root=root)
            raise WrongUsage(text)
        known = (*self._names, *self._given_scopes.of_kind(self._collection.kind), *setup_files.DEFAULT)
        on_disk = os.path.lexists(os.path.join(root, name))
        # What will be in a synced folder can be given its scope first, so that it never leaves.
        if on_disk or any(name.partition("/")[0] == each.partition("/")[0] for each in known):
            return name
        tops = {"/".join(each.split("/")[:2]) for each in self._names}
        found = sorted(
            top for top in tops if name in (top.partition("/")[2], top.partition("/")[2].removesuffix(".md"))
        )
        if len(found) != 1:
            text = Text(
                '"{name}" does not name one file or folder in {root}. `ccsync tools` lists them.',
                name=wanted,
                root=root,
            )
            raise WrongUsage(text)
        return found[0]


def subject(context: Context, command: str) -> Subject:
    if command == "memory":
        return FactScopes(context)
    setup = Setup(context)
    if command == "mcp":
        return _Servers(setup, setup.servers)
    return _Settings(setup, setup.settings) if command == "settings" else _Files(setup, setup.files)
