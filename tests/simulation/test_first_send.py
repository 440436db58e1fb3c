"""The first send of a session reads all of it, however long it is."""

import tracemalloc

from ccsync.claude.folder import TRANSCRIPT
from ccsync.kinds.context import Context
from ccsync.kinds.sessions.comparison import Comparison
from ccsync.kinds.sessions.inventory import local_copies
from ccsync.vault.store import Snapshot


def test_comparing_a_new_session_keeps_nothing_for_each_turn(world):
    computer = world.add("a")

    def bytes_kept(turns):
        client = computer.start()
        for _ in range(turns):
            client.turn("more")
        context, (copy,) = Context(computer, Snapshot(computer.store, None)), local_copies(computer)[client.session]
        tracemalloc.start()
        try:
            comparison = Comparison(context, client.session, copy.slug, {TRANSCRIPT: copy.stamp})
            assert comparison.gap.has_unsent
            return tracemalloc.get_traced_memory()[0]
        finally:
            tracemalloc.stop()

    assert bytes_kept(10) + 50_000 > bytes_kept(500)
