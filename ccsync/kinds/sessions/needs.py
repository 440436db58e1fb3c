"""What one session needs: to be sent, received, moved, split, deleted or left alone."""

from __future__ import annotations

from functools import partial

from ccsync.claude import records, slugs
from ccsync.claude.folder import TRANSCRIPT
from ccsync.kinds.context import Context
from ccsync.kinds.plan import Effect, Receive, Send, Use
from ccsync.kinds.sessions import duplicates, fork_notice, leaving, relocate, scoping, secrets, split, stored
from ccsync.kinds.sessions.forgetting import Forgetting
from ccsync.kinds.sessions.ignoring import Ignoring, why_it_stays
from ccsync.kinds.sessions.inventory import Inventory
from ccsync.kinds.sessions.pair import KIND, Pair
from ccsync.kinds.sessions.receive import Receiver, adopt
from ccsync.kinds.sessions.send import Sender
from ccsync.kinds.sessions.side_files import SideFiles
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.local.behind import Alert
from ccsync.local.ledger import DROPPED, IGNORED, Settled, signature
from ccsync.projects.projects import Place
from ccsync.support.errors import Excluded
from ccsync.support.notices import NEWS, WAITING, Item
from ccsync.support.text import Text, listed
from ccsync.vault.store import Damaged

_DAY = 86400


class Needs:
    def __init__(self, context: Context, local: Inventory, forgetting: Forgetting) -> None:
        self._context, self._selection, self._local, self._copies = context, context.selection, local, local.copies
        self._machine, self._ledger, self._plan = context.machine, context.ledger, context.plan
        self._retention = self._machine.claude.retention_days()
        self._ignoring, self._forgetting = Ignoring(context, self._copies), forgetting
        self._sent_to: set[str] = set()
        self.claimed: set[str] = set()
        """Vault sessions that are here under another id, as the open side of a divergence."""

    def local(self, session: str) -> None:
        forgotten = self._forgetting.covers(session)
        if (
            forgotten
            and not self._goes_on_as_another(session)
            and not self._context.privacy.sessions.get(session, {}).get("kept")
        ):
            if not self._context.privacy.fault:
                self._forgetting.plan_erasing(session)
            return
        if self._ignoring.covers(session) or session in self._forgetting.held_back:
            settled = self._ledger.settled.get(session)
            if (place := self._ignoring.touched.get(session)) and not (settled and settled.project == IGNORED):
                self._plan.tell(NEWS, Item(KIND, session), why_it_stays(place))
            raise Excluded
        is_for_here, settled = scoping.is_for_here(self._context, session), self._ledger.settled.get(session)
        if not is_for_here and (foreign := scoping.foreign_on_its_way(self._context, session)):
            text = Text(
                "It has been in {names}, which this machine does not have, and so does not sync here.",
                names=listed(foreign),
            )
            self._plan.tell(NEWS, Item(KIND, session), text)
        if not is_for_here and not (settled and settled.project != IGNORED and self._machine.config.is_on("sessions")):
            raise Excluded
        copy = duplicates.choose(self._context, self._copies[session])
        plans = [*self._ledger.base(session).plans, *StoredSession(self._context.vault, session).summary.plans]
        pair = Pair(self._context, session, copy.slug, self._local.stamps(copy, plans))
        if not is_for_here:
            if len(self._copies[session]) > 1 or not leaving.plan(pair):
                raise Excluded
            return
        if not pair.summary.project and not pair.gap.first_own_turn:
            if pair.local.size and not pair.gap.has_unsent and not pair.is_open():
                text = Text("{path} holds no readable record, so there is nothing to send.", path=pair.local.path)
                self._plan.tell(NEWS, pair.item, text)
            self._ledger.settle(session, Settled(signature(copy.slug, pair.stamps), "", []))
            return
        if not pair.stored.exists and self._was_dropped(pair):
            self._ledger.settle(session, Settled(signature(copy.slug, pair.stamps), DROPPED, pair.base.plans))
            return
        if forgotten and not pair.diverged:
            self._forgetting.plan_erasing(session)
            return
        if pair.base.moving_from:
            self._plan.remember.append(lambda: relocate.clear_old_place(pair))
        if pair.diverged:
            self.claimed.add(pair.stored.id)
            self._ledger.waiting.add(pair.stored.id)
        elsewhere = None if pair.placement.known_place else pair.placement.launch_directory
        self._context.projects.admit(
            pair.placement.place.key, pair.projects.directory(pair.placement.place), *filter(None, [elsewhere])
        )
        if not self._in_scope(pair.placement.place.key):
            return
        if pair.diverged and self._forgetting.covers(pair.stored.id):
            self._plan_dropping_side(pair)
            return
        side = SideFiles(pair, restoring=self._selection.restore)
        side.complete &= len(self._copies[session]) == 1
        sending = pair.gap.has_unsent or pair.placement.moved_here or side.to_send
        if sending:
            self._plan_send(pair, side)
        if pair.partial:
            self._plan.more_to_send = True
        elif not self._plan_arrival(pair, side) and not sending:
            adopt(pair, side)

    def _was_dropped(self, pair: Pair) -> bool:
        """Whether it left the vault for its age, and has had no turn since."""
        mark = self._context.vault.json(stored.dropped_path(pair.id))
        if not mark or pair.diverged or self._forgetting.covers(pair.id):
            return False
        last = pair.local.last_turn()
        if pair.base.head:
            return records.uuid(last) in (mark.get("uuid"), pair.base.head)
        return records.uuid(last) == mark.get("uuid") or records.text(last, "timestamp") < records.text(mark, "time")

    def _goes_on_as_another(self, session: str) -> bool:
        """An open side that has diverged keeps its parent's file name, but is not forgotten with it."""
        return self._ledger.base(session).filed_as != session

    def _plan_dropping_side(self, pair: Pair) -> None:
        if pair.is_open():
            self._plan.tell(WAITING, pair.item, Text("It is forgotten, and is deleted here when it closes."))
        else:
            self._plan.receives.append(
                Receive(
                    pair.item,
                    Text("forgotten, so deleted here"),
                    partial(split.drop_side, pair),
                    Effect.MOVES,
                    deletes=True,
                )
            )

    def _in_scope(self, key: str) -> bool:
        canonical = self._context.projects.canonical
        return not self._selection.project or canonical(self._selection.project) == canonical(key)

    def _plan_send(self, pair: Pair, side: SideFiles) -> None:
        if pair.stored.id in self._sent_to:
            self._plan.more_to_send = True
            return
        self._sent_to.add(pair.stored.id)
        secrets.learn(pair, side)
        last = pair.local.last_turn() if pair.gap.first_own_turn else {}
        # After a rollback, a turn that was pulled is sent again from here, but was not written in this checkout.
        turn = "" if records.uuid(last) == pair.base.pulled_head else records.uuid(last)
        written = pair.local.stamp[1] / 1e9 if turn else 0
        unsent = [(gap.local, gap.start) for gap in (pair.gap, *side.logs.values()) if gap.has_unsent]
        directory = pair.projects.directory(pair.placement.place)
        self._plan.uses.append(
            Use(pair.stored.id, pair.id, directory, turn, written, pair.footprint.written, unsent, last)
        )
        if pair.diverged:
            what = Text("this machine's side, as {fork}", fork=pair.stored.id)
        elif not pair.stored.exists:
            origin = pair.placement.origin
            what = (
                Text("new session, copied here from {path}", path=origin.directory) if origin else Text("new session")
            )
        else:
            what = Text("new turns") if pair.gap.first_own_turn else Text("small changes")
        self._plan.sends.append(Send(pair.item, what, Sender(pair, side).write))

    def _plan_arrival(self, pair: Pair, side: SideFiles) -> bool:
        """Returns whether the local files are to change, now or once the session closes."""
        place = pair.placement.must_move
        if not (pair.diverged or place or pair.gap.has_missing or side.to_receive):
            return False
        if pair.is_open() and not pair.can_catch_up:
            self._explain_wait(pair)
        elif pair.diverged:
            copies = self._copies.get(pair.stored.id)
            existing = self._machine.claude.path(copies[0].slug, pair.stored.id, TRANSCRIPT) if copies else None
            if split.is_safe(pair, existing):
                what = Text("continued on two machines: this side becomes {fork}", fork=pair.stored.id)
                self._plan.receives.append(Receive(pair.item, what, lambda: split.split(pair, existing), Effect.MOVES))
        elif place:
            what = Text("moves to {folder}", folder=pair.projects.directory(place))
            self._plan.receives.append(Receive(pair.item, what, lambda: relocate.move(pair, place), Effect.MOVES))
        else:
            turns = pair.summary.head != pair.base.head and pair.gap.has_missing
            what = Text("new turns from {machine}", machine=pair.summary.machine) if turns else Text("small changes")
            receiver = Receiver(pair, side, fresh=self._selection.restore)
            # A split that a kill interrupted may be waiting for this file to have its turns.
            effect = Effect.REPLANS if pair.summary.parent in self._copies and self._is_claimed(pair) else Effect.ADDS
            self._plan.receives.append(Receive(pair.item, what, receiver.apply, effect))
        return True

    def _is_claimed(self, pair: Pair) -> bool:
        return pair.id in self.claimed or self._ledger.base(pair.summary.parent).filed_as == pair.id

    def _explain_wait(self, pair: Pair) -> None:
        if pair.diverged:
            text = Text("{notice} Close it here first.", notice=fork_notice.of_own_side(pair))
            self._plan.alerts[pair.id] = Alert(Text("ccsync: {error}", error=text), holds=False)
        elif count := pair.gap.missing_turns:
            text = Text(
                "It is open here, and {machine} has {count} newer {count:turn|turns}. They arrive when it closes.",
                machine=pair.summary.machine,
                count=count,
            )
            warning = Text(
                "ccsync: {machine} has {count} newer {count:turn|turns} of this conversation. "
                "To go on from there, clear the input line, type /exit and run `ccsync resume {id}`",
                machine=pair.summary.machine,
                count=count,
                id=pair.id,
            )
            self._plan.alerts[pair.id] = Alert(warning, holds=True)
        elif pair.placement.must_move:
            text = Text("It is open, and moves to its project's folder when it closes.")
        else:
            return
        self._plan.tell(WAITING, pair.item, text)

    def absent(self, session: str) -> None:
        """A session that was swept or deleted here comes back only with a new turn, or on request."""
        projects, kept = self._context.projects, StoredSession(self._context.vault, session)
        if not scoping.is_for_here(self._context, session):
            self._ledger.settle(session, None)
            return
        summary = kept.summary
        if kept.exists and not self._in_scope(summary.project):
            return
        expired = self._machine.now() - summary.modified > self._retention * _DAY
        unwanted = (expired or self._ledger.base(session).head == summary.head) and not self._selection.restore
        withheld = self._ignoring.covers(session, summary.first_uuid) or self._forgetting.covers(session)
        if not kept.exists or unwanted or withheld or not projects.allows(summary.project):
            self._ledger.settle(session, None)
        elif session not in self._context.open_sessions:
            slug = slugs.of(projects.directory(Place(summary.project, projects.root(summary.project), summary.folder)))
            pair = Pair(self._context, session, slug, self._machine.claude.side_files(slug, session, summary.plans))
            if not pair.gap.has_missing:
                raise Damaged(kept.path, Text("it has no transcript"))
            receiver = Receiver(pair, SideFiles(pair), fresh=self._selection.restore)
            what = Text("new session from {machine}", machine=summary.machine)
            reads = [part.entry.oid for part in pair.gap.parts]
            self._plan.receives.append(
                Receive(pair.item, what, partial(self._arrive, pair, receiver), Effect.ADDS, reads)
            )

    def _arrive(self, pair: Pair, receiver: Receiver) -> None:
        receiver.apply()
        parent = (
            StoredSession(self._context.vault, pair.summary.parent) if pair.summary.parent in self._copies else None
        )
        if parent and parent.exists and pair.summary.machine != self._machine.id and not self._selection.restore:
            self._plan.tell(NEWS, Item(KIND, pair.id), fork_notice.of_arriving_side(pair))
