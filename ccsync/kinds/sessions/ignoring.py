"""Which sessions stay on this machine."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from ccsync.claude import records
from ccsync.claude.folder import TRANSCRIPT
from ccsync.kinds.context import Context
from ccsync.kinds.sessions import footprint, relatives
from ccsync.kinds.sessions.inventory import local_copies
from ccsync.kinds.sessions.pair import Pair
from ccsync.kinds.sessions.relatives import Copies
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.rules import paths
from ccsync.support.errors import ItemFailure
from ccsync.support.text import Private, Text


class Ignoring:
    def __init__(self, context: Context, copies: Copies) -> None:
        self._context, self._copies, self._privacy = context, copies, context.privacy
        self.touched: dict[str, str] = {}
        """The sessions that `covers` found to stay for an ignored place that they touched, each with that place."""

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
        is_listed = session in self._privacy.sessions or first_uuid in self._families
        return is_listed or self._has_passed_through(session) or self._has_touched(session)

    def _has_touched(self, session: str) -> bool:
        """One that began in an ignored project stays for that project's sake, and nothing need be said of it."""
        context = self._context
        if not ((self._privacy.limits_projects or self._privacy.sessions) and session in self._copies):
            return False
        for copy in self._copies[session]:
            first = next(
                filter(
                    None, (records.text(each.record, "cwd") for each in context.machine.claude.transcript(copy).lines())
                ),
                "",
            )
            began_there = paths.is_absolute(context.machine.os, first) and context.projects.keeps_here(first)
            if not began_there and (place := footprint.of(context, copy).ignored):
                self.touched[session] = place
        return session in self.touched

    def _has_passed_through(self, session: str) -> bool:
        """A project that was ignored only after the session had left it."""
        if not self._privacy.limits_projects:
            return False
        return any(map(self._context.projects.ignores, StoredSession(self._context.vault, session).passed))


def why_it_stays(place: str) -> Text:
    return Text(
        "It has touched {path}, which is ignored, and so stays on this machine from then on.", path=Private(place)
    )


def is_private(context: Context) -> Callable[[str], bool]:
    """Whether a session's words must stay out of whatever syncs, for its own sake or its project's."""
    copies, privacy = local_copies(context.machine), context.privacy
    ignoring = Ignoring(context, copies)

    def judge(session: str) -> bool:
        try:
            summary = StoredSession(context.vault, session).summary
            if session in copies and privacy.limits_projects:
                copy = copies[session][0]
                placement = Pair(context, session, copy.slug, {TRANSCRIPT: copy.stamp}).placement
                context.projects.admit(placement.place.key, *filter(None, [placement.launch_directory]))
            elif summary.project:
                context.projects.admit(summary.project)
            return ignoring.covers(session, summary.first_uuid)
        except (ItemFailure, OSError):
            return True

    return judge if privacy.sessions or privacy.limits_projects else lambda _: False
