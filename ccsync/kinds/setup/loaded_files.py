"""What belongs together travels together: a file goes along with whatever loads it."""

from __future__ import annotations

import fnmatch
import itertools
import re
from collections.abc import Iterable
from typing import Protocol

from ccsync.claude import references, setup_files
from ccsync.claude.references import Use
from ccsync.rules import paths, shell
from ccsync.support.files import Json
from ccsync.support.shapes import mapping, strings


class Source(Protocol):
    def versions(self, name: str) -> list[bytes]:
        """Its content here and in the vault. None at all if there is no such file, or it is not for this machine."""

    def names_in(self, folder: str) -> Iterable[str]: ...

    def is_in_vault(self, name: str) -> bool: ...


class LoadedFiles:
    """It grows by all that is followed, to any depth."""

    def __init__(self, source: Source, claude_dir: str) -> None:
        self._source, self._spelled = source, claude_dir.replace("\\", "/") + "/"
        self.names: set[str] = set()
        self.looked_for: set[str] = set()
        """If one of these files or folders changes, so may the result."""
        self.withheld: dict[str, set[str]] = {}
        """For a script, what it needs that must not leave its machine."""
        self._pending: list[str] = []

    def follow_command(self, runner: Json, *, only_scripts: bool = False) -> None:
        text = re.sub(
            r"\\(?=[\w.])",
            "/",
            " ".join([str(runner.get("command")), *(f'"{word}"' for word in strings(runner.get("args")))]),
        )
        self._take(references.named_in(self._with_tilde(text)), only_scripts=True)
        for word in itertools.chain(*needs_of(runner)):
            if name := references.inside(self._with_tilde(word.replace("\\", "/"))):
                self._take([name], only_scripts=only_scripts)
                self._take([f"{name}/pyproject.toml", f"{name}/package.json"])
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
            loaded = set(references.loaded_by(name, text))
            self._take((each for each in loaded if "*" in each), only_scripts=True)
            self.withheld.setdefault(name, set()).update(self._take(each for each in loaded if "*" not in each))
            return
        imported = filter(self._source.versions, self._candidates(references.imported_by(name, text)))
        self._add(each for each in imported if self._source.is_in_vault(each) or not references.is_personal(each))
        # Prose may name a file just to forbid it.
        self._take(references.named_in(text), only_scripts=True)

    def _add(self, names: Iterable[str]) -> None:
        new = set(names) - self.names
        self.names |= new
        self._pending += new

    def _candidates(self, names: Iterable[str]) -> Iterable[str]:
        for name in set(names) - self.names:
            folder, _, last = name.rpartition("/")
            if not (paths.is_safe("linux", name) and setup_files.may_travel(name)) or setup_files.is_state(name):
                continue
            if "*" not in name:
                self.looked_for.add(name)
                yield name
            elif folder and "*" in last and "*" not in folder:
                self.looked_for.add(folder)
                matching = fnmatch.filter(self._source.names_in(folder), last)
                yield from self._candidates(f"{folder}/{each}" for each in matching if "*" not in each)

    def _take(self, names: Iterable[str], *, only_scripts: bool = False) -> set[str]:
        """A program also names files that must stay, such as its log or its key. Returns the secret ones."""
        secret = set()
        for name in list(self._candidates(names)):
            for data in self._source.versions(name):
                use = Use.PART if self._source.is_in_vault(name) else references.use_of(name, data)
                if use is Use.SECRET:
                    secret.add(name)
                elif use is Use.PART and (
                    not only_scripts
                    or references.is_script(name, data)
                    or references.is_media(name)
                    or self._source.is_in_vault(name)
                ):
                    self._add([name])
        return secret


def needs_of(runner: Json) -> shell.Needs:
    """`runner` has a `command`, which a shell runs unless there are `args`."""
    command = runner.get("command")
    if not isinstance(command, str) or runner.get("shell") == "powershell":
        return shell.Needs([], [])
    needs = shell.of_words([command, *strings(runner["args"])]) if "args" in runner else shell.of_line(command)
    has_own_path = "PATH" in mapping(runner.get("env"))
    return needs._replace(programs=[each for each in needs.programs if "/" in each or not has_own_path])
