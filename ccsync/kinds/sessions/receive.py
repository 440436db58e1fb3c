"""Adding what this machine lacks of one session to its files."""

from __future__ import annotations

import itertools
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from ccsync.claude import markers, records
from ccsync.claude.folder import TASKS, TITLE_FILE, TRANSCRIPT
from ccsync.claude.transcript import Transcript
from ccsync.kinds.sessions import closing
from ccsync.kinds.sessions.decide import Openness
from ccsync.kinds.sessions.gap import Gap, mark_at, parsed
from ccsync.kinds.sessions.pair import Pair
from ccsync.kinds.sessions.side_files import SideFiles
from ccsync.local.open_session import Pull, Unseen
from ccsync.privacy.masking import masks
from ccsync.support import files
from ccsync.support.errors import ChangedMeanwhile, ItemFailure
from ccsync.support.text import Text
from ccsync.vault.segments import Segment


def in_vault_order(
    local: Transcript, segments: Iterable[Segment], unpack: Callable[[Segment], bytes], *, with_own: bool
) -> Iterator[bytes]:
    """The vault's lines, each as this machine has it if it has, and then `with_own` the lines that only it has.

    The vault's copy may be masked, so the local one is always the better.
    """
    places: defaultdict[str, deque[tuple[int, int]]] = defaultdict(deque)
    for line in local.lines():
        places[records.identity(line.record)].append((line.offset, line.offset + len(line.data) - 1))
    for segment in segments:
        arriving = unpack(segment).split(b"\n")
        for index, (_, record) in enumerate(parsed(segment)):
            copies = places.get(records.identity(record))
            place = copies.popleft() if copies else None
            # A title has nothing but its type to be matched by, so the local one may be another title.
            if place and records.identity(record) != record.get("type"):
                yield local.read(*place) + b"\n"
            else:
                yield arriving[index] + b"\n"
    if with_own:
        for place in sorted(itertools.chain(*places.values())):
            yield local.read(*place) + b"\n"


class Receiver:
    """`fresh` gives the files today's date, so that the client does not sweep a restored session at once."""

    def __init__(self, pair: Pair, side: SideFiles, *, fresh: bool, rebuilds: bool = False) -> None:
        self._pair, self._side, self._rebuilds = pair, side, rebuilds
        self._openness, self._fence_id = Openness.CLOSED, markers.new_fence_id()
        now, own_time = pair.machine.now(), pair.local.stamp[1] / 1e9
        self._modified = now if fresh else max(own_time, min(now, pair.summary.modified or now))

    def apply(self) -> None:
        """The transcript comes last: once it is there, all that it points to is too."""
        pair, base, side, presence = self._pair, self._pair.base, self._side, self._pair.machine.presence
        self._openness = pair.openness(look_again=True)
        # A session that was open when this was planned was waiting for its user, or there would be no such step.
        if self._openness not in (Openness.CLOSED, Openness.WAITING if pair.is_open() else None):
            raise ChangedMeanwhile(pair.local.path)
        if self._openness is Openness.WAITING:
            # This comes before the turns, so that no prompt slips in between.
            turns = Unseen(Pull(self._fence_id, pair.summary.head), pair.summary.machine, pair.gap.missing_turns)
            presence.expect_turns(pair.id, pair.local.path, turns)
        base.file_as(pair.id)
        for name in (*side.incoming, *side.logs):
            with pair.context.plan.isolating(pair.item) as attempt:
                if name not in side.logs:
                    self._write_file(name)
                elif side.logs[name].has_missing:
                    self._extend_side_log(name, side.logs[name])
            side.complete &= not attempt.failure
        if TRANSCRIPT not in pair.stamps:
            pair.placement.make_stand_in(pair.placement.place)
        if pair.gap.has_missing:
            self._extend_transcript()
        if self._openness is Openness.WAITING:
            presence.note_turns_in_place(pair.id)
        adopt(pair, side)

    def _write_file(self, name: str) -> None:
        pair = self._pair
        content = self._with_local_secrets(name) if name in pair.stamps else self._arriving(name)
        was_synced = pair.base.versions.get(name, (None, ""))[0] == pair.stamps.get(name)
        pair.keep_copy(name, expires=was_synced, undo=not name.startswith((TASKS, TITLE_FILE)))
        expect = pair.stamps.get(name, files.ABSENT)
        pair.stamps[name] = files.write(pair.path(name), content, expect=expect, modified=self._modified)
        self._side.equal.append(name)

    def _arriving(self, name: str) -> Iterable[bytes]:
        return (self._pair.translator.unpack(name, chunk) for chunk in self._pair.stored.chunks(name))

    def _with_local_secrets(self, name: str) -> Iterable[bytes]:
        if not any(masks.SIGN in chunk.body for chunk in self._pair.stored.chunks(name)):
            return self._arriving(name)
        path = self._pair.path(name)
        filled, safe = self._pair.context.masker.refill(b"".join(self._arriving(name)), files.read(path))
        if not safe:
            text = Text(
                "The vault's {path} has a mask where this one has a secret. To take it, remove this one.", path=path
            )
            raise ItemFailure(text)
        return [filled]

    def _extend_side_log(self, name: str, gap: Gap) -> None:
        if gap.has_holes or gap.local.stamp == files.ABSENT:
            self._replace(name, gap, self._whole(name, gap) if gap.has_holes else self._missing(name, gap))
        else:
            self._append(name, gap, self._missing(name, gap))
        self._mark(name, gap)

    def _extend_transcript(self) -> None:
        pair, gap, newest = self._pair, self._pair.gap, self._newest_turn()
        ending = self._closing_lines(newest) if gap.interleaved else []
        fence = [markers.fence_line(pair.id, newest, self._fence_id)] if self._needs_fence(newest) else []
        if gap.local.stamp == files.ABSENT:
            self._replace(TRANSCRIPT, gap, self._missing(TRANSCRIPT, gap))
        elif self._rebuilds:
            self._replace(TRANSCRIPT, gap, itertools.chain(self._whole(TRANSCRIPT, gap), ending, fence))
        else:
            # If a compaction has written the newest turn twice, its first copy would be taken for the end of the pull.
            is_repeated = fence and sum(records.uuid(record) == newest for record in gap.missing_records()) > 1
            content = itertools.chain(fence, self._missing(TRANSCRIPT, gap), ending, fence if is_repeated else [])
            # A kill can cut an append short, but not a replacement.
            at_once = self._openness is Openness.CLOSED and closing.has_detour(gap, newest)
            self._append(TRANSCRIPT, gap, content, at_once=at_once)
        pair.base.has_arrived = True
        if pair.summary.head != pair.base.last_turn:
            pair.base.pulled_turn = pair.summary.head
        if fence:
            pair.base.last_pull = Pull(self._fence_id, newest, pair.machine.now())
        pair.note_arrival(0 if self._rebuilds else gap.local.size, pair.stamps[TRANSCRIPT][0])
        self._mark(TRANSCRIPT, gap, newest if fence else pair.open_fence)

    def _newest_turn(self) -> str:
        pair = self._pair
        return records.uuid(pair.local.last_turn()) if pair.gap.first_own_turn else pair.summary.head

    def _needs_fence(self, newest: str) -> bool:
        """Whether a client that has read the file before this pull lacks the newest turn."""
        gap = self._pair.gap
        if gap.local.stamp == files.ABSENT or not newest:
            return False
        return bool(gap.missing_turns) or not closing.from_last_turn(gap.local, gap.end).shows(newest)

    def _missing(self, name: str, gap: Gap) -> Iterator[bytes]:
        return (self._pair.translator.unpack(name, segment) for segment in gap.missing())

    def _whole(self, name: str, gap: Gap) -> Iterator[bytes]:
        segments = map(gap.stored.read, gap.stored.parts_after(0))
        return in_vault_order(gap.local, segments, partial(self._pair.translator.unpack, name), with_own=True)

    def _replace(self, name: str, gap: Gap, content: Iterable[bytes]) -> None:
        pair, local = self._pair, gap.local
        pair.keep_copy(name, expires=True)
        pair.stamps[name] = files.write(local.path, content, expect=local.stamp, modified=self._modified)
        pair.findings.marks.pop(name, None)

    def _append(self, name: str, gap: Gap, content: Iterable[bytes], *, at_once: bool = False) -> None:
        local, is_shared = gap.local, self._openness is not Openness.CLOSED
        content = itertools.chain([local.line_ending()], content)
        if at_once:
            whole = itertools.chain(files.blocks(local.path), content)
            stamp = files.write(local.path, whole, expect=local.stamp, modified=self._modified)
        else:
            stamp = files.append(local.path, content, expect=local.stamp, modified=self._modified, shared=is_shared)
        self._pair.stamps[name] = stamp

    def _mark(self, name: str, gap: Gap, open_fence: str = "") -> None:
        pair = self._pair
        if not gap.has_unsent:
            pair.findings.marks[name] = mark_at(pair.log(name), pair.stamps[name][0], gap.stored, open_fence)

    def _closing_lines(self, newest: str) -> list[bytes]:
        pair, ending = self._pair, closing.Ending()
        for record in () if self._rebuilds else pair.gap.missing_records():
            ending.see(record)
        title = closing.chosen_title(pair.gap, pair.summary, pair.base.title)
        return list(map(markers.kept_local, ending.lines(pair.id, newest, title)))


def adopt(pair: Pair, side: SideFiles) -> None:
    """Remember where the two sides agree, now that nothing is missing here."""
    base, summary, me = pair.base, pair.summary, pair.machine.id
    base.file_as(pair.stored.id)
    # The transcript of a side that has diverged keeps the mark from before that, which holds for both sessions.
    for name, gap in {**({} if pair.diverged else {TRANSCRIPT: pair.gap}), **side.logs}.items():
        if not gap.has_missing and not gap.has_unsent and (gap.parts or gap.end > gap.start):
            open_fence = pair.open_fence if name == TRANSCRIPT else ""
            pair.findings.marks[name] = mark_at(gap.local, gap.end, gap.stored, open_fence)
    for name in side.equal:
        base.versions[name] = pair.stamps[name], pair.stored.version(pair.stored_name(name))
    base.has_arrived |= bool({summary.machine, summary.launched_on} - {me, ""})
    if not pair.diverged:
        base.last_turn, base.plans = summary.head, list(dict.fromkeys(base.plans + summary.plans))
        base.pulled_turn = base.pulled_turn if summary.machine == me else summary.head
        if not pair.gap.has_unsent:
            base.title = summary.custom_title
    is_level = side.complete and not (pair.gap.has_unsent or side.to_send or pair.placement.moved_here)
    pair.remember(settled=is_level)
