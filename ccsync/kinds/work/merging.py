"""Both sides' work in one checkout, each measured against the last state that they shared.

First the commits of the other machine's branch are settled with those that it has here. Then this checkout's
uncommitted changes are laid over the result. A change that was only thrown away here comes back: people clear a
checkout in order to make room, and not to have the other machine lose that work.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Mapping

from ccsync.kinds.work import branches, disk, merging_text
from ccsync.kinds.work.checkout_state import Change, State
from ccsync.kinds.work.comparing import commit_alone, side_by_side, with_changes
from ccsync.kinds.work.meeting import Meeting
from ccsync.kinds.work.repo import SUBMODULE, Blob, Repo, mode_of
from ccsync.support.errors import ItemFailure
from ccsync.support.text import Text, listed


class Merge:
    def __init__(self, goal: State, *, overrules: bool = False) -> None:
        self.goal, self.overrules = goal, overrules
        """If it `overrules`, the goal is the other side's, whatever was changed here."""
        self.kept: list[str] = []
        """The files in which an uncommitted change of this checkout's own goes into the goal."""
        self.overlapping: list[str] = []
        """The files that both sides changed."""
        self.marked: list[str] = []
        """Those of them that get conflict markers."""
        self.unmerged: list[str] = []
        """Those of them in which no markers can stand."""
        self.left_out: list[tuple[str, Blob]] = []
        """The other side's versions for which there is no place in the checkout."""
        self.clashes: list[str] = []
        """The names that are a file on one side and a folder on the other."""
        self.commits_at_stake: Text | None = None
        """Set if commits of this checkout's own would leave their branch."""
        self.is_joined = False
        """Whether the goal's head is a new merge commit."""

    def question(self) -> Text | None:
        """Why it is not done unasked."""
        names = sorted({*self.overlapping, *self.clashes})
        return (
            Text("This checkout has changes of its own, in {names}.", names=listed(names, 5))
            if names
            else self.commits_at_stake
        )

    def conflicts(self) -> list[Text]:
        marked = Text("Both sides changed {names}. Look for conflict markers there.", names=listed(self.marked))
        unmerged = Text(
            "{names} cannot be merged. This machine's version stays, unless it was deleted here.",
            names=listed(self.unmerged),
        )
        return [text for text, names in ((marked, self.marked), (unmerged, self.unmerged)) if names]


def _clashes(names: Iterable[str]) -> list[str]:
    present = set(names)
    return sorted(present.intersection(folder for each in present for folder in disk.above(each)))


def merged(meeting: Meeting) -> Merge:
    merge, mine = Merge(meeting.there), meeting.mine
    _settle_commits(meeting, merge)
    is_theirs_alone = meeting.is_untouched and merge.goal is meeting.there
    own = {name: mine.changes[name] for name in (meeting.overtaken if is_theirs_alone else mine.changes)}
    merge.kept = _lay_over(meeting, merge, mine.state._replace(changes=own), is_mine=True)
    _spare_what_stays(meeting, merge)
    pairs = side_by_side(meeting.repo, mine.state, merge.goal)
    merge.clashes = _clashes(name for name, (_, there) in pairs.items() if there.present)
    return merge


def can_follow(meeting: Meeting) -> bool:
    """Whether the branch has no commit here that the other machine has never had."""
    return meeting.repo.descends(meeting.theirs.head, meeting.tip) or meeting.is_abandoned_there(meeting.tip)


def _settle_commits(meeting: Meeting, merge: Merge) -> None:
    repo, mine, theirs, tip = meeting.repo, meeting.mine, meeting.theirs, meeting.tip
    has_stood_still = (meeting.shared.branch, meeting.shared.head) == (theirs.branch, theirs.head)
    commits_at_stake = Text("The branch {branch} has commits here that it lacks.", branch=theirs.branch or "HEAD")
    if meeting.is_loose and theirs.branch and not (meeting.is_untouched or meeting.shared.head == mine.head):
        merge.commits_at_stake = Text("HEAD is detached here, at a commit that no branch has.")
    if mine.head and not theirs.head:
        # The other machine has no commit yet, so there is no branch to take.
        merge.commits_at_stake = commits_at_stake
        _build_on(meeting, merge, State(mine.branch, mine.head, {}))
    elif has_stood_still and tip not in ("", theirs.head) and tip == meeting.record.head_at_turn:
        # A session here has gone on, perhaps back by a reset, and the other machine has at most edited.
        _build_on(meeting, merge, State(theirs.branch, tip, {}))
    elif repo.descends(theirs.head, tip) or (meeting.is_abandoned_there(tip) and not has_stood_still):
        # The other machine has gone on, or has rewritten commits that it had: a rebase, an amend, a squash or a reset.
        pass
    elif has_stood_still or _is_ahead(meeting):
        # This machine has committed, pulled or rewritten, and the other has at most edited.
        _build_on(meeting, merge, State(theirs.branch, tip, {}))
    elif joined := _joined(meeting, merge):
        # Both have committed.
        merge.is_joined = True
        _build_on(meeting, merge, State(theirs.branch, joined, {}))
    elif repo.differences(tip, theirs.head) or not _is_rewritten(meeting):
        # The commits conflict, or one side built on what the other rewrote. This side's become uncommitted changes.
        merge.commits_at_stake = commits_at_stake
        _lay_over(meeting, merge, _as_changes(repo, _last_shared_commit(meeting), tip), is_mine=True)
    # Otherwise both have rewritten their way to the same files, and the other machine's commits will do.


def _is_ahead(meeting: Meeting) -> bool:
    repo, tip, head = meeting.repo, meeting.tip, meeting.theirs.head
    is_past = repo.descends(tip, head) or head[: branches.DIGITS] in meeting.abandoned_here
    return is_past and not any(map(meeting.is_abandoned_there, _commits_between(repo, head, tip)))


def _build_on(meeting: Meeting, merge: Merge, commit: State) -> None:
    merge.goal = commit
    _lay_over(meeting, merge, meeting.theirs.state, is_mine=False)


def _as_changes(repo: Repo, start: str, end: str) -> State:
    return State("", start, {name: Change(old, new, new) for name, (old, new) in repo.differences(start, end).items()})


def _last_shared_commit(meeting: Meeting) -> str:
    """After a rewrite it is no ancestor of both sides. If both have pulled since, their common commit is the later."""
    repo, shared = meeting.repo, meeting.shared
    common = repo.common_commit(meeting.tip, meeting.theirs.head)
    had = shared.head if shared.branch == meeting.theirs.branch and repo.sizes([shared.head]) else ""
    had = next(filter(meeting.is_abandoned_there, _commits_between(repo, meeting.theirs.head, meeting.tip)), had)
    return had if had and not repo.descends(common, had) else common


def _commits_between(repo: Repo, start: str, end: str) -> list[str]:
    return repo.words("rev-list", "--topo-order", end, "--not", start, "--")


def _is_rewritten(meeting: Meeting) -> bool:
    """Whether either side has abandoned the last shared commit, or one that the other side builds on."""
    repo, tip, head = meeting.repo, meeting.tip, meeting.theirs.head
    own, others = ([meeting.shared.head, *_commits_between(repo, *ends)] for ends in ((head, tip), (tip, head)))
    is_rewritten_here = any(each[: branches.DIGITS] in meeting.abandoned_here for each in others)
    return is_rewritten_here or any(map(meeting.is_abandoned_there, own))


def _joined(meeting: Meeting, merge: Merge) -> str | None:
    """A merge commit, as `git pull` would make it. It must not bring back commits that either side has rewritten."""
    repo, tip, head = meeting.repo, meeting.tip, meeting.theirs.head
    common = repo.common_commit(tip, head)
    if not common or _is_rewritten(meeting):
        return None
    trial = Merge(commit_alone(head))
    _lay_over(meeting, trial, _as_changes(repo, common, tip), is_mine=True, shared={})
    added = (name for name, (_, new) in repo.differences(common, head).items() if new)
    if trial.conflicts() or _clashes([*added, *(name for name, each in trial.goal.changes.items() if each.present)]):
        return None
    with contextlib.suppress(ItemFailure):  # This system may forbid a name in the tree.
        tree = repo.tree(head, {name: each.present for name, each in trial.goal.changes.items()})
        has_name = repo.run("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT").status == 0
        who = () if has_name else ("-c", "user.name=ccsync", "-c", "user.email=ccsync@localhost")
        message = f"Merge the work of {meeting.stored.machine}"
        commit = repo.look(*who, "commit-tree", "-p", tip, "-p", head, "-m", message, tree).decode().strip()
        merge.overlapping += trial.overlapping
        return commit
    return None


def _lay_over(
    meeting: Meeting, merge: Merge, source: State, *, is_mine: bool, shared: Mapping[str, Change] | None = None
) -> list[str]:
    """Puts one side's changes into the goal. Returns the files in which that made a difference."""
    shared = meeting.shared.changes if shared is None else shared
    pairs, laid = side_by_side(meeting.repo, source, merge.goal) if source.changes else {}, {}
    for name, change in source.changes.items():
        held, before = pairs[name][1], shared.get(name) or Change(*[change.committed] * 3)
        # A version that is only staged has not been given up while the other machine still has it so.
        is_still_staged = is_mine and change.only_staged in meeting.theirs.changes.get(name, ())
        has_same_staged = not change.only_staged or (change.only_staged == before.only_staged and not is_still_staged)
        if name in shared and change.present == before.present and has_same_staged:
            # Both machines had this version, so the other side's word counts, unless it has said nothing.
            if is_mine and not (change.committed != before.committed and held.present == change.committed):
                continue
            if not is_mine and held.committed != change.committed:
                # The commit here may have the edit, or a part of it, or may be a teammate's.
                text = merging_text.merged(meeting.repo, change.committed, held.present, change.present)
                laid.update({name: held._replace(present=text.blob)} if text and text.is_clean else {})
                if name in laid or meeting.has_user_committed(name, source.head, merge.goal.head):
                    continue
                before = Change(*[change.committed] * 3)
        elif change.present == held.present and (has_same_staged or change.only_staged in held):
            continue
        if held.present in (change.committed, before.present) and held.only_staged in ("", before.only_staged):
            staged = held.committed if change.staged == change.committed else change.staged
            laid[name] = Change(held.committed, staged, change.present)
            continue
        merge.overlapping.append(name)
        is_usable = before.committed == change.committed and (not before.present or meeting.can_read(before.present))
        old, (mine, theirs) = before.present if is_usable else change.committed, (change, held)[:: 1 if is_mine else -1]
        present = _merged_file(meeting, merge, name, old, mine.present, theirs.present)
        if mine.only_staged and theirs.only_staged not in ("", mine.only_staged, present):
            merge.left_out.append((name, theirs.only_staged))
        laid[name] = Change(held.committed, mine.only_staged or theirs.only_staged or held.staged, present)
    if laid:
        merge.goal = with_changes(merge.goal, laid)
    return sorted(laid)


def _spare_what_stays(meeting: Meeting, merge: Merge) -> None:
    """A file that has stopped travelling here is in nobody's way while the other machine leaves it alone."""
    shared, changes = meeting.shared.changes, merge.goal.changes
    if spared := {name for name in changes.keys() & meeting.mine.own.keys() if shared.get(name) == changes[name]}:
        merge.goal = merge.goal._replace(changes={name: each for name, each in changes.items() if name not in spared})


def _merged_file(meeting: Meeting, merge: Merge, name: str, old: Blob, mine: Blob, theirs: Blob) -> Blob:
    if theirs == old or mine in (old, theirs):
        return mine if theirs == old else theirs
    if text := merging_text.merged(meeting.repo, old, mine, theirs, meeting.stored.machine):
        merge.marked.extend([] if text.is_clean else [name])
        return text.blob
    merge.unmerged.append(name)
    merge.left_out.extend([(name, theirs)] if mine and mode_of(theirs) not in ("", SUBMODULE) else [])
    return mine or theirs
