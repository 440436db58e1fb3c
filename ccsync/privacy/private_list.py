"""What must not leave this machine. It is no cache, so it lives in Claude Code's folder, beside what it protects."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator

from ccsync.claude import settings
from ccsync.local.machine import Machine
from ccsync.privacy.masking import redacted
from ccsync.rules import paths, remotes
from ccsync.support.errors import ItemFailure, explain
from ccsync.support.files import Json
from ccsync.support.shapes import optional
from ccsync.support.state import StateFile
from ccsync.support.text import Text

NAME = "ccsync-private.json"
KEPT_AFTER_FORGETTING: Json = {"reason": "forgotten, and kept here", "alone": True, "kept": True}
COPY_OF_FORGOTTEN: Json = {"reason": "a copy of a forgotten session", "alone": True}


_FOLDER = {"path": str, "files": {str: (int, int)}}
_PROJECTS = {str: {"paths": [str], "remotes": [str], "below": [str], "folders": {str: _FOLDER}}}
_TABLES = {
    "sessions": {str: dict},
    "projects": _PROJECTS,
    "only": optional(_PROJECTS),
    "forgotten": {str: dict},
    "patterns": [str],
    "harmless": [str],
    "redacted": {str: {"prints": [redacted.is_print], "open": [str], "places": [dict], "time": float}},
    "scopes": {str: {str: {"local": bool, "since": str}}},
}
_FILE = StateFile(NAME, _TABLES, required=("format",), remedy=Text("Correct it."))
_COPY = StateFile("private-list-copy.json", _TABLES, required=("format",), remedy=Text("Correct it."))


def _with_remembered(saved: Json, copy: Json) -> Json:
    """A command takes an entry out of both. One that only the copy has was lost by accident."""

    def merged(key: str) -> Json:
        return {**copy.get(key, {}), **saved.get(key, {})}

    tables = {key: merged(key) for key in ("sessions", "projects", "forgotten", "redacted")}
    scopes = {kind: {**copy.get("scopes", {}).get(kind, {}), **given} for kind, given in merged("scopes").items()}
    patterns = list(dict.fromkeys([*saved.get("patterns", ()), *filter(_compiles, copy.get("patterns", ()))]))
    only = copy.get("only") if saved.get("only") is None else saved["only"]
    return {**saved, **tables, "scopes": scopes, "patterns": patterns, "only": only}


def _compiles(pattern: str) -> bool:
    """A faulty one is mended by hand, and must not come back."""
    try:
        return bool(re.compile(pattern))
    except (re.error, OverflowError, RecursionError):
        return False


class PrivateList:
    """
    sessions:  id -> `reason`, `first_uuid`; `alone` if its relatives may sync; `kept` if it outlives being forgotten
    projects:  key or folder -> `reason`, `paths`, the `remotes` of its clones, the main remotes of the repositories
               `below` it, and its `folders` as they are recognised
    only:      the same for the projects that alone may sync, or null
    forgotten: id -> {}, for good, so that a restored vault forgets it again
    patterns:  the user's own masks
    harmless:  the values that the user has said are no secrets
    redacted:  name -> the `prints` of a value, if it is known here; the `places` and `time` that the vault is told;
               and once it is struck out here, the sessions that were `open` then
    scopes:    kind -> name -> whether it is `local`; `since` which commit, if it was the vault that said so
    """

    def __init__(self, machine: Machine) -> None:
        self.path, self._copy = os.path.join(machine.private_list_folder, NAME), _COPY.path(machine.state_dir)
        self.fault: Text | None = None
        """Why the list cannot be read. Nothing is sent then."""
        try:
            self._take(self._load())
        except ItemFailure as error:
            self._take({})
            self.fault = Text("Nothing is sent while the ignore list cannot be read: {reason}", reason=explain(error))

    def _load(self) -> Json:
        """A list that has existed never reads as empty: `git stash -u` or a clean-up may only have taken it away.

        Nor does it lose entries to another version of the file, as it would in a repository of dotfiles.
        """
        if not os.path.lexists(self.path):
            return _COPY.load(self._copy)
        saved = _FILE.load(self.path)
        with contextlib.suppress(ItemFailure):
            return _with_remembered(saved, _COPY.load(self._copy))
        return saved

    def keep_copy(self) -> None:
        if os.path.lexists(self.path) and not self.fault:
            _COPY.save(self._copy, self._saved)

    def _take(self, saved: Json) -> None:
        self._saved = saved
        self.sessions: dict[str, Json] = saved.get("sessions", {})
        self.projects: dict[str, Json] = saved.get("projects", {})
        self.only: dict[str, Json] | None = saved.get("only")
        self.forgotten: dict[str, Json] = saved.get("forgotten", {})
        self.patterns: list[str] = saved.get("patterns", [])
        self.harmless: list[str] = saved.get("harmless", [])
        self.redacted: dict[str, Json] = saved.get("redacted", {})
        self.scopes: dict[str, dict[str, Json]] = saved.get("scopes", {})

    @contextlib.contextmanager
    def editing(self) -> Iterator[None]:
        """Hooks write here too, so it is read again under a lock."""
        with settings.locked(self.path):
            self._take(self._load())
            yield
            self._saved = {**self._saved, **{key: getattr(self, key) for key in _TABLES}}
            _FILE.save(self.path, self._saved)
            self.keep_copy()

    @property
    def limits_projects(self) -> bool:
        return bool(self.projects) or self.only is not None

    def project_rules(self) -> list[object]:
        tables = (self.projects, self.only or {})
        rules = [
            {name: [each.get(key) for key in ("paths", "remotes", "below")] for name, each in table.items()}
            for table in tables
        ]
        return [*rules, self.only is None]

    def rules(self) -> list[object]:
        return [sorted(self.sessions), self.project_rules(), sorted(self.forgotten), self.fault]

    def allows(self, os_name: str, keys: list[str], directories: list[str]) -> bool:
        """Whether a project that goes by these keys and lies in these folders syncs."""

        def among(table: dict[str, Json]) -> bool:
            roots = (root for entry in table.values() for root in entry.get("paths", ()))
            inside = (paths.relative(os_name, root, each) is not None for root in roots for each in directories)
            return any(key in table for key in keys) or any(inside)

        return not among(self.projects) and (self.only is None or among(self.only))

    def lists_folder(self, os_name: str, directories: list[str]) -> bool:
        """Whether one of them lies in a folder that is ignored by its path."""
        roots = (root for entry in self.projects.values() for root in entry.get("paths", ()))
        return any(paths.relative(os_name, root, each) is not None for root in roots for each in directories)

    def ignores_clone(self, urls: list[str], *, is_a_project: bool = False) -> bool:
        """A clone has the remote of a repository in an ignored folder, or has such a repository as its remote.

        What syncs as a project of its own is no clone merely because an ignored repository has it as a second remote.
        """
        entries = self.projects.values()
        folders = [remotes.normalise(path) or path for entry in entries for path in entry.get("paths", ())]
        is_from_inside = any(f"{url}/".startswith(f"{folder}/") for url in urls for folder in folders)
        known = ([entry.get("remotes", []), *([url] for url in entry.get("below", ()))] for entry in entries)
        return is_from_inside or any(
            remotes.match(urls, each[:1] if is_a_project else each) for lists in known for each in lists
        )
