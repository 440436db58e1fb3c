"""All that the built-in detectors find in a text."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator

from ccsync.privacy.masking import secret_sieve as sieve
from ccsync.privacy.masking.secret_families import tokens_at
from ccsync.privacy.masking.secret_keys import key_bodies
from ccsync.privacy.masking.secret_places import cued_at, named_at, url_passwords
from ccsync.privacy.masking.secret_values import Find
from ccsync.support.patterns import lazy

__all__ = ["PRIVATE_KEY", "Find", "built_in", "cut_words", "remember", "search"]

PRIVATE_KEY = "private-key"
_WORTH_A_SECOND_LOOK = 512
_LONGEST_CUT_PROMPT = 1300
_CUT = '…"'.encode()
_CUT_PROMPT = lazy(rb'"lastPrompt": ?"(?:[^"\\]|\\.)*')
_LAST_WORD = lazy(rb"(?<!\\)[\w+/.~!@#$%^&*-]{8,200}\Z")
_MIXED = lazy(rb"(?![/.~])(?=.*\d)(?=.*[A-Za-z])")
_TEXT, _TEXT_RUN = bytes(range(32, 127)) + b"\t\r\n", 16


WORTH_REMEMBERING = 16 << 10
_MOST_REMEMBERED = 20_000
_remembered: dict[bytes, list[Find]] = {}
"""By the digest of a long text. What is sent is searched twice: to learn its secrets, and then to mask them."""


def built_in(data: bytes) -> Iterator[Find]:
    """In no order of position; of two finds with the same extent the earlier has the better label."""
    if len(data) < WORTH_REMEMBERING:
        return search(data)
    if (finds := _remembered.get(hashlib.sha256(data).digest())) is None:
        remember(data, finds := list(search(data)))
    return iter(finds)


def remember(data: bytes, finds: list[Find]) -> None:
    """The oldest answer gives way, since a worker can live for days."""
    _remembered[hashlib.sha256(data).digest()] = finds
    if len(_remembered) > _MOST_REMEMBERED:
        del _remembered[next(iter(_remembered))]


def search(data: bytes) -> Iterator[Find]:
    anchors: dict[str, list[int]] = {sieve.KEY_EDGE: [], sieve.NAME: [], sieve.CUE: []}
    for kind, anchor in sieve.candidates(data):
        anchors[kind].append(anchor)
    yield from ((*span, PRIVATE_KEY) for span in key_bodies(data, anchors[sieve.KEY_EDGE]))
    yield from _first_of_each(data, sieve.long_words(data), tokens_at)
    if b"\0" in data:
        for kind in (sieve.CUE, sieve.NAME):
            anchors[kind] = [anchor for anchor in anchors[kind] if _is_in_text(data, anchor)]
    yield from _first_of_each(data, sorted(anchors[sieve.CUE]), cued_at)
    yield from _first_of_each(data, sorted(anchors[sieve.NAME]), named_at)
    yield from ((*span, "password") for span in url_passwords(data))


def cut_words(data: bytes) -> Iterator[Find]:
    """The client keeps the start of the last prompt. If that ends inside a secret, nothing else can recognise it."""
    end = data.find(_CUT)
    while end >= 0:
        start = data.rfind(b'"lastPrompt"', max(0, end - _LONGEST_CUT_PROMPT), end)
        word = start >= 0 and _CUT_PROMPT.fullmatch(data, start, end) and _LAST_WORD.search(data, start, end)
        if word and _MIXED.match(word[0]):
            yield (*word.span(), "cut")
        end = data.find(_CUT, end + 1)


def _is_in_text(data: bytes, anchor: int) -> bool:
    """A few megabytes of a picture or an archive hold `pw=` by chance, but no run of text around it."""
    before, after = data[max(0, anchor - _TEXT_RUN) : anchor], data[anchor : anchor + _TEXT_RUN]
    return len(before) - len(before.rstrip(_TEXT)) + len(after) - len(after.lstrip(_TEXT)) >= _TEXT_RUN


def _first_of_each(
    data: bytes, anchors: Iterable[int], readings: Callable[[bytes, int], Iterator[Find]]
) -> Iterator[Find]:
    """A reading with an empty label is no secret."""
    done = 0
    for anchor in anchors:
        if anchor < done:
            continue
        for start, end, label in readings(data, anchor):
            # Reading a long value again from each anchor inside it would take quadratic time.
            if label or end - start > _WORTH_A_SECOND_LOOK:
                done = max(done, end)
            if label:
                yield start, end, label
                break
