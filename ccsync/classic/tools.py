"""The classic vault's files, settings and MCP servers. A name that the new vault has heard of is left alone."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial

from ccsync.classic import installation, old_vault
from ccsync.classic.naming import Naming
from ccsync.classic.old_vault import OldVault
from ccsync.claude import setting_keys, setup_files
from ccsync.claude.setting_nodes import nodes_of, path_of, pointer
from ccsync.kinds.context import Context
from ccsync.kinds.plan import Receive, Send
from ccsync.kinds.setup import given_scopes, servers
from ccsync.kinds.setup.kind import Setup
from ccsync.kinds.setup.templates import Templates
from ccsync.kinds.values.stored_values import Value, digest
from ccsync.privacy.masking import placeholders
from ccsync.privacy.policy import Outbox
from ccsync.rules import paths, portable, scopes
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.notices import NEWS, PROBLEM, Item
from ccsync.support.shapes import mapping, strings
from ccsync.support.text import Text


class OldSetup:
    def __init__(self, context: Context, old: OldVault, naming: Naming) -> None:
        self._context, self._old, self._naming = context, old, naming
        self._machine, self._plan = context.machine, context.plan
        self._setup, self._templates = Setup(context), Templates(context)

    def _change(self, item: Item, apply: partial[None]) -> None:
        self._plan.receives.append(Receive(item, Text("from the classic vault"), apply))

    def _differs(self, item: Item) -> None:
        self._plan.tell(NEWS, item, Text("The old vault has another version. This machine's is kept."))

    def _converted(self, value: object) -> object:
        value = placeholders.map_strings(value, self._naming.retoken)
        if "{{VAULT}}" in str(value) or "{{SECRET:" in str(value):
            raise ItemFailure(Text("It holds a masked secret or a path in the old vault. Set it up again by hand."))
        return value

    def plan_scopes(self) -> None:
        """A scope that cannot be read keeps its server from syncing."""
        for name, scope in self._old.json("tools/mcp-scopes.json").items():
            if name in self._setup.given.of_kind(servers.KIND) or scope in ([], "", None):
                continue
            try:
                terms = scopes.parse(self._naming.scope([scope] if isinstance(scope, str) else strings(scope)))
            except ValueError:
                terms = []
            if not terms:
                text = Text("Its scope cannot be read, so it does not sync. Set one with `ccsync mcp scope`.")
                self._plan.tell(PROBLEM, Item(servers.KIND, name), text)
            wish = partial(given_scopes.wish, self._machine, servers.KIND, name, terms or [scopes.LOCAL])
            self._change(Item("scope", name), wish)

    def plan_servers(self) -> None:
        """They go straight to the vault, because some are for other machines only. A pull places the rest."""
        in_vault, new = self._setup.servers.in_vault, {}
        known = {*in_vault.names(), *mapping(files.read_hint(self._machine.claude.state_file).get("mcpServers"))}
        for name, server in self._old.json("tools/mcp-servers.template.json").items():
            with self._plan.isolating(Item(servers.KIND, name)):
                if name in known or scopes.LOCAL in self._setup.servers.scope(name):
                    continue
                if not isinstance(server, dict) or ":" in name:
                    raise ItemFailure(Text("Claude Code would not accept the vault's value, so it is not written."))
                command, arguments = portable.without_cmd(str(server.get("command", "")), strings(server.get("args")))
                if command != server.get("command", ""):
                    server = {**server, "command": command, "args": arguments}
                value = Value(self._templates.sendable(placeholders.hide(self._converted(server), name)[0]))
                new[name] = in_vault.get(name)._replace(value=value, revision=1, machine=self._machine.id)

        def write(draft: Outbox) -> None:
            in_vault.put(draft, new)

        if new:
            self._plan.sends.append(Send(Item(servers.KIND, ", ".join(new)), Text("from the classic vault"), write))

    def _files(self) -> Iterator[str]:
        for folder in installation.LINKED:
            yield from (f"{folder}/{name}" for name, _ in self._old.walk(f"tools/{folder}"))
        yield from dict.fromkeys(["CLAUDE.md", "statusline.py", *strings(self._old.value("tools/copied-files.json"))])

    def plan_files(self) -> None:
        collection = self._setup.files
        known, scoped = set(collection.in_vault.names()), self._setup.given.of_kind(collection.kind)
        for name in self._files():
            item, top = Item(collection.kind, name), name.partition("/")[0]
            with self._plan.isolating(item):
                source = self._old.path(f"tools/{name}")
                litter = name.endswith((".gitkeep", ".pyc", ".DS_Store"))
                if litter or old_vault.is_own_command(name) or not os.path.isfile(source):
                    continue
                if not paths.is_safe(self._machine.os, name) or not (top == "plans" or setup_files.may_travel(name)):
                    raise ItemFailure(Text("A file of that name is never synced. Copy it by hand if you need it."))
                target = collection.path(name)
                if os.path.isfile(target) and files.read(target) != files.read(source):
                    self._differs(item)
                if name not in known and not os.path.lexists(target):
                    self._change(item, partial(installation.copy_file, source, target))
                if top not in (*setup_files.DEFAULT, "plans") and name not in scoped:
                    wish = partial(given_scopes.wish, self._machine, collection.kind, name, [scopes.GLOBAL])
                    self._change(Item("scope", name), wish)

    def plan_settings(self) -> None:
        plugins, template = self._old.json("tools/plugins.json"), self._old.json("tools/settings.template.json")
        for key, field in (("enabledPlugins", "enabled"), ("extraKnownMarketplaces", "extra_marketplaces")):
            template[key] = {**mapping(plugins.get(field)), **mapping(template.get(key))}
        collection = self._setup.settings
        here = set(collection.scan({}))
        for path, content, is_member in nodes_of(installation.without_hooks(template)):
            with self._plan.isolating(Item(collection.kind, ".".join(path))):
                self._plan_setting(path, content, here, is_member=is_member)

    def _plan_setting(self, path: setting_keys.Path, content: object, here: set[str], *, is_member: bool) -> None:
        collection, name = self._setup.settings, pointer(path)
        item, field = Item(collection.kind, ".".join(path)), "" if is_member else path[-1]
        if not is_member and (name in here or name in collection.in_vault.names()):
            return
        filled, missing = self._templates.fill(self._converted(content), {}, path[0], field, shell=True)
        if is_member:
            name += "#" + digest(Value(self._templates.hide(filled, path[0], field, shell=True)[0]))[:12]
            local = (collection.read(each) for each in here if path_of(each) == path)
            if name in collection.in_vault.names() or any(each and _alike(each.content, filled) for each in local):
                return
        if missing:
            raise ItemFailure(self._templates.how_to_give(missing))
        if setting_keys.stays_local(path, filled):
            raise ItemFailure(Text("Each machine decides this setting for itself. Set it by hand if you want it."))
        collection.admit(name, Value(filled))
        self._change(item, partial(collection.write, name, Value(filled), None))

    def tell_of_the_rest(self) -> None:
        for listing in ("tools/host-files.json", "tools/secret-files.json"):
            for name in self._old.json(listing):
                text = Text("ccsync carries nothing outside Claude Code's folder. Where it is installed, it stays.")
                self._plan.tell(PROBLEM, Item("file", name), text)


def _alike(one: object, other: object) -> bool:
    """The two tools spell the interpreter, quotes and separators of one hook differently."""

    def plain(text: str) -> str:
        words = text.replace('"', "").replace("'", "").replace("\\", "/").split(" ")
        return " ".join(words[1:] if words[1:] and os.path.basename(words[0]).startswith("py") else words)

    if not isinstance(one, dict):
        return one == other
    return bool(placeholders.map_strings(one, plain) == placeholders.map_strings(other, plain))
