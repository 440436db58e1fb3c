"""Shared channels through the vault. They have a branch of their own, so that mail never waits for transcripts."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable

from ccsync.chat import message as messages
from ccsync.chat import seat
from ccsync.chat.channel import FORMAT, MESSAGES, PARTICIPANTS, PASSPORT, PROTOCOL, Channel, is_id
from ccsync.local.machine import Machine
from ccsync.privacy.policy import Outbox, Policy
from ccsync.support import files
from ccsync.support.errors import Failure
from ccsync.support.text import Text
from ccsync.vault.publishing import publish
from ccsync.vault.store import JSON_LIMIT, CacheDamaged, Damaged, Snapshot, Store

Amend = Callable[[Snapshot, Outbox], None]


def _removal(identifier: str) -> str:
    return f"removed/{identifier}"


class Relay:
    """A channel's files only ever get added, and each has one writer, so an exchange is a union."""

    def __init__(self, machine: Machine, store: Store, policy: Policy, protocol: Callable[[], bytes]) -> None:
        self._machine, self._store, self._policy, self._protocol = machine, store, policy, protocol

    def exchange(self, amend: Amend | None = None, *, wanted: str = "") -> Snapshot:
        """`amend` runs on each attempt, after what is new has arrived. `wanted` is a channel that is not here yet."""

        def build(vault: Snapshot) -> Outbox:
            draft = Outbox(self._store, self._policy)
            for channel in self._channels(wanted):
                self._take_in(vault, channel)
            if amend:
                amend(vault, draft)
            for channel in self._channels(""):
                if _removal(channel.id) not in draft.changes:
                    self._give_out(vault, channel, draft)
            return draft

        return publish(self._fetch(), build, self._fetch, "Chat", self._machine.pause)

    def _fetch(self) -> Snapshot:
        known = self._store.cached()
        try:
            vault = Snapshot(self._store, self._store.fetch())
        except CacheDamaged:
            self._store.reset()
            return Snapshot(self._store, self._store.fetch())
        if known and vault.commit and not self._store.descends(vault.commit, known):
            self._store.tidy()
        return vault

    def _channels(self, wanted: str) -> list[Channel]:
        shared = [channel for channel in Channel.all(self._machine.state_dir) if channel.shared]
        new = wanted and all(channel.id != wanted for channel in shared)
        return [*shared, Channel(self._machine.state_dir, wanted)] if new else shared

    def _take_in(self, vault: Snapshot, channel: Channel) -> None:
        root = f"channels/{channel.id}"
        if vault.entry(_removal(channel.id)):
            channel.remove()
            return
        if not channel.exists:
            passport = vault.json(f"{root}/{PASSPORT}")
            if passport is None:
                return
            if passport.get("format") != FORMAT:
                raise Failure(
                    Text("The channel {id} is of a newer format: upgrade ccsync on this machine.", id=channel.id)
                )
            # The protocol comes from this program, never from the vault: a model takes it as its instructions.
            channel.create(str(passport.get("owner")), self._protocol(), shared=True)
        known, arrived = channel.participants(), []
        for name, entry in vault.list(f"{root}/{PARTICIPANTS}").items():
            own = name[:-5] in known and known[name[:-5]].machine == self._machine.id
            with contextlib.suppress(Damaged):
                if name.endswith(".json") and messages.is_name(name[:-5]) and not own:
                    data, path = vault.content(name, entry, JSON_LIMIT), channel.path(f"{PARTICIPANTS}/{name}")
                    if not os.path.exists(path) or files.read(path) != data:
                        files.write(path, [data], durable=False)
        here = set(channel.names_in(MESSAGES))
        for name, entry in sorted(vault.list(f"{root}/{MESSAGES}").items()):
            with contextlib.suppress(Damaged):
                if name not in here and messages.is_file_name(name):
                    data = vault.content(name, entry, messages.FILE_LIMIT)
                    files.write(channel.path(f"{MESSAGES}/{name}"), [data], durable=False)
                    arrived.append(messages.decode(name, data))
        for message in filter(None, arrived):
            seat.announce(self._machine.state_dir, self._machine.id, channel, message)

    def _give_out(self, vault: Snapshot, channel: Channel, draft: Outbox) -> None:
        root = f"channels/{channel.id}"
        for name in (PASSPORT, PROTOCOL):
            if not vault.entry(f"{root}/{name}"):
                draft.put_masked(f"{root}/{name}", files.read(channel.path(name)))
        for one in channel.participants().values():
            path = f"{root}/{PARTICIPANTS}/{one.name}.json"
            entry = vault.entry(path)
            own = one.machine == self._machine.id and path not in draft.changes
            if own and (not entry or vault.store.blob(entry.oid, JSON_LIMIT) != one.for_vault()):
                draft.put_masked(path, one.for_vault())
        there = vault.list(f"{root}/{MESSAGES}")
        if any(name not in there for name in channel.names_in(MESSAGES)):
            for message in (message for message in channel.history() if message.id + ".md" not in there):
                draft.put_masked(
                    f"{root}/{MESSAGES}/{message.id}.md",
                    message._replace(text=self._policy.masker.mask_text(message.text)).encode(),
                )

    def remove(self, identifiers: list[str]) -> None:
        def amend(vault: Snapshot, draft: Outbox) -> None:
            for identifier in identifiers:
                draft.remove(f"channels/{identifier}")
                draft.put_verbatim(_removal(identifier), b"")

        self.exchange(amend)

    def purge(self) -> None:
        def build(vault: Snapshot) -> Outbox:
            draft = Outbox(self._store, self._policy)
            for path, entry in vault.walk("channels"):
                name = path.rpartition("/")[2]
                message = messages.decode(name, vault.store.blob(entry.oid, messages.FILE_LIMIT) or b"")
                if message and (text := self._policy.masker.mask_text(message.text)) != message.text:
                    draft.put_masked(f"channels/{path}", message._replace(text=text).encode())
            return draft

        if publish(self._fetch(), build, self._fetch, "Purge", self._machine.pause, orphan=True).commit:
            self._store.tidy()


def channel_ids(vault: Snapshot) -> list[str]:
    return sorted(filter(is_id, vault.list("channels")))
