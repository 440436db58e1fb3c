"""The user's word that a file or a commit is to travel.

It holds for later versions of a file too, but not for a secret, a mask or a route that they gain.
"""

from __future__ import annotations

from collections.abc import Sequence

from ccsync.kinds.context import Context
from ccsync.kinds.work.effects import Harms
from ccsync.kinds.work.record import Record
from ccsync.kinds.work.repo import Repo
from ccsync.kinds.work.untracked import BY_USER


def allow_files(context: Context, root: str, names: Sequence[str]) -> None:
    """A folder's name ends in a slash."""
    record = Record.of(context.machine, root)
    record.allow(names, BY_USER)
    with Repo.opened(context.machine, root) as repo:
        harms = Harms(repo, {})
        for name in (name for name in names if not name.endswith("/")):
            record.waive({name: harms.now_in(name, harms.unpushed_versions(name), context.policy)})
    record.save()


def allow_commit(context: Context, root: str, revision: str) -> bool:
    """Allows its message and its files as it has them. Returns whether there is such a commit."""
    with Repo.opened(context.machine, root) as repo:
        if not (commit := repo.commit_of(revision)):
            return False
        record, harms = Record.of(context.machine, root), Harms(repo, {})
        changed = {
            name: new for name, (_, new) in repo.differences(repo.commit_of(f"{commit}^"), commit).items() if new
        }
        contents = {
            commit: repo.read([commit])[commit].data,
            **{name: repo.content(each) for name, each in changed.items()},
        }
        record.waive({name: harms.now_in(name, [data], context.policy) for name, data in contents.items()})
    record.allow(changed, BY_USER)
    record.save()
    return True
