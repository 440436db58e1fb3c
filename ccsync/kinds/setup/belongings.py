"""What belongs together travels together: a file goes along with whatever loads it."""

from __future__ import annotations

import fnmatch
from collections.abc import Iterable
from typing import Protocol

from ccsync.claude import references, setup_files
from ccsync.rules import paths


class Source(Protocol):
    def versions(self, name: str) -> list[bytes]:
        """Its content here and in the vault. None at all if there is no such file, or it is not for this machine."""

    def names_in(self, folder: str) -> Iterable[str]: ...

    def is_in_vault(self, name: str) -> bool: ...


class Belongings:
    """It grows by all that is followed, to any depth."""

    def __init__(self, source: Source, claude_dir: str) -> None:
        self._source, self._spelled = source, claude_dir.replace("\\", "/") + "/"
        self.names: set[str] = set()
        self.looked_for: set[str] = set()
        """If one of these files or folders changes, so may the result."""
        self._pending: list[str] = []

    def follow_command(self, text: str, *, only_scripts: bool = False) -> None:
        self._take(references.named_in(self._with_tilde(text)), only_scripts=only_scripts)
        self.follow_files(())

    def follow_files(self, names: Iterable[str]) -> None:
        self._add(names)
        while self._pending:
            name = self._pending.pop()
            for data in self._source.versions(name):
                if len(data) <= references.TEXT_LIMIT and b"\0" not in data:
                    self._follow(name, data)

    def _with_tilde(self, text: str) -> str:
        return text.replace(self._spelled, "~/.claude/")

    def _follow(self, name: str, data: bytes) -> None:
        text = self._with_tilde(data.decode("utf-8-sig", "replace"))
        if references.is_script(name, data):
            self._take(references.loaded_by(name, text))
            return
        self._add(filter(self._source.versions, self._candidates(references.imported_by(name, text))))
        # Prose may name a file just to forbid it.
        self._take(references.named_in(text), only_scripts=True)

    def _add(self, names: Iterable[str]) -> None:
        new = set(names) - self.names
        self.names |= new
        self._pending += new

    def _candidates(self, names: Iterable[str]) -> Iterable[str]:
        for name in set(names) - self.names:
            folder, _, last = name.rpartition("/")
            if not (paths.is_safe("linux", name) and setup_files.may_travel(name)):
                continue
            if "*" not in name and (self._source.is_in_vault(name) or not references.is_personal(name)):
                self.looked_for.add(name)
                yield name
            elif folder and "*" in last and "*" not in folder:
                self.looked_for.add(folder)
                matching = fnmatch.filter(self._source.names_in(folder), last)
                yield from self._candidates(f"{folder}/{each}" for each in matching if "*" not in each)

    def _take(self, names: Iterable[str], *, only_scripts: bool = False) -> None:
        """A program also names files that must stay, such as its log or the key that it prints."""

        def is_loaded(name: str, data: bytes) -> bool:
            is_input = not only_scripts and references.is_input(name, data)
            return is_input or references.is_script(name, data) or self._source.is_in_vault(name)

        found = self._candidates(names)
        self._add(name for name in found if any(is_loaded(name, data) for data in self._source.versions(name)))
