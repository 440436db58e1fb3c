"""Taking the classic tool off this machine. While its links stand, a sync would write into its vault."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import partial

from ccsync.classic import facts, old_vault
from ccsync.classic.naming import Naming
from ccsync.classic.old_vault import OldVault
from ccsync.claude import hook_entries, settings
from ccsync.kinds.context import Context
from ccsync.kinds.plan import Receive
from ccsync.local.machine import Machine
from ccsync.privacy import known_secrets
from ccsync.support import files
from ccsync.support.files import Json
from ccsync.support.notices import NEWS, Item
from ccsync.support.shapes import mapping
from ccsync.support.text import Text

LINKED = ("skills", "commands", "hooks", "plans", "agents")
HOOK = "cchook.py"


def _places(machine: Machine) -> dict[str, str]:
    """Where a link may be, and the folder of the vault that it would lead to."""
    places = {os.path.join(machine.claude.root, name): f"tools/{name}" for name in LINKED}
    return {**places, os.path.join(facts.folder(machine), "facts"): facts.SOURCE}


def _staged(path: str) -> str:
    return os.path.join(os.path.dirname(path), ".ccsync-new-" + os.path.basename(path))


def _vault_behind(path: str, source: str) -> str | None:
    """A link that leads elsewhere is the user's own. On Windows it may be a junction, which `islink` misses."""
    target, ending = os.path.realpath(path), os.sep + source.replace("/", os.sep)
    linked = target != os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    root = target.removesuffix(ending)
    return root if linked and root != target and old_vault.is_vault(root) else None


def _hooks(document: Json) -> list[Json]:
    return [hook for _, hook in hook_entries.hooks_in(document) if HOOK in str(hook)]


def is_installed(machine: Machine) -> bool:
    linked = any(_vault_behind(*place) or os.path.isdir(_staged(place[0])) for place in _places(machine).items())
    return linked or bool(_hooks(files.read_hint(machine.claude.settings_file)))


def find_vault(machine: Machine) -> str | None:
    commands = (str(mapping(hook).get("command")) for hook in _hooks(files.read_hint(machine.claude.settings_file)))
    pattern = r"""(?:["' ])((?:/|[A-Za-z]:)(?:(?! /)[^"'])*)[/\\]bin[/\\]cchook"""
    candidates = (
        *(_vault_behind(*place) for place in _places(machine).items()),
        *(root for command in commands for root in re.findall(pattern, command)),
        os.environ.get("CCSYNC_VAULT"),
        os.path.join(machine.home, "claude-code-sync"),
    )
    return next((root for root in candidates if root and old_vault.is_vault(root)), None)


def without_hooks(document: Json) -> Json:
    return hook_entries.removed(document, lambda hook: HOOK in str(hook))


def plan(context: Context, naming: Naming) -> None:
    machine = context.machine

    def add(item: Item, what: Text, apply: Callable[[], None]) -> None:
        context.plan.receives.append(Receive(item, what, apply))

    hooks: list[Json] = []
    with context.plan.isolating(Item("file", "settings.json")):
        hooks = _hooks(settings.read(machine.claude.settings_file) or {})
    # The hooks go first, or the classic tool would make its links again.
    if hooks:
        add(Item("file", "settings.json"), Text("loses the classic tool's hooks"), partial(_remove_hooks, context))
    for command in (str(mapping(hook).get("command")) for hook in hooks):
        if re.search(r"cchook\.py\W+run ", command):
            text = Text("It ran through the classic tool. Add it again as a hook of its own if you need it.")
            context.plan.tell(NEWS, Item("hook", command), text)
    for path, source in _places(machine).items():
        if root := _vault_behind(path, source):
            copy = partial(_make_folder, machine, naming, OldVault(root, context.plan), source, path)
            add(Item("link", path), Text("becomes a folder"), copy)
        elif os.path.isdir(_staged(path)) and not os.path.lexists(path):
            add(Item("link", path), Text("becomes a folder"), partial(files.move, _staged(path), path))
    commands = os.path.join(machine.claude.root, "commands")
    if not (_vault_behind(commands, "tools/commands")):
        for entry in files.entries(commands):
            if old_vault.is_own_command(f"commands/{entry.name}") and b"ccsync.py" in files.read(entry.path):
                add(Item("file", f"commands/{entry.name}"), Text("removed"), partial(files.remove, entry.path))
    if facts.has_generated_index(machine):
        add(Item("memory", "home"), Text("its index"), partial(facts.rebuild_index, context))
    if lines := _new_secrets(machine):
        add(Item("file", "secrets.env"), Text("takes the classic tool's secrets"), partial(_add, machine, lines))


def _remove_hooks(context: Context) -> None:
    path = context.machine.claude.settings_file
    with settings.locked(path):
        context.backups.keep_file(path, {"kind": "file", "item": "settings.json", "undo": False})
        settings.write(path, files.encode_json(without_hooks(settings.read(path) or {})))


def copy_file(source: str, target: str) -> None:
    mode = 0o700 if os.stat(source).st_mode & 0o100 else 0o600
    files.write(target, files.blocks(source), expect=files.ABSENT, mode=mode)


def _make_folder(machine: Machine, naming: Naming, old: OldVault, source: str, link: str) -> None:
    staged = _staged(link)
    files.remove_tree(staged)
    files.make_folder(staged)
    for name, path in old.walk(source):
        target = os.path.join(staged, *name.split("/"))
        if source != facts.SOURCE:
            if not old_vault.is_own_command(f"{os.path.basename(link)}/{name}"):
                copy_file(path, target)
        elif (data := facts.if_it_applies(machine, naming, path)) is not None:
            files.write(target, [data])
    files.remove(link)
    files.move(staged, link)


def _new_secrets(machine: Machine) -> list[bytes]:
    path, given = os.path.join(machine.claude.root, "ccsync-secrets.env"), known_secrets.given(machine)
    pattern = rb"""(?m)^[ \t]*(?:export +)?((\w+)[ \t]*=[ \t]*["']?[^\s"'].*)"""
    found = re.findall(pattern, files.read(path)) if os.path.isfile(path) else ()
    return [line + b"\n" for line, name in found if name.decode().upper() not in given]


def _add(machine: Machine, lines: list[bytes]) -> None:
    path = known_secrets.given_path(machine)
    files.write(path, [files.read(path).rstrip(b"\n") + b"\n" if os.path.exists(path) else b"", *lines])
