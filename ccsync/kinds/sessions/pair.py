"""One local session beside the vault session that it belongs to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

from ccsync.claude import records, slugs
from ccsync.claude.folder import PLANS, TITLE_FILE, TRANSCRIPT
from ccsync.claude.transcript import Line, Transcript
from ccsync.kinds.context import Context
from ccsync.kinds.sessions import lineage
from ccsync.kinds.sessions.gap import Gap, holds
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.kinds.sessions.translator import Translator, fork_plan
from ccsync.local.ledger import Settled, signature
from ccsync.projects.projects import Place
from ccsync.rules import paths
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.files import Stamp
from ccsync.support.notices import Item
from ccsync.support.text import Text

KIND = "session"


class Pair:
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
        stale = lineage.stale_turn_after(gap, pulled) if pulled and not gap.mark and gap.has_unsent else None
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
        loaded = head == base.own_head or (head == base.pulled_head and self._was_shown_the_pull(turn))
        if loaded and self.stored.id != self.id:
            loaded = not lineage.changes_branch(self.gap, turn, head)
        return lineage.diverges(self.gap, head, head_was_loaded=loaded)

    def _was_shown_the_pull(self, turn: Line) -> bool:
        """Whether the client that wrote `turn` started after the last pull, with no stale record steering it away."""
        loaded = self.machine.presence.loaded_after(self.id, self.base.pulled_at)
        if loaded is None or turn.offset < loaded:
            return False
        between = Transcript(self.local.path, (loaded, 0)).lines(self.base.pulled_size)
        return not any(records.uuid(line.record) for line in between)

    @property
    def nearest_gap(self) -> Gap:
        """The gap to the parent, for a diverged side that is not in the vault yet."""
        return self.left[1] if self.left and not self.stored.exists else self.gap

    @cached_property
    def item(self) -> Item:
        turn = None if self.summary.title else self.gap.first_own_turn
        title = self.context.masker.mask_text(records.prompt(turn.record)[:400]) if turn else self.summary.title
        return Item(KIND, self.id, title)

    def path(self, name: str) -> str:
        return self.machine.claude.path(self.slug, self.id, name)

    def log(self, name: str) -> Transcript:
        return Transcript(self.path(name), self.stamps.get(name, files.ABSENT))

    def gap_of(self, name: str) -> Gap:
        mark = self.base.marks.get(name) if self.base.filed_as == self.stored.id else None
        return Gap(self.local if name == TRANSCRIPT else self.log(name), self.stored.log(self.stored_name(name)), mark)

    def stored_name(self, name: str) -> str:
        if self.stored.id != self.id and name.startswith(PLANS):
            return f"{PLANS}/{fork_plan(name[len(PLANS) + 1 : -3], self.stored.id)}.md"
        return name

    def side_names(self) -> list[str]:
        """A diverged side has a title of its own, so the parent's title file is not its."""
        return sorted(name for name in self.stamps if name != TRANSCRIPT and not (self.diverged and name == TITLE_FILE))

    @cached_property
    def launch_directory(self) -> str | None:
        known = self.base.slug == self.slug and self.base.launch_directory
        return known or self.local.launch_directory(self.machine.os, self.slug)

    @cached_property
    def moved_here(self) -> bool:
        """Whether the user took the session to another directory since the last sync."""
        if self.base.slug == self.slug or not self.summary.project:
            return False
        gap = self.nearest_gap
        lines = gap.local.lines(gap.start) if self.base.slug else gap.unsent()
        if not any(line.record.get("type") == records.RELOCATED for line in lines):
            return False
        return slugs.names(self.machine.os, self.slug, self.launch_directory or "")

    def places(self) -> Iterator[Place]:
        """Where a session of this project can rightly be, best first."""
        key = self.projects.canonical(self.summary.project)
        for root in (*self.projects.checkouts(key), *map(self.projects.stand_in, self.projects.aliases(key))):
            yield Place(key, root, self.summary.folder)

    @cached_property
    def known_place(self) -> Place | None:
        os = self.machine.os
        return next((p for p in self.places() if slugs.names(os, self.slug, self.projects.directory(p))), None)

    @cached_property
    def place(self) -> Place:
        other_side_moved = self.left and not self.stored.exists and not self.known_place
        if self.summary.project and not self.moved_here and not other_side_moved:
            unsent = self.nearest_gap.unsent() if self.nearest_gap.has_unsent else ()
            self._meet_projects(records.text(line.record, "relocatedCwd") for line in unsent)
            return self.known_place or self._unlisted_place()
        if not self.launch_directory:
            raise ItemFailure(
                Text("{path} names no folder of this system as its project. Resume it once.", path=self.local.path)
            )
        if self.local.moves:
            first = next(filter(None, (records.text(line.record, "cwd") for line in self.local.lines())), "")
            self._meet_projects([first, *self.local.moves])
        return self.projects.place_of(self.launch_directory)

    def _meet_projects(self, directories: Iterable[str]) -> None:
        """The projects that the session passed through need tokens too. An ignored one keeps it here."""
        for directory in dict.fromkeys(directories):
            if paths.is_absolute(self.machine.os, directory):
                self.projects.place_of(directory)

    def _unlisted_place(self) -> Place:
        """The session stays in its project, though it lies in a folder that is not bound to it."""
        usual, os = next(self.places()), self.machine.os
        if self._moved_elsewhere or not self.launch_directory:
            return usual
        for root in paths.ancestors(os, self.launch_directory):
            fits = paths.relative(os, root, self.launch_directory) == usual.folder
            if fits and not self.projects.bindings.owner(root) and paths.relative(os, root, self.projects.home) is None:
                return usual._replace(root=root)
        return usual

    @cached_property
    def _moved_elsewhere(self) -> bool:
        """Whether another machine moved the session, so that its folder here says nothing of its project."""
        news = self.gap.vault_records() if self.gap.mark else ((None, r) for r in self.gap.missing_records())
        return self.base.misplaced or any(record.get("type") == records.RELOCATED for _, record in news)

    @cached_property
    def must_move(self) -> Place | None:
        """Where the session belongs, if its project was bound or another machine moved it."""
        if TRANSCRIPT not in self.stamps or self.diverged:
            return None
        place, projects = self.place, self.projects
        home = place._replace(root=projects.root(place.key))
        if self.summary.project and not self.moved_here and not self.known_place:
            return home if self._moved_elsewhere else None
        if paths.same(self.machine.os, place.root, home.root):
            return None
        if place.root not in projects.checkouts(place.key):
            return home if place.root in map(projects.stand_in, projects.aliases(place.key)) else None
        began_here = self.moved_here or self.summary.launched_on in ("", self.machine.id)
        stays = (began_here and self.machine.has_folder(place.root)) or not self.machine.has_folder(home.root)
        return None if stays else home

    def make_stand_in(self, place: Place) -> None:
        """Work can go on in an unbound project, so its folder must exist."""
        if not self.projects.checkouts(place.key) and (
            not place.folder or paths.is_safe(self.machine.os, place.folder)
        ):
            files.make_folder(self.machine.on_disk(self.projects.directory(place)))

    def is_open(self, *, look_again: bool = False) -> bool:
        return self.id in (self.machine.open_sessions() if look_again else self.context.open_sessions)

    @cached_property
    def translator(self) -> Translator:
        return Translator(self.context, self.place, self.slug, self.id, self.summary.plans)

    def keep_copy(self, name: str, *, undo: bool = False) -> str:
        """Returns the copy's path, if there is a file to copy."""
        path, about = self.path(name), {"kind": KIND, "item": self.id, "undo": undo}
        return self.context.backups.keep_file(path, about) if files.stamp(path) != files.ABSENT else ""

    def remember(self, *, settled: bool) -> None:
        base, ledger = self.base, self.context.ledger
        if "launch_directory" in vars(self) or base.slug != self.slug:
            base.launch_directory = vars(self).get("launch_directory") or ""
        base.slug = self.slug
        ledger.keep(self.id)
        if settled and not self.diverged and not self.partial:
            ledger.settle(self.id, Settled(signature(self.slug, self.stamps), self.place.key, base.plans))
