"""Copies of ccsync other than the running one: the vault's, and the installed one."""

from __future__ import annotations

import subprocess

from ccsync import __version__
from ccsync.claude import records
from ccsync.rules import names
from ccsync.support.text import Text
from ccsync.vault import identity
from ccsync.vault.store import Snapshot

_PATIENCE = 30


def version_of(python: str, program: str) -> str | None:
    """None if it does not start."""
    command = [python, "-I", "-S", program, "--version"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    name, _, version = done.stdout.decode("utf-8", "replace").strip().partition(" ")
    return version if name == "ccsync" and not done.returncode else None


def newer_in(vault: Snapshot, than: str) -> str | None:
    offered = records.text(vault.json(identity.PATH) or {}, "program")
    return offered if names.version_order(offered) > names.version_order(than) else None


def update_warnings(vault: Snapshot) -> list[Text]:
    newer = newer_in(vault, __version__)
    text = Text("The vault has ccsync {newer}, and this is {mine}. Run `ccsync update`.", newer=newer, mine=__version__)
    return [text] if newer else []
