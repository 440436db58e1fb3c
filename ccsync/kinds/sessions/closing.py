"""The lines that end a log which two machines have added to, so that the client shows the right branch and title."""

from __future__ import annotations

from ccsync.claude import records
from ccsync.claude.branch import Branch
from ccsync.claude.transcript import Line, Transcript
from ccsync.kinds.sessions.gap import Gap
from ccsync.kinds.sessions.summary import Summary
from ccsync.rules import names
from ccsync.support.files import Json


def from_last_turn(local: Transcript, end: int) -> Branch:
    """Returns the excerpt that begins with the last turn before `end`, and stops there."""
    return _branch_of(local.since_turn_before(end))


def as_the_vault_may_have_it(local: Transcript, end: int) -> Branch:
    """Returns that excerpt without its pointers, since the vault may have other ones."""
    return _branch_of([line for line in local.since_turn_before(end) if records.uuid(line.record)])


def _branch_of(lines: list[Line]) -> Branch:
    has_a_past = bool(lines) and lines[0].offset > 0 and records.is_turn(lines[0].record)
    return Branch((line.record for line in lines), is_excerpt=has_a_past)


def has_detour(gap: Gap, newest_turn: str) -> bool:
    """Whether some of the missing lines lead away from the newest turn, so that only all of them together are safe."""
    branch = None if gap.missing_turns else from_last_turn(gap.local, gap.end)
    for record in gap.missing_records():
        if branch is None and records.uuid(record) == newest_turn:
            branch = Branch(is_excerpt=True)
        if branch is not None:
            branch.see(record)
            if not branch.shows(newest_turn):
                return True
    return False


def chosen_title(gap: Gap, summary: Summary, known_title: str) -> str:
    """An open client writes its old title again and again, so only a new one is a rename."""
    mine = [records.custom_title(line.record) for line, _ in gap.local_lines()] if gap.has_unsent else []
    latest = next(filter(None, reversed(mine)), "")
    theirs = (records.custom_title(record) for _, record in gap.vault_records())
    return latest if latest and latest != known_title and latest not in theirs else summary.custom_title


def fork_title(title: str, machine: str) -> str:
    return f"{names.shortened(title, 120)} (from {machine})".lstrip()


class Ending:
    """Watches the lines that are added to a transcript, and supplies those that must come last."""

    def __init__(self) -> None:
        self.leaf = self.title = ""
        self.has_pointer_after_last_turn = False

    def see(self, record: Json) -> None:
        if records.uuid(record):
            self.leaf = ""
            self.has_pointer_after_last_turn &= not records.is_turn(record)
        elif record.get("type") == records.POINTER:
            self.leaf, self.has_pointer_after_last_turn = records.text(record, "leafUuid"), True
        else:
            self.title = records.custom_title(record) or self.title

    def lines(self, session: str, newest_turn: str, title: str) -> list[bytes]:
        renaming = [records.title_line(session, title)] if title and title != self.title else []
        is_pointed_at = newest_turn in ("", self.leaf)
        return renaming + ([] if is_pointed_at else [records.pointer_line(session, newest_turn)])
