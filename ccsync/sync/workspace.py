"""A machine with its vault open: where every command that syncs or looks at the vault begins."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, cast

from ccsync.kinds.all_kinds import KINDS
from ccsync.kinds.context import Context
from ccsync.kinds.plan import NO_DATA, Selection
from ccsync.local import unsent
from ccsync.local.attended_git import git_for
from ccsync.local.audience import Audience
from ccsync.local.machine import Machine
from ccsync.search import place
from ccsync.support import files, system
from ccsync.support.errors import Busy, Failure, Unreachable, explain
from ccsync.support.notices import NEWS, Notice
from ccsync.support.text import Text
from ccsync.sync import upkeep
from ccsync.sync.engine import Engine
from ccsync.sync.last_run import LastRun
from ccsync.sync.request import VAULT, Contact, Report, Request
from ccsync.vault.git.process import PATIENCE
from ccsync.vault.opening import NoVault, open_store
from ccsync.vault.store import Snapshot, Store

if TYPE_CHECKING:
    from ccsync.vault.encrypted.encrypted_store import EncryptedStore

_LOCK_PATIENCE = 900
_PREVIEW_PATIENCE = 15
_held: set[str] = set()
"""The state folders whose lock this process has."""


class Preview(NamedTuple):
    """What a sync would do now."""

    context: Context
    report: Report
    offline: Text | None
    is_waiting_for_sync: bool = False
    """The vault was not asked, because another sync is at work."""


@contextlib.contextmanager
def locked(state_dir: str, audience: Audience, *, needed: bool = True) -> Iterator[bool]:
    """It can be nested. Unless it is `needed`, it soon goes on without the lock, and says so."""
    if state_dir in _held:
        yield True
        return
    files.make_folder(state_dir)
    shared = os.path.join(state_dir, "shared.lock")  # A link, where containers may share Claude Code's folder.
    lock = system.Lock(shared if os.path.islink(shared) else os.path.join(state_dir, "sync.lock"))
    if not lock.acquire(0 if needed else 2):
        if not needed:
            yield False
            return
        audience.progress(Text("Waiting for another sync to end"))
        if not lock.acquire(_LOCK_PATIENCE):
            raise Failure(Busy().text)
    _held.add(state_dir)
    try:
        yield True
    finally:
        _held.remove(state_dir)
        lock.release()


def _take_up_new_history(engine: Engine) -> None:
    """This drops the old objects from the cache, so the engine must not go on with its earlier snapshot."""
    engine.run(Request(selection=NO_DATA).offline())


class Workspace:
    def __init__(self, machine: Machine, audience: Audience) -> None:
        self.machine, self.audience = machine, audience

    def store(self, patience: float = PATIENCE) -> contextlib.closing[Store]:
        machine, config = self.machine, self.machine.config
        if not config.is_set_up:
            return contextlib.closing(cast(Store, NoVault()))
        git = git_for(machine.state("cache", "store.git"), self.audience, patience)
        store = open_store(git, config["remote"], config["branch"], machine.id, config.key_file)
        for kind in KINDS:
            kind.migrate(machine, store)
        return contextlib.closing(store)

    def locked(self) -> contextlib.AbstractContextManager[bool]:
        return locked(self.machine.state_dir, self.audience)

    def sync(self, request: Request) -> Report:
        real = request.connects and not request.dry_run
        with self.locked():
            try:
                with self.store() as store:
                    engine = Engine(self.machine, store, self.audience.progress)
                    report = engine.run(request)
                    if real and report.sent and self.machine.config.key_file and not request.is_hurried:
                        self._shed(engine)
                    if real and self._must_purge_again(engine.context):
                        if request.send:
                            report.notices += self._purge_again(engine)
                        else:
                            report.has_unsent = True
                    if place.exists(self.machine.state_dir):
                        place.keep_only(self.machine.state_dir, engine.context.erasures())
            except (Failure, OSError) as error:
                if real:
                    with contextlib.suppress(OSError):
                        LastRun(self.machine).record_failure(request, explain(error), unsent.cause_of(error))
                raise
            if not request.dry_run:
                LastRun(self.machine).record(request, report, seen=self.audience.present)
                LastRun(self.machine).forget(engine.context.privacy.forgotten)
            if real and (report.sent or report.received):
                upkeep.start_if_due(self.machine)
            if real and os.path.exists(self.machine.unsent_chat):
                from ccsync.chat.service import Chat

                Chat(self.machine).exchange()
        return report

    def sync_if_in_reach(self, request: Request) -> Report | None:
        """A host that refuses the push is in reach, and the user must hear why."""
        try:
            return self.sync(request)
        except Unreachable as error:
            if error.refuses_pushes:
                raise
        return None

    def _must_purge_again(self, context: Context) -> bool:
        """The user agreed to it the first time. One that has failed is left to them, with a reminder at each sync."""
        if context.vault.commit is None or not any(kind.has_lost_a_purge(context) for kind in KINDS):
            return False
        from ccsync.sync import rewriting

        return rewriting.has_whole_vault(self.machine) and not os.path.exists(self.machine.purge_owed)

    def _purge_again(self, engine: Engine) -> list[Notice]:
        from ccsync.sync import rewriting

        notices: list[Notice] = []
        # Chat goes first, since after a kill only the vault's own branch shows that this is still to do.
        with self._leaving_a_failed_purge_to_the_user(notices):
            rewriting.purge_chat(self.machine)
        with self._leaving_a_failed_purge_to_the_user(notices):
            rewriter = rewriting.purge(Engine(self.machine, engine.store), self.audience.progress)
            _take_up_new_history(engine)
            rewriting.collect_garbage(self.machine)
            text = Text("The vault was restored to before a redaction, so its history has been purged again.")
            notices += [Notice(NEWS, VAULT, text), *rewriter.context.plan.notices]
        return notices

    @contextlib.contextmanager
    def _leaving_a_failed_purge_to_the_user(self, notices: list[Notice]) -> Iterator[None]:
        try:
            yield
        except Failure as error:
            if unsent.cause_of(error) is unsent.Cause.OUT_OF_REACH:
                raise
            files.touch(self.machine.purge_owed)
            text = Text("A redacted value is back in the vault. {reason} Then run `ccsync purge`.", reason=error.text)
            notices[:] = [Notice(NEWS, VAULT, text)]

    def _shed(self, engine: Engine) -> None:
        from ccsync.sync import shedding

        if shedding.shed_if_due(engine.context, cast("EncryptedStore", engine.store)):
            _take_up_new_history(engine)

    @contextlib.contextmanager
    def preview(
        self, selection: Selection = NO_DATA, directories: Sequence[str] = (), *, fetch: bool = True
    ) -> Iterator[Preview]:
        """While another sync is at work, it goes by the vault as last seen."""
        fetch = fetch and self.machine.config.is_set_up
        lock = locked(self.machine.state_dir, self.audience, needed=False) if fetch else contextlib.nullcontext(False)
        with lock as may_fetch, self.store(_PREVIEW_PATIENCE) as store:
            engine, offline = Engine(self.machine, store, self.audience.progress), None
            contact = Contact.FETCH if may_fetch else Contact.NONE
            request = Request(dry_run=True, contact=contact, directories=directories, selection=selection)
            try:
                report = engine.run(request)
            except Unreachable as error:
                report, offline = engine.run(request._replace(contact=Contact.NONE)), error.text
            if may_fetch and not offline:
                with contextlib.suppress(Failure, OSError):
                    LastRun(self.machine).note_answer()
            yield Preview(engine.context, report, offline, fetch and not may_fetch)

    @contextlib.contextmanager
    def as_last_seen(self) -> Iterator[Context]:
        """The vault with no lock and no connection. Before `init` it is empty."""
        with self.store() as store:
            yield Context(self.machine, Snapshot(store, store.cached()))
