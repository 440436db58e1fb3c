"""Where each project lies on this machine, as kept in local state."""

from __future__ import annotations

import contextlib

from ccsync.local.machine import Machine
from ccsync.rules import names, paths
from ccsync.support import system
from ccsync.support.shapes import mapping, strings
from ccsync.support.state import StateFile

_FILE = StateFile(
    "projects.json",
    {
        "paths": {str: [str]},
        "links": {str: str},
        "merged": {str: str},
        "repositories": {str: str},
        "folders": {str: str},
        "offered": {str: str},
        "seats": {str: str},
        "published": {str: [str]},
        "remotes": {str: (str, [str])},
    },
)
"""If it is lost, the bindings come back from this machine's map in the vault."""


def checkouts_in(os: str, value: object) -> dict[str, list[str]]:
    """The `paths` of a project map, without whatever is no key or no absolute path."""
    found = {
        key: [paths.normal(os, path) for path in strings(listed) if paths.is_absolute(os, path) and path.isprintable()]
        for key, listed in mapping(value).items()
        if names.is_key(key) and key != names.HOME_KEY
    }
    return {key: listed for key, listed in found.items() if listed}


class Bindings:
    def __init__(self, machine: Machine) -> None:
        self._os, self._path = machine.os, _FILE.path(machine.state_dir)
        self._on_disk, saved = machine.on_disk, _FILE.load(self._path)
        self.checkouts = checkouts_in(machine.os, saved.get("paths"))
        self.links: dict[str, str] = saved.get("links", {})
        """Other spellings that the user gave to `bind`."""
        self.merged: dict[str, str] = {old: new for old, new in saved.get("merged", {}).items() if names.is_key(new)}
        self.repositories: dict[str, str] = saved.get("repositories", {})
        """For each checkout, the identity on the disk of the repository that it was bound with."""
        self.folders: dict[str, str] = saved.get("folders", {})
        """For each checkout, its own identity on the disk, by which it is known after a move."""
        self.offered: dict[str, str] = saved.get("offered", {})
        """For a project that has moved, the folder that the user was told of."""
        self.seats: dict[str, str] = saved.get("seats", {})
        """For a session whose work arrived in another checkout than its project's first, its folder in that one."""
        self.remotes: dict[str, tuple[str, list[str]]] = saved.get("remotes", {})
        """For each repository, the stamps of git's configuration, and the remotes that git named under them."""
        self.published = checkouts_in(machine.os, saved.get("published"))
        """The map as this machine last sent it."""

    def owner(self, root: str) -> str | None:
        listed = self.checkouts.items()
        return next((key for key, roots in listed if any(paths.same(self._os, root, each) for each in roots)), None)

    def add(self, key: str, root: str, *, primary: bool = False) -> None:
        if owner := self.owner(root):
            self.checkouts[owner] = [each for each in self.checkouts[owner] if not paths.same(self._os, root, each)]
            if not self.checkouts[owner]:
                del self.checkouts[owner]
        others = self.checkouts.get(key, [])
        self.checkouts[key] = [root, *others] if primary else [*others, root]

    def fold(self, old: str, new: str) -> None:
        if old in self.checkouts:
            self.checkouts[new] = self.checkouts.get(new, []) + self.checkouts.pop(old)

    def save(self, without: frozenset[str] = frozenset()) -> None:
        checkouts = {key: roots for key, roots in self.checkouts.items() if key not in without}
        saved = {"paths": checkouts, "links": self.links, "merged": self.merged, "published": self.published}
        for root in {roots[0] for roots in checkouts.values()} - self.folders.keys():
            with contextlib.suppress(OSError, ValueError):
                self.folders[root] = system.folder_identity(self._on_disk(root))
        known = {
            "repositories": self.repositories,
            "folders": self.folders,
            "offered": self.offered,
            "seats": self.seats,
            "remotes": self.remotes,
        }
        _FILE.save(self._path, {**saved, **known})
