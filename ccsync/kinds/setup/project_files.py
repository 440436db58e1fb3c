"""A project's own `CLAUDE.local.md` and `.claude/settings.local.json`, once the user has added them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import cast

from ccsync.claude import setting_keys, setup_files
from ccsync.claude.setting_keys import Path
from ccsync.kinds.context import Context
from ccsync.kinds.setup.given_scopes import GivenScopes
from ccsync.kinds.setup.settings import Settings
from ccsync.kinds.setup.setup_files import KIND, missing_imports
from ccsync.kinds.setup.templates import Templates
from ccsync.kinds.values.collection import ELSEWHERE, UNSYNCED, Reach
from ccsync.kinds.values.file_collection import FileCollection, facts
from ccsync.kinds.values.stored_values import StoredFiles, StoredValues, Value
from ccsync.local import tracking
from ccsync.rules import paths, scopes
from ccsync.rules.threeway import Base
from ccsync.support.errors import ItemFailure
from ccsync.support.files import Json
from ccsync.support.text import Text

ROOT = "project-files"


class ProjectFile:
    def __init__(self, context: Context, given: GivenScopes, name: str) -> None:
        self._context, self.name = context, name
        self.key, _, self.file = name.partition(":")
        self.root = context.projects.root(self.key)
        self.path = context.machine.on_disk(paths.join(context.machine.os, self.root, self.file))
        self.terms = given.terms(KIND, name) or [scopes.LOCAL]
        self.has_left = self.terms != [scopes.LOCAL] and bool(context.projects.left_place_of(self.root))
        self.reach = ELSEWHERE if self.has_left else given.reach(self.terms)
        self.folder = f"{ROOT}/{self.key}"
        self.id = f"{name} {self.root}{context.machine.lifetime_of(self.path)}"
        """In another folder it starts afresh, so that a bind deletes nothing."""

    @property
    def has_place(self) -> bool:
        projects = self._context.projects
        is_here = bool(projects.checkouts(self.key)) and projects.machine.has_folder(self.root)
        return is_here and (projects.allows(self.key) or (self.has_left and os.path.lexists(self.path)))

    def check(self) -> None:
        if self.reach == UNSYNCED:
            return
        if tracking.is_tracked(self.path):
            raise ItemFailure(
                Text("Git tracks {path}, and so carries it. Run `ccsync tools remove {name}`.", **vars(self))
            )
        if not self._context.is_preview:
            self._context.plan.remember.append(partial(tracking.keep_out, self.path))


class Instructions(FileCollection):
    kind, switches = KIND, ("tools", "files")

    def __init__(self, context: Context, file: ProjectFile) -> None:
        super().__init__(context, file.id, StoredFiles(context.vault, f"{file.folder}/files"))
        self._file = file

    def signature(self) -> Iterable[object]:
        return facts(self._file.path), self._file.terms

    def scan(self, bases: Mapping[str, Base]) -> Iterable[str]:
        self._file.check()
        return [self._file.file] if os.path.lexists(self._file.path) else []

    def path(self, name: str) -> str:
        return self._file.path

    def scope(self, name: str) -> list[str]:
        return self._file.terms

    def reach(self, name: str) -> Reach:
        return self._file.reach if name == self._file.file else UNSYNCED

    def label(self, name: str) -> str:
        return self._file.name

    def on_arrival(self, name: str, value: Value) -> Text | None:
        return missing_imports(self._file.path, value, lambda _: False)

    def lost_with(self, name: str) -> str | None:
        """`git clean` and a fresh clone both take it away."""
        return self._file.name


class LocalSettings(Settings):
    """A key stays here if it does by default or is `local` in the user's settings. No other scope of those counts."""

    switches = ("tools", "settings")

    def __init__(self, context: Context, given: GivenScopes, templates: Templates, file: ProjectFile) -> None:
        super().__init__(context, given, templates)
        self.id, self.in_vault = file.id, StoredValues(context.vault, f"{file.folder}/settings.template.json")
        self._project_file, self._file, self.lost_as = file, file.path, file.name

    def scan(self, bases: Mapping[str, Base]) -> Iterable[str]:
        self._project_file.check()
        return super().scan(bases)

    def _are_ours_dropped(self) -> bool:
        return False

    def _as_run(self, runner: Json) -> Json:
        root = json.dumps(self._project_file.root.replace("\\", "/"))[1:-1]
        return cast(
            Json,
            json.loads(re.sub(r"\$\{CLAUDE_PROJECT_DIR\}|\$CLAUDE_PROJECT_DIR", lambda _: root, json.dumps(runner))),
        )

    def _own_scope(self, name: str) -> list[str] | None:
        return None

    def _given_scope(self, path: Path) -> list[str] | None:
        is_local = super()._given_scope(path) == [scopes.LOCAL] or setting_keys.approves_servers(path)
        return [scopes.LOCAL] if is_local else None

    def scope(self, name: str) -> list[str]:
        return [scopes.LOCAL] if scopes.LOCAL in super().scope(name) else self._project_file.terms

    def reach(self, name: str) -> Reach:
        reach = super().reach(name)
        return ELSEWHERE if self._project_file.has_left and reach != UNSYNCED else reach

    def _as_scoped(self, name: str) -> tuple[str, str]:
        return "tools", self._project_file.name

    def label(self, name: str) -> str:
        return f"{self._project_file.name} {super().label(name)}"


def added(context: Context, given: GivenScopes) -> Iterator[ProjectFile]:
    """Also those that were removed again."""
    return (ProjectFile(context, given, name) for name in sorted(given.of_kind(KIND)) if setup_files.of_project(name))
