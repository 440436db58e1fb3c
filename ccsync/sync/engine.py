"""One sync: plan against the vault's tip, publish by compare-and-swap, then change the local files."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ccsync.kinds.context import Context
from ccsync.kinds.memory.planner import memory_folders, plan_memory
from ccsync.kinds.plan import EVERYTHING, NEWS, PROBLEM, Item, Notice, Published, Selection
from ccsync.kinds.sessions.pair import SessionContext
from ccsync.kinds.sessions.planner import Planner
from ccsync.kinds.setup.planner import Setup
from ccsync.kinds.values.collection import Collection
from ccsync.local.backups import Backups
from ccsync.local.ledger import Ledger
from ccsync.local.machine import Machine
from ccsync.privacy.policy import Outbox
from ccsync.projects import binding
from ccsync.projects.machines import OwnRecord
from ccsync.support.errors import Failure
from ccsync.support.files import Json
from ccsync.support.text import Text, listed, printable
from ccsync.vault import identity
from ccsync.vault.store import CacheDamaged, Damaged, Overtaken, Snapshot, Store

COMMIT_SIZE = 128 << 20
_ATTEMPTS = 40
_PULL_ROUNDS = 6
VAULT = Item("vault", "")


class Request(NamedTuple):
    send: bool = True
    receive: bool = True
    selection: Selection = EVERYTHING
    dry_run: bool = False
    fetch: bool = True
    """Without it, the run works on the vault as last seen."""
    hopeful: bool = False
    """Push onto the tip as last seen. That takes one connection, unless another machine was there first."""
    directories: Sequence[str] = ()
    """Where the user is at work: checkouts there may bind by their remotes."""
    extra_plan: Callable[[SessionContext], None] | None = None
    """Adds to each plan."""


class Step(NamedTuple):
    item: Item
    what: Text
    only_adds: bool = False


class Report:
    def __init__(self) -> None:
        self.sent: list[Step] = []
        self.received: list[Step] = []
        self.notices: list[Notice] = []
        self.has_unsent = False
        self.masked = 0

    def unfinished(self) -> list[Notice]:
        return [notice for notice in self.notices if notice.level != NEWS]


def collections(context: Context) -> list[Collection]:
    return [
        *Setup(context).collections,
        *(space for memory_folder in memory_folders(context) for space in memory_folder.spaces),
    ]


class Engine:
    """The caller holds this machine's lock."""

    def __init__(self, machine: Machine, store: Store, progress: Callable[[Text], None] = lambda _: None) -> None:
        self.machine, self.store, self._progress = machine, store, progress
        self.report = Report()
        self._request = Request()
        self._ledger, self._own_record = Ledger(machine), OwnRecord(machine)
        self._backups = Backups(machine.state("backups"))
        self._fetched = False
        self.context: SessionContext

    def run(self, request: Request) -> Report:
        self._request, self.report, self._fetched = request, Report(), not request.fetch
        try:
            self._run()
        except CacheDamaged:
            if not request.fetch:
                raise
            self.store.reset()
            self._ledger = Ledger(self.machine)
            self._run()
        return self.report

    def _run(self) -> None:
        request = self._request
        optimistic = (request.hopeful or not request.receive) and request.send and not request.dry_run
        cached = self.store.cached() if optimistic or not request.fetch else None
        self._plan(self._open(cached) if cached or not request.fetch else self._fetch())
        if request.dry_run:
            plan = self.context.plan
            if request.send:
                self.report.sent = [Step(send.item, send.what) for send in plan.sends] + self._bookkeeping_steps()
            self.report.received = [Step(r.item, r.what, r.only_adds) for r in plan.receives if request.receive]
        else:
            if request.send:
                self._push()
            if request.receive:
                self._pull()
                self._answer_pull()
            self._save()
        self._collect(final=True)
        if count := self.report.masked:
            text = Text(
                "{count} {count:secret was|secrets were} masked in what was sent. Your own files are unchanged.",
                count=count,
            )
            self.report.notices.append(Notice(NEWS, Item("privacy", ""), text))

    def _fetch(self) -> Snapshot:
        self._progress(Text("Reaching the vault"))
        self._fetched = True
        return self._open(self.store.fetch())

    def _open(self, commit: str | None) -> Snapshot:
        vault, ledger = Snapshot(self.store, commit), self._ledger
        if identity.vault_id(vault) not in (None, self.machine.config["vault"]):
            raise Failure(
                Text("The repository now holds another vault than before. To join it, run `ccsync init` again.")
            )
        known = ledger.commit
        if (purges := identity.purges(vault)) != ledger.purges and not self._request.dry_run:
            self.store.tidy()
            ledger.purges, ledger.epoch = purges, commit or ""
        elif (
            purges == ledger.purges
            and known
            and known != commit
            and self.store.root(known)
            and not (commit and self.store.descends(commit, known))
        ):
            text = Text("The vault's history was rolled back or replaced. Whatever it lacks is sent again from here.")
            self.report.notices.append(Notice(NEWS, VAULT, text))
            ledger.epoch = known
        return vault

    def _plan(self, vault: Snapshot) -> None:
        machine, selection = self.machine, self._request.selection
        context = self.context = SessionContext(
            machine, vault, selection, self._backups, self._ledger, self._own_record
        )
        plan = context.plan
        binding.bind_by_remotes(context.projects, self._request.directories)
        if selection.covers("session"):
            Planner(context).plan()
        if selection.covers("tools"):
            with plan.isolating(Item("tools", "")):
                Setup(context).plan()
        if selection.covers("memory"):
            with plan.isolating(Item("memory", "")):
                plan_memory(context)
        if self._request.extra_plan:
            self._request.extra_plan(context)
        self._withhold()
        plan.remember.append(self._follow_ignored_folders)
        # The set-up is small, and a session that is starting needs it first.
        plan.receives.sort(key=lambda receive: receive.item.kind == "session")
        if not (self._request.dry_run):
            for remember in plan.remember:
                with plan.isolating(Item("cache", "")):
                    remember()
        for other, text in self._own_record.news(vault):
            plan.tell(NEWS, Item("machine", other), text)

    def _withhold(self) -> None:
        """The masks are read only when there is something to send."""
        policy, plan = self.context.policy, self.context.plan
        has_text = any(send.has_text for send in plan.sends)
        if (policy.private.fault or has_text or self._changed_records()) and policy.faults:
            plan.sends = [send for send in plan.sends if not (send.has_text or policy.private.fault)]
            for fault in policy.faults:
                plan.tell(PROBLEM, Item("privacy", ""), fault)

    def _follow_ignored_folders(self) -> None:
        for name, folder in self.context.policy.follow_folders(self.context.projects.bindings.checkouts):
            text = Text("Its folder is now {path}, and stays ignored.", path=folder)
            self.context.plan.tell(NEWS, Item("project", name), text)

    def _changed_records(self) -> dict[str, Json]:
        return {**self.context.projects.changes(), **self._own_record.changes(self.context.vault)}

    def _bookkeeping(self) -> dict[str, Json]:
        policy, changed = self.context.policy, self._changed_records()
        if changed and policy.faults:
            return {}
        # A record that differs from the vault's only by a secret would be sent for ever.
        return {path: new for path, new in changed.items() if not self._is_in_vault(path, policy.masked_json(new))}

    def _is_in_vault(self, path: str, record: Json) -> bool:
        with contextlib.suppress(Damaged):
            return self.context.vault.json(path) == record
        return False

    def _bookkeeping_steps(self) -> list[Step]:
        return [Step(Item("machine", self.machine.id), Text("its details and projects"))] if self._bookkeeping() else []

    def _answer_pull(self) -> None:
        """If that fails, the pull has still succeeded, and the next push takes it along."""
        if self._request.fetch and any(send.follows_pull for send in self.context.plan.sends):
            with contextlib.suppress(Failure):
                self._push(only_answers=not self._request.send)

    def _push(self, *, only_answers: bool = False) -> None:
        attempt = 0
        while True:
            vault, plan = self.context.vault, self.context.plan
            plan.sends = [send for send in plan.sends if send.follows_pull or not only_answers]
            draft, written = self._draft()
            if not draft.changes:
                if self._fetched or (tip := self._fetch()).commit == vault.commit:
                    return
                self._plan(tip)
                continue
            steps = [step for step, _ in written] or self._bookkeeping_steps()
            try:
                self._progress(Text("Sending to the vault"))
                commit = self.store.publish(vault.commit, draft.changes, f"Sync from {self.machine.id}")
            except Overtaken as lost:
                attempt += 1
                self._retry(vault, attempt, str(lost))
                continue
            self._fetched, after = True, Snapshot(self.store, commit)
            self._ledger.commit = commit if self._ledger.commit == vault.commit else self._ledger.commit
            self.context.projects.remember(published=not self.context.policy.faults)
            if not self.context.policy.faults:
                self._own_record.remember(after)
            for step, published in written:
                with plan.isolating(step.item):
                    published(after)
            self.report.sent += steps
            self.report.masked += plan.masked
            self._ledger.save()
            if not (plan.more_to_send or self._request.receive or any(send.plan_again for send in plan.sends)):
                return
            self._collect(final=False)
            self._plan(after)
            if not plan.more_to_send:
                return

    def _draft(self) -> tuple[Outbox, list[tuple[Step, Published]]]:
        """A large push is cut into commits that are each whole, so that an interrupted one resumes."""
        draft, plan = Outbox(self.store, self.context.policy), self.context.plan
        written: list[tuple[Step, Published]] = []
        for number, send in enumerate(plan.sends):
            if draft.size > COMMIT_SIZE and written:
                plan.more_to_send = True
                break
            self._progress(Text("Packing {number} of {total}", number=number + 1, total=len(plan.sends)))
            with plan.isolating(send.item), draft.all_or_nothing():
                written.append((Step(send.item, send.what), send.write(draft)))
        plan.more_to_send &= bool(written)
        for path, value in self._bookkeeping().items():
            draft.put_json(path, value)
        identity.add_program(draft, self.context.vault, self.machine.config["vault"])
        return draft, written

    def _retry(self, lost: Snapshot, attempt: int, reason: str) -> None:
        if attempt > 1:
            self.machine.pause(os.urandom(1)[0] / 255 * min(1.0, 0.05 * attempt))
        vault = self._fetch()
        # A tip that stays where it was means a stuck lock or a broken remote, not a busy one.
        if attempt >= (_ATTEMPTS if vault.commit != lost.commit else _ATTEMPTS // 4):
            raise Failure(Text("The vault keeps turning the push down: {reason}. Sync again later.", reason=reason))
        self._plan(vault)

    def _pull(self) -> None:
        for _ in range(_PULL_ROUNDS):
            plan, again, moving = self.context.plan, False, set()
            self.store.expect([oid for receive in plan.receives for oid in receive.reads])
            for number, receive in enumerate(plan.receives):
                if receive.item.id in moving and receive.item.kind == "session":
                    continue
                self._progress(Text("Placing {number} of {total}", number=number + 1, total=len(plan.receives)))
                with plan.isolating(receive.item):
                    receive.apply()
                    self.report.received.append(Step(receive.item, receive.what, receive.only_adds))
                    if receive.plan_again:
                        again = True
                        moving.add(receive.item.id)
            for save in plan.after_receiving:
                save()
            self._tell_of_new_code()
            if not again:
                return
            self._collect(final=False)
            self._plan(self.context.vault)

    def _tell_of_new_code(self) -> None:
        plan = self.context.plan
        for machine in dict.fromkeys(machine for machine, _ in plan.new_code):
            names = listed([item.label() for author, item in plan.new_code if author == machine], limit=30)
            text = Text("New from {machine}, and able to run code here: {names}.", machine=machine, names=names)
            plan.tell(NEWS, Item("tools", ""), text)

    def _save(self) -> None:
        projects, plan = self.context.projects, self.context.plan
        projects.remember(published=not projects.changes())
        if not self._own_record.changes(self.context.vault):
            self._own_record.remember(self.context.vault)
        self._ledger.save()
        if self._request.selection == EVERYTHING:
            self.machine.presence.set_behind({name: printable(text) for name, text in plan.behind.items()})
        self.report.has_unsent = not self._request.send and bool(plan.sends or self._bookkeeping())

    def _collect(self, *, final: bool) -> None:
        """What merely waits is reported from the last plan only, since an earlier wait may be over."""
        for notice in self.context.plan.notices:
            known = any((notice.item[:2], notice.text) == (other.item[:2], other.text) for other in self.report.notices)
            if not known and (notice.level in (PROBLEM, NEWS) or (final and self._request.receive)):
                self.report.notices.append(notice)
