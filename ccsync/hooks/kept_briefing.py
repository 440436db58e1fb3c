"""What the last new session in a folder was told. One that does not ask the vault is told the same.

A briefing is kept only if it had nothing for the user and no other machine was in use, and it holds only until one of
the files changes from which it was made.
"""

from __future__ import annotations

from ccsync.hooks.surroundings import Surroundings
from ccsync.local import switches
from ccsync.support import files
from ccsync.support.state import StateFile

_FILE = StateFile("cache/briefings.json", {"circumstances": str, "by_folder": {str: str}})


def circumstances(here: Surroundings) -> str:
    sources = ("config.json", "projects.json", "private-list-copy.json", "cache/outcome.json")
    paths = [*(here.state(*name.split("/")) for name in sources), switches.last_foreign_push(here.state_dir)]
    return repr([files.stamp(path) for path in paths])


def _by_folder(here: Surroundings, made_in: str) -> dict[str, str]:
    saved = _FILE.load(_FILE.path(here.state_dir))
    return dict(saved.get("by_folder", {})) if saved.get("circumstances") == made_in else {}


def recall(here: Surroundings, directory: str) -> str | None:
    return _by_folder(here, circumstances(here)).get(directory)


def keep(here: Surroundings, directory: str, for_model: str, made_in: str) -> None:
    """`made_in` are the circumstances from before anything was read for it."""
    by_folder = {**_by_folder(here, made_in), directory: for_model}
    _FILE.save(_FILE.path(here.state_dir), {"circumstances": made_in, "by_folder": by_folder})
