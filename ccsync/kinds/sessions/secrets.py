"""What must be masked in a session besides what the detectors find there."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator

from ccsync.claude import facts, memory_index
from ccsync.claude.folder import TRANSCRIPT
from ccsync.kinds.sessions import side_files
from ccsync.kinds.sessions.pair import Pair
from ccsync.kinds.sessions.side_files import SideFiles
from ccsync.kinds.sessions.translator import is_text
from ccsync.local.machine import Machine
from ccsync.privacy.masking import telling
from ccsync.projects import checkout
from ccsync.support import files
from ccsync.support.errors import ItemFailure

_SHORTEST_LINE = 12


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


def local_memory(machine: Machine, folders: Iterable[str]) -> Iterator[str]:
    """The lines of the facts with `scope: local`, and their lines in the index, which each session is shown."""
    for folder in map(machine.on_disk, folders):
        found = (
            os.path.join(inner, name) for inner, _, names in os.walk(folder) for name in names if name.endswith(".md")
        )
        texts = {os.path.relpath(path, folder).replace(os.sep, "/"): _text(path) for path in found}
        local = {name: text for name, text in texts.items() if name != memory_index.NAME and facts.is_local(text)}
        entries = memory_index.parse(texts.get(memory_index.NAME, ""), local.__contains__).entries if local else {}
        lines = [
            line.strip()
            for text in (*local.values(), *(each.line for each in entries.values()))
            for line in text.splitlines()
        ]
        yield from (
            line
            for line in lines
            if len(line) >= _SHORTEST_LINE and not line.startswith(("scope", "type:", "node_type"))
        )


def _text(path: str) -> str:
    return files.read(path).decode("utf-8-sig", "replace")
