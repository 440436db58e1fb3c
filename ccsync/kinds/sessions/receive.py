"""Adding what this machine lacks of one session to its files."""

from __future__ import annotations

import itertools
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator

from ccsync.claude import records
from ccsync.claude.folder import TASKS, TITLE_FILE, TRANSCRIPT
from ccsync.claude.transcript import Transcript
from ccsync.kinds.sessions import lineage
from ccsync.kinds.sessions.gap import Gap, mark_at, parsed
from ccsync.kinds.sessions.pair import Pair
from ccsync.kinds.sessions.side_files import SideFiles
from ccsync.local.behind import Behind, Unseen
from ccsync.local.handovers import Handovers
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

    def __init__(self, pair: Pair, side: SideFiles, *, fresh: bool) -> None:
        self._pair, self._side, self._is_open = pair, side, False
        now, own_time = pair.machine.now(), pair.local.stamp[1] / 1e9
        self._modified = now if fresh else max(own_time, min(now, pair.summary.modified or now))

    def apply(self) -> None:
        """The transcript comes last: once it is there, all that it points to is too."""
        pair, base, side = self._pair, self._pair.base, self._side
        self._is_open, behind = pair.is_open(look_again=True), Behind(pair.machine.state_dir, pair.id)
        if self._is_open:
            if not pair.can_catch_up:
                raise ChangedMeanwhile(pair.local.path)
            summary = pair.summary
            behind.expect(Unseen(pair.local.path, pair.gap.end, summary.head, summary.machine, pair.gap.missing_turns))
        base.file_as(pair.id)
        if TRANSCRIPT in pair.stamps and pair.gap.missing_turns:
            self._note_unseen_turns()
        for name in (*side.incoming, *side.logs):
            with pair.context.plan.isolating(pair.item) as attempt:
                if name in side.logs:
                    self._extend(name, side.logs[name])
                else:
                    self._write_file(name)
            side.complete &= not attempt.failure
        if TRANSCRIPT not in pair.stamps:
            pair.placement.make_stand_in(pair.placement.place)
        self._extend(TRANSCRIPT, pair.gap)
        if self._is_open:
            behind.arrived()
        adopt(pair, side)

    def _note_unseen_turns(self) -> None:
        """A client may have loaded the file without them. That goes for own turns that the file had lost, too."""
        pair, ledger = self._pair, self._pair.context.ledger
        Handovers(pair.machine).begin(pair.id, pair.summary.head)
        if self._is_open or pair.base.own_head == pair.summary.head:
            pair.base.own_head = ""
            _note_pull(pair)
            ledger.keep(pair.id)
            ledger.save()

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

    def _extend(self, name: str, gap: Gap) -> None:
        if not gap.has_missing:
            return
        pair, local = self._pair, gap.local

        def unpack(segment: Segment) -> bytes:
            return pair.translator.unpack(name, segment)

        content: Iterable[bytes]
        if gap.has_holes:
            segments = map(gap.stored.read, gap.stored.parts_after(0))
            content = in_vault_order(local, segments, unpack, with_own=True)
        else:
            content = map(unpack, gap.missing())
        if name == TRANSCRIPT and gap.interleaved:
            content = itertools.chain(content, self._closing_lines(gap))
        if gap.has_holes or local.stamp == files.ABSENT:
            pair.keep_copy(name, expires=True)
            stamp = files.write(local.path, content, expect=local.stamp, modified=self._modified)
        else:
            torn = local.size and local.read(local.size - 1, local.size) != b"\n"
            content = itertools.chain([b"\n"] if torn else [], content)
            stamp = self._append(name, gap, content)
        pair.stamps[name] = stamp
        if name == TRANSCRIPT:
            _note_pull(pair)
            pair.note_arrival(0 if gap.has_holes else local.size, stamp[0])
        if not gap.has_unsent:
            pair.base.marks[name] = mark_at(pair.log(name), stamp[0], gap.stored)
        elif gap.has_holes:
            pair.base.marks.pop(name, None)

    def _append(self, name: str, gap: Gap, content: Iterable[bytes]) -> files.Stamp:
        """A kill can cut an append short, but not a replacement."""
        path, expect = gap.local.path, gap.local.stamp
        if name == TRANSCRIPT and not self._is_open and lineage.has_detour(gap, self._pair.summary.head):
            whole = itertools.chain(files.blocks(path), content)
            return files.write(path, whole, expect=expect, modified=self._modified)
        return files.append(path, content, expect=expect, modified=self._modified, shared=self._is_open)

    def _closing_lines(self, gap: Gap) -> list[bytes]:
        pair, ending = self._pair, lineage.Ending()
        if not gap.has_holes:
            for record in gap.missing_records():
                ending.see(record)
        head = pair.summary.head
        if gap.first_own_turn:
            for line in gap.unsent():
                head = records.uuid(line.record) if records.is_turn(line.record) else head
        return ending.lines(pair.id, head, lineage.chosen_title(gap, pair.summary, pair.base.title))


def _note_pull(pair: Pair) -> None:
    pair.base.pulled_at, pair.base.pulled_size = pair.machine.now(), pair.stamps[TRANSCRIPT][0]
    if pair.summary.head != pair.base.own_head:
        pair.base.pulled_head = pair.summary.head


def adopt(pair: Pair, side: SideFiles) -> None:
    """Remember where the two sides agree, now that nothing is missing here."""
    base = pair.base
    base.file_as(pair.stored.id)
    for name, gap in {TRANSCRIPT: pair.gap, **side.logs}.items():
        if not gap.has_missing and not gap.has_unsent and (gap.parts or gap.end > gap.start):
            base.marks[name] = mark_at(gap.local, gap.end, gap.stored)
            if name == TRANSCRIPT and gap.parts:
                _note_pull(pair)
    for name in side.equal:
        base.versions[name] = pair.stamps[name], pair.stored.version(pair.stored_name(name))
    if not pair.diverged:
        base.misplaced = False
        base.head, base.plans = pair.summary.head, list(dict.fromkeys(base.plans + pair.summary.plans))
        if not pair.gap.has_unsent:
            base.title = pair.summary.custom_title
    if pair.placement.moved_here:
        pair.context.ledger.keep(pair.id)
    else:
        pair.remember(settled=side.complete and not pair.gap.has_unsent and not side.to_send)
