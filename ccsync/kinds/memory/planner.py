"""Plans each memory folder: its facts, and then its index."""

from __future__ import annotations

import os
from functools import cached_property, partial

from ccsync.claude import memory_index
from ccsync.kinds.context import Context
from ccsync.kinds.memory.facts import Facts, is_fact_name
from ccsync.kinds.memory.folders import ROOT, Finder, Folder, split
from ccsync.kinds.memory.index_keeping import MemoryIndex, away_folder
from ccsync.kinds.plan import Effect, Receive, Send
from ccsync.kinds.values import file_collection
from ccsync.kinds.values.last_sync import LastSync
from ccsync.kinds.values.reconcile import Reconciler
from ccsync.kinds.values.stored_values import digest
from ccsync.rules import names, paths, scopes
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.notices import Item
from ccsync.support.state import StateFile
from ccsync.support.text import Text

_FILE = StateFile(
    "synced/memory/*.json",
    {"signature": str, "space": str, "index": {"lines": {str: str}, "notes": [str], "copies": {str: str}}},
)


def _digest(value: object) -> str:
    return names.digest([ascii(value)])


class MemoryFolder:
    """One folder's copy of its spaces. A project with two checkouts has two, which sync like two machines."""

    def __init__(self, context: Context, folder: Folder, twins: list[str]) -> None:
        self._context, self.folder = context, folder
        self.spaces = [
            Facts(context, folder.path, space, self.owner, lambda: self.present, twins) for space in folder.spaces
        ]
        self._state_path = _FILE.path(context.machine.state_dir, _digest(folder.path))

    @cached_property
    def found(self) -> dict[str, str]:
        return dict(file_collection.walk(self.folder.path, "", lambda name: name.rpartition("/")[2].startswith(".")))

    @cached_property
    def present(self) -> dict[str, str]:
        return {name: path for name, path in self.found.items() if is_fact_name(name) or os.path.isdir(path)}

    @cached_property
    def owners(self) -> dict[str, Facts]:
        """A name belongs to the space that it was synced with, or else to the first that has it."""
        listed = {name: space for space in reversed(self.spaces) for name in space.in_vault.names()}
        live = {
            name: space
            for space in reversed(self.spaces)
            for name in space.in_vault.names()
            if space.in_vault.has(name)
        }
        synced = {
            name: space for space in reversed(self.spaces) for name, base in LastSync(space).bases.items() if base.raw
        }
        owners = {**dict.fromkeys(self.present, self.spaces[0]), **listed, **live, **synced}
        return {
            name: space
            for name, space in owners.items()
            if is_fact_name(name) and paths.is_safe(space.machine.os, name)
        }

    def owner(self, name: str) -> Facts:
        return self.owners.get(name) or next(
            (space for space in self.spaces if space.in_vault.has(name)), self.spaces[0]
        )

    def _signature(self) -> str:
        context, spaces = self._context, self.folder.spaces
        away = (
            path
            for space in spaces
            for _, path in file_collection.walk(away_folder(context, space), "", lambda _: False)
        )
        local = [*self.present.values(), os.path.join(self.folder.path, memory_index.NAME), *away]
        stored = [context.vault.entry(f"{ROOT}/{space}") for space in spaces]
        return _digest(
            [self.folder, [(path, file_collection.facts(path)) for path in local], stored, context.circumstances()]
        )

    def plan(self) -> list[Send]:
        """Its sends are the caller's to add."""
        plan, signature, state = self._context.plan, self._signature(), _FILE.load(self._state_path)
        if signature == state.get("signature") and not self._context.selection.thorough:
            return []
        if earlier := self._earlier_project(state.get("space", "")):
            what, leave = Text("removed: its folder is another project's now"), partial(self._vacate, earlier)
            plan.receives.append(Receive(Item("memory", earlier.space), what, leave, Effect.REPLANS))
            return []
        state["space"] = self.folder.spaces[0]
        steps = [Reconciler(space).steps() for space in self.spaces]
        plan.receives += (receive for each in steps for receive in each.receives)
        state["signature"] = ""
        save = partial(_FILE.save, self._state_path, state)
        index = MemoryIndex(self._context, self.spaces, self.owners, state.setdefault("index", {}), save)
        sends = [*(send for each in steps for send in each.sends), *index.sends()]
        # The index is laid out once the facts that it lists are here.
        receiving = any(each.receives for each in steps) or index.plan_receive()
        quiet = not (sends or receiving) and all(each.is_quiet for each in steps)
        if quiet and self.folder.successor:
            if any(receive.item.kind in ("fact", "memory") for receive in plan.receives):
                return []  # The project's own folder first takes the real values of masks from this one.
            what = Text("moves to its project's folder")
            plan.receives.append(Receive(Item("memory", self.folder.spaces[0]), what, self._retire))
        elif quiet:
            state["signature"] = signature
        plan.remember.append(save)
        return sends

    def _earlier_project(self, space: str) -> Facts | None:
        """Its facts, if they were synced in this folder. A container's workspace holds one project after another."""
        canonical, keys = self._context.projects.canonical, [split(each)[0] for each in (space, *self.folder.spaces)]
        if not all(map(names.is_key, keys)) or canonical(keys[0]) in map(canonical, keys[1:]):
            return None
        earlier = MemoryFolder(self._context, Folder(self.folder.path, [space]), []).spaces[0]
        return earlier if any(map(earlier.in_vault.has, LastSync(earlier).bases)) else None

    def _vacate(self, earlier: Facts) -> None:
        last = LastSync(earlier)
        for name in (*filter(earlier.in_vault.has, last.bases), memory_index.NAME):
            if os.path.isfile(path := earlier.path(name)) and not earlier.link_above(name):
                self._context.backups.keep_file(path, {"kind": "memory", "item": name, "undo": False})
                files.remove(path)
        last.forget()
        files.remove(self._state_path)

    def plan_leaving(self) -> None:
        """Its project is no longer for this machine. What was written or changed here stays."""
        space, last = self.spaces[0], LastSync(self.spaces[0])
        if last.bases or self._synced_notes():
            item, what = Item("memory", space.space), Text("removed: it is for other machines")
            self._context.plan.receives.append(Receive(item, what, partial(self._leave, space, last), deletes=True))

    def _synced_notes(self) -> set[str]:
        """Those that the vault can give back. It has no secret."""
        notes = {note.strip() for note in _FILE.load(self._state_path).get("index", {}).get("notes", ())}
        return {note for note in notes if note and self._context.masker.mask_text(note) == note}

    def _leave(self, space: Facts, last: LastSync) -> None:
        gone = []
        for name, base in last.bases.items():
            local, stored = space.read(name), space.in_vault.get(name)
            came = name in last.arrived or (stored.revision == 1 and stored.machine != space.machine.id)
            is_untouched = base.agreed and digest(space.comparable(local)) == base.raw
            # A secret that was filled in here is in no other copy.
            if local and came and is_untouched and not (space.link_above(name) or space.secrets_in(name, local)):
                space.write(name, None, local)
                gone.append(name)
        for saved in (saved for pull in self._context.backups.pulls() for saved in pull):
            if saved.about.get("collection") == space.id and saved.about["name"] in gone:
                saved.discard()
        index = space.path(memory_index.NAME)
        notes = self._synced_notes()
        if (gone or notes) and os.path.isfile(index):
            links = [f"]({name})".encode() for name in gone]
            lines = [line for line in files.read(index).splitlines(True) if not any(link in line for link in links)]
            lines = [line for line in lines if line.decode("utf-8", "replace").strip() not in notes]
            if any(line.strip() and not line.startswith((b"#", b"<!--")) for line in lines):
                files.write(index, lines)
            else:
                files.remove(index)
        files.remove_tree(away_folder(self._context, space.space))
        files.remove(self._state_path)
        last.forget()

    def _retire(self) -> None:
        """All that it holds is in the vault, and so on its way to the project's own folder. Local facts are not."""
        for space in self.spaces:
            LastSync(space).forget()
        files.remove(self._state_path)
        main = self.spaces[0]
        for name, path in self.present.items():
            if name in self.owners and os.path.isfile(path) and scopes.LOCAL in self.owner(name).scope(name):
                target = os.path.join(self.folder.successor, *name.split("/"))
                if os.path.exists(target) and files.read(target) != files.read(path):
                    raise ItemFailure(
                        Text("{other} has the same file name and shares its folder. Rename one.", other=target)
                    )
                files.write(target, [files.read(path)])
        for name, path in {**self.present, memory_index.NAME: main.path(memory_index.NAME)}.items():
            if link := main.link_above(name):
                files.remove(link)
            elif os.path.isfile(path):
                self._context.backups.keep_file(path, {"kind": "memory", "item": name, "undo": False})
                files.remove(path)
        files.remove_if_empty(self.folder.path)
        files.remove_if_empty(os.path.dirname(self.folder.path), deep=False)


def memory_folders(context: Context, finder: Finder | None = None) -> list[MemoryFolder]:
    folders = sorted((finder or Finder(context)).folders(), key=lambda folder: bool(folder.successor))

    def twins(one: Folder) -> list[str]:
        return [other.path for other in folders if other != one and not set(one.spaces).isdisjoint(other.spaces)]

    return [MemoryFolder(context, folder, twins(folder)) for folder in folders]
