"""Whether new local lines continue the vault's conversation, and what it takes for the client to show it whole."""

from __future__ import annotations

from ccsync.claude import records
from ccsync.claude.transcript import Line
from ccsync.kinds.sessions.gap import Gap
from ccsync.kinds.sessions.summary import Summary
from ccsync.rules import names
from ccsync.support.files import Json


def diverges(gap: Gap, head: str, head_was_loaded: bool) -> bool:
    """Whether this side has a turn that would hide the vault's newest turn, `head`.

    Branching off before a turn that the client had loaded is a rewind, and the user's own wish.
    """
    turn = gap.first_own_turn
    if turn is None or (head_was_loaded and not gap.missing_turns):
        return False
    return _previous_turn(gap, turn.offset, records.parent(turn.record)) != head


def steers_away(gap: Gap, line: Line, head: str) -> bool:
    """Whether `line`, written after a pull, may make the next client load a branch that lacks the turn `head`."""
    if line.record.get("type") == records.POINTER:
        return _previous_turn(gap, line.offset, records.text(line.record, "leafUuid")) != head
    return bool(records.uuid(line.record))


def follows_pulled_record(gap: Gap, turn: Line, head: str, pulled_size: int) -> bool:
    """Whether `turn` goes on from a record that came from outside after `head`. No rewind does."""
    wanted = records.parent(turn.record)
    for line in gap.local.lines_before(turn.offset):
        if records.uuid(line.record) == head or not wanted:
            break
        if records.uuid(line.record) == wanted:
            if line.offset < pulled_size or gap.shared[wanted]:
                return True
            wanted = records.parent(line.record)
    return False


def stale_turn_after(gap: Gap, head: str) -> Line | None:
    """The unsent turn that comes next after `head` in the file, if it does not follow from it."""
    turns = (line for line in gap.unsent() if records.is_turn(line.record))
    turn = next(turns, None) if any(records.uuid(line.record) == head for line in turns) else None
    return turn if turn and _previous_turn(gap, turn.offset, records.parent(turn.record)) != head else None


def changes_branch(gap: Gap, turn: Line, head: str) -> bool:
    """Whether the prompt `turn` follows a turn that does not lead to `head`. A rewind only ever goes back."""
    follows = _previous_turn(gap, turn.offset, records.parent(turn.record)) if records.prompt(turn.record) else ""
    if follows and follows != head:
        for line in gap.local.lines_before(turn.offset):
            if records.uuid(line.record) == follows:
                return follows != head
            if records.uuid(line.record) == head:
                head = records.parent(line.record)
    return False


def first_branch_change(gap: Gap) -> Line | None:
    """The first unsent turn that leaves the branch of the unsent turn before it."""
    head = ""
    for line in gap.unsent():
        if records.is_turn(line.record):
            if head and changes_branch(gap, line, head):
                return line
            head = records.uuid(line.record)
    return None


def _previous_turn(gap: Gap, offset: int, wanted: str) -> str:
    if wanted:
        for line in gap.local.lines_before(offset):
            if records.uuid(line.record) == wanted:
                if records.is_turn(line.record):
                    return wanted
                if not (wanted := records.parent(line.record)):
                    return ""
    # A file deleted while open comes back as a stub, whose first parent only the vault has.
    links = {records.uuid(r): records.parent(r) for _, r in gap.vault_records() if not records.is_turn(r)}
    while wanted and wanted in links:
        wanted = links.pop(wanted)
    return wanted


def strays(gap: Gap, head: str, pulled: str) -> bool:
    """Whether the unsent lines lead away from the newest turn, as those of a client that loaded less do.

    That is the vault's `head`, or the `pulled` one if a rollback has left it among these lines.
    """
    first = next(gap.unsent())
    last = next(filter(None, (records.uuid(line.record) for line in gap.local.lines_before(first.offset))), "")
    if last and _previous_turn(gap, first.offset, last) != head:
        return True
    is_ahead = pulled not in ("", head) and any(records.uuid(line.record) == pulled for line in gap.unsent())
    if not (last or is_ahead):
        return False
    onward = {last}
    for line in gap.unsent():
        record, uuid = line.record, records.uuid(line.record)
        if not uuid:
            if record.get("type") == records.POINTER and records.text(record, "leafUuid") not in {*onward, ""}:
                return True
        elif records.parent(record) not in onward:
            return True
        elif not records.is_turn(record):
            onward.add(uuid)
        elif is_ahead:
            onward, is_ahead = {uuid}, uuid != pulled
        else:
            break
    return False


def has_detour(gap: Gap, head: str) -> bool:
    """Whether some of the missing lines lead away from the turn `head`, so that only all of them together are safe."""
    onward = {"", head}
    for line in () if gap.missing_turns else gap.local.lines_before(gap.end):
        if records.is_turn(line.record):
            break
        if _previous_turn(gap, line.offset, records.parent(line.record)) == head:
            onward.add(records.uuid(line.record))
    has_head = not gap.missing_turns
    for record in gap.missing_records():
        is_pointer = record.get("type") == records.POINTER
        if has_head and (records.text(record, "leafUuid") if is_pointer else records.parent(record)) not in onward:
            return True
        if has_head := has_head or records.uuid(record) == head:
            onward.add(records.uuid(record))
    return False


def chosen_title(gap: Gap, summary: Summary, known_title: str) -> str:
    """An open client writes its old title again and again, so only a new one is a rename."""
    mine = [records.custom_title(line.record) for line, _ in gap.local_lines()] if gap.has_unsent else []
    latest = next(filter(None, reversed(mine)), "")
    theirs = (records.custom_title(record) for _, record in gap.vault_records())
    return latest if latest and latest != known_title and latest not in theirs else summary.custom_title


def fork_id(parent: str, first_own_turn: str) -> str:
    import uuid

    try:
        namespace = uuid.UUID(parent)
    except ValueError:
        namespace = uuid.uuid5(uuid.NAMESPACE_URL, parent)
    return str(uuid.uuid5(namespace, first_own_turn.encode("utf-8", "backslashreplace").decode()))


def fork_title(title: str, machine: str) -> str:
    return f"{names.shortened(title, 120)} (from {machine})".lstrip()


class Ending:
    """Watches the lines that are added to a transcript, and supplies those that must come last."""

    def __init__(self) -> None:
        self.leaf = self.title = ""

    def see(self, record: Json) -> None:
        if records.uuid(record):
            self.leaf = ""
        elif record.get("type") == records.POINTER:
            self.leaf = records.text(record, "leafUuid")
        else:
            self.title = records.custom_title(record) or self.title

    def lines(self, session: str, head: str, title: str) -> list[bytes]:
        renaming = [records.title_line(session, title)] if title and title != self.title else []
        return renaming + ([records.pointer_line(session, head)] if head and head != self.leaf else [])
