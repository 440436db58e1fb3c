"""When each machine last wrote to the vault, and which sessions it had open. This goes along with other changes."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence

from ccsync.local.machine import Machine
from ccsync.projects import machines
from ccsync.support.files import Json
from ccsync.support.shapes import fits
from ccsync.support.text import Text, duration
from ccsync.vault.store import Snapshot

FOLDER = "seen"
_WORKING, _OPEN = "working", "open"
_IN_USE_FOR = 900


def path(machine_id: str) -> str:
    return f"{FOLDER}/{machine_id}.json"


def _read(vault: Snapshot, machine_id: str) -> Json:
    record = vault.hint(path(machine_id))
    return record if fits(record, {"time": int, "sessions": {str: str}}) else {}


def _tag(session: str) -> str:
    """A forgotten session's id must not stay behind here."""
    return hashlib.sha256(session.encode("utf-8", "replace")).hexdigest()


def own(machine: Machine, vault: Snapshot, carried: Iterable[str] = ()) -> tuple[str, Json]:
    """A session is named only once a commit has `carried` it, so an ignored one never is."""
    named = {*_read(vault, machine.id).get("sessions", ()), *map(_tag, carried)}
    working = machine.presence.working_sessions()
    states = {_tag(each): _WORKING if each in working else _OPEN for each in sorted(machine.presence.open_sessions())}
    sessions = {tag: state for tag, state in states.items() if tag in named}
    return path(machine.id), {"time": int(machine.now()), "sessions": sessions}


def claims(machine: Machine, vault: Snapshot) -> dict[str, str]:
    """Returns what the vault's record of this machine says of its sessions."""
    return dict(_read(vault, machine.id).get("sessions", {}))


def corrections(machine: Machine, vault: Snapshot, shared: Sequence[str], last_sent: Json | None) -> dict[str, Json]:
    """The record, if it claims a session that has ended or come to rest. Mere time is no reason for a commit.

    It also names the `shared` sessions, so that the other machine that has them open asks before a prompt.
    """
    claimed = claims(machine, vault)
    if not (claimed or shared) or machine.is_ephemeral:
        return {}
    place, record = own(machine, vault, shared)
    if record["sessions"] == last_sent:
        return {}  # Two machines with one id would otherwise correct each other for ever.
    is_true = all(record["sessions"].get(tag) in (state, _WORKING) for tag, state in claimed.items())
    return {} if is_true and record["sessions"].keys() <= claimed.keys() else {place: record}


def open_elsewhere(machine: Machine, vault: Snapshot) -> set[str]:
    """Returns those of the sessions open here that another machine has open too."""
    here = machine.presence.open_sessions()
    others = (name[:-5] for name in vault.list(FOLDER) if here and name[:-5] != machine.id)
    tags = {tag for other in others for tag in _read(vault, other).get("sessions", ())}
    return {session for session in here if _tag(session) in tags}


def maybe_open_elsewhere(machine: Machine, vault: Snapshot) -> set[str]:
    """A machine that was in use a moment ago may have opened any of them since."""
    here = machine.presence.open_sessions()
    return here if here and is_another_in_use(machine, vault) else open_elsewhere(machine, vault)


def is_another_in_use(machine: Machine, vault: Snapshot) -> bool:
    moments = (last_seen(vault, name[:-5]) for name in vault.list(FOLDER) if name[:-5] != machine.id)
    return any(moment and abs(machine.now() - moment) < _IN_USE_FOR for moment in moments)


def last_seen(vault: Snapshot, machine_id: str) -> int | None:
    return _read(vault, machine_id).get("time")


def elsewhere(machine: Machine, vault: Snapshot, session: str) -> list[Text]:
    """What to say of the other machines that have this session open."""
    lines = []
    for other in (each.id for each in machines.known(vault) if each.id != machine.id):
        record = _read(vault, other)
        state, age = record.get("sessions", {}).get(_tag(session)), duration(machine.now() - record.get("time", 0))
        if state == _WORKING:
            text = Text(
                "This conversation was still running on {machine} {age} ago. If it goes on in both places, "
                "both sides are kept.",
                machine=other,
                age=age,
            )
            lines.append(text)
        elif state:
            lines.append(
                Text("This conversation is also open on {machine}, last seen {age} ago.", machine=other, age=age)
            )
    return lines
