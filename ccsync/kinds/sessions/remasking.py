"""The vault's sessions as today's policy would send them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from ccsync.claude import touches
from ccsync.claude.folder import TRANSCRIPT
from ccsync.kinds.context import Context
from ccsync.kinds.rewriter import Rewriter
from ccsync.kinds.sessions import footprint, stored
from ccsync.kinds.sessions.footprint import Footprint
from ccsync.kinds.sessions.ignoring import Ignoring
from ccsync.kinds.sessions.inventory import local_copies
from ccsync.kinds.sessions.stored import Part, StoredLog, StoredSession
from ccsync.kinds.sessions.translator import is_json
from ccsync.privacy.masking.masks import Masker
from ccsync.rules.spellings import Spelling
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.notices import NEWS, Item
from ccsync.support.text import Text, listed
from ccsync.vault.segments import Segment


def remask(rewriter: Rewriter) -> None:
    context = rewriter.context
    sessions, ignoring = stored.all_ids(context.vault), Ignoring(context, {})
    copies = local_copies(context.machine)
    for number, name in enumerate(sessions, 1):
        rewriter.progress(Text("Packing {number} of {total}", number=number, total=len(sessions)))
        with context.plan.isolating(Item("session", name)), rewriter.outbox.all_or_nothing():
            session = StoredSession(context.vault, name)
            ignored = rewriter.never_left and ignoring.covers(name, session.summary.first_uuid)
            if ignored or rewriter.leaves_out(session.summary.project, session.summary.folder):
                rewriter.outbox.remove(session.path)
            else:
                _session(rewriter, session, footprint.of(context, copies[name][0]) if name in copies else None)


def name_old_checkpoints(context: Context) -> None:
    """Releases before 1.2.0 sent the checkpoints of files that git ignores."""
    found: set[str] = set()
    copies = local_copies(context.machine)
    for session in sorted(copies.keys() & context.machine.claude.with_checkpoints_or_tasks()):
        with contextlib.suppress(ItemFailure, OSError):
            if sent := StoredSession(context.vault, session).files:
                found.update(footprint.of(context, copies[session][0]).staying_of(sent))
    if found:
        text = Text(
            "The vault has checkpoints of {names}, which would no longer be sent. "
            "Run `ccsync purge` here to remove them.",
            names=listed(sorted(found), 30),
        )
        context.plan.tell(NEWS, Item("session", ""), text)


def _session(rewriter: Rewriter, session: StoredSession, own: Footprint | None) -> None:
    """Only a machine that has the session and its checkout can tell which of its files git ignores."""
    if own:
        own.judge_files()
    last_parts = set(map(touches.last_part, own.staying if own else ()))
    local = own.local_facts().masker() if own else Masker(detects=False)

    def without_what_stays(body: bytes) -> bytes:
        body = touches.without_files(body, lambda path: touches.last_part(path) in last_parts) if last_parts else body
        return local.mask(body, in_json=True)[0]

    summary, before = session.summary, session.summary.encode()
    summary.mask(rewriter.context.masker)
    summary.project = rewriter.new_keys.get(summary.project, summary.project)
    for name in (TRANSCRIPT, *session.side_names()):
        if name not in session.files:
            _log(rewriter, session.log(name), without_what_stays)
        elif own and own.staying_of([name]):
            _withhold(rewriter, session, name)
        else:
            _file(rewriter, session, name)
    if summary.encode() != before:
        rewriter.outbox.put_masked(f"{session.path}/{stored.SUMMARY}", files.encode_json(summary.encode()))


def _withhold(rewriter: Rewriter, session: StoredSession, name: str) -> None:
    rewriter.withheld += 1
    session.summary.withheld = [*session.summary.withheld, name]
    for each in range(len(session.files[name])):
        rewriter.outbox.remove(stored.chunk_path(session.id, name, each))


def _remasked(rewriter: Rewriter, segment: Segment, body: bytes, *, in_json: bool) -> Segment:
    """The header spells out the folders that the tokens stand for, so it is masked too."""
    if segment.legend is None:
        return segment._replace(body=rewriter.mask(body, in_json=False))
    legend = {
        rewriter.with_new_keys(token): each._replace(
            text=rewriter.mask(each.text, in_json=False), folder=rewriter.context.masker.mask_text(each.folder)
        )
        for token, each in segment.legend.items()
    }
    return segment._replace(legend=legend, body=rewriter.mask(body, in_json=in_json))


def _file(rewriter: Rewriter, session: StoredSession, name: str) -> None:
    for number, chunk in enumerate(session.chunks(name)):
        new = _remasked(rewriter, chunk, chunk.body, in_json=is_json(name))
        if new != chunk and chunk.legend is None:
            _withhold(rewriter, session, name)
            return
        if new != chunk:
            rewriter.outbox.put_masked(stored.chunk_path(session.id, name, number), new.encode())


def _log(rewriter: Rewriter, log: StoredLog, without_what_stays: Callable[[bytes], bytes]) -> None:
    for parts, segment in _merged(log):
        new = _remasked(rewriter, segment, without_what_stays(segment.body), in_json=True)
        if len(parts) > 1 or new != segment:
            for part in parts:
                rewriter.outbox.remove(f"{log.path}/{stored.part_name(part.first, part.last)}")
            name = stored.part_name(parts[0].first, parts[-1].last)
            rewriter.outbox.put_masked(f"{log.path}/{name}", new.encode())


def _merged(log: StoredLog) -> Iterator[tuple[list[Part], Segment]]:
    """Neighbours become one segment where one header is true of both."""
    parts: list[Part] = []
    run: list[Segment] = []
    legend: dict[str, Spelling] = {}
    size = 0
    for part in log.parts_after(0):
        segment = log.read_with_markers(part)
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
