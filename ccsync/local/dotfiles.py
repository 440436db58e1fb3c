"""Which files in Claude Code's folder another tool manages. Two tools that carry one file would fight over it."""

from __future__ import annotations

import os
import re
from functools import cached_property

from ccsync.claude import setup_files
from ccsync.local import tracking
from ccsync.local.machine import Machine
from ccsync.rules import paths
from ccsync.support import files, system

_CHEZMOI_PREFIXES = r"^(?:(?:create|modify|encrypted|private|readonly|empty|executable|exact|symlink)_)*"


class Dotfiles:
    def __init__(self, machine: Machine) -> None:
        self._machine, self._root = machine, machine.claude.root
        self._known: dict[str, str | None] = {}

    def manager(self, name: str) -> str | None:
        """The place that manages this file or folder, if ccsync leaves it to that."""
        return self._find(name) if self._machine.config["dotfiles"] == "leave" else None

    def manager_at(self, path: str) -> str | None:
        """For memory and `.claude.json`. They lie among what Claude Code writes, so their neighbours do not count."""
        name = paths.relative(system.OS, self._root, path)
        if self._machine.config["dotfiles"] != "leave":
            return None
        if name is None:
            return self._behind_link(path)
        if any(each.startswith(name + "/") for each in self._tracked):
            return self._checkout
        above = (self._machine.claude.at("/".join(name.split("/")[:depth])) for depth in range(1, name.count("/") + 2))
        return next(filter(None, map(self._behind_link, above)), None)

    def _find(self, name: str) -> str | None:
        if name not in self._known:
            above = name.rpartition("/")[0]
            outer = self._find(above) if above else self._from_repository.get(name)
            # `stow --no-folding` links each file, and a skill is one whole.
            signs = (name, f"{name}/SKILL.md") if above == "skills" else (name,)
            linked = next(filter(None, (self._behind_link(self._machine.claude.at(each)) for each in signs)), None)
            self._known[name] = outer or linked or self._from_chezmoi.get(name)
        return self._known[name]

    def _behind_link(self, path: str) -> str | None:
        """It may lead nowhere just now, while an older commit is checked out."""
        if not system.is_link(path):
            return None
        target = os.path.realpath(path)
        if paths.relative(system.OS, os.path.realpath(self._root), target) is not None:
            return None
        if files.is_read_only(target):
            return os.path.dirname(target)
        checkout = tracking.checkout_around(target)
        if checkout and checkout != os.path.realpath(system.home()):
            return checkout
        is_named_so = (each for each in paths.ancestors(system.OS, target) if re.search(r"(?i)(dotfiles|stow)$", each))
        return next(is_named_so, None)

    @cached_property
    def _checkout(self) -> str:
        return tracking.checkout_around(os.path.realpath(self._root)) or ""

    @cached_property
    def _tracked(self) -> list[str]:
        return tracking.tracked_below(self._root) if self._checkout else []

    @cached_property
    def _from_repository(self) -> dict[str, str]:
        """Where the folder itself lies in one, each entry of it that holds a tracked file."""
        return {name.partition("/")[0]: self._checkout for name in self._tracked}

    @cached_property
    def _from_chezmoi(self) -> dict[str, str]:
        """It makes copies, so only its source tells. A skill is one whole."""
        source = os.path.join(system.home(), ".local", "share", "chezmoi")

        def inside(folder: str) -> dict[str, str]:
            spelled = ((re.sub(_CHEZMOI_PREFIXES, "", each.name), each.path) for each in files.entries(folder))
            return {re.sub(r"^dot_", ".", re.sub(r"(\.tmpl|\.age|\.asc)+$", "", name)): path for name, path in spelled}

        folder = inside(source).get(".claude") or inside(os.path.join(source, "home")).get(".claude")
        found = {}
        for top, path in inside(folder).items() if folder else ():
            found.update({f"{top}/{name}": source for name in inside(path)} if os.path.isdir(path) else {top: source})
        return found

    def all_managed(self) -> dict[str, str]:
        tops = [entry.name for entry in files.entries(self._root)]
        found = {top: manager for top in tops if (manager := self.manager(top))}
        for top in set(tops) & set(setup_files.DEFAULT) - found.keys():
            names = (f"{top}/{entry.name}" for entry in files.entries(os.path.join(self._root, top)))
            found.update({name: manager for name in names if (manager := self.manager(name))})
        found = {name: found[name] for name in sorted(found) if name == "settings.json" or setup_files.may_travel(name)}
        memory = [entry.path for entry in files.entries(self._machine.claude.at("agent-memory"))]
        memory += (os.path.join(entry.path, "memory") for entry in files.entries(self._machine.claude.projects))
        for path in (*sorted(memory), self._machine.claude.state_file):
            if manager := self.manager_at(path):
                found[os.path.relpath(path, self._root).replace(os.sep, "/").removeprefix("../")] = manager
        return found
