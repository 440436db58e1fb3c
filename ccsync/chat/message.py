"""One message: a Markdown file that is written once and never changed."""

from __future__ import annotations

import re
from typing import NamedTuple

from ccsync.rules import names
from ccsync.support.patterns import lazy
from ccsync.support.text import printable

REQUEST, TASK, RESPONSE, INFO, STATUS, CLOSE = TYPES = ("request", "task", "response", "info", "status", "close")
EVERYONE = "all"
TEXT_LIMIT = 8000
FILE_LIMIT = 8 * TEXT_LIMIT

_FILE_NAME = lazy(r"([0-9]{13,15})-(.+)\.md")
_HARNESS_TAG = lazy(
    r"<(?=\s*/?\s*(?:system|task-|user|human|assistant|command-|local-command|function|antml|tool))", re.I
)


def is_name(name: str) -> bool:
    return names.is_machine_id(name) and len(name) <= 32 and name != EVERYONE


def is_file_name(name: str) -> bool:
    match = _FILE_NAME.fullmatch(name)
    return bool(match and is_name(match[2]))


class Message(NamedTuple):
    id: str
    """The file's name: a time in milliseconds, and the sender."""
    thread: str
    sender: str
    to: str
    type: str
    round: int
    text: str
    answers: str = ""
    escalated: bool = False

    @property
    def time(self) -> int:
        return int(self.id.partition("-")[0])

    @property
    def asks(self) -> bool:
        return self.type in (REQUEST, TASK)

    @property
    def wakes(self) -> bool:
        return self.type not in (INFO, STATUS)

    def is_for(self, name: str) -> bool:
        return self.sender != name and self.to in (name, EVERYONE)

    def head(self) -> dict[str, object]:
        fields = {"id": self.id, "thread": self.thread, "from": self.sender, "to": self.to, "type": self.type}
        more = {"answers": self.answers, "outcome": "ESCALATED" if self.escalated else ""}
        return {**fields, "round": self.round, **{key: value for key, value in more.items() if value}}

    def encode(self) -> bytes:
        head = "".join(f"{key}: {value}\n" for key, value in self.head().items())
        return f"---\n{head}---\n{self.text}\n".encode("utf-8", "replace")

    def quoted(self) -> list[str]:
        """Every line is marked, so that none can pass for the user, the system or the start of another message."""
        text = _HARNESS_TAG.sub("‹", self.text[: 2 * TEXT_LIMIT])
        return ["> " + printable(line.expandtabs(4)) for line in text.splitlines()]


def decode(file_name: str, data: bytes) -> Message | None:
    """None for anything but a well-formed message from the sender that its name gives."""
    head, found, text = (
        data.decode("utf-8-sig", "replace").replace("\r\n", "\n").removeprefix("---\n").partition("\n---\n")
    )
    fields = {key: value.strip() for key, _, value in (line.partition(":") for line in head.split("\n"))}
    thread, sender, to, kind, number = (fields.get(key, "") for key in ("thread", "from", "to", "type", "round"))
    sound = found and is_file_name(file_name) and file_name.partition("-")[2] == sender + ".md" and is_name(thread)
    if not (sound and (is_name(to) or to == EVERYONE) and kind in TYPES and re.fullmatch("[0-9]{1,3}", number)):
        return None
    answers = fields.get("answers", "") if is_file_name(fields.get("answers", "") + ".md") else ""
    escalated = fields.get("outcome") == "ESCALATED"
    return Message(file_name[:-3], thread, sender, to, kind, int(number), text.removesuffix("\n"), answers, escalated)
