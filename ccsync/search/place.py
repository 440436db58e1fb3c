"""Where the index lies. A sync needs no more of it than this, to delete it once it holds what must be gone."""

from __future__ import annotations

import contextlib
import os

from ccsync.support import files


def folder(state_dir: str) -> str:
    return os.path.join(state_dir, "cache", "search")


def exists(state_dir: str) -> bool:
    return bool(files.entries(folder(state_dir)))


def keep_only(state_dir: str, name: str) -> None:
    """SQLite cannot be made to leave no trace of a row, so the whole file goes."""
    for entry in files.entries(folder(state_dir)):
        if not entry.name.startswith(name):
            with contextlib.suppress(
                PermissionError
            ):  # On Windows a search may have it open. The next run tries again.
                files.remove(entry.path)
