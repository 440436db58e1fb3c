"""Asks `decide.py` about a session, and puts each of its steps into the plan as a send, a receive or a notice."""

from __future__ import annotations

from functools import partial

from ccsync.claude import records
from ccsync.kinds.context import Context
from ccsync.kinds.plan import ActiveSession, Effect, Receive, Send
from ccsync.kinds.sessions import fork_notice, relocate, secrets, split
from ccsync.kinds.sessions.decide import Action, Circumstances, decide
from ccsync.kinds.sessions.outline import LocalOutline
from ccsync.kinds.sessions.pair import KIND, Pair
from ccsync.kinds.sessions.receive import Receiver, adopt
from ccsync.kinds.sessions.relatives import Copies
from ccsync.kinds.sessions.send import SessionSender
from ccsync.kinds.sessions.side_files import SideFiles
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.local.open_session import Alert
from ccsync.support.notices import NEWS, WAITING, Item
from ccsync.support.text import Text
from ccsync.vault.store import Damaged


class CarryingOut:
    def __init__(self, context: Context, copies: Copies) -> None:
        self._context, self._copies, self._plan = context, copies, context.plan
        self._restoring = context.selection.restore
        self._sent_to: set[str] = set()
        self.awaited: set[str] = set()
        """The sessions whose files a split is waiting for."""

    def local(self, pair: Pair) -> None:
        if pair.base.moving_from:
            self._plan.remember.append(partial(relocate.clear_old_place, pair))
        side = SideFiles(pair, restoring=self._restoring)
        side.complete &= len(self._copies[pair.id]) == 1
        here = Circumstances(
            pair.openness(),
            self._turns_in,
            has_unsent_details=pair.gap.has_unsent or side.to_send,
            lacks_details=pair.gap.has_missing or side.to_receive,
            has_better_folder=pair.placement.has_better_folder,
        )
        steps = decide(pair.file, pair.vault_log, here)
        actions = [step.action for step in steps]
        for action, session, until in steps:
            if action in (Action.SEND, Action.FORK):
                self._send(pair, side, is_to_change=len(steps) > 1)
                self._plan.more_to_send |= bool(until)
            elif action in (Action.APPEND, Action.REBUILD):
                self._receive(pair, side, rebuilds=action is Action.REBUILD)
            elif action is Action.MOVE:
                self._move(pair)
            elif action is Action.GIVE_BACK:
                what = Text("continued on two machines: this side becomes {fork}", fork=pair.stored.id)
                apply = partial(split.split, pair, copies=Action.COPY in actions)
                self._plan.receives.append(Receive(pair.item, what, apply, Effect.MOVES))
            elif action is Action.FETCH:
                self.awaited.add(session)
            elif action is Action.WAIT:
                self._explain_wait(pair)
        if not steps:
            adopt(pair, side)

    def _turns_in(self, session: str) -> set[str] | None:
        if session not in self._copies:
            return None
        transcript = self._context.machine.claude.transcript(self._copies[session][0])
        outline = LocalOutline(transcript, lambda _: False, {})
        outline.read(transcript.lines())
        return set(outline.offsets)

    def _send(self, pair: Pair, side: SideFiles, *, is_to_change: bool) -> None:
        if pair.stored.id in self._sent_to:
            # After a kill, two files can belong to one fork. The second is compared with what the first has sent.
            self._plan.more_to_send = True
            return
        self._sent_to.add(pair.stored.id)
        secrets.learn(pair, side)
        self._plan.uses.append(_use_of(pair, side))
        if pair.diverged:
            what = Text("this machine's side, as {fork}", fork=pair.stored.id)
        elif pair.stored.exists:
            what = Text("new turns") if pair.gap.first_own_turn else Text("small changes")
        elif origin := pair.placement.origin:
            what = Text("new session, copied here from {path}", path=origin.directory)
        else:
            what = Text("new session")
        self._plan.sends.append(Send(pair.item, what, SessionSender(pair, side, is_to_change=is_to_change).write))

    def _receive(self, pair: Pair, side: SideFiles, *, rebuilds: bool) -> None:
        has_turns = pair.gap.missing_turns
        what = Text("new turns from {machine}", machine=pair.summary.machine) if has_turns else Text("small changes")
        receiver = Receiver(pair, side, fresh=self._restoring, rebuilds=rebuilds)
        self._plan.receives.append(Receive(pair.item, what, receiver.apply, Effect.ADDS))

    def _move(self, pair: Pair) -> None:
        place = pair.placement.rightful_place
        what = Text("moves to {folder}", folder=pair.projects.directory(place))
        self._plan.receives.append(Receive(pair.item, what, partial(relocate.move, pair, place), Effect.MOVES))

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
                "ccsync: {machine} has {count} newer {count:turn|turns} of this conversation.",
                machine=pair.summary.machine,
                count=count,
            )
            self._plan.alerts[pair.id] = Alert(warning, holds=True)
        elif pair.placement.has_better_folder or pair.placement.must_follow:
            text = Text("It is open, and moves to its project's folder when it closes.")
        else:
            return
        self._plan.tell(WAITING, pair.item, text)

    def absent(self, pair: Pair) -> None:
        if not pair.gap.has_missing:
            raise Damaged(pair.stored.path, Text("it has no transcript"))
        receiver = Receiver(pair, SideFiles(pair), fresh=self._restoring)
        what = Text("new session from {machine}", machine=pair.summary.machine)
        reads = [part.entry.oid for part in pair.gap.parts]
        self._plan.receives.append(Receive(pair.item, what, partial(self._arrive, pair, receiver), Effect.ADDS, reads))

    def _arrive(self, pair: Pair, receiver: Receiver) -> None:
        receiver.apply()
        summary = pair.summary
        is_news = summary.parent in self._copies and summary.machine != pair.machine.id and not self._restoring
        if is_news and StoredSession(self._context.vault, summary.parent).exists:
            self._plan.tell(NEWS, Item(KIND, pair.id), fork_notice.of_arriving_side(pair))

    def replan_after_awaited(self) -> None:
        """A split goes on in the same run, once the files that it waits for have their turns."""
        self._plan.receives = [
            each._replace(effect=Effect.REPLANS)
            if each.effect is Effect.ADDS and each.item.kind == KIND and each.item.id in self.awaited
            else each
            for each in self._plan.receives
        ]


def _use_of(pair: Pair, side: SideFiles) -> ActiveSession:
    last = pair.local.last_turn() if pair.gap.first_own_turn else {}
    # After a rollback, a turn that was pulled is sent again from here, but was not written in this checkout.
    turn = "" if records.uuid(last) == pair.base.pulled_turn else records.uuid(last)
    written = pair.local.stamp[1] / 1e9 if turn else 0
    unsent = [(gap.local, gap.start) for gap in (pair.gap, *side.logs.values()) if gap.has_unsent]
    directory = pair.projects.directory(pair.placement.place)
    return ActiveSession(pair.stored.id, pair.id, directory, turn, written, pair.footprint.written, unsent, last)
