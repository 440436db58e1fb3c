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
from ccsync.local.open_session import Doing, Pull, Unseen
from ccsync.rules import names
from ccsync.support import files, system
from ccsync.support.errors import ItemFailure
from ccsync.support.files import Json
from ccsync.support.shapes import fits

_RENAMED = {
    "entries": "synced/entries",
    "memory": "synced/memory",
    "machine.json": "synced/machine.json",
    "approved.json": "approved.json",
}
_OBSOLETE = ("alerts", "arriving", "behind", "loaded", "word")


def migrate(machine: Machine) -> None:
    """What cannot be written now is left for later. No session syncs before `take_session` has succeeded for it."""
    with contextlib.suppress(OSError, ItemFailure):
        present = {entry.name for entry in files.entries(machine.state("cache"))}
        for name in present & _RENAMED.keys():
            _move(machine.state("cache", name), machine.state(*_RENAMED[name].split("/")))
        _take_open_clients(machine)
        if any(map(os.path.isdir, _old_folders(machine))):
            _take_sessions(machine)
        for name in () if os.path.isdir(machine.state("cache", "sessions")) else present.intersection(_OBSOLETE):
            files.remove_tree(machine.state("cache", name))


def _old_folders(machine: Machine) -> list[str]:
    """Returns that of the ledger, and that of the hand-over notes. In a guest those notes are its host's."""
    notes = [] if machine.is_guest else [os.path.join(machine.private_list_folder, "ccsync-handovers")]
    return [machine.state("cache", "sessions"), *notes]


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
                attended = old.get("attended") is True
                machine.presence.opened(pid, session, str(old.get("transcript", "")), attended=attended)
                if os.path.exists(machine.state("working", f"turn-{pid}")):
                    machine.presence.note_use(pid, Doing.TURN)
                machine.presence.require_asking(pid)
            files.remove(entry.path)
    files.remove_tree(machine.state("working"))


def _take_sessions(machine: Machine) -> None:
    old_ledger, *notes = _old_folders(machine)
    if index := files.read_hint(old_index := os.path.join(old_ledger, "index.json")):
        of_vault: Json = {key: index[key] for key in ("commit", "epoch", "purges", "sheddings") if key in index}
        bases.VAULT.save(bases.VAULT.path(machine.state_dir), of_vault)
        files.move(old_index, ledger.INDEX.path(machine.state_dir))
    copies: dict[str, list[Copy]] = {}
    for copy in (copy for slug in machine.claude.slugs() for copy in machine.claude.copies(slug)):
        copies.setdefault(copy.session, []).append(copy)
    entries = (entry for folder in (os.path.join(old_ledger, "bases"), *notes) for entry in files.entries(folder))
    are_all_taken = True
    for session in filter(names.is_session_id, {entry.name.removesuffix(".json") for entry in entries}):
        try:
            take_session(machine, session, copies.get(session, []))
        except (OSError, ItemFailure):
            are_all_taken = False
    for folder in (old_ledger, *notes) if are_all_taken else ():
        files.remove_tree(folder)


def take_session(machine: Machine, session: str, copies: list[Copy]) -> bool:
    """Returns whether there was anything to take over. Its transcript may then have gained a line."""
    old_ledger, *folders = _old_folders(machine)
    old_base, notes = (
        os.path.join(old_ledger, "bases", f"{session}.json"),
        [os.path.join(each, session) for each in folders],
    )
    if not (present := list(filter(os.path.exists, (old_base, *notes)))):
        return False
    old, noted = files.read_hint(old_base), b"".join(files.read(note) for note in notes if note in present)
    turn = str(old.get("pulled_head") or noted.decode("utf-8", "replace"))
    pull = Pull(markers.new_fence_id(), turn, old.get("pulled_at", 0))
    for copy in copies:
        path = machine.claude.path(copy.slug, session, TRANSCRIPT)
        log, lines = Transcript(path, files.stamp(path)), b""
        # If nothing was written after the pull and no client is running, the next one loads all of it.
        if turn and (log.size != old.get("pulled_size") or session in machine.open_sessions()):
            lines = markers.fence_line(session, turn, pull.fence, is_late=True)
        if lines := lines + (markers.placed_line(session) if old.get("misplaced") else b""):
            log.add_own_lines(lines)
        unseen = files.read_hint(machine.state("cache", "alerts", f"{session}.unseen"))
        if turn and fits(unseen, {"machine": str, "number": int}) and unseen.get("head") == turn:
            machine.presence.expect_turns(
                session, path, Unseen(pull, unseen.get("machine", ""), unseen.get("number", 0))
            )
    if old:
        bases.SESSION.save(bases.SESSION.path(machine.state_dir, session), _base_from(old, pull))
    for path in present:
        files.remove(path)
    return True


def _base_from(old: Json, pull: Pull) -> Json:
    kept: Json = {
        key: old[key] for key in ("filed_as", "epoch", "versions", "plans", "title", "moving_from") if key in old
    }
    return {
        **kept,
        "last_turn": old.get("head") or old.get("own_head") or "",
        "pulled_turn": pull.turn,
        "has_arrived": bool(pull.turn or old.get("pulled_size")),
        "last_pull": pull,
    }
