import pytest

from simulation.world import World


@pytest.fixture
def world(tmp_path):
    with World(tmp_path).watching() as world:
        yield world


@pytest.fixture
def shared(world):
    """Three machines (Linux, Windows, macOS) that all have one session of one turn."""
    a, b, c = (world.add(name) for name in "abc")
    client = a.start()
    client.turn("first")
    a.close(client)
    world.settle()
    return a, b, c, client.session


@pytest.fixture(autouse=True)
def no_git_configuration(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
