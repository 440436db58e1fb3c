"""The sessions of projects that are not for this machine. They are not placed or listed, and those that came go."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from ccsync.kinds.context import Context
from ccsync.kinds.sessions import stored
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.privacy.policy import Outbox
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.vault.store import Snapshot


def is_for_here(context: Context, session: str) -> bool:
    """One that the vault lacks, or cannot tell the project of, is judged by its folder."""
    if not context.machine.config.is_on("sessions"):
        return False
    if context.projects.scopes.is_everything:
        return True
    kept = StoredSession(context.vault, session)
    with contextlib.suppress(ItemFailure):
        return not kept.exists or all(
            map(context.projects.in_scope, (kept.label or kept.summary.project, *kept.passed))
        )
    return True


def foreign_on_its_way(context: Context, session: str) -> list[str]:
    """The projects for whose sake it is not for here, though its own is."""
    kept, in_scope = StoredSession(context.vault, session), context.projects.in_scope
    return [key for key in kept.passed if not in_scope(key)] if kept.label and in_scope(kept.label) else []


def listed(context: Context) -> list[str]:
    return [session for session in stored.all_ids(context.vault) if is_for_here(context, session)]


def wanted(context: Context, before: Snapshot) -> Iterator[str]:
    for session in stored.changed_between(before, context.vault) if context.machine.config.is_on("sessions") else ():
        kept = StoredSession(context.vault, session)
        summary = f"{kept.path}/{stored.SUMMARY}"
        if not kept.label and summary not in context.downloaded:
            yield summary
        elif is_for_here(context, session):
            yield kept.path


def label_all(context: Context, outbox: Outbox) -> None:
    """Once on each machine, for what release 1.0.0 wrote."""
    mark = context.machine.state("cache", "labelled")
    if os.path.exists(mark) or not context.projects.scopes.is_everything:
        return
    touched = {"/".join(path.split("/")[:3]) for path in outbox.changes}
    unlabelled = False
    for kept in (StoredSession(context.vault, session) for session in stored.all_ids(context.vault)):
        if not kept.label and kept.path not in touched:
            with contextlib.suppress(ItemFailure):
                kept.put_label(outbox, kept.summary.project)
                unlabelled = True
    if not unlabelled:
        files.touch(mark)
