"""A settings file as nodes that merge one by one.

A node's name is its JSON pointer. A member of a list that merges as a set has `#` and a fixed tag after the list's.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Iterator
from typing import Any

from ccsync.claude import setting_keys
from ccsync.claude.setting_keys import Path
from ccsync.support.errors import ItemFailure
from ccsync.support.files import Json
from ccsync.support.shapes import items, mapping
from ccsync.support.text import Text


def pointer(path: Path) -> str:
    return "".join("/" + part.replace("~", "~0").replace("/", "~1").replace("#", "~2") for part in path)


def path_of(name: str) -> Path:
    return _path_at(name.partition("#")[0])


@functools.cache
def _path_at(pointer: str) -> Path:
    parts = pointer.split("/")[1:]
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


def _with_member(path: Path, listed: list[Any], old: Any, new: Any) -> list[Any]:
    """The list with one member changed or removed. A group of hooks is split only where it must be."""
    result, placed = [], new is None
    for item in listed:
        members = list(_members(path, [item]))
        if old not in members:
            result.append(item)
            continue
        if others := [member["hooks"][0] for member in members if member != old]:
            result.append({**item, "hooks": others})
        if new is not None and not placed:
            result.append(new)
            placed = True
    return result


def runner_of(path: Path, content: Any) -> Json:
    """The object with its `command`, if it runs one."""
    if not setting_keys.runs_code(path):
        return {}
    runner = next(iter(items(mapping(content).get("hooks"))), content) if path[0] == "hooks" else content
    runner = {"command": runner} if isinstance(runner, str) else mapping(runner)
    return runner if isinstance(runner.get("command"), str) else {}


class Editor:
    """A document in which many nodes are changed."""

    def __init__(self, document: Json) -> None:
        self.document, self.has_changed = document, False
        self._sets: dict[Path, set[str]] = {}
        """The members of each list that has been looked at, since it may have thousands."""

    def replace(self, name: str, old: tuple[Any] | None, new: tuple[Any] | None) -> bool:
        """False if the node is not `old`. Each is a value in a tuple, or None for no node."""
        path, parents = path_of(name), [self.document]
        for key in path[:-1]:
            parents.append(parents[-1].get(key, {}))
            if not isinstance(parents[-1], dict):
                raise ItemFailure(Text("{key} is not an object here, so the vault's value does not fit.", key=key))
        node, key = parents[-1], path[-1]
        if "#" in name:
            if not self._replace_member(node, path, old, new):
                return False
        elif [(content,) for _, content, _ in nodes_of(node.get(key, {}), path) if key in node] == [
            *filter(None, [old])
        ]:
            node[key] = new[0] if new else {}
        else:
            return False
        for parent, step, child in zip(parents, path, parents[1:]):
            parent[step] = child
        for parent, step in zip(reversed(parents), reversed(path)) if new is None else ():
            if parent[step] in ({}, []):
                del parent[step]
        self.has_changed = True
        return True

    def _replace_member(self, node: Json, path: Path, old: tuple[Any] | None, new: tuple[Any] | None) -> bool:
        if not isinstance(listed := node.get(path[-1], []), list):
            return False
        if path not in self._sets:
            self._sets[path] = set(map(_identity, _members(path, listed)))
        present = self._sets[path]
        if old and _identity(old[0]) not in present:
            return False
        added = new[0] if new and _identity(new[0]) not in present else None
        if old:
            listed = _with_member(path, listed, old[0], added)
            present.discard(_identity(old[0]))
        elif added is not None:
            listed.append(added)
        present.update([_identity(new[0])] if added is not None and new else [])
        node[path[-1]] = listed
        return True


def _identity(member: Any) -> str:
    return json.dumps(member, sort_keys=True)
