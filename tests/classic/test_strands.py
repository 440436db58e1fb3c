"""The conversations within a file that the classic tool has merged. `common.log` explains the notation."""

import pytest
from kinds.sessions.common import local_log, log, name

from ccsync.classic.strands import Tree
from ccsync.kinds.sessions.decide import fork_id


def strands(folder, minutes, versions="111"):
    records = [
        {**record, "timestamp": f"2026-01-01T10:{minute:02}:00Z", "version": version}
        for record, minute, version in zip(log("A BA CA"), minutes, versions)
    ]
    found, rewinds = Tree([local_log(folder, records)]).strands("s", name("C"))
    return [(strand.session, strand.head) for strand in found], rewinds


@pytest.mark.parametrize(("minutes", "versions"), [((0, 1, 30), "111"), ((0, 1, 2), "112")])
def test_a_hidden_side_gets_the_id_that_a_sync_would_give_it(tmp_path, minutes, versions):
    assert strands(tmp_path, minutes, versions) == ([("s", name("C")), (fork_id("s", name("B")), name("B"))], 0)


def test_a_prompt_that_was_replaced_at_once_is_a_rewind(tmp_path):
    assert strands(tmp_path, (0, 1, 2)) == ([("s", name("C"))], 1)
