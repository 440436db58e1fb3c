"""Whether the index is out of date, learned without git."""

from __future__ import annotations

import os

from ccsync.rules import names
from ccsync.support import files

_OF_THE_VAULT = ("refs/vault/tip", "packed-refs", "chain.json")


class Stamps:
    def __init__(self, state_dir: str, projects_folder: str) -> None:
        own = [os.path.join("cache", "store.git", name) for name in _OF_THE_VAULT]
        self.vault = str([files.stamp(os.path.join(state_dir, name)) for name in (*own, "projects.json")])
        """Changes with the vault as last seen, and with the bindings."""
        self.files = names.digest(map(_of_transcripts, files.entries(projects_folder)))


def _of_transcripts(folder: os.DirEntry[str]) -> str:
    try:
        found = [(each.name, each.stat()) for each in files.entries(folder.path) if each.name.endswith(".jsonl")]
    except OSError:
        found = []
    return ascii([folder.name, [(name, status.st_size, status.st_mtime_ns) for name, status in found]])
