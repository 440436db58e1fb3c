"""Leaving one vault for another."""

from __future__ import annotations

import contextlib
import os

from ccsync.kinds.plan import Selection
from ccsync.kinds.setup import given_scopes
from ccsync.local.audience import Audience
from ccsync.local.machine import Machine
from ccsync.privacy.policy import Outbox
from ccsync.rules import remotes
from ccsync.support import files
from ccsync.support.errors import Failure
from ccsync.support.notices import PROBLEM
from ccsync.support.text import Text
from ccsync.sync.request import Request
from ccsync.sync.rewriting import require_whole, rewritten
from ccsync.sync.workspace import Workspace
from ccsync.vault import identity
from ccsync.vault.publishing import publish
from ccsync.vault.store import Snapshot, Store


def copy_vault(machine: Machine, new: Store, url: str, audience: Audience) -> None:
    """The old vault may hold sessions that no machine has any more, so all of it goes to the new address."""
    never_left = machine.config.has_local_vault
    require_whole(machine)

    def build(_: Snapshot) -> Outbox:
        outbox = rewritten(context, new, audience.progress, never_left=never_left).outbox
        if never_left and (problems := [each for each in context.plan.notices if each.level == PROBLEM]):
            raise Failure(problems[0].sentence())
        outbox.copy_from(context.vault)
        return outbox

    def give_up() -> Snapshot:
        text = Text(
            "Something else is writing to {url}, so the vault stays where it was. Run `ccsync init` again.",
            url=remotes.without_password(url),
        )
        raise Failure(text)

    with Workspace(machine, audience).preview() as preview:
        context = preview.context
        publish(Snapshot(new, None), build, give_up, f"Move the vault, from {machine.id}", machine.pause)


def may_be_last_copy(machine: Machine, audience: Audience) -> bool:
    """Whether this machine has a copy of a vault that no longer answers at its address."""
    if not os.path.isdir(machine.state("cache", "store.git")):
        return False
    with contextlib.suppress(Failure), Workspace(machine, audience).preview() as preview:
        return bool(preview.offline) or identity.vault_id(preview.context.vault) != machine.config["vault"]
    return True


def last_copy_note(path: str) -> Text:
    return Text(
        "The vault did not answer, so this machine's copy may be the last. It stays in {path} until you delete it.",
        path=path,
    )


def leave_vault(machine: Machine, audience: Audience) -> None:
    """Project keys mean other things in another vault, so they are found afresh."""
    if machine.config.has_local_vault:
        Workspace(machine, audience).sync(Request(send=False, selection=Selection(restore=True)))
    with Workspace(machine, audience).as_last_seen() as context:
        given_scopes.leave_vault(context)
        context.policy.follow_folders(context.projects.bindings.checkouts)
    files.remove_tree(machine.state("cache", "ledger"))
    files.remove_tree(machine.state("synced"))
    files.remove(machine.state("projects.json"))
