"""What must hold before ccsync may write into a checkout, whatever the work is."""

from __future__ import annotations

import os

from ccsync.kinds.context import Context
from ccsync.kinds.sessions.inventory import local_copies
from ccsync.kinds.work.repo import Repo
from ccsync.kinds.work.snapshot import StoredWork
from ccsync.projects import checkout
from ccsync.support.errors import ItemFailure
from ccsync.support.text import Text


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


def awaited_mark(context: Context, stored: StoredWork) -> str | None:
    return context.approvals.lacking(stored.key, stored.manifest.head, repr(sorted(stored.manifest.changes.items())))


def require_approval(context: Context, stored: StoredWork) -> None:
    if awaited_mark(context, stored):
        raise ItemFailure(Text("The work of {machine} waits for `ccsync approve`.", machine=stored.machine))
