"""Which project a session is in, and in which folder it belongs on this machine."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

from ccsync.claude import records, slugs
from ccsync.claude.folder import TRANSCRIPT
from ccsync.kinds.sessions import adopting
from ccsync.kinds.sessions.adopting import Origin
from ccsync.kinds.sessions.comparison import Comparison
from ccsync.projects.projects import Place
from ccsync.rules import paths
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.files import Json
from ccsync.support.text import Text


def _is_move(record: Json) -> bool:
    return record.get("type") == records.RELOCATED


class Placement:
    def __init__(self, sides: Comparison) -> None:
        self._sides, self.machine, self.projects = sides, sides.machine, sides.projects
        self.met: set[str] = set()
        """The projects that `place` has seen the session pass through."""

    def remember(self) -> None:
        """The launch directory is kept only if it has been read, since that can take the whole file."""
        base = self._sides.base
        if "launch_directory" in vars(self) or base.slug != self._sides.slug:
            base.launch_directory = vars(self).get("launch_directory") or ""
        base.slug = self._sides.slug

    @cached_property
    def launch_directory(self) -> str | None:
        known = self._sides.base.slug == self._sides.slug and self._sides.base.launch_directory
        return known or self._sides.local.launch_directory(self.machine.os, self._sides.slug)

    @cached_property
    def moved_here(self) -> bool:
        """Whether the user took the session to another directory since the last sync, or a rollback lost that move."""
        stayed = self._sides.base.slug == self._sides.slug
        if not self._sides.summary.project or (stayed and self.known_place):
            return False
        gap = self._sides.nearest_gap
        if self._sides.base.slug and not stayed:
            moved = any(_is_move(line.record) for line in gap.local.lines(gap.start))
        else:
            moved = self._has_unsent_move()
        return moved and self._lies_in(self.launch_directory or "")

    def _has_unsent_move(self) -> bool:
        """Another machine's move can make this one look sent, but not the line that follows it."""
        follows_move = False
        for line, is_sent in self._sides.nearest_gap.local_lines():
            if not is_sent and (_is_move(line.record) or (follows_move and not self.known_place)):
                return True
            follows_move = _is_move(line.record)
        return False

    def _lies_in(self, directory: str) -> bool:
        return slugs.names(self.machine.os, self._sides.slug, directory)

    def places(self) -> Iterator[Place]:
        """Where a session of this project can rightly be, best first."""
        key = self.projects.canonical(self._sides.summary.project)
        for root in (*self.projects.checkouts(key), *map(self.projects.stand_in, self.projects.aliases(key))):
            yield Place(key, root, self._sides.summary.folder)

    @cached_property
    def known_place(self) -> Place | None:
        return next((place for place in self.places() if self._lies_in(self.projects.directory(place))), None)

    @cached_property
    def origin(self) -> Origin | None:
        """Where it began, if it was copied here from another machine."""
        sides = self._sides
        if TRANSCRIPT not in sides.stamps or (sides.summary.project and self.known_place):
            return None
        if self.launch_directory and self._lies_in(self.launch_directory):
            recorded = self.launch_directory
        else:
            directories = list(sides.local.recorded_directories())
            fitting = (each for each in directories if slugs.of(each).lower() == sides.slug.lower())
            recorded = next(fitting, None) or self.launch_directory or "".join(directories[:1])
        return adopting.origin_of(self.projects, sides.slug, recorded)

    @cached_property
    def place(self) -> Place:
        other_side_moved = self._sides.left and not self._sides.stored.exists and not self.known_place
        if self._sides.summary.project and not self.moved_here and not other_side_moved:
            is_sent_anew = self._sides.diverged and not self._sides.stored.exists
            passed = self._sides.local.route if is_sent_anew else self._destinations_with_unsent_lines()
            self._meet_projects(each for each in passed if not self._lies_in(each))
            return self.known_place or self._unlisted_place()
        if self.origin:
            return self.origin.place
        if not self.launch_directory:
            raise ItemFailure(
                Text(
                    "{path} names no folder of this system as its project. Resume it once.", path=self._sides.local.path
                )
            )
        self._meet_projects(self._sides.local.route)
        return self.projects.place_of(self.launch_directory)

    def _destinations_with_unsent_lines(self) -> Iterator[str]:
        """A move has no id, so another machine's move can make this one look sent. The lines after it cannot."""
        gap, directory = self._sides.nearest_gap, ""
        if not gap.has_unsent:
            return
        for line, is_sent in gap.local_lines():
            directory = records.text(line.record, "relocatedCwd") or directory
            if directory and not is_sent:
                yield directory

    def _meet_projects(self, directories: Iterable[str]) -> None:
        """The projects that the session passed through need tokens too. An ignored one keeps it here."""
        for directory in dict.fromkeys(directories):
            if paths.is_absolute(self.machine.os, directory):
                self.met.add(self.projects.place_of(directory).key)

    def _unlisted_place(self) -> Place:
        """The session stays in its project, though it lies in a folder that is not bound to it."""
        usual, os = next(self.places()), self.machine.os
        if not self.launch_directory:
            return usual
        around = self.projects.known_place_of(self.launch_directory)
        if self._moved_elsewhere or around:
            if self._sides.nearest_gap.has_unsent and self._lies_in(self.launch_directory):
                self._meet_projects([self.launch_directory])
            return usual
        for root in paths.ancestors(os, self.launch_directory):
            fits = paths.relative(os, root, self.launch_directory) == usual.folder
            if fits and not self.projects.bindings.owner(root) and paths.relative(os, root, self.projects.home) is None:
                return usual._replace(root=root)
        return usual

    @cached_property
    def _moved_elsewhere(self) -> bool:
        """Whether another machine moved the session, so that its folder here says nothing of its project."""
        news = (
            self._sides.gap.vault_records()
            if self._sides.gap.mark
            else ((None, r) for r in self._sides.gap.missing_records())
        )
        if self._sides.base.misplaced or any(_is_move(record) for _, record in news):
            return True
        # A kill can leave a file that has the move already, in the folder that the move left.
        route = self._sides.local.route
        return any(map(self._lies_in, route)) and not self._lies_in(route[-1])

    @cached_property
    def must_move(self) -> Place | None:
        """Where the session belongs, if its project was bound or another machine moved it."""
        if TRANSCRIPT not in self._sides.stamps or self._sides.diverged:
            return None
        place, projects = self.place, self.projects
        if self.moved_here:
            projects.bindings.seats.pop(self._sides.id, None)
        seat = projects.seat_of(self._sides.id)
        seated = next((each for each in self.places() if projects.directory(each) == seat), None) if seat else None
        home = seated or place._replace(root=projects.root(place.key))
        if self._sides.summary.project and not self.moved_here and not self.known_place:
            return home if self._moved_elsewhere else None
        if paths.same(self.machine.os, place.root, home.root):
            return None
        if self.origin:
            return None
        if place.root not in projects.checkouts(place.key):
            return home if place.root in map(projects.stand_in, projects.aliases(place.key)) else None
        began_here = self.moved_here or self._sides.summary.launched_on in ("", self.machine.id)
        is_apart = self.machine.has_folder(place.root) and self.machine.resolve(place.root) != home.root
        stays = (began_here and is_apart and not seated) or not self.machine.has_folder(home.root)
        return None if stays else home

    def make_stand_in(self, place: Place) -> None:
        """Work can go on in an unbound project, so its folder must exist."""
        if not self.projects.checkouts(place.key) and (
            not place.folder or paths.is_safe(self.machine.os, place.folder)
        ):
            files.make_folder(self.machine.on_disk(self.projects.directory(place)))
