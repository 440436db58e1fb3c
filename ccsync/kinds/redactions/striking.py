"""Finding a redacted value in this machine's files, and striking it out. No backup is kept: that is the point."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence

from ccsync.claude import setup_files
from ccsync.claude.folder import CHECKPOINTS, PLANS, TASKS
from ccsync.claude.records import parse
from ccsync.claude.transcript import LINE_LIMIT
from ccsync.local.machine import Machine
from ccsync.privacy import known_secrets
from ccsync.privacy.masking import redacted
from ccsync.privacy.masking.masks import Masker
from ccsync.privacy.masking.redacted import Print
from ccsync.support import files, system

_RECORDS = (
    "projects", CHECKPOINTS, TASKS, PLANS, "history.jsonl", "paste-cache", "agent-memory", "todos", "shell-snapshots",
    "session-env", "debug",
)  # fmt: skip
_OWN = (
    "backups",
    "chat",
    "memory",
    "footprints",
    "synced/entries",
    "synced/memory",
    "synced/sessions",
    "cache/outcome.json",
    "open",
    "set-aside/work",
)
_SET_UP = (*setup_files.DEFAULT, "settings.json")


def _below(root: str, names: Sequence[str]) -> Iterator[str]:
    for top in (system.long_path(os.path.join(root, *name.split("/"))) for name in names):
        if os.path.isfile(top):
            yield top
        for folder, _, found in os.walk(top):
            paths = (os.path.join(folder, name) for name in sorted(found))
            yield from (path for path in paths if os.path.isfile(path) and not os.path.islink(path))


def _spans(path: str, prints: Sequence[Print]) -> list[tuple[int, int]]:
    """Blocks overlap by the longest form of the value."""
    found, tail, offset, overlap = set[tuple[int, int]](), b"", 0, max(each.length for each in prints)
    with contextlib.suppress(FileNotFoundError):
        for block in files.blocks(path):
            data = tail + block
            found.update((offset + start, offset + end) for start, end in redacted.spans(data, prints))
            tail = data[-overlap:]
            offset += len(data) - len(tail)
    return sorted(found)


def records(machine: Machine) -> Iterator[str]:
    """The files that merely record what was said."""
    yield from _below(machine.claude.root, _RECORDS)
    yield from _below(machine.state_dir, _OWN)


def set_up(machine: Machine) -> Iterator[str]:
    """The files that may need the value, and so are only named."""
    yield from _below(machine.claude.root, _SET_UP)
    yield from filter(os.path.isfile, (machine.claude.state_file, known_secrets.given_path(machine)))


def count(path: str, prints: Sequence[Print]) -> int:
    return len(_spans(path, prints))


def strike(machine: Machine, path: str, prints: Sequence[Print]) -> bool:
    """Returns whether the file held the value. Of a record only the text changes, so that it can still be read."""
    stamp, masker = files.stamp(path), Masker(prints=prints, detects=False)
    if not count(path, prints):
        return False
    if path.startswith(system.long_path(os.path.join(machine.claude.root, CHECKPOINTS))):
        files.remove(path)  # A rewind would write the mask into the user's project.
    elif path.endswith((".md", ".txt", ".json")):
        data = files.read(path)
        masked, _ = masker.mask(data, in_json=False)
        if parse(data) and not parse(masked):
            masked, _ = masker.mask(data, in_json=True)
        files.write(os.path.realpath(path), [masked], expect=stamp, modified=stamp[1] / 1e9)
    else:
        # A client may be adding to it, and offsets into it are remembered.
        files.overwrite(path, list(_in_text(path, masker)), b"*")
    return True


def _in_text(path: str, masker: Masker) -> Iterator[tuple[int, int]]:
    with open(path, "rb") as file:
        while lines := file.read(files.BLOCK) + file.readline(LINE_LIMIT):
            offset = file.tell() - len(lines)
            yield from ((offset + start, offset + end) for start, end, _ in masker.find(lines, in_json=True))
