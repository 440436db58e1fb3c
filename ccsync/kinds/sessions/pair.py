"""One local session beside the vault session that it belongs to."""

from __future__ import annotations

from functools import cached_property, partial

from ccsync.claude import markers, records
from ccsync.claude.folder import TITLE_FILE, TRANSCRIPT, is_log
from ccsync.claude.transcript import MOVE_SIGN
from ccsync.kinds.plan import PulledLines
from ccsync.kinds.sessions import prompts
from ccsync.kinds.sessions.comparison import Comparison
from ccsync.kinds.sessions.decide import Openness
from ccsync.kinds.sessions.footprint import Footprint
from ccsync.kinds.sessions.placement import Placement
from ccsync.kinds.sessions.translator import Translator
from ccsync.local.ledger import Settled, signature
from ccsync.support import files
from ccsync.support.notices import Item

KIND = "session"


class Pair(Comparison):
    """A comparison, with what it takes to act on it."""

    @cached_property
    def placement(self) -> Placement:
        return Placement(self)

    @cached_property
    def item(self) -> Item:
        turn = None if self.summary.title else self.gap.first_own_turn
        title = self.context.masker.mask_text(records.prompt(turn.record)[:400]) if turn else self.summary.title
        return Item(KIND, self.id, title)

    @cached_property
    def footprint(self) -> Footprint:
        return Footprint(self.context, self.id, {name: self.log(name) for name in self.stamps if is_log(name)})

    def side_names(self) -> list[str]:
        """A diverged side has a title of its own, so the parent's title file is not its."""
        return sorted(name for name in self.stamps if name != TRANSCRIPT and not (self.diverged and name == TITLE_FILE))

    def is_open(self, *, look_again: bool = False) -> bool:
        return self.id in (self.machine.open_sessions() if look_again else self.context.open_sessions)

    def openness(self, *, look_again: bool = False) -> Openness:
        if not self.is_open(look_again=look_again):
            return Openness.CLOSED
        return Openness.WAITING if self.id in self.machine.listening_sessions() else Openness.AT_WORK

    @cached_property
    def translator(self) -> Translator:
        placement = self.placement
        return Translator(self.context, placement.place, self.slug, self.id, self.summary.plans, placement.origin)

    def note_arrival(self, start: int, end: int) -> None:
        plan, directory = self.context.plan, self.projects.directory(self.placement.place)
        if not plan.arrivals:
            plan.after_receiving.append(partial(prompts.recall, self.context))
        plan.arrivals.append(PulledLines(self.id, directory, self.local.path, start, end))

    def keep_copy(self, name: str, *, expires: bool, undo: bool = False) -> str:
        """Returns the copy's path, if there is a file to copy."""
        path, about = self.path(name), {"kind": KIND, "item": self.id, "undo": undo, "expires": expires}
        about.update({"fork": self.stored.id} if self.diverged else {})
        return self.context.backups.keep_file(path, about) if files.stamp(path) != files.ABSENT else ""

    @cached_property
    def tells_of_a_move(self) -> bool:
        """It takes a search of the whole file."""
        return self.local.mentions(MOVE_SIGN, markers.PLACED_SIGN)

    def placed_marker(self, session: str) -> list[bytes]:
        """For a file that is written beside this one. If this one has moved, the new one may belong elsewhere."""
        return [markers.placed_line(session)] if self.tells_of_a_move else []

    def remember(self, *, settled: bool) -> None:
        self.placement.remember()
        self.context.keep_session(self.id)
        if settled and not self.diverged and not self.home.until:
            entry = Settled(signature(self.slug, self.stamps), self.placement.place.key, self.base.plans)
            self.context.ledger.settle(self.id, entry)
