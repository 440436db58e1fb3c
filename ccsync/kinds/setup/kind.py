"""The set-up as a kind of data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ccsync.kinds.context import Context
from ccsync.kinds.kind import Kind, damaged_records
from ccsync.kinds.rewriter import Rewriter
from ccsync.kinds.setup import given_scopes, servers, settings
from ccsync.kinds.setup.given_scopes import GivenScopes
from ccsync.kinds.setup.servers import Servers
from ccsync.kinds.setup.settings import Settings
from ccsync.kinds.setup.setup_files import SetupFiles
from ccsync.kinds.setup.templates import Templates
from ccsync.kinds.values.collection import UNSYNCED, Collection
from ccsync.kinds.values.reconcile import Reconciler
from ccsync.kinds.values.stored_values import StoredFiles
from ccsync.local.machine import Machine
from ccsync.rules import scopes
from ccsync.support.notices import Item
from ccsync.support.text import Text
from ccsync.vault.store import Snapshot, Store


class Setup:
    """The collections that it is made of."""

    def __init__(self, context: Context) -> None:
        self.given, templates = GivenScopes(context), Templates(context)
        self.settings = Settings(context, self.given, templates)
        self.servers = Servers(context, self.given, templates)
        self.files = SetupFiles(context, self.given, self.settings)
        # A script arrives before the setting that runs it.
        self.collections = (self.files, self.settings, self.servers)


class SetupKind(Kind):
    name, folders = "tools", ("tools",)

    def plan(self, context: Context) -> None:
        setup = Setup(context)
        setup.given.plan()
        for collection in setup.collections:
            with context.plan.isolating(Item(collection.kind, "")):
                Reconciler(collection).plan()

    def verify(self, vault: Snapshot) -> Iterator[Text]:
        """The user's own JSON files are not ccsync's to judge."""
        return damaged_records(vault, (f"tools/{StoredFiles.INDEX}", settings.PATH, servers.PATH, given_scopes.PATH))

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
        rewriter.remask_files(self.folders, edits)

    def collections(self, context: Context) -> Sequence[Collection]:
        return Setup(context).collections

    def migrate(self, machine: Machine, store: Store) -> None:
        given_scopes.carry_over(machine, store)
