"""Whether another machine's work can be put into a checkout here with nothing lost."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from functools import cached_property

from ccsync.kinds.context import Context
from ccsync.kinds.work.reading import State, Status, covers
from ccsync.kinds.work.record import Record
from ccsync.kinds.work.repo import Repo, name_of
from ccsync.kinds.work.snapshot import Change, StoredWork, explained
from ccsync.support.text import Text, listed
from ccsync.support.typed import NamedTuple


class Standing(Enum):
    SAME = "same"
    READY = "ready"
    OLDER = "older"
    """This checkout has had it, or has gone on from it."""
    DIFFERS = "differs"
    HELD = "held"
    UNFETCHED = "unfetched"


class Goal(NamedTuple):
    """What a checkout is to become. `staged` and `files` are trees."""

    branch: str
    head: str
    staged: str
    files: str


class Meeting:
    """A snapshot beside a checkout."""

    def __init__(self, context: Context, repo: Repo, stored: StoredWork) -> None:
        self.context, self.repo, self.stored, self.theirs = context, repo, stored, stored.manifest
        self.record = Record.of(context.machine, repo.checkout.root)
        self.mine = State(context, repo, self.record, Status(repo))

    def has_objects(self, *, fetch: bool) -> bool:
        """Takes the snapshot's own in. What it builds on comes from the project's own remote."""
        repo, bases = self.repo, self.theirs.bases
        for words in (("--all",), ("origin", *bases), ()):
            if len(repo.sizes(bases)) == len(bases):
                if objects := list(self.stored.objects()):
                    repo.take_in(objects)
                return True
            if fetch and words:
                repo.connect("fetch", "--progress", "--no-write-fetch-head", "--no-recurse-submodules", *words)
        return False

    @cached_property
    def here(self) -> Goal:
        return self._goal(self.mine.branch, self.mine.head, self.mine.changes)

    @cached_property
    def there(self) -> Goal:
        """A file that stayed on the other machine keeps what it has here, unless another version was committed."""
        kept = {name: change for name, change in self._unanswered.items() if name not in self._overtaken}
        return self._goal(self.theirs.branch, self.theirs.head, {**kept, **self.theirs.changes})

    @cached_property
    def _unanswered(self) -> dict[str, Change]:
        stayed = {*self.theirs.stays, *self.theirs.ignored, *self.theirs.lacking}
        return {name: change for name, change in self.mine.changes.items() if covers(stayed, name)}

    @cached_property
    def _overtaken(self) -> list[str]:
        """Nothing tells whether such a commit has the edit that is here."""
        heads, changes = (self.mine.head, self.theirs.head), self._unanswered
        committed = self.repo.differences(*heads) if changes and all(heads) else {}
        return [
            name for name, (_, new) in committed.items() if name in changes and new not in ("", changes[name].present)
        ]

    def _goal(self, branch: str, head: str, changes: Mapping[str, Change]) -> Goal:
        own = {name: change for name, change in self.mine.own.items() if change}
        staged = {name: each.staged for name, each in {**changes, **own}.items() if each.staged != each.committed}
        present = {name: each.present for name, each in changes.items()}
        return Goal(branch, head, self.repo.tree(head, staged), self.repo.tree(head, present))

    def judge(self, *, fetch: bool, asked: bool = False) -> tuple[Standing, Text | None]:
        """With what stands in the way. If the user has `asked`, work that was here before may come again."""
        mine, theirs, machine = self.mine, self.theirs, self.stored.machine
        if theirs.held:
            return Standing.HELD, Text(
                "It stays on {machine}: {reason}.", machine=machine, reason=explained(theirs.held)
            )
        if (mine.digest, mine.branch) == (theirs.digest, theirs.branch):
            return Standing.SAME, None
        if self.record.has_had(theirs) and not asked:
            return Standing.OLDER, None
        if not self.has_objects(fetch=fetch):
            text = Text(
                "It builds on commit {commit}, which could not be fetched. On {machine} it is from {url}.",
                commit=theirs.bases[0][:8],
                machine=machine,
                url=theirs.remote or "?",
            )
            return Standing.UNFETCHED, text
        if self._is_committed():
            return Standing.OLDER, None
        if obstacle := self._unsaved_changes() or self.branch_obstacle():
            return Standing.DIFFERS, obstacle
        return Standing.READY, None

    def _is_committed(self) -> bool:
        """Whether this checkout's HEAD, or the branch's remote as last fetched, is past the work and has all of it."""
        repo, theirs = self.repo, self.theirs
        if not theirs.changes:
            is_merged = bool(theirs.commits) and not self.record.is_replaced_by(theirs, self.mine.digest)
            is_past = (is_merged or theirs.branch == self.mine.branch) and theirs.head != self.mine.head
            return is_past and repo.descends(self.mine.head, theirs.head)
        pushed = repo.commit_of(f"refs/remotes/origin/{theirs.branch}") if theirs.branch else ""
        return any(map(self._has_all, {self.mine.head, pushed} - {""}))

    def _has_all(self, commit: str) -> bool:
        """It need not descend from their commits, which may have been squashed."""
        repo, theirs = self.repo, self.theirs
        if repo.descends(theirs.head, commit):
            return False
        common = "".join(repo.words("merge-base", commit, theirs.head)) if theirs.head else ""
        changed = {*theirs.changes, *repo.differences(repo.tree(common, {}), repo.tree(theirs.head, {}))}
        return changed.isdisjoint(repo.differences(commit, self.there.files))

    def _unsaved_changes(self) -> Text | None:
        mine = self.mine
        if not mine.changes:
            return None
        is_saved = self.record.is_replaced_by(self.theirs, mine.digest) or self.here[2:] == self.there[2:]
        names = sorted(self._overtaken if is_saved else mine.changes)
        return Text("This checkout has changes of its own, in {names}.", names=listed(names, 5)) if names else None

    def branch_obstacle(self) -> Text | None:
        """A branch only moves forward, and no commit here becomes unreachable."""
        repo, mine, theirs = self.repo, self.mine, self.theirs
        tip = repo.commit_of(f"refs/heads/{theirs.branch}") if theirs.branch else ""
        if not repo.descends(theirs.head, tip) or (mine.head and not theirs.head):
            return Text("The branch {branch} has commits here that it lacks.", branch=theirs.branch)
        worktrees = name_of(repo.look("worktree", "list", "--porcelain")).split("\n")
        if theirs.branch != mine.branch and f"branch refs/heads/{theirs.branch}" in worktrees:
            return Text("The branch {branch} is checked out in another worktree.", branch=theirs.branch)
        is_loose = not mine.branch and not repo.descends(theirs.head, mine.head)
        if is_loose and not repo.words("for-each-ref", "--count=1", "--contains", mine.head):
            return Text("HEAD is detached here, at a commit that no branch has.")
        return None
