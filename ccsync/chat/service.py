"""Taking part in channels, on this machine and through the vault."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ccsync.chat import message as messages
from ccsync.chat import rules, seat
from ccsync.chat.channel import PARTICIPANTS, SEATS, Channel, Participant, random_id
from ccsync.chat.message import CLOSE, EVERYONE, RESPONSE, TASK, TEXT_LIMIT, Message
from ccsync.chat.relay import Relay, channel_ids
from ccsync.chat.rules import OutOfRounds, Refused
from ccsync.chat.seat import Seat
from ccsync.local.attended_git import git_for
from ccsync.local.audience import Audience
from ccsync.local.machine import Machine
from ccsync.privacy.policy import Outbox, Policy
from ccsync.support import files
from ccsync.support.errors import Failure, WrongUsage
from ccsync.support.text import Text
from ccsync.vault.git.remote import CHAT_BRANCH
from ccsync.vault.opening import open_store
from ccsync.vault.store import Snapshot

_PATIENCE = 15


class Sent(NamedTuple):
    message: Message
    queued: Text | None
    """Why it has not reached the vault yet."""


def _protocol() -> bytes:
    from ccsync import bundle

    return bundle.shipped("tools")["skills/claude-chat/PROTOCOL.md"]


class Chat:
    """`session` is the one that this runs in, if any."""

    def __init__(self, machine: Machine, session: str = "") -> None:
        self.machine, self._session = machine, session

    @contextlib.contextmanager
    def relay(self) -> Iterator[Relay]:
        machine, config = self.machine, self.machine.config
        if "remote" not in config.values:
            raise WrongUsage(Text("A shared channel needs a vault. Run `ccsync init` first."))
        files.make_folder(machine.state("cache"))
        git = git_for(machine.state("cache", "chat.git"), Audience(), _PATIENCE)
        with files.locked(machine.state("chat.lock"), 4 * _PATIENCE):
            store = open_store(git, config["remote"], CHAT_BRANCH, machine.id, config.key_file)
            with contextlib.closing(store):
                yield Relay(machine, store, Policy(machine), _protocol)

    def exchange(self) -> Text | None:
        """Returns why the vault is out of reach, if it is."""
        try:
            with self.relay() as relay:
                files.remove(self.machine.unsent_chat)
                relay.exchange()
        except Failure as error:
            files.touch(self.machine.unsent_chat)
            return error.text
        return None

    def in_vault(self) -> list[str]:
        """The ids of all shared channels. Those that are here are brought up to date."""
        if "remote" not in self.machine.config.values:
            return []
        with self.relay() as relay:
            return channel_ids(relay.exchange())

    def open(self, identifier: str, *, fetch: bool = True) -> tuple[Channel, Text | None]:
        """The channel, brought up to date if it is shared, and why that failed if it did."""
        channel = Channel(self.machine.state_dir, identifier.strip().lower())
        offline = self.exchange() if channel.shared and fetch else None
        if not channel.exists:
            raise WrongUsage(Text("There is no channel {id} here. Join it, or see `ccsync chat list`.", id=channel.id))
        return channel, offline

    def new(self, name: str | None, directory: str, *, shared: bool) -> tuple[Channel, Participant, Text | None]:
        if shared and "remote" not in self.machine.config.values:
            raise WrongUsage(Text("A shared channel needs a vault. Run `ccsync init` first."))
        channel = Channel(self.machine.state_dir, random_id("cc"))
        owner = self._admit(channel, name, directory)
        channel.create(owner.name, _protocol(), shared=shared)
        self._sit_down(channel, owner)
        return channel, owner, self.exchange() if shared else None

    def join(self, identifier: str, name: str | None, directory: str) -> tuple[Channel, Participant]:
        channel = Channel(self.machine.state_dir, identifier.strip().lower())
        missing = WrongUsage(
            Text("There is no channel {id}. On another machine it must be made with --shared.", id=channel.id)
        )
        if channel.exists and not channel.shared:
            with channel.locked():
                return channel, self._sit_down(channel, self._admit(channel, name, directory))
        if "remote" not in self.machine.config.values:
            raise missing
        admitted: list[Participant] = []

        def take_a_seat(vault: Snapshot, draft: Outbox) -> None:
            # The seat is taken in the same compare-and-swap that saw it free.
            if not channel.exists:
                raise missing
            admitted.append(self._admit(channel, name, directory))
            draft.put_masked(f"channels/{channel.id}/{PARTICIPANTS}/{admitted[-1].name}.json", admitted[-1].for_vault())

        with self.relay() as relay:
            relay.exchange(take_a_seat, wanted=channel.id)
            return channel, self._sit_down(channel, admitted[-1])

    def _admit(self, channel: Channel, wanted: str | None, directory: str) -> Participant:
        everyone, me = channel.participants(), self.machine.id
        present = {name: one for name, one in everyone.items() if not one.left}
        name = wanted.lower() if wanted else next((n for n, one in present.items() if self._is_me(one)), None)
        if name is None:
            policy = Policy(self.machine)
            public = not policy.faults and policy.allows([], [self.machine.resolve(directory)])
            folder = policy.masker.mask_text(os.path.basename(directory)).lower() if public else ""
            stem = re.sub(r"[^a-z0-9]+", "-", folder).strip("-")[:24] or "guest"
            options = (stem if number == 1 else f"{stem}-{number}" for number in range(1, len(everyone) + 3))
            name = next((each for each in options if each not in everyone and messages.is_name(each)), "guest")
        if not messages.is_name(name):
            raise WrongUsage(
                Text('"{name}" cannot be a name. Use up to 32 Latin letters, digits and dashes.', name=name)
            )
        seated = everyone.get(name)
        if seated and not self._may_take_over(channel, seated):
            raise Refused(Text("The name {name} is taken in {id}. Choose another with --as.", name=name, id=channel.id))
        if name not in present and len(present) >= SEATS:
            text = Text(
                "{id} is full: {names}. One must leave first, or make a new channel.",
                id=channel.id,
                names=", ".join(present),
            )
            raise Refused(text)
        return Participant(name, me, self._session, seated.read if seated else [])

    def _is_me(self, one: Participant) -> bool:
        return bool(self._session) and one.session == self._session

    def _may_take_over(self, channel: Channel, seated: Participant) -> bool:
        """After /clear the same person has a new session, and gets their name back."""
        here = seated.machine == self.machine.id or not channel.shared
        return here and (
            seated.left or seated.session == self._session or seated.session not in self.machine.open_sessions()
        )

    def _sit_down(self, channel: Channel, one: Participant) -> Participant:
        channel.save(one)
        if one.session:
            Seat(self.machine.state_dir, one.session).take()
        return one

    def me(self, channel: Channel, name: str | None) -> Participant:
        present = channel.present()
        local = {n: one for n, one in present.items() if one.machine == self.machine.id or not channel.shared}
        found = local.get(name.lower()) if name else next(filter(self._is_me, local.values()), None)
        if found is None:
            raise WrongUsage(
                Text(
                    "You are not in {id}. Run `ccsync chat join {id}`, or name yourself with --as. Here are: {names}.",
                    id=channel.id,
                    names=", ".join(local) or Text("none"),
                )
            )
        return found

    def send(self, channel: Channel, name: str | None, to: str, kind: str, thread: str | None, text: str) -> Sent:
        if not text.strip() or len(text) > TEXT_LIMIT:
            raise Refused(
                Text("A message has 1 to {limit} characters. Shorten it, or point to a file.", limit=TEXT_LIMIT)
            )
        try:
            with channel.locked():
                message = self._write(channel, self.me(channel, name), to.lower(), kind, thread, text)
        except OutOfRounds:
            if channel.shared:
                self.exchange()
            raise
        return Sent(message, self.exchange() if channel.shared else None)

    def _write(
        self, channel: Channel, sender: Participant, to: str, kind: str, thread: str | None, text: str
    ) -> Message:
        present, history, state_dir = channel.present(), channel.history(), self.machine.state_dir
        others = [name for name in present if name != sender.name]
        winds_up = kind in (RESPONSE, CLOSE) and to != sender.name and to in channel.participants()
        if to != EVERYONE and to not in others and not winds_up:
            text = Text(
                "Nobody else in {id} is called {to}. There are: {names}.",
                id=channel.id,
                to=to,
                names=", ".join(others) or Text("none"),
            )
            raise Refused(text)
        # Another name does not get a session another budget, and neither that nor leaving rids it of a task.
        seats = [Seat(state_dir, session) for session in {self._session, sender.session} - {""}]
        if kind == TASK:
            places = [(channel, sender), *(membership for each in seats for membership in each.memberships(past=True))]
            rules.check_task([message for where, one in places for message in rules.owed(where.history(), one.name)])
        try:
            turn = rules.place(history, list(present), sender.name, to, kind, thread)
        except OutOfRounds:
            notice = "ESCALATED: this thread used up its rounds. Send nothing more, and tell your user where it stands."
            closing = channel.add(
                Message("", thread or "", sender.name, to, CLOSE, rules.ROUNDS, notice, escalated=True)
            )
            seat.announce(state_dir, self.machine.id, channel, closing)
            raise
        for each in seats:
            each.check_budget(self.machine.config["chat-budget"])
        message = channel.add(
            Message("", turn.thread or random_id("t"), sender.name, to, kind, turn.round, text, turn.answers)
        )
        for each in seats:
            each.spend(message, channel)
        if turn.answers and turn.answers not in sender.read:
            channel.save(sender._replace(read=[*sender.read, turn.answers]))
        seat.announce(state_dir, self.machine.id, channel, message)
        return message

    def mark_read(self, channel: Channel, name: str, shown: list[Message]) -> None:
        if shown:
            self._update(channel, name, lambda one: one._replace(read=sorted({*one.read, *(m.id for m in shown)})))

    def leave(self, channel: Channel, one: Participant) -> None:
        self._update(channel, one.name, lambda now: now._replace(left=True))
        if one.session:
            Seat(self.machine.state_dir, one.session).give_up()

    def _update(self, channel: Channel, name: str, change: Callable[[Participant], Participant]) -> None:
        with channel.locked():
            channel.save(change(channel.participants()[name]))
        if channel.shared:
            self.exchange()

    def remove(self, channels: list[Channel]) -> None:
        if shared := [channel.id for channel in channels if channel.shared or not channel.exists]:
            with self.relay() as relay:
                relay.remove(shared)
        for channel in channels:
            channel.remove()
