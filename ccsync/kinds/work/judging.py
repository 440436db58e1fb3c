"""Whether another machine's work can be put into a checkout here with nothing lost."""

from __future__ import annotations

from enum import Enum
from functools import cached_property

from ccsync.kinds.context import Context
from ccsync.kinds.work import reading
from ccsync.kinds.work.comparing import commit_alone, side_by_side, with_changes
from ccsync.kinds.work.record import Record
from ccsync.kinds.work.repo import Repo, name_of
from ccsync.kinds.work.snapshot import Change, Manifest, State, StoredWork, covers, explained
from ccsync.support.text import Text, listed


class Standing(Enum):
    SAME = "same"
    READY = "ready"
    OLDER = "older"
    """This checkout has had it, or has gone on from it."""
    DIFFERS = "differs"
    HELD = "held"
    UNFETCHED = "unfetched"


def has_bases(repo: Repo, theirs: Manifest) -> bool:
    return not theirs.bases or len(repo.sizes(theirs.bases)) == len(theirs.bases)


def fetch_bases(repo: Repo, theirs: Manifest) -> None:
    """What the work builds on comes from the project's own remote. That can take long, so it comes before a reading."""
    for words in (("--all",), ("origin", *theirs.bases)):
        if has_bases(repo, theirs):
            return
        repo.connect("fetch", "--progress", "--no-write-fetch-head", "--no-recurse-submodules", *words)


class Meeting:
    """A snapshot beside a fresh reading of a checkout."""

    def __init__(self, context: Context, repo: Repo, stored: StoredWork) -> None:
        self.context, self.repo, self.stored, self.theirs = context, repo, stored, stored.manifest
        self.record = Record.of(context.machine, repo.checkout.root)
        self.mine = reading.read(context, repo, self.record)

    @cached_property
    def has_objects(self) -> bool:
        """Takes the snapshot's own in, if what they build on is here."""
        if not has_bases(self.repo, self.theirs):
            return False
        if objects := list(self.stored.objects()):
            self.repo.take_in(objects)
        return True

    @cached_property
    def _pairs(self) -> dict[str, tuple[Change, Change]]:
        return side_by_side(self.repo, self.mine.state, self.theirs.state)

    @cached_property
    def there(self) -> State:
        """A file that stayed on the other machine keeps what it has here, unless another version was committed."""
        kept = {}
        for name in self._unanswered - self._overtaken - self.theirs.changes.keys():
            mine, theirs = self._pairs[name]
            staged = theirs.committed if mine.staged == mine.committed else mine.staged
            kept[name] = Change(theirs.committed, staged, mine.present)
        return with_changes(self.theirs.state, kept)

    @cached_property
    def missed(self) -> set[str]:
        """The files whose very version here never reached the other machine, though the work around them did."""
        return {name for name, each in self.mine.changes.items() if self.theirs.missed.get(name) == each.present}

    @cached_property
    def _unanswered(self) -> set[str]:
        stayed = {*self.theirs.stays, *self.theirs.ignored, *self.theirs.lacking, *self.missed}
        return {name for name in self.mine.changes if covers(stayed, name)}

    @cached_property
    def _overtaken(self) -> set[str]:
        """Nothing tells whether such a commit has the edit that is here, and an edit that never saw it has not."""
        pairs = {name: self._pairs[name] for name in self._unanswered}
        committed = {
            name for name, (mine, theirs) in pairs.items() if theirs.committed not in ("", mine.committed, mine.present)
        }
        return committed | {
            name for name in self.missed & self.theirs.changes.keys() if pairs[name][0][1:] != pairs[name][1][1:]
        }

    def judge(self, *, asked: bool = False) -> tuple[Standing, Text | None]:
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
        if not self.has_objects:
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
        changed = {*theirs.changes, *repo.differences(common, theirs.head)}
        pairs = side_by_side(repo, commit_alone(commit), self.there).items()
        return changed.isdisjoint(name for name, (its, there) in pairs if its.present != there.present)

    def _unsaved_changes(self) -> Text | None:
        """A change here may go if the other machine went on from it, or has it too."""
        mine = self.mine
        names = self._overtaken
        if not self.record.is_replaced_by(self.theirs, mine.digest):
            pairs = {name: self._pairs[name] for name in mine.changes}
            if any(a.present != b.present or a.only_staged not in ("", *b) for a, b in pairs.values()):
                names = set(pairs)
        return (
            Text("This checkout has changes of its own, in {names}.", names=listed(sorted(names), 5)) if names else None
        )

    def branch_obstacle(self) -> Text | None:
        """A branch only moves forward, and no commit here becomes unreachable."""
        repo, mine, theirs = self.repo, self.mine, self.theirs
        is_other = theirs.branch not in ("", mine.branch)
        tip = repo.commit_of(f"refs/heads/{theirs.branch}") if is_other else theirs.branch and mine.head
        if not repo.descends(theirs.head, tip) or (mine.head and not theirs.head):
            return Text("The branch {branch} has commits here that it lacks.", branch=theirs.branch)
        worktrees = name_of(repo.look("worktree", "list", "--porcelain")).split("\n") if is_other else []
        if f"branch refs/heads/{theirs.branch}" in worktrees:
            return Text("The branch {branch} is checked out in another worktree.", branch=theirs.branch)
        is_loose = not mine.branch and not repo.descends(theirs.head, mine.head)
        if is_loose and not repo.words("for-each-ref", "--count=1", "--contains", mine.head):
            return Text("HEAD is detached here, at a commit that no branch has.")
        return None
