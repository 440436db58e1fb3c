"""The facts with `scope: local`. The client shows them to a session, and they must not leave inside it."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Callable, Iterable, Iterator

from ccsync.claude import facts, memory_index
from ccsync.local.machine import Machine
from ccsync.privacy.masking.masks import Masker
from ccsync.rules import paths
from ccsync.support import files

_SHORTEST_LINE, _MOST_FOLDERS = 12, 100
_COMMON_FIELDS = ("scope", "type:", "node_type")


class LocalFacts:
    """Those in these memory folders. A fact that a session which `stays` has made counts as one."""

    def __init__(self, machine: Machine, folders: Iterable[str], stays: Callable[[str], bool]) -> None:
        self._machine, self._stays = machine, stays
        self._by_folder = {folder: found for folder in folders if (found := self._local_in(machine.on_disk(folder)))}

    def paths(self) -> Iterator[str]:
        """With the index, which has a line for each."""
        for folder, local in self._by_folder.items():
            yield from (paths.join(self._machine.os, folder, name) for name in (*local, memory_index.NAME))

    def masker(self) -> Masker:
        """It masks their lines, and their lines in the index."""
        texts: list[str] = []
        for folder, local in self._by_folder.items():
            index = _text(os.path.join(self._machine.on_disk(folder), memory_index.NAME))
            texts += (
                *local.values(),
                *(each.line for each in memory_index.parse(index, local.__contains__).entries.values()),
            )
        lines = (line.strip() for text in texts for line in text.splitlines())
        return Masker(
            (line for line in lines if len(line) >= _SHORTEST_LINE and not line.startswith(_COMMON_FIELDS)),
            detects=False,
        )

    def _local_in(self, folder: str) -> dict[str, str]:
        walked = itertools.islice(os.walk(folder), _MOST_FOLDERS)
        found = (os.path.join(inner, name) for inner, _, names in walked for name in names if name.endswith(".md"))
        texts = {os.path.relpath(path, folder).replace(os.sep, "/"): _text(path) for path in found}
        texts.pop(memory_index.NAME, None)
        return {name: text for name, text in texts.items() if facts.is_local(text) or self._stays(facts.origin(text))}


def _text(path: str) -> str:
    with contextlib.suppress(OSError):
        return files.read(path).decode("utf-8-sig", "replace") if os.path.isfile(path) else ""
    return ""
