"""Which project a folder belongs to."""

from pathlib import Path

import pytest
from simulation.privacy_steps import look

from ccsync.projects import ssh_aliases


def test_a_subfolder_is_in_its_checkouts_project(world):
    a = world.add("a")
    assert look(a).projects.place_of(a.project("shop", "api")) == ("shop", a.project("shop"), "api")


def test_two_folders_of_one_name_get_two_keys(world):
    a = world.add("a")
    projects = look(a).projects
    assert [projects.place_of(a.project(top, "notes")).key for top in ("one", "two")] == ["notes", "notes-2"]


def test_projects_that_were_merged_in_both_directions_have_one_key(world):
    projects = look(world.add("a")).projects
    projects.records = {"one": {"merged_into": "two"}, "two": {"merged_into": "one"}}
    assert projects.canonical("one") == projects.canonical("two")


@pytest.mark.parametrize(
    ("configuration", "host"),
    [
        ("Host work\n  HostName example.com", "example.com"),
        ("\ufeffhost=W*\r\nhostname %h.example.com\r\n", "work.example.com"),
        ("Host * !work\n  HostName example.com", "work"),
        ("Match exec true\n  HostName example.com", "work"),
    ],
)
def test_an_ssh_alias(world, configuration, host):
    a = world.add("a")
    path = Path(a.on_disk(a.home), ssh_aliases.CONFIG)
    path.parent.mkdir()
    path.write_bytes(configuration.encode())
    assert ssh_aliases.real_host(a, "work") == host
