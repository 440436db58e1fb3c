"""The conversations within one session's files. The client shows one branch of a file, and hides the others."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ccsync.claude import records
from ccsync.claude.transcript import Transcript
from ccsync.kinds.sessions.decide import fork_id
from ccsync.support.files import Json

_REWIND_SECONDS = 300


class Node(NamedTuple):
    parent: str
    position: int
    source: int
    is_turn: bool
    is_prompt: bool
    time: float
    version: str


class Strand(NamedTuple):
    """One conversation, from its first record to its last turn."""

    session: str
    head: str
    chain: frozenset[str]


class Tree:
    """Where several files hold a record, the first file's copy counts."""

    def __init__(self, sources: Sequence[Transcript]) -> None:
        self.sources = sources
        self.nodes: dict[str, Node] = {}
        self.pointer = ""
        """Where the first file's last pointer leads."""
        for number, source in enumerate(sources):
            for record in (line.record for line in source.lines()):
                if (uuid := records.uuid(record)) and uuid not in self.nodes:
                    turn, typed = records.is_turn(record), records.prompt(record)
                    prompt = turn and bool(typed) and not typed.startswith("[Request interrupted")
                    place = records.parent(record), len(self.nodes), number
                    self.nodes[uuid] = Node(
                        *place, turn, prompt, records.moment(record), records.text(record, "version")
                    )
                elif record.get("type") == records.POINTER and not number:
                    self.pointer = records.text(record, "leafUuid")
        self.turns = [uuid for uuid, node in self.nodes.items() if node.is_turn]

    def upwards(self, uuid: str, stop: frozenset[str] | set[str] = frozenset()) -> Iterator[str]:
        seen = set()
        while uuid in self.nodes and uuid not in stop and uuid not in seen:
            seen.add(uuid)
            yield uuid
            uuid = self.nodes[uuid].parent

    def turn_at(self, uuid: str) -> str:
        return next((each for each in self.upwards(uuid) if self.nodes[each].is_turn), "")

    def _tips(self) -> list[str]:
        inner: set[str] = set()
        for turn in self.turns:
            inner.update(list(self.upwards(self.nodes[turn].parent, inner)))
        return [turn for turn in self.turns if turn not in inner]

    def end_of(self, turn: str) -> str:
        """The last written of the turns that continue this one."""
        return next((tip for tip in reversed(self._tips()) if turn in self.upwards(tip)), turn)

    def strands(self, session: str, head: str) -> tuple[list[Strand], int]:
        """The one that ends at `head`, then the others under the ids that a sync gives them; and the rewinds."""
        nodes, strands = self.nodes, [Strand(session, head, frozenset(self.upwards(head)))]
        claimed, rewinds = set(strands[0].chain), 0
        for tip in sorted(self._tips(), key=lambda tip: (nodes[tip].time, tip), reverse=True):
            own = list(self.upwards(tip, claimed))[::-1]
            turns = [uuid for uuid in own if nodes[uuid].is_turn]
            prompts = sum(nodes[uuid].is_prompt for uuid in turns)
            if not prompts:  # Parallel tool calls branch too.
                continue
            if prompts == 1 and self._was_retyped(tip, self.turn_at(nodes[own[0]].parent), claimed):
                rewinds += 1
                continue
            parent = next((each.session for each in strands if nodes[own[0]].parent in each.chain), session)
            strands.append(Strand(fork_id(parent, turns[0]), tip, frozenset(self.upwards(tip))))
            claimed.update(own)
        return strands, rewinds

    def _was_retyped(self, tip: str, fork: str, claimed: set[str]) -> bool:
        """No record names its machine. A prompt that the same client version replaces at once was a rewind."""
        end = self.nodes[tip]
        return any(
            node.is_prompt
            and 0 < node.time - end.time <= _REWIND_SECONDS
            and node.version == end.version
            and self.turn_at(node.parent) == fork
            for node in map(self.nodes.__getitem__, claimed)
        )

    def members(self, strand: Strand, strands: Iterable[Strand]) -> set[str]:
        """Its chain, and what hangs from it without being another strand's. No turn comes after its head."""
        claimed = {uuid for each in strands for uuid in each.chain}
        found, last = set(strand.chain), self.nodes[strand.head].position
        for uuid, node in self.nodes.items():
            attached = node.parent in found or node.parent not in self.nodes
            if uuid not in claimed and attached and (node.position < last or not node.is_turn):
                found.add(uuid)
        return found

    def lines(self, wanted: set[str], *, from_top: bool) -> Iterator[tuple[int, bytes, Json]]:
        """Each with its source. A line without a uuid goes with the record before it."""
        for number, source in enumerate(self.sources):
            taking = from_top and not number
            for line in source.lines():
                if uuid := records.uuid(line.record):
                    taking = uuid in wanted and self.nodes[uuid].source == number
                if taking and line.record.get("type") != records.POINTER:
                    yield number, line.data, line.record
