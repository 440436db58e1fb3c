"""A session's files on their way out to the vault, and in from it."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Sequence
from functools import cache

from ccsync.claude import fields
from ccsync.claude.folder import CHECKPOINTS, is_log
from ccsync.kinds.context import Context
from ccsync.kinds.sessions.adopting import Origin
from ccsync.projects.projects import STAND_INS, Place
from ccsync.rules import tokens
from ccsync.rules.spellings import SLUG, Spelling
from ccsync.rules.tokens import Span
from ccsync.vault.segments import Segment

_OWN_SLUG = Spelling("SLUG:.", SLUG, b"")
_SEPARATOR = rb"(?:/|\\+)"


class HoldsSecret(Exception):
    pass


def is_text(name: str) -> bool:
    """A checkpoint is written back into the user's project, so not a byte of it may change."""
    return not name.startswith(CHECKPOINTS) and (is_log(name) or name.endswith((".txt", ".md", ".json", ".jsonl")))


def is_json(name: str) -> bool:
    return is_log(name) or name.endswith((".json", ".jsonl"))


def as_written(segment: Segment) -> bytes:
    return segment.body if segment.legend is None else tokens.restore(segment.body, segment.legend)


def fork_plan(plan: str, session: str) -> str:
    """Plans share one folder, so each side of a divergence needs a name of its own."""
    return f"{_plan_stem(plan)[:180]}--{session[:8]}"


def _plan_stem(plan: str) -> str:
    return re.sub(r"--[0-9a-f]{8}$", "", plan)


class Translator:
    """For the local session `session`, whose file lies in the folder `slug`."""

    def __init__(
        self,
        context: Context,
        place: Place,
        slug: str,
        session: str,
        plans: Sequence[str],
        origin: Origin | None = None,
    ) -> None:
        self._origin = origin
        self._context, self._vocabulary, self._place, self._slug = context, context.vocabulary, place, slug
        self._session, self._plans = session, plans
        self._machine = context.machine
        self.masked = 0

    def pack(self, name: str, data: bytes) -> Segment:
        """Raises `HoldsSecret` for a file that can neither be changed nor sent as it is."""
        if not is_text(name):
            if self._context.policy.holds_secret(data):
                raise HoldsSecret
            return self._tokenized(name, data)
        in_json = is_json(name)
        sealed = fields.sealed_spans(data) if in_json else []
        masked, count = self._context.masker.mask(data, in_json=in_json, untouched=fields.binary_spans(data, sealed))
        self.masked += count
        if self._origin:
            return self._tokenized(name, self._origin.as_local(self._context.projects, masked, in_json=in_json))
        return self._tokenized(name, masked, None if count else sealed)

    def _tokenized(self, name: str, data: bytes, sealed: Sequence[Span] | None = None) -> Segment:
        legend = None
        if is_text(name):
            sealed = fields.sealed_spans(data) if sealed is None and is_json(name) else sealed
            data, legend = self._vocabulary.tokenizer(self._place, is_json(name)).tokenize(data, sealed or ())
        return Segment(self._machine.id, self._machine.os, self._session, legend, data)

    def is_own(self, segment: Segment) -> bool:
        return segment.machine == self._machine.id and segment.os == self._machine.os

    def unpack(self, name: str, segment: Segment) -> bytes:
        own = self.is_own(segment)

        def locate(spelling: Spelling) -> str | None:
            lasting = own and spelling.style != SLUG and STAND_INS.encode() not in spelling.text
            if lasting and self._vocabulary.tokenizer(self._place, is_json(name)).knows(spelling):
                return None
            return self._vocabulary.locate(spelling, self._place)

        return self._render(name, segment, locate)

    def carry(self, name: str, data: bytes, source: Translator) -> bytes:
        """Local content of `source`, for this session and place. Nothing else in it changes."""
        moved = source._place.root != self._place.root

        def locate(spelling: Spelling) -> str | None:
            concerned = moved and spelling.name.partition(":")[2] == source._place.key
            return self._vocabulary.locate(spelling, self._place) if concerned else None

        return self._render(name, source._tokenized(name, data), locate)

    def _render(self, name: str, segment: Segment, locate: Callable[[Spelling], str | None]) -> bytes:
        if segment.legend is None:
            return segment.body
        legend, os = dict(segment.legend), self._machine.os
        points = any(spelling.style == SLUG or spelling.name == "CLAUDE" for spelling in legend.values())
        legend.update({_OWN_SLUG.name: _OWN_SLUG} if points else {})

        @cache
        def locate_all(spelling: Spelling) -> str | None:
            return self._slug if spelling == _OWN_SLUG else locate(spelling)

        def here(data: bytes) -> bytes:
            data = self._repointed(data, segment.session) if points else data
            return tokens.render(data, legend, locate_all, author_os=segment.os, os=os, in_json=is_json(name))

        body = self._renamed(segment.body, segment.session)
        if is_log(name) and segment.os == "win32" != os:
            body = fields.with_posix_checkpoints(body)
        if not is_log(name) or self._machine.config["history-paths"] != "keep":
            return here(body)
        pieces = (piece for line in io.BytesIO(body) for piece in fields.split_by_audience(line))
        return b"".join(
            tokens.restore(data, legend) if shown or b"{{" not in data else here(data) for data, shown in pieces
        )

    def _earlier_plans(self, author: str) -> list[tuple[str, str]]:
        plans = self._plans if author != self._session else ()
        return [(old, plan) for plan in plans for old in (_plan_stem(plan), fork_plan(plan, author)) if old != plan]

    def _renamed(self, data: bytes, author: str) -> bytes:
        """A diverged side shares segments with its parent, which were written under the parent's id."""
        for old, new in self._earlier_plans(author):
            data = fields.with_plan_name(data, old, new)
        return fields.with_session_id(data, author, self._session) if author != self._session else data

    def _repointed(self, data: bytes, author: str) -> bytes:
        """Pointers to the session's own side files lead to where those files are now, whatever moved since."""
        for old, new in self._earlier_plans(author):
            pointer = rb"(\{\{CLAUDE[#0-9]*\}\}%splans%s)%s(?=\.md)" % (_SEPARATOR, _SEPARATOR, re.escape(old.encode()))
            data = re.sub(pointer, rb"\g<1>" + new.encode(), data)
        own_id, new_id = author.encode(), self._session.encode()

        def repoint(match: re.Match[bytes]) -> bytes:
            return b"{{SLUG:.}}" + match[1] + new_id if match[2] == own_id else match[0]

        return re.sub(rb"\{\{SLUG:[^{}]*\}\}(%s)([\w-]+)" % _SEPARATOR, repoint, data)
