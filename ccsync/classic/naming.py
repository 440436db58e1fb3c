"""What the classic tool's machines and projects are called in the new vault."""

from __future__ import annotations

import contextlib
import os
import re
import zlib
from collections.abc import Iterable
from functools import cached_property

from ccsync.classic.old_vault import KEY, OldVault
from ccsync.claude import records
from ccsync.kinds.context import Context
from ccsync.kinds.plan import Send
from ccsync.local.machine import Machine
from ccsync.privacy.policy import Outbox
from ccsync.projects import binding, machines
from ccsync.projects.bindings import checkouts_in
from ccsync.rules import names, paths, spellings, tokens
from ccsync.rules.names import HOME_KEY
from ccsync.support import files
from ccsync.support.errors import WrongUsage
from ccsync.support.files import Json
from ccsync.support.notices import NEWS, Item
from ccsync.support.shapes import mapping
from ccsync.support.text import Text

RECORD = "classic.json"
"""The names that were given, so that every machine's import gives the same."""


def old_id(machine: Machine) -> str:
    return records.text(files.read_hint(os.path.join(machine.claude.root, "ccsync-machine.json")), "machine_id")


def valid_id(old: str) -> str:
    if names.is_machine_id(old.lower()) and old.lower() not in ("global", "local"):
        return old.lower()
    stem = "-".join(re.findall("[a-z0-9]+", old.lower()))[:48] or "machine"
    return f"{stem}-{zlib.crc32(old.encode('utf-8', 'replace')):08x}"


class Naming:
    def __init__(self, context: Context, old: OldVault) -> None:
        self._context, self._old, self._projects = context, old, context.projects
        self._record = context.vault.json(RECORD) or {}
        self._old_id = old_id(context.machine) or context.machine.id
        self._given = {
            name: new for name, new in mapping(self._record.get("machines")).items() if names.is_machine_id(str(new))
        }
        self.ids: dict[str, str] = {name: valid_id(name) for name in old.machines}
        self.ids.update({name: str(new) for name, new in self._given.items()}, **{self._old_id: context.machine.id})

    def scope(self, terms: Iterable[str]) -> list[str]:
        signed = (("!", term[1:]) if term.startswith("!") else ("", term) for term in terms)
        return [sign + self.ids.get(name, name) for sign, name in signed]

    def _here(self, key: str) -> str | None:
        machine, path = self._context.machine, self._old.projects.get(key, {}).get(self._old_id, "")
        return machine.resolve(path) if paths.is_absolute(machine.os, path) else None

    @cached_property
    def keys(self) -> dict[str, str]:
        """Each project that may sync, with its new key. This binds those that have a folder here."""
        projects, found = self._projects, {HOME_KEY: HOME_KEY} if self._projects.allows(HOME_KEY) else {}
        projects.recall()
        for old in (key for key in self._old.projects if key != HOME_KEY):
            here = self._here(old)
            key = self._known_key(old, here) or self._free_key(old, found.values())
            if old in projects.privacy.projects or not projects.allows(key, *filter(None, [here])):
                continue
            found[old] = key
            if key != HOME_KEY and key not in projects.taken:
                projects.records.setdefault(key, {"remotes": [], "name": old, "by": projects.machine.id})
            owner = projects.bindings.owner(here) if here else None
            if here and owner != key and (owner or not projects.checkouts(key)):
                with contextlib.suppress(WrongUsage):  # A folder that is gone leaves the project unbound.
                    binding.bind(projects, key, here)
        return found

    def _known_key(self, old: str, here: str | None) -> str | None:
        """An equal name alone does not make two projects one. An equal folder on one machine does."""
        projects, given = self._projects, records.text(mapping(self._record.get("projects")), old)
        if names.is_key(given):
            return projects.canonical(given)
        if here and (owner := HOME_KEY if here == projects.home else projects.bindings.owner(here)):
            return owner
        for name, path in self._old.projects[old].items():
            other = machines.find(projects.vault, self.ids.get(name, ""))
            if other:
                for key, roots in machines.checkouts(projects.vault, other).items():
                    if other and any(paths.same(other.os, root, path) for root in roots):
                        return projects.canonical(key)
        return None

    def _free_key(self, old: str, given: Iterable[str]) -> str:
        projects = self._projects
        awaited = {key for key, record in projects.records.items() if record.get("awaited")}
        return names.unique_key(names.key_from(old), {*given, *({*projects.taken, *projects.keys()} - awaited)})

    def root(self, old: str) -> str:
        if old == HOME_KEY or old in self.keys:
            return self._projects.root(self.keys.get(old, old))
        return self._here(old) or self._projects.stand_in(names.key_from(old))

    def render(self, line: bytes) -> bytes:
        """A transcript's line with this machine's folders."""
        found = {name.decode() for name in re.findall(rb"\{\{(HOME|P:%s)\}\}" % KEY.encode(), line)}
        return tokens.render(
            line.replace(b"{{!", b"{{!!"),
            {name: spellings.Spelling(name, spellings.NATIVE, b"") for name in found},
            lambda token: self.root(token.name.partition(":")[2] or HOME_KEY),
            author_os="linux",
            os=self._projects.os,
            in_json=True,
        )

    def retoken(self, text: str) -> str:
        """A string of a template, with the tokens of the new vault."""

        def project(match: re.Match[str]) -> str:
            key = self.keys.get(match[1], names.key_from(match[1]))
            return "{{HOME}}" if key == HOME_KEY else f"{{{{P:{key}}}}}"

        text = re.sub(r"\{\{(?:VAULT\}\}/tools/|HOME\}\}/\.claude/)", "{{CLAUDE}}/", text.replace("{{!", "{{!!"))
        return re.sub(rf"\{{\{{P:({KEY})\}}\}}", project, text)

    def plan_records(self) -> None:
        """A machine is introduced once: it may since have joined, or been retired."""
        vault, plan, own = self._context.vault, self._context.plan, self._context.machine.id
        for name, passport in self._old.machines.items():
            if name != self._old_id and name not in self._given and not machines.find(vault, self.ids[name]):
                self._plan_files(Item("machine", self.ids[name]), self._introduction(name, passport))
        if (earlier := self._given.get(self._old_id, own)) != own and machines.find(vault, earlier):
            text = Text(
                "An earlier import knew this machine as {old}, and scopes may name it so. "
                "To take that name: `ccsync init --id {old}`.",
                old=earlier,
            )
            plan.tell(NEWS, Item("machine", own), text)
        projects = {**self.keys, **mapping(self._record.get("projects"))}
        record = {**self._record, "machines": {**self.ids, **self._given}, "projects": projects}
        if record != self._record:
            self._plan_files(Item("names", ""), {RECORD: record})

    def _introduction(self, name: str, passport: Json) -> dict[str, Json]:
        fields = (records.text(passport, field) for field in ("os", "home", "note", "claude_version"))
        record = dict(zip(machines.Known._fields, (self.ids[name], *fields, "")))
        listed = {key: [self._old.projects.get(old, {}).get(name)] for old, key in self.keys.items()}
        return {
            f"machines/{record['id']}.json": record,
            f"project-map/{record['id']}.json": {
                "machine_id": record["id"],
                "paths": checkouts_in(record["os"], listed),
            },
        }

    def _plan_files(self, item: Item, contents: dict[str, Json]) -> None:
        def write(draft: Outbox) -> None:
            for path, content in contents.items():
                draft.put_json(path, content)

        self._context.plan.sends.append(Send(item, Text("from the classic vault"), write))
