"""The machines that use the vault. Each writes its own record and no other."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from ccsync import __version__
from ccsync.claude import records
from ccsync.local.machine import Machine
from ccsync.projects.bindings import checkouts_in
from ccsync.rules import names
from ccsync.support import system
from ccsync.support.files import Json
from ccsync.support.shapes import optional
from ccsync.support.state import StateFile
from ccsync.support.text import Text
from ccsync.vault.store import Snapshot

_FILE = StateFile(
    "synced/machine.json",
    {"published": {str: str}, "client_seen": str, "client": str, "retired": [str], "claims": optional({str: str})},
)


class Known(NamedTuple):
    id: str
    os: str
    home: str
    note: str
    claude_version: str
    ccsync_version: str


def find(vault: Snapshot, machine_id: str) -> Known | None:
    path = f"machines/{machine_id}.json"
    if not names.is_machine_id(machine_id) or not vault.entry(path):
        return None
    record = vault.hint(path)
    return Known(machine_id, *(records.text(record, field) for field in Known._fields[1:]))


def known(vault: Snapshot) -> list[Known]:
    found = (find(vault, name[:-5]) for name in sorted(vault.list("machines")) if name.endswith(".json"))
    return [machine for machine in found if machine]


def checkouts(vault: Snapshot, machine: Known) -> dict[str, list[str]]:
    return checkouts_in(machine.os, vault.hint(f"project-map/{machine.id}.json").get("paths"))


def home_mark(home: str) -> str:
    """Tells this computer from another with the same names, also after its local state was lost."""
    return hashlib.sha256(system.folder_identity(home).encode()).hexdigest()[:16]


def is_this_one(vault: Snapshot, machine_id: str) -> bool:
    return vault.hint(f"machines/{machine_id}.json").get("home_mark") == home_mark(system.home())


class OwnRecord:
    def __init__(self, machine: Machine) -> None:
        self._machine, self._path = machine, _FILE.path(machine.state_dir)
        saved = _FILE.load(self._path)
        self._published: Json = saved.get("published", {})
        self._client = (saved.get("client_seen", ""), saved.get("client", ""))
        self.retired: list[str] = saved.get("retired", [])
        """The machines that were retired from here, and have not come back."""
        self.claims: Json | None = saved.get("claims")
        """What this machine's last commit said of its open sessions, if that is known."""

    def saw_client(self, time: str, version: str) -> None:
        """The client's version is taken from the newest turn that it wrote here."""
        if version:
            self._client = max(self._client, (time, version[:32]))

    @property
    def newest_turns_client(self) -> str:
        return str(self._client[1])

    def _current(self, stored: Json) -> Json:
        machine = self._machine
        version = self._client[1] or records.text(stored, "claude_version")
        record = Known(machine.id, machine.os, machine.home, machine.config["note"], version, __version__)._asdict()
        return {**record, "home_mark": mark} if (mark := machine.config.values.get("home-mark")) else record

    def client_version(self, vault: Snapshot) -> str:
        return str(self._current(vault.hint(f"machines/{self._machine.id}.json"))["claude_version"])

    def changes(self, vault: Snapshot) -> dict[str, Json]:
        path = f"machines/{self._machine.id}.json"
        stored = vault.hint(path)
        current = self._current(self._published or stored)
        # Two machines with one id would otherwise overwrite each other for ever.
        if self._machine.is_ephemeral or (stored and (current == self._published or current.items() <= stored.items())):
            return {}
        return {path: {**stored, **current}}

    def news(self, vault: Snapshot) -> Iterator[tuple[str, Text]]:
        """What has changed about who uses the vault, for each machine."""
        me, stored = self._machine, find(vault, self._machine.id)
        is_other = stored and stored.os and (stored.os, stored.home) != (me.os, me.home)
        if stored and is_other and "{{SECRET:" not in stored.home and not self.changes(vault):
            yield me.id, Text("Another machine also goes by this id. Give this one its own: `ccsync init --id NAME`.")
        if not stored and self._published.get("id") == me.id and vault.list("machines") and not me.is_ephemeral:
            yield (
                me.id,
                Text(
                    "The vault no longer listed it, as after `machines --forget`, and it joins again. "
                    "To stop syncing here, run `ccsync uninstall`."
                ),
            )
        for other in self.retired:
            if find(vault, other):
                yield other, Text("It was retired, but has synced since, and uses the vault again.")

    def forget_claims(self) -> None:
        if self.claims is not None:
            self.claims = None
            self._save()

    def remember(self, vault: Snapshot) -> None:
        self._published = self._current(self._published or vault.hint(f"machines/{self._machine.id}.json"))
        self.retired = [other for other in self.retired if not find(vault, other)]
        self._save()

    def _save(self) -> None:
        saved = {"published": self._published, "client_seen": self._client[0], "client": self._client[1]}
        _FILE.save(self._path, {**saved, "retired": self.retired, "claims": self.claims})
