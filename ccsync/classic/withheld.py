"""The classic tool's ignore list and tombstones, as entries of ccsync's own list."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from ccsync.classic.naming import old_id
from ccsync.classic.old_vault import OldVault
from ccsync.claude import records, settings
from ccsync.kinds.sessions.inventory import local_copies
from ccsync.local.machine import Machine
from ccsync.privacy.private_list import KEPT_AFTER_FORGETTING, PrivateList
from ccsync.projects.projects import STAND_INS
from ccsync.rules import names, paths
from ccsync.support.errors import Failure, ItemFailure, explain
from ccsync.support.files import Json
from ccsync.support.shapes import mapping
from ccsync.support.text import Text


def _read(machine: Machine) -> tuple[Json, Json]:
    path = os.path.join(machine.claude.root, "ccsync-ignore.json")
    try:
        saved = settings.read(path) if os.path.lexists(path) else {"ignored": {}}
        tables = [(saved or {}).get(key, {}) for key in ("ignored", "ignored_projects")]
        if saved is None or saved.get("version", 1) != 1 or not all(isinstance(table, dict) for table in tables):
            raise ItemFailure(Text("{path} is not in the form that this version writes. Correct it.", path=path))
    except (ItemFailure, OSError) as error:
        text = Text("Nothing is sent while the ignore list cannot be read: {reason}", reason=explain(error))
        raise Failure(text) from None
    return tables[0], tables[1]


class Withheld:
    """Raises if the classic list is there and cannot be read."""

    def __init__(self, machine: Machine, old: OldVault | None) -> None:
        self._machine, self._old = machine, old
        ignored, projects = _read(machine)
        self.sessions: dict[str, Json] = {}
        self.forgotten = set(old.tombstones if old else ())
        for session in self.forgotten:
            # A copy that is still here after this machine acted on the tombstone was kept on purpose.
            kept = old and old.has_acted_on(session, old_id(machine)) and session not in ignored
            self.sessions[session] = dict(KEPT_AFTER_FORGETTING) if kept else {"reason": "forgotten", "alone": True}
        for session, entry in ((name, mapping(entry)) for name, entry in ignored.items()):
            self.forgotten.update([session] if entry.get("forgotten") and names.is_session_id(session) else [])
            if entry.get("forgotten") and not entry.get("delete_local_pending"):
                self.sessions[session] = dict(KEPT_AFTER_FORGETTING)
            else:
                self.sessions.setdefault(session, {"reason": records.text(entry, "reason")})
        self.projects: dict[str, Json] = {
            key: {"reason": records.text(projects, key), "paths": sorted(set(self._folders(key)))} for key in projects
        }

    def _folders(self, key: str) -> Iterator[str]:
        machine, home = self._machine, self._machine.resolve(self._machine.home)
        if key == names.HOME_KEY:
            return
        yield paths.join(machine.os, home, f"{STAND_INS}/{key}")
        mapped = self._old.projects.get(key, {}).get(old_id(machine), "") if self._old else ""
        if paths.is_absolute(machine.os, mapped):
            yield machine.resolve(mapped)
            return
        # With no map, every folder that could have been given this key is kept back.
        for directory in self._directories():
            for folder in paths.ancestors(machine.os, directory):
                name = "".join(paths.parts(machine.os, folder)[-1:]).lower()
                spelled = {"-".join(re.findall(word, name)) or "root" for word in ("[a-z0-9]+", r"[^\W_]+")}
                if spelled & {key, re.sub(r"-\d+$", "", key)} and paths.relative(machine.os, folder, home) is None:
                    yield folder

    def _directories(self) -> Iterator[str]:
        machine = self._machine
        yield from machine.claude.known_directories(machine.os)
        for copy in (copy for copies in local_copies(machine).values() for copy in copies):
            if directory := machine.claude.launch_directory(machine.os, copy):
                yield directory

    def add_to(self, privacy: PrivateList) -> None:
        """In memory. What ccsync's list already says of a session stands."""
        for session in self.sessions.keys() - privacy.forgotten.keys():
            privacy.sessions.setdefault(session, self.sessions[session])
        for key, entry in self.projects.items():
            before = privacy.projects.get(key, entry)
            privacy.projects[key] = {**before, "paths": sorted({*before.get("paths", ()), *entry["paths"]})}

    def save(self) -> None:
        if self.sessions or self.projects:
            privacy = PrivateList(self._machine)
            with privacy.editing():
                self.add_to(privacy)
