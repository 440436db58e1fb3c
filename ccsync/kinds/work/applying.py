"""Putting work in place, finishing that after a kill, and taking it back."""

from __future__ import annotations

import os
import stat

from ccsync.kinds.context import Context
from ccsync.kinds.sessions.inventory import local_copies
from ccsync.kinds.work import transition
from ccsync.kinds.work.judging import Goal, Meeting
from ccsync.kinds.work.reading import State, Status, facts
from ccsync.kinds.work.record import Record
from ccsync.kinds.work.repo import Repo, oid_of
from ccsync.kinds.work.snapshot import ROOT
from ccsync.kinds.work.transition import Transition
from ccsync.local.backups import Saved
from ccsync.projects import checkout
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.patterns import lazy
from ccsync.support.text import Text

_LOCK_FILE = lazy(r"(.*/)?(.*[.-]lock(\.json|\.yaml|b)?|go\.sum|requirements.*\.txt|npm-shrinkwrap\.json|\.gitmodules)")


def require_idle(context: Context, repo: Repo, session: str) -> None:
    """`session` is the one that asks."""
    machine, root = context.machine, repo.checkout.root
    if repo.is_mid_operation() or os.path.exists(os.path.join(repo.checkout.git_dir, "index.lock")):
        raise ItemFailure(Text("Git is in the middle of something in {path}.", path=root))
    directories = {name: place for name, place in machine.open_directories().items() if name != session}
    copies = local_copies(machine) if directories else {}
    for name in directories.keys() & copies.keys():
        directories[name] = machine.claude.launch_directory(machine.os, copies[name][0]) or ""
    for name, directory in directories.items():
        if directory and (found := checkout.around(machine, directory)) and found.root == root:
            raise ItemFailure(Text("Another session, {id}, is open in {path}.", id=name[:8], path=root))


def put_in_place(meeting: Meeting, goal: Goal) -> list[str]:
    """Saves what is here, and changes the checkout. Returns the files that then differ from the goal."""
    context, repo, mine, record = meeting.context, meeting.repo, meeting.mine, meeting.record
    for name in filter(mine.is_private, meeting.theirs.changes):
        raise ItemFailure(Text("{name} would replace something that is ignored here or does not travel.", name=name))
    change = transition.prepare(repo, mine, meeting.here, goal, meeting.theirs.ignored)
    about = {"kind": ROOT, "item": meeting.stored.key}
    copies = {
        name: context.backups.keep_file(repo.path(name), {**about, "undo": False})
        for name in sorted(change.files.keys() & mine.changes.keys())
        if stat.S_ISREG([0, *facts(repo.path(name))[2:3]][-1])
    }
    objects = repo.new_objects(*mine.oids())
    back = {"here": meeting.here, "goal": goal, "branches": change.branches, "copies": copies, "seen": record.seen}
    saved = {**about, "by": ROOT, "collection": ROOT, "name": record.root, "now": "", "existed": True, "runs": False}
    context.backups.keep_value({**saved, **back}, objects)
    repo.direct("unpack-objects", "-q", feed=objects)
    mine.remember_in(record)
    note_arrival(meeting)
    record.present = {name: each.present for name, each in meeting.theirs.changes.items() if each.present}
    record.installs = sorted(filter(_LOCK_FILE.fullmatch, change.files))
    now = _change(context, repo, record, change)
    differing = repo.differences(goal.files, _files_of(repo, now))
    return [
        name
        for name, (wanted, found) in differing.items()
        if wanted and oid_of(wanted) != oid_of(found) and name not in now.own
    ]


def note_arrival(meeting: Meeting) -> None:
    record, theirs = meeting.record, meeting.theirs
    record.note_growth_from(theirs.seen)
    record.lacking = sorted({*theirs.stays, *theirs.lacking})
    record.sessions = {**record.sessions, **theirs.sessions}
    record.used = max(record.used, meeting.context.machine.now() // 86400 * 86400)


def _files_of(repo: Repo, state: State) -> str:
    return repo.tree(state.head, {name: change.present for name, change in state.changes.items()})


def _change(context: Context, repo: Repo, record: Record, change: Transition | None) -> State:
    if change:
        record.intent = change._asdict()
        record.save()
        transition.carry_out(repo, change)
    now = State(context, repo, record, Status(repo))
    now.remember_in(record)
    record.intent = None
    record.save()
    return now


def finish(context: Context, repo: Repo) -> bool:
    """What a kill interrupted, unless the user has since gone to another commit. Returns whether there was any."""
    record = Record.of(context.machine, repo.checkout.root)
    if not record.intent:
        return False
    change, status = transition.noted(record), Status(repo)
    stages = (tuple(change.start), (change.start[0], change.goal.head), change.goal[:2]) if change else ()
    _change(context, repo, record, change if (status.branch, status.head) in stages else None)
    return True


def take_back(context: Context, saved: Saved) -> bool:
    """Only while the checkout is still as the arrival left it."""
    about = saved.about
    here, goal = Goal(*about["here"]), Goal(*about["goal"])
    with Repo.opened(context.machine, about["name"]) as repo:
        finish(context, repo)
        repo.direct("unpack-objects", "-q", feed=files.read(saved.copy))
        record = Record.of(context.machine, about["name"])
        mine = State(context, repo, record, Status(repo))
        now = Goal(mine.branch, mine.head, "", _files_of(repo, mine))
        if (now[:2], now.files) == (here[:2], here.files):
            return True
        edited = {
            name
            for name, (wanted, found) in repo.differences(goal.files, now.files).items()
            if oid_of(wanted) != oid_of(found)
        }
        if now[:2] != goal[:2] or edited or repo.is_mid_operation():
            folder = os.path.dirname(saved.copy)
            saved.leave_out_of_undo()
            raise ItemFailure(Text("It has changed since, and stays. The earlier version is {path}.", path=folder))
        back = {branch: (new, old) for branch, (old, new) in about["branches"].items()}
        change = transition.prepare(repo, mine, now, here)._replace(branches=back, copies=about["copies"])
        record.installs = []
        record.go_back_to(about.get("seen", record.seen))
        _change(context, repo, record, change)
    return True
