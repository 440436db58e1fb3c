"""Which project a directory belongs to, and where a project is on this machine."""

from __future__ import annotations

import os
from functools import cached_property

from ccsync.local.machine import Machine
from ccsync.privacy.policy import Policy
from ccsync.projects import checkout
from ccsync.projects.bindings import Bindings, checkouts_in
from ccsync.projects.project_scopes import ProjectScopes
from ccsync.rules import names, paths, remotes
from ccsync.rules.names import HOME_KEY
from ccsync.support.errors import Excluded
from ccsync.support.files import Json
from ccsync.support.notices import Item, Notices
from ccsync.support.shapes import mapping, strings
from ccsync.support.text import Text
from ccsync.support.typed import NamedTuple
from ccsync.vault.store import Snapshot

STAND_INS = "claude-sessions"


class Place(NamedTuple):
    key: str
    root: str
    folder: str
    """Relative to the root, with forward slashes."""


class Projects:
    """The vault's projects at one commit, with this machine's bindings. New keys are tentative until published."""

    def __init__(self, machine: Machine, vault: Snapshot, plan: Notices) -> None:
        self.machine, self.vault, self.os = machine, vault, machine.os
        self.policy = Policy(machine, vault)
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
                    if not self.bindings.owner(root):
                        self.bindings.add(self.canonical(key), root)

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

    def ignores(self, key: str | None, *directories: str) -> bool:
        if not self.privacy.limits_projects:
            return False
        keys = self.aliases(self.canonical(key)) if key else []
        roots = self.checkouts(key) if key and key != HOME_KEY else []
        is_clone = bool(keys) and not roots and self.privacy.ignores_clone(self.remotes(keys[0]))
        return is_clone or not self.policy.allows(keys, [*directories, *roots])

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
            self._ensure_record(place.key, [])
            return place
        repository = checkout.around(self.machine, directory)
        top = self._top_of(directory, repository)
        root, urls = top or directory, repository.remotes if repository else []
        if self.privacy.ignores_clone(urls):
            raise Excluded
        main_root = repository.main_root if repository else root
        known = self.by_remotes(urls) or self._named_for_here(main_root)
        self.admit(known or (self.bindings.owner(main_root) if root != main_root else None), directory, main_root)
        if repository and root != repository.main_root:
            key = self.place_of(repository.main_root).key
        else:
            key = known or self._new_key(root, urls)
            self._ensure_record(key, urls)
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
        if self.records.get(key, {}).get("awaited") and not self.checkouts(key):
            del self.records[key]["awaited"]
        else:
            key = names.unique_key(key, {*self.taken, *self.records, *self.bindings.checkouts})
            self.records[key] = {"remotes": urls, "name": name, "by": self.machine.id}
            self.records[key].update({"ephemeral": True} if self.machine.is_ephemeral else {})
        self.tentative.add(key)
        return key

    def _ensure_record(self, key: str, urls: list[str]) -> None:
        if key not in self.taken and key != HOME_KEY:
            self.records.setdefault(key, {"remotes": urls, "awaited": True, "by": self.machine.id})

    def changes(self) -> dict[str, Json]:
        """The vault files that must be written for it to know what this machine knows."""
        mine = self._public_checkouts()
        for key in mine:
            self._ensure_record(key, [])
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
