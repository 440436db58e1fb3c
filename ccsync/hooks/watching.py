"""The clients that are at work, and when their work is over. No hook fires when Esc or an error ends a turn."""

from __future__ import annotations

import os
import time

from ccsync.local import activity
from ccsync.local.machine import Machine
from ccsync.support import files

_BEGINNING = 2
_LONGEST_SILENCE = 660
"""A little more than a command may run. It counts only where the client does not say whether it works."""


def marks(state_dir: str) -> list[str]:
    return [entry.path for entry in files.entries(activity.folder(state_dir))]


def mark_busy(machine: Machine) -> None:
    """Another hook may have made a turn go on after its Stop."""
    marked = {mark.rpartition("-")[2] for mark in marks(machine.state_dir)}
    listed = machine.claude.clients()
    for pid in machine.presence.clients().keys() & listed.keys():
        if listed[pid].status == "busy" and str(pid) not in marked:
            activity.note(machine.state_dir, pid, activity.TURN)


def review(machine: Machine, last_sent: float) -> tuple[bool, bool]:
    """Drops the marks of work that is over. Returns whether there were any, and whether a client may be writing."""
    hooked, listed = machine.presence.clients(), machine.claude.clients()
    ended = writing = False
    for mark in marks(machine.state_dir):
        how, _, number = os.path.basename(mark).partition("-")
        pid, began = int(number) if number.isdecimal() else 0, files.stamp(mark)[1] / 1e9
        written = files.stamp(hooked[pid].transcript)[1] / 1e9 if pid in hooked else 0
        status = listed[pid].status if pid in listed and how == activity.TURN else ""
        if status:
            is_over = status == "idle"
        else:
            never_began = how == activity.TURN and written < began
            is_over = never_began or time.time() - max(began, written, last_sent) > _LONGEST_SILENCE
        if pid not in hooked or (is_over and abs(time.time() - began) > _BEGINNING):
            activity.remove(mark)
            ended = True
        else:
            writing |= status != "waiting" or written > last_sent
    return ended, writing
