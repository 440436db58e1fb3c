"""Work as a kind of data. A sync only ever sends it: it arrives on a resume or on request."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from ccsync.kinds.context import Context
from ccsync.kinds.kind import Kind
from ccsync.kinds.plan import Selection
from ccsync.kinds.rewriter import Rewriter
from ccsync.kinds.sessions.kind import Sessions
from ccsync.kinds.work import set_aside
from ccsync.kinds.work.planner import WorkPlanner, removal, turns_noted
from ccsync.kinds.work.reasons import Reason
from ccsync.kinds.work.record import Record, record_files
from ccsync.kinds.work.snapshot import ROOT, StoredWork, all_stored, readable
from ccsync.local.backups import Saved
from ccsync.local.unsent import Cause, Unsent
from ccsync.privacy.policy import Outbox
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.notices import NEWS, Item, Notices
from ccsync.support.text import Text
from ccsync.vault.store import BLOB_LIMIT, Snapshot


class Work(Kind):
    name, folders, selectable_by = ROOT, (ROOT,), ("project",)

    def is_in(self, selection: Selection) -> bool:
        """A run that sends turns without their work still notes them, so that the work can follow."""
        return super().is_in(selection) or Sessions().is_in(selection)

    def plan(self, context: Context) -> None:
        machine, is_selected = context.machine, super().is_in(context.selection)
        if machine.config["work"] == "on":
            planner = WorkPlanner(context)
            planner.note_turns()
            if is_selected:
                planner.plan()
                context.plan.remember.append(partial(set_aside.drop_needless, context))
            return
        context.plan.remember.append(partial(files.remove, turns_noted(machine)))
        if not is_selected:
            return
        context.plan.sends += (
            removal(context, each) for each in all_stored(context.vault) if each.machine == machine.id
        )
        if "work" not in machine.config.values and not os.path.exists(told := machine.state("told-of-work")):
            text = Text(
                "ccsync can now carry a checkout's branch, unpushed commits and uncommitted changes along with its "
                "conversation. This machine sends none until you run `ccsync config work on`."
            )
            context.plan.tell(NEWS, Item(ROOT, ""), text)
            context.plan.remember.append(partial(files.touch, told))

    def verify(self, context: Context) -> Iterator[Text]:
        notices = Notices()
        for stored in readable(context.vault, notices, context.projects.in_scope):
            with notices.isolating(stored.item):
                list(stored.objects())
        return (notice.text for notice in notices.notices)

    def remask(self, rewriter: Rewriter) -> None:
        """A mask would change the code. So such a snapshot goes, and its machine sends what it can of it again."""
        context = rewriter.context
        for stored in all_stored(context.vault):
            contents = (context.vault.store.blob(entry.oid, BLOB_LIMIT) for _, entry in context.vault.walk(stored.path))
            is_private = rewriter.never_left  # It is judged afresh when it is sent again.
            if is_private or any(data is None or context.policy.holds_secret(data) for data in contents):
                set_aside.withdraw(context, stored, rewriter.outbox)

    def forget(self, context: Context, session: str, outbox: Outbox) -> None:
        for stored in readable(context.vault, Notices(), context.projects.in_scope):
            if stored.has_session(session) and outbox.changes.get(stored.path, True):
                # Its commits may be on any of the checkout's branches.
                for each in (stored, *(StoredWork(context.vault, path) for path in stored.all_parked())):
                    set_aside.withdraw(context, each, outbox)

    def prune(self, context: Context, is_old: Callable[[str], bool]) -> None:
        stored = readable(context.vault, context.plan, context.projects.in_scope)
        context.plan.sends += (removal(context, each) for each in stored if all(map(is_old, each.sessions())))

    def wanted(self, context: Context, before: Snapshot) -> Iterable[str]:
        return [f"{ROOT}/{key}" for key in filter(context.projects.in_scope, context.vault.list(ROOT))]

    def undo(self, context: Context, saved: Saved) -> bool:
        from ccsync.kinds.work import applying

        return applying.undo(context, saved)

    def held_back(self, context: Context) -> list[Unsent]:
        """A stray untracked file is no part of the work."""
        strays = {Reason.KIND.value, Reason.CREDENTIAL.value, Reason.REPOSITORY.value, Reason.OVERLOOKED.value}
        held = (record for record in _with_something_staying(context) if set(record.stays.values()) - strays)
        return [Unsent(Cause.WORK, list(record.sessions)) for record in held]

    def staying(self, context: Context) -> list[str]:
        return [record.root for record in _with_something_staying(context)]

    def awaiting(self, context: Context) -> list[Text]:
        from ccsync.kinds.work import waiting

        return [each.advice(context, is_inside=False) for each in waiting.anywhere(context)]

    def warnings(self, context: Context) -> list[Text]:
        from ccsync.kinds.work import growth
        from ccsync.kinds.work.staying import what_stays

        found = [what_stays(record.root, record.stays) for record in _with_something_staying(context)]
        for record in _readable_records(context):
            found += filter(None, [growth.warning(record)])
            if record.intent:
                text = Text(
                    "Putting work into {path} was cut short. `ccsync work apply` finishes it, and `ccsync undo` "
                    "takes it back.",
                    path=record.root,
                )
                found.append(text)
        return found


def _readable_records(context: Context) -> list[Record]:
    found = []
    for path in record_files(context.machine):
        with contextlib.suppress(ItemFailure):
            found.append(Record(path))
    return found


def _with_something_staying(context: Context) -> list[Record]:
    is_on = context.machine.config["work"] == "on"
    return [record for record in _readable_records(context) if is_on and record.stays and record.sessions]
