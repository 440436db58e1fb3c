"""After a divergence, the local files change places: this side takes its own id, and the vault's side the old one."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from functools import partial

from ccsync.claude import markers, records
from ccsync.claude.folder import TRANSCRIPT, is_log
from ccsync.claude.transcript import Transcript
from ccsync.kinds.sessions import closing, fork_notice, prompts, side_files
from ccsync.kinds.sessions.pair import KIND, Pair
from ccsync.kinds.sessions.receive import in_vault_order
from ccsync.kinds.sessions.relocate import carried
from ccsync.kinds.sessions.send import batches, inherited_parts
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.kinds.sessions.summary import Summary
from ccsync.kinds.sessions.translator import Translator, fork_plan
from ccsync.local.open_session import Pull
from ccsync.rules import paths
from ccsync.support import files
from ccsync.support.errors import ChangedMeanwhile
from ccsync.support.notices import NEWS, Item


def drop_side(pair: Pair) -> None:
    """This side was forgotten while it was open. Turns that it never sent are kept in the backups."""
    is_forgotten_here = pair.stored.id in pair.context.privacy.forgotten
    unsent = not is_forgotten_here and pair.base.last_turn != records.uuid(pair.local.last_turn())
    _give_id_back(pair, write_own_side=False, is_only_copy=unsent)
    if not unsent:
        for saved in next(iter(pair.context.backups.pulls()), ()):
            if saved.about["item"] == pair.id:
                saved.discard()


def split(pair: Pair, *, copies: bool) -> None:
    """Unless it `copies` this side first, the fork has a file here already."""
    text = fork_notice.of_own_side(pair)
    parent = _give_id_back(pair, write_own_side=copies)
    pair.context.ledger.waiting.add(pair.stored.id)
    if parent.exists:
        pair.context.plan.tell(NEWS, Item(KIND, pair.id), text)


def _give_id_back(pair: Pair, *, write_own_side: bool, is_only_copy: bool = False) -> StoredSession:
    """No transcript is ever seen beside the other side's files. After a kill, the next pull brings the old id back."""
    if pair.is_open(look_again=True):
        raise ChangedMeanwhile(pair.local.path)
    if write_own_side:
        _write_own_side(pair)
    parent = StoredSession(pair.context.vault, pair.id)
    theirs = [name for name in parent.side_names() if paths.is_safe(pair.machine.os, name) and parent.may_hold(name)]
    aside = pair.keep_copy(TRANSCRIPT, expires=not is_only_copy)
    placed, has_arrived = pair.placed_marker(pair.id), pair.base.has_arrived
    pair.context.drop_session(pair.id)
    files.remove(pair.local.path, expect=pair.local.stamp)
    for name in sorted({*pair.stamps, *theirs} - {TRANSCRIPT}):
        _become_parents(pair, parent, name, pair.log(name), pair.stamps.get(name, files.ABSENT), is_only_copy)
    # A client that is starting just now has read the old file, and its turn must not hide the other side.
    fence = markers.fence_line(pair.id, parent.summary.head, fence_id := markers.new_fence_id())
    old = Transcript(aside, pair.local.stamp)
    _become_parents(pair, parent, TRANSCRIPT, old, files.ABSENT, is_only_copy, [*placed, fence])
    prompts.hand_over(pair.machine.claude.root, pair.id, pair.stored.id, old, pair.local.path)
    if parent.exists:
        pair.context.bases.of(pair.id).last_pull = Pull(fence_id, parent.summary.head, pair.machine.now())
        pair.context.bases.keep(pair.id)
        pair.note_arrival(0, files.stamp(pair.local.path)[0])
    if has_arrived:
        pair.context.bases.of(pair.stored.id).has_arrived = True
        pair.context.bases.keep(pair.stored.id)
    return parent


def _write_own_side(pair: Pair) -> None:
    fork, claude = pair.stored.id, pair.machine.claude
    plans = [fork_plan(plan, fork) for plan in {*pair.summary.plans, *pair.base.plans}]
    translator = Translator(pair.context, pair.placement.place, pair.slug, fork, plans)
    for name in pair.side_names():
        path = claude.path(pair.slug, fork, pair.stored_name(name))
        files.write(path, carried(pair, name, translator), modified=pair.stamps[name][1] / 1e9)
    gap = pair.nearest_gap
    # Turns that the side has had elsewhere are left to the next pull, which brings their files first.
    parts = gap.stored.parts_after(0) if gap is pair.gap and not gap.missing_turns else inherited_parts(gap)
    own = Summary({})
    for line in pair.local.lines():
        own.note(line.record, pair.machine.id)
    title = closing.chosen_title(gap, pair.summary, pair.base.title) or pair.summary.title
    if not pair.stored.exists:
        title = closing.fork_title(title, pair.machine.id)
    head = own.head if gap.first_own_turn or gap.missing_turns else pair.summary.head
    segments = map(gap.stored.read, parts)
    # If the vault has it all, what is only here are the closing lines of earlier pulls, which must not come last.
    has_more = gap.has_unsent or bool(gap.missing_turns)
    lines = in_vault_order(pair.local, segments, partial(pair.translator.unpack, TRANSCRIPT), with_own=has_more)
    content = (translator.carry(TRANSCRIPT, b"".join(batch), pair.translator) for batch in batches(lines))
    ending = [records.title_line(fork, title), records.pointer_line(fork, head)] if has_more else []
    ending += pair.placed_marker(fork)
    path = claude.path(pair.slug, fork, TRANSCRIPT)
    files.write(path, itertools.chain(content, ending), expect=files.ABSENT, modified=pair.local.stamp[1] / 1e9)


def _become_parents(
    pair: Pair,
    parent: StoredSession,
    name: str,
    own: Transcript,
    stamp: files.Stamp,
    is_only_copy: bool,
    last_lines: Iterable[bytes] = (),
) -> None:
    log = parent.log(name)
    translator = Translator(pair.context, pair.placement.place, pair.slug, pair.id, parent.summary.plans)
    unpack = partial(translator.unpack, name)
    content: Iterable[bytes] | None = None
    if is_log(name) and (parts := log.parts_after(0)):
        content = itertools.chain(in_vault_order(own, map(log.read, parts), unpack, with_own=False), last_lines)
    elif name in parent.files:
        if stamp != files.ABSENT and side_files.matches(pair, name, parent, name):
            return
        content = map(unpack, parent.chunks(name))
    pair.keep_copy(name, expires=not is_only_copy)
    if content is None:
        files.remove(pair.path(name), expect=stamp)
    else:
        files.write(pair.path(name), content, expect=stamp, modified=min(pair.machine.now(), parent.summary.modified))
