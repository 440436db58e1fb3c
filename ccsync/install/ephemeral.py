"""Setting up a machine that may be gone at any moment, and whose Claude Code folder may outlast it or be shared."""

from __future__ import annotations

import contextlib
import os

from ccsync.claude import hook_entries
from ccsync.install import client, hooks
from ccsync.local.hook_state import HookState
from ccsync.local.machine import Machine
from ccsync.support import files

URL, KEY = "CCSYNC_URL", "CCSYNC_KEY"
_LASTING = "ccsync-state"
_LASTING_FOLDERS = {"synced/entries": "cache/entries", "synced/memory": "cache/memory", "backups": "backups"}
"""Folders of the state, each with its name on the volume."""


def new_id(name: str) -> str:
    """Two containers of one image differ in nothing else."""
    return f"{name[:50]}-{os.urandom(4).hex()}"


def is_anothers_folder(machine: Machine, *, ephemeral: bool) -> bool:
    """Whether a lasting machine's ccsync looks after Claude Code's folder. Dotfiles bring no plugin and no sessions."""
    root = machine.claude.root
    if os.path.isdir(os.path.join(root, _LASTING)) or not client.has(machine, client.COMMANDS):
        return False
    plugin = hooks.plugin_hooks(machine)
    if ephemeral:
        return bool(hook_entries.own(plugin)) or os.path.isdir(machine.claude.projects)
    documents = (plugin, files.read_hint(machine.claude.settings_file))
    return os.path.ismount(root) and any(map(HookState(machine).are_of_another_home, documents))


def settle(machine: Machine) -> None:
    """What the last sync agreed on lies beside what it describes, so a volume keeps both, and its users take turns."""
    files.touch(machine.state("ephemeral"))
    if machine.is_guest:
        return
    lasting = os.path.join(machine.claude.root, _LASTING, machine.config["vault"])
    for name, on_volume in _LASTING_FOLDERS.items():
        own, kept = machine.state(*name.split("/")), os.path.join(lasting, *on_volume.split("/"))
        files.make_folder(kept)
        if not os.path.lexists(own):
            with contextlib.suppress(OSError):  # Windows may not allow links.
                files.link(own, kept)
    with contextlib.suppress(OSError):
        files.link(machine.state("shared.lock"), os.path.join(machine.claude.root, _LASTING, "sync.lock"))
