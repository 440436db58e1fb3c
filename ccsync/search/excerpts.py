"""The few words of a text that answer a query best."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ccsync.rules import words
from ccsync.rules.words import Wanted

LOOSE = 0.6
"""What a word is worth when only its stem or its parts are found."""
_BEFORE, _WIDTH, _TRIES = 60, 200, 6
_SIDE_BY_SIDE = 0.25
Sieve = Callable[[bytes], bool]
"""Rules out lines of JSON without parsing them. It may let too much through."""


class Excerpt(NamedTuple):
    text: str
    marks: list[tuple[int, int]]
    worth: float
    """The weights of the words in it, and more for those that stand side by side."""


def phrase_pattern(phrase: Sequence[str]) -> re.Pattern[str]:
    """For folded text. It starts with plain letters, which makes it many times quicker."""
    first = re.escape(phrase[0])
    start = first if words.is_unspaced(phrase[0][0]) else rf"{first}(?<![^\W_].{{{len(phrase[0])}}})"
    joints = (
        r"\W*" if words.is_unspaced(a[-1]) or words.is_unspaced(b[0]) else r"\W+" for a, b in zip(phrase, phrase[1:])
    )
    rest = "".join(joint + re.escape(word) for joint, word in zip(joints, phrase[1:]))
    return re.compile(start + rest + ("" if words.is_unspaced(phrase[-1][-1]) else r"(?![^\W_])"))


def may_hold_words(wanted: Iterable[Wanted]) -> Sieve:
    needles = [needle.encode("utf-8", "replace") for word in wanted for needle in word.needles]
    return lambda lines: any(map(lines.lower().__contains__, needles)) or not lines.isascii() or b"\\u" in lines


def may_hold_phrase(phrase: Sequence[str]) -> Sieve:
    if not all(map(str.isascii, phrase)):
        return lambda lines: not lines.isascii() or b"\\u" in lines
    pattern = re.compile(rb"(?:\W|(?<=\\)(?:[nrtbf]|u....))+".join(re.escape(word.encode()) for word in phrase))
    return lambda lines: not lines.isascii() or bool(pattern.search(lines.lower()))


def rough_worth(folded: str, weights: dict[Wanted, float]) -> float:
    """No less than `best` will find."""
    return sum(weight for word, weight in weights.items() if word.may_be_in(folded))


def places(text: str, needle: str) -> Iterator[int]:
    at = text.find(needle)
    while at >= 0:
        yield at
        at = text.find(needle, at + len(needle))


def best(text: str, weights: dict[Wanted, float], phrases: Sequence[re.Pattern[str]] = ()) -> Excerpt:
    text = " ".join(text.split())
    folded = words.fold(text)
    if len(folded) != len(text):
        folded = "".join(words.fold(letter)[:1] or " " for letter in text)
    starts = [found.start() for phrase in phrases if (found := phrase.search(folded))]
    for word in () if starts else sorted(weights, key=weights.__getitem__, reverse=True)[:3]:
        found_at = (at for needle in word.needles for at in places(folded, needle))
        starts += (at for _, at in zip(range(_TRIES), found_at))
    windows = [(max(0, min(at - _BEFORE, len(text) - _WIDTH)), at) for at in starts or [0]]
    windows.sort(key=lambda window: -rough_worth(folded[window[0] : window[0] + _WIDTH], weights))
    tried = [_excerpt(text, folded, *windows[0], weights)]
    if windows[1:] and (len(weights) > 1 or tried[0].worth < sum(weights.values())):
        tried.append(_excerpt(text, folded, *windows[1], weights))
    return max(tried, key=lambda each: each.worth)


def _excerpt(text: str, folded: str, start: int, anchor: int, weights: dict[Wanted, float]) -> Excerpt:
    end = start + _WIDTH
    if start:
        start = text.find(" ", start, anchor) + 1 or start
    if end < len(text) and (space := text.rfind(" ", anchor + _BEFORE, end)) > 0:
        end = space
    lead, tail = "…" * (start > 0), "…" * (end < len(text))
    shown, plain = lead + text[start:end] + tail, lead + folded[start:end] + tail
    found = {word: list(_occurrences(shown, plain, word)) for word in weights}
    worth = sum(weights[word] * max((quality for _, _, quality in each), default=0) for word, each in found.items())
    for one, (word, other) in zip(found.values(), list(found.items())[1:]):
        if any(-1 <= second[0] - first[1] <= 1 for first in one for second in other):
            worth += _SIDE_BY_SIDE * weights[word]
    marks: list[tuple[int, int]] = []
    for first, last, _ in sorted(each for some in found.values() for each in some):
        joins = bool(marks) and first <= marks[-1][1]
        marks.append((marks[-1][0], max(last, marks.pop()[1])) if joins else (first, last))
    return Excerpt(shown, marks, worth)


def _occurrences(shown: str, plain: str, word: Wanted) -> Iterator[tuple[int, int, float]]:
    """Each that begins a word or an identifier's part, with how well it fits."""

    def is_edge(at: int) -> bool:
        if not 0 < at < len(shown):
            return True
        left, right = shown[at - 1], shown[at]
        apart = not (left.isalnum() and right.isalnum()) or left.isdigit() != right.isdigit()
        hump = right.isupper() and (left.islower() or shown[at + 1 : at + 2].islower())
        return apart or hump or words.is_unspaced(left) or words.is_unspaced(right)

    for needle in dict.fromkeys((word.whole, *word.needles)):
        for start in filter(is_edge, places(plain, needle)):
            end = start + len(needle)
            if is_edge(end) and needle == word.whole:
                yield start, end, 1
            elif needle == word.stem or is_edge(end):
                yield start, next(filter(is_edge, range(end, len(shown) + 1))), LOOSE
