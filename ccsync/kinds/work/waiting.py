"""Other machines' work that a checkout here has not had. It arrives only with a resume, so it must be pointed out."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import NamedTuple

from ccsync.kinds.context import Context
from ccsync.kinds.work import finding, placing
from ccsync.kinds.work.judging import Standing, judge
from ccsync.kinds.work.meeting import Meeting
from ccsync.kinds.work.record import Record, record_files
from ccsync.kinds.work.repo import Repo
from ccsync.kinds.work.snapshot import StoredWork, all_stored
from ccsync.projects import checkout
from ccsync.support.errors import ItemFailure
from ccsync.support.text import Text


class WaitingWork(NamedTuple):
    stored: StoredWork
    root: str
    replaces_edits: bool
    """The edits here are ones that the other machine went on from."""

    def advice(self, context: Context, *, is_inside: bool) -> Text:
        words = f"{context.projects.canonical(self.stored.key)} --from {finding.source_name(context, self.stored)}"
        about = {"machine": self.stored.machine, "path": self.root, "what": self.stored.manifest.summary()}
        command = f"{'/sync-work' if is_inside else 'ccsync work'} apply {words}"
        if self.replaces_edits:
            return Text(
                "{machine} went on from the edits in {path}. `{command}` clears them and brings its work ({what}).",
                command=command,
                **about,
            )
        return Text("{machine} has newer work for {path} ({what}). `{command}` brings it.", command=command, **about)


def anywhere(context: Context) -> Iterator[WaitingWork]:
    return _among(context, all_stored(context.vault), "")


def newer_in(context: Context, key: str, directory: str) -> WaitingWork | None:
    """Returns what waits for the project, unless the user has had a turn here since."""
    canonical = context.projects.canonical
    snapshots = [each for each in all_stored(context.vault) if canonical(each.key) == key]
    own = [each for each in snapshots if each.machine == context.machine.id]
    for found in _among(context, snapshots, directory):
        last_here = max((finding.last_turn_time(context, each) for each in own), default=0)
        if found.replaces_edits or finding.last_turn_time(context, found.stored) >= last_here:
            return found
    return None


def _among(context: Context, snapshots: list[StoredWork], directory: str) -> Iterator[WaitingWork]:
    machine = context.machine
    current = [each for each in snapshots if not each.is_parked and context.projects.in_scope(each.key)]
    records = functools.cache(lambda: [Record(path) for path in record_files(machine)])
    for stored in (each for each in current if each.machine != machine.id and machine.config["work"] == "on"):
        with contextlib.suppress(ItemFailure, OSError):
            if not _is_outdated(stored, current, records()) and (found := _waiting(context, stored, directory)):
                yield found


def _is_outdated(stored: StoredWork, current: list[StoredWork], records: list[Record]) -> bool:
    """This asks git nothing, and nearly always settles it."""
    theirs = stored.manifest
    if theirs.held or any(record.has_had(theirs) for record in records):
        return True
    # What is all pushed comes with `git pull`, unless edits that it grew from are still in the way here.
    if theirs.is_empty and not any(record.present and record.line in theirs.seen for record in records):
        return True
    others = (each for each in current if each.key == stored.key and each.path != stored.path)
    return any(other.manifest.is_later_than(theirs) for other in others)


def _waiting(context: Context, stored: StoredWork, directory: str) -> WaitingWork | None:
    if not (site := placing.site_for(context, stored, directory)):
        return None
    if not checkout.at(context.machine, site.root):
        return WaitingWork(stored, site.root, replaces_edits=False)
    with Repo.opened(context.machine, site.root) as repo:
        meeting = Meeting(context, repo, stored)
        replaces_edits = meeting.is_untouched and bool(meeting.mine.changes)
        is_due = replaces_edits or not stored.manifest.is_empty
        if is_due and judge(meeting).standing not in (Standing.SAME, Standing.OLDER):
            return WaitingWork(stored, site.root, replaces_edits)
    return None
