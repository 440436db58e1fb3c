"""The steps of a move. Each plans from what is there now, so any of them can be run again."""

from __future__ import annotations

from functools import partial

from ccsync.classic import facts, installation
from ccsync.classic.naming import Naming
from ccsync.classic.old_vault import OldVault
from ccsync.classic.sessions import OldSessions
from ccsync.classic.tools import OldSetup
from ccsync.classic.withheld import Withheld
from ccsync.kinds.context import Context
from ccsync.kinds.plan import Receive
from ccsync.kinds.sessions.inventory import local_copies
from ccsync.kinds.sessions.pair import KIND
from ccsync.support.notices import Item
from ccsync.support.text import Text


def detach(root: str, context: Context) -> None:
    """What must be done before any sync."""
    old = OldVault(root, context.plan)
    naming = Naming(context, old)
    installation.plan(context, naming)
    OldSetup(context, old, naming).plan_scopes()


def forget(root: str, context: Context) -> None:
    withheld = Withheld(context.machine, OldVault(root, context.plan))
    withheld.add_to(context.privacy)
    copies = local_copies(context.machine, context.plan)
    for session in sorted(withheld.forgotten - context.privacy.forgotten.keys()):
        kept = context.privacy.sessions[session].get("kept")
        doomed = [context.machine.claude.transcript(copy).path for copy in copies.get(session, ()) if not kept]
        what = Text("forgotten, so deleted here") if doomed else Text("forgotten")
        apply = partial(_forget, context, session, doomed, keeps=bool(kept and session in copies))
        context.plan.receives.append(Receive(Item(KIND, session), what, apply))
        context.privacy.forgotten[session] = {}


def _forget(context: Context, session: str, doomed: list[str], *, keeps: bool) -> None:
    # The old vault is only input, so what it has deleted here can be had back.
    for path in doomed:
        context.backups.keep_file(path, {"kind": KIND, "item": session, "set_aside": True})
    with context.privacy.editing():
        context.privacy.forgotten[session] = {}
        if not keeps:
            context.privacy.sessions.pop(session, None)


def introduce(root: str, context: Context) -> None:
    """An errand. Scopes can name a machine only once the vault knows it."""
    old = OldVault(root, context.plan)
    naming = Naming(context, old)
    naming.plan_records()
    OldSetup(context, old, naming).plan_servers()


def carry(root: str, context: Context) -> None:
    old = OldVault(root, context.plan)
    naming = Naming(context, old)
    OldSessions(context, old, naming).plan()
    facts.plan(context, old, naming)
    setup = OldSetup(context, old, naming)
    for part in (setup.plan_files, setup.plan_settings, setup.tell_of_the_rest):
        with context.plan.isolating(Item("tools", "")):
            part()
