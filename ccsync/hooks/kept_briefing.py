"""What the last new session in a folder was told. One that does not ask the vault is told the same.

A briefing is kept only if it had nothing for the user and no other machine was in use, and it holds only until one of
the files changes from which it was made.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable

from ccsync.hooks.surroundings import Surroundings
from ccsync.local import switches
from ccsync.rules import paths
from ccsync.support import files, system
from ccsync.support.state import StateFile

_FILE = StateFile("cache/briefings.json", {"circumstances": str, "by_folder": {str: (str, str)}})


def _stamps(places: Iterable[str]) -> str:
    return repr([files.stamp(path) for path in places])


def circumstances(here: Surroundings, directory: str) -> tuple[str, str]:
    """Returns those of the machine, and those of the folder: it can become a checkout, or get another remote."""
    sources = ("config.json", "projects.json", "private-list-copy.json", "cache/outcome.json")
    of_machine = [*(here.state(*name.split("/")) for name in sources), switches.last_foreign_push(here.state_dir)]
    marks = [os.path.join(folder, ".git") for folder in paths.ancestors(system.OS, directory)]
    of_folder = (mark if os.path.isfile(mark) else os.path.join(mark, "config") for mark in marks)
    return _stamps(of_machine), _stamps(of_folder)


def _by_folder(here: Surroundings, of_machine: str) -> dict[str, tuple[str, str]]:
    saved = _FILE.load(_FILE.path(here.state_dir))
    return dict(saved.get("by_folder", {})) if saved.get("circumstances") == of_machine else {}


def recall(here: Surroundings, directory: str) -> str:
    with contextlib.suppress(OSError, ValueError):
        of_machine, of_folder = circumstances(here, directory)
        kept_for, for_model = _by_folder(here, of_machine).get(directory, ("", ""))
        return for_model if kept_for == of_folder else ""
    return ""


def keep(here: Surroundings, directory: str, for_model: str, made_in: tuple[str, str]) -> None:
    """`made_in` are the circumstances from before anything was read for it."""
    of_machine, of_folder = made_in
    by_folder = {**_by_folder(here, of_machine), directory: (of_folder, for_model)}
    _FILE.save(_FILE.path(here.state_dir), {"circumstances": of_machine, "by_folder": by_folder})
