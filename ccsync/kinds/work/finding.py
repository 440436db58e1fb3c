"""Which snapshot goes with a session, and which checkout here it belongs in."""

from __future__ import annotations

import contextlib

from ccsync.kinds.context import Context
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.kinds.work.snapshot import StoredWork, all_stored
from ccsync.projects import checkout
from ccsync.rules import names, paths
from ccsync.support.errors import Excluded


def of_last_turn(context: Context, session: StoredSession) -> list[StoredWork]:
    """The snapshots that are known to be as new as its last turn, those of that turn's machine first."""
    summary, canonical = session.summary, context.projects.canonical
    alike = (each for each in all_stored(context.vault) if canonical(each.key) == canonical(summary.project))
    found = (each for each in alike if context.vault.entry(each.turn_file(session.id, summary.head)))
    return sorted(found, key=lambda each: each.machine != summary.machine)


def work_of(context: Context, session: str) -> StoredWork | None:
    """The snapshot of its last turn. Failing that, an older one of the checkout in which that turn was written."""
    stored = StoredSession(context.vault, session)
    summary, canonical = stored.summary, context.projects.canonical
    found = of_last_turn(context, stored) or [
        each
        for each in all_stored(context.vault)
        if each.machine == summary.machine
        and canonical(each.key) == canonical(summary.project)
        and each.has_session(session)
    ]
    inside = [each for each in found if f"{summary.folder}/".startswith(f"{each.manifest.worktree}/")]
    return next(iter(inside or sorted(found, key=lambda each: bool(each.manifest.worktree))), None)


def lags_behind(context: Context, stored: StoredWork) -> bool:
    """Whether one of its sessions has had a turn on its machine that no snapshot came with."""
    sessions = (StoredSession(context.vault, each) for each in filter(names.is_session_id, stored.manifest.sessions))
    own = (each for each in sessions if each.summary.machine == stored.machine)
    return any(
        context.projects.canonical(each.summary.project) == context.projects.canonical(stored.key)
        and not of_last_turn(context, each)
        for each in own
    )


def last_turn_time(context: Context, stored: StoredWork) -> float:
    """Of the latest turn that it came with, or 0."""
    sessions = (StoredSession(context.vault, each) for each in filter(names.is_session_id, stored.manifest.sessions))
    own = (each for each in sessions if context.vault.entry(stored.turn_file(each.id, each.summary.head)))
    return max((each.summary.modified for each in own), default=0)


def source_name(context: Context, stored: StoredWork) -> str:
    """What `--from` takes for this snapshot: its machine, unless that has others of the project."""
    alike = [each for each in all_stored(context.vault) if (each.key, each.machine) == (stored.key, stored.machine)]
    return stored.machine if [each.path for each in alike] == [stored.path] else stored.name


def root_for(context: Context, stored: StoredWork, directory: str) -> str | None:
    """Where the work belongs: around `directory` if that is of its project. A worktree may not exist yet."""
    machine, projects, key = context.machine, context.projects, context.projects.canonical(stored.key)
    found = checkout.around(machine, machine.resolve(directory)) if directory else None
    with contextlib.suppress(Excluded):
        found = found if found and projects.place_of(found.root).key == key else None
    found = found or next(filter(None, (checkout.at(machine, root) for root in projects.checkouts(key))), None)
    if not found or not projects.allows(key, found.root):
        return None
    worktree = stored.manifest.worktree
    return paths.join(machine.os, found.main_root, worktree) if worktree else found.root
