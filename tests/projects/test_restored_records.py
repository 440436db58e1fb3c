"""A vault that is rolled back loses the records of its projects, and the machines write them again."""

import shutil
from pathlib import Path

import pytest

from ccsync.kinds.context import Context
from ccsync.vault.store import Snapshot


def send_a_session(computer):
    client = computer.start("shop")
    client.turn("one")
    computer.close(client)
    computer.run(receive=False)


def projects_of(computer):
    return Context(computer, Snapshot(computer.store, computer.store.fetch())).projects


@pytest.fixture
def restored(world):
    computer = world.add("a")
    computer.sync()
    backup = world.remote.tip
    send_a_session(computer)
    world.remote.tip = backup
    computer.run(receive=False)
    return computer


def test_the_record_has_its_remote_at_once(restored):
    assert projects_of(restored).remotes("shop") == ["example.com/team/shop"]


def test_another_repository_with_that_name_is_another_project(world, restored):
    other = world.add("b")
    config = Path(other.on_disk(other.project("shop")), ".git", "config")
    config.write_text(config.read_text().replace("team/", "rival/"))
    send_a_session(other)
    assert projects_of(other).place_of(other.project("shop")).key == "shop-2"


def test_a_clone_that_takes_a_key_by_its_name_gives_it_its_remote(world):
    a, b = world.add("a"), world.add("b")
    shutil.rmtree(Path(a.on_disk(a.project("shop")), ".git"))
    a.bind("shop", "shop")
    a.sync()
    assert projects_of(a).records["shop"]["awaited"]
    send_a_session(b)
    assert projects_of(b).remotes("shop") == ["example.com/team/shop"]
