"""Which records of a transcript the client shows. This is the only place that knows its rule.

The last pointer names a record. The client goes to the last record in the file that descends from that one, or without
a pointer to the last record of all, and shows it with its ancestors.
"""

from __future__ import annotations

from collections.abc import Iterable

from ccsync.claude import records
from ccsync.support.files import Json


class Branch:
    """It is shown each record in turn.

    An excerpt begins with a turn that the client shows at that point. Where the answer depends on what came before
    the excerpt, nothing counts as shown.
    """

    def __init__(self, seen: Iterable[Json] = (), *, is_excerpt: bool = False) -> None:
        self._is_excerpt = is_excerpt
        self._parents: dict[str, str] = {}
        self._pointer, self._stops_at_pointer = "", False
        self._last, self._is_in_tool_calls, self._has_outside_parent = "", False, False
        for record in seen:
            self.see(record)

    def see(self, record: Json) -> str:
        """Returns the record that this one comes after in the chain, if it is in the chain."""
        if (uuid := records.uuid(record)) and not record.get("isSidechain"):
            # Each result of parallel calls is a child of its own call, but the client shows them all, as one chain.
            is_chained = self._is_in_tool_calls and records.has_block(record, "tool_result")
            parent = self._last if is_chained else records.parent(record)
            self._has_outside_parent |= bool(self._parents) and parent not in self._parents
            self._parents.pop(uuid, None)
            self._parents[uuid], self._last, self._stops_at_pointer = parent, uuid, False
            if records.is_turn(record):
                self._is_in_tool_calls = records.has_block(record, "tool_use", "tool_result")
            return parent
        if record.get("type") == records.POINTER and (leaf := records.text(record, "leafUuid")):
            self._pointer, self._stops_at_pointer = leaf, bool(record.get("explicit"))
        return ""

    def _leaf(self) -> str:
        if self._pointer not in self._parents:
            is_unknown = self._is_excerpt and (self._pointer or self._has_outside_parent)
            return "" if is_unknown else self._last
        leaf, descendants = self._pointer, {self._pointer}
        for uuid, parent in () if self._stops_at_pointer else self._parents.items():
            if parent in descendants:
                descendants.add(leaf := uuid)
        return leaf

    def uuids(self) -> list[str]:
        """Returns the records that are shown, oldest first, back through any compactions."""
        parents, uuid, chain = dict(self._parents), self._leaf(), []
        while uuid in parents:
            chain.append(uuid)
            uuid = parents.pop(uuid)
        return chain[::-1]

    def shows(self, uuid: str) -> bool:
        return uuid in self.uuids()
