"""Putting what the vault lacks of one session into a commit."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from ccsync.claude import records, touches
from ccsync.claude.branch import Branch
from ccsync.claude.folder import PLANS, TITLE_FILE, TRANSCRIPT
from ccsync.kinds.plan import Published
from ccsync.kinds.sessions import carried_title, closing, side_files, stored
from ccsync.kinds.sessions.gap import Gap, mark_at
from ccsync.kinds.sessions.pair import Pair
from ccsync.kinds.sessions.side_files import SideFiles
from ccsync.kinds.sessions.stored import Part, StoredSession
from ccsync.kinds.sessions.summary import PROMPT, Summary
from ccsync.kinds.sessions.translator import HoldsSecret, fork_plan, is_json, is_text
from ccsync.local.open_session import Pull
from ccsync.privacy.masking.masks import Masker
from ccsync.privacy.policy import Outbox
from ccsync.support import files
from ccsync.support.files import Json
from ccsync.support.notices import NEWS
from ccsync.support.text import Text, listed
from ccsync.vault.store import Snapshot


def inherited_parts(gap: Gap) -> list[Part]:
    """The parent's parts that a diverged side builds on: up to the last with a turn that it has or follows.

    What it has in or behind a part with the other side's turns is sent again, so that it gets none of those.
    """
    turns, others, parents = set[str](), {""}, set[str]()
    for line in gap.local.lines(gap.start):
        parents.add(records.parent(line.record))
        (turns if records.is_turn(line.record) else others).add(records.uuid(line.record))
    theirs = [(part.first, records.uuid(record), records.is_turn(record)) for part, record in gap.vault_records()]
    foreign = min((first for first, uuid, is_turn in theirs if is_turn and uuid not in turns), default=math.inf)
    lacking = parents - turns - others
    needed = [first for first, uuid, _ in theirs if uuid in lacking or (uuid in turns and first < foreign)]
    last = max(needed, default=gap.mark.part if gap.mark else 0)
    return [part for part in gap.stored.parts_after(0) if part.first <= last]


class SessionSender:
    def __init__(self, pair: Pair, side: SideFiles, *, is_to_change: bool) -> None:
        """If the local file `is_to_change`, the send does not settle it."""
        self._pair, self._side, self._is_to_change = pair, side, is_to_change
        self._summary = Summary(pair.summary.encode())
        self._ending = closing.Ending()
        self._has_added_lines = False
        self._sent_logs: dict[str, Gap] = {}
        self._sent_files: list[str] = []
        self._withheld: list[str] = []
        self._plans = list(pair.base.plans)

    def write(self, draft: Outbox) -> Published:
        pair, summary = self._pair, self._summary
        pair.translator.masked = 0
        if not pair.stored.exists and pair.context.vault.entry(stored.dropped_path(pair.stored.id)):
            draft.remove(stored.dropped_path(pair.stored.id))
        if not pair.stored.exists or pair.placement.moved_here:
            summary.project, summary.folder, summary.launched_on = (
                pair.placement.place.key,
                pair.placement.place.folder,
                pair.machine.id,
            )
        if self._private_title and TITLE_FILE not in summary.withheld:
            summary.withheld = [*summary.withheld, TITLE_FILE]
        if pair.parent:
            self._begin_fork(draft, *pair.parent)
        elif pair.gap.has_unsent or pair.placement.moved_here:
            last = pair.gap.stored.last_part()
            self._add_lines(draft, TRANSCRIPT, last.last if last else 0, self._transcript_lines(pair.gap))
        if pair.gap.first_own_turn:
            summary.modified = pair.local.stamp[1] // 1000 / 1e6
        self._add_side_files(draft)
        if pair.diverged:
            summary.plans = list(dict.fromkeys(fork_plan(plan, pair.stored.id) for plan in summary.plans))
        summary.mask(pair.context.masker)
        draft.put_masked(f"{pair.stored.path}/{stored.SUMMARY}", files.encode_json(summary.encode()))
        passed = [*pair.placement.met, pair.summary.project, *(pair.parent[0].passed if pair.parent else ())]
        pair.stored.put_label(draft, summary.project, passed)
        return self._published

    def _begin_fork(self, draft: Outbox, parent: StoredSession, gap: Gap) -> None:
        pair, summary = self._pair, self._summary
        parts = inherited_parts(gap)
        for part in parts:
            draft.link(f"{pair.gap.stored.path}/{stored.part_name(part.first, part.last)}", part.entry)
        last = parts[-1] if parts else None
        fork = gap.against([part for part in gap.parts if last and part.first <= last.first])
        left_out = sum(records.is_turn(record) for part, record in gap.vault_records() if part not in fork.parts)
        summary.parent, summary.turns = parent.id, max(0, summary.turns - left_out)
        self._add_lines(draft, TRANSCRIPT, last.last if last else 0, self._transcript_lines(fork, forking=True))
        summary.size = pair.local.size

    def _transcript_lines(self, gap: Gap, *, forking: bool = False) -> Iterator[bytes]:
        pair, summary = self._pair, self._summary
        is_joined = pair.diverged or gap.interleaved
        branch: Branch | None = None
        newest: Json = {}
        last_move = ""
        for line in (carried_title.without(self._private_title, each) for each in gap.unsent()):
            record, branch = line.record, branch or closing.as_the_vault_may_have_it(gap.local, line.offset)
            branch.see(record)
            self._ending.see(record)
            newest = record if summary.note(record, pair.machine.id) else newest
            last_move = records.text(record, "relocatedCwd") or last_move
            yield line.data
        pair.context.own_record.saw_client(summary.time, records.text(newest, "version"))
        if summary.title_source == PROMPT and summary.title != pair.summary.title:
            summary.title = self._without_folders(summary.title)
        title = closing.chosen_title(gap, summary, pair.base.title) if is_joined else self._ending.title
        if title and not carried_title.gives_away(self._private_title, title):
            summary.rename(title)
        if forking:
            summary.rename(closing.fork_title(summary.title, pair.machine.id))
        added = []
        if pair.placement.moved_here and not pair.lies_in(last_move):
            added.append(records.relocation_line(pair.id, pair.projects.directory(pair.placement.place)))
        if is_joined or (branch and self._would_hide_newest_turn(gap, branch)):
            added += self._ending.lines(pair.id, summary.head, summary.custom_title)
        self._has_added_lines = bool(added)
        yield from added

    def _would_hide_newest_turn(self, gap: Gap, in_vault: Branch) -> bool:
        """That is so after a stale client's lines, and after a rewind whose pointer the client has yet to write."""
        newest = self._summary.head
        if not newest or in_vault.shows(newest):
            return False
        # If a client that had the turn has pointed away from it, the user has rewound, and that stands.
        may_be_meant = self._ending.has_pointer_after_last_turn and not self._pair.open_fence
        return not may_be_meant or closing.from_last_turn(gap.local, gap.end).shows(newest)

    def _without_folders(self, title: str) -> str:
        """A title is shown as it stands on every machine, so a project's folder becomes its key."""
        tokenized = self._pair.context.vocabulary.pack_prose(title.encode("utf-8", "replace")).decode()
        plain = re.sub(r"\{\{(?:(?:P|SLUG):([^{}]*)|HOME)\}\}", lambda token: token[1] or "~", tokenized)
        return plain.replace("{{CLAUDE}}", "~/.claude").replace("{{!", "{{")

    def _add_lines(self, draft: Outbox, name: str, length: int, lines: Iterable[bytes]) -> None:
        pair = self._pair
        folder = stored.log_path(pair.stored.id, name)
        for batch in batches(lines):
            data = b"".join(batch)
            segment = pair.translator.pack(name, self._without_what_stays(data))
            draft.put_masked(f"{folder}/{stored.part_name(length + 1, length + len(batch))}", segment.encode())
            length += len(batch)
            self._summary.size += len(data) if name == TRANSCRIPT else 0

    def _without_what_stays(self, data: bytes) -> bytes:
        footprint = self._pair.footprint
        data = touches.without_files(data, footprint.stays) if footprint.staying else data
        return self._local_memory.mask(data, in_json=True)[0] if footprint.memories else data

    @cached_property
    def _private_title(self) -> str:
        return carried_title.private_title(self._pair)

    @cached_property
    def _local_memory(self) -> Masker:
        return self._pair.footprint.local_facts().masker()

    def _add_side_files(self, draft: Outbox) -> None:
        pair, plan = self._pair, self._pair.context.plan
        outgoing = [name for name in self._side.outgoing if name not in self._summary.withheld]
        # Plans are named by the transcript, so a new one shows only now.
        for plan_name in self._summary.plans:
            name = f"{PLANS}/{plan_name}.md"
            unseen = plan_name not in (*pair.summary.plans, *self._plans) and name not in pair.stamps
            if unseen and (stamp := files.stamp(pair.path(name))) != files.ABSENT:
                pair.stamps[name] = stamp
                outgoing.append(name)
        self._plans = list(dict.fromkeys(self._plans + self._summary.plans))
        for name, gap in self._side.logs.items():
            with plan.isolating(pair.item), draft.all_or_nothing():
                last = gap.stored.last_part()
                self._add_lines(draft, name, last.last if last else 0, (line.data for line in gap.unsent()))
                self._sent_logs[name] = gap
        for name in outgoing:
            with plan.isolating(pair.item):
                try:
                    with draft.all_or_nothing():
                        self._add_file(draft, name)
                except HoldsSecret:
                    self._withheld.append(name)
                self._sent_files.append(name)
        self._side.complete &= len(self._sent_files) + len(self._sent_logs) == len(outgoing) + len(self._side.logs)

    def _add_file(self, draft: Outbox, name: str) -> None:
        pair, stored_name = self._pair, self._pair.stored_name(name)
        for number in range(len(pair.stored.files.get(stored_name, ()))):
            draft.remove(stored.chunk_path(pair.stored.id, stored_name, number))
        for number, chunk in enumerate(side_files.chunks(pair, name)):
            data = self._local_memory.mask(chunk, in_json=is_json(name))[0] if is_text(name) else chunk
            draft.put_masked(
                stored.chunk_path(pair.stored.id, stored_name, number), pair.translator.pack(name, data).encode()
            )

    def _published(self, vault: Snapshot) -> None:
        pair, base = self._pair, self._pair.base
        now = StoredSession(vault, pair.stored.id)
        base.file_as(now.id)
        base.plans = self._plans
        # The lines that were added to the vault's log alone are still to be pulled.
        level = not (pair.gap.has_missing or pair.diverged or self._has_added_lines)
        if level:
            pair.findings.marks[TRANSCRIPT] = mark_at(pair.local, pair.gap.end, now.log(), pair.open_fence)
        if level or pair.diverged:
            base.title = self._ending.title or base.title
        if pair.gap.first_own_turn:
            base.last_turn = self._summary.head
            base.last_pull = base.last_pull if pair.open_fence else Pull()
        base.has_arrived |= bool(pair.open_fence)
        for name, gap in self._sent_logs.items():
            if not gap.has_missing:
                pair.findings.marks[name] = mark_at(gap.local, gap.end, now.log(name))
        for name in self._sent_files + self._side.equal:
            base.versions[name] = pair.stamps[name], now.version(pair.stored_name(name))
        pair.remember(settled=level and self._side.complete and not self._side.to_receive and not self._is_to_change)
        self._tell()

    def _tell(self) -> None:
        pair, plan = self._pair, self._pair.context.plan
        plan.masked += pair.translator.masked
        if self._withheld:
            text = Text(
                "These files hold a secret and must not be changed, so they stay on this machine: {names}.",
                names=listed(self._withheld),
            )
            plan.tell(NEWS, pair.item, text)
        for gap in (pair.gap, *self._sent_logs.values()):
            if count := len(gap.local.junk):
                text = Text(
                    "{path} has {count} damaged {count:line|lines}. All good records were sent.",
                    path=gap.local.path,
                    count=count,
                )
                plan.tell(NEWS, pair.item, text)


def batches(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for line in lines:
        batch.append(line)
        size += len(line)
        if size >= files.BLOCK:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
