"""One sync: plan against the vault's tip, publish by compare-and-swap, then change the local files."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Callable
from functools import partial

from ccsync.kinds import approvals
from ccsync.kinds.all_kinds import KINDS
from ccsync.kinds.context import Context
from ccsync.kinds.plan import EVERYTHING, Effect, Published, Receive, Send
from ccsync.local.ledger import Ledger
from ccsync.local.machine import Machine
from ccsync.privacy.policy import Outbox
from ccsync.projects import binding, sightings
from ccsync.support import files
from ccsync.support.errors import AnotherVault, Failure
from ccsync.support.notices import NEWS, PROBLEM, Item, Notice
from ccsync.support.text import Text
from ccsync.sync import bookkeeping, downloads
from ccsync.sync.request import MASKED, NEW_CODE, VAULT, Contact, Report, ReportLine, Request
from ccsync.vault import identity
from ccsync.vault.publishing import publish
from ccsync.vault.store import CacheDamaged, Snapshot, Store

COMMIT_SIZE = 128 << 20
_PULL_ROUNDS = 6
_ROLLED_BACK = Notice(
    NEWS, VAULT, Text("The vault's history was rolled back or replaced. Whatever it lacks is sent again from here.")
)


def _step_of(planned: Send | Receive) -> ReportLine:
    if isinstance(planned, Send):
        return ReportLine(
            planned.item, planned.what, parts=planned.parts, deletes=planned.deletes, is_told=planned.is_told
        )
    return ReportLine(planned.item, planned.what, only_adds=planned.effect is Effect.ADDS, deletes=planned.deletes)


class Engine:
    """The caller holds this machine's lock."""

    def __init__(self, machine: Machine, store: Store, progress: Callable[[Text], None] = lambda _: None) -> None:
        self.machine, self.store, self._progress = machine, store, progress
        self.report = Report()
        self._request = Request()
        self._written: list[tuple[ReportLine, Published | None]] = []
        self.context = Context(machine, Snapshot(store, None))
        self._fetched = self._has_unplanned_commit = self._has_merged = False
        self._tip = self.context.vault
        """What the next commit builds on."""
        self._left_over: list[Send] = []
        self._of_vanished_files: list[Notice] = []
        self._was_cut = False
        """Whether a push took several commits, so that the plan no longer lists all that was sent."""

    def run(self, request: Request) -> Report:
        if self.machine.is_guest:
            request = request._replace(receive=False)
        self._request, self.report, self._fetched = request, Report(), not request.connects
        self._of_vanished_files = []
        self.context.is_hurried, self.context.is_preview = request.is_hurried, request.dry_run
        try:
            self._run()
        except CacheDamaged:
            if not request.connects:
                raise
            self.store.reset()
            self.context.ledger = Ledger(self.machine.state_dir)
            self._run()
        if vanished := self._of_vanished_files:
            # The client moves a transcript on `/cd`, whatever a sync is doing. The next look finds it.
            self.report.notices = [each for each in self.report.notices if each not in vanished]
            self._run()
        if count := self.report.masked:
            text = Text(
                "{count} {count:secret was|secrets were} masked in what was sent. Your own files are unchanged.",
                count=count,
            )
            self.report.notices.append(Notice(NEWS, MASKED, text))
        return self.report

    def _run(self) -> None:
        request = self._request
        optimistic = (request.contact is Contact.HOPE or not request.receive) and request.send and not request.dry_run
        cached = self.store.cached() if optimistic or not request.connects else None
        self._plan(self._open(cached) if cached or not request.connects else self._fetch())
        if request.dry_run:
            plan = self.context.plan
            if request.send:
                self.report.sent = [_step_of(send) for send in plan.sends if send.is_told] + self._bookkeeping_steps()
            self.report.received = [_step_of(each) for each in plan.receives if request.receive]
        else:
            if request.send:
                self._push()
            if request.receive:
                self._pull()
                self._answer_pull()
            self._save()
            if request.receive and request.connects and request.selection == EVERYTHING:
                downloads.narrow(self.context)
        self._collect(final=True)

    def _fetch(self) -> Snapshot:
        self._progress(Text("Reaching the vault"))
        self._fetched = True
        return self._open(downloads.fetch(self.machine, self.store))

    def _open(self, commit: str | None) -> Snapshot:
        vault, bases = Snapshot(self.store, commit), self.context.bases
        if identity.vault_id(vault) not in (None, self.machine.config["vault"]):
            raise AnotherVault
        epoch = bases.epoch
        if identity.purges(vault) != bases.purges:
            if not self._request.dry_run:
                self._follow_purge(vault)
        elif self._is_rolled_back(commit):
            self.report.notices.append(_ROLLED_BACK)
            bases.epoch, bases.commit = bases.commit or "", None
        if bases.epoch != epoch and not self._request.dry_run:
            self.context.own_record.forget_claims()
        self.report.has_company |= bases.commit not in (None, commit)
        bases.commit = commit or bases.commit
        return vault

    def _follow_purge(self, vault: Snapshot) -> None:
        bases, purges, sheddings = self.context.bases, identity.purges(vault), identity.sheddings(vault)
        self.store.tidy()
        downloads.complete(self.machine, vault)
        if purges - sheddings < bases.purges - bases.sheddings:
            self.report.notices.append(_ROLLED_BACK)
        if purges - sheddings != bases.purges - bases.sheddings:
            bases.epoch = vault.commit or ""
            if os.path.isdir(self.machine.state("cache", "chat.git")):
                files.touch(self.machine.unsent_chat)  # Its history was replaced too.
        bases.purges, bases.sheddings = purges, sheddings

    def _is_rolled_back(self, commit: str | None) -> bool:
        known = self.context.bases.commit
        if not known or known == commit or not self.store.root(known):
            return False
        return not (commit and self.store.descends(commit, known))

    def _plan(self, vault: Snapshot) -> None:
        context = self.context = Context(self.machine, vault, self._request.selection, self.context)
        self._tip, self._has_unplanned_commit = vault, False
        plan = context.plan
        try:
            self._plan_each_kind(context)
        finally:
            # No file is searched twice in a run, so also a plan that breaks off must learn what it has found.
            has_learned = context.policy.has_learned()
        if has_learned:
            # What was planned first may hold, bare, a secret that was recognised only later.
            self._plan(vault)
            return
        self._withhold()
        plan.remember += (self._follow_ignored_folders, context.policy.remember)
        if not self._request.dry_run:
            for remember in plan.remember:
                with plan.isolating(Item("cache", "")):
                    remember()
        for other, text in self.context.own_record.news(vault):
            plan.tell(NEWS, Item("machine", other), text)

    def _plan_each_kind(self, context: Context) -> None:
        plan, bulky = context.plan, list[Receive]()
        binding.bind_by_remotes(context.projects, self._request.directories)
        for kind in KINDS:
            if kind.is_in(context.selection):
                earlier = list(plan.receives)
                with plan.isolating(Item(kind.name, "")):
                    kind.plan(context)
                if kind.is_bulky:
                    bulky += plan.receives[len(earlier) :]
                    plan.receives = earlier
        plan.receives += bulky
        if self._request.extra_plan:
            self._request.extra_plan(context)

    def _withhold(self) -> None:
        """The masks are read only when there is something to send."""
        policy, plan = self.context.policy, self.context.plan
        has_text = any(send.has_text for send in plan.sends)
        if (policy.private.fault or has_text or bookkeeping.changed(self.context)) and policy.faults:
            plan.sends = [send for send in plan.sends if not (send.has_text or policy.private.fault)]
            for fault in policy.faults:
                plan.tell(PROBLEM, Item("privacy", ""), fault)

    def _follow_ignored_folders(self) -> None:
        for name, folder in self.context.policy.follow_folders(self.context.projects.bindings.checkouts):
            text = Text("Its folder is now {path}, and stays ignored.", path=folder)
            self.context.plan.tell(NEWS, Item("project", name), text)

    def _bookkeeping_steps(self) -> list[ReportLine]:
        return (
            [ReportLine(Item("machine", self.machine.id), Text("its details and projects"))]
            if bookkeeping.due(self.context)
            else []
        )

    def _answer_pull(self) -> None:
        """If that fails, the pull has still succeeded, and the next push takes it along."""
        is_owed = self._has_merged and self._request.send
        if self._request.connects and any(is_owed or send.follows_pull for send in self.context.plan.sends):
            with contextlib.suppress(Failure):
                self._push(only_answers=not self._request.send)

    def _push(self, *, only_answers: bool = False) -> None:
        """It ends when nothing is left to send to a tip that the vault itself has confirmed."""
        build, message = partial(self._draft, only_answers=only_answers), f"Sync from {self.machine.id}"
        has_more = True
        while has_more:
            after = publish(self._tip, build, self._plan_afresh, message, self.machine.pause)
            if has_committed := after is not self._tip:
                self._remember_commit(after)
            has_more = self._prepare_next_commit(has_committed=has_committed)
        if self._has_unplanned_commit and self._is_plan_void():
            self._plan_again()

    def _prepare_next_commit(self, *, has_committed: bool) -> bool:
        """Returns whether there may be one."""
        plan = self.context.plan
        if has_committed and self._left_over:
            # Each send is of an item of its own, so what was planned for the rest still holds.
            plan.sends, self._was_cut = self._left_over, True
        elif has_committed and plan.more_to_send:
            self._plan_again()
        elif not self._fetched and (tip := self._fetch()).commit != self._tip.commit:
            # There was nothing to send to the tip as last seen, but the vault has changed since.
            self._plan(tip)
        else:
            return False
        return True

    def _is_plan_void(self) -> bool:
        """If only records went, the receives still hold, and one plan after them will do."""
        plan = self.context.plan
        if self._request.receive:
            return bool(plan.sends) or not plan.receives
        return self._was_cut or any(send.plan_again for send in plan.sends)

    def _plan_again(self) -> None:
        self._collect(final=False)
        self._plan(self._tip)

    def _plan_afresh(self) -> Snapshot:
        self._plan(self._fetch())
        return self.context.vault

    def _draft(self, vault: Snapshot, *, only_answers: bool) -> Outbox:
        """A large push is cut into commits that are each whole, so that an interrupted one resumes."""
        context, plan = self.context, self.context.plan
        plan.sends = [send for send in plan.sends if send.follows_pull or not only_answers]
        draft, self._written, self._left_over = Outbox(self.store, context.policy), [], []
        for number, send in enumerate(plan.sends):
            if draft.size > COMMIT_SIZE and self._written:
                self._left_over = plan.sends[number:]
                break
            self._progress(Text("Packing {number} of {total}", number=number + 1, total=len(plan.sends)))
            with plan.isolating(send.item), draft.all_or_nothing():
                self._written.append((_step_of(send), send.write(draft)))
        plan.more_to_send &= bool(self._written)
        if vault is context.vault:
            self._add_records(draft)
        for session, kind in itertools.product(plan.forgotten, KINDS):
            kind.forget(context, session, draft)
        if draft.changes and not (context.policy.faults or self.machine.is_ephemeral):
            carried = [*(step.item.id for step, _ in self._written), *bookkeeping.shared_sessions(context)]
            place, record = sightings.own(self.machine, vault, carried)
            if record["sessions"] != context.own_record.claims:
                context.own_record.forget_claims()  # After a kill, the vault may hold either.
            draft.put_json(place, record)
        if draft.changes:
            self._progress(Text("Sending to the vault"))
        return draft

    def _add_records(self, draft: Outbox) -> None:
        context = self.context
        for path, value in bookkeeping.due(context).items():
            draft.put_json(path, value)
        self._written = self._written or [(step, None) for step in self._bookkeeping_steps()]
        identity.add_program(draft, context.vault, self.machine.config["vault"])
        for kind in KINDS if draft.changes else ():
            kind.annotate(context, draft)

    def _remember_commit(self, after: Snapshot) -> None:
        context, ledger = self.context, self.context.ledger
        self._fetched = self.report.has_pushed = True
        ledger.commit = after.commit if ledger.commit == self._tip.commit else ledger.commit
        context.bases.commit = after.commit
        context.projects.remember(published=not context.policy.faults)
        if not context.policy.faults:
            context.own_record.claims = sightings.claims(self.machine, after)
            context.own_record.remember(after)
        self._tip, self._has_unplanned_commit = after, True
        for step, published in self._written:
            self.report.sent += [step] if step.is_told else []
            with context.plan.isolating(step.item):
                if published:
                    published(after)
        self.report.masked += context.plan.masked
        context.plan.masked, context.plan.forgotten = 0, []
        context.save()

    def _pull(self) -> None:
        for _ in range(_PULL_ROUNDS):
            plan, again, moved = self.context.plan, self._has_unplanned_commit, set()
            self.store.expect([oid for receive in plan.receives for oid in receive.reads])
            for number, receive in enumerate(plan.receives):
                if receive.item[:2] in moved:
                    continue
                self._progress(Text("Placing {number} of {total}", number=number + 1, total=len(plan.receives)))
                with plan.isolating(receive.item):
                    receive.apply()
                    self.report.received.append(_step_of(receive))
                    again |= receive.effect in (Effect.REPLANS, Effect.MERGES, Effect.MOVES)
                    self._has_merged |= receive.effect is Effect.MERGES
                    if receive.effect is Effect.MOVES:
                        moved.add(receive.item[:2])
            for save in plan.after_receiving:
                save()
            self._tell_of_new_code()
            if not again:
                return
            self._plan_again()

    def _tell_of_new_code(self) -> None:
        plan = self.context.plan
        for machine in dict.fromkeys(machine for machine, _ in (*plan.new_code, *plan.widened)):
            running, widening = (
                [item.label() for by, item in each if by == machine] for each in (plan.new_code, plan.widened)
            )
            for text in approvals.naming(machine, running, widening):
                plan.tell(NEWS, NEW_CODE, text)

    def _save(self) -> None:
        projects, plan = self.context.projects, self.context.plan
        binding.offer_for_moved(projects, self._request.directories, plan)
        projects.remember(published=not projects.changes())
        with plan.isolating(Item("project", "")):
            projects.scopes.leave_for_guests()
        if not self.context.own_record.changes(self.context.vault):
            self.context.own_record.remember(self.context.vault)
        self.context.save()
        if self._request.selection == EVERYTHING:
            elsewhere = sightings.maybe_open_elsewhere(self.machine, self.context.vault)
            self.machine.presence.note_plan(plan.alerts, self.machine.open_sessions(), elsewhere)
            self.report.held_back = [each for kind in KINDS for each in kind.held_back(self.context)]
        self.report.has_unsent_data = not self._request.send and bool(plan.sends)
        self.report.has_unsent = not self._request.send and bool(plan.sends or bookkeeping.due(self.context))

    def _collect(self, *, final: bool) -> None:
        """What merely waits is reported from the last plan only, since an earlier wait may be over."""
        self._of_vanished_files += self.context.plan.of_vanished_files
        for notice in self.context.plan.notices:
            known = any((notice.item[:2], notice.text) == (other.item[:2], other.text) for other in self.report.notices)
            if not known and (notice.level in (PROBLEM, NEWS) or (final and self._request.receive)):
                self.report.notices.append(notice)
