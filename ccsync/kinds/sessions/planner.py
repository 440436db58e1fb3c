"""Which sessions need a look."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from ccsync.kinds.context import Context
from ccsync.kinds.sessions import stored
from ccsync.kinds.sessions.forgetting import Forgetting
from ccsync.kinds.sessions.inventory import Inventory
from ccsync.kinds.sessions.pair import KIND, Pair
from ccsync.local.ledger import IGNORED, Settled, signature
from ccsync.rules import names
from ccsync.support.errors import Excluded, ItemFailure, Unknown
from ccsync.support.notices import Item
from ccsync.vault.store import Snapshot


class SessionPlanner:
    def __init__(self, context: Context) -> None:
        self._context, self._selection = context, context.selection
        self._machine, self._ledger, self._plan = context.machine, context.ledger, context.plan
        self._local = Inventory(self._machine, self._plan)
        self._copies = self._local.copies
        self._restoring_all = self._selection.restore and not self._selection.session

    def plan(self) -> None:
        self._mark_changes()
        forgetting = Forgetting(self._context, self._copies)
        with self._plan.isolating(Item(KIND, "")):
            forgetting.plan()
        if waiting := {self._selection.session} if self._selection.session else self._ledger.waiting:
            self._plan_each(waiting, forgetting)
        projects = self._context.projects
        self._ledger.checkouts = {key: list(projects.checkouts(key)) for key in projects.keys()}

    def _plan_each(self, waiting: set[str], forgetting: Forgetting) -> None:
        # A sync with nothing new does without these.
        from ccsync.kinds.sessions.admission import Admission
        from ccsync.kinds.sessions.carrying_out import CarryingOut

        admission = Admission(self._context, self._local, forgetting)
        carrying_out = CarryingOut(self._context, self._copies)
        if self._machine.is_guest:
            waiting = waiting & self._machine.presence.ever_opened()
        for pair in self._with_projects_settled(waiting & self._copies.keys(), admission.local):
            with self._isolating(pair.id):
                carrying_out.local(pair)
        # A session in a folder that could not be read must not arrive a second time.
        if self._local.is_complete:
            for session in sorted({*(waiting - admission.claimed), *carrying_out.awaited} - self._copies.keys()):
                with self._plan.isolating(Item(KIND, session)):
                    if arriving := admission.absent(session, is_needed=session in carrying_out.awaited):
                        carrying_out.absent(arriving)
        carrying_out.replan_after_awaited()

    def _with_projects_settled(self, sessions: set[str], admit: Callable[[str], Pair | None]) -> list[Pair]:
        """Every session's folders become projects first, so that no decision depends on the order of the sessions."""
        projects = self._context.projects
        before, pairs = ascii([projects.records, projects.bindings.checkouts]), list[Pair]()
        # Short folder names come first, so that a project is met before its subfolders.
        for session in sorted(sessions, key=lambda each: (self._copies[each][0].slug, each)):
            with self._isolating(session):
                pairs += filter(None, [admit(session)])
        if ascii([projects.records, projects.bindings.checkouts]) != before:
            for session in self._newly_rebound():
                with self._isolating(session):
                    pairs += filter(None, [admit(session)])
            for place, pair in enumerate(pairs):
                # The place of a session that is new to the vault comes from its own folder alone.
                if pair.summary.project:
                    with self._isolating(pair.id):
                        pairs[place] = Pair(self._context, pair.id, pair.slug, pair.stamps)
        return pairs

    def _rebound_projects(self) -> set[str]:
        projects = self._context.projects
        rebound = {key for key, roots in self._ledger.checkouts.items() if projects.checkouts(key) != roots}
        return rebound | {key for key in projects.records if projects.canonical(key) != key}

    def _newly_rebound(self) -> list[str]:
        """A new session can show where a project is, and its other sessions then move. Returns those of this run."""
        ledger, rebound = self._ledger, self._rebound_projects()
        moving = {name for name, each in ledger.settled.items() if each.project in rebound and name in self._copies}
        moving -= ledger.waiting
        ledger.waiting.update(moving)
        return [] if self._selection.session or self._machine.is_guest else sorted(moving)

    @contextlib.contextmanager
    def _isolating(self, session: str) -> Iterator[None]:
        with self._plan.isolating(Item(KIND, session)):
            try:
                yield
            except Unknown as error:
                raise ItemFailure(error.text) from None
            except Excluded:
                copy = self._copies[session][0]
                self._ledger.settle(session, Settled(signature(copy.slug, self._local.stamps(copy, [])), IGNORED, []))

    def _mark_changes(self) -> None:
        ledger, vault, projects = self._ledger, self._context.vault, self._context.projects
        rebound = self._rebound_projects()
        scope = [self._machine.config[key] for key in ("sessions", "projects")] + projects.out_of_scope()
        # A rollback voids what is known of every session's files, also where the vault has come to be the same again.
        epoch = self._context.bases.epoch
        rules = names.digest([ascii([self._machine.claude.retention(), self._context.privacy.rules(), scope, epoch])])
        known = ledger.commit if rules == ledger.rules and not self._restoring_all else None
        if known != vault.commit or not known:
            old = Snapshot(vault.store, known)
            ledger.waiting.update(stored.changed_between(old, vault), () if old.list("") else self._copies)
        ledger.commit, ledger.rules = vault.commit, rules
        ledger.waiting.update(ledger.settled.keys() - self._copies.keys())
        for session, copies in self._copies.items():
            settled = ledger.settled.get(session)
            if session in ledger.waiting or not settled or len(copies) > 1 or settled.project in rebound:
                ledger.waiting.add(session)
                continue
            try:
                if signature(copies[0].slug, self._local.stamps(copies[0], settled.plans)) != settled.signature:
                    ledger.waiting.add(session)
            except OSError:
                ledger.waiting.add(session)
