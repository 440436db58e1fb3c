"""Keeping the local cache quick, and saying how large the vault has grown."""

from __future__ import annotations

import os

from ccsync.local.config import Config
from ccsync.local.machine import Machine
from ccsync.support import files, system
from ccsync.support.text import Text
from ccsync.vault.git.cache import SEALED
from ccsync.vault.git.git_store import is_partial, promising
from ccsync.vault.git.process import Git

WARNING_SIZE = 800 << 20
_LOOSE_OBJECTS, _PACKS = 2048, 40


def _repositories(machine: Machine) -> list[str]:
    caches = (machine.state("cache", name) for name in ("store.git", "chat.git"))
    return [path for cache in caches for path in (cache, os.path.join(cache, SEALED)) if os.path.isdir(path)]


def _is_cluttered(repository: str) -> bool:
    """Objects spread evenly over 256 folders, so one folder tells."""
    loose, packs = (files.entries(os.path.join(repository, "objects", name)) for name in ("17", "pack"))
    return len(loose) * 256 > _LOOSE_OBJECTS or sum(entry.name.endswith(".pack") for entry in packs) > _PACKS


def start_if_due(machine: Machine) -> None:
    if any(map(_is_cluttered, _repositories(machine))):
        system.detach_call("ccsync.sync.upkeep", "pack", machine.state_dir)


def pack(state_dir: str) -> None:
    """It only adds a pack and drops what that holds, so a sync may go on beside it."""
    machine = Machine(Config.required(state_dir))
    lock = system.Lock(machine.state("upkeep.lock"))
    if lock.acquire():
        for repository in filter(_is_cluttered, _repositories(machine)):
            git, packs = promising(Git(repository)), os.path.join(repository, "objects", "pack")
            # Large packs are left as they are, so this costs what was added since and not the vault's size.
            sizes = sorted(
                (entry.stat().st_size, entry.name) for entry in files.entries(packs) if entry.name.endswith(".pack")
            )
            merging = sizes[: len(sizes) - _PACKS // 4] if len(sizes) > _PACKS else []
            kept = [f"--keep-pack={name}" for _, name in sizes[len(merging) :]]
            # Many versions of the same few folders shrink well as deltas.
            options = [
                "-a",
                "-d",
                "-k",
                "-q",
                "-n",
                "--no-write-bitmap-index",
                "--window=10",
                "--window-memory=16m",
                "--threads=1",
            ]
            git.run("-c", "core.bigFileThreshold=1m", "repack", *options, *([] if is_partial(repository) else kept))
    lock.release()


def vault_size(machine: Machine) -> int:
    """As this machine has it. The host also holds the history from before this machine joined."""
    cache = machine.state("cache", "store.git")
    objects = os.path.join(cache, *([SEALED] if machine.config.key_file else []), "objects")
    return sum(
        max(0, files.stamp(os.path.join(folder, name))[0]) for folder, _, names in os.walk(objects) for name in names
    )


def size_warnings(size: int) -> list[Text]:
    text = Text(
        "The vault is nearing 1 GB, from where hosts begin to object. "
        "`ccsync prune --older-than DAYS` and then `ccsync purge` make it smaller."
    )
    return [text] if size >= WARNING_SIZE else []
