"""MCP servers, from and to `~/.claude.json`.

A user-scope server goes by its name, and a project's by `key:name` or `key/folder:name`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ccsync.claude import settings as json_file
from ccsync.kinds.context import Context
from ccsync.kinds.setup.given_scopes import GivenScopes
from ccsync.kinds.setup.readiness import Readiness, Runnable, waiting_for
from ccsync.kinds.setup.templates import Templates
from ccsync.kinds.values.collection import ELSEWHERE, HERE, UNSYNCED, Collection, Reach, is_mass_loss
from ccsync.kinds.values.file_collection import facts
from ccsync.kinds.values.stored_values import Stored, StoredValues, Value
from ccsync.privacy.masking import placeholders
from ccsync.rules import names, paths, portable, scopes
from ccsync.rules.threeway import Base
from ccsync.support import files
from ccsync.support.errors import ChangedMeanwhile, Excluded, ImpossibleName, ItemFailure
from ccsync.support.files import Json
from ccsync.support.shapes import mapping, strings
from ccsync.support.text import Text

PATH, KIND = "tools/mcp-servers.template.json", "mcp"
_FIELD = "mcpServers"


def _with_command(server: Json, command: str, arguments: list[str]) -> Json:
    return server if command == server.get("command", "") else {**server, "command": command, "args": arguments}


def _runner(content: object) -> Json:
    server = mapping(content)
    program, arguments = portable.without_cmd(str(server.get("command", "")), strings(server.get("args")))
    return {"command": program, "args": arguments, "env": dict.fromkeys(mapping(server.get("env")))}


class Servers(Collection):
    """A local value is the server with the directory that it is listed under, so that a bind moves it."""

    kind = KIND
    switches: tuple[str, ...] = ("tools", "mcp")
    readiness: Readiness

    def __init__(self, context: Context, given: GivenScopes, templates: Templates) -> None:
        super().__init__(
            context,
            "mcp" + context.machine.lifetime_of(context.machine.claude.state_file),
            StoredValues(context.vault, PATH),
        )
        self._given_scopes, self._templates, self._file = given, templates, context.machine.claude.state_file
        self._values: dict[str, Value] = {}
        self._lists: set[str] = set()
        self._accident = False

    def signature(self) -> Iterable[object]:
        return facts(self._file), self._given_scopes.signature(), self._templates.signature()

    def scan(self, bases: Mapping[str, Base]) -> Iterable[str]:
        self._read_all()
        self._accident = is_mass_loss((name for name, base in bases.items() if base.raw), self._values)
        return self._values

    def _read_all(self) -> None:
        state, projects = json_file.read(self._file) or {}, self.context.projects
        lists = {"": state, **{path: mapping(entry) for path, entry in mapping(state.get("projects")).items()}}
        self._lists = {path and paths.normal(projects.os, path) for path, entry in lists.items() if _FIELD in entry}
        self._values = {}
        for directory, entry in lists.items():
            servers = mapping(entry.get(_FIELD))
            if not servers or (directory and not paths.is_absolute(projects.os, directory)):
                continue
            try:
                place = projects.place_of(paths.normal(projects.os, directory)) if directory else None
            except Excluded:
                if not (place := projects.left_place_of(paths.normal(projects.os, directory))):
                    continue
            for server_name, server in servers.items():
                name = server_name if place is None else self._name(place.key, place.folder, server_name)
                if name not in self._values or (place and place.root == projects.root(place.key)):
                    self._values[name] = Value({"in": directory, "server": server})

    def _name(self, key: str, folder: str, server: str) -> str:
        """After two projects merge, a server keeps the name that the vault knows it by."""
        options = [f"{alias}{'/' if folder else ''}{folder}:{server}" for alias in self.context.projects.aliases(key)]
        return next(filter(self.in_vault.has, options), options[0])

    def _directory(self, name: str) -> str:
        """As the client writes it: with forward slashes on Windows too."""
        where = name.rpartition(":")[0]
        key, _, folder = where.partition("/")
        if not where:
            return ""
        if not names.is_key(key) or (folder and not paths.is_safe(self.machine.os, folder)):
            raise ImpossibleName
        directory = paths.join(self.machine.os, self.context.projects.root(key), folder)
        return directory.replace("\\", "/") if self.machine.os == "win32" else directory

    def path(self, name: str) -> str:
        return self._file

    def read(self, name: str) -> Value | None:
        return self._values.get(name)

    def scope(self, name: str) -> list[str]:
        where, _, server = name.rpartition(":")
        key, slash, folder = where.partition("/")
        aliases = self.context.projects.aliases(self.context.projects.canonical(key)) if key else []
        given = [
            self._given_scopes.terms(KIND, each)
            for each in (name, *(f"{old}{slash}{folder}:{server}" for old in aliases))
        ]
        return [scopes.LOCAL] if [scopes.LOCAL] in given else given[0] or [scopes.GLOBAL]

    def reach(self, name: str) -> Reach:
        local = self.read(name)
        if self.context.dotfiles.manager_at(self._file):
            return UNSYNCED
        if self._templates.is_purged(self.in_vault.get(name).value, local and self._hide(name, local)[0]):
            return UNSYNCED
        key, _, rest = name.partition(":")
        if not (rest or self.machine.config.is_on("global-setup")):
            return UNSYNCED
        if rest and not self.context.projects.allows(key.partition("/")[0], self._directory(name)):
            has_left = local and self.context.projects.left_place_of(paths.normal(self.machine.os, local.content["in"]))
            return ELSEWHERE if has_left else UNSYNCED
        if rest and self.read(name) is None:
            key, _, folder = key.partition("/")
            if self._name(self.context.projects.canonical(key), folder, rest) != name and self.in_vault.has(name):
                return UNSYNCED
        return self._given_scopes.reach(self.scope(name))

    def _hide(self, name: str, value: Value) -> tuple[Any, dict[str, str]]:
        server = value.content["server"]
        if isinstance(server, dict):
            server = _with_command(
                server, *portable.without_cmd(str(server.get("command", "")), strings(server.get("args")))
            )
        return self._templates.hide(server, name.rpartition(":")[2], "", shell=False)

    def _fill(self, name: str, stored: Value, local: Value | None) -> tuple[Any, list[str]]:
        own = self._hide(name, local)[1] if local else {}
        return self._templates.fill(stored.content, own, name.rpartition(":")[2], "", shell=False)

    def pack(self, name: str, value: Value) -> Value:
        """`${NAME}` stands here for a secret that is missing, and must not replace it on the other machines."""
        stored = self.in_vault.get(name).value
        packed = self._hide(name, value)[0]
        for secret in placeholders.PLACEHOLDER.findall(json.dumps(stored.content) if stored else ""):
            packed = json.loads(json.dumps(packed).replace(f"${{{secret}}}", f"{{{{ENV:{secret}}}}}"))
        return Value(self._templates.sendable(packed))

    def render(self, name: str, stored: Stored, local: Value | None) -> Value | None:
        if stored.value is None or not isinstance(stored.value.content, dict):
            raise ItemFailure(Text("Claude Code would not accept the vault's value, so it is not written."))
        server = self._fill(name, stored.value, local)[0]
        command = portable.with_cmd(str(server.get("command", "")), strings(server.get("args")), self.machine.os)
        directory = self._directory(name)
        if local and directory:
            projects, listed = self.context.projects, paths.normal(self.machine.os, local.content["in"])
            # The client goes by the folder that a link leads to.
            place = projects.left_place_of(listed) or projects.place_of(listed)
            is_real = paths.same(projects.os, self.machine.resolve(listed), listed)
            directory = local.content["in"] if is_real and place.root in projects.checkouts(place.key) else directory
        return Value({"in": directory, "server": _with_command(server, *command)})

    def admit(self, name: str, value: Value) -> None:
        self._templates.refuse_masks(value)
        if missing := next(self.readiness.of_command(_runner(value.content["server"])), None):
            raise waiting_for(missing, "mcp", name)

    def commands(self) -> Iterator[Runnable]:
        state = json_file.read(self._file) or {}
        lists = [mapping(mapping(entry).get(_FIELD)) for entry in (state, *mapping(state.get("projects")).values())]
        # Which project a server is of, and so whether it travels, is worth finding out only if it names a file.
        if any(
            re.search(r"\.claude|CLAUDE_CONFIG", str(each)) or self.machine.claude_dir in str(each) for each in lists
        ):
            self._read_all()
            for name, local in self._values.items():
                yield Runnable(_runner(local.content["server"]), True, self.reach(name) not in (UNSYNCED, ELSEWHERE))
        for name in self.in_vault.names():
            if value := self.in_vault.get(name).value:
                yield Runnable(_runner(value.content), False, self.reach(name) == HERE)

    def remark(self, name: str, stored: Stored) -> Text | None:
        missing = self._fill(name, stored.value, self.read(name))[1] if stored.value else []
        if not missing:
            return None
        # Two servers that both call their secret API_KEY must not be given the same one.
        others = (self.in_vault.get(other).value for other in self.in_vault.names() if other != name)
        shared = any(missing[0] in placeholders.PLACEHOLDER.findall(json.dumps(other)) for other in others)
        specific = placeholders.variable(name.rpartition(":")[2], missing[0])
        return self._templates.how_to_give(missing, specific if shared else "")

    def lost_with(self, name: str) -> str | None:
        """`claude mcp remove` leaves an empty list. No list at all means that the file was lost or reset."""
        projects = self.context.projects
        key, _, folder = name.rpartition(":")[0].partition("/")
        places = [paths.join(projects.os, root, folder) for root in (*projects.checkouts(key), projects.stand_in(key))]
        listed = any(paths.same(projects.os, place, each) for place in places for each in self._lists if each)
        return None if (listed if key else "" in self._lists) and not self._accident else ".claude.json"

    def runs_code(self, name: str, value: Value) -> bool:
        return True

    def write(self, name: str, value: Value | None, expected: Value | None) -> None:
        server_name = name.rpartition(":")[2]
        with json_file.locked(self._file):
            state = json_file.read(self._file) or {}

            def servers(at: Value) -> Json:
                node = state
                for key in ("projects", at.content["in"], _FIELD) if at.content["in"] else (_FIELD,):
                    if not isinstance(node := node.setdefault(key, {}), dict):
                        raise ItemFailure(
                            Text("{key} is not an object here, so the vault's value does not fit.", key=key)
                        )
                return node

            present = (
                servers(expected).get(server_name) if expected else servers(value).get(server_name) if value else None
            )
            if present != (expected.content["server"] if expected else None):
                raise ChangedMeanwhile(self._file)
            if expected and (value is None or value.content["in"] != expected.content["in"]):
                del servers(expected)[server_name]
            if value:
                servers(value)[server_name] = value.content["server"]
            json_file.write(self._file, files.encode_json(state))
