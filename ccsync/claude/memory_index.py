"""`MEMORY.md`: reading what the model and the user put in it, and laying it out within what the client loads."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ccsync.support.patterns import lazy

NAME = "MEMORY.md"
LINE_LIMIT, CHARACTER_LIMIT = 200, 25_000
_AWAY_SHOWN = 10

_LINK = lazy(r"\s*(?:[-*+]|\d+\.)\s[^\[]{0,300}\[.{0,300}?\]\(<?([^<>]{1,300}?\.md)(?:#[^()<>]{0,100})?>?\)", re.I)
_HEADING = lazy(r"#{1,6} ")
_OWN = "## About this machine ({})"
_SHARED = "## Shared by your machines"
_AWAY = "## About other machines: do not apply here without checking"
_AWAY_LINE = "- {title} (only for: {scope}). To read it: {path}"
_MORE = "- {count} more, listed in {path}"
_GENERATED = lazy(
    rf"{re.escape(_OWN).replace(re.escape('{}'), '.*')}|{_SHARED}|{_AWAY}|"
    r"- .* \(only for: .*\)\. To read it: .*|- \d+ more, listed in .*"
)


class IndexLine(NamedTuple):
    line: str
    """All that the index says of one fact. It may be several lines."""
    section: str = ""
    """The heading that it stood under."""


class Parsed(NamedTuple):
    entries: dict[str, IndexLine]
    notes: list[str]


class Away(NamedTuple):
    title: str
    scope: str
    path: str


def parse(text: str, is_fact: Callable[[str], bool]) -> Parsed:
    """An index line links to a fact. A heading with only such lines below it belongs to them. The rest is notes."""
    entries: dict[str, IndexLine] = {}
    notes: list[str] = []
    section, heading_at, fenced, name = "", None, False, ""
    for line in text.removeprefix("\ufeff").replace("\r\n", "\n").split("\n"):
        fenced ^= line.startswith("```")
        link = None if fenced else _LINK.match(line)
        goes_on = name in entries and line[:1].isspace() and line.strip()
        linked = posixpath.normpath(link[1].replace("%20", " ")) if link else ""
        name = linked if link and is_fact(linked) else name if goes_on else ""
        if name:
            if heading_at is not None:
                del notes[heading_at:]
            earlier, heading_at = entries.get(name, IndexLine("", section)), None
            entries[name] = earlier._replace(line=f"{earlier.line}\n{line.rstrip()}".lstrip("\n"))
        elif not fenced and _GENERATED.fullmatch(line.rstrip()):
            section, heading_at = ("", None) if line.startswith("#") else (section, heading_at)
        else:
            if not fenced and _HEADING.match(line):
                section, heading_at = line.rstrip(), len(notes)
            elif line.strip() and heading_at is not None:
                section, heading_at = "", None
            if fenced or line.strip() or (notes and notes[-1].strip()):
                notes.append(line)
    while notes and not notes[-1].strip():
        notes.pop()
    return Parsed(entries, notes)


def has_scopes(text: str) -> bool:
    """Whether it has a part that only an index with scoped or left-out facts needs."""
    return any(_GENERATED.fullmatch(line.rstrip()) for line in text.split("\n") if line.rstrip() != _SHARED)


def entry_for(name: str, title: str, description: str) -> IndexLine:
    link = f"- [{title[:100] or posixpath.basename(name)[:-3]}]({name.replace(' ', '%20')})"
    return IndexLine(f"{link} — {description[:200]}" if description else link)


def title_of(entry: IndexLine) -> str:
    return entry.line.partition("[")[2].partition("](")[0]


def _grouped(entries: Sequence[IndexLine]) -> list[str]:
    lines: list[str] = []
    for section in sorted(dict.fromkeys(entry.section for entry in entries), key=bool):
        lines += [*([""] if lines else []), section] if section else []
        lines += (entry.line for entry in entries if entry.section == section)
    return lines


def _away_lines(away: Sequence[Away]) -> list[str]:
    return [_AWAY_LINE.format(**each._asdict()) for each in away]


def _joined(*blocks: Sequence[str]) -> str:
    return "\n".join("".join(line + "\n" for line in block) for block in blocks if block)


def _fits(text: str, share: float = 1) -> bool:
    # The client counts UTF-16 units.
    return (
        text.count("\n") < LINE_LIMIT * share
        and len(text.encode("utf-16-le", "replace")) // 2 < CHARACTER_LIMIT * share
    )


class Layout(NamedTuple):
    """`own` and `shared` run from the oldest to the newest."""

    machine: str
    notes: Sequence[str]
    own: Sequence[IndexLine]
    shared: Sequence[IndexLine]
    away: Sequence[Away]
    full_path: str

    def full(self) -> str:
        return self._text(len(self.own) + len(self.shared), len(self.away), [], [])

    def _text(self, facts: int, others: int, before: Sequence[str], after: Sequence[str]) -> str:
        own = self.own[max(0, len(self.own) - facts) :]
        shared = self.shared[max(0, len(self.shared) - (facts - len(own))) :]
        hidden, hidden_away = len(self.own) + len(self.shared) - facts, len(self.away) - others
        more, more_away = ([_MORE.format(count=n, path=self.full_path)] if n > 0 else [] for n in (hidden, hidden_away))
        return _joined(
            before,
            [_OWN.format(self.machine), *_grouped(own)] if own else [],
            [*([_SHARED] if shared and (own or self.away or before) else []), *_grouped(shared), *more],
            [_AWAY, *_away_lines(self.away[:others]), *more_away] if self.away else [],
            after,
        )

    def loaded(self) -> str:
        """As much as the client loads. Other machines' facts give way first, then the oldest shared ones.

        Notes are never left out. If they take more than half the room, they go last, where the client cuts.
        """
        everything, others = len(self.own) + len(self.shared), min(len(self.away), _AWAY_SHOWN)
        if _fits(text := self._text(everything, others, self.notes, [])):
            return text
        before, after = (self.notes, []) if _fits(_joined(self.notes), 0.5) else ([], self.notes)
        counted = after if _fits(_joined(after), 0.9) else []
        for facts in range(min(everything, LINE_LIMIT), 0, -1):
            if _fits(self._text(facts, 0, before, counted)):
                return self._text(facts, 0, before, after)
        return self._text(0, 0, before, after)
