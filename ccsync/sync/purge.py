"""Replacing the vault's history with its present state."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ccsync.chat.service import Chat
from ccsync.install.join import local_vault
from ccsync.kinds.context import Context
from ccsync.kinds.plan import NO_DATA
from ccsync.support.errors import Failure
from ccsync.support.text import Text
from ccsync.sync.engine import Engine, Request
from ccsync.sync.rewriting import Rewriter
from ccsync.sync.workspace import Workspace
from ccsync.vault import identity
from ccsync.vault.git.process import Git
from ccsync.vault.store import Overtaken

_ATTEMPTS = 10


class Purged(NamedTuple):
    masked: int
    withheld: int
    context: Context


def purge_everything(here: Workspace, progress: Callable[[Text], None]) -> Purged:
    """What is to be forgotten goes first. The sync after it drops the old objects from this machine's cache."""
    with here.locked():
        here.sync_while_locked(Request())
        with here.store() as store:

            def fetch() -> Context:
                engine = Engine(here.machine, store)
                engine.run(Request(dry_run=True, selection=NO_DATA))
                return engine.context

            result = purge(fetch, progress)
        here.sync_while_locked(Request())
        with Chat(here.machine).relay() as relay:
            relay.purge()
        if (remote := here.machine.config["remote"]) == local_vault(here.machine.state_dir):
            Git(remote).run("gc", "--quiet", "--prune=now")
    return result


def purge(fetch: Callable[[], Context], progress: Callable[[Text], None]) -> Purged:
    """A push that lands meanwhile makes the purge start again from it, so nothing is lost."""
    for _ in range(_ATTEMPTS):
        context = fetch()
        rewriter, vault = Rewriter(context, context.vault.store), context.vault
        rewriter.rewrite(progress)
        identity.count_purge(rewriter.draft, vault)
        try:
            vault.store.publish(vault.commit, rewriter.draft.changes, "Purge", orphan=True)
        except Overtaken:
            continue
        return Purged(rewriter.masked, rewriter.withheld, context)
    raise Failure(Text("Other machines keep pushing, so nothing was purged. Try again when they are quiet."))
