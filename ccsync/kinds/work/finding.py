"""Which snapshots go with a session."""

from __future__ import annotations

from typing import NamedTuple

from ccsync.kinds.context import Context
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.kinds.work.manifest import Manifest
from ccsync.kinds.work.snapshot import StoredWork, all_stored
from ccsync.rules import names


class Found(NamedTuple):
    """The work of one checkout that a session has worked in."""

    stored: StoredWork
    at_turn: Manifest | None
    """The checkout as it was after the session's last turn, if a snapshot came with that."""
    launched_in: str | None
    """The session's folder in it, if this is where the session runs."""


def _in_scope(context: Context) -> list[StoredWork]:
    return [each for each in all_stored(context.vault) if context.projects.in_scope(each.key)]


def of_last_turn(context: Context, session: StoredSession) -> list[StoredWork]:
    """The snapshots that are known to be as new as its last turn, those of that turn's machine first."""
    summary = session.summary
    found = (each for each in _in_scope(context) if context.vault.entry(each.turn_file(session.id, summary.head)))
    return sorted(found, key=lambda each: each.machine != summary.machine)


def all_of(context: Context, session: str) -> list[Found]:
    """Main checkouts come before their worktrees and submodules, which may need their branch or their folder."""
    stored = StoredSession(context.vault, session)
    chosen = _of_each_checkout(context, stored)
    turns = [each.at_turn(session, stored.summary.head) for each in chosen]
    folders = [at_turn.launched_in if at_turn else None for at_turn in turns]
    if all(each is None for each in folders) and (home := _where_it_ran(context, stored, chosen)):
        worktree = home.manifest.worktree
        folders[chosen.index(home)] = f"{stored.summary.folder}/".removeprefix(f"{worktree}/").strip("/")
    found = (_on_its_branch(Found(*each), session) for each in zip(chosen, turns, folders))
    return sorted(found, key=lambda each: (bool(each.stored.manifest.within), each.stored.manifest.is_linked))


def _of_each_checkout(context: Context, session: StoredSession) -> list[StoredWork]:
    """For a project of which none came with the last turn, older snapshots stand in."""
    canonical, summary, current = context.projects.canonical, session.summary, of_last_turn(context, session)
    chosen = [each for each in current if each.machine == current[0].machine]
    covered = {canonical(each.key) for each in chosen}
    older = [each for each in _in_scope(context) if canonical(each.key) not in covered and not each.is_parked]
    alike = (
        each for each in older if (each.machine, canonical(each.key)) == (summary.machine, canonical(summary.project))
    )
    home = _where_it_ran(context, session, [each for each in alike if each.has_session(session.id)])
    # The last turn's machine may lack a repository in which the session has worked elsewhere.
    left = [each for each in older if canonical(each.key) != canonical(summary.project) and each.turn_files(session.id)]
    latest = [one for one in left if not any(other.manifest.is_later_than(one.manifest) for other in left)]
    return [*chosen, *filter(None, [home]), *(each for each in latest if not each.manifest.is_empty)]


def _where_it_ran(context: Context, session: StoredSession, candidates: list[StoredWork]) -> StoredWork | None:
    """By its project and its folder, for a snapshot that does not say."""
    summary, canonical = session.summary, context.projects.canonical
    found = [each for each in candidates if canonical(each.key) == canonical(summary.project)]
    inside = [each for each in found if f"{summary.folder}/".startswith(f"{each.manifest.worktree}/")]
    return next(iter(inside or sorted(found, key=lambda each: each.manifest.is_linked)), None)


def branch_of(found: Found, session: str) -> str:
    """The branch that the session's work is on. If that was deleted, its snapshot names the one that followed."""
    theirs, at_turn = found.stored.manifest, found.at_turn
    earlier = at_turn.sessions.get(session) if at_turn and not at_turn.held else None
    now = None if theirs.held else theirs.sessions.get(session)
    return next((each for each in (now, earlier) if each is not None), theirs.branch)


def _on_its_branch(found: Found, session: str) -> Found:
    branch = branch_of(found, session)
    parked = found.stored.parked(branch)
    if branch == found.stored.manifest.branch or not parked.vault.entry(parked.path):
        return found
    # A turn that was sent late has a turn file which already shows the other branch.
    return Found(parked, found.at_turn if found.at_turn and found.at_turn.branch == branch else None, found.launched_in)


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
