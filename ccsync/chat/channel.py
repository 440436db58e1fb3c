"""A channel's folder."""

from __future__ import annotations

import contextlib
import os
import re
import time
from typing import NamedTuple

from ccsync.chat import message as messages
from ccsync.chat.message import Message
from ccsync.support import files
from ccsync.support.errors import WrongUsage
from ccsync.support.state import StateFile
from ccsync.support.text import Text

FORMAT, SEATS = 1, 5
PASSPORT, PROTOCOL, PARTICIPANTS, MESSAGES = "channel.json", "PROTOCOL.md", "participants", "messages"
_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"


_PASSPORT = StateFile(f"chat/*/{PASSPORT}", {"owner": str, "shared": bool})
_PARTICIPANT = StateFile(f"chat/*/{PARTICIPANTS}/*.json", {"machine": str, "session": str, "read": [str], "left": bool})


def random_id(prefix: str) -> str:
    return prefix + "-" + "".join(_LETTERS[byte % len(_LETTERS)] for byte in os.urandom(5))


def is_id(name: str) -> bool:
    return bool(re.fullmatch(r"cc-[a-z0-9]{5,12}", name))


class Participant(NamedTuple):
    """Only its own machine writes this."""

    name: str
    machine: str
    session: str
    """Empty for a person or a script."""
    read: list[str]
    left: bool = False

    def encode(self) -> bytes:
        return files.encode_json(self._asdict())

    def for_vault(self) -> bytes:
        """The session may be an ignored one, and no other machine needs its id."""
        return self._replace(session="").encode()


def participant_from(name: str, saved: files.Json) -> Participant:
    machine, session = saved.get("machine", ""), saved.get("session", "")
    return Participant(name, machine, session, saved.get("read", []), saved.get("left", False))


class Channel:
    def __init__(self, state_dir: str, identifier: str) -> None:
        if not is_id(identifier):
            raise WrongUsage(
                Text('"{id}" is no channel id, such as cc-a3k7x. `ccsync chat list` lists them.', id=identifier)
            )
        self.id, self.folder = identifier, os.path.join(state_dir, "chat", identifier)
        self._read: dict[str, Message | None] = {}

    @classmethod
    def all(cls, state_dir: str) -> list[Channel]:
        names = sorted(entry.name for entry in files.entries(os.path.join(state_dir, "chat")))
        return [channel for channel in (cls(state_dir, name) for name in names if is_id(name)) if channel.exists]

    def path(self, name: str) -> str:
        return os.path.join(self.folder, *name.split("/"))

    @property
    def exists(self) -> bool:
        return os.path.exists(self.path(PASSPORT))

    @property
    def passport(self) -> files.Json:
        return _PASSPORT.load(self.path(PASSPORT))

    @property
    def shared(self) -> bool:
        return self.passport.get("shared") is True

    def create(self, owner: str, protocol: bytes, *, shared: bool) -> None:
        for folder in (PARTICIPANTS, MESSAGES):
            files.make_folder(self.path(folder))
        files.write(self.path(PROTOCOL), [protocol], durable=False)
        passport = {"id": self.id, "owner": owner, "max_participants": SEATS, "shared": shared}
        _PASSPORT.save(self.path(PASSPORT), passport)

    def locked(self) -> contextlib.AbstractContextManager[None]:
        """Held while rules are checked and a file is added. Readers need no lock."""
        return files.locked(self.path(".lock"), 60)

    def names_in(self, folder: str) -> list[str]:
        return sorted(entry.name for entry in files.entries(self.path(folder)) if not entry.name.startswith("."))

    def participants(self) -> dict[str, Participant]:
        """Those who have left are among them."""
        found = (name.removesuffix(".json") for name in self.names_in(PARTICIPANTS))
        return {
            name: participant_from(name, _PARTICIPANT.load(self.path(f"{PARTICIPANTS}/{name}.json")))
            for name in filter(messages.is_name, found)
        }

    def present(self) -> dict[str, Participant]:
        return {name: each for name, each in self.participants().items() if not each.left}

    def save(self, participant: Participant) -> None:
        files.write(self.path(f"{PARTICIPANTS}/{participant.name}.json"), [participant.encode()], durable=False)

    def history(self) -> list[Message]:
        for name in self.names_in(MESSAGES):
            if name not in self._read:
                with open(self.path(f"{MESSAGES}/{name}"), "rb") as file:
                    self._read[name] = messages.decode(name, file.read(messages.FILE_LIMIT))
        return sorted(filter(None, self._read.values()), key=lambda message: (message.time, message.id))

    def unread(self, participant: Participant) -> list[Message]:
        read = set(participant.read)
        return [message for message in self.history() if message.is_for(participant.name) and message.id not in read]

    def add(self, draft: Message) -> Message:
        """It is dated after all that is here, so a reply sorts after its question whatever the clocks say."""
        moment = max(int(time.time() * 1000), max((message.time + 1 for message in self.history()), default=0))
        message = draft._replace(id=f"{moment:013d}-{draft.sender}")
        files.write(self.path(f"{MESSAGES}/{message.id}.md"), [message.encode()], expect=files.ABSENT)
        return message

    def remove(self) -> None:
        files.remove(self.path(PASSPORT))
        files.remove_tree(self.folder)
