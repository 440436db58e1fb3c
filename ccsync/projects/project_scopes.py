"""Which projects are for this machine: by their scopes in the vault, and by its own wish."""

from __future__ import annotations

from collections.abc import Sequence

from ccsync.local.machine import Machine
from ccsync.rules import scopes
from ccsync.support.shapes import strings
from ccsync.vault.store import Snapshot

PATH = "project-scopes.json"


class ProjectScopes:
    def __init__(self, machine: Machine, vault: Snapshot) -> None:
        config = machine.config
        self.stored = {key: strings(terms) for key, terms in (vault.json(PATH) or {}).items()}
        self.only: list[str] | None = None if config["projects"] == "all" else config["projects"].split(",")
        # What was refused here is also on this machine's own record, so that no rollback brings it.
        self._refused = {key for key, terms in self.stored.items() if not scopes.applies(terms, machine.id, machine.os)}
        self._refused.update(config.values.get("left-out", ()))
        self.is_everything = self.only is None and not self._refused

    def include(self, aliases: Sequence[str]) -> bool:
        """Whether a project that goes by these keys is."""
        return self._refused.isdisjoint(aliases) and (self.only is None or any(key in self.only for key in aliases))

    def terms(self, aliases: Sequence[str]) -> list[str]:
        return next((self.stored[key] for key in aliases if self.stored.get(key)), [scopes.GLOBAL])
