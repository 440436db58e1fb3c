"""After `/clear`, the client gives the new session the title of the old one, and that may have been private."""

from __future__ import annotations

import functools
import itertools

from ccsync.claude import records
from ccsync.claude.folder import TITLE_FILE
from ccsync.claude.transcript import Line, Transcript
from ccsync.kinds.sessions.ignoring import is_private
from ccsync.kinds.sessions.inventory import local_copies
from ccsync.kinds.sessions.pair import Pair
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.support import files

_FIELDS = {records.TITLE: "customTitle", "agent-name": "agentName"}
_CLEAR = "<command-name>/clear</command-name>"
_TAIL = 1 << 17
"""The client keeps a session's title within the last 64 KB of its file."""


def private_title(pair: Pair) -> str:
    """Returns the title that the session began with, if it may be that of a session that stays on this machine.

    The vault remembers that by withholding the title's file, since the other session may be swept away.
    """
    context, is_settled = pair.context, TITLE_FILE in pair.summary.withheld
    if (pair.stored.exists or pair.parent) and not is_settled:
        return ""
    title = _first_title(pair.local)
    if is_settled or not title:
        return title
    claude, copies = pair.machine.claude, local_copies(pair.machine)
    logs = ((name, claude.transcript(copy)) for name in copies.keys() - {pair.id} for copy in copies[name])
    namesakes = {name: log for name, log in logs if title in _late_titles(log.path, log.stamp)}
    stored = {name: StoredSession(context.vault, name) for name in namesakes}
    if any(TITLE_FILE in each.summary.withheld for each in stored.values()):
        return title
    if namesakes and any(map(is_private(context), namesakes)):
        return title
    # The session that gave the title may have been deleted or renamed. Then nothing shows that the title may leave.
    is_vouched_for = any(stored[name].exists or not _has_inherited(log, title) for name, log in namesakes.items())
    return title if not is_vouched_for and _has_inherited(pair.local, title) else ""


def _first_title(log: Transcript) -> str:
    opening = itertools.takewhile(lambda line: not records.uuid(line.record), log.lines())
    return next(filter(None, (records.custom_title(line.record) for line in opening)), "")


def _has_inherited(log: Transcript, title: str) -> bool:
    before_turns = itertools.takewhile(lambda line: not records.is_turn(line.record), log.lines())
    return _first_title(log) == title and any(records.prompt(line.record).startswith(_CLEAR) for line in before_turns)


@functools.lru_cache(maxsize=10_000)
def _late_titles(path: str, stamp: files.Stamp) -> set[str]:
    lines = Transcript(path, stamp).lines(max(0, stamp[0] - _TAIL), having=[b'"customTitle"'])
    return {records.custom_title(line.record) for line in lines}


def gives_away(private: str, title: str) -> bool:
    """A branch and a fork add to the title, in brackets."""
    return bool(private) and (title == private or title.startswith(private + " ("))


def without(title: str, line: Line) -> Line:
    """The line stays, with an empty title, since its copies are matched by it."""
    field = _FIELDS.get(records.text(line.record, "type")) if title else None
    if not field or not gives_away(title, records.text(line.record, field)):
        return line
    record = {**line.record, field: ""}
    return Line(line.offset, files.encode_json(record, None), record)
