"""What every kind of data plans with."""

from __future__ import annotations

from functools import cached_property

from ccsync.kinds.approvals import Approvals
from ccsync.kinds.plan import NO_DATA, Plan, Selection
from ccsync.local import migrating
from ccsync.local.backups import Backups
from ccsync.local.bases import Bases
from ccsync.local.dotfiles import Dotfiles
from ccsync.local.ledger import Ledger
from ccsync.local.machine import Machine
from ccsync.privacy.learned import Learned
from ccsync.privacy.masking.masks import Masker
from ccsync.projects.machines import OwnRecord
from ccsync.projects.projects import Projects
from ccsync.projects.translation import Vocabulary
from ccsync.rules import names
from ccsync.support.files import Json, Stamp
from ccsync.vault import identity
from ccsync.vault.store import Snapshot


class Context:
    """The bases, the ledger, the backups and this machine's record last through all the plans of a run."""

    def __init__(
        self, machine: Machine, vault: Snapshot, selection: Selection = NO_DATA, earlier: Context | None = None
    ) -> None:
        self.machine, self.vault, self.selection = machine, vault, selection
        self.backups: Backups = earlier.backups if earlier else Backups(machine.state("backups"))
        if earlier:
            self.bases, self.ledger = earlier.bases, earlier.ledger
        else:
            migrating.migrate(machine)
        self.own_record: OwnRecord = earlier.own_record if earlier else OwnRecord(machine)
        self.is_hurried: bool = earlier.is_hurried if earlier else False
        """A session is starting or at work, so what it does not use can wait."""
        self.is_preview: bool = earlier.is_preview if earlier else False
        self.dotfiles: Dotfiles = earlier.dotfiles if earlier else Dotfiles(machine)
        self.approvals = Approvals(machine)
        self.downloaded: set[str] = set()
        """While a machine with only some projects downloads, the paths that it has asked for."""
        self.open_sessions = machine.open_sessions()
        self.plan = Plan()
        self.projects = Projects(machine, vault, self.plan)
        if earlier:
            self.projects.policy.learned = earlier.learned
        self.footprints: dict[str, Json] = earlier.footprints if earlier else {}
        """Those that this run has read further than the cache."""
        self.searched: set[tuple[str, Stamp | None]] = earlier.searched if earlier else set()
        """The files that this run has searched for secrets to learn."""
        self.vocabulary, self.policy, self.privacy = (
            Vocabulary(self.projects),
            self.projects.policy,
            self.projects.privacy,
        )

    @cached_property
    def bases(self) -> Bases:
        return Bases(self.machine.state_dir)

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.machine.state_dir)

    def keep_session(self, session: str) -> None:
        self.bases.keep(session)
        self.ledger.keep(session)

    def drop_session(self, session: str) -> None:
        self.bases.drop(session)
        self.ledger.drop(session)

    def save(self) -> None:
        """The ledger comes last, since a session that it calls settled is not looked at again."""
        self.bases.save()
        self.ledger.save()

    @property
    def learned(self) -> Learned:
        return self.policy.learned

    @property
    def masker(self) -> Masker:
        return self.policy.masker

    def erasures(self) -> str:
        """Changes with each forget, purge and redaction. What was derived before may hold what they removed."""
        here = [*sorted(self.privacy.forgotten), *sorted(self.privacy.redacted)]
        there = [str(self.vault.entry(folder)) for folder in ("forgotten", "redactions")]
        here += [*self.projects.out_of_scope(), self.machine.config["sessions"]]
        return names.digest(
            [
                *here,
                *there,
                str(identity.purges(self.vault) - identity.sheddings(self.vault)),
                self.machine.config["vault"],
            ]
        )

    def circumstances(self) -> list[object]:
        """What decides how a value reads here, and whether it applies here."""
        projects = self.projects
        keys = {key: projects.canonical(key) for key in projects.records}
        return [
            self.privacy.project_rules(),
            self.privacy.patterns,
            self.privacy.harmless,
            sorted(self.privacy.sessions),
            self.machine.id,
            self.machine.config.values,
            projects.scopes.stored,
            projects.home,
            sorted(projects.bindings.checkouts.items()),
            keys,
            list(self.vault.list("machines")),
        ]
