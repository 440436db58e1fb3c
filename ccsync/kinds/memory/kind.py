"""Memory as a kind of data."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ccsync.kinds.context import Context
from ccsync.kinds.kind import Kind, damaged_records
from ccsync.kinds.memory.facts import INDEX_FILE, without_local_facts
from ccsync.kinds.memory.folders import ROOT, SHARED, Finder, Folder, split
from ccsync.kinds.memory.planner import MemoryFolder, memory_folders
from ccsync.kinds.rewriter import Rewriter
from ccsync.kinds.values.collection import Collection
from ccsync.kinds.values.stored_values import StoredFiles
from ccsync.rules import names
from ccsync.support.notices import Item
from ccsync.support.text import Text
from ccsync.vault.store import Snapshot


class Memory(Kind):
    name, folders, selectable_by = "memory", (ROOT,), ("project",)

    def plan(self, context: Context) -> None:
        canonical, wanted = context.projects.canonical, context.selection.project
        busy: set[str] = set()
        if not context.machine.config.is_on("memory"):
            return
        finder = Finder(context)
        folders = memory_folders(context, finder)
        for path, space in sorted(finder.for_others):
            MemoryFolder(context, Folder(path, [space]), []).plan_leaving()
        for folder in folders:
            spaces = folder.folder.spaces
            if wanted and not any(canonical(split(space)[0]) == canonical(wanted) for space in spaces):
                continue
            with context.plan.isolating(Item(self.name, spaces[0])):
                sends = folder.plan()
                # Two folders must not write one space in one commit.
                if sends and busy.intersection(spaces):
                    context.plan.more_to_send = True
                elif sends:
                    context.plan.sends += sends
                    busy.update(spaces)

    def verify(self, context: Context) -> Iterator[Text]:
        vault = context.vault
        indexes = (StoredFiles.INDEX, INDEX_FILE)
        return damaged_records(
            vault, (f"{folder}/{name}" for folder in self.wanted(context, vault) for name in indexes)
        )

    def wanted(self, context: Context, before: Snapshot) -> Iterable[str]:
        config, projects = context.machine.config, context.projects

        def is_wanted(key: str) -> bool:
            if names.is_key(key):
                return projects.in_scope(key)
            return config.is_on("global-setup") and (key != SHARED or projects.scopes.is_everything)

        return [f"{ROOT}/{space}" for space in context.vault.list(ROOT) if is_wanted(split(space)[0])]

    def remask(self, rewriter: Rewriter) -> None:
        vault, privacy = rewriter.context.vault, rewriter.context.privacy
        is_mixed = rewriter.never_left and privacy.limits_projects
        for space in vault.list(ROOT):
            edits = {}
            with rewriter.context.plan.isolating(Item(self.name, space)):
                edits = without_local_facts(vault, space)
            if rewriter.leaves_out(*split(space)) or (is_mixed and space == SHARED):
                rewriter.outbox.remove(f"{ROOT}/{space}")
            else:
                rewriter.remask_files([f"{ROOT}/{space}"], edits)

    def collections(self, context: Context) -> Sequence[Collection]:
        return [space for folder in memory_folders(context) for space in folder.spaces]
