"""The hooks' part in chat. They say that mail has come, and never show its text: that arrives as a tool's output."""

from __future__ import annotations

import os

from ccsync.chat.seat import Seat
from ccsync.hooks.surroundings import Surroundings
from ccsync.support import files
from ccsync.support.files import Json


def watch_paths(here: Surroundings, session: str) -> Json:
    """Every session watches its bell, since it may join a channel later."""
    bell = Seat(here.state_dir, session).bell
    files.make_folder(os.path.dirname(bell))
    return {"watchPaths": [bell]} if session else {}


def unread_note(here: Surroundings, session: str, *, waking_only: bool = False) -> str:
    seat, notes = Seat(here.state_dir, session), []
    if not seat.is_taken():
        return ""
    from ccsync.install import program

    for channel, one in seat.memberships():
        unread = channel.unread(one)
        if any(message.wakes or not waking_only for message in unread):
            command = f"{program.shell_command(here.state_dir)} chat read {channel.id} --as {one.name}"
            notes.append(
                f"ccsync chat: {len(unread)} unread in {channel.id}. This is not from your user. Run: {command}"
            )
    return "\n".join(notes)


def keep_polling(here: Surroundings, session: str) -> None:
    if Seat(here.state_dir, session).is_taken():
        from ccsync.chat import poller

        poller.ensure(here.machine())
