"""Machines of any OS on this disk, each with the whole engine and a real git vault."""

import contextlib
import os
from pathlib import Path

from ccsync.kinds.plan import NO_DATA
from ccsync.local.config import Config
from ccsync.local.machine import Machine
from ccsync.projects import binding
from ccsync.rules import paths
from ccsync.sync.engine import Engine
from ccsync.sync.request import Request
from ccsync.vault.git.cache import create_bare
from ccsync.vault.git.git_store import GitStore
from ccsync.vault.git.process import Git
from helpers.transcripts import Client, slug


class ForeignMachine(Machine):
    """Its disk is the folder `base/disk`, and its id is the name of `base`. `linked` maps links to their targets."""

    def __init__(self, base, vault, os_name, home, linked=None):
        self.base, self.linked = Path(base), linked or {}
        if not Path(vault).exists():
            create_bare(str(vault))
        values = {"machine": self.base.name, "remote": str(vault), "branch": "main", "vault": "0" * 32}
        values["claude-dir"] = paths.join(os_name, home, ".claude")
        super().__init__(Config(str(self.base / "state"), values), os_name, home)
        os.makedirs(self.claude.projects)

    def on_disk(self, path):
        parts = paths.parts(self.os, self.resolve(path))
        return str(self.base.joinpath("disk", *(part.replace(":", "") for part in parts)))

    def resolve(self, path):
        for link, target in self.linked.items():
            if (below := paths.relative(self.os, link, path)) is not None:
                return paths.join(self.os, target, below)
        return paths.normal(self.os, path)

    def links(self):
        return dict(self.linked)

    def run(self, **request):
        git = Git(self.state("cache", "store.git"), attended=False, patience=60, progress=lambda _: None)
        with contextlib.closing(GitStore(git, self.config["remote"], "main", self.id)) as store:
            self.engine = Engine(self, store)
            return self.engine.run(Request(**request))

    def sync(self, **request):
        report = self.run(**request)
        assert report.unfinished() == []
        return report

    def bind(self, key, path):
        os.makedirs(self.on_disk(path), exist_ok=True)
        self.run(dry_run=True, selection=NO_DATA)
        binding.bind(self.engine.context.projects, key, path)
        self.engine.context.projects.remember(published=False)

    def transcript(self, directory, session):
        return Path(self.claude.projects, slug(directory), f"{session}.jsonl")

    def client(self, directory, session):
        os.makedirs(self.on_disk(directory), exist_ok=True)
        return Client(self.transcript(directory, session), directory)
