"""Random work in real checkouts on three machines, under kills and lost caches."""

import pytest

from ccsync.kinds.work.record import Record
from simulation.work_steps import Garage
from simulation.world import World


def run(folder, seed):
    world = World(folder, seed)
    for name in "abc":
        world.add(name)
    garage = Garage(world, world.random, [])
    with garage.world.watching():
        try:
            garage.join()
            garage.run()
        except AssertionError as error:
            raise AssertionError("\n".join([*garage.log, str(error)])) from error
    return garage


@pytest.mark.further
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 30))])
def test_no_edit_or_commit_is_lost(seed, tmp_path):
    garage = run(tmp_path, seed)
    assert seed or garage.arrivals > 2


@pytest.mark.slow
def test_replacing_changes_regardless_of_ancestry_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr(Record, "is_replaced_by", lambda *_: True)
    with pytest.raises(AssertionError, match="an edit is lost"):
        for seed in range(20):
            (tmp_path / str(seed)).mkdir()
            run(tmp_path / str(seed), seed)
