"""Transcripts that were copied here from another machine, by hand or by another tool, with that machine's paths."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ccsync.claude import fields, slugs
from ccsync.projects import machines
from ccsync.projects.projects import Place, Projects
from ccsync.rules import names, paths, spellings, tokens
from ccsync.rules.spellings import SLUG, Spelling
from ccsync.support.errors import Excluded
from ccsync.support.patterns import lazy

_HOME = lazy(r"(/home/[^/]+|/Users/[^/]+|/root|[A-Za-z]:\\Users\\[^\\]+)(?=[\\/]|$)")


class Origin(NamedTuple):
    """Where a session began on the other machine, and the place that is the same here."""

    os: str
    directory: str
    home: str
    place: Place

    @property
    def root(self) -> str:
        above = paths.ancestors(self.os, self.directory)
        return above[min(len(above) - 1, len(paths.parts("linux", self.place.folder)))]

    def as_local(self, projects: Projects, data: bytes, *, in_json: bool) -> bytes:
        """The text as this machine would have written it."""
        folders = {f"P:{self.place.key}": (self.root, self.place.root), "HOME": (self.home, projects.home)}
        here = {"SLUG:.": slugs.of(projects.directory(self.place)), **{name: to for name, (_, to) in folders.items()}}
        known = [Spelling("SLUG:.", SLUG, slugs.of(self.directory).encode())]
        for name, (folder, _) in folders.items():
            known += spellings.of_folder(self.os, name, folder, in_json) if folder else []
        text, legend = tokens.Tokenizer(known, in_json).tokenize(data, fields.sealed_spans(data) if in_json else ())
        if in_json and self.os == "win32" != projects.os:
            text = fields.with_posix_checkpoints(text)
        return tokens.render(text, legend, lambda s: here[s.name], author_os=self.os, os=projects.os, in_json=in_json)


def origin_of(projects: Projects, slug: str, recorded: str) -> Origin | None:
    """None for a directory that may well be this machine's, such as one that was deleted."""
    os = next((each for each in (projects.os, "win32", "linux") if paths.is_absolute(each, recorded)), "")
    if not os:
        return None
    directory = paths.normal(os, recorded)
    is_native = os == projects.os
    if is_native and _is_ours(projects, directory):
        return None
    home = found[1] if (found := _HOME.match(directory)) else ""
    place = next(_known_places(projects, slug, os, directory, home), None)
    if not place and is_native and (not home or projects.machine.has_folder(home) or home == projects.home):
        return None
    projects.admit(place and place.key, directory, *([projects.directory(place)] if place else []))
    return Origin(os, directory, home, place or _place_by_name(projects, os, directory, home))


def _is_ours(projects: Projects, directory: str) -> bool:
    above = paths.ancestors(projects.os, directory)
    return projects.machine.has_folder(directory) or any(map(projects.bindings.owner, above))


def _known_places(projects: Projects, slug: str, os: str, directory: str, home: str) -> Iterator[Place]:
    """By the folder that the user put it in, by another machine's checkouts, and by the same path below the home."""
    machine = projects.machine
    bound = (root for roots in projects.bindings.checkouts.values() for root in roots)
    for folder in (*bound, *machine.claude.known_directories(projects.os)):
        if slugs.names(projects.os, slug, folder) and machine.has_folder(folder):
            yield projects.place_of(folder)
    listed = [
        (below, projects.canonical(key))
        for other in machines.known(projects.vault)
        if other.id != machine.id and (other.os == "win32") == (os == "win32")
        for key, roots in machines.checkouts(projects.vault, other).items()
        for root in roots
        if (below := paths.relative(other.os, root, directory)) is not None
        and not (os == projects.os and machine.has_folder(root))
    ]
    for below, key in sorted(listed, key=lambda each: len(each[0])):
        yield Place(key, projects.root(key), below)
    in_home = paths.relative(os, home, directory) if home else None
    if in_home is not None and machine.has_folder(same := paths.join(projects.os, projects.home, in_home)):
        yield projects.place_of(same)


def _place_by_name(projects: Projects, os: str, directory: str, home: str) -> Place:
    """The nearest folder that is named like a project. Otherwise a new project waits for its folder."""
    folders = [each for each in paths.ancestors(os, directory) if not home or paths.relative(os, home, each)]
    named = {each: "".join(paths.parts(os, each)[-1:]) for each in folders or [directory]}
    keys = {each: names.key_from(projects.policy.masker.mask_text(name)) for each, name in named.items()}
    listed = (path for entry in projects.privacy.projects.values() for path in entry.get("paths", ()))
    ignored = {*projects.privacy.projects, *(names.key_from(re.split(r"[\\/]", path)[-1]) for path in listed)}
    if ignored & set(keys.values()):
        raise Excluded
    root = next((each for each, key in keys.items() if key in projects.records), directory)
    place = projects.place_of(projects.stand_in(keys[root]))
    return Place(place.key, projects.root(place.key), paths.relative(os, root, directory) or "")
