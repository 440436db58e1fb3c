"""Whether another machine's work can be put into a checkout here with nothing lost."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from ccsync.kinds.work import merging, worktrees
from ccsync.kinds.work.comparing import commit_alone, side_by_side
from ccsync.kinds.work.meeting import Meeting
from ccsync.kinds.work.merging import Merge
from ccsync.kinds.work.reasons import explained
from ccsync.kinds.work.snapshot import StoredWork
from ccsync.support.text import Text


class Standing(Enum):
    SAME = "same"
    READY = "ready"
    OLDER = "older"
    """This checkout has had it, or has gone on from it."""
    DIFFERS = "differs"
    HELD = "held"
    UNFETCHED = "unfetched"


class Judgement(NamedTuple):
    standing: Standing
    obstacle: Text | None = None
    merge: Merge | None = None
    """What the checkout would become. Where there is an obstacle too, the user can overrule that."""


def stays_there(stored: StoredWork) -> Text:
    return Text("It stays on {machine}: {reason}.", machine=stored.machine, reason=explained(stored.manifest.held))


def judge(meeting: Meeting, *, asked: bool = False, resumed: str = "") -> Judgement:
    """Work that was here before comes again if the user has `asked`, or if other work has taken its place."""
    mine, theirs, record = meeting.mine, meeting.theirs, meeting.record
    if theirs.held:
        return Judgement(Standing.HELD, stays_there(meeting.stored))
    if (mine.digest, mine.branch) == (theirs.digest, theirs.branch):
        return Judgement(Standing.SAME)
    is_another_sessions = bool(resumed) and mine.branch != theirs.branch and record.is_claimed_by_others(resumed)
    is_switched = is_another_sessions or record.was_switched_by_arrival(theirs, mine.branch)
    is_displaced = record.grew_from(theirs) and is_switched
    if record.has_had(theirs) and not (asked or is_displaced):
        return Judgement(Standing.OLDER)
    if not meeting.has_objects:
        return Judgement(Standing.UNFETCHED, _of_missing_base(meeting))
    if not is_displaced and _is_committed(meeting):
        return Judgement(Standing.OLDER)
    if is_branch_in_use(meeting):
        text = Text("The branch {branch} is checked out in another worktree.", branch=theirs.branch)
        return Judgement(Standing.DIFFERS, text)
    merge = merging.merged(meeting)
    obstacle = merge.question()
    return Judgement(Standing.DIFFERS if obstacle else Standing.READY, obstacle, merge)


def _of_missing_base(meeting: Meeting) -> Text:
    theirs = meeting.theirs
    url = theirs.upstream[0] if theirs.upstream else theirs.remote or "?"
    text = Text(
        "It builds on commit {commit}, which could not be fetched. On {machine} it is from {url}.",
        commit=theirs.bases[0][:8],
        machine=meeting.stored.machine,
        url=url,
    )
    if url in (theirs.remote, "?"):
        return text
    return Text("{text} If that is no remote here, add it with `git remote add`, and resume again.", text=text)


def is_branch_in_use(meeting: Meeting) -> bool:
    branch, repo = meeting.theirs.branch, meeting.repo
    return branch not in ("", meeting.mine.branch) and branch in worktrees.of(repo.machine, repo.checkout).values()


def _is_committed(meeting: Meeting) -> bool:
    """Whether this checkout's HEAD, or the branch's remote as last fetched, is past the work and has all of it.

    A commit that the other machine has had is not past its work, whatever it holds: that machine has gone back.
    """
    repo, theirs, head = meeting.repo, meeting.theirs, meeting.mine.head
    own = [] if meeting.is_untouched or meeting.shared.head == head else [head]
    if theirs.changes and theirs.branch:
        own.append(repo.commit_of(f"refs/remotes/origin/{theirs.branch}"))
    later = [each for each in dict.fromkeys(own) if each and not meeting.is_abandoned_there(each)]
    if theirs.changes:
        return any(_has_all(meeting, each) for each in later)
    is_on_its_way = bool(theirs.commits) or theirs.branch == meeting.mine.branch
    return is_on_its_way and bool(later) and theirs.head != head and repo.descends(head, theirs.head)


def _has_all(meeting: Meeting, commit: str) -> bool:
    """It need not descend from their commits, which may have been squashed."""
    repo, theirs = meeting.repo, meeting.theirs
    if repo.descends(theirs.head, commit):
        return False
    common = repo.common_commit(commit, theirs.head)
    changed = {*theirs.changes, *repo.differences(common, theirs.head)}
    pairs = side_by_side(repo, commit_alone(commit), meeting.there).items()
    return changed.isdisjoint(name for name, (its, there) in pairs if its.present != there.present)
