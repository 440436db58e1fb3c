"""The collections that make up a set-up."""

from __future__ import annotations

from ccsync.kinds.context import Context
from ccsync.kinds.plan import Item
from ccsync.kinds.setup.given_scopes import GivenScopes
from ccsync.kinds.setup.servers import Servers
from ccsync.kinds.setup.settings import Settings
from ccsync.kinds.setup.setup_files import SetupFiles
from ccsync.kinds.setup.templates import Templates
from ccsync.kinds.values.reconcile import Reconciler


class Setup:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.given, templates = GivenScopes(context), Templates(context)
        self.settings = Settings(context, self.given, templates)
        self.servers = Servers(context, self.given, templates)
        self.files = SetupFiles(context, self.given, self.settings)
        # A script arrives before the setting that runs it.
        self.collections = (self.files, self.settings, self.servers)

    def plan(self) -> None:
        self.given.plan()
        for collection in self.collections:
            with self._context.plan.isolating(Item(collection.kind, "")):
                Reconciler(collection).plan()
