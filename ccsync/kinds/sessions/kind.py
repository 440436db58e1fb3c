"""Sessions as a kind of data."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from ccsync.claude.folder import TRANSCRIPT
from ccsync.kinds.context import Context
from ccsync.kinds.kind import Kind, damaged_records
from ccsync.kinds.rewriter import Rewriter
from ccsync.kinds.sessions import footprint, project_scope, pruning, stored
from ccsync.kinds.sessions.forgetting import TOMBSTONES, mark_path
from ccsync.kinds.sessions.ignoring import why_it_stays
from ccsync.kinds.sessions.planner import SessionPlanner
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.local.ledger import IGNORED
from ccsync.local.unsent import Cause, Unsent
from ccsync.privacy.policy import Outbox
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.notices import Item
from ccsync.support.text import Text
from ccsync.vault.store import Damaged, Snapshot


class Sessions(Kind):
    name, folders = "session", (stored.ROOT, TOMBSTONES, "forgotten", "dropped")
    selectable_by, is_bulky = ("session", "project"), True

    def plan(self, context: Context) -> None:
        SessionPlanner(context).plan()
        if not (context.is_hurried or os.path.exists(told := context.machine.told_of_checkpoints)):
            from ccsync.kinds.sessions import remasking  # It is needed once.

            remasking.name_old_checkpoints(context)
            context.plan.remember.append(partial(files.touch, told))

    def verify(self, context: Context) -> Iterator[Text]:
        vault = context.vault
        for session in project_scope.listed(context):
            try:
                _read_session(StoredSession(vault, session))
            except ItemFailure as error:
                yield error.text
        yield from damaged_records(vault, map(mark_path, vault.list(TOMBSTONES)))

    def annotate(self, context: Context, outbox: Outbox) -> None:
        project_scope.label_all(context, outbox)

    def wanted(self, context: Context, before: Snapshot) -> Iterable[str]:
        return [*self.folders[1:], *project_scope.wanted(context, before)]

    def remask(self, rewriter: Rewriter) -> None:
        from ccsync.kinds.sessions import remasking  # A sync does without it.

        remasking.remask(rewriter)

    def forget(self, context: Context, session: str, outbox: Outbox) -> None:
        outbox.remove(stored.path_of(session))
        outbox.remove(stored.dropped_path(session))

    def prune(self, context: Context, is_old: Callable[[str], bool]) -> None:
        pruning.plan_dropping(context, is_old)

    def held_back(self, context: Context) -> list[Unsent]:
        touching = sorted(_touching_ignored(context, context.open_sessions))
        return [Unsent(Cause.IGNORED, touching)] if touching else []

    def warnings(self, context: Context) -> list[Text]:
        staying = [
            Text("{item}: {text}", item=Item(self.name, session[:8]).label(), text=why_it_stays(place))
            for session, place in _touching_ignored(context, context.ledger.settled).items()
        ]
        return staying + [
            Text(
                "The forgotten session {id} had turns that were never sent, and is set aside. "
                "`ccsync restore {id}` brings it back here, and `ccsync forget {id}` deletes it.",
                id=session,
            )
            for session in context.backups.set_aside()
        ]

    def amount(self, vault: Snapshot) -> Text:
        return Text("{count} {count:session|sessions}", count=len(stored.all_ids(vault)))


def _touching_ignored(context: Context, sessions: Iterable[str]) -> dict[str, str]:
    """Returns those that stay for an ignored place that they have touched, each with that place."""
    settled = context.ledger.settled
    ignored = (session for session in sorted(sessions) if session in settled and settled[session].project == IGNORED)
    touched = {session: footprint.known_ignored(context.machine.state_dir, session) for session in ignored}
    return {session: place for session, place in touched.items() if place}


def _read_session(session: StoredSession) -> None:
    if session.summary.turns and not session.log().last_part():
        raise Damaged(session.log().path, Text("it is missing"))
    for name in (TRANSCRIPT, *session.side_names()):
        if name in session.files:
            for _ in session.chunks(name):
                pass
        else:
            log = session.log(name)
            for part in log.parts_after(0):
                log.read(part)
