"""A transcript and its vault logs, reduced to the plain values that `decide.py` takes.

With a mark, both begin at the last turn before it. That turn and the mark's open fence stand for all the past, so a
turn costs the same in a session of any length.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from ccsync.claude import markers, records
from ccsync.claude.branch import Branch
from ccsync.claude.transcript import MOVE_SIGN, Line, Transcript
from ccsync.kinds.sessions.decide import REPEAT, Event, Happened, VaultLog
from ccsync.local.ledger import Mark
from ccsync.support.files import Json


class _Chain:
    """Gives each record that has a uuid its id, and finds the turn that it follows."""

    def __init__(self, elsewhere: Mapping[str, str]) -> None:
        self._branch, self._counts, self._elsewhere = Branch(), Counter[str](), elsewhere
        self.turn_at: dict[str, str] = {}
        """For each uuid, the id of the nearest turn at or above its record."""

    def see(self, record: Json) -> tuple[str, str]:
        uuid, parent = records.uuid(record), self._branch.see(record)
        name = f"{uuid}{REPEAT}{self._counts[uuid]}" if self._counts[uuid] else uuid
        follows = self.turn_at.get(parent, self._elsewhere.get(parent, parent))
        self._counts[uuid] += 1
        self.turn_at[uuid] = name if records.is_turn(record) else follows
        return name, follows


class VaultOutline:
    def __init__(self, seen: Iterable[Json]) -> None:
        chain = _Chain({})
        self.turn_at, self._turns, self._records, self._moves = chain.turn_at, list[str](), set[str](), 0
        for record in seen:
            if records.uuid(record):
                name = chain.see(record)[0]
                self._records.add(name)
                self._turns += [name] if records.is_turn(record) else []
            self._moves += record.get("type") == records.RELOCATED

    def as_log(self, *, is_in_this_folder: bool) -> VaultLog:
        return VaultLog(self._turns, self._records, self._moves, is_in_this_folder)


class LocalOutline:
    """`in_vault` tells the turns above records that only the vault has, for a file that has lost its beginning."""

    def __init__(self, local: Transcript, is_this_folder: Callable[[str], bool], in_vault: Mapping[str, str]) -> None:
        self._local, self._chain, self._is_this_folder = local, _Chain(in_vault), is_this_folder
        self._newest = ""
        self._moves_with_no_id: list[int] = []
        self.events: list[Event] = []
        self.offsets: dict[str, int] = {}
        """Where each turn stands in the file."""

    def read(self, lines: Iterable[Line]) -> None:
        for offset, _, record in lines:
            kind = record.get("type")
            if records.uuid(record):
                self._see_record(offset, record)
            elif kind == records.RELOCATED:
                leads_here = self._is_this_folder(records.text(record, "relocatedCwd"))
                self._moves_with_no_id.append(len(self.events))
                self.events.append(Event(Happened.MOVE_HERE if leads_here else Happened.MOVE_ELSEWHERE))
            elif kind == records.POINTER:
                turn = self._chain.turn_at.get(records.text(record, "leafUuid"), "")
                self._look_for_damage(offset, going_on_from=turn)
                self.events.append(Event(Happened.POINTER, turn))
            elif kind == markers.FENCE:
                self._see_fence(records.text(record, "turn"), is_late=bool(record.get("late")))
            elif kind == markers.LOADED:
                self.events.append(Event(Happened.LOADED, records.text(record, "turn")))
            elif kind == markers.PLACED:
                self.events.append(Event(Happened.PLACED))

    def _see_record(self, offset: int, record: Json) -> None:
        name, follows = self._chain.see(record)
        while self._moves_with_no_id:
            place = self._moves_with_no_id.pop()
            self.events[place] = self.events[place]._replace(id=name)
        if records.is_turn(record):
            self._look_for_damage(offset, going_on_from=follows)
            self.events.append(Event(Happened.TURN, name, follows))
            self.offsets[name], self._newest = offset, name

    def _look_for_damage(self, offset: int, going_on_from: str) -> None:
        """The line at `offset` may pass over the newest turn only because a damaged line kept it from being shown."""
        if self._newest in ("", going_on_from):
            return
        earlier = Transcript(self._local.path, (offset, 0))
        since = list(earlier.lines(self.offsets[self._newest]))
        if since and earlier.junk:
            deciding = earlier.lines(min(since[0].offset, _where_pointer_leads(earlier)))
            if not Branch(line.record for line in deciding).shows(records.uuid(since[0].record)):
                self.events.append(Event(Happened.DAMAGE))

    def _see_fence(self, turn: str, *, is_late: bool) -> None:
        place = len(self.events)
        if is_late and turn in self.offsets:
            place = 1 + [event[:2] for event in self.events].index((Happened.TURN, turn))
        self._moves_with_no_id = [each + (each >= place) for each in self._moves_with_no_id]
        self.events.insert(place, Event(Happened.FENCE, turn))

    def sum_up_the_past(self, mark: Mark, *, with_moves: bool) -> None:
        """Whether the session has ever moved takes a search of the whole file, and matters only `with_moves`."""
        self.events += [Event(Happened.FENCE, mark.open_fence)] if mark.open_fence else []
        if with_moves and self._local.mentions(MOVE_SIGN, markers.PLACED_SIGN):
            self.events.append(Event(Happened.PLACED))


def _where_pointer_leads(local: Transcript) -> int:
    """Returns the offset of the record that the last pointer names. The client's choice of a branch begins there."""
    backwards = local.lines_before(local.size)
    pointers = (line.record for line in backwards if line.record.get("type") == records.POINTER)
    leaf = next(filter(None, (records.text(pointer, "leafUuid") for pointer in pointers)), "")
    return next((line.offset for line in backwards if records.uuid(line.record) == leaf), 0)


def overlap(local: Transcript, mark: Mark | None) -> list[Line]:
    """Returns the lines from the last turn before the mark up to the mark. The vault has them too."""
    return [line for line in local.since_turn_before(mark.size) if not markers.is_marker(line.record)] if mark else []
