"""Recognising an ignored folder after it was renamed or moved."""

from __future__ import annotations

import contextlib
import os

from ccsync.support import files, system
from ccsync.support.files import Json

_SAMPLE = 6


def _identity(folder: str) -> str:
    with contextlib.suppress(OSError, ValueError):
        return system.folder_identity(folder) or folder
    return ""


def _fact(folder: str, name: str) -> list[int]:
    with contextlib.suppress(OSError):
        size, modified = files.stamp(os.path.join(folder, name))
        return [size, modified // 1000]
    return []


def describe(folder: str) -> dict[str, Json]:
    """The folder by its identity on the disk. A move to another disk changes that, but not its oldest files."""
    names = []
    for prefix in ("", ".git/"):
        with contextlib.suppress(OSError):
            names += [prefix + entry.name for entry in files.entries(os.path.join(folder, prefix)) if entry.is_file()]
    facts = {name: fact for name in names if (fact := _fact(folder, name))}
    oldest = sorted(facts, key=lambda name: (facts[name][1], name))[:_SAMPLE]
    identity = _identity(folder)
    return {identity: {"path": folder, "files": {name: facts[name] for name in oldest}}} if identity else {}


def recognise(folder: str, known: dict[str, Json]) -> str | None:
    """The identity of the known folder that this one is."""
    if known and (identity := _identity(folder)) in known:
        return identity
    for identity, about in known.items():
        alike = [name for name, fact in about.get("files", {}).items() if _fact(folder, name) == fact]
        if alike and 2 * len(alike) >= len(about["files"]) and _identity(about.get("path", "")) != identity:
            return identity
    return None
