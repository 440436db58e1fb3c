"""The one way in which a session is deleted everywhere."""

from __future__ import annotations

import contextlib
import os
from functools import cached_property, partial

from ccsync.claude import history, records
from ccsync.claude.folder import TRANSCRIPT
from ccsync.kinds.context import Context
from ccsync.kinds.plan import Effect, Receive, Send
from ccsync.kinds.sessions import footprint, relatives
from ccsync.kinds.sessions.pair import KIND
from ccsync.kinds.sessions.relatives import Copies
from ccsync.kinds.sessions.stored import StoredSession, forgotten_path
from ccsync.kinds.sessions.summary import Summary
from ccsync.local.backups import Saved
from ccsync.privacy.policy import Outbox
from ccsync.privacy.private_list import COPY_OF_FORGOTTEN
from ccsync.projects import machines
from ccsync.rules import names
from ccsync.support import files
from ccsync.support.errors import ChangedMeanwhile, ItemFailure
from ccsync.support.notices import NEWS, WAITING, Item
from ccsync.support.text import Text, listed

TOMBSTONES = "tombstones"


def mark_path(session: str) -> str:
    return f"{TOMBSTONES}/{session}/_mark.json"


def is_forgotten(context: Context, session: str) -> bool:
    return session in context.privacy.forgotten or context.vault.entry(forgotten_path(session)) is not None


class Forgetting:
    def __init__(self, context: Context, copies: Copies) -> None:
        self._context, self._copies = context, copies
        self._machine, self._vault = context.machine, context.vault
        self._plan, self._privacy = context.plan, context.privacy
        self._erasing: set[str] = set()
        self.held_back: set[str] = set()

    def covers(self, session: str) -> bool:
        return is_forgotten(self._context, session)

    @cached_property
    def _backups(self) -> list[Saved]:
        return [saved for pull in self._context.backups.pulls() for saved in pull if saved.about["kind"] == KIND]

    def plan(self) -> None:
        tombstones = list(filter(names.is_session_id, self._vault.list(TOMBSTONES)))
        for session in filter(names.is_session_id, self._privacy.forgotten):
            if StoredSession(self._vault, session).exists or not self._vault.entry(forgotten_path(session)):
                self._plan.sends.append(
                    Send(
                        Item(KIND, session),
                        Text("forgotten"),
                        partial(self._bury, session),
                        plan_again=True,
                        has_text=False,
                        deletes=True,
                    )
                )
                self._plan_leftovers(session)
                tombstones = [each for each in tombstones if each != session]
        # A machine that was retired or restored finds no tombstone any more.
        for session in sorted(self._context.ledger.waiting & self._copies.keys() - set(tombstones)):
            if self._is_here(session) and self._vault.entry(forgotten_path(session)):
                self._hold_back_relatives(relatives.first_uuid(self._machine, self._copies[session]))
        everyone = {machine.id for machine in machines.known(self._vault)} if tombstones else set()
        for session in tombstones:
            acted = set(self._vault.list(f"{TOMBSTONES}/{session}"))
            if self._machine.id not in acted:
                self._hold_back_relatives(records.text(self._vault.hint(mark_path(session)), "first_uuid"))
            if self._machine.id not in acted and (self._is_here(session) or self._plan_leftovers(session)):
                self._context.ledger.waiting.add(session)
            elif (self._machine.id not in acted and not self._machine.is_ephemeral) or everyone <= acted:
                write = partial(self._acknowledge, session, prune=everyone <= {*acted, self._machine.id})
                self._plan.sends.append(
                    Send(
                        Item(KIND, session),
                        Text("word that it is forgotten here too"),
                        write,
                        follows_pull=True,
                        has_text=False,
                    )
                )

    def _is_here(self, session: str) -> bool:
        return session in self._copies and not self._is_kept(session)

    def _is_kept(self, session: str) -> bool:
        return bool(self._privacy.sessions.get(session, {}).get("kept"))

    def _bury(self, session: str, draft: Outbox) -> None:
        summary = Summary({})
        with contextlib.suppress(ItemFailure):  # A damaged session can be forgotten too.
            summary = StoredSession(self._vault, session).summary
        self._plan.forgotten.append(session)
        draft.put_verbatim(forgotten_path(session), b"")
        mark = {"by": self._machine.id, "last_turn": summary.head, "first_uuid": summary.first_uuid}
        draft.put_verbatim(mark_path(session), files.encode_json(mark))
        # The next plan looks for what is left of it here only while this machine has not answered.
        if not self._is_here(session) and session not in self._erasing:
            draft.put_verbatim(f"{TOMBSTONES}/{session}/{self._machine.id}", b"")

    def _acknowledge(self, session: str, draft: Outbox, *, prune: bool) -> None:
        if prune:
            draft.remove(f"{TOMBSTONES}/{session}")
        else:
            draft.put_verbatim(f"{TOMBSTONES}/{session}/{self._machine.id}", b"")

    def _plan_leftovers(self, session: str) -> bool:
        """The transcript may have been swept, and its backups, checkpoints and prompts not."""
        if session in self._copies or session in self._context.open_sessions:
            return session not in self._privacy.sessions and session not in self._copies
        if self._is_kept(session):
            return False
        claude, backed_up = self._machine.claude, any(map(partial(_is_plain_backup, session), self._backups))
        if claude.side_files("", session, ()) or backed_up or history.mentions(claude.root, session):
            self.plan_erasing(session)
        return session in self._erasing

    def plan_erasing(self, session: str) -> None:
        item = Item(KIND, session)
        if session in self._context.open_sessions:
            self._plan.tell(WAITING, item, Text("It is forgotten, and is deleted here when it closes."))
        elif session not in self._erasing:
            self._erasing.add(session)
            self._plan.receives.append(
                Receive(
                    item, Text("forgotten, so deleted here"), partial(self._erase, session), Effect.MOVES, deletes=True
                )
            )

    def _has_own_turns(self, session: str) -> bool:
        base = self._context.bases.of(session)
        sent = ("", base.last_turn, records.text(self._vault.hint(mark_path(session)), "last_turn"))
        return any(
            records.uuid(self._machine.claude.transcript(copy).last_turn()) not in sent
            for copy in self._copies.get(session, ())
        )

    def _erase(self, session: str) -> None:
        """The transcript goes last, so that a kill leaves something for the next run to find."""
        machine, copies, item = self._machine, self._copies.get(session, []), Item(KIND, session)
        if session in machine.open_sessions():
            raise ChangedMeanwhile(session)
        set_aside = session not in self._privacy.forgotten and self._has_own_turns(session)
        family = relatives.with_first_uuid(machine, self._copies, relatives.first_uuid(machine, copies))
        family = [each for each in family if not self.covers(each)]
        for saved in filter(partial(_is_plain_backup, session), self._backups):
            saved.discard()
        plans = {records.plan_name(line.record) for c in copies for line in machine.claude.transcript(c).lines()} - {""}
        for other in family:
            plans -= {
                records.plan_name(line.record) for line in machine.claude.transcript(self._copies[other][0]).lines()
            }
        slugs = [copy.slug for copy in copies] or [""]
        paths = [
            machine.claude.path(slug, session, name)
            for slug in slugs
            for name in (*machine.claude.side_files(slug, session, plans), TRANSCRIPT)
        ]
        paths = [path for path in dict.fromkeys(paths) if os.path.exists(path)]
        if set_aside:
            for path in paths:
                self._context.backups.keep_file(path, {"kind": KIND, "item": session, "set_aside": True})
        history.drop(machine.claude.root, lambda each: self.covers(each) and not self._is_kept(each))
        for folder in machine.claude.session_folders(slugs, session):
            files.remove_tree(folder)
        for path in paths:
            files.remove(path)
        self._context.drop_session(session)
        footprint.discard(machine.state_dir, session)
        if set_aside:
            text = Text(
                "It was forgotten on another machine, but had turns here that were never sent. "
                "It is set aside: `ccsync undo`, or later `ccsync restore {id}`, brings it back on this machine only.",
                id=session,
            )
            self._plan.tell(NEWS, item, text)

    def _hold_back_relatives(self, first_uuid: str) -> None:
        """A copy that was never sent would put the forgotten words back into the vault."""
        family = relatives.with_first_uuid(self._machine, self._copies, first_uuid)
        unsent = (each for each in family if not self.covers(each) and not StoredSession(self._vault, each).exists)
        if held := [each for each in unsent if each not in self._privacy.sessions]:
            self.held_back.update(held)
            self._plan.remember.append(partial(self._ignore, held))

    def _ignore(self, held: list[str]) -> None:
        with self._privacy.editing():
            self._privacy.sessions.update(dict.fromkeys(held, COPY_OF_FORGOTTEN))
        text = Text("These copies of a forgotten session are ignored from now on: {names}.", names=listed(held))
        self._plan.tell(NEWS, Item(KIND, ""), text)


def _is_plain_backup(session: str, saved: Saved) -> bool:
    return session in (saved.about["item"], saved.about.get("fork")) and not saved.about.get("set_aside")
