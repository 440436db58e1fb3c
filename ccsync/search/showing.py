"""One conversation as a resume would load it, with this machine's paths and with its secrets masked."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterator
from typing import NamedTuple

from ccsync.claude import conversation, records, slugs
from ccsync.claude.branch import WholeBranch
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
from ccsync.support.text import Text, localised

SUBAGENT, LEFT_OUT = "subagent", "left-out"
_NEAR_THE_START = 200
_OF_A_TOOL = 4000
_AROUND = 3


class Shown(NamedTuple):
    kind: str
    """`prompt`, `answer`, `call`, `subagent`, `compaction` or `left-out`."""
    time: str
    text: str
    tool: str = ""
    failed: bool = False
    input: str = ""
    output: str = ""


def _records(context: Context, session: str, *, backwards: bool = False, is_behind: bool = False) -> Iterator[Json]:
    if not is_behind and (copies := local_copies(context.machine).get(session)):
        log = context.machine.claude.transcript(max(copies, key=lambda copy: copy.stamp))
        yield from (line.record for line in (log.lines_before(log.size) if backwards else log.lines_and_markers()))
        return
    stored, projects, order = StoredSession(context.vault, session), context.projects, -1 if backwards else 1
    place = Place(
        projects.canonical(stored.summary.project), projects.root(stored.summary.project), stored.summary.folder
    )
    translator = Translator(context, place, slugs.of(projects.directory(place)), session, ())
    for segment in map(stored.log().read, stored.log().parts_after(0)[::order]):
        lines = list(parsed(segment._replace(body=translator.unpack(TRANSCRIPT, segment))))
        yield from (record for _, record in lines[::order])


def first_prompt(context: Context, session: str) -> str:
    titles = filter(None, map(conversation.title_in, itertools.islice(_records(context, session), _NEAR_THE_START)))
    return context.policy.export_masker().mask_text(min(titles, key=conversation.says_little, default=""))


def last_prompt_and_branch(context: Context, session: str, *, is_behind: bool) -> tuple[str, str]:
    """The branch is the one that the client saw then. If the file here `is_behind`, both come from the vault."""
    record = next(filter(conversation.title_in, _records(context, session, backwards=True, is_behind=is_behind)), {})
    prompt, branch = conversation.as_typed(record), records.text(record, "gitBranch")
    return context.policy.export_masker().mask_text(prompt), "" if branch == "HEAD" else branch


def entries(context: Context, session: str, *, tools: bool) -> list[Shown]:
    """Only with `tools` do calls have their input and output, and compactions their summary."""
    mask, history = context.policy.export_masker().mask_text, WholeBranch()
    by_record: dict[str, list[tuple[str, Shown]]] = {}
    results: dict[str, tuple[bool, str]] = {}

    def detail(text: str) -> str:
        """Masked first: a secret that is cut in two is not recognised."""
        text = mask(text) if tools else ""
        gap = localised(Text("[{count} characters are left out]", count=len(text) - _OF_A_TOOL))
        return text if len(text) <= _OF_A_TOOL else f"{text[: _OF_A_TOOL // 2]}\n{gap}\n{text[-_OF_A_TOOL // 2 :]}"

    for record in _records(context, session):
        history.see(record)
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
        if record.get("type") == "user" and records.has_block(record, "image", "document"):
            own.append(("", Shown(LEFT_OUT, time, Text("A picture or a document is left out here."))))
    found: list[Shown] = []
    for is_shown, uuids in history.runs():
        run = [each for uuid in uuids for each in by_record[uuid]]
        if is_shown:
            found += (_with_result(entry, results.get(call) if call else None) for call, entry in run)
        elif passed := [entry for _, entry in run if entry.kind in (conversation.PROMPT, conversation.ANSWER)]:
            text = Text("Left out: {count} rewound {count:turn|turns}, which no resume loads.", count=len(passed))
            found.append(Shown(LEFT_OUT, passed[0].time, text))
    return found


def _with_result(call: Shown, result: tuple[bool, str] | None) -> Shown:
    return call._replace(failed=result[0], output=result[1]) if result else call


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
