"""The facts with `scope: local`. The client shows them to a session, and they must not leave inside it."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Iterable, Iterator

from ccsync.claude import facts, memory_index
from ccsync.local.machine import Machine
from ccsync.privacy.masking.masks import Masker
from ccsync.rules import paths
from ccsync.support import files

_SHORTEST_LINE, _MOST_FOLDERS = 12, 100


def paths_in(machine: Machine, folders: Iterable[str]) -> Iterator[str]:
    """With the index, which has a line for each."""
    for folder in folders:
        local = _local_in(machine.on_disk(folder))
        yield from (paths.join(machine.os, folder, name) for name in (*local, memory_index.NAME) if local)


def masker(machine: Machine, folders: Iterable[str]) -> Masker:
    """It masks their lines, and their lines in the index."""
    texts: list[str] = []
    for folder in map(machine.on_disk, folders):
        if local := _local_in(folder):
            entries = memory_index.parse(_text(os.path.join(folder, memory_index.NAME)), local.__contains__).entries
            texts += (*local.values(), *(each.line for each in entries.values()))
    lines = (line.strip() for text in texts for line in text.splitlines())
    telling = (
        line for line in lines if len(line) >= _SHORTEST_LINE and not line.startswith(("scope", "type:", "node_type"))
    )
    return Masker(telling, detects=False)


def _local_in(folder: str) -> dict[str, str]:
    walked = itertools.islice(os.walk(folder), _MOST_FOLDERS)
    found = (os.path.join(inner, name) for inner, _, names in walked for name in names if name.endswith(".md"))
    texts = {os.path.relpath(path, folder).replace(os.sep, "/"): _text(path) for path in found}
    return {name: text for name, text in texts.items() if name != memory_index.NAME and facts.is_local(text)}


def _text(path: str) -> str:
    with contextlib.suppress(OSError):
        return files.read(path).decode("utf-8-sig", "replace") if os.path.isfile(path) else ""
    return ""
