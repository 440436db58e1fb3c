"""The clients that are at work, and when their work is over. No hook fires when Esc or an error ends a turn."""

from __future__ import annotations

from ccsync.hooks.surroundings import Surroundings
from ccsync.local.machine import Machine
from ccsync.local.open_session import Doing
from ccsync.support import files

_BEGINNING = 2
_LONGEST_SILENCE = 660
"""A little more than a command may run. It counts only where the client does not say whether it works."""


def note_busy_clients(machine: Machine) -> None:
    """Another hook may have made a turn go on after its Stop."""
    listed = machine.claude.clients()
    for pid, (_, client) in machine.presence.clients().items():
        if pid in listed and listed[pid].status == "busy" and client.doing is Doing.NOTHING:
            machine.presence.note_use(pid, Doing.TURN)


def review(here: Surroundings, machine: Machine, last_sent: float) -> tuple[bool, bool]:
    """Notes the work that is over. Returns whether there was any, and whether a client may be writing."""
    listed = machine.claude.clients()
    has_ended = may_be_writing = False
    for pid, (record, client) in here.presence.at_work().items():
        began, written = client.last_used, files.stamp(record.transcript)[1] / 1e9
        status = listed[pid].status if pid in listed and client.doing is Doing.TURN else ""
        if status:
            is_over = status == "idle"
        else:
            never_began = client.doing is Doing.TURN and written < began
            is_over = never_began or here.now() - max(began, written, last_sent) > _LONGEST_SILENCE
        if not here.presence.is_running(pid, client) or (is_over and here.since(began) > _BEGINNING):
            here.presence.note_rest(pid, last_used=began)
            has_ended = True
        else:
            may_be_writing |= status != "waiting" or written > last_sent
    return has_ended, may_be_writing


def give_up(here: Surroundings) -> None:
    for pid, (_, client) in here.presence.at_work().items():
        here.presence.note_rest(pid, last_used=client.last_used)
