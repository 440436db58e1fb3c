"""A machine with its vault open: where every command that syncs or looks at the vault begins."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import NamedTuple, cast

from ccsync.kinds.plan import EVERYTHING, NO_DATA, Selection
from ccsync.kinds.sessions.pair import SessionContext
from ccsync.kinds.setup import given_scopes
from ccsync.local.audience import Audience, git_for
from ccsync.local.backups import Backups
from ccsync.local.ledger import Ledger
from ccsync.local.machine import Machine
from ccsync.projects.machines import OwnRecord
from ccsync.support import files, system
from ccsync.support.errors import Failure, Unreachable, explain
from ccsync.support.text import Text
from ccsync.sync import upkeep
from ccsync.sync.engine import Engine, Report, Request
from ccsync.sync.last_run import LastRun
from ccsync.vault.opening import open_store
from ccsync.vault.store import Snapshot, Store

_LOCK_PATIENCE = 900
_PREVIEW_PATIENCE = 15


class Preview(NamedTuple):
    """What a sync would do now."""

    context: SessionContext
    report: Report
    offline: Text | None


@contextlib.contextmanager
def locked(state_dir: str, audience: Audience) -> Iterator[None]:
    files.make_folder(state_dir)
    lock = system.Lock(system.sync_lock(state_dir))
    if not lock.acquire():
        audience.progress(Text("Waiting for another sync to end"))
        if not lock.acquire(_LOCK_PATIENCE):
            raise Failure(Text("Another sync has been running for a long time. Try again when it has ended."))
    try:
        yield
    finally:
        lock.release()


class Workspace:
    def __init__(self, machine: Machine, audience: Audience) -> None:
        self.machine, self._audience = machine, audience

    def store(self, patience: float = 60) -> contextlib.closing[Store]:
        machine, config = self.machine, self.machine.config
        git = git_for(machine.state("cache", "store.git"), self._audience, patience)
        store = open_store(git, config["remote"], config["branch"], machine.id, config.key_file)
        given_scopes.carry_over(machine, store)
        return contextlib.closing(store)

    def locked(self) -> contextlib.AbstractContextManager[None]:
        return locked(self.machine.state_dir, self._audience)

    def sync(self, request: Request) -> Report:
        with self.locked():
            return self.sync_while_locked(request)

    def sync_while_locked(self, request: Request) -> Report:
        real = request.fetch and not request.dry_run
        try:
            with self.store() as store:
                report = Engine(self.machine, store, self._audience.progress).run(request)
        except (Failure, OSError) as error:
            if real:
                with contextlib.suppress(OSError):
                    LastRun(self.machine).record_failure(request, explain(error))
            raise
        if not request.dry_run:
            LastRun(self.machine).record(request, report, seen=self._audience.present)
        if real and (report.sent or report.received):
            upkeep.start_if_due(self.machine)
        if real and os.path.exists(self.machine.unsent_chat):
            from ccsync.chat.service import Chat

            Chat(self.machine).exchange()
        return report

    @contextlib.contextmanager
    def preview(
        self, directories: list[str], selection: Selection = EVERYTHING, *, fetch: bool = True
    ) -> Iterator[Preview]:
        """While another sync is at work, it goes by the vault as last seen."""
        lock = system.Lock(system.sync_lock(self.machine.state_dir))
        try:
            with self.preview_while_locked(directories, selection, fetch=fetch and lock.acquire(2)) as preview:
                yield preview
        finally:
            lock.release()

    @contextlib.contextmanager
    def preview_while_locked(
        self, directories: list[str], selection: Selection = EVERYTHING, *, fetch: bool = True
    ) -> Iterator[Preview]:
        request, offline = Request(dry_run=True, fetch=fetch, directories=directories, selection=selection), None
        with self.store(_PREVIEW_PATIENCE) as store:
            engine = Engine(self.machine, store, self._audience.progress)
            try:
                report = engine.run(request)
            except Unreachable as error:
                report, offline = engine.run(request._replace(fetch=False)), error.text
            yield Preview(engine.context, report, offline)

    @contextlib.contextmanager
    def as_last_seen(self) -> Iterator[SessionContext]:
        """The vault as last seen, with no lock and no connection. Before `init` it is empty."""
        machine = self.machine
        with contextlib.ExitStack() as stack:
            store = stack.enter_context(self.store()) if "remote" in machine.config.values else None
            vault = Snapshot(cast(Store, store), store.cached() if store else None)
            backups = Backups(machine.state("backups"))
            yield SessionContext(machine, vault, NO_DATA, backups, Ledger(machine), OwnRecord(machine))
