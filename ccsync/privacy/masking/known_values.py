"""Finding given values in a text, in a time that does not grow with their number. One dump of a table has thousands."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress, count

from ccsync.rules.tokens import Span

_FEW = 60
"""For so many, one pass for each is quicker."""
_WORD = 4


def _words(data: bytes) -> memoryview:
    return memoryview(data)[: len(data) - len(data) % _WORD].cast("I")


class KnownValues:
    """Each value has at least 7 bytes, so wherever it stands, it covers one of the text's four-byte words."""

    def __init__(self, values: Sequence[bytes]) -> None:
        self._values = values

    def spans_in(self, data: bytes) -> Iterator[Span]:
        return self._by_words(data) if len(self._values) > _FEW else self._one_by_one(data)

    def _one_by_one(self, data: bytes) -> Iterator[Span]:
        for value in self._values:
            start = data.find(value)
            while start >= 0:
                yield start, start + len(value)
                start = data.find(value, start + len(value))

    @cached_property
    def _by_word(self) -> dict[int, list[tuple[bytes, int]]]:
        """For each of the four ways in which a value can lie, its rarest word, with the place of that in the value."""
        ways = [(value, skip, _words(value[skip:]).tolist()) for value in self._values for skip in range(_WORD)]
        frequency, index = Counter(word for _, _, words in ways for word in words), dict[int, list[tuple[bytes, int]]]()
        for value, skip, words in ways:
            rarest = min(words, key=frequency.__getitem__)
            index.setdefault(rarest, []).append((value, skip + _WORD * words.index(rarest)))
        return index

    def _by_words(self, data: bytes) -> Iterator[Span]:
        words, index = _words(data), self._by_word
        for number in compress(count(), map(index.__contains__, words)):
            for value, place in index[words[number]]:
                if (start := _WORD * number - place) >= 0 and data.startswith(value, start):
                    yield start, start + len(value)
