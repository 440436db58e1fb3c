"""Reading a transcript in bounded memory, forwards or backwards."""

from __future__ import annotations

import codecs
import hashlib
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import IO, NamedTuple

from ccsync.claude import markers, records, slugs
from ccsync.rules import paths
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.files import BLOCK, Json, Stamp
from ccsync.support.patterns import lazy
from ccsync.support.text import Text

MOVE_SIGN = b'"relocatedCwd"'
_DIRECTORY = lazy(rb'"cwd": ?"(?:[^"\\\n]|\\.){1,4096}"')
_FIRST_STEP, _LONGEST_STEP = 2 << 10, 64 << 10
"""Reading backwards begins with short steps, since what is sought is usually near."""
LINE_LIMIT = 84 << 20


class LineTooLong(ItemFailure):
    def __init__(self, path: str) -> None:
        text = Text(
            "{path} has a line of more than {limit} MB, which git hosts refuse. Remove that line.",
            path=path,
            limit=LINE_LIMIT >> 20,
        )
        super().__init__(text)


def read_line(file: IO[bytes], most: int = sys.maxsize) -> bytes:
    """Like `readline`, but a long line is measured before it is loaded, and refused if it is over the limit."""
    start, piece = file.tell(), file.readline(min(most, BLOCK))
    length = len(piece)
    if length < BLOCK or piece.endswith(b"\n"):
        return piece
    while piece and not piece.endswith(b"\n"):
        piece = file.readline(min(most - length, BLOCK))
        length += len(piece)
        if length > LINE_LIMIT:
            raise LineTooLong(file.name)
    file.seek(start)
    return file.read(length)


class Line(NamedTuple):
    offset: int
    data: bytes
    record: Json


class Transcript:
    """A file as far as it reached when it was stamped. The client may be writing beyond that.

    A line that is too long is never loaded. It is passed over, unless there is an `on_refusal`: that is then told the
    offset by which the line has become too long, and the reading raises.
    """

    def __init__(self, path: str, stamp: Stamp, on_refusal: Callable[[int], None] | None = None) -> None:
        self.path, self.stamp, self._on_refusal = path, stamp, on_refusal
        self.size = max(stamp[0], 0)
        self.junk: set[int] = set()
        """The offsets of the lines that were read and are no records."""
        self._excerpts: dict[int, list[Line]] = {}

    def lines(self, start: int = 0, having: Sequence[bytes] = ()) -> Iterator[Line]:
        """Each whole record, ending in a newline. If any signs are given, only the lines `having` one are parsed."""
        return (line for line in self.lines_and_markers(start, having) if not markers.is_marker(line.record))

    def lines_and_markers(self, start: int = 0, having: Sequence[bytes] = ()) -> Iterator[Line]:
        if start >= self.size:
            return
        with open(self.path, "rb", buffering=min(BLOCK // 16, max(self.size - start, 2))) as file:
            file.seek(start)
            offset = start
            while offset < self.size and (data := self._rest_of_line(file, self.size - offset)):
                if having and not any(sign in data for sign in having):
                    pass
                elif (record := records.parse(data)) is not None and data.endswith(b"\n"):
                    yield Line(offset, data, record)
                else:
                    yield from self._salvage(offset, data)
                offset = file.tell()

    def _rest_of_line(self, file: IO[bytes], most: int = sys.maxsize) -> bytes:
        try:
            return read_line(file, most)
        except LineTooLong:
            self._refuse(file.tell())
        file.seek(-1, os.SEEK_CUR)
        while (piece := file.readline(BLOCK)) and not piece.endswith(b"\n"):
            pass
        return b"\n"

    def _refuse(self, offset: int) -> None:
        if self._on_refusal:
            self._on_refusal(offset)
            raise LineTooLong(self.path) from None

    def _salvage(self, offset: int, data: bytes) -> Iterator[Line]:
        """A crash leaves a run of NUL bytes that the next record follows on the same line."""
        position, damaged = 0, b"\0" in data
        for piece in filter(None, data.removeprefix(codecs.BOM_UTF8).split(b"\0")):
            position = data.index(piece, position)
            if (record := records.parse(piece)) is not None:
                yield Line(offset + position, piece.removesuffix(b"\n") + b"\n", record)
            elif piece.strip() and data.endswith(b"\n"):
                damaged = True
            position += len(piece)
        if damaged:
            self.junk.add(offset)

    def lines_before(self, end: int) -> Iterator[Line]:
        """The records before offset `end`, last first."""
        return (line for line in self.lines_and_markers_before(end) if not markers.is_marker(line.record))

    def lines_and_markers_before(self, end: int) -> Iterator[Line]:
        step = _FIRST_STEP
        while end > 0:
            start, step = self._line_start(max(0, end - step)), min(2 * step, _LONGEST_STEP)
            yield from reversed(list(Transcript(self.path, (end, 0), self._on_refusal).lines_and_markers(start)))
            end = start

    def _line_start(self, offset: int) -> int:
        end, step = offset, _FIRST_STEP
        with open(self.path, "rb", buffering=0) as file:
            while offset > 0:
                if end - offset > LINE_LIMIT:
                    self._refuse(end)
                # Most often the offset is at a line's start already.
                start, step = max(0, offset - (step if offset < end else 1)), min(2 * step, _LONGEST_STEP)
                file.seek(start)
                if (newline := file.read(offset - start).rfind(b"\n")) >= 0:
                    return start + newline + 1
                offset = start
        return 0

    def end(self) -> int:
        """Where the last whole record ends. A half-written line after it is read again next time."""
        start = self._line_start(self.size)
        is_whole = 0 < self.size - start <= LINE_LIMIT and records.parse(self.read(start, self.size)) is not None
        return self.size if is_whole else start

    def read(self, start: int, end: int) -> bytes:
        with open(self.path, "rb", buffering=0) as file:
            file.seek(start)
            return file.read(end - start)

    def fingerprint(self, end: int) -> str:
        """Tells cheaply whether the file up to `end` is still the one that was synced."""
        sample = self.read(0, min(end, 512)) + self.read(max(0, end - 2048), end)
        return hashlib.sha256(sample).hexdigest()[:24]

    def since_turn_before(self, end: int) -> list[Line]:
        """Returns the lines and markers from the last turn before `end` up to there. With no turn, that is all."""
        if end not in self._excerpts:
            found = []
            for line in self.lines_and_markers_before(end):
                found.append(line)
                if records.is_turn(line.record):
                    break
            self._excerpts[end] = found[::-1]
        return self._excerpts[end]

    def is_damaged(self) -> bool:
        return any(self.junk for _ in self.lines_and_markers()) or bool(self.junk)

    def mentions(self, *signs: bytes) -> bool:
        """Whether any of these stands in the file. No line is parsed."""
        return any(sign in block for block in self._blocks_of_lines() for sign in signs)

    def matches(self, sign: bytes, pattern: re.Pattern[bytes]) -> bool:
        """The pattern is tried only on the lines that have the sign."""
        lines = (line for block in self._blocks_of_lines() if sign in block for line in block.split(b"\n"))
        return any(sign in line and pattern.search(line) for line in lines)

    def _blocks_of_lines(self, start: int = 0) -> Iterator[bytes]:
        with open(self.path, "rb") as file:
            file.seek(start)
            while block := file.read(BLOCK // 4) + self._rest_of_line(file):
                yield block

    def line_ending(self) -> bytes:
        """Returns what must come before the next line: a kill can leave the last one unfinished."""
        return b"\n" if self.size and self.read(self.size - 1, self.size) != b"\n" else b""

    def add_own_lines(self, lines: bytes) -> Stamp:
        """A client may be writing too. The file keeps its date, by which the client sorts and sweeps its sessions."""
        content = [self.line_ending(), lines]
        return files.append(self.path, content, expect=self.stamp, modified=self.stamp[1] / 1e9, shared=True)

    def last_turn(self) -> Json:
        return next((line.record for line in self.lines_before(self.size) if records.is_turn(line.record)), {})

    def uuids(self) -> set[str]:
        return {records.uuid(line.record) for line in self.lines()} - {""}

    @cached_property
    def moves(self) -> list[str]:
        """The directories that the session was moved to, in order."""
        found = []
        for block in self._blocks_of_lines():
            if MOVE_SIGN in block:
                found += [records.parse(data) or {} for data in block.split(b"\n") if MOVE_SIGN in data]
        return list(filter(None, (records.text(record, "relocatedCwd") for record in found)))

    @cached_property
    def route(self) -> list[str]:
        """Each directory that the session has been in, if it has ever moved."""
        if not self.moves:
            return []
        return [next(filter(None, (records.text(line.record, "cwd") for line in self.lines())), ""), *self.moves]

    def directories(self, start: int) -> set[str]:
        """Every `cwd` from that offset on. No line is parsed, since all have one and few have a new one."""
        found = {each for block in self._blocks_of_lines(start) for each in _DIRECTORY.findall(block)}
        return {records.text(records.parse(b"{%s}" % each) or {}, "cwd") for each in found}

    def recorded_directories(self) -> Iterator[str]:
        """The moves, latest first, and then every `cwd` in order."""
        yield from reversed(self.moves)
        seen = {""}
        for line in self.lines():
            if (directory := records.text(line.record, "cwd")) not in seen:
                seen.add(directory)
                yield directory

    def launch_directory(self, os: str, slug: str) -> str | None:
        """The recorded directory whose slug names the folder `slug`, or else the first one recorded."""
        recorded = []
        for directory in self.recorded_directories():
            if paths.is_absolute(os, directory):
                if slugs.names(os, slug, directory):
                    return paths.normal(os, directory)
                recorded.append(paths.normal(os, directory))
        above = (folder for directory in recorded for folder in paths.ancestors(os, directory))
        return next((folder for folder in above if slugs.names(os, slug, folder)), recorded[0] if recorded else None)
