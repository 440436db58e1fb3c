"""Which checkouts need a look."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from functools import partial

from ccsync.kinds.context import Context
from ccsync.kinds.plan import Send
from ccsync.kinds.sessions.inventory import local_copies
from ccsync.kinds.work import set_aside
from ccsync.kinds.work.noting import DAY, Checkouts
from ccsync.kinds.work.record import Record
from ccsync.kinds.work.snapshot import ROOT, TURNS, StoredWork, all_stored
from ccsync.kinds.work.tainting import Tainting
from ccsync.local.machine import Machine
from ccsync.privacy.policy import Outbox
from ccsync.projects import checkout, machines
from ccsync.rules import names
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.notices import Item
from ccsync.support.text import Text

_RECENT = 14 * DAY


class WorkPlanner:
    def __init__(self, context: Context) -> None:
        self._context, self._machine, self._plan = context, context.machine, context.plan
        self._checkouts = Checkouts(context)
        self._records = self._checkouts.records
        self._tainting = Tainting(context)

    def note_turns(self) -> None:
        for copies in () if os.path.exists(turns_noted(self._machine)) else local_copies(self._machine).values():
            with contextlib.suppress(ItemFailure, OSError):
                self._checkouts.note_earlier_turn(copies[0])
        for use in self._plan.uses:
            with self._plan.isolating(Item(ROOT, use.directory)):
                self._checkouts.note(use)
        self._checkouts.note_removed_worktrees()
        self._plan.remember += (record.save for record in self._records.values())
        self._plan.remember.append(partial(files.touch, turns_noted(self._machine)))

    def plan(self) -> None:
        context, staying = self._context, set()
        for record in self._records.values():
            with self._plan.isolating(Item(ROOT, record.root)) as attempt:
                staying.add(self._plan_checkout(record))
            if attempt.failure:
                staying.add(record.name)
        live = {record.name: record for record in self._records.values()}
        sending = {send.item.id for send in self._plan.sends if send.item.kind == ROOT}
        for stored in all_stored(context.vault):
            keeper = live.get(stored.checkout_name) if stored.machine == self._machine.id else None
            if keeper and staying.isdisjoint((f"{ROOT}/{stored.key}/{stored.machine}/{keeper.name}", keeper.name)):
                self._plan.sends.append(removal(context, stored, is_discarded=keeper.was_removed(self._machine)))
            elif not keeper and stored.key in sending and self._has_no_keeper(stored):
                with contextlib.suppress(ItemFailure):
                    self._plan_inheriting(stored, live)

    def _has_no_keeper(self, stored: StoredWork) -> bool:
        """Whether it is that of a short-lived machine, or of a checkout that a fresh clone has replaced here."""
        is_short_lived = names.is_ephemeral_id(stored.machine) and not machines.find(
            self._context.vault, stored.machine
        )
        return is_short_lived or stored.machine == self._machine.id

    def _plan_inheriting(self, stored: StoredWork, live: Mapping[str, Record]) -> None:
        """Such work stays until a snapshot of this machine has grown from it. That one then answers for its turns."""
        context, theirs = self._context, stored.manifest
        own = (each for each in all_stored(context.vault) if (each.key, each.machine) == (stored.key, self._machine.id))
        grown = (each for each in own if each.name in live and live[each.name].grew_from(theirs))
        heir = next((each for each in grown if each.manifest.has_all_of(theirs)), None)

        def write(outbox: Outbox) -> None:
            for name, entry in context.vault.walk(f"{stored.path}/{TURNS}"):
                if heir:
                    outbox.link(f"{heir.path}/{TURNS}/{name}", entry)
            outbox.remove(stored.path)

        if heir or (self._machine.is_ephemeral and theirs.is_empty and not (theirs.stays or theirs.held)):
            self._plan.sends.append(Send(stored.item, Text("leaves the vault"), write, has_text=False, deletes=True))

    def _plan_checkout(self, record: Record) -> str:
        """Returns the path of its snapshot, or its bare name if whatever the vault has of it is to stay."""
        context = self._context
        if self._machine.is_own_place(record.root):
            return ""
        if not (found := checkout.at(self._machine, record.root)):
            if not record.was_removed(self._machine):
                return record.name
            record.stays = {}
            return ""
        key, wanted = context.projects.place_of(record.root).key, context.selection.project
        if wanted and context.projects.canonical(wanted) != key:
            return record.name
        self._tainting.heed(record, found)
        if not record.sessions:
            return ""
        in_use = (
            record.root in self._checkouts.in_use
            or record.unsent_turns
            or not context.open_sessions.isdisjoint(record.sessions)
        )
        may_have_changed = record.present or record.stays or self._machine.now() - record.used < _RECENT
        if not in_use and (context.is_hurried or not may_have_changed):
            return record.name
        from ccsync.kinds.work.sending import WorkSender  # A sync with no work to look at does without it.

        sender = WorkSender(context, record, key, self._records.values())
        sender.plan()
        return sender.stored.path


def turns_noted(machine: Machine) -> str:
    """This file exists while every turn that was sent from here is noted in its checkout's record."""
    return machine.state("work", "turns-noted")


def removal(context: Context, stored: StoredWork, *, is_discarded: bool = False) -> Send:
    """Work that the user has thrown away need not be set aside."""

    def write(outbox: Outbox) -> None:
        outbox.remove(stored.path) if is_discarded else set_aside.withdraw(context, stored, outbox)

    return Send(stored.item, Text("leaves the vault"), write, has_text=False, deletes=True)
