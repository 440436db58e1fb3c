"""The body of a private key, whichever way its lines are quoted, numbered or cut off."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ccsync.rules.tokens import Span

_EDGE = rb"(BEGIN|END) [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
_WORD = rb"\\+(?:u[0-9a-fA-F]{4}|[nrt])?|([A-Za-z0-9+/][A-Za-z0-9+/=]*)"
_ROOM_FOR_HEADERS, _ROOM_BETWEEN_LINES, _LONGEST_KEY = 300, 100, 20_000


def key_bodies(data: bytes, anchors: Iterable[int]) -> Iterator[Span]:
    """`anchors` are the rising positions of the word KEY in what may be a first or last line."""
    found = (re.compile(_EDGE).search(data, max(0, anchor - 40), anchor + 16) for anchor in anchors)
    edges = list({edge.start(): edge for edge in found if edge}.values())
    done = 0
    for edge, following in zip(edges, [*edges[1:], None]):
        if edge[1] == b"BEGIN":
            limit = following.start() if following else len(data)
            body = _after(data, edge.end(), limit, closed=bool(following and following[1] == b"END"))
        else:
            body = _before(data, max(done, edge.start() - _LONGEST_KEY), edge.start())
        done = max(edge.end(), body[1] if body else 0)
        if body:
            yield body


def _words(data: bytes, start: int, end: int) -> Iterator[re.Match[bytes]]:
    """Runs of base64 letters, without line numbers and the signs of a diff."""
    return (word for word in re.compile(_WORD).finditer(data, start, end) if word[1] and word[1].strip(b"0123456789+"))


def _is_line(word: bytes, shortest: int) -> bool:
    return len(word) >= shortest and word != word.lower()


def _after(data: bytes, start: int, limit: int, closed: bool) -> Span | None:
    first, end, last, strays = 0, start, start, 0
    for word in _words(data, start, limit):
        if word.start() - end > (_ROOM_BETWEEN_LINES if first else _ROOM_FOR_HEADERS):
            break
        if not first and data.startswith(b"{{SECRET:private-key}}", word.start() - 2):
            return None  # The body is masked already, and what follows is other text.
        if _is_line(word[0], 40 if strays else 16):
            first, end, strays = first or word.start(), word.end(), 0
        else:
            strays += 1
        last = word.end()
    else:
        # A short last line, and PGP's checksum.
        if closed and strays <= 2:
            end = last
    return (first, end) if first else None


def _before(data: bytes, limit: int, end: int) -> Span | None:
    first, last, strays = end, 0, 0
    for word in reversed(list(_words(data, limit, end))):
        if first - word.end() > _ROOM_BETWEEN_LINES or strays > (2 if first == end else 0):
            break
        last = last or word.end()
        if _is_line(word[0], 40 if first == end else 16):
            first, strays = word.start(), 0
        else:
            strays += 1
    return (first, last) if first < end else None
