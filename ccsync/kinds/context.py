"""What every kind of data plans with."""

from __future__ import annotations

from ccsync.kinds.plan import Plan, Scope
from ccsync.local.backups import Backups
from ccsync.local.machine import Machine
from ccsync.privacy.masking.masks import Masker
from ccsync.projects.projects import Atlas
from ccsync.projects.translation import Vocabulary
from ccsync.vault.store import Snapshot


class Context:
    def __init__(self, machine: Machine, vault: Snapshot, scope: Scope, backups: Backups) -> None:
        self.machine, self.vault, self.scope, self.backups = machine, vault, scope, backups
        self.plan = Plan()
        self.atlas = Atlas(machine, vault, self.plan)
        self.vocabulary, self.policy, self.privacy = Vocabulary(self.atlas), self.atlas.policy, self.atlas.privacy

    @property
    def masker(self) -> Masker:
        return self.policy.masker

    def circumstances(self) -> list[object]:
        """What decides how a value reads here, and whether it applies here."""
        atlas = self.atlas
        keys = {key: atlas.canonical(key) for key in atlas.records}
        return [
            self.privacy.project_rules(),
            self.privacy.patterns,
            self.machine.id,
            atlas.home,
            sorted(atlas.bindings.checkouts.items()),
            keys,
            list(self.vault.list("machines")),
        ]
