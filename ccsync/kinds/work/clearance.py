"""What must hold before ccsync may write into a checkout, whatever the work is."""

from __future__ import annotations

import os

from ccsync.kinds.context import Context
from ccsync.kinds.sessions.inventory import local_copies
from ccsync.kinds.work.record import Record
from ccsync.kinds.work.repo import Repo
from ccsync.kinds.work.snapshot import StoredWork
from ccsync.projects import checkout
from ccsync.rules import names
from ccsync.support.errors import ItemFailure
from ccsync.support.text import Text, for_model, printable


def _others_open_in(context: Context, root: str, session: str) -> list[str]:
    """The sessions that run there, or have worked there from elsewhere."""
    machine = context.machine
    directories = {name: place for name, place in machine.open_directories().items() if name != session}
    copies = local_copies(machine) if directories else {}
    for name in directories.keys() & copies.keys():
        directories[name] = machine.claude.launch_directory(machine.os, copies[name][0]) or ""
    around = {
        name: checkout.around(machine, directory) if directory else None for name, directory in directories.items()
    }
    visitors = Record.of(machine, root).turns if directories else {}
    return [name for name, found in around.items() if (found and found.root == root) or name in visitors]


def require_idle(context: Context, repo: Repo, session: str) -> None:
    """`session` is the one that asks. Another may be open, as long as it is known to wait for its user."""
    root = repo.checkout.root
    if repo.is_mid_operation() or os.path.exists(os.path.join(repo.checkout.git_dir, "index.lock")):
        raise ItemFailure(Text("Git is in the middle of something in {path}.", path=root))
    for name in _others_open_in(context, root, session):
        if name not in context.machine.idle_sessions():
            raise ItemFailure(Text("Another session, {id}, is at work in {path}.", id=name[:8], path=root))


def tell_other_sessions(context: Context, root: str, session: str, stored: StoredWork) -> None:
    """Their models have read files that are now different."""
    text = Text(
        "ccsync: while this session waited, the work of {machine} was put into {path}: {what}. "
        "Read a file again before you rely on it.",
        machine=stored.machine,
        path=root,
        what=stored.manifest.summary(),
    )
    for name in filter(names.is_session_id, _others_open_in(context, root, session)):
        context.machine.presence.leave_word(name, for_model(text), printable(text))


def awaited_mark(context: Context, stored: StoredWork) -> str | None:
    return context.approvals.lacking(stored.key, stored.manifest.head, repr(sorted(stored.manifest.changes.items())))


def require_approval(context: Context, stored: StoredWork) -> None:
    if awaited_mark(context, stored):
        raise ItemFailure(Text("The work of {machine} waits for `ccsync approve`.", machine=stored.machine))
