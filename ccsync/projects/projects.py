"""Which project a directory belongs to, and where a project is on this machine."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from ccsync.local.machine import Machine
from ccsync.privacy.masking.refilling import MASK
from ccsync.privacy.policy import Policy
from ccsync.projects import checkout, ssh_aliases
from ccsync.projects.bindings import Bindings, checkouts_in
from ccsync.projects.project_scopes import ProjectScopes
from ccsync.rules import names, paths, remotes
from ccsync.rules.names import HOME_KEY
from ccsync.support import files
from ccsync.support.errors import Excluded, Unknown
from ccsync.support.files import Json
from ccsync.support.notices import Item, Notices
from ccsync.support.shapes import mapping, strings
from ccsync.support.text import Text
from ccsync.vault.store import Snapshot

STAND_INS = "claude-sessions"
_USERS_CONFIGURATION = (".gitconfig", ".config/git/config", ssh_aliases.CONFIG)
_PACKAGE_FOLDERS = ("/opt/homebrew", "/usr/local/Homebrew", "/home/linuxbrew")


class Place(NamedTuple):
    key: str
    root: str
    folder: str
    """Relative to the root, with forward slashes."""


def _fits_masked(masked: str, path: str) -> bool:
    """Whether another machine's pattern may have made that of this path."""
    pieces = re.split(MASK.decode(), masked)[::2]
    return bool(pieces[1:] and re.fullmatch(r"[^/\\]+".join(map(re.escape, pieces)), path))


class Projects:
    """The vault's projects at one commit, with this machine's bindings. New keys are tentative until published."""

    def __init__(self, machine: Machine, vault: Snapshot, plan: Notices) -> None:
        self.machine, self.vault, self.os = machine, vault, machine.os
        self.policy = Policy(machine, vault, lambda key: [*self.checkouts(key), self.stand_in(key)])
        self.privacy = self.policy.private
        self.home = machine.resolve(machine.home)
        self.bindings, self.scopes = Bindings(machine), ProjectScopes(machine, vault)
        self.stored: dict[str, Json] = {}
        self.taken = {name.removesuffix(".json") for name in vault.list("projects")}
        for key in filter(names.is_key, sorted(self.taken)):
            with plan.isolating(Item("project", key)):
                self.stored[key] = vault.json(f"projects/{key}.json") or {}
        self.records = {key: dict(record) for key, record in self.stored.items()}
        self.tentative: set[str] = set()
        self._places: dict[str, Place] = {}
        self._kept_here: dict[str, bool] = {}
        self._has_looked_below, self._remotes_below = False, set[str]()
        for old, new in self.bindings.merged.items():
            if old in self.records and self.canonical(old) == old != self.canonical(new):
                self.records[old]["merged_into"] = new
        self.fold_merged()

    def fold_merged(self) -> None:
        for key in list(self.bindings.checkouts):
            if self.canonical(key) != key:
                self.bindings.fold(key, self.canonical(key))

    def canonical(self, key: str) -> str:
        """Follows `merged_into`. Two machines can merge in opposite directions at once, so a cycle picks one."""
        chain = [key]
        while isinstance(step := self.records.get(chain[-1], {}).get("merged_into"), str) and names.is_key(step):
            if step in chain:
                return min(chain[chain.index(step) :])
            chain.append(step)
        return chain[-1]

    def keys(self) -> list[str]:
        return sorted({self.canonical(key) for key in (*self.records, *self.bindings.checkouts)})

    def aliases(self, key: str) -> list[str]:
        return [key, *(old for old in self.records if old != key and self.canonical(old) == key)]

    def remotes(self, key: str) -> list[str]:
        return [url for alias in self.aliases(key) for url in strings(self.records.get(alias, {}).get("remotes"))]

    def checkouts(self, key: str) -> list[str]:
        return [self.home] if key == HOME_KEY else self.bindings.checkouts.get(self.canonical(key), [])

    def stand_in(self, key: str) -> str:
        return paths.join(self.os, self.home, f"{STAND_INS}/{key}")

    def left_in_stand_in(self, key: str) -> Text | None:
        """For a bound project."""
        folder = self.stand_in(key)
        if self.root(key) == folder or not any(names for _, _, names in os.walk(self.machine.on_disk(folder))):
            return None
        return Text(
            "Files that were made while {key} was unbound are still in {folder}. Move them to {path}, or delete them.",
            key=key,
            folder=folder,
            path=self.root(key),
        )

    def root(self, key: str) -> str:
        return next(iter(self.checkouts(key)), None) or self.stand_in(self.canonical(key))

    def directory(self, place: Place) -> str:
        return paths.join(self.os, place.root, place.folder)

    def seat_of(self, session: str) -> str | None:
        seat = self.bindings.seats.get(session)
        return seat if seat and self.machine.has_folder(seat) else None

    def remotes_of(self, found: checkout.Checkout) -> list[str]:
        """Git is asked again when its configuration has changed. A checkout that it cannot read has none."""
        users = (self.machine.on_disk(paths.join(self.os, self.home, name)) for name in _USERS_CONFIGURATION)
        with contextlib.suppress(Unknown, OSError):
            stamps = ascii([files.stamp(path) for path in (os.path.join(found.common_dir, "config"), *users)])
            if self.bindings.remotes.get(found.common_dir, ("", []))[0] != stamps:
                self.bindings.remotes[found.common_dir] = stamps, checkout.remotes_of(self.machine, found)
            return self.bindings.remotes[found.common_dir][1]
        return []

    def by_remotes(self, urls: list[str]) -> str | None:
        listed = ((key, strings(record.get("remotes"))) for key, record in sorted(self.records.items()))
        return next((self.canonical(key) for key, known in listed if remotes.match(urls, known)), None)

    @cached_property
    def own_map(self) -> Json:
        """What the vault remembers for this machine. It restores bindings after local state was lost."""
        return self.vault.hint(f"project-map/{self.machine.id}.json")

    def recall(self) -> None:
        for key, roots in checkouts_in(self.os, self.own_map.get("paths")).items():
            if self.canonical(key) not in self.bindings.checkouts and key not in self.bindings.published:
                for root in roots:
                    if renamed := self._renamed_to(root):
                        self.bindings.fold(renamed, self.canonical(key))
                        break
                    if not self.bindings.owner(root):
                        self.bindings.add(self.canonical(key), root)

    def _renamed_to(self, listed_root: str) -> str | None:
        """A purge gives a new key to a project whose key held a secret. Returns the old one, if that folder has it."""
        gone = (key for key in self.bindings.published if key not in self.taken)
        roots = ((key, root) for key in gone for root in self.bindings.checkouts.get(key, ()))
        return next((key for key, root in roots if listed_root == root or _fits_masked(listed_root, root)), None)

    def place_of(self, directory: str) -> Place:
        """Makes a new project if the directory belongs to none. An ignored one raises `Excluded`, and gets no key."""
        if directory not in self._places:
            self._places[directory] = self._find(self.machine.resolve(directory))
        return self._places[directory]

    def in_scope(self, key: str) -> bool:
        return self.scopes.is_everything or self.scopes.include(self.aliases(self.canonical(key)))

    def out_of_scope(self) -> list[str]:
        return [key for key in (HOME_KEY, *self.keys()) if not self.in_scope(key)]

    def allows(self, key: str | None, *directories: str) -> bool:
        keys = self.aliases(self.canonical(key)) if key else []
        return not self.ignores(key, *directories) and self.scopes.include(keys)

    def left_place_of(self, directory: str) -> Place | None:
        """If it is of a project that is bound here, and is now for other machines."""
        place = self.known_place_of(directory)
        return place if place and not (self.in_scope(place.key) or self.ignores(place.key, directory)) else None

    def ignores(self, key: str | None, *directories: str) -> bool:
        if not self.privacy.limits_projects:
            return False
        keys = self.aliases(self.canonical(key)) if key else []
        roots = self.checkouts(key) if key and key != HOME_KEY else []
        is_clone = bool(keys) and self.privacy.ignores_clone(self.remotes(keys[0]), is_a_project=True)
        return is_clone or not self.policy.allows(keys, [*directories, *roots])

    def keeps_here(self, path: str, *, is_guess: bool = False) -> bool:
        """Whether a file or folder that a session has touched is of an ignored project.

        Under `ignore --only`, that is any other project, and not the system's own files.
        """
        machine, real = self.machine, self.machine.resolve(path)
        if self.privacy.lists_folder(self.os, [path, real]):
            return True
        if is_guess and not machine.has_file(real):
            return False
        folder = real if machine.has_folder(real) else paths.parent(self.os, real) or real
        if folder not in self._kept_here:
            self._kept_here[folder] = self._is_ignored_folder(folder)
        return self._kept_here[folder]

    def _is_ignored_folder(self, folder: str) -> bool:
        found, place = checkout.around(self.machine, folder), self.known_place_of(folder)
        if self.policy.is_in_a_moved_folder([folder]) or (
            found and self._is_ignored_clone(found, self.remotes_of(found))
        ):
            return True
        key = place.key if place else self.by_remotes(self.remotes_of(found)) if found else None
        is_project = place or (found and not self.is_tool(found.main_root))
        return bool(is_project) and self.ignores(key, *([found.main_root] if found else []), folder)

    def is_tool(self, root: str) -> bool:
        """Whether a checkout is that of a shell theme, a version manager or the like."""
        return root in _PACKAGE_FOLDERS or any(part.startswith(".") for part in paths.parts(self.os, root))

    def _is_ignored_clone(self, found: checkout.Checkout, urls: list[str]) -> bool:
        """A repository may have come to lie below an ignored folder since it was ignored."""
        if self.privacy.projects and not self._has_looked_below:
            self._has_looked_below = True
            folders = (folder for entry in self.privacy.projects.values() for folder in entry.get("paths", ()))
            self._remotes_below = self.remotes_below(folders)
        is_known_below = any(remotes.match(urls, [url]) for url in self._remotes_below)
        is_clone = self.privacy.ignores_clone(urls, is_a_project=bool(self.bindings.owner(found.main_root)))
        return is_known_below or is_clone or self.privacy.lists_folder(self.os, [found.main_root])

    def remotes_below(self, folders: Iterable[str]) -> set[str]:
        plain = (folder for folder in folders if not checkout.at(self.machine, folder))
        return {
            url
            for folder in plain
            for found in checkout.below(self.machine, folder)
            for url in self.remotes_of(found)[:1]
        }

    def admit(self, key: str | None, *directories: str) -> None:
        if not self.allows(key, *directories):
            raise Excluded

    def _top_of(self, directory: str, repository: checkout.Checkout | None) -> str | None:
        if not repository:
            return None
        inside_main = paths.relative(self.os, repository.main_root, directory) is not None
        return repository.main_root if inside_main else repository.root

    def known_place_of(self, directory: str) -> Place | None:
        """If it lies in a stand-in or a bound folder. It changes nothing."""
        area, _, below = (paths.relative(self.os, self.home, directory) or "").partition("/")
        key, _, folder = below.partition("/")
        if area == STAND_INS and names.is_key(key):
            return Place(self.canonical(key), self.stand_in(key), folder)
        top = self._top_of(directory, checkout.around(self.machine, directory))
        for folder in paths.ancestors(self.os, directory):
            # A session started in `/` or `/home` must not make a project of everything below.
            if folder != directory and paths.relative(self.os, folder, self.home) is not None:
                break
            if owner := self.bindings.owner(folder):
                return Place(owner, folder, paths.relative(self.os, folder, directory) or "")
            if folder == top:
                break
        return None

    def _find(self, directory: str) -> Place:
        in_home = paths.relative(self.os, self.home, directory)
        if in_home in ("", STAND_INS):
            self.admit(HOME_KEY)
            return Place(HOME_KEY, self.home, in_home)
        if place := self.known_place_of(directory):
            self.admit(place.key, directory)
            self.ensure_record(place.key, [])
            return place
        if self.privacy.lists_folder(self.os, [directory]):
            raise Excluded
        checkout.require_readable(self.machine, directory)
        repository = checkout.around(self.machine, directory)
        if not repository or checkout.has_files(repository):
            repository = checkout.repository_at(self.machine, directory) or repository
        top = self._top_of(directory, repository)
        root, urls = top or directory, checkout.remotes_of(self.machine, repository) if repository else []
        if repository and self._is_ignored_clone(repository, urls):
            raise Excluded
        main_root = repository.main_root if repository else root
        known = self.by_remotes(urls) or self._named_for_here(main_root)
        self.admit(known or (self.bindings.owner(main_root) if root != main_root else None), directory, main_root)
        if repository and root != repository.main_root:
            key = self.place_of(repository.main_root).key
        else:
            key = known or self._new_key(root, urls)
            self.ensure_record(key, urls)
        if key != HOME_KEY:
            self.bindings.add(key, root)
        return Place(key, root, paths.relative(self.os, root, directory) or "")

    def _named_for_here(self, root: str) -> str | None:
        """The key that a folder's name alone gives it: one that the user asked for, or an earlier container's."""
        key = names.key_from("".join(paths.parts(self.os, root)[-1:]))
        is_wanted = key in (self.scopes.only or ()) or (
            self.machine.is_ephemeral and self.records.get(key, {}).get("ephemeral")
        )
        return self.canonical(key) if is_wanted and not (self.remotes(key) or self.checkouts(key)) else None

    def _new_key(self, root: str, urls: list[str]) -> str:
        name = self.policy.masker.mask_text("".join(paths.parts(self.os, root)[-1:]))
        key = names.key_from(name)
        is_other_repository = urls and self.remotes(key)
        if self.records.get(key, {}).get("awaited") and not (self.checkouts(key) or is_other_repository):
            del self.records[key]["awaited"]
            self.records[key].update({"remotes": urls} if urls else {})
        else:
            key = names.unique_key(key, {*self.taken, *self.records, *self.bindings.checkouts})
            self.records[key] = {"remotes": urls, "name": name, "by": self.machine.id}
            self.records[key].update({"ephemeral": True} if self.machine.is_ephemeral else {})
        self.tentative.add(key)
        return key

    def ensure_record(self, key: str, urls: list[str]) -> None:
        if key not in self.taken and key != HOME_KEY:
            self.records.setdefault(key, {"remotes": urls, "awaited": True, "by": self.machine.id})

    def changes(self) -> dict[str, Json]:
        """The vault files that must be written for it to know what this machine knows."""
        mine = self._public_checkouts()
        for key in mine:
            self.ensure_record(key, [])
        changed = {f"projects/{key}.json": new for key, new in self.records.items() if new != self.stored.get(key)}
        listed = mapping(self.own_map.get("paths"))
        # A machine with the same id must not be overwritten back and forth, so a mere difference is no reason.
        is_due = not self.own_map or mine.keys() - listed.keys() or (mine != self.bindings.published and mine != listed)
        if is_due and not self.machine.is_ephemeral:
            changed[f"project-map/{self.machine.id}.json"] = {
                **self.own_map,
                "machine_id": self.machine.id,
                "paths": dict(sorted({**self._others_of(listed), **mine}.items())),
            }
        return changed

    def _public_checkouts(self) -> dict[str, list[str]]:
        return {key: list(roots) for key, roots in self.bindings.checkouts.items() if self.allows(key)}

    def _others_of(self, listed: dict[str, list[str]]) -> dict[str, list[str]]:
        known = self.bindings.published
        return {key: roots for key, roots in listed.items() if key not in known and self.canonical(key) == key}

    def remember(self, *, published: bool) -> None:
        if published:
            self.tentative.clear()
            self.bindings.published = self._public_checkouts()
        self.bindings.save(without=frozenset(self.tentative))
