"""The set-up as a kind of data."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence

from ccsync.claude import setup_files
from ccsync.kinds.context import Context
from ccsync.kinds.kind import Kind, damaged_records
from ccsync.kinds.rewriter import Rewriter
from ccsync.kinds.setup import given_scopes, project_files, servers, settings
from ccsync.kinds.setup.given_scopes import GivenScopes
from ccsync.kinds.setup.project_files import Instructions, LocalSettings
from ccsync.kinds.setup.servers import Servers
from ccsync.kinds.setup.settings import Settings
from ccsync.kinds.setup.setup_files import SetupFiles
from ccsync.kinds.setup.templates import Templates
from ccsync.kinds.values.collection import UNSYNCED, Collection
from ccsync.kinds.values.reconcile import Reconciler
from ccsync.kinds.values.stored_values import StoredFiles
from ccsync.local.machine import Machine
from ccsync.rules import scopes
from ccsync.support.errors import ItemFailure
from ccsync.support.notices import Item
from ccsync.support.text import Text
from ccsync.vault.store import Snapshot, Store


class Setup:
    """The collections that it is made of."""

    def __init__(self, context: Context) -> None:
        self.given, templates = GivenScopes(context), Templates(context)
        self.settings = Settings(context, self.given, templates)
        self.servers = Servers(context, self.given, templates)
        self.project_files = list(project_files.added(context, self.given))
        placed = [file for file in self.project_files if file.has_place]
        instructions = [Instructions(context, file) for file in placed if file.file == setup_files.INSTRUCTIONS]
        local = [
            LocalSettings(context, self.given, templates, each) for each in placed if each.file == setup_files.SETTINGS
        ]
        runners: list[Settings | Servers] = [self.settings, self.servers, *local]
        self.files = SetupFiles(context, self.given, runners)
        for runner in runners:
            runner.readiness = self.files.readiness
        # A script arrives before the setting that runs it.
        self.collections = (self.files, *runners, *instructions)


class SetupKind(Kind):
    name, folders = "tools", ("tools", project_files.ROOT)

    def plan(self, context: Context) -> None:
        setup = Setup(context)
        setup.given.plan()
        for collection in (each for each in setup.collections if context.machine.config.is_on(*each.switches)):
            with context.plan.isolating(Item(collection.kind, "")):
                Reconciler(collection).plan()

    def verify(self, context: Context) -> Iterator[Text]:
        """The user's own JSON files are not ccsync's to judge."""
        vault = context.vault
        whole = (f"tools/{StoredFiles.INDEX}", settings.PATH) if context.machine.config.is_on("global-setup") else ()
        return damaged_records(vault, (*whole, servers.PATH, given_scopes.PATH))

    def remask(self, rewriter: Rewriter) -> None:
        edits: dict[str, bytes | None] = {}
        with rewriter.context.plan.isolating(Item(self.name, "")):
            for each in self.collections(rewriter.context):
                private = [
                    name
                    for name in filter(each.in_vault.has, each.in_vault.names())
                    if scopes.LOCAL in each.scope(name) or (rewriter.never_left and each.reach(name) == UNSYNCED)
                ]
                edits.update(each.in_vault.without(private))
        for key in filter(rewriter.leaves_out, rewriter.context.vault.list(project_files.ROOT)):
            folder = f"{project_files.ROOT}/{key}"
            edits.update({f"{folder}/{name}": None for name, _ in rewriter.context.vault.walk(folder)})
        rewriter.remask_files(self.folders, edits)

    def wanted(self, context: Context, before: Snapshot) -> Iterable[str]:
        keys = filter(context.projects.in_scope, context.vault.list(project_files.ROOT))
        is_whole = context.machine.config.is_on("tools", "global-setup")
        return [
            *(["tools"] if is_whole else [servers.PATH, given_scopes.PATH]),
            *(f"{project_files.ROOT}/{key}" for key in keys),
        ]

    def left_behind(self, context: Context) -> list[tuple[str, str]]:
        import shlex

        found: list[str] = []
        with contextlib.suppress(ItemFailure, OSError):
            found += Setup(context).files.strays() if context.machine.config.is_on(*SetupFiles.switches) else ()
        return [(name, f"ccsync tools add {shlex.quote(name)}") for name in found]

    def collections(self, context: Context) -> Sequence[Collection]:
        return Setup(context).collections

    def migrate(self, machine: Machine, store: Store) -> None:
        given_scopes.carry_over(machine, store)
