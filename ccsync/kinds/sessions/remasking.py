"""The vault's sessions as today's policy would send them."""

from __future__ import annotations

from collections.abc import Iterator

from ccsync.claude.folder import TRANSCRIPT
from ccsync.kinds.rewriter import Rewriter
from ccsync.kinds.sessions import stored
from ccsync.kinds.sessions.ignoring import Ignoring
from ccsync.kinds.sessions.stored import Part, StoredLog, StoredSession
from ccsync.kinds.sessions.translator import is_json
from ccsync.rules.spellings import Spelling
from ccsync.support import files
from ccsync.support.notices import Item
from ccsync.support.text import Text
from ccsync.vault.segments import Segment


def remask(rewriter: Rewriter) -> None:
    context = rewriter.context
    sessions, ignoring = stored.all_ids(context.vault), Ignoring(context, {})
    for number, name in enumerate(sessions, 1):
        rewriter.progress(Text("Packing {number} of {total}", number=number, total=len(sessions)))
        with context.plan.isolating(Item("session", name)), rewriter.outbox.all_or_nothing():
            session = StoredSession(context.vault, name)
            ignored = rewriter.never_left and ignoring.covers(name, session.summary.first_uuid)
            if ignored or rewriter.leaves_out(session.summary.project, session.summary.folder):
                rewriter.outbox.remove(session.path)
            else:
                _session(rewriter, session)


def _session(rewriter: Rewriter, session: StoredSession) -> None:
    summary, before = session.summary, session.summary.encode()
    summary.mask(rewriter.context.masker)
    for name in (TRANSCRIPT, *session.side_names()):
        if name in session.files:
            _file(rewriter, session, name)
        else:
            _log(rewriter, session.log(name))
    if summary.encode() != before:
        rewriter.outbox.put_masked(f"{session.path}/{stored.SUMMARY}", files.encode_json(summary.encode()))


def _file(rewriter: Rewriter, session: StoredSession, name: str) -> None:
    for number, chunk in enumerate(session.chunks(name)):
        body = rewriter.mask(chunk.body, in_json=chunk.legend is not None and is_json(name))
        if body != chunk.body and chunk.legend is None:
            rewriter.withheld += 1
            session.summary.withheld = [*session.summary.withheld, name]
            for each in range(len(session.files[name])):
                rewriter.outbox.remove(stored.chunk_path(session.id, name, each))
            return
        if body != chunk.body:
            rewriter.outbox.put_masked(stored.chunk_path(session.id, name, number), chunk._replace(body=body).encode())


def _log(rewriter: Rewriter, log: StoredLog) -> None:
    for parts, segment in _merged(log):
        body = rewriter.mask(segment.body, in_json=True)
        if len(parts) > 1 or body != segment.body:
            for part in parts:
                rewriter.outbox.remove(f"{log.path}/{stored.part_name(part.first, part.last)}")
            name = stored.part_name(parts[0].first, parts[-1].last)
            rewriter.outbox.put_masked(f"{log.path}/{name}", segment._replace(body=body).encode())


def _merged(log: StoredLog) -> Iterator[tuple[list[Part], Segment]]:
    """Neighbours become one segment where one header is true of both."""
    parts: list[Part] = []
    run: list[Segment] = []
    legend: dict[str, Spelling] = {}
    size = 0
    for part in log.parts_after(0):
        segment = log.read(part)
        own = segment.legend or {}
        agrees = run and segment[:3] == run[0][:3] and all(legend.get(token, own[token]) == own[token] for token in own)
        if run and (not agrees or size + len(segment.body) > files.BLOCK):
            yield parts, run[0]._replace(legend=legend, body=b"".join(each.body for each in run))
            parts, run, legend, size = [], [], {}, 0
        parts.append(part)
        run.append(segment)
        legend, size = {**legend, **own}, size + len(segment.body)
    if run:
        yield parts, run[0]._replace(legend=legend, body=b"".join(each.body for each in run))
