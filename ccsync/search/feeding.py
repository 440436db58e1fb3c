"""Bringing the index up to date. A session is read from its files here, or else from the vault."""

from __future__ import annotations

import contextlib
import io
import json
from collections.abc import Callable, Iterator

from ccsync.claude import records
from ccsync.claude.folder import TRANSCRIPT, Copy, is_log
from ccsync.claude.transcript import Transcript
from ccsync.kinds.context import Context
from ccsync.kinds.sessions import project_scope, stored
from ccsync.kinds.sessions.forgetting import is_forgotten
from ccsync.kinds.sessions.inventory import local_copies
from ccsync.kinds.sessions.pair import Pair
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.kinds.sessions.summary import Summary
from ccsync.rules import names, paths
from ccsync.search.index import PIECE_BITS, Index, storable
from ccsync.search.pieces import Pieces, SourcedRecord, TermWriter
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.files import Json
from ccsync.support.notices import Item
from ccsync.support.text import Text

_SESSIONS_PER_COMMIT = 200


class _Rewritten(Exception):
    """What was indexed is no longer the start of the log."""


class _Reader:
    """One session's logs. `marks` says how far each has been read, and moves on as they are."""

    def __init__(self, context: Context, session: str, copy: Copy | None, marks: Json) -> None:
        self._context, self._copy, self.marks = context, copy, marks
        self._stored = StoredSession(context.vault, session)

    def lines(self) -> Iterator[SourcedRecord]:
        copy, claude = self._copy, self._context.machine.claude
        names = claude.side_files(copy.slug, copy.session, ()) if copy else self._stored.side_names()
        for name in (TRANSCRIPT, *sorted(filter(is_log, names))):
            yield from self._local(claude.path(copy.slug, copy.session, name), name) if copy else self._in_vault(name)

    def _local(self, path: str, name: str) -> Iterator[SourcedRecord]:
        log, (start, proof) = Transcript(path, files.stamp(path)), self.marks.get(name, (0, ""))
        if start and (start > log.size or log.fingerprint(start) != proof):
            raise _Rewritten
        end = log.end()
        for line in log.lines(start):
            yield SourcedRecord(path, line.offset, line.offset + len(line.data), line.record)
        self.marks[name] = end, log.fingerprint(end)

    def _in_vault(self, name: str) -> Iterator[SourcedRecord]:
        log, (first, proof) = self._stored.log(name), self.marks.get(name, (0, ""))
        if first and log.digest(first) != proof:
            raise _Rewritten
        for part in log.parts_after(first):
            blob, first = io.BytesIO(self._context.vault.content(log.path, part.entry)), part.first
            end = len(blob.readline())
            for data in blob:
                end += len(data)
                yield SourcedRecord(part.entry.oid, end - len(data), end, records.parse(data) or {})
        self.marks[name] = first, log.digest(first)


class Feeder:
    def __init__(self, index: Index, context: Context, progress: Callable[[Text], None]) -> None:
        self._index, self._db, self._context, self._progress = index, index.db, context, progress
        self._copies = {
            name: max(each, key=lambda copy: copy.stamp) for name, each in local_copies(context.machine).items()
        }
        projects, self._terms = context.projects, TermWriter(index)
        self._folders = {f"P:{key}": projects.root(key) for key in projects.records}
        self._folders.update(HOME=context.machine.home, CLAUDE=context.machine.claude_dir)

    def feed(self, **stamps: str) -> None:
        """It commits as it goes, so that an interrupted first run is not begun again."""
        db = self._db
        db.execute("PRAGMA cache_size = -20000")
        db.execute("BEGIN IMMEDIATE")
        db.execute("INSERT INTO terms(terms, rank) VALUES ('hashsize', ?)", [8 << 20])
        total = self._add_all(self._due())
        if total > _SESSIONS_PER_COMMIT:
            db.execute("INSERT INTO terms(terms) VALUES ('optimize')")
        for name, stamp in stamps.items():
            self._index.set_note(name, stamp)
        db.execute("COMMIT")

    def _add_all(self, due: list[str]) -> int:
        total, done = len(due), 0
        while due:
            session, done = due.pop(), done + 1
            share = min(20, 20 * done // total)
            self._progress(
                Text(
                    "Indexing [{bar}] {number} of {total}",
                    bar=("#" * share).ljust(20),
                    number=min(done, total),
                    total=total,
                )
            )
            with self._context.plan.isolating(Item("session", session)):
                try:
                    self._add(session)
                except _Rewritten:
                    self._drop(session)
                    due.append(session)
            if done % _SESSIONS_PER_COMMIT == 0:
                self._db.execute("COMMIT")
                self._db.execute("BEGIN IMMEDIATE")
        return total

    def _where(self, session: str) -> str:
        return storable(self._copies[session].slug) if session in self._copies else ""

    def _version(self, session: str) -> str:
        entry = self._context.vault.entry(stored.path_of(session))
        return f"{self._copies[session].stamp if session in self._copies else ''} {entry.oid if entry else ''}"

    def _due(self) -> list[str]:
        context, folders = self._context, json.dumps(self._folders)
        kept = {name for name, entry in context.privacy.sessions.items() if entry.get("kept")}
        everything = {*self._copies, *project_scope.listed(context)}
        wanted = {name for name in everything if name in kept or not is_forgotten(context, name)}
        query = "SELECT id, slug, version FROM sessions LEFT JOIN readings USING (number)"
        known = {name: (slug, version) for name, slug, version in self._db.execute(query)}
        before = json.loads(self._index.note("folders") or "{}")
        is_rebound = any(self._folders.get(token) != folder for token, folder in before.items())
        self._index.set_note("folders", folders)
        for name, (slug, _) in list(known.items()):
            if name not in wanted or slug != self._where(name) or (is_rebound and not slug):
                self._drop(name)
                del known[name]
        return self._in_order([name for name in wanted if known.get(name, ("", ""))[1] != self._version(name)])

    def _in_order(self, sessions: list[str]) -> list[str]:
        """Last comes what is to be read first: the original before its forks and copies."""

        def lateness(session: str) -> tuple[bool, float, str]:
            summary, copy = self._summary(session), self._copies.get(session)
            return bool(summary.parent), summary.modified or (copy.stamp[1] / 1e9 if copy else 0), session

        return sorted(sessions, key=lateness, reverse=True)

    def _summary(self, session: str) -> Summary:
        with contextlib.suppress(ItemFailure):
            return StoredSession(self._context.vault, session).summary
        return Summary({})

    def _drop(self, session: str) -> None:
        """Its terms stay behind, under a number that nothing has."""
        (number,) = self._db.execute("SELECT number FROM sessions WHERE id = ?", [session]).fetchone()
        first, after = number << PIECE_BITS, number + 1 << PIECE_BITS
        self._db.execute("DELETE FROM pieces WHERE number >= ? AND number < ?", [first, after])
        self._db.execute("DELETE FROM edits WHERE session = ?", [number])
        self._db.execute("DELETE FROM readings WHERE number = ?", [number])
        self._db.execute("DELETE FROM sessions WHERE number = ?", [number])

    def _add(self, session: str) -> None:
        db, copy = self._db, self._copies.get(session)
        blank = [session, self._where(session)]
        db.execute("INSERT OR IGNORE INTO sessions VALUES (NULL, ?, '', '', '', 0, 0, '', ?)", blank)
        columns = "number, title, project, pieces, family, reading"
        query = f"SELECT {columns} FROM sessions LEFT JOIN readings USING (number) WHERE id = ?"
        row = db.execute(query, [session]).fetchone()
        number, title, project, count, family = row[:-1]
        reading = json.loads(row[-1] or "{}")
        reader, own = _Reader(self._context, session, copy, reading.get("marks", {})), Summary(reading.get("own", {}))
        pieces, shared = Pieces(self._index, self._terms, number, count), set[str]()
        try:
            for line in reader.lines():
                uuid = records.uuid(line.record)
                if uuid and not family:
                    family, shared = uuid, self._indexed_of(uuid)
                own.note(line.record, self._context.machine.id)
                if renamed := records.custom_title(line.record):
                    own.rename(renamed)
                if uuid:
                    pieces.add(line, {} if copy else self._folders, is_shared=uuid in shared)
            pieces.close()
            if (new_title := self._title(session, own)) != title:
                if title:
                    self._terms.remove(reading["title"], title)
                # A fork's title is its original's, unless it was given another.
                is_inherited = any(map(new_title.startswith, self._titles_of(family, number)))
                reading["title"] = pieces.add_title(new_title, is_shared=is_inherited)
        finally:
            db.execute("UPDATE sessions SET pieces = ? WHERE number = ?", [pieces.count, number])
        summary = self._summary(session)
        is_ahead = copy and own.head != summary.head and (not summary.head or own.time >= summary.time)
        modified = copy.stamp[1] / 1e9 if copy and is_ahead else summary.modified
        machine = self._context.machine.id if is_ahead else summary.machine
        project = self._context.projects.canonical(summary.project) or project or self._project_of(copy)
        db.execute(
            "UPDATE sessions SET (title, project, machine, family, modified) = (?, ?, ?, ?, ?) WHERE number = ?",
            [*map(storable, (new_title, project, machine, family)), modified, number],
        )
        reading.update(marks=reader.marks, own=own.encode())
        db.execute("REPLACE INTO readings VALUES (?, ?, ?)", [number, self._version(session), json.dumps(reading)])

    def _title(self, session: str, own: Summary) -> str:
        theirs = self._summary(session).title
        renamed = own.custom_title if session in self._copies else ""
        return names.shortened(storable(renamed or theirs or own.title))

    def _titles_of(self, family: str, but: int) -> list[str]:
        query = "SELECT title FROM sessions WHERE family = ? AND number < ? AND title != ''"
        return [title for (title,) in self._db.execute(query, [storable(family), but])]

    def _indexed_of(self, family: str) -> set[str]:
        """The records of the sessions that begin with the same one."""
        members = self._db.execute("SELECT id FROM sessions WHERE family = ?", [storable(family)]).fetchall()
        readers = (_Reader(self._context, session, self._copies.get(session), {}) for (session,) in members)
        return {records.uuid(line.record) for each in readers for line in each.lines()}

    def _project_of(self, copy: Copy | None) -> str:
        """An ignored project has no key, and goes by its folder's name."""
        if copy is None:
            return ""
        with contextlib.suppress(ItemFailure):
            return Pair(self._context, copy.session, copy.slug, {TRANSCRIPT: copy.stamp}).placement.place.key
        machine = self._context.machine
        return names.key_from(
            "".join(paths.parts(machine.os, machine.claude.launch_directory(machine.os, copy) or "")[-1:])
        )
