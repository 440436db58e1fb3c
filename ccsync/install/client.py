"""ccsync's hooks and slash commands in Claude Code's folder."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable

from ccsync import bundle
from ccsync.claude import client_versions, hook_entries, settings
from ccsync.claude.setup_files import OWN_MARK
from ccsync.install import program, versions
from ccsync.local.machine import Machine
from ccsync.support import files, system
from ccsync.support.errors import ItemFailure, explain
from ccsync.support.text import Text

_MOD = "skills/ccsync/"


def add_hooks(machine: Machine, client: str) -> None:
    """In the form that this version of the client needs."""
    path = machine.claude.settings_file
    oldest = client_versions.HOOK_ARGUMENTS if machine.os == "win32" else client_versions.OLDEST
    if client_versions.lacks(client, oldest):
        remove_hooks(machine)
        text = Text(
            "Claude Code {found} is too old for ccsync's hooks, which need {oldest} here. Run `claude update`.",
            found=client,
            oldest=oldest,
        )
        raise ItemFailure(text)
    _place(_files(machine, mod=True))
    with settings.locked(path):
        before = settings.read(path)
        try:
            after = hook_entries.added(
                before or {}, system.interpreter(), program.path(machine.state_dir), machine.state_dir, client
            )
        except ValueError:
            raise ItemFailure(Text('"hooks" in {path} is not a list for each event. Correct it.', path=path)) from None
        if after == before:
            return
        if before is None or hook_entries.removed(before) == before:
            files.write(_original(machine), [files.read(path) if before is not None else b""])
        settings.write(path, files.encode_json(after))


def unsuited_hooks(machine: Machine, *, ask: bool = False) -> str | None:
    """The version of a client in use here on which the installed hooks do not work."""
    present, client = files.read_hint(machine.claude.settings_file), versions.oldest_client(machine, ask=ask)
    if hook_entries.suit(present, client):
        return None
    return client if client_versions.lacks(client, client_versions.HOOK_ARGUMENTS) else client_versions.POINTERS


def repair_hooks(machine: Machine) -> Text | None:
    """Returns what was done, or could not be."""
    if not (client := unsuited_hooks(machine)):
        return None
    try:
        # Broken entries may also have come from another machine, to one that wants no hooks.
        if os.path.exists(_original(machine)):
            add_hooks(machine, client)
        else:
            remove_hooks(machine)
    except (ItemFailure, OSError) as error:
        return explain(error)
    return Text("ccsync's hooks did not work with an older Claude Code, and were repaired.")


def remove_hooks(machine: Machine) -> None:
    """If nothing else changed since they were added, the file gets its very bytes back."""
    _take_away(machine, _files(machine, mod=True))
    path, saved = machine.claude.settings_file, _original(machine)
    if not os.path.exists(path):
        return
    with settings.locked(path):
        before = settings.read(path) or {}
        after = hook_entries.removed(before)
        original = files.read(saved) if os.path.exists(saved) else None
        if after == before:
            pass
        elif original == b"" and not after and not os.path.islink(path):
            files.remove(path)
        elif original and _same_but_for_empty_hooks(files.read_hint(saved), after):
            settings.write(path, original)
        else:
            settings.write(path, files.encode_json(after))
    files.remove(saved)


def _same_but_for_empty_hooks(original: files.Json, current: files.Json) -> bool:
    return hook_entries.removed(hook_entries.added(original, "", "", "")) == current


def _original(machine: Machine) -> str:
    return machine.state("settings-before-hooks.json")


def _files(machine: Machine, *, mod: bool = False) -> dict[str, bytes]:
    """The slash commands and skills, or else the mod, which comes and goes with the hooks."""
    values = {
        b"{{CCSYNC}}": os.fsencode(program.shell_command(machine.state_dir)),
        b"{{ARGV}}": json.dumps(program.command(machine.state_dir)).encode(),
        b"{{STATE}}": json.dumps(machine.state_dir).encode(),
        b"{{MARK}}": OWN_MARK,
    }
    return {
        os.path.join(machine.claude.root, *name.split("/")): re.sub(
            rb"\{\{[A-Z]+\}\}",
            lambda found: values.get(found[0], found[0]),
            text if b"{{MARK}}" in text else text + b"\n{{MARK}}\n",
        )
        for name, text in bundle.shipped("tools").items()
        if "/" in name and name.startswith(_MOD) == mod
    }


def _is_ours(path: str) -> bool:
    return os.path.exists(path) and OWN_MARK in files.read(path)


def _place(wanted: dict[str, bytes]) -> list[str]:
    in_the_way = [path for path in wanted if os.path.exists(path) and not _is_ours(path)]
    for path, content in wanted.items():
        if path not in in_the_way and not (os.path.exists(path) and files.read(path) == content):
            files.write(path, [content])
    return in_the_way


def _take_away(machine: Machine, paths: Iterable[str]) -> None:
    for path in filter(_is_ours, paths):
        files.remove(path)
        while (path := os.path.dirname(path)) != machine.claude.root:
            files.remove_if_empty(path, deep=False)


def add_commands(machine: Machine) -> list[str]:
    """Returns the files of the user's own that stand in the way."""
    return _place(_files(machine))


def has_commands(machine: Machine) -> bool:
    return any(map(_is_ours, _files(machine)))


def remove_commands(machine: Machine) -> None:
    _take_away(machine, _files(machine))
