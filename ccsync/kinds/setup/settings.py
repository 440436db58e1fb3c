"""`settings.json`, node by node.

A node's name is its JSON pointer. A member of a list that merges as a set has `#` and a fixed tag after the list's.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from ccsync.claude import hook_entries, setting_keys, setting_schema
from ccsync.claude import settings as json_file
from ccsync.claude.setting_keys import Path
from ccsync.kinds.context import Context
from ccsync.kinds.setup.given_scopes import GivenScopes
from ccsync.kinds.setup.templates import Templates
from ccsync.kinds.values.collection import UNSYNCED, Collection, Reach, is_mass_loss
from ccsync.kinds.values.folder import facts
from ccsync.kinds.values.stored_values import Stored, StoredValues, Value, digest
from ccsync.privacy.masking import placeholders
from ccsync.rules import scopes
from ccsync.rules.threeway import Base
from ccsync.support import files
from ccsync.support.errors import ChangedMeanwhile, ItemFailure
from ccsync.support.files import Json
from ccsync.support.shapes import items, mapping, strings
from ccsync.support.text import Text

PATH, KIND = "tools/settings.template.json", "setting"


def pointer(path: Path) -> str:
    return "".join("/" + part.replace("~", "~0").replace("/", "~1").replace("#", "~2") for part in path)


def path_of(name: str) -> Path:
    parts = name.partition("#")[0].split("/")[1:]
    return tuple(part.replace("~2", "#").replace("~1", "/").replace("~0", "~") for part in parts) or ("",)


def _members(path: Path, items: list[Any]) -> Iterator[Any]:
    """Each hook is a member of its own, in a group with just its matcher."""
    for item in items:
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


def _nested(path: Path, value: Any) -> Json:
    return {path[0]: _nested(path[1:], value) if path[1:] else value}


def _with_member(path: Path, items: list[Any], old: Value | None, new: Value | None) -> list[Any]:
    """The list with one member changed, removed or added. A group of hooks is split only where it must be."""
    result, placed = [], new is None
    for item in items:
        members = list(_members(path, [item]))
        if old is None or old.content not in members:
            result.append(item)
            continue
        if others := [member["hooks"][0] for member in members if member != old.content]:
            result.append({**item, "hooks": others})
        if new and not placed:
            result.append(new.content)
            placed = True
    return result if placed or new is None else [*result, new.content]


def _command_words(path: Path, content: Any) -> list[str]:
    import shlex

    runner = content["hooks"][0] if path[0] == "hooks" and mapping(content).get("hooks") else content
    command = runner if isinstance(runner, str) else mapping(runner).get("command")
    if not setting_keys.runs_code(path) or not isinstance(command, str):
        return []
    try:
        return [command, *strings(runner["args"])] if "args" in mapping(runner) else shlex.split(command)
    except ValueError:
        return []


class Settings(Collection):
    kind = KIND
    stable_names = True

    def __init__(self, context: Context, given: GivenScopes, templates: Templates) -> None:
        super().__init__(context, "settings", StoredValues(context.vault, PATH))
        self._given_scopes, self._templates, self._file = given, templates, context.machine.claude.settings_file
        self._values: dict[str, Value] = {}
        self._accident = False

    @cached_property
    def document(self) -> Json | None:
        settings = json_file.read(self._file)
        return settings and hook_entries.removed(settings)

    def signature(self) -> Iterable[object]:
        return facts(self._file), self._given_scopes.signature(), self._templates.signature()

    def scan(self, bases: Mapping[str, Base]) -> Iterable[str]:
        vars(self).pop("document", None)
        known: dict[tuple[Path, str], str] = {}
        for name in (name for name in self.in_vault.names() if "#" in name):
            stored = self.in_vault.get(name)
            for value in filter(None, (stored.value, stored.value and self.render(name, stored, None))):
                known[path_of(name), digest(value)] = name
        known.update({(path_of(name), base.raw): name for name, base in bases.items() if "#" in name})
        self._values = {}
        for path, content, is_member in nodes_of(self.document or {}):
            name, value = pointer(path), Value(content)
            if is_member:
                packed = digest(Value(self._hide(name, value)[0]))
                name = known.get((path, digest(value))) or known.get((path, packed)) or f"{name}#{packed[:12]}"
            self._values[name] = value
        # Where the file was lost, the client makes a new one with a key or two.
        had = [name for name, base in bases.items() if base.raw]
        old_keys, keys = ([path_of(name)[0] for name in names] for names in (had, self._values))
        self._accident = (
            self.document is None or is_mass_loss(had, self._values) or is_mass_loss(old_keys, keys, share=0.6)
        )
        return self._values

    def path(self, name: str) -> str:
        return self._file

    def read(self, name: str) -> Value | None:
        return self._values.get(name)

    def scope(self, name: str) -> list[str]:
        values = filter(None, (self.read(name), self.in_vault.get(name).value, Value(None)))
        local = any(setting_keys.stays_local(path_of(name), value.content) for value in values)
        return self._given_scope(path_of(name)) or [scopes.LOCAL if local else scopes.GLOBAL]

    def _given_scope(self, path: Path) -> list[str] | None:
        """A scope for all of `env` says nothing about where prompts may go."""
        if setting_keys.routes(path):
            return self._given_scopes.of_kind(KIND).get(".".join(path))
        return self._given_scopes.terms(KIND, ".".join(path))

    def travels(self, name: str) -> bool:
        return scopes.LOCAL not in self.scope(name)

    def caution(self, name: str) -> Text | None:
        """Release 1.0.0 syncs these keys."""
        path, stored, local = path_of(name), self.in_vault.get(name), self.read(name)
        if not (setting_keys.routes(path) and local and stored.value) or self._given_scope(path):
            return None
        own_secret = placeholders.PLACEHOLDER.fullmatch(str(stored.value.content))
        if stored.machine == self.machine.id or own_secret or self.render(name, stored, local) != local:
            return None
        return Text(
            "It decides where prompts, credentials or telemetry go, and has the value that {machine} sent. "
            'Remove it from {path}, or keep it with `ccsync settings scope "{name}" local`.',
            machine=stored.machine,
            path=self._file,
            name=".".join(path),
        )

    def reach(self, name: str) -> Reach:
        local, stored = self.read(name), self.in_vault.get(name).value
        if stored and any(map(hook_entries.is_stripped, items(mapping(stored.content).get("hooks")))):
            return UNSYNCED  # Release 1.0.0 sends these.
        if self._templates.is_purged(stored, local and self._hide(name, local)[0]):
            return UNSYNCED
        return self._given_scopes.reach(self.scope(name))

    def commands(self) -> list[Any]:
        """The synced values that run something, with their paths as tokens."""
        return [
            self._hide(pointer(path), Value(value))[0]
            for path, value, _ in nodes_of(self.document or {})
            if setting_keys.runs_code(path) and self.travels(pointer(path))
        ]

    def _hide(self, name: str, value: Value) -> tuple[Any, dict[str, str]]:
        path = path_of(name)
        return self._templates.hide(value.content, path[0], path[-1] if "#" not in name else "", shell=True)

    def _fill(self, name: str, stored: Value, local: Value | None) -> tuple[Any, list[str]]:
        path, own = path_of(name), self._hide(name, local)[1] if local else {}
        return self._templates.fill(stored.content, own, path[0], path[-1] if "#" not in name else "", shell=True)

    def _is_valid(self, name: str, value: Value) -> bool:
        return setting_schema.accepts(_nested(path_of(name), [value.content] if "#" in name else value.content))

    def pack(self, name: str, value: Value) -> Value:
        if not self._is_valid(name, value):
            raise ItemFailure(Text("Claude Code does not accept this value, so it is not sent. See `claude doctor`."))
        return Value(self._templates.sendable(self._hide(name, value)[0]))

    def render(self, name: str, stored: Stored, local: Value | None) -> Value | None:
        return stored.value and Value(self._fill(name, stored.value, local)[0])

    def admit(self, name: str, value: Value) -> None:
        self._templates.refuse_masks(value)
        stored = self.in_vault.get(name).value
        if stored and (missing := self._fill(name, stored, self.read(name))[1]):
            raise ItemFailure(self._templates.how_to_give(missing))
        # What would not be read back as this one node would look deleted at the next sync.
        path, is_member = path_of(name), "#" in name
        nodes = list(nodes_of([value.content] if is_member else value.content, path))
        shaped = name.startswith("/") and setting_keys.is_set(path) == is_member
        shaped = shaped and nodes == [(path, value.content, is_member)]
        if not shaped or not self._is_valid(name, value) or hook_entries.SIGN in str(value.content):
            raise ItemFailure(Text("Claude Code would not accept the vault's value, so it is not written."))
        # A prompt hook whose script is missing exits with 2, and so blocks every prompt.
        if script := self._templates.missing_script(_command_words(path, value.content)):
            raise ItemFailure(
                Text(
                    "Its script {path} is not on this machine. "
                    'Put it there, or run `ccsync settings scope "{name}" --not-here`.',
                    path=script,
                    name=".".join(path),
                )
            )

    def lost_with(self, name: str) -> str | None:
        return "settings.json" if self._accident else None

    def runs_code(self, name: str, value: Value) -> bool:
        return setting_keys.runs_code(path_of(name)) and value.content is not False

    def label(self, name: str) -> str:
        key = ".".join(path_of(name))
        value = (self.read(name) or self.in_vault.get(name).value) if "#" in name else None
        if value is None:
            return key
        shown = self._hide(name, value)[0] if self.read(name) else value.content
        hooks = shown.get("hooks") if isinstance(shown, dict) else None
        if isinstance(hooks, list) and hooks and isinstance(hooks[0], dict):
            shown = next((hooks[0][field] for field in ("command", "url", "prompt") if field in hooks[0]), "")
        return f"{key} {shown if isinstance(shown, str) else json.dumps(shown)}"[:120]

    def write(self, name: str, value: Value | None, expected: Value | None) -> None:
        path = path_of(name)
        with json_file.locked(self._file):
            settings = json_file.read(self._file) or {}
            parents = [settings]
            for key in path[:-1]:
                parents.append(parents[-1].setdefault(key, {}))
                if not isinstance(parents[-1], dict):
                    raise ItemFailure(Text("{key} is not an object here, so the vault's value does not fit.", key=key))
            node, key = parents[-1], path[-1]
            present = [Value(content) for _, content, _ in nodes_of(node[key], path)] if key in node else []
            if "#" in name and isinstance(node.get(key, []), list) and (expected is None or expected in present):
                node[key] = _with_member(path, node.get(key, []), expected, None if value in present else value)
            elif "#" not in name and present == ([expected] if expected else []):
                node[key] = value.content if value else {}
            else:
                raise ChangedMeanwhile(self._file)
            if value is None:
                for parent, step in zip(reversed(parents), reversed(path)):
                    if parent[step] in ({}, []):
                        del parent[step]
            json_file.write(self._file, files.encode_json(settings))
