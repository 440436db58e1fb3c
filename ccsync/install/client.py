"""ccsync's hooks and slash commands in Claude Code's folder."""

from __future__ import annotations

import os

from ccsync import bundle
from ccsync.claude import hook_entries, settings
from ccsync.claude.setup_files import OWN_MARK
from ccsync.install import program
from ccsync.local.machine import Machine
from ccsync.support import files, system
from ccsync.support.errors import ItemFailure
from ccsync.support.text import Text


def add_hooks(machine: Machine) -> None:
    path = machine.claude.settings_file
    with settings.locked(path):
        before = settings.read(path)
        try:
            after = hook_entries.added(
                before or {}, system.interpreter(), program.path(machine.state_dir), machine.state_dir
            )
        except ValueError:
            raise ItemFailure(Text('"hooks" in {path} is not a list for each event. Correct it.', path=path)) from None
        if after == before:
            return
        if before is None or hook_entries.removed(before) == before:
            files.write(_original(machine), [files.read(path) if before is not None else b""])
        settings.write(path, files.encode_json(after))


def remove_hooks(machine: Machine) -> None:
    """If nothing else changed since they were added, the file gets its very bytes back."""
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


def _commands(machine: Machine) -> dict[str, bytes]:
    command = os.fsencode(program.shell_command(machine.state_dir))
    return {
        os.path.join(machine.claude.root, *name.split("/")): text.replace(b"{{CCSYNC}}", command)
        + b"\n"
        + OWN_MARK
        + b"\n"
        for name, text in bundle.shipped("tools").items()
        if "/" in name
    }


def add_commands(machine: Machine) -> list[str]:
    """Returns the files of the user's own that stand in the way."""
    in_the_way = []
    for path, content in _commands(machine).items():
        present = files.read(path) if os.path.exists(path) else OWN_MARK
        if OWN_MARK not in present:
            in_the_way.append(path)
        elif present != content:
            files.write(path, [content])
    return in_the_way


def has_commands(machine: Machine) -> bool:
    return any(os.path.exists(path) and OWN_MARK in files.read(path) for path in _commands(machine))


def remove_commands(machine: Machine) -> None:
    for path in _commands(machine):
        if os.path.exists(path) and OWN_MARK in files.read(path):
            files.remove(path)
            for folder in (os.path.dirname(path), os.path.join(machine.claude.root, "skills")):
                files.remove_if_empty(folder, deep=False)
