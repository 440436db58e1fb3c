"""Skills, commands, rules and the other files of a set-up. They travel byte for byte."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterable, Mapping
from functools import cached_property

from ccsync.claude import setting_keys, setup_files
from ccsync.kinds.context import Context
from ccsync.kinds.setup import given_scopes, servers, settings
from ccsync.kinds.setup.given_scopes import GivenScopes
from ccsync.kinds.values.collection import UNSYNCED, Reach
from ccsync.kinds.values.folder import FileCollection, facts, walk
from ccsync.kinds.values.stored_values import StoredFiles, Value
from ccsync.rules import paths, portable, scopes
from ccsync.rules.threeway import Base
from ccsync.support.errors import ImpossibleName, ItemFailure
from ccsync.support.patterns import lazy

KIND = "file"
_FOLDER = r"""(?:\{\{CLAUDE\}\}|(?:~|\$HOME|\$\{HOME\}|%USERPROFILE%)"?/\.claude|\$\{?CLAUDE_CONFIG_DIR)\}?"?/"""
_NAMED = lazy(_FOLDER + r"""([^\s"'\\;&|)]+)""")
_NAMED_WITH_SPACES = lazy(_FOLDER + rf"""((?:[\w./-]| (?![/-]))+?{portable.SUFFIX})["']""")


class SetupFiles(FileCollection):
    kind = KIND

    def __init__(self, context: Context, given: GivenScopes, user_settings: settings.Settings) -> None:
        others = tuple(path.partition("/")[2] for path in (settings.PATH, servers.PATH, given_scopes.PATH))
        super().__init__(context, "files", StoredFiles(context.vault, "tools", others))
        self._given_scopes, self._settings, self._root = given, user_settings, context.machine.claude.root
        self._spellings: dict[str, str] = {}
        self._paths: dict[str, str] = {}
        self._had: set[str] = set()

    @cached_property
    def _scripts(self) -> set[str]:
        """The scripts in Claude Code's folder that the settings run, here or in the vault."""
        values: list[object] = []
        in_vault = self._settings.in_vault
        with contextlib.suppress(ItemFailure, OSError):
            running = (name for name in in_vault.names() if setting_keys.runs_code(settings.path_of(name)))
            values += (in_vault.get(name).value for name in running if self._settings.travels(name))
            values.append(self._settings.commands())
        text = json.dumps(values, ensure_ascii=False).replace('\\"', '"').replace("\\\\", "/")
        named = [*_NAMED.findall(text), *_NAMED_WITH_SPACES.findall(text)]
        return {name for name in named if paths.is_safe("linux", name) and self._is_script(name)}

    def _is_script(self, name: str) -> bool:
        """A command also names files that must stay, such as its log or the key that it prints."""
        path = self._at(name)
        if os.path.isdir(path):
            return False
        if portable.SCRIPT.search(name) or name in self.in_vault.names():
            return True
        with contextlib.suppress(OSError):
            if os.path.isfile(path):
                with open(path, "rb") as file:
                    return file.read(2) == b"#!"
        return False

    @cached_property
    def roots(self) -> list[str]:
        added = [name for name, terms in self._given_scopes.of_kind(KIND).items() if scopes.LOCAL not in terms]
        more = (
            name for name in (*added, *self._scripts) if paths.is_safe("linux", name) and setup_files.may_travel(name)
        )
        return sorted({*setup_files.DEFAULT, *more})

    def _at(self, name: str) -> str:
        return os.path.join(self._root, *name.split("/"))

    def _found(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for root in self.roots:
            path = self._at(root)
            if os.path.isdir(path):
                found.update(walk(path, root + "/", lambda name: not setup_files.may_travel(name)))
            elif os.path.lexists(path):
                found[root] = path
        return found

    def signature(self) -> Iterable[object]:
        return [(name, facts(path)) for name, path in self._found().items()], self._given_scopes.signature(), self.roots

    def scan(self, bases: Mapping[str, Base]) -> Iterable[str]:
        os_name, stored = self.machine.os, list(filter(self.in_vault.has, self.in_vault.names()))
        # Where the disk ignores case, a file answers to the vault's spelling of its name.
        spelled = {paths.fold(os_name, name): name for name in reversed(stored)}
        self._paths = {spelled.get(paths.fold(os_name, name), name): path for name, path in self._found().items()}
        self._paths = {name: path for name, path in self._paths.items() if not self._is_ours(name, path)}
        self._had = {name for name, base in bases.items() if base.raw}
        staying = [name for name in self._paths if name in stored or name not in self._had]
        arriving = [name for name in stored if name not in self._had]
        order = sorted(staying, key=lambda name: name not in stored) + arriving
        self._spellings = {paths.fold("darwin", name): name for name in reversed(order)}
        return self._paths

    def _is_ours(self, name: str, path: str) -> bool:
        if not name.startswith(("commands/sync-", "skills/claude-chat/", "skills/ccsync")):
            return False
        with contextlib.suppress(OSError, UnicodeEncodeError), open(path, "rb") as file:
            return setup_files.OWN_MARK in file.read(1 << 16)
        return False

    def path(self, name: str) -> str:
        return self._paths.get(name) or self._at(name)

    def scope(self, name: str) -> list[str]:
        listed = any(name == root or name.startswith(root + "/") for root in self.roots)
        return self._given_scopes.terms(KIND, name) or [scopes.GLOBAL if listed else scopes.LOCAL]

    def reach(self, name: str) -> Reach:
        if not paths.is_safe("linux", name) and self.in_vault.has(name):
            raise ImpossibleName
        if not paths.is_safe("linux", name) and name not in self._paths:
            return UNSYNCED
        if not setup_files.may_travel(name) or self._is_ours(name, self.path(name)):
            return UNSYNCED
        reach = self._given_scopes.reach(self.scope(name))
        leaving = name in self._had and not (name in self._paths and self.in_vault.has(name))
        if reach != UNSYNCED and not leaving and (name in self._paths or self.in_vault.has(name)):
            self.check_name(name, self._spellings)
        return reach if leaving or paths.is_safe(self.machine.os, name) else UNSYNCED

    def lost_with(self, name: str) -> str | None:
        top = name.partition("/")[0]
        if top != name and not any(other.startswith(top + "/") for other in self._paths):
            return top
        everything_gone = not self._paths and (len(self._had) > 1 or not os.path.isdir(self._root))
        return top if everything_gone else None

    def runs_code(self, name: str, value: Value) -> bool:
        return value.runs or name in self._scripts or setup_files.runs_code(name, value.content)
