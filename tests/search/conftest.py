import json
import os

import pytest
from helpers import transcripts

from ccsync.commands import main


class Archive:
    """A home with conversations in it, before any `init`."""

    def __init__(self, home, capsys):
        self.home, self._capsys, self.count = home, capsys, 0

    def session(self, *turns, project="shop"):
        """Each turn is a prompt and its answer."""
        self.count += 1
        cwd = self.home / project
        cwd.mkdir(exist_ok=True)
        name = f"{self.count:08x}-0000-4000-8000-000000000000.jsonl"
        client = transcripts.Client(self.home / ".claude/projects" / transcripts.slug(cwd) / name, cwd)
        for turn in turns:
            client.turn(*turn)
        return client

    def run(self, *words, status=0):
        self._capsys.readouterr()
        assert main.run(list(map(str, words))) == status
        printed = self._capsys.readouterr()
        return printed.out + printed.err

    def search(self, *words, options=()):
        return json.JSONDecoder().raw_decode(self.run("search", "--json", *options, "--", *words))[0]

    def ids(self, *words, options=()):
        return [row["id"] for row in self.search(*words, options=options)]


@pytest.fixture
def archive(tmp_path, monkeypatch, capsys):
    for name in [
        name for name in os.environ if name.startswith(("CLAUDE", "CCSYNC", "ANTHROPIC", "GIT_", "LANG", "LC_"))
    ]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path.resolve()))
    return Archive(tmp_path.resolve(), capsys)
