"""Prompts from other machines, for the up arrow. They are read from the transcripts that a pull has just written."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterator

from ccsync.claude import conversation, history, records
from ccsync.claude.transcript import Transcript
from ccsync.kinds.context import Context
from ccsync.kinds.plan import PulledLines
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.files import Json
from ccsync.support.notices import Item

_PER_PROJECT = 100
"""As many as the up arrow reaches."""
_LONGEST = 10_000


def recall(context: Context) -> None:
    arrivals, context.plan.arrivals = context.plan.arrivals, []
    entries: list[Json] = []
    counts: Counter[str] = Counter()
    with context.plan.isolating(Item("file", "history.jsonl")):
        for arrival in sorted(arrivals, key=lambda each: -files.stamp(each.path)[1]):
            for _, entry in zip(range(_PER_PROJECT - counts[arrival.directory]), _newest_first(arrival)):
                counts[arrival.directory] += 1
                entries.append(entry)
        whole = {each.session for each in arrivals if not each.start}
        history.add(context.machine.claude.root, reversed(entries), maybe_typed_here=whole)


def hand_over(root: str, session: str, fork: str, own_side: Transcript, other_side: str) -> None:
    """The prompts that only this side has are its fork's now, and are forgotten with that."""
    with contextlib.suppress(ItemFailure, OSError):
        shared = Transcript(other_side, files.stamp(other_side)).uuids()
        own = {
            conversation.as_typed(line.record) for line in own_side.lines() if records.uuid(line.record) not in shared
        }
        history.amend(root, session, {"sessionId": fork}, lambda entry: history.is_one_of(entry, own))


def _newest_first(arrival: PulledLines) -> Iterator[Json]:

    transcript = Transcript(arrival.path, files.stamp(arrival.path))
    for line in transcript.lines_before(min(arrival.end, transcript.size)):
        record = line.record
        if line.offset < arrival.start:
            return
        is_script = records.text(record, "entrypoint").startswith("sdk-")
        if not is_script and 0 < len(prompt := conversation.as_typed(record)) <= _LONGEST and records.moment(record):
            yield history.entry(prompt, round(records.moment(record) * 1000), arrival.directory, arrival.session)
