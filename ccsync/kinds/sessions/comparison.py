"""Which vault session a local file belongs to, and what each of the two lacks."""

from __future__ import annotations

from ccsync.claude import client_versions, records
from ccsync.claude.folder import PLANS, TRANSCRIPT
from ccsync.claude.transcript import Line, LineTooLong, Transcript
from ccsync.kinds.context import Context
from ccsync.kinds.sessions import lineage
from ccsync.kinds.sessions.gap import Gap, holds
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.kinds.sessions.translator import fork_plan
from ccsync.support import files
from ccsync.support.files import Stamp


class Comparison:
    """`stamps` has the files that are here. It lacks the transcript if the session is only in the vault.

    `stored` is the session's own vault copy, unless the two diverged. Then it is the session that this side
    becomes, and `left` is how it differs from the one that it leaves.
    """

    def __init__(self, context: Context, session: str, slug: str, stamps: dict[str, Stamp]) -> None:
        self.context, self.machine, self.projects = context, context.machine, context.projects
        self.id, self.slug, self.stamps = session, slug, stamps
        self.base = context.ledger.base(session)
        self.local = self.log(TRANSCRIPT)
        self.left: tuple[StoredSession, Gap] | None = None
        self.stored = StoredSession(context.vault, self.base.filed_as)
        mark = self.base.marks.get(TRANSCRIPT)
        if self.stored.id != session and not (mark and holds(mark, self.local, self.stored.log())):
            self.stored = StoredSession(context.vault, session)
        self.gap = self.gap_of(TRANSCRIPT)
        while self.stored.exists and (turn := self.gap.first_own_turn) and self._diverges(turn):
            self.left = self.stored, self.gap
            self.stored = StoredSession(context.vault, lineage.fork_id(self.stored.id, records.uuid(turn.record)))
            self.gap = self.gap_of(TRANSCRIPT)
        self.diverged = self.stored.id != session
        self.partial = self._stop_before(self._hiding_turn())
        """Only the start of the file is looked at, and the rest follows once that is in the vault."""
        self.summary = (self.stored if self.stored.exists or not self.left else self.left[0]).summary

    def _hiding_turn(self) -> Line | None:
        """An unsent turn that hides other unsent turns. They go to the vault first, so that it forks.

        They may be pulled turns that a rollback took. Or they are a stale client's, whose file also holds the
        branch that it missed, and the next client went on with that branch.
        """
        pulled, gap = self.base.pulled_head, self.nearest_gap
        stale = lineage.stale_turn_after(gap, pulled) if pulled and gap.has_unsent else None
        if stale and not self._was_shown_the_pull(stale):
            return stale
        return lineage.first_branch_change(gap) if self.diverged and gap.has_unsent else None

    def _stop_before(self, turn: Line | None) -> bool:
        if turn is None:
            return False
        self.local = Transcript(self.local.path, (turn.offset, self.local.stamp[1]))
        self.gap = self.gap_of(TRANSCRIPT)
        if self.left:
            self.left = self.left[0], Gap(self.local, self.left[1].stored, self.left[1].mark)
        return True

    def _diverges(self, turn: Line) -> bool:
        head, base = self.stored.summary.head, self.base
        if head == base.own_head:
            loaded = not lineage.follows_pulled_record(self.gap, turn, head, base.pulled_size)
        else:
            loaded = head == base.pulled_head and self._was_shown_the_pull(turn)
        if loaded and self.stored.id != self.id:
            loaded = not lineage.changes_branch(self.gap, turn, head)
        return lineage.diverges(self.gap, head, head_was_loaded=loaded)

    def _was_shown_the_pull(self, turn: Line) -> bool:
        """Whether the client that wrote `turn` started after the last pull, with no stale record steering it away."""
        loaded = self.machine.presence.loaded_after(self.id, self.base.pulled_at)
        is_old = client_versions.lacks(records.text(turn.record, "version"), client_versions.POINTERS)
        if loaded is None or turn.offset < loaded or is_old:
            return False
        between = Transcript(self.local.path, (loaded, 0)).lines(self.base.pulled_size)
        return not any(lineage.steers_away(self.gap, line, self.base.pulled_head) for line in between)

    @property
    def nearest_gap(self) -> Gap:
        """The gap to the parent, for a diverged side that is not in the vault yet."""
        return self.left[1] if self.left and not self.stored.exists else self.gap

    def path(self, name: str) -> str:
        return self.machine.claude.path(self.slug, self.id, name)

    def log(self, name: str) -> Transcript:
        """A line that was too long is not measured again while it is still there."""

        def remember(offset: int) -> None:
            self.base.long_lines[name] = offset, log.fingerprint(offset)
            self.context.ledger.keep(self.id)

        log = Transcript(self.path(name), self.stamps.get(name, files.ABSENT), remember)
        if known := self.base.long_lines.get(name):
            if known[0] <= log.size and log.fingerprint(known[0]) == known[1]:
                raise LineTooLong(log.path)
            del self.base.long_lines[name]
        return log

    def gap_of(self, name: str) -> Gap:
        mark = self.base.marks.get(name) if self.base.filed_as == self.stored.id else None
        return Gap(self.local if name == TRANSCRIPT else self.log(name), self.stored.log(self.stored_name(name)), mark)

    def stored_name(self, name: str) -> str:
        if self.stored.id != self.id and name.startswith(PLANS):
            return f"{PLANS}/{fork_plan(name[len(PLANS) + 1 : -3], self.stored.id)}.md"
        return name
