"""Real values back into a file that was edited elsewhere with masks in it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence

from ccsync.privacy.masking.secret_finder import PRIVATE_KEY
from ccsync.privacy.masking.secret_values import Find

SIGN = b"{{SECRET:"
MASK = rb"\{\{SECRET:([a-z-]{1,24})\}\}"
CUSTOM, KNOWN = "custom", "known"

_FOREIGN = rb"\{\{SECRET:(?:custom|known)\}\}"
_MOST_COMPARISONS = 200_000


class Refill:
    """`finds` are the secrets that this machine sees in `local`, and `masked` is `local` with those masked."""

    def __init__(self, local: bytes, finds: Sequence[Find], masked: bytes) -> None:
        self._local, self._finds, self._masked = local, finds, masked

    def of(self, arriving: bytes) -> tuple[bytes, bool]:
        if arriving == self._masked or _is_masked_copy(arriving, self._local, self._finds):
            return self._local, True
        lines = self._by_context(arriving).split(b"\n")
        local_lines = self._local.split(b"\n")
        hidden = _foreign_masks(lines, local_lines)
        lines = [hidden.get(line, line) for line in lines]
        result, held, kept = b"\n".join(lines), set(local_lines), set(lines)
        left = {mask[1].decode() for line in kept - held for mask in re.finditer(MASK, line)}
        if not left:
            return result, True
        if any(self._local[start:end] not in result for start, end, _ in self._finds):
            return result, False
        # What another machine's pattern hid may be any text that is now missing.
        secret_lines = held - set(self._masked.split(b"\n"))
        return result, not (left & {CUSTOM, KNOWN} and held - kept - secret_lines - {b""})

    def _by_context(self, arriving: bytes) -> bytes:
        """Pairs masks by ever less of their context, and never by a guess between different values."""
        numbers: dict[bytes, int] = {}
        ours, theirs = _contexts(self._masked, numbers), _contexts(arriving, numbers)
        values, growth = {}, 0
        for start, end, label in self._finds:
            values[start + growth] = self._local[start:end]
            growth += len(SIGN) + len(label) + 2 - (end - start)
        fills: dict[int, bytes] = {}
        for level in range(5):
            groups: defaultdict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
            for side, contexts in enumerate((ours, theirs)):
                for position, context in contexts.items():
                    if context[level]:
                        groups[context[level]][side].append(position)
            for sources, targets in groups.values():
                if len(sources) == len(targets) or (
                    len(sources) > len(targets) and len({values.get(source) for source in sources}) == 1
                ):
                    for source, target in zip(sources, targets):
                        del ours[source], theirs[target]
                        if source in values:
                            fills[target] = values[source]
        return re.sub(MASK, lambda mask: fills.get(mask.start(), mask[0]), arriving)


def _contexts(text: bytes, numbers: dict[bytes, int]) -> dict[int, tuple[Hashable, ...]]:
    """For the position of each mask, what surrounds it, from the most to the least telling.

    Lines go by their `numbers`, so that a long one is not compared again for each of its masks.
    """
    contexts: dict[int, tuple[Hashable, ...]] = {}
    offset, section, previous, masks = 0, -1, -1, re.compile(MASK).finditer
    for whole in text.split(b"\n"):
        bare, done = whole.strip(), 0
        line = numbers.setdefault(bare, len(numbers))
        for number, mask in enumerate(masks(whole)):
            lead, done = whole[done : mask.start()], mask.end()
            words = re.findall(rb"[\w.-]+", lead[-200:])
            key = (words[-1], mask[1]) if words else None
            contexts[offset + mask.start()] = (
                (section, previous, line, number),
                (section, line, number),
                (line, number),
                (section, lead.strip(), mask[1]) if words else None,
                key,
            )
        if bare.startswith((b"[", b"#")) or bare.endswith((b":", b"{")):
            section = line
        offset, previous = offset + len(whole) + 1, line if bare else previous
    return contexts


def _foreign_masks(theirs: Sequence[bytes], ours: Sequence[bytes]) -> dict[bytes, bytes]:
    """Their lines with a mask that this machine would not have set, each with the one line here that it hides."""
    held, kept = set(ours), set(theirs)
    gone = [line for line in dict.fromkeys(ours) if line not in kept]
    masked = [line for line in theirs if line not in held and b"" != re.sub(MASK, b"", line).strip() != line.strip()]
    if len(gone) * len(masked) > _MOST_COMPARISONS:
        return {}
    fits: defaultdict[bytes, list[bytes]] = defaultdict(list)
    for line in masked:
        fitting = [each for each in gone if _is_masked_copy(line, each, ())]
        if len(fitting) == 1:
            fits[fitting[0]].append(line)
    return {lines[0]: hidden for hidden, lines in fits.items() if len(lines) == 1}


def keeping_masks(outgoing: bytes, stored: bytes) -> bytes:
    """What another machine's pattern or secret masked stays masked, while the rest of its line is unchanged."""
    if not re.search(_FOREIGN, stored):
        return outgoing
    lines, theirs = outgoing.split(b"\n"), stored.split(b"\n")
    masks = {hidden: line for line, hidden in _foreign_masks(theirs, lines).items() if re.search(_FOREIGN, line)}
    return b"\n".join(masks.get(line, line) for line in lines)


def _is_masked_copy(masked: bytes, local: bytes, finds: Sequence[Find]) -> bool:
    """Whether the two differ only where `masked` has masks, and no mask stands for text deleted beside a secret."""
    first, *rest = re.split(MASK, masked)
    if not rest or not local.startswith(first) or not local.endswith(rest[-1]):
        return False
    own = {start: (end, label) for start, end, label in finds}
    start, limit = len(first), len(local) - len(rest[-1])
    for index in range(0, len(rest), 2):
        label, after = rest[index].decode(), rest[index + 1]
        own_end, own_label = own.get(start, (0, ""))
        if index == len(rest) - 2:
            end = limit
        elif local.startswith(literal := SIGN + rest[index] + b"}}", start):
            end = start + len(literal) if local.startswith(after, start + len(literal)) else -1
        elif own_label == label and local.startswith(after, own_end):
            end = own_end
        else:
            end = local.find(after, start + 1, limit)
        if end <= start:
            return False
        if own_label == label != CUSTOM and own_end < end:
            return False
        # Further lines may as well be an edit made here.
        if label != PRIVATE_KEY and b"\n" in local[own_end if own_label == label else start : end]:
            return False
        start = end + len(after)
    return True
