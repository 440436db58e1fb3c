"""The records of machines and projects. No kind owns them, and they go along with any commit."""

from __future__ import annotations

from collections.abc import Iterable

from ccsync.kinds.all_kinds import KINDS
from ccsync.kinds.context import Context
from ccsync.kinds.kind import Kind
from ccsync.kinds.rewriter import Rewriter
from ccsync.local.ledger import IGNORED
from ccsync.projects import sightings
from ccsync.support.files import Json
from ccsync.vault.store import Snapshot


class Bookkeeping(Kind):
    name, folders = "machine", ("machines", "projects", "project-map", sightings.FOLDER)

    def wanted(self, context: Context, before: Snapshot) -> Iterable[str]:
        return [sightings.FOLDER]

    def remask(self, rewriter: Rewriter) -> None:
        """This machine's map is sent again, without the projects that are left out."""
        records = (name for name in rewriter.context.vault.list("projects") if rewriter.leaves_out(name[:-5]))
        gone = [f"projects/{name}" for name in records]
        own_map = [f"project-map/{rewriter.context.machine.id}.json"] if rewriter.never_left else []
        rewriter.remask_files(self.folders, dict.fromkeys(gone + own_map))


def changed(context: Context) -> dict[str, Json]:
    return {**context.projects.changes(), **context.own_record.changes(context.vault)}


def due(context: Context) -> dict[str, Json]:
    """A record that differs from the vault's only by a secret would be sent for ever."""
    policy, records = context.policy, changed(context)
    if records and policy.faults:
        return {}
    differing = {path: new for path, new in records.items() if context.vault.hint(path) != policy.masked_json(new)}
    shared, last_sent = shared_sessions(context), context.own_record.claims
    corrections = sightings.corrections(context.machine, context.vault, shared, last_sent)
    return differing if corrections and policy.faults else {**differing, **corrections}


def shared_sessions(context: Context) -> list[str]:
    """Returns those that wait for their user here, and are open on another machine too. None of them is ignored."""

    def is_ignored(session: str) -> bool:
        settled = context.ledger.settled.get(session)
        return session in context.privacy.sessions or bool(settled and settled.project == IGNORED)

    both = sightings.open_elsewhere(context.machine, context.vault)
    return [each for each in both if each in context.machine.listening_sessions() and not is_ignored(each)]


def all_parts() -> list[Kind]:
    """Everything that the vault holds."""
    return [*KINDS, Bookkeeping()]
