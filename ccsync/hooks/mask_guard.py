"""A conversation from another machine has masks where it had secrets. The model must not take them for the text."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Iterator

from ccsync.hooks.surroundings import Surroundings
from ccsync.privacy.masking.refilling import MASK, SIGN
from ccsync.support import files
from ccsync.support.errors import Failure
from ccsync.support.files import Json
from ccsync.support.shapes import items, mapping

_EXPLANATION = (
    "ccsync: this conversation came from another machine, and text of the form {{SECRET:…}} in it is a mask that "
    "stands for a secret. The files hold the real values. Read a file again before you rewrite it, and never copy a "
    "mask into a file or a command."
)
_WRITTEN_FIELDS = ("content", "new_string", "new_source", "command")


def explanation(here: Surroundings, session: str, transcript: str) -> str:
    """For the model, if it will see a mask."""
    has_masks = any(re.search(MASK, line) for line in _lines_with_masks(transcript))
    return _EXPLANATION if has_masks and _has_arrived(here, session) else ""


def refusal(here: Surroundings, payload: Json) -> str:
    """Why a tool must not run, or nothing. A file that has the mask already may keep it."""
    given = mapping(payload.get("tool_input"))
    parts = (given, *map(mapping, items(given.get("edits"))))
    masks = _masks_in(json.dumps([part.get(field) for part in parts for field in _WRITTEN_FIELDS]).encode())
    path = str(given.get("file_path") or given.get("notebook_path") or "")
    if masks and os.path.isfile(path):
        with contextlib.suppress(OSError):
            masks -= _masks_in(files.read(path))
    transcript, this_call = str(payload.get("transcript_path")), json.dumps(payload.get("tool_use_id", "?")).encode()
    history = (line for log in _logs(transcript) for line in _lines_with_masks(log) if this_call not in line)
    copied = next((found for line in history if (found := masks & _masks_in(line))), None) if masks else None
    if not (copied and _has_arrived(here, str(payload.get("session_id")))):
        return ""
    return (
        f"ccsync: {min(copied).decode()} is a mask from this conversation's history, and not the real value. "
        "Read the file again to see what it holds here, and then repeat this without the mask."
    )


def _masks_in(data: bytes) -> set[bytes]:
    return {found[0] for found in re.finditer(MASK, data)}


def _logs(transcript: str) -> Iterator[str]:
    """With its subagents' logs and its long tool results."""
    yield transcript
    for folder, _, names in os.walk(transcript.removesuffix(".jsonl")):
        yield from (os.path.join(folder, name) for name in names)


def _lines_with_masks(path: str) -> Iterator[bytes]:
    with contextlib.suppress(OSError, ValueError), open(path, "rb", buffering=files.BLOCK) as file:
        yield from (line for line in file if SIGN in line)


def _has_arrived(here: Surroundings, session: str) -> bool:
    """Whether a pull wrote to it, or to the conversation that it is a fork of. Otherwise its masks are mere text."""
    from ccsync.kinds.sessions import relatives
    from ccsync.kinds.sessions.inventory import local_copies
    from ccsync.local import migrating
    from ccsync.local.bases import Bases

    with contextlib.suppress(Failure, OSError):
        machine = here.machine()
        migrating.migrate(machine)
        bases, copies = Bases(here.state_dir), local_copies(machine)
        if bases.of(session).has_arrived:
            return True
        first = relatives.first_uuid(machine, copies[session]) if session in copies else ""
        pulled = (each for name, each in copies.items() if first and bases.of(name).has_arrived)
        return any(relatives.first_uuid(machine, each) == first for each in pulled)
    return False
