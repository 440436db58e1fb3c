"""Carrying out a transition, forwards or backwards, from wherever the checkout stands.

Every write is conditional. A file is replaced only if it still has the bytes that it was judged by, and git itself
refuses to change an index entry or a branch that has moved.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Mapping

from ccsync.kinds.work import disk, submodules
from ccsync.kinds.work.branches import REFLOG_MESSAGE
from ccsync.kinds.work.git_status import Status
from ccsync.kinds.work.rendering import rendered
from ccsync.kinds.work.repo import LINK, RUNS, Blob, Repo, mode_of, oid_of
from ccsync.kinds.work.transition import Transition
from ccsync.support import files
from ccsync.support.errors import ChangedMeanwhile, ItemFailure
from ccsync.support.text import Text


class Writer:
    """Making one does all that is slow and then reads the checkout afresh. It changes nothing until `write`.

    `copies` are the files that take their very bytes from a backup, and `owner_only` those that nobody else may read.
    """

    def __init__(
        self,
        repo: Repo,
        transition: Transition,
        copies: Mapping[str, str] | None = None,
        owner_only: Iterable[str] = (),
    ) -> None:
        self._repo, self._transition, self._owner_only = repo, transition, set(owner_only)
        staged = repo.staged()
        entries = {name: each.blob for name, each in staged.items()}
        self._sources = self._render(entries)
        self._sources.update({name: copy for name, copy in (copies or {}).items() if os.path.isfile(copy)})
        wanted = (mode_of(new) for _, new in transition.files.values())
        self._makes_links = LINK in wanted and repo.is_on("core.symlinks", by_default=True)
        # The bytes are noted before the checkout is judged, so any later edit shows as other bytes.
        self._either = {name: old or new for name, (old, new) in transition.files.items()}
        self._seen = disk.oids_on_disk(repo, self._either)
        self.status = Status(repo)
        now = {name: each.staged for name, each in self.status.tracked.items()}
        self.edited: set[str] = set()
        """The files that are neither as the transition finds them nor as it leaves them. They are left alone."""
        self.files = self._files_due(
            {**{name: each.blob for name, each in staged.items() if not each.is_hidden}, **now}
        )
        self._index_trees = self._index_due(entries, {**entries, **now})
        self._branches = {branch: repo.commit_of(f"refs/heads/{branch}") for branch in transition.branches}
        self._head = self.status.branch, self.status.head
        self.written: dict[str, str] = {}
        """Each file that it has written or removed, with the oid of its bytes."""

    @property
    def has_moved(self) -> bool:
        """Whether HEAD or a branch is somewhere that the transition never was."""
        transition = self._transition
        strayed = any(tip not in transition.branches[branch] for branch, tip in self._branches.items())
        return strayed or self.status.is_busy or self._head not in (transition.start, transition.end)

    def _render(self, staged: Mapping[str, Blob]) -> dict[str, str]:
        new = {name: blob for name, (_, blob) in self._transition.files.items()}
        attributes = {name: blob for name, blob in {**staged, **new}.items() if name.endswith(".gitattributes")}
        return rendered(self._repo, {name: blob for name, blob in new.items() if blob}, attributes)

    def _files_due(self, staged: Mapping[str, Blob]) -> dict[str, Blob]:
        """A file holds a blob if it has its very bytes, or if git would take it for that blob."""
        moves, seen, unread = self._transition.files, self._seen, set(self.status.unread)
        unclear = [name for name, move in moves.items() if seen[name] not in ("", *map(oid_of, move))]
        unchanged = {name: staged[name] for name in unclear if staged.get(name) and name not in unread}
        as_git_sees = self._repo.hashed({name: "" for name in unclear if name not in unchanged}, keep=False) | unchanged
        due = {}
        for name, (old, new) in moves.items():
            held = oid_of(as_git_sees.get(name, "")) or seen[name]
            if held not in ("", oid_of(old), oid_of(new)):
                self.edited.add(name)
            elif held != oid_of(new) or (new and mode_of(old) not in ("", mode_of(new))):
                due[name] = new
        return due

    def _index_due(self, entries: Mapping[str, Blob], staged: Mapping[str, Blob]) -> list[str]:
        """Two trees that hold only the entries that are to change, before and after.

        A file that was announced with `git add -N` has one of the `entries`, but nothing `staged`.
        """
        before, after = {}, {}
        for name, (old, new) in self._transition.staged.items():
            if (found := staged.get(name, "")) == old:
                before[name], after[name] = old or entries.get(name, ""), new
            elif found != new:
                self.edited.add(name)
        return [self._repo.tree("", each) for each in (before, after)] if before else []

    def require_writable(self) -> None:
        repo = self._repo
        for folder in sorted({name.rpartition("/")[0] for name in self.files}):
            nearest = next(
                each for each in (folder, *reversed(disk.above(folder)), "") if os.path.isdir(repo.path(each))
            )
            if files.is_read_only(os.path.join(repo.path(nearest), ".ccsync-new")):
                raise ItemFailure(Text("The folder {name} is read-only here.", name=nearest or "."))

    def write(self, objects: bytes) -> None:
        """`objects` are the repository's new ones. Deletions come first, since one may free a name. HEAD comes last."""
        repo, (branch, head) = self._repo, self._transition.end
        repo.require_same_checkout()
        repo.direct("unpack-objects", "-q", feed=objects)
        backups = self._transition.backups.items()
        for ref, commit in ((ref, new) for ref, (_, new) in backups if new):
            repo.direct("update-ref", ref, commit)
        for name in sorted(self.files, key=lambda name: bool(self.files[name])):
            self._write_file(name, self.files[name])
        if self._index_trees:
            self._require_head(self._head)
            merging = ("read-tree", "-m", "-i", "--no-sparse-checkout", *self._index_trees)
            repo.direct("-c", "index.sparse=false", *merging)
        self._move_branch(branch)
        if branch != self._head[0] or not branch:
            self._require_head(self._head)
            if branch:
                repo.direct("symbolic-ref", "-m", REFLOG_MESSAGE, "HEAD", f"refs/heads/{branch}")
            elif self._head != (branch, head):
                repo.direct("update-ref", "-m", REFLOG_MESSAGE, "--no-deref", "HEAD", head, self._head[1])
        for other in self._branches.keys() - {branch}:
            self._move_branch(other)
        for ref in (ref for ref, (_, new) in backups if not new):
            repo.direct("update-ref", "-d", ref)
        submodules.follow(repo, self._transition.submodules)
        repo.direct("update-index", "-q", "--refresh", fine=(0, 1, 128))

    def is_as_written(self) -> bool:
        """Whether nothing has changed a file between its writing and now."""
        self._repo.require_same_checkout()
        like = {name: self._either[name] for name in self.written}
        return disk.oids_on_disk(self._repo, like) == self.written

    def _require_head(self, expected: tuple[str, str]) -> None:
        repo = self._repo
        branch = "".join(repo.words("symbolic-ref", "--quiet", "HEAD")).removeprefix("refs/heads/")
        if (branch, repo.commit_of("HEAD")) != expected:
            raise ChangedMeanwhile(repo.checkout.root)

    def _move_branch(self, branch: str) -> None:
        if branch in self._branches and (tip := self._branches[branch]) != (
            new := self._transition.branches[branch][1]
        ):
            ref = f"refs/heads/{branch}"
            self._repo.direct("update-ref", "-m", REFLOG_MESSAGE, *((ref, new, tip) if new else ("-d", ref, tip)))
            if not new:
                self._repo.direct("config", "--remove-section", f"branch.{branch}", fine=(0, 128))

    def _write_file(self, name: str, new: Blob) -> None:
        repo, path, like = self._repo, self._repo.path(name), self._either[name]
        if disk.is_behind_link(repo, name):
            raise ChangedMeanwhile(path)
        if new:
            files.make_folder(os.path.dirname(path), 0o777)
            files.remove_if_empty(path)
        stamp = files.stamp(path)
        if disk.oid_on_disk(repo, name, like) != self._seen[name]:
            raise ChangedMeanwhile(path)
        if not new:
            files.remove(path, expect=stamp)
            for folder in reversed(disk.above(name)):
                files.remove_if_empty(repo.path(folder), deep=False)
        elif mode_of(new) == LINK and self._makes_links:
            files.remove(path, expect=stamp)
            files.link(path, os.fsdecode(files.read(self._sources[name])))
        else:
            mode = _mode(path, self._transition.files[name][0], new) & (0o700 if name in self._owner_only else 0o777)
            files.write(path, files.blocks(self._sources[name]), expect=stamp, mode=mode, durable=False)
        self.written[name] = new and disk.oid_of_file(self._sources[name], like)


def _mode(path: str, old: Blob, blob: Blob) -> int:
    """A file keeps its permissions, and its run bit unless that is to change. The sandbox's placeholders keep none."""
    is_there = os.path.isfile(path) and not os.path.islink(path)
    is_there = is_there and bool(os.stat(path).st_size or os.stat(path).st_mode & 0o200)
    if is_there and mode_of(old) == mode_of(blob):
        return stat.S_IMODE(os.stat(path).st_mode)
    mode = stat.S_IMODE(os.stat(path).st_mode) & ~0o111 if is_there else 0o666
    return mode | (mode & 0o444) >> 2 if mode_of(blob) == RUNS else mode
