"""The classic tool's facts. They stay where it kept them: under `facts/` in the home folder's memory."""

from __future__ import annotations

import os
import re
from functools import partial

from ccsync.classic.naming import Naming
from ccsync.classic.old_vault import OldVault
from ccsync.claude import facts, memory_index, slugs
from ccsync.kinds.context import Context
from ccsync.kinds.memory.facts import INDEX_FILE, KIND, is_fact_name
from ccsync.kinds.memory.folders import ROOT
from ccsync.kinds.plan import Receive
from ccsync.kinds.values.stored_values import StoredFiles
from ccsync.local.machine import Machine
from ccsync.rules import paths, scopes
from ccsync.rules.names import HOME_KEY
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.notices import Item
from ccsync.support.text import Text

SOURCE = "memory/facts"
_GENERATED = "<!-- ccsync: generated -->"


def folder(machine: Machine) -> str:
    return os.path.join(machine.claude.projects, slugs.of(machine.resolve(machine.home)), "memory")


def _text(path: str) -> str:
    return files.read(path).decode("utf-8", "surrogateescape") if os.path.isfile(path) else ""


def _converted(path: str, naming: Naming) -> bytes:
    """With the machines in its scope under their new ids."""
    text = _text(path)
    terms = [term.strip("[]\"' ") for term in re.split(r",| - ", facts.field(text, "scope"))]
    if (renamed := naming.scope(terms)) != terms:
        text = facts.with_scope(text, renamed)
    return text.encode("utf-8", "surrogateescape")


def if_it_applies(machine: Machine, naming: Naming, path: str) -> bytes | None:
    data = _converted(path, naming)
    try:
        return data if scopes.applies(facts.scope(data.decode("utf-8", "replace")), machine.id, machine.os) else None
    except ValueError:
        return data


def _line(name: str, text: str) -> str:
    title = facts.field(text, "index_title") or facts.field(text, "name")
    return memory_index.entry_for(name, title, facts.field(text, "index_hook") or facts.field(text, "description")).line


def has_generated_index(machine: Machine) -> bool:
    return _GENERATED in _text(os.path.join(folder(machine), memory_index.NAME))


def rebuild_index(context: Context) -> None:
    """The generated prose would travel as the user's notes. Index lines stay, and so does all after the mark."""
    memory = folder(context.machine)
    path = os.path.join(memory, memory_index.NAME)
    generated, _, added = _text(path).partition(_GENERATED)
    entries = memory_index.parse(generated, lambda name: os.path.isfile(os.path.join(memory, name))).entries
    lines = {name: entry.line for name, entry in entries.items()}
    for name in sorted(f"facts/{entry.name}" for entry in files.entries(os.path.join(memory, "facts"))):
        if name.endswith(".md"):
            lines.setdefault(name, _line(name, _text(os.path.join(memory, name))))
    context.backups.keep_file(path, {"kind": "memory", "item": HOME_KEY, "undo": False})
    text = "".join(line + "\n" for line in lines.values()) + added.lstrip("\r\n")
    files.write(path, [text.encode("utf-8", "surrogateescape")])


def plan(context: Context, old: OldVault, naming: Naming) -> None:
    memory, known = folder(context.machine), StoredFiles(context.vault, f"{ROOT}/{HOME_KEY}", (INDEX_FILE,)).names()
    for name, source in ((f"facts/{name}", path) for name, path in old.walk(SOURCE)):
        item = Item(KIND, name)
        if name in known or os.path.basename(name).startswith("."):
            continue
        with context.plan.isolating(item):
            if not is_fact_name(name) or not paths.is_safe(context.machine.os, name):
                raise ItemFailure(Text("That is no name of a fact."))
            if not os.path.lexists(os.path.join(memory, name)):
                write = partial(_write, memory, name, _converted(source, naming))
                context.plan.receives.append(Receive(item, Text("from the classic vault"), write))


def _write(memory: str, name: str, data: bytes) -> None:
    """The line goes first: after a kill, a fact that is here is not looked at again."""
    index = os.path.join(memory, memory_index.NAME)
    stamp, text = files.stamp(index), _text(index)
    if name.endswith(".md") and not memory_index.parse(text, name.__eq__).entries:
        text = (text.rstrip("\n") + "\n" + _line(name, data.decode("utf-8", "replace"))).lstrip("\n") + "\n"
        files.write(os.path.realpath(index), [text.encode("utf-8", "surrogateescape")], expect=stamp)
    files.write(os.path.join(memory, name), [data], expect=files.ABSENT)
