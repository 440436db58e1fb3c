"""Where the client keeps memory on this machine, and which of the vault's spaces each folder holds.

A space is a project's key, `key@subfolder` outside git, `_agent@name`, or `_shared` for one folder that
serves all projects.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from ccsync.claude import slugs
from ccsync.kinds.context import Context
from ccsync.projects import checkout
from ccsync.projects.projects import Place
from ccsync.rules import names, paths
from ccsync.support import files
from ccsync.support.errors import ImpossibleName, ItemFailure
from ccsync.support.notices import Item
from ccsync.support.text import Text

ROOT, SHARED, AGENT = "memory", "_shared", "_agent"


class Folder(NamedTuple):
    path: str
    spaces: list[str]
    """New facts go into the first."""
    successor: str = ""
    """If it stood in for a project that is bound now, the project's own folder."""


def space_of(key: str, folder: str) -> str:
    return f"{key}@{folder.replace('%', '%25').replace('/', '%2F')}" if folder else key


def split(space: str) -> tuple[str, str]:
    key, _, folder = space.partition("@")
    return key, re.sub("%2F|%25", lambda escape: "/" if escape[0] == "%2F" else "%", folder)


class Finder:
    def __init__(self, context: Context) -> None:
        self._context, self._machine, self._projects = context, context.machine, context.projects
        self._claude = context.machine.claude
        self._found: dict[str, Folder] = {}
        self._withheld: set[str] = set()
        self.for_others: set[tuple[str, str]] = set()
        """The folders and spaces of projects that are not for this machine."""
        self._shared = self._chosen(self._claude.settings_file)

    def folders(self) -> list[Folder]:
        projects, stored = self._projects, sorted(self._context.vault.list(ROOT))
        if self._shared:
            self._add(self._shared, SHARED)
        for key in (*projects.bindings.checkouts, names.HOME_KEY):
            if (path := self._folder_of(projects.root(key))) != self._shared and os.path.isdir(path):
                self._add(path, key)
        for space in stored:
            with self._context.plan.isolating(Item("memory", space)):
                self._add_stored(space)
        for entry in files.entries(os.path.join(self._claude.root, "agent-memory")):
            if entry.is_dir() and paths.is_safe("linux", entry.name):
                self._add(entry.path, space_of(AGENT, entry.name))
        for ignored in self._context.privacy.projects.values():
            self._withheld.update(map(self._folder_of, ignored.get("paths", ())))
        for slug in self._claude.slugs():
            with self._context.plan.isolating(Item("memory", slug)):
                self._add_local(slug)
        return [
            folder._replace(spaces=sorted(folder.spaces, key=self._rank))
            for folder in self._found.values()
            if folder.path not in self._withheld
        ]

    def _rank(self, space: str) -> tuple[bool, bool]:
        key = split(space)[0]
        return (space == SHARED) != bool(self._shared), self._projects.canonical(key) != key

    def _add(self, path: str, space: str, *, successor: str = "") -> None:
        key, folder = split(space)
        # One folder for all projects cannot say which fact is whose, so it stays out while any project does.
        mixed = path == self._shared and self._context.privacy.limits_projects
        project, projects = names.is_key(key), self._projects
        if project and not projects.in_scope(key):
            self.for_others.add((path, space))
        if not project and not self._machine.config.is_on("global-setup"):
            return
        if (path == self._shared or space == SHARED) and not projects.scopes.is_everything:
            return
        if (
            mixed
            or self._context.dotfiles.manager_at(path)
            or (
                project
                and not self._projects.allows(key, paths.join(self._machine.os, self._projects.root(key), folder))
            )
        ):
            self._withheld.add(path)
            return
        spaces = self._found.setdefault(path, Folder(path, [], successor)).spaces
        merged = [space_of(alias, folder) for alias in self._projects.aliases(self._projects.canonical(key))]
        spaces += (
            each
            for each in merged
            if each not in spaces and (each == merged[0] or self._context.vault.list(f"{ROOT}/{each}"))
        )

    def _add_stored(self, space: str) -> None:
        key, folder = split(space)
        if (folder and not paths.is_safe(self._machine.os, folder)) or (key == AGENT and (not folder or "/" in folder)):
            raise ImpossibleName
        if key == AGENT:
            self._add(os.path.join(self._claude.root, "agent-memory", folder), space)
        elif space == SHARED:
            self._add(self._folder_of(self._projects.home), names.HOME_KEY)
            self._add(self._folder_of(self._projects.home), space)
        elif names.is_key(key):
            self._add(self._folder_of(paths.join(self._machine.os, self._projects.root(key), folder)), space)

    def _add_local(self, slug: str) -> None:
        path = os.path.join(self._claude.projects, slug, "memory")
        if path in self._found or path in self._withheld or not files.entries(path):
            return
        target = os.path.realpath(os.path.dirname(path))
        if os.path.basename(target) != slug and os.path.dirname(target) == os.path.realpath(self._claude.projects):
            return  # It is a link to another project's folder, which syncs under its own name.
        place = self._place_of(slug)
        root = self._projects.root(place.key)
        retired = place.root not in self._projects.checkouts(place.key) and place.root != root
        successor = self._folder_of(paths.join(self._machine.os, root, place.folder)) if retired else ""
        self._add(path, space_of(place.key, place.folder), successor=successor)

    def _place_of(self, slug: str) -> Place:
        for directory in self._candidates(slug):
            if slugs.names(self._machine.os, slug, directory):
                return self._projects.place_of(directory)
        raise ItemFailure(Text("No folder on this machine has that name. Run `ccsync bind KEY PATH` for its project."))

    def _candidates(self, slug: str) -> Iterator[str]:
        projects, os_name = self._projects, self._machine.os
        yield from (root for roots in projects.bindings.checkouts.values() for root in roots)
        yield from map(projects.stand_in, projects.records)
        yield from (self._claude.launch_directory(os_name, copy) or "" for copy in self._claude.copies(slug))
        for directory in self._claude.known_directories(os_name):
            yield from paths.ancestors(os_name, directory)
        top = slug[0] + ":\\" if os_name == "win32" else "/"
        yield from self._on_the_way_to(slug, top)

    def _on_the_way_to(self, slug: str, directory: str) -> Iterator[str]:
        """A slug cannot be decoded, but the disk can be searched along it."""
        try:
            children = [
                e.name for e in files.entries(self._machine.on_disk(directory)) if e.is_dir(follow_symlinks=False)
            ]
        except OSError:
            return
        for child in (paths.join(self._machine.os, directory, name) for name in sorted(children)):
            if (slug + "-").lower().startswith(slugs.of(child).lower() + "-"):
                yield child
                yield from self._on_the_way_to(slug, child)

    def _folder_of(self, directory: str) -> str:
        """Subfolders and worktrees share the memory of the main git root."""
        repository = checkout.around(self._machine, directory)
        settings = self._machine.on_disk(paths.join(self._machine.os, directory, ".claude"))
        chosen = (self._chosen(os.path.join(settings, name)) for name in ("settings.local.json", "settings.json"))
        usual = os.path.join(
            self._claude.projects, slugs.of(repository.main_root if repository else directory), "memory"
        )
        return next(filter(None, chosen), None) or self._shared or usual

    def _chosen(self, settings_file: str) -> str | None:
        """A project's own settings come from its repository, so they cannot point facts at Claude Code's set-up."""
        os_name, path = self._machine.os, files.read_hint(settings_file).get("autoMemoryDirectory")
        if isinstance(path, str) and path.startswith("~/"):
            path = paths.join(os_name, self._machine.home, path[2:])
        if not isinstance(path, str) or not paths.is_absolute(os_name, path):
            return None
        holds_home = paths.relative(
            os_name, self._machine.resolve(path), self._machine.resolve(self._machine.claude_dir)
        )
        return self._machine.on_disk(paths.normal(os_name, path)) if holds_home is None else None
