"""Random work in real checkouts on every machine: by itself, or between the steps of a schedule."""

import os
import random
import re
import shutil
import subprocess
from pathlib import Path

from helpers import transcripts

from ccsync.kinds.context import Context
from ccsync.kinds.work import arrival
from ccsync.local.audience import Audience
from ccsync.vault.store import Snapshot

NAMES = ("a.txt", "b.txt", "src/c.txt", "src/d.txt")


class Garage:
    """Each edit adds a line that no other has, so it can be followed."""

    def __init__(self, world, stream, log):
        self.world, self.computers, folder = world, world.computers, world.folder
        self.random, self.log, self.thrown_away, self.arrivals = stream, log, set(), 0
        self.session, self.origin = self.world.new_id(), folder / "garage.git"
        self.left = {}
        """For each machine, the files that it had at each of its syncs."""
        self.git(folder, "init", "-q", "--bare", "-b", "main", self.origin)
        for computer in self.computers:
            computer.config.values["work"] = "on"
            self.git(folder, "clone", "-q", self.origin, self.root(computer))
            (self.root(computer) / ".env").write_text(f"of {computer.id}")
            (self.root(computer) / ".git/info/exclude").write_text(".env")

    def join(self):
        first = self.computers[0]
        self.turn(first)
        self.left[first.id] = [{}]
        first.sync()
        for computer in self.computers[1:]:
            computer.bind("garage", "garage")
            self.sync(computer)

    def root(self, computer):
        return Path(computer.on_disk(computer.project("garage")))

    def git(self, where, *words):
        command = ["git", "-c", "user.name=n", "-c", "user.email=n@example.invalid", *words]
        environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.run(command, cwd=where, env=environment, capture_output=True, text=True).stdout

    def files(self, computer):
        return {name: path.read_text() for name in NAMES if (path := self.root(computer) / name).exists()}

    def commits(self, computer):
        return set(self.git(self.root(computer), "rev-list", "--branches").split())

    def lines(self, computer):
        history = self.git(self.root(computer), "log", "-p", "--branches")
        return set(re.findall(r"line-\d+", history + "".join(self.files(computer).values())))

    def turn(self, computer):
        directory = computer.project("garage")
        path = Path(computer.claude.projects, transcripts.slug(directory), self.session + ".jsonl")
        transcripts.Client(path, directory, self.world.new_id).turn("more")

    def edit(self, computer):
        path = self.root(computer) / self.random.choice(NAMES)
        path.parent.mkdir(exist_ok=True)
        with path.open("a") as file:
            print(f"line-{len(self.log)}", file=file)
        if self.random.random() < 0.3:
            self.git(self.root(computer), "add", path)

    def commit(self, computer):
        self.git(self.root(computer), "add", "-A")
        self.git(self.root(computer), "commit", "-qm", "work")
        if self.random.random() < 0.4:
            self.git(self.root(computer), "push", "-qu", "origin", "HEAD")

    def branch(self, computer):
        self.git(self.root(computer), "switch", "-qc", f"topic{len(self.log)}")

    def throw_away(self, computer):
        before = self.lines(computer)
        self.git(self.root(computer), "reset", "-q", "--hard")
        self.git(self.root(computer), "clean", "-qfd")
        self.thrown_away |= before - self.lines(computer)

    def lose_cache(self, computer):
        shutil.rmtree(computer.state("cache"), ignore_errors=True)

    def sync(self, computer):
        before = self.files(computer)
        self.left.setdefault(computer.id, []).append(before)
        self.world.killing(self.random.choice([None, None, self.random.randrange(10)]), computer.sync)
        assert self.files(computer) == before, "a sync changed a checkout"

    def resume(self, computer):
        computer.sync()
        lines, commits, said = self.lines(computer), self.commits(computer), []

        def bring():
            context = Context(computer, Snapshot(computer.store, computer.store.cached()))
            said[:] = arrival.on_resume(context, self.session, computer.project("garage"), Audience()).lines

        if self.world.killing(self.random.choice([None, self.random.randrange(8)]), bring):
            bring()
        self.log[-1] += f" {said}"
        assert lines - self.lines(computer) <= self.thrown_away, "an edit is lost"
        assert commits <= self.commits(computer), "a commit is lost"
        assert (self.root(computer) / ".env").read_text() == f"of {computer.id}", "an ignored file was touched"
        if claim := re.search(r"is (?:now )?as (\w+) left it", "".join(said)):
            assert self.files(computer) in self.left[claim[1]], "the files are not as it is said"
            self.arrivals += "is now" in claim[0]

    def step(self, computer):
        """The user mostly stays at one machine, and sometimes edits on another. Returns where they are then."""
        (step,) = self.random.choices(
            [self.edit, self.commit, self.branch, self.throw_away, self.lose_cache, self.sync], [8, 3, 1, 2, 1, 2]
        )
        where = computer if self.random.random() < 0.85 else self.random.choice(self.computers)
        self.log.append(f"{where.disk.name} {step.__name__}")
        step(where)
        if self.random.random() < 0.4:
            self.turn(computer)
            self.sync(computer)
            self.left[computer.id].append(self.files(computer))
            computer.sync()
            computer = self.random.choice([other for other in self.computers if other is not computer])
            self.left[computer.id].append(self.files(computer))
            self.log.append(f"{computer.disk.name} resume")
            self.resume(computer)
        return computer

    def run(self):
        computer = self.computers[0]
        for _ in range(25):
            computer = self.step(computer)
        self.world.settle()


class WorkSteps:
    """Real git is slow, so only a share of the schedules has these."""

    def __init__(self, schedule, seed):
        self.random = random.Random(f"work {seed}")
        self.garage = Garage(schedule.world, self.random, schedule.log)
        self.computer, self.files = schedule.world.computers[0], {}
        self.garage.join()
        self.look()

    def look(self):
        """Any other step may sync what is there now."""
        for computer in self.garage.computers:
            self.files[computer] = self.garage.files(computer)
            self.garage.left[computer.id].append(self.files[computer])

    def between_steps(self):
        self.check()
        if self.random.random() < 0.4:
            self.computer = self.garage.step(self.computer)
            self.look()

    def finish(self):
        pass

    def check(self):
        assert self.files == {each: self.garage.files(each) for each in self.files}, "a sync changed a checkout"
