"""Dropping old sessions from the vault, and from no machine."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ccsync.kinds.context import Context
from ccsync.kinds.plan import Send
from ccsync.kinds.sessions import project_scope, stored
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.privacy.policy import Outbox
from ccsync.support import files
from ccsync.support.notices import Item
from ccsync.support.text import Text


def plan_dropping(context: Context, is_old: Callable[[str], bool]) -> None:
    """Each leaves a mark, which keeps the machines that still have it from sending it again unless it goes on."""
    for session in (StoredSession(context.vault, name) for name in project_scope.listed(context)):
        with context.plan.isolating(Item("session", session.id)):
            if is_old(session.id):
                item = Item("session", session.id, session.summary.title)
                context.plan.sends.append(
                    Send(item, Text("leaves the vault"), partial(_drop, session), has_text=False, deletes=True)
                )


def _drop(session: StoredSession, draft: Outbox) -> None:
    draft.remove(session.path)
    mark = {"uuid": session.summary.head, "time": session.summary.time}
    draft.put_verbatim(stored.dropped_path(session.id), files.encode_json(mark))
