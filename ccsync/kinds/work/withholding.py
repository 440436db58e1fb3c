"""Keeping a session's edits on this machine, when it is forgotten before any sync has seen them."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

from ccsync.claude import records
from ccsync.claude.folder import TRANSCRIPT
from ccsync.claude.transcript import Transcript
from ccsync.kinds.context import Context
from ccsync.kinds.sessions import footprint, visits
from ccsync.kinds.sessions.inventory import local_copies
from ccsync.kinds.work.record import Record
from ccsync.projects import checkout


def hold_work_of(context: Context, sessions: Iterable[str]) -> None:
    """Their transcripts, which say where they worked, are about to go."""
    machine, copies = context.machine, local_copies(context.machine)
    for copy in (copies[session][0] for session in sessions if session in copies and machine.config["work"] == "on"):
        start = _first_unsent_turn(machine.claude.transcript(copy), context.bases.of(copy.session).last_turn)
        if start is None:
            continue
        logs = ((log, start if name == TRANSCRIPT else 0) for name, log in footprint.logs_of(machine, copy).items())
        folders = {machine.claude.launch_directory(machine.os, copy) or "", *visits.of(machine, logs).all()} - {""}
        for root in {found.root for folder in folders if (found := checkout.around(machine, folder))}:
            record = Record.of(machine, root)
            record.tainted = True
            record.save()


def _first_unsent_turn(log: Transcript, last_synced: str) -> int | None:
    """Returns its offset."""
    turns = (line for line in log.lines_before(log.size) if records.is_turn(line.record))
    unsent = itertools.takewhile(lambda line: records.uuid(line.record) != last_synced, turns)
    return min((line.offset for line in unsent), default=None)
