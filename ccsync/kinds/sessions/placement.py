"""Which project a session is in, and in which folder it belongs on this machine."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

from ccsync.claude import records, slugs
from ccsync.claude.folder import TRANSCRIPT
from ccsync.kinds.sessions import adopting, decide
from ccsync.kinds.sessions.adopting import Origin
from ccsync.kinds.sessions.comparison import Comparison, place_under, places_for
from ccsync.projects.projects import Place
from ccsync.rules import paths
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.text import Text


class Placement:
    def __init__(self, sides: Comparison) -> None:
        self._sides, self.machine, self.projects = sides, sides.machine, sides.projects
        self.met: set[str] = set()
        """The projects that `place` has seen the session pass through."""

    def remember(self) -> None:
        """The launch directory is kept only if it has been read, since that can take the whole file."""
        if directory := vars(self).get("launch_directory"):
            self._sides.findings.launch_directories = {self._sides.slug: directory}

    @cached_property
    def launch_directory(self) -> str | None:
        known = self._sides.findings.launch_directories.get(self._sides.slug)
        return known or self._sides.local.launch_directory(self.machine.os, self._sides.slug)

    @property
    def moved_here(self) -> bool:
        return self._sides.home.has_moved_here

    @cached_property
    def known_place(self) -> Place | None:
        return place_under(self.projects, self._sides.summary, self._sides.slug)

    @cached_property
    def origin(self) -> Origin | None:
        """Where it began, if it was copied here from another machine."""
        sides = self._sides
        if TRANSCRIPT not in sides.stamps or (sides.summary.project and self.known_place):
            return None
        if self.launch_directory and self._sides.lies_in(self.launch_directory):
            recorded = self.launch_directory
        else:
            directories = list(sides.local.recorded_directories())
            fitting = (each for each in directories if slugs.of(each).lower() == sides.slug.lower())
            recorded = next(fitting, None) or self.launch_directory or "".join(directories[:1])
        return adopting.origin_of(self.projects, sides.slug, recorded)

    @cached_property
    def place(self) -> Place:
        other_side_moved = self._sides.parent and not self.known_place
        if self._sides.summary.project and not self.moved_here and not other_side_moved:
            passed = self._sides.local.route if self._sides.parent else self._destinations_with_unsent_lines()
            self._meet_projects(each for each in passed if not self._sides.lies_in(each))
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
            elif records.uuid(line.record):
                directory = ""  # That move is truly sent. It may lie before the mark, so it must decide nothing.

    def _meet_projects(self, directories: Iterable[str]) -> None:
        """The projects that the session passed through need tokens too. An ignored one keeps it here."""
        for directory in dict.fromkeys(directories):
            if paths.is_absolute(self.machine.os, directory):
                self.met.add(self.projects.place_of(directory).key)

    def _unlisted_place(self) -> Place:
        """The session stays in its project, though it lies in a folder that is not bound to it."""
        usual, os = next(places_for(self.projects, self._sides.summary)), self.machine.os
        if not self.launch_directory:
            return usual
        around = self.projects.known_place_of(self.launch_directory)
        if self.must_follow or around:
            if self._sides.nearest_gap.has_unsent and self._sides.lies_in(self.launch_directory):
                self._meet_projects([self.launch_directory])
            return usual
        for root in paths.ancestors(os, self.launch_directory):
            fits = paths.relative(os, root, self.launch_directory) == usual.folder
            if fits and not self.projects.bindings.owner(root) and paths.relative(os, root, self.projects.home) is None:
                return usual._replace(root=root)
        return usual

    @cached_property
    def must_follow(self) -> bool:
        log = self._sides.vault_log(self._sides.stored.id)
        return log is not None and decide.must_follow(self._sides.file, log)

    @cached_property
    def rightful_place(self) -> Place:
        """It is where the session goes if it moves."""
        projects = self.projects
        if self.moved_here:
            projects.bindings.seats.pop(self._sides.id, None)
        return self._seat or self.place._replace(root=projects.root(self.place.key))

    @property
    def _seat(self) -> Place | None:
        seat = self.projects.seat_of(self._sides.id)
        places = places_for(self.projects, self._sides.summary) if seat else ()
        return next((each for each in places if self.projects.directory(each) == seat), None)

    @cached_property
    def has_better_folder(self) -> bool:
        """Whether its project has been bound to another folder than the one that the session is in."""
        if TRANSCRIPT not in self._sides.stamps or self._sides.diverged:
            return False
        place, home, projects = self.place, self.rightful_place, self.projects
        if self._sides.summary.project and not self.moved_here and not self.known_place:
            return False
        if paths.same(self.machine.os, place.root, home.root) or self.origin:
            return False
        if place.root not in projects.checkouts(place.key):
            return place.root in map(projects.stand_in, projects.aliases(place.key))
        began_here = self.moved_here or self._sides.summary.launched_on in ("", self.machine.id)
        is_apart = self.machine.has_folder(place.root) and self.machine.resolve(place.root) != home.root
        return self.machine.has_folder(home.root) and not (began_here and is_apart and not self._seat)

    def make_stand_in(self, place: Place) -> None:
        """Work can go on in an unbound project, so its folder must exist."""
        if not self.projects.checkouts(place.key) and (
            not place.folder or paths.is_safe(self.machine.os, place.folder)
        ):
            files.make_folder(self.machine.on_disk(self.projects.directory(place)))
