"""What every kind of data plans with."""

from __future__ import annotations

from ccsync.kinds.plan import Plan, Selection
from ccsync.local.backups import Backups
from ccsync.local.machine import Machine
from ccsync.privacy.masking.masks import Masker
from ccsync.projects.projects import Projects
from ccsync.projects.translation import Vocabulary
from ccsync.vault.store import Snapshot


class Context:
    def __init__(self, machine: Machine, vault: Snapshot, selection: Selection, backups: Backups) -> None:
        self.machine, self.vault, self.selection, self.backups = machine, vault, selection, backups
        self.plan = Plan()
        self.projects = Projects(machine, vault, self.plan)
        self.vocabulary, self.policy, self.privacy = (
            Vocabulary(self.projects),
            self.projects.policy,
            self.projects.privacy,
        )

    @property
    def masker(self) -> Masker:
        return self.policy.masker

    def circumstances(self) -> list[object]:
        """What decides how a value reads here, and whether it applies here."""
        projects = self.projects
        keys = {key: projects.canonical(key) for key in projects.records}
        return [
            self.privacy.project_rules(),
            self.privacy.patterns,
            self.machine.id,
            projects.home,
            sorted(projects.bindings.checkouts.items()),
            keys,
            list(self.vault.list("machines")),
        ]
