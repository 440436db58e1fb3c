"""A settings file as nodes that merge one by one.

A node's name is its JSON pointer. A member of a list that merges as a set has `#` and a fixed tag after the list's.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ccsync.claude import setting_keys
from ccsync.claude.setting_keys import Path
from ccsync.support.files import Json
from ccsync.support.shapes import items, mapping


def pointer(path: Path) -> str:
    return "".join("/" + part.replace("~", "~0").replace("/", "~1").replace("#", "~2") for part in path)


def path_of(name: str) -> Path:
    parts = name.partition("#")[0].split("/")[1:]
    return tuple(part.replace("~2", "#").replace("~1", "/").replace("~0", "~") for part in parts) or ("",)


def _members(path: Path, listed: list[Any]) -> Iterator[Any]:
    """Each hook is a member of its own, in a group with just its matcher."""
    for item in listed:
        if path[0] == "hooks" and isinstance(item, dict) and isinstance(item.get("hooks"), list):
            yield from ({**item, "hooks": [hook]} for hook in item["hooks"])
        else:
            yield item


def nodes_of(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any, bool]]:
    """Each node's path and value, and whether it is a member of a set."""
    if isinstance(value, dict) and not setting_keys.is_whole(path):
        for key, item in value.items():
            yield from nodes_of(item, (*path, key))
    elif isinstance(value, list) and setting_keys.is_set(path):
        yield from ((path, member, True) for member in _members(path, value))
    else:
        yield path, value, False


def nested(path: Path, value: Any) -> Json:
    return {path[0]: nested(path[1:], value) if path[1:] else value}


def with_member(path: Path, listed: list[Any], old: Any, new: Any) -> list[Any]:
    """The list with one member changed, removed or added. A group of hooks is split only where it must be."""
    result, placed = [], new is None
    for item in listed:
        members = list(_members(path, [item]))
        if old is None or old not in members:
            result.append(item)
            continue
        if others := [member["hooks"][0] for member in members if member != old]:
            result.append({**item, "hooks": others})
        if new is not None and not placed:
            result.append(new)
            placed = True
    return result if placed or new is None else [*result, new]


def runner_of(path: Path, content: Any) -> Json:
    """The object with its `command`, if it runs one."""
    if not setting_keys.runs_code(path):
        return {}
    runner = next(iter(items(mapping(content).get("hooks"))), content) if path[0] == "hooks" else content
    runner = {"command": runner} if isinstance(runner, str) else mapping(runner)
    return runner if isinstance(runner.get("command"), str) else {}
