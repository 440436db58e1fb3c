"""Reads a local session and the vault for `decide.py`, and knows what each of the two lacks."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from ccsync.claude import markers, slugs
from ccsync.claude.folder import PLANS, TRANSCRIPT
from ccsync.claude.transcript import MOVE_SIGN, LineTooLong, Transcript
from ccsync.kinds.context import Context
from ccsync.kinds.sessions import decide, outline, stored
from ccsync.kinds.sessions.decide import Doubt, Home, LocalFile, VaultLog
from ccsync.kinds.sessions.gap import Gap, holds, parsed
from ccsync.kinds.sessions.outline import LocalOutline, VaultOutline
from ccsync.kinds.sessions.stored import StoredLog, StoredSession
from ccsync.kinds.sessions.summary import Summary
from ccsync.kinds.sessions.translator import fork_plan
from ccsync.local.ledger import Mark
from ccsync.projects.projects import Place, Projects
from ccsync.support import files
from ccsync.support.files import Json, Stamp


def places_for(projects: Projects, summary: Summary) -> Iterator[Place]:
    """Yields the places where that session can rightly be on this machine, best first."""
    key = projects.canonical(summary.project)
    for root in (*projects.checkouts(key), *map(projects.stand_in, projects.aliases(key))):
        yield Place(key, root, summary.folder)


def place_under(projects: Projects, summary: Summary, slug: str) -> Place | None:
    """Returns the one of those places that the slug stands for."""
    places = places_for(projects, summary)
    return next((place for place in places if slugs.names(projects.os, slug, projects.directory(place))), None)


class _MarkIsOfNoUse(Exception):
    """The file has gone to a fork that does not share the marked past."""


class Comparison:
    """`stamps` has the files that are here. It lacks the transcript if the session is only in the vault.

    `stored` is the vault session that the file belongs to. If it has diverged, that is a fork, and `parent` is the
    session that it leaves, with the gap to that one.
    """

    def __init__(self, context: Context, session: str, slug: str, stamps: dict[str, Stamp]) -> None:
        self.context, self.machine, self.projects = context, context.machine, context.projects
        self.id, self.slug, self.stamps = session, slug, stamps
        self.base, self.findings = context.bases.of(session), context.ledger.findings(session)
        self.local = self.log(TRANSCRIPT)
        self._stored = functools.cache(functools.partial(StoredSession, context.vault))
        mark = self.findings.marks.get(TRANSCRIPT)
        mark = mark if mark and holds(mark, self.local, self._stored(session).log()) else None
        try:
            self.home = self._find_home(mark)
        except _MarkIsOfNoUse:
            self.home = self._find_home(None)
        if self.home.until:
            # Only the start of the file is looked at, and the rest follows once that is in the vault.
            self.local = Transcript(self.local.path, (self._outline.offsets[self.home.until], self.local.stamp[1]))
        self.stored, self.diverged = self._stored(self.home.session), bool(self.home.parents)
        self.gap = self.gap_of(TRANSCRIPT)
        self.parent: tuple[StoredSession, Gap] | None = None
        if self.diverged and not self.stored.exists:
            parent = self._stored(self.home.parents[-1])
            self.parent = parent, Gap(self.local, parent.log(), self._mark)
        self.summary = (self.parent[0] if self.parent else self.stored).summary

    def _find_home(self, mark: Mark | None) -> Home:
        self._mark, self._overlap = mark, outline.overlap(self.local, mark)
        self._in_vault: dict[str, VaultOutline | None] = {}
        own = self._outline_in_vault(self.id) if TRANSCRIPT in self.stamps else None
        self._outline = LocalOutline(self.local, self.lies_in, own.turn_at if own and not mark else {})
        known_fork = "" if own else self._known_fork()
        known_fork = known_fork if known_fork and self._was_deleted(self.id) else ""
        if own or known_fork or not self._is_plain():
            self._outline.read(self._overlap)
            if mark:
                self._outline.sum_up_the_past(mark, with_moves=not self._is_in_folder_of(self.id))
            self._outline.read(self.local.lines_and_markers(mark.size if mark else 0))
        self.file = LocalFile(self.id, self._outline.events, known_fork)
        home = decide.find_home(self.file, self.vault_log)
        if home.until and home.parents and self._is_forgotten(home.session):
            # The file has forked twice, and the user has forgotten the earlier side.
            self.file = self.file._replace(known_fork=self._known_fork())
            home = decide.find_home(self.file, self.vault_log) if self.file.known_fork else home._replace(until="")
        return home

    def _is_plain(self) -> bool:
        """Whether the file was never pulled into, moved or damaged.

        If it is also new to the vault, its lines decide nothing, and an outline of them would only take memory.
        """
        return not (self.local.size and (self.local.mentions(markers.SIGN, MOVE_SIGN) or self.local.is_damaged()))

    def _known_fork(self) -> str:
        fork = self.base.filed_as
        return fork if fork != self.id and TRANSCRIPT in self.stamps and self._stored(fork).exists else ""

    def _is_forgotten(self, session: str) -> bool:
        return session in self.context.privacy.forgotten or bool(
            self.context.vault.entry(stored.forgotten_path(session))
        )

    def _was_deleted(self, session: str) -> bool:
        is_pruned = bool(self.context.vault.entry(stored.dropped_path(session)))
        return is_pruned or self._is_forgotten(session)

    def _outline_in_vault(self, session: str) -> VaultOutline | None:
        if session not in self._in_vault:
            kept = self._stored(session)
            self._in_vault[session] = VaultOutline(self._records_since_mark(kept.log())) if kept.exists else None
        return self._in_vault[session]

    def _records_since_mark(self, log: StoredLog) -> Iterator[Json]:
        if self._mark and not holds(self._mark, self.local, log):
            raise _MarkIsOfNoUse
        yield from (line.record for line in self._overlap)
        for part in log.parts_after(self._mark.part if self._mark else 0):
            yield from (record for _, record in parsed(log.read(part)))

    def vault_log(self, session: str) -> VaultLog | None:
        """A session that has no file here has none, since nothing is left to decide: it arrives whole."""
        found = self._outline_in_vault(session) if TRANSCRIPT in self.stamps else None
        return found.as_log(is_in_this_folder=self._is_in_folder_of(session)) if found else None

    def _is_in_folder_of(self, session: str) -> bool:
        return place_under(self.projects, self._stored(session).summary, self.slug) is not None

    def lies_in(self, directory: str) -> bool:
        return slugs.names(self.machine.os, self.slug, directory)

    @functools.cached_property
    def open_fence(self) -> str:
        """It is that of the part of the file that is looked at."""
        return Doubt(decide.before(self.file.events, self.home.until)).open_fence

    @property
    def nearest_gap(self) -> Gap:
        """It is the gap to the parent, for a side that has diverged and is not in the vault yet."""
        return self.parent[1] if self.parent else self.gap

    def path(self, name: str) -> str:
        return self.machine.claude.path(self.slug, self.id, name)

    def log(self, name: str) -> Transcript:
        """A line that was too long is not measured again while it is still there."""
        long_lines = self.findings.long_lines

        def remember(offset: int) -> None:
            long_lines[name] = offset, log.fingerprint(offset)
            self.context.ledger.keep(self.id)

        log = Transcript(self.path(name), self.stamps.get(name, files.ABSENT), remember)
        if known := long_lines.get(name):
            if known[0] <= log.size and log.fingerprint(known[0]) == known[1]:
                raise LineTooLong(log.path)
            del long_lines[name]
        return log

    def gap_of(self, name: str) -> Gap:
        if name == TRANSCRIPT:
            return Gap(self.local, self.stored.log(), self._mark)
        return Gap(self.log(name), self.stored.log(self.stored_name(name)), self.findings.marks.get(name))

    def stored_name(self, name: str) -> str:
        if self.stored.id != self.id and name.startswith(PLANS):
            return f"{PLANS}/{fork_plan(name[len(PLANS) + 1 : -3], self.stored.id)}.md"
        return name
