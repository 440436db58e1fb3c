"""The files in a checkout by which Claude Code is set up there, and what each of them puts into effect."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from ccsync.claude import setting_keys, setup_files
from ccsync.claude.setting_keys import Path
from ccsync.claude.setting_nodes import nodes_of
from ccsync.support import files
from ccsync.support.patterns import lazy

_INSIDE = lazy(r"(?:.*/)?(?:\.claude/(.+)|(\.mcp\.json))", re.I)  # Letter case counts for nothing on some disks.
_SETTINGS = ("settings.json", "settings.local.json")


def is_set_up(name: str) -> bool:
    return bool(_INSIDE.fullmatch(name))


def _inside(name: str) -> str:
    """Its name below `.claude`."""
    found = _INSIDE.fullmatch(name)
    return (found[1] or found[2]).lower() if found else ""


def _nodes(data: bytes) -> Iterator[tuple[Path, Any]]:
    """The client takes nothing from a file that is no JSON."""
    try:
        document = files.parse_object(data)
    except ValueError:
        document = {}
    return ((path, value) for path, value, _ in nodes_of(document))


def _spelled(data: bytes) -> dict[str, tuple[Path, Any]]:
    return {json.dumps(node, sort_keys=True): node for node in _nodes(data)}


def routes(name: str, data: bytes) -> set[str]:
    """All in it that decides where prompts go, or that ties the client to one machine's shell."""
    inside = _inside(name)
    if inside not in _SETTINGS:
        return setup_files.routes(inside, data) if inside else set()
    return {
        text
        for text, (path, value) in _spelled(data).items()
        if setting_keys.routes(path, value) or setting_keys.binds_the_shell(path)
    }


def runs_code(name: str, data: bytes, before: bytes) -> bool:
    inside = _inside(name)
    if inside not in _SETTINGS:
        return bool(inside and data) and setup_files.runs_code(inside, data)
    old = _spelled(before)
    return any(setting_keys.runs_code(path) for text, (path, _) in _spelled(data).items() if text not in old)


def widens(name: str, data: bytes, before: bytes) -> bool:
    inside = _inside(name)
    if inside not in _SETTINGS:
        return setup_files.widens(inside, data)
    old, new = _spelled(before), _spelled(data)
    return any(setting_keys.widens(new[text][0], is_removed=False) for text in new.keys() - old.keys()) or any(
        setting_keys.widens(old[text][0], is_removed=True) for text in old.keys() - new.keys()
    )
