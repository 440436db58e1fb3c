"""One session id in several folders. The client then resumes whichever it meets, so one copy must win."""

from __future__ import annotations

import os
from functools import partial

from ccsync.claude import slugs
from ccsync.claude.folder import TRANSCRIPT, Copy
from ccsync.kinds.context import Context
from ccsync.kinds.plan import Effect, Receive
from ccsync.kinds.sessions.comparison import place_under
from ccsync.kinds.sessions.pair import KIND
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.projects.projects import STAND_INS
from ccsync.rules import paths
from ccsync.support import files, system
from ccsync.support.notices import PROBLEM, Item
from ccsync.support.text import Text


def choose(context: Context, copies: list[Copy]) -> Copy:
    """The copy that syncs. Another is removed only if all its records are in that one, and never through a link."""
    if len(copies) == 1:
        return copies[0]
    machine, session = context.machine, copies[0].session
    logs = {copy: machine.claude.transcript(copy) for copy in copies}
    real = {copy: os.path.realpath(log.path) for copy, log in logs.items()}
    uuids = {copy: log.uuids() for copy, log in logs.items()}
    stand_ins = slugs.of(paths.join(machine.os, context.projects.home, STAND_INS))
    summary = StoredSession(context.vault, session).summary

    def merit(copy: Copy) -> tuple[bool, bool, bool, int]:
        whole = all(uuids[copy] >= other for other in uuids.values())
        is_in_place = bool(summary.project) and place_under(context.projects, summary, copy.slug) is not None
        return whole, not copy.slug.startswith(stand_ins), is_in_place, len(uuids[copy])

    best, item = max(copies, key=merit), Item(KIND, session)
    for copy in copies:
        if not uuids[copy] <= uuids[best]:
            text = Text(
                "{other} has records that {kept} lacks. It stays where it is, and does not sync. "
                "To sync it too, rename it to a new session id.",
                other=logs[copy].path,
                kept=logs[best].path,
            )
            context.plan.tell(PROBLEM, item, text)
        elif real[copy] != real[best] and session not in context.open_sessions and not _is_linked(logs[copy].path):
            what = Text("removes a second copy from {folder}", folder=copy.slug)
            context.plan.receives.append(
                Receive(item, what, partial(_remove, context, copy, best), Effect.MOVES, deletes=True)
            )
    return best


def _is_linked(path: str) -> bool:
    return system.is_link(os.path.dirname(path))


def _remove(context: Context, copy: Copy, kept: Copy) -> None:
    claude = context.machine.claude
    for name in claude.side_files(copy.slug, copy.session, ()):
        old, new = (claude.path(each.slug, copy.session, name) for each in (copy, kept))
        if files.stamp(new) == files.ABSENT:
            files.move(old, new)
    path = claude.path(copy.slug, copy.session, TRANSCRIPT)
    context.backups.keep_file(path, {"kind": KIND, "item": copy.session, "undo": False, "expires": True})
    files.remove(path, expect=copy.stamp)
    files.remove_if_empty(claude.path(copy.slug, copy.session, "session"))
