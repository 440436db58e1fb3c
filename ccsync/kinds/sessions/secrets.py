"""Learning the secrets that a session holds, or that lie beside it."""

from __future__ import annotations

import contextlib

from ccsync.claude.folder import TRANSCRIPT
from ccsync.kinds.sessions import side_files
from ccsync.kinds.sessions.pair import Pair
from ccsync.kinds.sessions.side_files import SideFiles
from ccsync.kinds.sessions.translator import is_text
from ccsync.privacy.masking import telling
from ccsync.projects import checkout
from ccsync.support import files
from ccsync.support.errors import ItemFailure


def learn(pair: Pair, side: SideFiles) -> None:
    """Before anything is packed, since a value may stand bare in one place and be recognised only in a later one."""
    context, machine = pair.context, pair.machine
    if machine.config["masking"] == "off":
        return
    directory = pair.projects.directory(pair.placement.place)
    around = checkout.around(machine, directory)
    folders = {machine.on_disk(each) for each in (directory, around.root if around else directory)}
    with contextlib.suppress(OSError):
        context.learned.note_env_files(
            each.path for folder in folders for each in files.entries(folder) if telling.ENV_FILE.fullmatch(each.name)
        )
    context.learned.note_env_files(map(machine.on_disk, filter(telling.ENV_FILE.fullmatch, pair.footprint.staying)))
    starts = {name: gap.start for name, gap in {TRANSCRIPT: pair.gap, **side.logs}.items() if gap.has_unsent}
    for name, start in {**dict.fromkeys(filter(is_text, side.outgoing), 0), **starts}.items():
        if (place := (pair.path(name), pair.stamps.get(name))) not in context.searched:
            context.searched.add(place)
            with contextlib.suppress(ItemFailure, OSError):  # Sending it meets the same trouble, and names it.
                for data in side_files.chunks(pair, name, start):
                    context.policy.learn_from(data)
