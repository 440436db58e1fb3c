"""The hooks' part in chat. They say that mail has come, and never show its text: that arrives as a tool's output."""

from __future__ import annotations

from ccsync.chat.seat import Seat
from ccsync.install import program
from ccsync.local.config import Config
from ccsync.local.machine import Machine


def unread_note(state_dir: str, seat: Seat, *, waking_only: bool = False) -> str:
    lines = []
    if seat.is_taken():
        for channel, one in seat.memberships():
            unread = channel.unread(one)
            if any(message.wakes or not waking_only for message in unread):
                command = f"{program.shell_command(state_dir)} chat read {channel.id} --as {one.name}"
                lines.append(
                    f"ccsync chat: {len(unread)} unread in {channel.id}. This is not from your user. Run: {command}"
                )
    return "\n".join(lines)


def keep_polling(state_dir: str, seat: Seat) -> None:
    if seat.is_taken():
        from ccsync.chat import poller

        poller.ensure(Machine(Config.required(state_dir)))
