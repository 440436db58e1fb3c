"""Writing a session's lines into the index."""

from __future__ import annotations

import json
from typing import NamedTuple

from ccsync.claude import conversation
from ccsync.rules.words import Terms
from ccsync.search import passages
from ccsync.search.index import FIELD_BITS, FIELDS, PIECE_BITS, TITLE, TOOL, Index, edited
from ccsync.support.files import Json

_PIECE = 32 << 10


class SourcedRecord(NamedTuple):
    source: str
    """A file's path, or a blob's oid."""
    start: int
    end: int
    record: Json


class TermWriter:
    def __init__(self, index: Index) -> None:
        self._db, self._terms = index.db, Terms()

    def add(self, row: int, text: str) -> None:
        self._db.execute("INSERT INTO terms(rowid, text) VALUES (?, ?)", [row, self._terms.of(text)])

    def remove(self, row: int, text: str) -> None:
        self._db.execute("INSERT INTO terms(terms, rowid, text) VALUES ('delete', ?, ?)", [row, self._terms.of(text)])


class Pieces:
    """Gathers one session's lines into pieces, and writes each."""

    def __init__(self, index: Index, terms: TermWriter, session: int, count: int) -> None:
        self._db, self._terms, self._session, self.count = index.db, terms, session, count
        self._texts: list[list[str]] = [[] for _ in FIELDS]
        self._spans: dict[str, list[int]] = {}
        self._size, self._is_shared = 0, False

    def add_title(self, title: str, *, is_shared: bool) -> int:
        """Returns its row."""
        self.close()
        self._is_shared, self._texts[TITLE] = is_shared, [title]
        row = self._piece() << FIELD_BITS | TITLE
        self.close()
        return row

    def add(self, line: SourcedRecord, folders: dict[str, str], *, is_shared: bool) -> None:
        if not (found := list(passages.of(line.record))):
            return
        if is_shared != self._is_shared:
            self.close()
            self._is_shared = is_shared
        for field, text in found:
            self._texts[field].append(passages.with_folders(text, folders) if folders else text)
        if any(field == TOOL for field, _ in found):
            self._note_edits(line.record, folders)
        spans = self._spans.setdefault(line.source, [])
        spans[-1:] = [line.end] if spans[-1:] == [line.start] else [*spans[-1:], line.start, line.end]
        self._size += line.end - line.start
        if self._size >= _PIECE:
            self.close()

    def _note_edits(self, record: Json, folders: dict[str, str]) -> None:
        for kind, path, block in conversation.said(record):
            if kind == conversation.CALL and block.get("name") in conversation.EDITING_TOOLS:
                here = edited(passages.with_folders(path, folders) if folders else path)
                self._db.execute("INSERT OR IGNORE INTO edits VALUES (?, ?)", [here, self._session])

    def _piece(self) -> int:
        return self._session << PIECE_BITS | self.count << 1 | self._is_shared

    def close(self) -> None:
        if not any(self._texts):
            return
        piece, self.count = self._piece(), self.count + 1
        self._db.execute("INSERT INTO pieces VALUES (?, ?)", [piece, json.dumps(self._spans, separators=(",", ":"))])
        for field, texts in enumerate(self._texts):
            if texts:
                self._terms.add(piece << FIELD_BITS | field, "\n".join(texts))
        self._texts, self._spans, self._size = [[] for _ in FIELDS], {}, 0
