import random
import statistics

import pytest

from ccsync.vault.encrypted import chain


@pytest.mark.parametrize("spread", [0, 1, 2])
def test_years_of_turns_leave_few_packs_and_a_usual_turn_sends_only_itself(spread):
    chance, sizes, turns, sent = random.Random(1), [], [], []
    for _ in range(20_000):
        turns.append(int(4000 * chance.lognormvariate(0, spread)))
        place = chain.kept(sizes, turns[-1])
        sizes[place:] = [sum(sizes[place:]) + turns[-1]]
        sent.append(sizes[-1])
    assert len(sizes) < 60 + sum(turns) // (1 << 20)
    assert statistics.median(sent) < 6000
    assert sum(sent) < 5 * sum(turns)
