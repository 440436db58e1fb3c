"""Which sessions stay on this machine."""

from __future__ import annotations

from functools import cached_property

from ccsync.claude import records
from ccsync.kinds.context import Context
from ccsync.kinds.sessions import relatives
from ccsync.kinds.sessions.relatives import Copies


class Ignoring:
    def __init__(self, context: Context, copies: Copies) -> None:
        self._context, self._copies, self._privacy = context, copies, context.privacy

    @cached_property
    def _families(self) -> set[str]:
        """A session that is private from its first word has no first uuid yet when it is listed."""
        listed = {name: entry for name, entry in self._privacy.sessions.items() if not entry.get("alone")}
        unknown = [name for name, entry in listed.items() if name in self._copies and not entry.get("first_uuid")]
        learned = {name: relatives.first_uuid(self._context.machine, self._copies[name]) for name in unknown}
        if any(learned.values()):
            self._context.plan.remember.append(lambda: self._record(learned))
        return {*learned.values(), *(records.text(entry, "first_uuid") for entry in listed.values())} - {""}

    def _record(self, learned: dict[str, str]) -> None:
        with self._privacy.editing():
            for name in learned.keys() & self._privacy.sessions.keys():
                self._privacy.sessions[name]["first_uuid"] = learned[name]

    def covers(self, session: str, first_uuid: str = "") -> bool:
        if self._families and (first_uuid or session in self._copies):
            first_uuid = first_uuid or relatives.first_uuid(self._context.machine, self._copies[session])
        return session in self._privacy.sessions or first_uuid in self._families
