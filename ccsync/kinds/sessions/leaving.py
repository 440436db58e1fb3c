"""Taking a session off a machine that its project is no longer for."""

from __future__ import annotations

from functools import partial

from ccsync.claude import history
from ccsync.claude.folder import TRANSCRIPT
from ccsync.kinds.plan import Effect, Receive
from ccsync.kinds.sessions.pair import Pair
from ccsync.kinds.sessions.side_files import SideFiles
from ccsync.support import files
from ccsync.support.errors import ChangedMeanwhile
from ccsync.support.notices import WAITING
from ccsync.support.text import Text


def plan(pair: Pair) -> bool:
    """Only if all of it came from other machines and is in the vault. Returns whether it goes, now or once closed."""
    me, log = pair.machine.id, pair.stored.log()
    if pair.diverged or pair.gap.has_unsent or pair.summary.launched_on == me or SideFiles(pair).to_send:
        return False
    if any(log.read(part).machine == me for part in log.parts_after(0)):
        return False
    if pair.is_open():
        pair.context.plan.tell(WAITING, pair.item, Text("It is for other machines, and goes when it closes."))
    else:
        what = Text("removed: it is for other machines")
        pair.context.plan.receives.append(
            Receive(pair.item._replace(title=""), what, partial(_remove, pair), Effect.MOVES, deletes=True)
        )
    return True


def _remove(pair: Pair) -> None:
    claude = pair.machine.claude
    if pair.is_open(look_again=True) or files.stamp(pair.local.path) != pair.stamps[TRANSCRIPT]:
        raise ChangedMeanwhile(pair.local.path)
    history.drop(claude.root, pair.id.__eq__)
    for name in pair.side_names():
        files.remove(pair.path(name))
    for folder in claude.session_folders([pair.slug], pair.id):
        files.remove_tree(folder)
    pair.context.drop_session(pair.id)  # Or it would count as deleted here, and not come back with its project.
    files.remove(pair.local.path, expect=pair.stamps[TRANSCRIPT])
