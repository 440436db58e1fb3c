"""Bringing work into a checkout, and the truth about its files either way.

An arrival has five steps:
1. Prepare all that is slow: fetch the base, render the files, check their names and folders.
2. Judge from a reading that is newer than the last wait. If the checkout has changed, begin again.
3. Save what will be replaced, and note the intent.
4. Write each file only if it is still as it was judged.
5. Compare the checkout with the snapshot, and the snapshot with the session's last turn, and say just that.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ccsync.claude import records
from ccsync.claude.folder import TRANSCRIPT
from ccsync.kinds.context import Context
from ccsync.kinds.sessions.comparison import Comparison
from ccsync.kinds.sessions.inventory import local_copies
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.kinds.work import account, applying, finding, merging, set_aside
from ccsync.kinds.work.applying import KEPT_CHANGING, CutShort
from ccsync.kinds.work.clearance import require_approval, require_idle
from ccsync.kinds.work.judging import Meeting, Standing, fetch_bases, has_bases
from ccsync.kinds.work.merging import Merge
from ccsync.kinds.work.record import Record
from ccsync.kinds.work.repo import Repo
from ccsync.kinds.work.set_aside import SetAside
from ccsync.kinds.work.snapshot import Manifest, StoredWork
from ccsync.local.audience import Audience
from ccsync.projects import checkout
from ccsync.support.errors import ChangedMeanwhile, ItemFailure, explain
from ccsync.support.text import Text, listed
from ccsync.support.typed import NamedTuple

_TRIES = 3


class Arrival(NamedTuple):
    lines: list[Text]
    """For the user and the model."""
    is_news: bool = True
    """Otherwise all is as it should be, and only the model need hear it."""
    is_whole: bool = True


class Occasion(NamedTuple):
    """Why the work is being brought."""

    session: str
    """The one that asks."""
    is_resume: bool = False
    at_turn: Manifest | None = None
    """On a resume, the checkout as it was after the session's last turn, if a snapshot came with that."""
    stored_as: str = ""
    """The resumed session's id in the vault, which differs while a side that has diverged is open."""
    merge: bool = False
    is_in_time: Callable[[], bool] = lambda: True
    """False once the user has gone on without the work."""


def on_resume(
    context: Context, session: str, directory: str, audience: Audience, is_awaited: Callable[[], bool] = lambda: True
) -> Arrival:
    """`is_awaited` is asked right before the first write."""
    try:
        is_on = context.machine.config["work"] == "on"
        return _with_session(context, session, directory, audience, is_awaited) if is_on else Arrival([])
    except (ItemFailure, OSError) as error:
        text = Text("The work that goes with this session is not in place. {reason}", reason=explain(error))
        return Arrival([text], is_whole=False)


def _with_session(
    context: Context, session: str, directory: str, audience: Audience, is_awaited: Callable[[], bool]
) -> Arrival:
    machine, kept, has_gone_on = context.machine, StoredSession(context.vault, session), False
    last_turn = _last_turn_here(context, session)
    if copies := local_copies(machine).get(session):
        both = Comparison(context, session, copies[0].slug, {TRANSCRIPT: copies[0].stamp})
        kept, has_gone_on = both.stored, bool(both.gap.first_own_turn)
    was_pulled = bool(last_turn) and last_turn == context.ledger.base(session).pulled_head
    is_from_here = kept.summary.machine in ("", machine.id) and not was_pulled
    if is_from_here and has_gone_on:
        return Arrival([])
    if (stored := finding.work_of(context, kept.id)) is None:
        around = checkout.around(machine, machine.resolve(directory)) if directory else None
        if is_from_here or not around or machine.is_own_place(around.root):
            return Arrival([])
        text = Text("No work came with this session's last turn, so the files here may not be as they were then.")
        return Arrival([text, *_set_aside_of(context, kept.id)], is_whole=False)
    if (root := finding.root_for(context, stored, directory)) is None:
        key = context.projects.canonical(stored.key)
        raise ItemFailure(
            Text("{key} has no checkout here. Run `ccsync resume {id} --clone PATH`.", key=key, id=session[:8])
        )
    if stored.machine == machine.id and not checkout.at(machine, root):
        main = checkout.at(machine, root[: -len(stored.manifest.worktree) - 1])
        if (record := Record.of(machine, root)).name == stored.name and record.was_removed_from(main):
            return Arrival([])

    def is_in_time() -> bool:
        is_at_work = session in machine.presence.working_sessions() or _last_turn_here(context, session) != last_turn
        return not (has_gone_on or is_at_work) and is_awaited()

    at_turn = stored.at_turn(kept.id, kept.summary.head)
    arrival = bring(context, stored, root, audience, Occasion(session, True, at_turn, kept.id, is_in_time=is_in_time))
    if not is_from_here and (servers := account.missing_servers(context, session, root)):
        text = Text("This session used MCP servers that are not here: {names}.", names=listed(servers))
        return arrival._replace(lines=[*arrival.lines, text], is_news=True)
    return arrival


def _set_aside_of(context: Context, session: str) -> list[Text]:
    return [
        Text("Work of it is set aside here: see `ccsync work diff {key} --from {name}`.", key=each.key, name=each.name)
        for each in set_aside.all_kept(context)
        if session in each.as_sent.sessions
    ]


def _last_turn_here(context: Context, session: str) -> str:
    copies = local_copies(context.machine).get(session)
    return records.uuid(context.machine.claude.transcript(copies[0]).last_turn()) if copies else ""


def add_worktree(context: Context, stored: StoredWork, main: str, root: str, audience: Audience) -> None:
    """An empty one at what the work builds on, so that the work can then arrive as anywhere else."""
    require_approval(context, stored)
    with Repo.opened(context.machine, main, audience) as repo:
        fetch_bases(repo, stored.manifest)
        start = next(iter(stored.manifest.bases), "HEAD") if has_bases(repo, stored.manifest) else "HEAD"
        repo.direct("worktree", "add", "--quiet", "--detach", "--", context.machine.on_disk(root), start)


def bring(context: Context, stored: StoredWork, root: str, audience: Audience, occasion: Occasion) -> Arrival:
    theirs = stored.manifest
    if theirs.worktree and not theirs.held and not checkout.at(context.machine, root):
        add_worktree(context, stored, root[: -len(theirs.worktree) - 1], root, audience)
    visit = _Visit(context, stored, root, occasion)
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
        self._root, self._has_fetched = root, False
        self._has_arrived = False
        self._done: list[Text] = []
        """What was done to the checkout, other than putting all of the work in place."""
        self._merge: Merge | None = None
        self._effects: list[Text] = []

    def make(self, repo: Repo, *, is_last: bool) -> Arrival:
        if not self._has_fetched:
            fetch_bases(repo, self._theirs)
            self._has_fetched = True
        meeting, occasion = self._meet(repo), self._occasion
        if self._has_arrived:
            return self._report(meeting, self._theirs)
        if occasion.is_resume and (self._stored.machine, self._stored.name) == (repo.machine.id, meeting.record.name):
            lines = account.changed_since(meeting, occasion.at_turn, meeting.mine.state) if occasion.at_turn else []
            return Arrival(lines)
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
                (self._effects, self._done), self._has_arrived = finished, True
                return self._report(self._meet(repo), theirs)
            meeting = self._meet(repo)
            self._done.append(Text("An earlier arrival was cut short, and was taken back as far as it could be."))
        if (moved := self._branch_left()) is not None:
            # A turn file that was sent late may already show the other branch.
            then = occasion.at_turn
            then = then if then and not then.held and then.branch == then.sessions.get(occasion.stored_as) else None
            if then and not account.differences(meeting, then):
                return self._report(meeting, then)
            advice = Text(
                "To get this session's work, check out its branch on {machine}, and sync there.", **self._where()
            )
            return self._refuse(meeting, moved, advice, then)
        standing, obstacle = meeting.judge(asked=not occasion.is_resume)
        if standing is Standing.OLDER:
            text = Text("The checkout {path} has gone on since {machine} left it, and stays as it is.", **self._where())
            if occasion.is_resume and meeting.record.has_had(theirs) and not meeting.record.grew_from(theirs):
                text = Text(
                    "The work of {machine} was taken back in {path}. `ccsync work apply` brings it again.",
                    **self._where(),
                )
            return Arrival([text, *self._done, *account.differences(meeting, theirs), *self._caveats()])
        if standing is Standing.SAME:
            meeting.mine.remember()
            applying.note_growth(meeting)
            meeting.record.save()
            return self._report(meeting, theirs)
        if obstacle and not (occasion.merge and standing is Standing.DIFFERS):
            return self._refuse(
                meeting, obstacle, self._advice(can_merge=True) if standing is Standing.DIFFERS else None
            )
        require_approval(self._context, self._stored)
        require_idle(self._context, repo, occasion.session)
        self._merge = merging.merged(meeting) if obstacle else None
        self._effects, self._done = applying.put_in_place(meeting, self._merge, clearance)
        self._has_arrived = True
        return self._report(self._meet(repo), theirs)

    def _require_clearance(self, repo: Repo) -> None:
        require_idle(self._context, repo, self._occasion.session)
        if not self._occasion.is_in_time():
            raise ItemFailure(Text("The session went on before the work could be put in place."))

    def _branch_left(self) -> Text | None:
        """The snapshot is of the branch that its machine is on now, which may not be the session's."""
        occasion, theirs = self._occasion, self._theirs
        if theirs.held or not occasion.is_resume:
            return None
        known = occasion.at_turn if occasion.at_turn and not occasion.at_turn.held else theirs
        if known.sessions.get(occasion.stored_as, known.branch) == theirs.branch:
            return None
        return Text(
            "{machine} has since gone to the branch {branch}.",
            machine=self._stored.machine,
            branch=theirs.branch or "HEAD",
        )

    def _where(self) -> dict[str, object]:
        return {"path": self._root, "machine": self._stored.machine}

    def _report(self, meeting: Meeting, theirs: Manifest) -> Arrival:
        """Only a checkout that is the same as a snapshot that is current is said to be as it was left."""
        occasion, where = self._occasion, {**self._where(), "what": theirs.summary()}
        if self._has_arrived:
            meeting.mine.remember()
            meeting.record.save()
        reminders, caveats = [*self._effects, *account.reminders(meeting)], self._caveats()
        if self._merge:
            text = Text("The work of {machine} is merged into {path}. `ccsync undo` takes that back.", **where)
            rest = theirs._replace(branch=meeting.mine.branch, head=meeting.mine.head, changes=meeting.mine.changes)
            conflicts = [*self._merge.conflicts(), *self._done]
            return Arrival(
                [text, *conflicts, *account.differences(meeting, rest), *caveats, *reminders], is_whole=not conflicts
            )
        caveats = [*account.differences(meeting, theirs), *caveats]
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
        later = account.changed_since(meeting, occasion.at_turn, theirs.state) if occasion.at_turn else []
        is_news = self._has_arrived or not occasion.is_resume or bool(caveats or later or reminders or self._done)
        is_whole = meeting.record.has_had(self._theirs) and not meeting.mine.carried
        return Arrival([text, *caveats, *self._done, *later, *reminders], is_news, is_whole)

    def _caveats(self) -> list[Text]:
        """Why the snapshot itself may not be what its machine had."""
        stored, occasion, lines = self._stored, self._occasion, []
        if not occasion.at_turn if occasion.is_resume else finding.lags_behind(self._context, stored):
            text = Text("No snapshot came with the last turn on {machine}, so this work may be older.", **self._where())
            lines.append(text)
        if isinstance(stored, SetAside) and stored.is_struck:
            lines.append(Text("Stars stand in it where a redacted value was."))
        return lines

    def _advice(self, *, can_merge: bool) -> Text:
        names = {
            "machine": finding.source_name(self._context, self._stored),
            "key": self._context.projects.canonical(self._stored.key),
        }
        if can_merge:
            return Text(
                "See `ccsync work diff {key} --from {machine}`, then run `ccsync work apply {key} --from {machine}` "
                "with --merge or --worktree PATH.",
                **names,
            )
        return Text(
            "When that is settled, or with --worktree PATH, run `ccsync work apply {key} --from {machine}`.", **names
        )

    def _refuse(self, meeting: Meeting, reason: Text, advice: Text | None, theirs: Manifest | None = None) -> Arrival:
        theirs, words = theirs or self._theirs, {"reason": reason, "machine": self._stored.machine}
        if self._done:
            text = Text("The files here are NOT as {machine} left them. {reason}", **words)
        else:
            text = Text("The files here are NOT as {machine} left them, and nothing was changed. {reason}", **words)
        differences = [] if theirs.held else account.differences(meeting, theirs)
        return Arrival([text, *self._done, *differences, *self._caveats(), *filter(None, [advice])], is_whole=False)
