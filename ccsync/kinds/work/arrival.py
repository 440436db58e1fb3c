"""Bringing work into a checkout, and the truth about its files either way.

An arrival has five steps:
1. Prepare all that is slow: fetch the base, render the files, check their names and folders.
2. Judge from a reading that is newer than the last wait. If the checkout has changed, begin again.
3. Save what will be replaced, and note the intent.
4. Write each file only if it is still as it was judged.
5. Compare the checkout with the snapshot, and the snapshot with the session's last turn, and say just that.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from ccsync.kinds.context import Context
from ccsync.kinds.work import account, applying, branches, finding, submodules, worktrees
from ccsync.kinds.work.applying import KEPT_CHANGING, CutShort, Outcome
from ccsync.kinds.work.clearance import require_approval, require_idle, tell_other_sessions
from ccsync.kinds.work.judging import Standing, judge, stays_there
from ccsync.kinds.work.manifest import Manifest
from ccsync.kinds.work.meeting import Meeting, fetch, fetch_bases
from ccsync.kinds.work.merging import Merge
from ccsync.kinds.work.placing import Site
from ccsync.kinds.work.repo import Repo
from ccsync.kinds.work.set_aside import SetAside
from ccsync.kinds.work.snapshot import StoredWork
from ccsync.local import told
from ccsync.local.audience import Audience
from ccsync.projects import checkout
from ccsync.support.errors import ChangedMeanwhile, ItemFailure, explain
from ccsync.support.text import Text, listed

_TRIES = 3


class Arrival(NamedTuple):
    lines: list[Text]
    """For the user and the model."""
    is_news: bool = True
    """Otherwise all is as it should be, and only the model need hear it."""
    is_whole: bool = True
    old_news: Collection[Text] = ()
    """Those of the lines that the user has heard before."""


class Choice(Enum):
    """What the user has said is to happen where both sides have changed."""

    NONE = auto()
    MERGE = auto()
    THEIRS = auto()


class Resuming(NamedTuple):
    stored_as: str
    """The session's id in the vault, which differs while a side that has diverged is open."""
    branch: str
    """The one that its work is on."""
    at_turn: Manifest | None
    """The checkout as it was after its last turn, if a snapshot came with that."""
    nested: Collection[str]
    """The repositories inside the checkout whose work comes with it."""


class Occasion(NamedTuple):
    """Why the work is being brought."""

    session: str
    """The one that asks."""
    is_inside: bool = False
    """Whether what is said will be read inside a session, where advice must be a slash command."""
    resumed: Resuming | None = None
    choice: Choice = Choice.NONE
    is_in_time: Callable[[], bool] = lambda: True
    """False once the user has gone on without the work."""


class Occupied(Exception):
    """The checkout has another session's unfinished work on another branch, so this work needs a worktree."""


def bring(context: Context, stored: StoredWork, site: Site, audience: Audience, occasion: Occasion) -> Arrival:
    theirs, root = stored.manifest, site.root
    visit = _Visit(context, stored, root, occasion)
    if not checkout.at(context.machine, root):
        if theirs.held:
            return Arrival([stays_there(stored)], is_whole=False)
        require_approval(context, stored)
        worktrees.add(context.machine, site.repository, root, theirs, audience)
    for tries_left in reversed(range(_TRIES)):
        with Repo.opened(context.machine, root, audience) as repo:
            try:
                return visit.make(repo, is_last=not tries_left)
            except ChangedMeanwhile:
                continue
    raise ItemFailure(KEPT_CHANGING)


class _Visit:
    """It lasts through all the tries, since an earlier one may have changed the checkout."""

    def __init__(self, context: Context, stored: StoredWork, root: str, occasion: Occasion) -> None:
        self._context, self._stored, self._theirs, self._occasion = context, stored, stored.manifest, occasion
        self._root, self._resumed = root, occasion.resumed
        self._at_turn, self._nested = occasion.resumed[2:] if occasion.resumed else (None, ())
        self._has_bases = self._has_fetched_all = self._has_arrived = False
        self._done: list[Text] = []
        """What was done to the checkout, other than putting all of the work in place."""
        self._merge: Merge | None = None
        self._outcome = Outcome([], [], [], [])

    def make(self, repo: Repo, *, is_last: bool) -> Arrival:
        is_own = self._resumed and self._stored.machine == repo.machine.id
        if not (self._has_bases or self._theirs.held):
            fetch_bases(repo, self._theirs)
            self._has_bases = True
        meeting = self._meet(repo)
        if self._has_arrived:
            return self._report(meeting, self._theirs)
        # The user's own moves in a checkout stand. Work that an arrival has displaced from it comes back.
        is_displaced = meeting.record.was_switched_by_arrival(self._theirs, meeting.mine.branch)
        if is_own and self._stored.checkout_name == meeting.record.name and not is_displaced:
            return Arrival(account.changed_since(meeting, self._at_turn, meeting.mine.state) if self._at_turn else [])
        try:
            return self._judge_and_write(meeting)
        except (ItemFailure, OSError) as error:
            if isinstance(error, ChangedMeanwhile) and not is_last:
                raise
            if self._has_arrived:
                text = Text(
                    "The work of {machine} has arrived in {path}, but could not be checked. {reason}",
                    reason=explain(error),
                    **self._where(),
                )
                return Arrival([text, *self._done], is_whole=False)
            if isinstance(error, CutShort):
                self._done.append(Text("A part of the work was written. `ccsync undo` takes that back."))
            reason = KEPT_CHANGING if isinstance(error, ChangedMeanwhile) else explain(error)
            return self._refuse(self._meet(repo), reason, advice=self._advice(can_merge=False))

    def _meet(self, repo: Repo) -> Meeting:
        return Meeting(self._context, repo, self._stored)

    def _judge_and_write(self, meeting: Meeting) -> Arrival:
        repo, occasion, theirs = meeting.repo, self._occasion, self._theirs
        clearance = partial(self._require_clearance, repo)
        if meeting.record.intent:
            require_idle(self._context, repo, occasion.session)
            if finished := applying.settle_interrupted(meeting, clearance):
                return self._after_writing(repo, finished)
            meeting = self._meet(repo)
            self._done.append(Text("An earlier arrival was cut short, and was taken back as far as it could be."))
        if self._resumed and not theirs.held and self._resumed.branch != theirs.branch:
            return self._without_its_branch(meeting, self._resumed.branch)
        resumed = self._resumed.stored_as if self._resumed else ""
        standing, obstacle, merge = judge(meeting, asked=not resumed, resumed=resumed)
        if standing is Standing.SAME:
            meeting.mine.remember()
            applying.note_growth(meeting)
            self._note_arrival(meeting)
            return self._report(meeting, theirs)
        if occasion.choice is Choice.THEIRS and (merge or standing is Standing.OLDER):
            obstacle, merge = None, Merge(meeting.there, overrules=True)
        elif standing is Standing.OLDER:
            return self._of_older_work(meeting)
        if merge and (merge.commits_at_stake or merge.is_joined) and not self._has_fetched_all:
            # The commits here may be ones that the other machine has rewritten, or that the remote has by now.
            self._has_fetched_all = True
            fetch(repo)
            return self._judge_and_write(self._meet(repo))
        if merge and self._is_occupied(meeting, merge):
            raise Occupied
        if merge is None or (obstacle and occasion.choice is Choice.NONE):
            assert obstacle
            advice = self._advice(can_merge=merge is not None) if standing is Standing.DIFFERS else None
            return self._refuse(meeting, obstacle, advice)
        require_approval(self._context, self._stored)
        require_idle(self._context, repo, occasion.session)
        self._merge = merge
        return self._after_writing(repo, applying.put_in_place(meeting, merge, clearance))

    def _is_occupied(self, meeting: Meeting, merge: Merge) -> bool:
        sessions, changes = meeting.record.claim
        if not self._resumed or self._resumed.stored_as in sessions or self._theirs.branch == meeting.mine.branch:
            return False
        # An untracked file may merely be lying about, but one that is in the way is taken for that session's.
        contested = [*merge.overlapping, *merge.clashes, *(self._theirs.changes.keys() & merge.kept)]
        is_in_the_way = bool(sessions) and not meeting.mine.changes.keys().isdisjoint(contested)
        return is_in_the_way or not {*merge.kept}.isdisjoint(changes)

    def _after_writing(self, repo: Repo, outcome: Outcome) -> Arrival:
        self._outcome, self._done, self._has_arrived = outcome, outcome.kept_apart, outcome.has_changed_checkout
        if self._has_arrived:
            tell_other_sessions(self._context, self._root, self._occasion.session, self._stored)
        submodules.initialise(repo, outcome.new_submodules)
        meeting = self._meet(repo)
        meeting.mine.remember()
        self._note_arrival(meeting)
        return self._report(meeting, self._theirs)

    def _note_arrival(self, meeting: Meeting) -> None:
        record = meeting.record
        record.arrived = self._theirs.line, meeting.mine.branch, meeting.mine.digest
        if self._resumed:
            record.note_visit(self._resumed.stored_as)
            record.claim = list(dict.fromkeys([*record.claim[0], self._resumed.stored_as])), record.claim[1]
        record.save()
        if meeting.mine.branch == self._theirs.branch:
            with contextlib.suppress(ItemFailure):  # Another git may hold the configuration just now.
                branches.track(meeting.repo, self._theirs)

    def _require_clearance(self, repo: Repo) -> None:
        require_idle(self._context, repo, self._occasion.session)
        if not self._occasion.is_in_time():
            raise ItemFailure(Text("The session went on before the work could be put in place."))

    def _of_older_work(self, meeting: Meeting) -> Arrival:
        record, theirs, mine = meeting.record, self._theirs, meeting.mine
        if self._resumed and record.sessions and not record.has_had_a_visit(self._resumed.stored_as):
            record.note_visit(self._resumed.stored_as)
            record.save()
        if record.grew_from(theirs) and list(record.arrived or ()) == [theirs.line, mine.branch, mine.digest]:
            return self._report(meeting, theirs)
        text = Text("The checkout {path} has gone on since {machine} left it, and stays as it is.", **self._where())
        if self._resumed and record.has_had(theirs) and not record.grew_from(theirs):
            text = Text(
                "The work of {machine} was taken back in {path}. `{apply}` brings it again.",
                apply=self._command("apply"),
                **self._where(),
            )
        return Arrival([text, *self._done, *self._differences(meeting, theirs), *self._caveats()])

    def _without_its_branch(self, meeting: Meeting, branch: str) -> Arrival:
        """The other machine has left the session's branch, and has not parked it. Release 1.1.0 parks none."""
        # A turn file that was sent late may already show the other branch.
        then = self._at_turn if self._at_turn and not self._at_turn.held and self._at_turn.branch == branch else None
        if then and not self._differences(meeting, then):
            return self._report(meeting, then)
        advice = Text("To get this session's work, check out its branch on {machine}, and sync there.", **self._where())
        return self._refuse(meeting, self._of_branch_left(self._theirs.branch), advice, then)

    def _of_branch_left(self, branch: str) -> Text:
        return Text("{machine} has since gone to the branch {branch}.", branch=branch or "HEAD", **self._where())

    def _where(self) -> dict[str, object]:
        return {"path": self._root, "machine": self._stored.machine}

    def _differences(self, meeting: Meeting, theirs: Manifest) -> list[Text]:
        return account.differences(meeting, theirs, self._nested)

    def _report(self, meeting: Meeting, theirs: Manifest) -> Arrival:
        """Only a checkout that is the same as a snapshot that is current is said to be as it was left."""
        merge, where = self._merge, {**self._where(), "what": theirs.summary()}
        recurring = list(account.reminders(meeting))
        reminders, old_news = [*self._outcome.effects, *recurring], self._old_news(recurring)
        done = [*self._done, *self._outcome.commits_left, *self._of_own_work()]
        if merge and merge.question():
            text = Text("The work of {machine} is merged into {path}. `ccsync undo` takes that back.", **where)
            rest = theirs._replace(branch=meeting.mine.branch, head=meeting.mine.head, changes=meeting.mine.changes)
            lines = [text, *merge.conflicts(), *done, *self._differences(meeting, rest), *self._caveats(), *reminders]
            return Arrival(lines, is_whole=not (merge.conflicts() or merge.left_out))
        caveats = [*self._differences(meeting, theirs), *self._caveats()]
        if caveats and self._has_arrived:
            text = Text("The work of {machine} has arrived in {path}: {what}. `ccsync undo` takes that back.", **where)
        elif caveats:
            text = Text("The checkout {path} has the work that {machine} sent: {what}.", **where)
        elif self._has_arrived:
            text = Text(
                "The checkout {path} is now as {machine} left it: {what}. `ccsync undo` takes that back.", **where
            )
        else:
            text = Text("The checkout {path} is as {machine} left it: {what}.", **where)
        later = account.changed_since(meeting, self._at_turn, theirs.state) if self._at_turn else []
        is_news = self._has_arrived or not self._resumed or bool(caveats or later or done or {*reminders} - old_news)
        is_whole = meeting.record.has_had(self._theirs) and not meeting.mine.carried
        staying = [*self._of_parking(), *account.left_behind(meeting)]
        return Arrival([text, *caveats, *done, *later, *staying, *reminders], is_news, is_whole, old_news)

    def _old_news(self, reminders: list[Text]) -> set[Text]:
        """A missing file is news once for a checkout, and a changed lock file once for each state that arrives."""
        machine, old = self._context.machine, set[Text]()
        for line in reminders:
            state = "" if "machine" in line.values else self._theirs.digest
            about = self._root, line.template, str(line.values["names"]), state
            if told.is_new(machine, *about):
                told.note(machine, *about)
            else:
                old.add(line)
        return old

    def _of_own_work(self) -> list[Text]:
        merge, lines = self._merge, []
        if merge and merge.is_joined:
            lines.append(Text("Both machines had committed, so a merge commit joins the two."))
        if merge and (kept := sorted({*merge.kept} - {*merge.overlapping})):
            lines.append(Text("The changes that were made here to {names} are kept.", names=listed(kept, 30)))
        return lines

    def _of_parking(self) -> list[Text]:
        text = Text("{machine} has since left this branch for another.", **self._where())
        return [text] if self._stored.is_parked else []

    def _caveats(self) -> list[Text]:
        """Why the snapshot itself may not be what its machine had."""
        stored, lines = self._stored, []
        if not self._at_turn if self._resumed else finding.lags_behind(self._context, stored):
            text = Text("No snapshot came with the last turn on {machine}, so this work may be older.", **self._where())
            lines.append(text)
        if isinstance(stored, SetAside) and stored.is_struck:
            lines.append(Text("Stars stand in it where a redacted value was."))
        return lines

    def _command(self, action: str) -> str:
        """It names this very snapshot, and works where it is read."""
        key, source = (
            self._context.projects.canonical(self._stored.key),
            finding.source_name(self._context, self._stored),
        )
        return f"{'/sync-work' if self._occasion.is_inside else 'ccsync work'} {action} {key} --from {source}"

    def _advice(self, *, can_merge: bool) -> Text:
        if can_merge:
            return Text(
                "See `{diff}`, then run `{apply}` with --merge, --theirs or --worktree PATH.",
                diff=self._command("diff"),
                apply=self._command("apply"),
            )
        return Text("When that is settled, or with --worktree PATH, run `{apply}`.", apply=self._command("apply"))

    def _refuse(self, meeting: Meeting, reason: Text, advice: Text | None, theirs: Manifest | None = None) -> Arrival:
        theirs, words = theirs or self._theirs, {"reason": reason, "machine": self._stored.machine}
        if self._done:
            text = Text("The files here are NOT as {machine} left them. {reason}", **words)
        else:
            text = Text("The files here are NOT as {machine} left them, and nothing was changed. {reason}", **words)
        differences = [] if theirs.held else self._differences(meeting, theirs)
        return Arrival([text, *self._done, *differences, *self._caveats(), *filter(None, [advice])], is_whole=False)
