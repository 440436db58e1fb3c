"""Which projects are for this machine: by their scopes in the vault, and by its own wish."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ccsync.local.machine import Machine
from ccsync.rules import scopes
from ccsync.support import files
from ccsync.support.shapes import optional, strings
from ccsync.support.state import StateFile
from ccsync.support.text import Text
from ccsync.vault.store import Snapshot

PATH = "project-scopes.json"
_FOR_GUESTS = StateFile(
    "ccsync-projects.json",
    {"only": optional([str]), "refused": [str]},
    required=("only", "refused"),
    remedy=Text("Run `ccsync sync` on the host."),
)


class ProjectScopes:
    def __init__(self, machine: Machine, vault: Snapshot) -> None:
        config = machine.config
        self.stored = {key: strings(terms) for key, terms in (vault.json(PATH) or {}).items()}
        self.only: list[str] | None = None if config["projects"] == "all" else config["projects"].split(",")
        # What was refused here is also on this machine's own record, so that no rollback brings it.
        self._refused = {key for key, terms in self.stored.items() if not scopes.applies(terms, machine.id, machine.os)}
        self._refused.update(config.values.get("left-out", ()))
        self._machine, self._for_guests = machine, os.path.join(machine.private_list_folder, _FOR_GUESTS.pattern)
        if machine.is_guest and (hosts := _FOR_GUESTS.load(self._for_guests)):
            self._refused.update(hosts["refused"])
            if hosts["only"] is not None:
                self.only = [key for key in hosts["only"] if self.only is None or key in self.only]
        self.is_everything = self.only is None and not self._refused

    def leave_for_guests(self) -> None:
        """A container that mounts Claude Code's folder keeps to the same limits."""
        if self._machine.is_guest:
            return
        if self.is_everything:
            files.remove(self._for_guests)
        else:
            _FOR_GUESTS.save(self._for_guests, {"only": self.only, "refused": sorted(self._refused)})

    def include(self, aliases: Sequence[str]) -> bool:
        """Whether a project that goes by these keys is."""
        return self._refused.isdisjoint(aliases) and (self.only is None or any(key in self.only for key in aliases))

    def terms(self, aliases: Sequence[str]) -> list[str]:
        return next((self.stored[key] for key in aliases if self.stored.get(key)), [scopes.GLOBAL])
