"""Replacing the vault's history with its present state."""

from __future__ import annotations

from collections.abc import Callable

from ccsync.chat.service import Chat
from ccsync.kinds.context import Context
from ccsync.kinds.plan import NO_DATA
from ccsync.kinds.rewriter import Rewriter
from ccsync.local.machine import Machine
from ccsync.privacy.policy import Outbox
from ccsync.support.errors import Failure
from ccsync.support.text import Text
from ccsync.sync import bookkeeping
from ccsync.sync.engine import Engine
from ccsync.sync.request import Request
from ccsync.vault import identity
from ccsync.vault.git.git_store import is_partial
from ccsync.vault.git.process import Git
from ccsync.vault.publishing import publish
from ccsync.vault.store import Snapshot, Store


def has_whole_vault(machine: Machine) -> bool:
    return not (machine.is_guest or is_partial(machine.state("cache", "store.git")))


def require_whole(machine: Machine) -> None:
    if not has_whole_vault(machine):
        raise Failure(Text("That needs the whole vault. Run it on a machine that has every project."))


def rewritten(context: Context, target: Store, progress: Callable[[Text], None], *, never_left: bool) -> Rewriter:
    rewriter = Rewriter(context, target, progress, never_left=never_left)
    for kind in bookkeeping.all_parts():
        kind.remask(rewriter)
    rewriter.rename_paths()
    return rewriter


def purge(engine: Engine, progress: Callable[[Text], None]) -> Rewriter:
    """A push that lands meanwhile makes the purge start again from it, so nothing is lost."""
    attempts: list[Rewriter] = []

    def fetch() -> Snapshot:
        engine.run(Request(dry_run=True, selection=NO_DATA))
        return engine.context.vault

    def build(vault: Snapshot) -> Outbox:
        attempts.append(rewritten(engine.context, vault.store, progress, never_left=False))
        identity.count_purge(attempts[-1].outbox, vault)
        return attempts[-1].outbox

    publish(fetch(), build, fetch, "Purge", engine.machine.pause, orphan=True)
    return attempts[-1]


def purge_chat(machine: Machine) -> None:
    with Chat(machine).relay() as relay:
        relay.purge()


def collect_garbage(machine: Machine) -> None:
    """A vault on this machine has no host to do that."""
    if machine.config.has_local_vault:
        Git(machine.config["remote"]).run("gc", "--quiet", "--prune=now")
