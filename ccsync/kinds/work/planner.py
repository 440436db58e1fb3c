"""Which checkouts need a look."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from functools import cached_property, partial

from ccsync.claude import slugs
from ccsync.claude.folder import Copy
from ccsync.kinds.context import Context
from ccsync.kinds.plan import Send, Use
from ccsync.kinds.sessions.forgetting import is_forgotten
from ccsync.kinds.sessions.ignoring import Ignoring
from ccsync.kinds.sessions.inventory import local_copies
from ccsync.kinds.sessions.stored import StoredSession, dropped_path
from ccsync.kinds.work.record import Record, name_for, record_files
from ccsync.kinds.work.snapshot import ROOT, StoredWork, all_stored
from ccsync.local.ledger import IGNORED
from ccsync.projects import checkout, machines
from ccsync.rules import names
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.notices import Item
from ccsync.support.text import Text

_DAY = 86400
_RECENT = 14 * _DAY


class Planner:
    def __init__(self, context: Context) -> None:
        self._context, self._machine, self._plan = context, context.machine, context.plan
        self._records: dict[str, Record] = {}
        self._turns: dict[str, list[str]] = {}
        """For each checkout that is in use now, the sessions with new turns there."""

    def plan(self) -> None:
        context, known = self._context, set()
        for path in record_files(self._machine):
            with self._plan.isolating(Item(ROOT, "")):
                record = Record(path)
                self._records[record.root] = record
        for use in (*self._earlier_uses(), *self._plan.uses):
            with self._plan.isolating(Item(ROOT, use.directory)):
                self._note(use)
        for record in self._records.values():
            with self._plan.isolating(Item(ROOT, record.root)) as attempt:
                known.add(self._plan_checkout(record))
            if attempt.failure:
                known.add(name_for(record.root))
        ours = {name_for(root) for root in self._records}
        for stored in all_stored(context.vault):
            name = stored.path.rpartition("/")[2]
            if stored.machine == self._machine.id and name in ours and known.isdisjoint((stored.path, name)):
                self._plan.sends.append(removal(stored))
        sending = {send.item.id for send in self._plan.sends if send.item.kind == ROOT}
        for stored in (
            each for each in all_stored(context.vault) if each.key in sending and each.machine != self._machine.id
        ):
            with contextlib.suppress(ItemFailure):
                if self._is_left_over(stored):
                    self._plan.sends.append(removal(stored))

    def _is_left_over(self, stored: StoredWork) -> bool:
        """A short-lived machine cannot tidy up after itself. Its work stays until the vault has what grew from it."""
        if not names.is_ephemeral_id(stored.machine) or machines.find(self._context.vault, stored.machine):
            return False
        theirs = stored.manifest
        others = (
            each for each in all_stored(self._context.vault) if each.key == stored.key and each.path != stored.path
        )
        grown = (each.manifest.seen.get(theirs.line, (0, ""))[0] for each in others if not each.manifest.held)
        is_empty = not (theirs.changes or theirs.commits or theirs.stays or theirs.held)
        return (is_empty and self._machine.is_ephemeral) or any(count >= theirs.revision for count in grown)

    def _earlier_uses(self) -> Iterator[Use]:
        """Of the sessions whose last turn was sent from here while no work was."""
        context, mark = self._context, self._machine.state("work", "begun")
        if os.path.exists(mark) and context.selection.kinds is None:
            return
        self._plan.remember.append(partial(files.touch, mark))
        for session, (copy, *_) in local_copies(self._machine).items():
            with contextlib.suppress(ItemFailure, OSError):
                recent = self._machine.now() - copy.stamp[1] / 1e9 < _RECENT
                if recent and StoredSession(context.vault, session).summary.machine == self._machine.id:
                    directory = self._machine.claude.launch_directory(self._machine.os, copy) or ""
                    is_known = any(session in record.sessions for record in self._records.values())
                    yield Use(session, directory, 0 if is_known else copy.stamp[1] / 1e9)

    def _note(self, use: Use) -> None:
        found = checkout.around(self._machine, use.directory) if use.directory else None
        is_new = self._machine.now() - use.last_turn < _RECENT
        if found and os.path.exists(os.path.join(found.git_dir, "HEAD")) and (is_new or found.root in self._records):
            record = self._records.setdefault(found.root, Record.of(self._machine, found.root))
            self._turns.setdefault(found.root, []).extend([use.session] if is_new else [])
            record.used = max(record.used, use.last_turn // _DAY * _DAY)

    def _plan_checkout(self, record: Record) -> str:
        """Returns the path of its snapshot, or its bare name if whatever the vault has of it is to stay."""
        context, name = self._context, name_for(record.root)
        if not checkout.at(self._machine, record.root):
            return "" if self._was_removed(record) else name
        key, wanted = context.projects.place_of(record.root).key, context.selection.project
        if wanted and context.projects.canonical(wanted) != key:
            return name
        if record.intent:
            raise ItemFailure(
                Text("Putting work in place there was interrupted. Run `ccsync work apply` to finish it.")
            )
        self._plan.remember.append(record.save)
        turns = self._turns.get(record.root, [])
        self._heed_privacy(record)
        if not (record.sessions or turns):
            return ""
        in_use = record.root in self._turns or not context.open_sessions.isdisjoint(record.sessions)
        may_have_changed = record.present or record.stays or self._machine.now() - record.used < _RECENT
        if not in_use and (context.is_hurried or not may_have_changed):
            return name
        from ccsync.kinds.work.sending import Sender  # A sync with no work to look at does without it.

        sender = Sender(context, record, key, turns)
        sender.plan()
        return sender.stored.path

    def _was_removed(self, record: Record) -> bool:
        """Any other checkout's disk may be away, but not that of a worktree inside one that is here."""
        for stored in all_stored(self._context.vault):
            is_its = stored.machine == self._machine.id and stored.path.endswith(name_for(record.root))
            if is_its and (inside := stored.manifest.worktree):
                return bool(checkout.at(self._machine, record.root[: -len(inside) - 1]))
        return False

    def _heed_privacy(self, record: Record) -> None:
        """Nothing tells an ignored session's edits from the others', so they all stay."""
        context, os_name = self._context, self._machine.os
        for session in list(record.sessions):
            is_private = session in context.privacy.sessions or is_forgotten(context, session)
            if is_private or context.vault.entry(dropped_path(session)):
                del record.sessions[session]
                record.tainted |= is_private
        for copy, is_listed in self._ignored_copies:
            is_inside = copy.slug.startswith(slugs.of(record.root)[:200])
            if (is_listed or is_inside) and record.released.get(copy.session) != copy.stamp[0]:
                log = self._machine.claude.transcript(copy)
                # One that never moved is ignored for a folder inside the checkout, whose files stay anyway.
                route = log.route or ([log.launch_directory(os_name, copy.slug) or ""] if is_listed else [])
                found = (checkout.around(self._machine, each or record.root) for each in route if each or is_inside)
                record.tainted |= any(each and each.root == record.root for each in found)
                record.released[copy.session] = copy.stamp[0]

    @cached_property
    def _ignored_copies(self) -> list[tuple[Copy, bool]]:
        """Each with whether that is for its own sake, and not just for a project's."""
        privacy = self._context.privacy
        if not (privacy.sessions or privacy.projects):
            return []
        copies = local_copies(self._machine)
        ignoring = Ignoring(self._context, copies)
        ignored = {session for session, each in self._context.ledger.settled.items() if each.project == IGNORED}
        found = ((copies[each][0], ignoring.covers(each)) for each in copies.keys() & {*ignored, *privacy.sessions})
        is_for_a_project = bool(privacy.projects) and self._machine.config.is_on("sessions")
        return [(copy, is_listed) for copy, is_listed in found if is_listed or is_for_a_project]


def removal(stored: StoredWork) -> Send:
    return Send(stored.item, Text("leaves the vault"), lambda outbox: outbox.remove(stored.path), has_text=False)
