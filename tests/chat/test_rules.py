"""What may be said next."""

import pytest

from ccsync.chat import rules
from ccsync.chat.message import CLOSE, INFO, REQUEST, RESPONSE, TASK, Message


def talk(*said):
    """Ann and Bob speak in one thread, and the rules place each message."""
    history = []
    for sender, kind in said:
        to = "bob" if sender == "ann" else "ann"
        turn = rules.place(history, ["ann", "bob"], sender, to, kind, "t" if history else None)
        history.append(Message(f"{len(history)}-{sender}", "t", sender, to, kind, turn.round, "text", turn.answers))
    return history


ROUND = [("ann", REQUEST), ("bob", RESPONSE)]


def test_a_question_is_owed_until_it_is_answered():
    assert [len(rules.owed(talk(*ROUND[:count]), "bob")) for count in (1, 2)] == [1, 0]


@pytest.mark.parametrize(
    ("allowed", "refused"),
    [
        (ROUND, ("ann", RESPONSE)),
        (ROUND, ("bob", RESPONSE)),
        (ROUND, ("ann", INFO)),
        (ROUND * rules.ROUNDS, ("ann", REQUEST)),
        ([*ROUND, ("ann", CLOSE)], ("bob", REQUEST)),
    ],
)
def test_no_exchange_goes_on_for_ever(allowed, refused):
    talk(*allowed)
    with pytest.raises(rules.Refused):
        talk(*allowed, refused)


def test_a_task_cannot_be_passed_on():
    rules.check_task(talk(("ann", REQUEST)))
    with pytest.raises(rules.Refused):
        rules.check_task(talk(("ann", TASK)))
