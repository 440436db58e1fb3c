"""One conversation as a resume would load it, with this machine's paths and with its secrets masked."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import NamedTuple

from ccsync.claude import conversation, records, slugs
from ccsync.claude.branch import Branch
from ccsync.claude.folder import TRANSCRIPT
from ccsync.kinds.context import Context
from ccsync.kinds.sessions.gap import parsed
from ccsync.kinds.sessions.inventory import local_copies
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.kinds.sessions.translator import Translator
from ccsync.projects.projects import Place
from ccsync.rules import words
from ccsync.search import excerpts
from ccsync.support.files import Json
from ccsync.support.shapes import mapping

SUBAGENT = "subagent"
_OF_A_TOOL = 4000
_AROUND = 3


class Shown(NamedTuple):
    kind: str
    """`prompt`, `answer`, `call`, `subagent` or `compaction`."""
    time: str
    text: str
    tool: str = ""
    failed: bool = False
    input: str = ""
    output: str = ""


def _records(context: Context, session: str) -> Iterator[Json]:
    if copies := local_copies(context.machine).get(session):
        yield from (
            line.record
            for line in context.machine.claude.transcript(max(copies, key=lambda c: c.stamp)).lines_and_markers()
        )
        return
    stored, projects = StoredSession(context.vault, session), context.projects
    place = Place(
        projects.canonical(stored.summary.project), projects.root(stored.summary.project), stored.summary.folder
    )
    translator, log = Translator(context, place, slugs.of(projects.directory(place)), session, ()), stored.log()
    for segment in map(log.read, log.parts_after(0)):
        yield from (record for _, record in parsed(segment._replace(body=translator.unpack(TRANSCRIPT, segment))))


def entries(context: Context, session: str, *, tools: bool) -> list[Shown]:
    """Only with `tools` do calls have their input and output, and compactions their summary."""
    mask, branch = context.policy.export_masker().mask_text, Branch()
    by_record: dict[str, list[tuple[str, Shown]]] = {}
    results: dict[str, tuple[bool, str]] = {}

    def detail(text: str) -> str:
        """Masked first: a secret that is cut in two is not recognised."""
        text = mask(text) if tools else ""
        return text if len(text) <= _OF_A_TOOL else f"{text[: _OF_A_TOOL // 2]}\n…\n{text[-_OF_A_TOOL // 2 :]}"

    for record in _records(context, session):
        branch.see(record)
        own, time = by_record.setdefault(records.uuid(record), []), records.text(record, "timestamp")[:30]
        own.clear()
        for kind, text, block in conversation.said(record):
            if kind in (conversation.RESULT, conversation.ERROR):
                results[records.text(block, "tool_use_id")] = kind == conversation.ERROR, detail(text)
            elif kind == conversation.CALL:
                tool, given = records.text(block, "name"), _as_lines(mapping(block.get("input"))) if tools else ""
                kind = SUBAGENT if tool in conversation.SUBAGENT_TOOLS else kind
                own.append((records.text(block, "id"), Shown(kind, time, mask(text), tool, input=detail(given))))
            else:
                own.append(("", Shown(kind, time, detail(text) if kind == conversation.COMPACTION else mask(text))))
    shown = (each for uuid in branch.uuids() for each in by_record[uuid])
    return [
        entry._replace(failed=results[call][0], output=results[call][1]) if call and call in results else entry
        for call, entry in shown
    ]


def _as_lines(given: Json) -> str:
    return "\n".join(
        f"{key}: {v if isinstance(v, str) else json.dumps(v, ensure_ascii=False)}" for key, v in given.items()
    )


def around(found: list[Shown], typed: str) -> range | None:
    """The places of the entry that fits these words best, and of its neighbours."""
    query = words.query(typed)
    weights, phrases = dict.fromkeys(query.words, 1.0), list(map(excerpts.phrase_pattern, query.phrases))

    def worth(entry: Shown) -> float:
        text = f"{entry.text}\n{entry.input}\n{entry.output}"
        return excerpts.rough_worth(words.fold(text), weights) and excerpts.best(text, weights, phrases).worth

    worths = list(map(worth, found))
    if not any(worths):
        return None
    best = worths.index(max(worths))
    return range(max(0, best - _AROUND), min(len(found), best + _AROUND + 1))
