"""The decision, from records to steps. `common.log` explains the notation."""

import uuid

import pytest

from ccsync.claude.transcript import Line, Transcript
from ccsync.kinds.sessions.decide import Circumstances, LocalFile, Openness, decide, fork_id
from ccsync.kinds.sessions.outline import LocalOutline, VaultOutline
from ccsync.support import files
from kinds.sessions.common import log, name, prompt

SESSION = "11111111-1111-4111-8111-111111111111"


def steps(here, there, openness=Openness.CLOSED):
    """Each as its action, and the turn that a send stops before."""
    in_vault = VaultOutline(log(there) if isinstance(there, str) else there)
    local = LocalOutline(Transcript("", files.ABSENT), lambda _: True, in_vault.turn_at)
    local.read(Line(0, b"", record) for record in (log(here) if isinstance(here, str) else here))
    vault = {SESSION: in_vault.as_log(is_in_this_folder=True)} if there else {}
    found = decide(LocalFile(SESSION, local.events), vault.get, Circumstances(openness, lambda _: None))
    return " ".join(f"{step.action.name} {step.until[:1]}".strip() for step in found)


SPLIT = "FORK COPY GIVE_BACK"


@pytest.mark.parametrize(
    ("here", "there", "expected"),
    [
        ("A", "A", ""),
        ("A", "", "SEND"),
        ("A xA", "A BA", "APPEND"),
        ("A xA yx By", "A", "SEND"),
        ("A CA", "A BA", SPLIT),
        # A rewind of this machine's own turns, even of the first.
        ("A BA CA", "A BA", "SEND"),
        ("A B", "A", "SEND"),
        ("A BA CA DB", "", "SEND"),
        ("A BA CA", "A BA DB", SPLIT),
        # After a pull.
        ("A |B BA CB", "A BA", "SEND"),
        ("A |B BA CA", "A BA", SPLIT),
        ("A |B BA !B CA", "A BA", "SEND"),
        ("A |B BA !A CA", "A BA", SPLIT),
        ("A |B BA CB DA", "A BA CB", "SEND"),
        ("A |C BA |C CB DB", "A BA CB", SPLIT),
        # A rollback has taken the pulled turns.
        ("A |B BA CA", "A", "SEND C"),
        ("A |C BA CA", "A", "SEND"),
        # The next client goes on from the pulled side, or rewinds it.
        ("A |B BA CA DB", "A BA", "FORK D"),
        ("A |B BA CA DC EA", "A BA", "FORK E"),
        ("A |B BA CA DC EC", "A BA", SPLIT),
        ("A |B BA CA DC >D EA", "A BA", SPLIT),
        ("A |B BA CA >C >B EA", "A BA", "FORK E"),
        # The file was deleted while open, and only the vault has the parents.
        ("CB", "A BA", "SEND REBUILD"),
        ("zy Cz", "A BA xB yx", "SEND REBUILD"),
        ("CB", "A BA CB", "REBUILD"),
        ("Cx", "A xA Bx", SPLIT),
        ("Cx", "A xy yx", SPLIT),
        # A compaction has written a record again.
        ("A BA A CA", "A BA", "SEND"),
    ],
)
def test_a_closed_file(here, there, expected):
    assert steps(here, there) == expected


@pytest.mark.parametrize(
    ("here", "there", "while_waiting", "while_at_work"),
    [
        ("A", "A BA", "APPEND", "WAIT"),
        ("A BA", "A", "SEND", "SEND"),
        ("A CA", "A BA", "FORK WAIT", "FORK WAIT"),
        ("CB", "A BA", "SEND WAIT", "SEND WAIT"),
    ],
)
def test_an_open_file(here, there, while_waiting, while_at_work):
    assert (steps(here, there, Openness.WAITING), steps(here, there, Openness.AT_WORK)) == (
        while_waiting,
        while_at_work,
    )


def test_the_results_of_parallel_calls_are_no_second_side():
    def block(kind, own, parent):
        return {**prompt(own, parent), "message": {"content": [{"type": kind}]}}

    past = [*log("A |B BA CA"), block("tool_use", "1", name("C")), block("tool_use", "2", "1")]
    assert steps([*past, block("tool_result", "3", "1"), block("tool_result", "4", "2")], "A BA") == SPLIT


def test_a_fence_that_an_upgrade_has_added_counts_from_its_turn():
    (fence,) = log("|B")
    assert steps([*log("A BA CA"), {**fence, "late": True}], "A BA") == SPLIT
    assert steps([*log("A BA CB DB"), {**fence, "late": True}], "A BA") == "SEND"


def test_a_fork_has_the_same_id_on_every_machine_and_in_every_version():
    assert fork_id(SESSION, "turn") == str(uuid.uuid5(uuid.UUID(SESSION), "turn"))
    assert fork_id("odd", "\ud800") == str(uuid.uuid5(uuid.uuid5(uuid.NAMESPACE_URL, "odd"), "\\ud800"))
