"""Taking over the local state of releases 1.0.0 and 1.1.0, which kept some of it in `cache/`.

Each old file is removed once its content is in its new place, so a kill leaves the rest for the next run.
"""

from __future__ import annotations

import contextlib
import os

from ccsync.claude import markers
from ccsync.claude.folder import TRANSCRIPT, Copy
from ccsync.claude.transcript import Transcript
from ccsync.local import bases, ledger
from ccsync.local.machine import Machine
from ccsync.rules import names
from ccsync.support import files, system
from ccsync.support.errors import ItemFailure
from ccsync.support.files import Json

_RENAMED = {
    "entries": "synced/entries",
    "memory": "synced/memory",
    "machine.json": "synced/machine.json",
    "approved.json": "approved.json",
}
_OBSOLETE = ("alerts", "arriving", "behind", "loaded", "word")
_HANDOVERS = "ccsync-handovers"


def migrate(machine: Machine) -> None:
    """What cannot be written now is left for later, as on a full disk."""
    with contextlib.suppress(OSError, ItemFailure):
        present = {entry.name for entry in files.entries(machine.state("cache"))}
        for name in present & _RENAMED.keys():
            _move(machine.state("cache", name), machine.state(*_RENAMED[name].split("/")))
        _take_open_clients(machine)
        handovers = os.path.join(machine.private_list_folder, _HANDOVERS)
        if "sessions" in present or (not machine.is_guest and os.path.isdir(handovers)):
            _take_sessions(machine, handovers)
        for name in present.intersection(_OBSOLETE):
            files.remove_tree(machine.state("cache", name))


def _move(old: str, new: str) -> None:
    """If both exist, an older release has run again since, and its files are the later ones."""
    if not os.path.lexists(new) or not os.path.isdir(old):
        files.move(old, new)
        return
    for entry in [] if system.is_link(old) else files.entries(old):
        files.move(entry.path, os.path.join(new, entry.name))
    files.remove_tree(old)


def _take_open_clients(machine: Machine) -> None:
    for entry in files.entries(machine.state("open")):
        if entry.name.isdecimal():
            old, pid = files.read_hint(entry.path), int(entry.name)
            session = str(old.get("session"))
            if names.is_session_id(session) and old.get("birth", "") == system.process_birth(pid):
                # It counts as out of the hooks' reach until its next prompt, since it may be in a turn.
                machine.presence.opened(pid, session, str(old.get("transcript", "")), attended=False)
                machine.presence.require_asking(pid)
            files.remove(entry.path)
    files.remove_tree(machine.state("working"))


def _take_sessions(machine: Machine, handovers: str) -> None:
    old_folder, state_dir = machine.state("cache", "sessions"), machine.state_dir
    old_bases = {
        entry.name.removesuffix(".json"): entry.path for entry in files.entries(os.path.join(old_folder, "bases"))
    }
    notes = {} if machine.is_guest else {entry.name: entry.path for entry in files.entries(handovers)}
    copies = [copy for slug in machine.claude.slugs() for copy in machine.claude.copies(slug)]
    open_sessions = machine.open_sessions()
    for session in filter(names.is_session_id, {*old_bases, *notes}):
        old = files.read_hint(old_bases[session]) if session in old_bases else {}
        noted = files.read(notes[session]).decode("utf-8", "replace") if session in notes else ""
        pulled, fence = str(old.get("pulled_head") or noted), markers.new_fence_id()
        for copy in (each for each in copies if each.session == session):
            # If nothing was written after the pull and no client is running, the next one loads all of it.
            may_be_missed = pulled and (session in open_sessions or copy.stamp[0] != old.get("pulled_size"))
            lines = [markers.fence_line(session, pulled, fence, is_late=True)] if may_be_missed else []
            _add(machine, copy, [*lines, *([markers.placed_line(session)] if old.get("misplaced") else [])])
        if old:
            bases.SESSION.save(bases.SESSION.path(state_dir, session), _base_from(old, pulled, fence))
        for path in filter(None, (old_bases.get(session), notes.get(session))):
            files.remove(path)
    if index := files.read_hint(old_index := os.path.join(old_folder, "index.json")):
        of_vault: Json = {key: index[key] for key in ("commit", "epoch", "purges", "sheddings") if key in index}
        bases.VAULT.save(bases.VAULT.path(state_dir), of_vault)
        files.move(old_index, ledger.INDEX.path(state_dir))
    for folder in (old_folder, *([] if machine.is_guest else [handovers])):
        files.remove_tree(folder)


def _add(machine: Machine, copy: Copy, lines: list[bytes]) -> None:
    if lines:
        path = machine.claude.path(copy.slug, copy.session, TRANSCRIPT)
        Transcript(path, files.stamp(path)).add_own_lines(b"".join(lines))


def _base_from(old: Json, pulled: str, fence: str) -> Json:
    kept: Json = {
        key: old[key] for key in ("filed_as", "epoch", "versions", "plans", "title", "moving_from") if key in old
    }
    return {
        **kept,
        "last_turn": old.get("head") or old.get("own_head") or "",
        "pulled_turn": pulled,
        "has_arrived": bool(pulled or old.get("pulled_size")),
        "last_pull": (fence, pulled, old.get("pulled_at", 0)),
    }
