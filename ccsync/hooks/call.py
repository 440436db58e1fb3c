"""What the client tells a hook, and what a hook answers."""

from __future__ import annotations

import contextlib
from typing import NamedTuple

from ccsync.hooks.surroundings import Caller
from ccsync.rules import names
from ccsync.support import files
from ccsync.support.files import Json
from ccsync.support.text import localised

SLASH_COMMANDS = ("/sync-", "/claude-chat")
"""How the prompts begin that are ccsync's own."""


class Call:
    def __init__(self, caller: Caller, data: bytes) -> None:
        self.caller, self.payload = caller, Json()
        with contextlib.suppress(ValueError):
            self.payload = files.parse_object(data)
        self.session = self.text("session_id") if names.is_session_id(self.text("session_id")) else ""
        self.directory, self.transcript = self.text("cwd"), self.text("transcript_path")

    def text(self, field: str) -> str:
        value = self.payload.get(field)
        return value if isinstance(value, str) else ""


class Answer(NamedTuple):
    output: Json | None = None
    wakes_with: str = ""
    """If there is such a text, an idle session starts a turn with it."""


def telling(event: str, for_model: str, for_user: str, **more: object) -> Answer:
    output: Json = {"hookSpecificOutput": {"hookEventName": event, "additionalContext": for_model, **more}}
    return Answer({**output, **({"systemMessage": for_user} if for_user else {})})


def lines(*texts: str | None) -> str:
    return "\n".join(map(localised, filter(None, texts)))
