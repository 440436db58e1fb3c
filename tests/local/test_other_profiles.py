"""Whether a session of another profile, launched above a checkout, has worked in it."""

import json
import os

import pytest

from ccsync.claude import slugs
from ccsync.local import profiles
from ccsync.local.config import Config
from ccsync.local.machine import Machine


@pytest.fixture
def has_worked(tmp_path):
    def ask(text):
        log = tmp_path / ".claude-job/projects" / slugs.of(str(tmp_path)) / "11111111-1111-4111-8111-111111111111.jsonl"
        log.parent.mkdir(parents=True)
        log.write_text(json.dumps({"type": "user", "cwd": str(tmp_path), "message": {"content": text}}) + "\n")
        values = {"machine": "a", "claude-dir": str(tmp_path / ".claude")}
        machine = Machine(Config(str(tmp_path / ".ccsync"), values), "linux", str(tmp_path))
        return profiles.has_worked_in(machine, profiles.Profile(str(tmp_path / ".claude-job"), {}), f"{tmp_path}/shop")

    return ask


@pytest.mark.parametrize(
    "text", ["~/shop", "cat shop/a.py", "found:\nshop/a.py", "cd shop && ls", "src\\shop\\a", "./shop."]
)
def test_any_spelling_of_its_path_counts(has_worked, text):
    assert has_worked(text)


@pytest.mark.parametrize("text", ["example.com/shopping", "workshop/notes", "my-shop/a.py", "/shop-two", "a shop"])
def test_a_part_of_another_word_does_not(has_worked, text):
    assert not has_worked(text)


def test_a_folder_that_cannot_be_read_may_hold_such_a_session(has_worked, monkeypatch):
    def refuse(path, real=os.scandir):
        if os.path.basename(os.path.dirname(path)) == "projects":
            raise PermissionError
        return real(path)

    monkeypatch.setattr(os, "scandir", refuse)
    assert has_worked("nothing")
