"""Keeping a session's edits on this machine, when it is forgotten before any sync has seen them."""

from __future__ import annotations

from collections.abc import Iterable

from ccsync.claude import records
from ccsync.claude.folder import TRANSCRIPT
from ccsync.kinds.context import Context
from ccsync.kinds.sessions.inventory import local_copies
from ccsync.kinds.work.record import Record
from ccsync.projects import checkout


def hold_work_of(context: Context, sessions: Iterable[str]) -> None:
    """Their transcripts, which say where they worked, are about to go."""
    machine, copies = context.machine, local_copies(context.machine)
    for copy in (copies[session][0] for session in sessions if session in copies and machine.config["work"] == "on"):
        mark = context.ledger.base(copy.session).marks.get(TRANSCRIPT)
        unsent = machine.claude.transcript(copy).lines(mark.size if mark else 0)
        has_worked = any(records.is_turn(line.record) for line in unsent)
        directory = machine.claude.launch_directory(machine.os, copy) if has_worked else None
        if directory and (found := checkout.around(machine, directory)):
            record = Record.of(machine, found.root)
            record.tainted = True
            record.save()
