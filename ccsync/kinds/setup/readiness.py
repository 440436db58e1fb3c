"""Whether a hook, a status line or a server can run on this machine."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from ccsync.claude import references
from ccsync.kinds.setup.loaded_files import LoadedFiles, Source, needs_of
from ccsync.local.machine import Machine
from ccsync.rules import paths, shell
from ccsync.support.errors import ItemFailure
from ccsync.support.files import Json
from ccsync.support.text import Text


class Files(Source, Protocol):
    def after_pull(self, name: str) -> bytes | None:
        """What the file will hold once this pull has ended."""

    def withheld_from(self, name: str) -> list[str]:
        """What a script needs, and its author's machine keeps to itself."""


class Runnable(NamedTuple):
    runner: Json
    is_here: bool
    travels: bool
    gives_secrets: bool = False


def waiting_for(missing: str, command: str, name: str) -> ItemFailure:
    import shlex

    return ItemFailure(
        Text(
            "{path} is not on this machine, so it waits until that is here. "
            "To do without it here, run `ccsync {command} scope {name} --not-here`.",
            path=missing,
            command=command,
            name=shlex.quote(name),
        )
    )


class Readiness:
    """Each method gives the programs and files that are missing."""

    def __init__(self, machine: Machine, files: Files) -> None:
        self._machine, self._files = machine, files

    def of_command(self, runner: Json) -> Iterator[str]:
        needs = needs_of(runner)
        yield from self._lacking(needs, "")
        inside = (self._name_of(path) for word in (*needs.programs, *needs.files) if (path := self._spelled(word)))
        for name in filter(None, inside):
            yield from self.of_script(name, self._files.after_pull(name) or b"")

    def of_script(self, name: str, data: bytes) -> Iterator[str]:
        files = self._files
        parts = LoadedFiles(files, self._machine.claude_dir)
        parts.follow_files([name])
        for part in sorted(parts.names):
            content = data if part == name else files.after_pull(part)
            path = paths.join(self._machine.os, self._machine.claude_dir, part)
            for secret in files.withheld_from(part):
                yield from self._if_absent(paths.join(self._machine.os, self._machine.claude_dir, secret))
            if content is None and files.is_in_vault(part):
                yield path
            elif content and part.endswith("sh") and b"\r\n" in content[:200] and self._machine.os != "win32":
                yield Text("{path} with LF line ends", path=path)
            elif content and (part == name or part.endswith("sh")) and len(content) <= references.TEXT_LIMIT:
                needs = shell.of_script(content.decode("utf-8", "replace"))
                if part != name:
                    needs = needs._replace(programs=[])  # It may call functions of the script that sourced it.
                if content.startswith(b"#!") or part.endswith("sh"):
                    yield from self._lacking(needs, part)

    def has(self, path: str) -> bool:
        """Whether that file or folder is here once this pull has ended."""
        path = self._spelled(path) or path
        return self._machine.has_folder(path) or not any(self._if_absent(path))

    def _spelled(self, word: str) -> str | None:
        return shell.spelled_out(word, self._machine.home, self._machine.claude_dir)

    def _name_of(self, path: str) -> str | None:
        os_name = self._machine.os
        return paths.relative(os_name, self._machine.claude_dir, path) if paths.is_absolute(os_name, path) else None

    def _lacking(self, needs: shell.Needs, script: str) -> Iterator[str]:
        def placed(word: str) -> str:
            if not word.startswith(shell.BESIDE):
                return word
            below = posixpath.dirname(script) + word.removeprefix(shell.BESIDE)
            return "$CLAUDE_CONFIG_DIR/" + posixpath.normpath(below.lstrip("/"))

        machine = self._machine
        for word in map(placed, needs.programs):
            program = self._spelled(re.sub("^(/usr)?/bin/", "", word) if machine.os == "win32" else word)
            if program and re.fullmatch(r"\w[\w.+-]*", program):
                yield from () if machine.has_program(program) else [program]
            elif program:
                yield from self._if_absent(program)
        for word in map(placed, needs.files):
            yield from self._if_absent(self._spelled(word) or "")

    def _if_absent(self, path: str) -> Iterator[str]:
        """A relative path is the project's business. One of another system cannot be here."""
        machine = self._machine
        if paths.is_absolute(machine.os, path):
            path, name = paths.normal(machine.os, path), self._name_of(path)
            if not machine.has_file(path) and not (name and self._files.after_pull(name) is not None):
                yield path
        elif re.match(r"/\w\w+/|[A-Za-z]:[\\/]", path):
            yield path
