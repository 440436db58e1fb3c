"""Whether the index is out of date, learned without git."""

from __future__ import annotations

import functools
import marshal
import os

from ccsync.support import files
from ccsync.support.aside import Aside

_OF_THE_VAULT = ("refs/vault/tip", "packed-refs", "chain.json")


class Stamps:
    """Stamping every transcript takes as long as a search does, so another core begins with it at once."""

    def __init__(self, state_dir: str, projects_folder: str) -> None:
        own = [os.path.join("cache", "store.git", name) for name in _OF_THE_VAULT]
        self.vault = str([files.stamp(os.path.join(state_dir, name)) for name in (*own, "projects.json")])
        """Changes with the vault as last seen, and with the bindings."""
        self._aside = Aside(_of_transcripts)
        self._aside.begin(projects_folder, is_last=True)

    @functools.cached_property
    def files(self) -> str:
        return str(self._aside.result())

    def close(self) -> None:
        self._aside.close()


def _of_transcripts(projects_folder: str) -> str:
    import zlib

    stamps: list[object] = []
    for folder in files.entries(projects_folder):
        try:
            found = [(each.name, each.stat()) for each in files.entries(folder.path) if each.name.endswith(".jsonl")]
        except OSError:
            found = []
        stamps += folder.name, [(name, status.st_size, status.st_mtime_ns) for name, status in found]
    data = marshal.dumps(stamps, 2)
    return f"{zlib.crc32(data)} {zlib.adler32(data)}"
