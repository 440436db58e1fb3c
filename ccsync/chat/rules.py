"""What may be said next. Every refusal says what to do instead."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ccsync.chat.message import CLOSE, EVERYONE, REQUEST, RESPONSE, TASK, Message
from ccsync.support.errors import Failure
from ccsync.support.text import Text

ROUNDS = 3


class Refused(Failure):
    pass


class OutOfRounds(Refused):
    def __init__(self, thread: str) -> None:
        super().__init__(
            Text(
                "Thread {thread} has had its {count} rounds, and is now closed as ESCALATED. "
                "Do not start another on this: tell your user where it stands, and let them decide.",
                thread=thread,
                count=ROUNDS,
            )
        )


class Turn(NamedTuple):
    """Where a new message belongs. An empty thread is a new one."""

    thread: str = ""
    round: int = 1
    answers: str = ""


def owed(history: Sequence[Message], name: str) -> list[Message]:
    """The requests and tasks that `name` has yet to answer."""
    closed = {message.thread for message in history if message.type == CLOSE}
    answered = {message.answers for message in history if message.sender == name}
    return [m for m in history if m.asks and m.is_for(name) and m.id not in answered and m.thread not in closed]


def is_waiting(history: Sequence[Message], names: Sequence[str]) -> bool:
    return any(owed(history, name) for name in names)


def place(
    history: Sequence[Message], names: Sequence[str], sender: str, to: str, kind: str, thread: str | None
) -> Turn:
    earlier = [message for message in history if message.thread == thread]
    if thread and not earlier:
        raise Refused(Text("There is no thread {thread} here. Leave out --thread to start one.", thread=thread))
    if earlier and not any(sender == message.sender or message.is_for(sender) for message in earlier):
        raise Refused(Text("Thread {thread} is between others. Leave out --thread to start your own.", thread=thread))
    if ending := next((message for message in earlier if message.type == CLOSE), None):
        if ending.escalated:
            raise Refused(OutOfRounds(ending.thread).text)
        raise Refused(Text("Thread {thread} is closed. Send nothing more: it needs no reply.", thread=thread))
    if kind == RESPONSE:
        return _answer(earlier if thread else history, sender, to)
    if not thread:
        if kind == CLOSE:
            raise Refused(Text("Name the thread to close with --thread."))
        return Turn()
    last_round = max(message.round for message in earlier)
    if kind in (REQUEST, TASK) and any(message.asks for message in earlier):
        if last_round >= ROUNDS:
            raise OutOfRounds(thread)
        return Turn(thread, last_round + 1)
    if kind != CLOSE and not is_waiting(earlier, names):
        raise _nothing_to_answer()
    return Turn(thread, last_round)


def _answer(history: Sequence[Message], sender: str, to: str) -> Turn:
    open_questions = owed(history, sender)
    fitting = [message for message in open_questions if to in (message.sender, EVERYONE)]
    if not open_questions:
        raise _nothing_to_answer()
    if len({message.thread for message in fitting}) != 1:
        options = "; ".join(f"--to {message.sender} --thread {message.thread}" for message in open_questions[:5])
        raise Refused(Text("Say which question this answers: {options}", options=options))
    return Turn(fitting[0].thread, fitting[0].round, fitting[0].id)


def _nothing_to_answer() -> Refused:
    return Refused(
        Text(
            "Only a request or task addressed to you can be answered, once, and none is open. "
            "Send nothing, not even thanks. If you need something more, ask it as a request."
        )
    )


def check_task(owed_everywhere: Sequence[Message]) -> None:
    if task := next((message for message in owed_everywhere if message.type == TASK), None):
        raise Refused(
            Text(
                "A task cannot be passed on, and you owe {sender} the answer to one in thread {thread}. "
                "Do it yourself, or respond that you cannot.",
                sender=task.sender,
                thread=task.thread,
            )
        )
