"""Finding a value that is not known: by its length, a sieve of a few bits, and a salted hash."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

LABEL = "redacted"
_SIEVED = 12
# Each byte falls into one of four classes. Searching those is as quick as searching for the value would be.
_CLASSES = bytes(48 + hashlib.sha256(bytes([byte])).digest()[0] % 4 for byte in range(256))


class Print(NamedTuple):
    """Of one way to write the value."""

    length: int
    sieve: str
    salt: str
    digest: str


def _digest(salt: str, data: bytes) -> str:
    return hashlib.sha256(salt.encode("utf-8", "replace") + data).hexdigest()


def prints_of(forms: Iterable[bytes], salt: str) -> list[Print]:
    return [Print(len(form), form[-_SIEVED:].translate(_CLASSES).decode(), salt, _digest(salt, form)) for form in forms]


def is_print(row: object) -> bool:
    """A short sieve would have nearly every position hashed."""
    shaped = isinstance(row, list) and list(map(type, row)) == [int, str, str, str]
    return shaped and isinstance(row, list) and 8 <= len(row[1]) <= row[0] and row[1].isascii()


def spans(data: bytes, prints: Sequence[Print]) -> Iterator[tuple[int, int]]:
    classes = data.translate(_CLASSES) if prints else b""
    for length, sieve, salt, digest in prints:
        at = classes.find(sieve.encode(), length - len(sieve))
        while at >= 0:
            end = at + len(sieve)
            if _digest(salt, data[end - length : end]) == digest:
                yield end - length, end
            at = classes.find(sieve.encode(), at + 1)
