"""Secrets in text, as `{{SECRET:label}}`."""

from __future__ import annotations

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence

from ccsync.privacy.masking import redacted
from ccsync.privacy.masking.known_values import KnownValues
from ccsync.privacy.masking.redacted import Print
from ccsync.privacy.masking.refilling import CUSTOM, KNOWN, MASK, SIGN, Refill
from ccsync.privacy.masking.secret_finder import built_in, cut_words
from ccsync.privacy.masking.secret_values import Find
from ccsync.rules import json_text
from ccsync.rules.tokens import Span

__all__ = ["SHORTEST_KNOWN", "SIGN", "Masker", "forms"]

SHORTEST_KNOWN = 8
_MOST_ROUNDS = 8
_BY_CONTEXT = ("password", "value", "authorization")
_OURS = MASK + rb"|\{\{(?:!|(?:HOME|CLAUDE|PYTHON|P:|SLUG:|ENV:)[^{}\s\"\\]{0,250}\}\})"


class Masker:
    """`known` are values to mask wherever they stand, and `patterns` the user's own regular expressions.

    `prints` stand for redacted values, and `harmless` values are no secrets.
    Raises ValueError with a pattern that does not compile.
    """

    def __init__(
        self,
        known: Iterable[str] = (),
        patterns: Iterable[str] = (),
        prints: Sequence[Print] = (),
        *,
        detects: bool = True,
        harmless: Iterable[str] = (),
    ) -> None:
        self._prints, self._detects = prints, detects
        self._harmless = {form for value in harmless for form in forms(value)}
        self._known = sorted(
            {form for value in known if len(value) >= SHORTEST_KNOWN for form in forms(value)} - self._harmless
        )
        self._known_values = KnownValues(self._known)
        self.detected: dict[bytes, None] = {}
        """The values that were recognised only by what stood beside them, in the order of their texts."""
        self._patterns = [_compiled(pattern) for pattern in patterns]

    def rules(self) -> str:
        """While they are the same, a text that held no secret holds none."""
        return ascii([self._known, self._patterns, self._prints, self._detects, sorted(self._harmless)])

    def mask(self, data: bytes, *, in_json: bool, untouched: Sequence[Span] = ()) -> tuple[bytes, int]:
        """The masked text, and how many masks it got. The sorted spans `untouched` hold no text."""
        finds = self.find(data, in_json=in_json, untouched=untouched)
        return _with_masks(data, finds), len(finds)

    def mask_text(self, text: str) -> str:
        return self.mask(text.encode("utf-8", "replace"), in_json=False)[0].decode("utf-8", "replace")

    def refill(self, arriving: bytes, local: bytes) -> tuple[bytes, bool]:
        """`arriving` with its masks filled in from the local file, and whether no real value gives way to a mask."""
        if SIGN not in arriving:
            return arriving, True
        finds = self.find(local, in_json=False)
        return Refill(local, finds, _with_masks(local, finds)).of(arriving)

    def find(self, data: bytes, *, in_json: bool, untouched: Sequence[Span] = ()) -> list[Find]:
        """What `mask` replaces: sorted, and apart from each other."""
        finds = self._found_in(data)
        if not finds and not self._patterns:
            return []
        if not in_json:
            return self._settled(data, finds, untouched, in_json)
        finds.sort(key=lambda find: find[0])
        starts, sealed_starts, result = [find[0] for find in finds], [span[0] for span in untouched], []
        reach: list[Find] = []
        for start, end in _lines(data, None if self._patterns else finds):
            # A key's body may go on from an earlier line.
            reach = [find for find in reach if find[1] > start]
            reach += finds[bisect_left(starts, start) : bisect_right(starts, end)]
            here = [(max(0, a - start), min(b, end) - start, label) for a, b, label in reach]
            sealed = untouched[max(0, bisect_left(sealed_starts, start) - 1) : bisect_left(sealed_starts, end)]
            settled = self._settled(data[start:end], here, [(a - start, b - start) for a, b in sealed], in_json)
            result += [(a + start, b + start, label) for a, b, label in settled]
        return result

    def _settled(self, data: bytes, finds: list[Find], untouched: Sequence[Span], in_json: bool) -> list[Find]:
        """A mask changes what stands beside it. Whatever a second masking would find for that reason is found now."""
        settled: list[Find] = []
        text, sealed = data, untouched
        for _ in range(_MOST_ROUNDS):
            new = self._allowed(text, finds, sealed, in_json)
            if not new:
                break
            masks = _mask_spans(settled)
            old = [(a, b) for a, b, _ in settled]
            settled = sorted(settled + [(_moved(a, masks, old), _moved(b, masks, old), label) for a, b, label in new])
            text = _with_masks(data, settled)
            masks, old = _mask_spans(settled), [(a, b) for a, b, _ in settled]
            sealed = [(_moved(a, old, masks), _moved(b, old, masks)) for a, b in untouched]
            finds = self._found_in(text)
        return settled

    def _allowed(self, data: bytes, finds: list[Find], untouched: Sequence[Span], in_json: bool) -> list[Find]:
        """The finds and the user's matches, joined where they overlap and cut down to what may be changed."""
        if not finds and not self._patterns:
            return []
        texts = json_text.text_spans(data) if in_json else [(0, len(data))]
        finds = [*finds, *self._matches(data, texts, in_json)]
        if not finds:
            return []
        if in_json:
            escapes = json_text.escapes(data)
            finds = [(_around(a, escapes)[0], _around(b, escapes)[1], label) for a, b, label in finds if a < b]
        edges = [0, *(edge for span in texts for edge in span), len(data)]
        fixed = [*zip(edges[::2], edges[1::2]), *untouched, *(ours.span() for ours in re.finditer(_OURS, data))]
        return list(_without(_joined(finds), _joined([(a, b, "") for a, b in fixed])))

    def _found_in(self, data: bytes) -> list[Find]:
        struck = ((*span, redacted.LABEL) for span in redacted.spans(data, self._prints))
        cut = cut_words(data) if self._detects or self._prints else ()
        return [*self.detect(data), *self._known_in(data), *struck, *cut]

    def detect(self, data: bytes) -> list[Find]:
        finds = (
            [each for each in built_in(data) if data[each[0] : each[1]] not in self._harmless] if self._detects else []
        )
        self.detected.update((data[start:end], None) for start, end, label in sorted(finds) if label in _BY_CONTEXT)
        return finds

    def _known_in(self, data: bytes) -> Iterator[Find]:
        return ((start, end, KNOWN) for start, end in self._known_values.spans_in(data))

    def _matches(self, data: bytes, texts: Sequence[Span], in_json: bool) -> Iterator[Find]:
        if not self._patterns:
            return
        for start, end in texts:
            text = json_text.decoded(data[start:end], in_json)
            for pattern in self._patterns:
                edges = [edge for match in pattern.finditer(text) if match[0] for edge in match.span()]
                if edges:
                    raw = list(json_text.raw_offsets(data[start:end], in_json, edges))
                    yield from ((start + a, start + b, CUSTOM) for a, b in zip(raw[::2], raw[1::2]))


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None


def forms(value: str) -> set[bytes]:
    """As it is, in a JSON string, and in JSON inside a JSON string."""
    found = {value}
    for _ in range(2):
        found |= {json.dumps(form, ensure_ascii=escaped)[1:-1] for form in found for escaped in (False, True)}
    return {form.encode("utf-8", "surrogatepass") for form in found}


def _lines(data: bytes, finds: Sequence[Find] | None) -> Iterator[Span]:
    """The lines that the sorted finds touch, or all."""
    done = 0
    for first, last, _ in [(0, len(data), "")] if finds is None else finds:
        start = max(done, data.rfind(b"\n", done, first) + 1)
        while start < last:
            end = data.find(b"\n", start)
            end = len(data) if end < 0 else end
            yield start, end
            start = done = end + 1


def _mask(label: str) -> bytes:
    return SIGN + label.encode() + b"}}"


def _with_masks(data: bytes, finds: Sequence[Find]) -> bytes:
    pieces: list[bytes] = []
    done = 0
    for start, end, label in finds:
        pieces += data[done:start], _mask(label)
        done = end
    return b"".join([*pieces, data[done:]]) if finds else data


def _mask_spans(finds: Sequence[Find]) -> list[Span]:
    spans, growth = [], 0
    for start, end, label in finds:
        spans.append((start + growth, start + growth + len(_mask(label))))
        growth = spans[-1][1] - end
    return spans


def _moved(position: int, old: Sequence[Span], new: Sequence[Span]) -> int:
    """Where a position outside the spans `old` lies once they have become `new`."""
    index = bisect_left(old, (position, 0)) - 1
    return position if index < 0 else position + new[index][1] - old[index][1]


def _around(position: int, spans: Sequence[Span]) -> Span:
    index = bisect_left(spans, (position, 0)) - 1
    return spans[index] if index >= 0 and position < spans[index][1] else (position, position)


def _joined(finds: Iterable[Find]) -> list[Find]:
    joined: list[Find] = []
    for start, end, label in sorted(finds, key=lambda find: (find[0], -find[1])):
        if not joined or start >= joined[-1][1]:
            joined += [(start, end, label)] if start < end else []
        elif end > joined[-1][1]:
            # `refill` trusts a built-in label to have the extent that its detector gives.
            joined[-1] = joined[-1][0], end, label if label in (CUSTOM, KNOWN, redacted.LABEL) else joined[-1][2]
    return joined


def _without(finds: Sequence[Find], holes: Sequence[Find]) -> Iterator[Find]:
    index = 0
    for start, end, label in finds:
        while index < len(holes) and holes[index][0] < end:
            if start < holes[index][0]:
                yield start, holes[index][0], label
            start = max(start, holes[index][1])
            if holes[index][1] > end:
                break
            index += 1
        if start < end:
            yield start, end, label
