"""Several machines with different systems, one vault, and the means to break things between any two steps."""

import contextlib
import itertools
import os
import random
import shutil
import time
import uuid
from pathlib import Path
from unittest import mock

from helpers import transcripts
from helpers.memory_store import MemoryRemote, MemoryStore

from ccsync import bundle
from ccsync.kinds.plan import EVERYTHING, NO_DATA
from ccsync.local.config import Config
from ccsync.local.machine import Machine
from ccsync.local.presence import Presence
from ccsync.projects import binding
from ccsync.rules import paths
from ccsync.support import files, system
from ccsync.support.errors import Unreachable
from ccsync.sync.engine import Engine
from ccsync.sync.request import Contact, Request
from simulation import content
from simulation.hooked import Hooks

SYSTEMS = [
    ("linux", "/home/ann", "/home/ann/work"),
    ("win32", "C:\\Users\\Юля", "D:\\My Code"),
    ("darwin", "/Users/cy", "/Volumes/Dev"),
    ("linux", "/srv/dee", "/srv/dee/src"),
    ("win32", "C:\\Users\\eve", "C:\\Users\\eve\\repos"),
]
PROJECTS = ("shop", "notes")


class Killed(BaseException):
    pass


class Computer(Machine):
    def __init__(self, world, number, name, skew=0):
        self.world, self.skew = world, skew
        self.disk = world.folder / str(number)
        system_name, home, self.code = SYSTEMS[number]
        self.os = system_name
        values = {"machine": name, "vault": "v", "claude-dir": paths.join(system_name, home, ".claude")}
        super().__init__(Config(str(self.disk / "state"), values), system_name, home)
        self.store = MemoryStore(world.remote, world.on_connection)
        self.clients, self.diary_clients = {}, {}
        self.presence = Presence(self.state_dir, self.now, self._birth_of)
        self.hooks = Hooks(self)
        for project in PROJECTS:
            Path(self.on_disk(self.project(project))).mkdir(parents=True)
        # `shop` binds by its remote. `notes` has none, so each machine makes its own until the user binds it.
        config = Path(self.on_disk(self.project("shop")), ".git", "config")
        config.parent.mkdir()
        config.write_text('[remote "origin"]\n\turl = git@example.com:team/shop.git\n')

    def project(self, name, folder=""):
        return paths.join(self.os, paths.join(self.os, self.code, name), folder)

    def on_disk(self, path):
        return os.path.join(self.disk, *(part.rstrip(":") for part in paths.parts(self.os, path)))

    def resolve(self, path):
        """Git answers with paths on the real disk."""
        if path.startswith(f"{self.disk}/"):
            path = path.removeprefix(str(self.disk))
            path = f"{path[1]}:{path[2:]}" if self.os == "win32" else path
        return paths.normal(self.os, path)

    def has_program(self, program):
        return True

    def links(self):
        return {}

    def now(self):
        self.world.time += 0.001
        return self.world.time + self.skew

    def _birth_of(self, pid):
        return "" if any(client.pid == pid for client in self.clients.values()) else None

    def pause(self, seconds):
        pass

    def open_sessions(self):
        return {*self.clients, *self.diary_clients}

    def listening_sessions(self):
        """A directed story can say that a client listens, and do without its hooks."""
        return {session for session, client in self.clients.items() if client.listens} | super().listening_sessions()

    def reload(self, client):
        """`/resume` with its own id, in the process that it had."""
        self.world.time += 2
        client.load()
        self.hooks.fire(client, "SessionEnd", reason="resume")
        self.hooks.fire(client, "SessionStart", source="resume")

    def transcripts(self, *, diary=False):
        """The project `diary` is kept apart, since its sessions are ignored and forgotten. So is that of the work."""
        found = (path for path in Path(self.claude.projects).glob("*/*.jsonl") if "garage" not in path.parent.name)
        return sorted(path for path in found if ("diary" in path.parent.name) == diary)

    def run(self, **options):
        """Returns the report, or None if the machine is offline."""
        options.setdefault("selection", self.world.selection)
        with contextlib.suppress(Unreachable):
            return Engine(self, self.store).run(Request(directories=[self.project("shop")], **options))
        return None

    def sync(self):
        return self.run()

    def bind(self, key, project):
        engine = Engine(self, self.store)
        engine.run(
            Request(dry_run=True, contact=Contact.NONE if self.store.offline else Contact.FETCH, selection=NO_DATA)
        )
        binding.bind(engine.context.projects, key, self.project(project))
        engine.context.projects.remember(published=False)

    def wipe(self):
        self.world.before_wipe()
        shutil.rmtree(self.state_dir, ignore_errors=True)
        self.store.reset()

    def start(self, project="shop", folder="", hooks=False):
        directory = self.project(project, folder)
        path = Path(self.claude.projects, transcripts.slug(directory), self.world.new_id() + ".jsonl")
        return self.register(transcripts.Client(path, directory, self.world.new_id), hooks)

    def load(self, path):
        """What a client does before any hook runs."""
        known = [self.project(name, folder) for name in PROJECTS for folder in ("", "api")]
        recorded = [r.get("cwd") or r.get("relocatedCwd") for r in transcripts.load(path)]
        cwd = next((d for d in known + recorded if d and transcripts.slug(d) == path.parent.name), self.home)
        client = transcripts.Client(path, cwd, self.world.new_id)
        client.started = self.now()
        return client

    def register(self, client, hooks=False):
        self.clients[client.session] = self.witnessed(client)
        client.listens, client.pid = False, hooks and next(self.world.pids)
        if hooks:
            self.hooks.fire(client, "SessionStart", source="resume" if client.path.exists() else "startup")
        return client

    def witnessed(self, client):
        client.witness = lambda record: self.world.records.update({record["uuid"]: content.neutral(record, self)})
        return client

    def resume(self, path, hooks=False):
        return self.register(self.load(path), hooks)

    def close(self, client, cleanly=True):
        if cleanly and client.path.exists():
            client.close()
            self.stamp(client)
        if cleanly and client.pid:
            self.hooks.fire(client, "SessionEnd", reason="prompt_input_exit")
        del self.clients[client.session]

    def stamp(self, client):
        os.utime(client.path, (self.now(), self.now()))

    def file_of(self, session):
        found = [path for path in self.transcripts() if path.stem == session]
        assert len(found) == 1, f"{self.disk.name} lacks {session}, or has it twice"
        return found[0]

    def said(self, session):
        return transcripts.said(transcripts.resumed(transcripts.load(self.file_of(session))))


class World:
    def __init__(self, folder, seed=0):
        self.folder, self.random = Path(folder), random.Random(seed)
        self.remote, self.time, self.pids = MemoryRemote(), time.time(), itertools.count(1)
        self.computers = []
        self.selection = EVERYTHING
        self.records = {}
        """Every record as its client wrote it, by uuid, with neutral paths."""
        self.rolled_back = False
        self.before_wipe = lambda: None
        self.writes = 0
        self.fuse = None
        """How many more steps until the running process is killed."""
        self.rival = None
        """What another machine does in the instant before the next push."""

    def add(self, name, skew=0):
        self.computers.append(Computer(self, len(self.computers), name, skew))
        return self.computers[-1]

    def new_id(self):
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def step(self):
        if self.fuse is not None:
            self.fuse -= 1
            if self.fuse < 0:
                self.fuse = None
                raise Killed

    def on_connection(self, moment):
        if moment == "push" and self.rival:
            rival, fuse, self.rival, self.fuse = self.rival, self.fuse, None, None
            rival()
            self.fuse = fuse
        self.step()

    def killing(self, steps, action):
        """Returns whether the action was still running after that many writes and connections."""
        self.fuse = steps
        try:
            action()
        except Killed:
            return True
        finally:
            self.fuse = None
        return False

    @contextlib.contextmanager
    def watching(self):
        """Counts every change that ccsync makes to a file, and lets a kill strike just before it or halfway."""
        real_replace, real_append, real_remove = system.replace, files.append, files.remove

        def counted(change):
            def wrapper(path, *arguments, **options):
                if os.path.exists(path):
                    self.step()
                    self.writes += 1
                return change(path, *arguments, **options)

            return wrapper

        def append(path, pieces, **options):
            data = b"".join(pieces)
            if self.fuse == 0:
                with open(path, "ab") as file:
                    file.write(data[: self.random.randrange(len(data) + 1)])
            return counted(real_append)(path, [data], **options)

        with contextlib.ExitStack() as patches:
            for owner, name, stand_in in (
                (system, "replace", counted(real_replace)),
                (files, "remove", counted(real_remove)),
                (files, "append", append),
                (os, "fsync", lambda descriptor: None),
                (bundle, "build", lambda: b"the program"),
                (bundle, "shipped", lambda folder: {}),
            ):
                patches.enter_context(mock.patch.object(owner, name, stand_in))
            yield self

    def settle(self):
        """Everyone closes their sessions, gets online and syncs until nothing more happens."""
        for computer in self.computers:
            computer.store.offline = False
            for client in list(computer.clients.values()):
                computer.close(client)
        for _ in range(8):
            before = (self.remote.tip, self.writes)
            reports = [computer.sync() for computer in self.computers]
            if before == (self.remote.tip, self.writes):
                problems = [notice for report in reports for notice in report.unfinished()]
                assert not problems, problems
                return
        raise AssertionError(f"the machines never stop syncing: {[(r.sent, r.received) for r in reports]}")
