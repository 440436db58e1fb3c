"""Ignoring, forgetting and purging in a schedule. A purge happens under all the other data too."""

import contextlib
import random
import uuid
from pathlib import Path

from helpers import transcripts

from ccsync.kinds.plan import NO_DATA, Selection
from ccsync.kinds.sessions import ignore_list
from ccsync.support.errors import Unreachable
from ccsync.sync import rewriting
from ccsync.sync.engine import Engine
from ccsync.sync.request import Contact, Request
from ccsync.vault.store import Snapshot


def look(computer):
    engine = Engine(computer, computer.store)
    engine.run(Request(dry_run=True, contact=Contact.NONE, selection=NO_DATA))
    return engine.context


class PrivacySteps:
    def __init__(self, schedule, seed):
        self.schedule, self.world = schedule, schedule.world
        self.random = random.Random(f"privacy {seed}")
        self.sessions, self.ignored, self.forgotten = {}, {}, set()
        self.weights = {
            self.begin: 3,
            self.begin_ignored: 1,
            self.reopen: 2,
            self.close: 2,
            self.forget: 2,
            self.purge: 1,
        }

    def new_id(self):
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def between_steps(self):
        if self.random.random() < 0.25:
            (step,) = self.random.choices(list(self.weights), list(self.weights.values()))
            computer = self.random.choice(self.world.computers)
            self.schedule.log.append(f"{computer.disk.name} diary {step.__name__}")
            step(computer)

    def begin(self, computer, ignored=False):
        directory, session = computer.project("diary"), self.new_id()
        if ignored:
            ignore_list.ignore_session(look(computer), session, None)
        path = Path(computer.claude.projects, transcripts.slug(directory), session + ".jsonl")
        transcripts.Client(path, directory, self.new_id).turn(f"words of {session}")
        (self.ignored if ignored else self.sessions)[session] = computer
        self.schedule.note(session[:4])

    def begin_ignored(self, computer):
        self.begin(computer, ignored=True)

    def reopen(self, computer):
        """Only its author adds turns, so that a session has no copies that would outlive it."""
        for path in self.random.sample(found := computer.transcripts(diary=True), min(1, len(found))):
            if path.stem not in computer.diary_clients:
                cwd = next(record["cwd"] for record in transcripts.load(path) if "cwd" in record)
                computer.diary_clients[path.stem] = transcripts.Client(path, cwd, self.new_id)
            if self.sessions.get(path.stem) is computer:
                computer.diary_clients[path.stem].turn("more")
            self.schedule.note(path.stem[:4])

    def close(self, computer):
        computer.diary_clients.clear()

    def forget(self, computer):
        for path in [path for path in computer.transcripts(diary=True) if path.stem in self.sessions][:1]:
            context = look(computer)
            ignore_list.forget(context, ignore_list.forgetting_target(context, path.stem), keep_local=False)
            self.forgotten.add(path.stem)
            self.schedule.note(path.stem[:4])
            self.world.killing(
                self.random.choice([None, self.random.randrange(8)]),
                lambda: computer.run(selection=Selection(["session"])),
            )

    def purge(self, computer):
        """The purging machine holds its lock, so only another can sync meanwhile."""
        others = [each for each in self.world.computers if each is not computer]
        self.world.rival = self.random.choice([None, self.random.choice(others).sync])
        with contextlib.suppress(Unreachable):
            if self.world.remote.tip:
                rewriting.purge(Engine(computer, computer.store), lambda text: None)
        self.world.rival = None

    def finish(self):
        for computer in self.world.computers:
            self.close(computer)

    def check(self):
        remote, first = self.world.remote, self.world.computers[0]
        everything = b"".join(value for value in remote.objects.values() if isinstance(value, bytes))
        assert not [session for session in self.ignored if session.encode() in everything], "an ignored session left"
        for computer in self.world.computers:
            own = {session for session, author in self.ignored.items() if author is computer}
            here = {path.stem for path in computer.transcripts(diary=True)}
            assert here == self.sessions.keys() - self.forgotten | own, f"the diaries disagree on {computer.disk.name}"
        vault = Snapshot(first.store, first.store.fetch())
        assert not vault.list("tombstones"), "a tombstone is never pruned"
        at_the_tip = b"".join(vault.content(name, entry) for name, entry in vault.walk("sessions"))
        assert not [session for session in self.forgotten if session.encode() in at_the_tip], "it is not forgotten"
