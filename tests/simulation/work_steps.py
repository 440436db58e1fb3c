"""Random work in real checkouts on every machine: by itself, or between the steps of a schedule.

The user also acts while ccsync does: before any git command, any write to a file and any connection.
"""

import contextlib
import os
import random
import shutil
import tempfile
import time
from pathlib import Path
from unittest import mock

from helpers import transcripts

from ccsync.kinds.context import Context
from ccsync.kinds.work import arrival, finding, placing, resuming
from ccsync.kinds.work.repo import Repo
from ccsync.local.audience import Audience
from ccsync.support import files
from ccsync.support.errors import Failure
from ccsync.sync import undo
from ccsync.vault.store import Snapshot
from simulation import work_habits
from simulation.work_oracle import IMPOSSIBLE_ON_WINDOWS, NAMES, RUN_BIT, TRACKED, Oracle, files_of, git, worktree_in
from simulation.world import World

TROUBLES = (
    "meddling", "kills", "clones", "merges", "undoing", "odd names", "run bits", "unreadable", "read-only", "scripts",
    "rewriting",
)  # fmt: skip
_POINTS_IN_A_SYNC, _POINTS_IN_AN_ARRIVAL = 22, 75


class User:
    """What a person does with a checkout."""

    def __init__(self, folder, stream, troubles):
        self.random, self.troubles, self.origin, self.count = stream, troubles, folder / "garage.git", 0
        git(folder, "init", "-q", "--bare", "--template=", "-b", "main", self.origin)
        git(folder, "init", "-q", "--template=", "-b", "main", first := folder / "first")
        (first / "src").mkdir()
        for name in (*TRACKED, ".gitignore"):
            (first / name).write_text(".env\n")
        git(first, "add", "-A")
        git(first, "commit", "-qm", "start")
        git(first, "push", "-q", self.origin, "main")

    def clone(self, root, is_windows):
        shutil.rmtree(root, ignore_errors=True)
        git(self.origin, "clone", "-q", "--template=", self.origin, root)
        if is_windows:
            git(root, "config", "core.fileMode", "false")
        (root / ".env").write_text(str(root))

    def edit(self, root, is_windows):
        has_odd_names = "odd names" in self.troubles and not is_windows
        path = root / self.random.choice([name for name in NAMES if has_odd_names or name not in IMPOSSIBLE_ON_WINDOWS])
        path.parent.mkdir(exist_ok=True)
        self.count += 1
        with path.open("a") as file:
            print(f"line-{self.count}", file=file)
        return path

    def stage(self, root, is_windows):
        """Half of the time the line is then in the index alone."""
        path = self.edit(root, is_windows)
        git(root, "add", path)
        if self.random.random() < 0.5:
            path.write_text(path.read_text().replace(f"line-{self.count}\n", ""))

    def delete(self, root, _):
        (root / self.random.choice(NAMES)).unlink(missing_ok=True)

    def make_runnable(self, root, is_windows):
        if not is_windows and (root / "tool.sh").exists():
            (root / "tool.sh").chmod(0o755)

    def commit(self, root, _):
        git(root, "reset", "-q", "--", *IMPOSSIBLE_ON_WINDOWS)
        git(root, "add", "-A", "--", ".", *(f":!{name}" for name in IMPOSSIBLE_ON_WINDOWS))
        git(root, "commit", "-qm", "work")
        if self.random.random() < 0.4:
            git(root, "push", "-qu", "origin", "HEAD")

    def rewrite(self, root, _):
        if git(root, "rev-list", "-1", "HEAD", "--not", "--remotes"):
            git(root, "reset", "-q", "--", *IMPOSSIBLE_ON_WINDOWS)
            git(
                root,
                *self.random.choice(
                    [
                        ("commit", "--amend", "-m", f"again {self.count}"),
                        ("reset", "HEAD~"),
                        ("reset", "--hard", "HEAD~"),
                    ]
                ),
            )

    def branch(self, root, _):
        self.count += 1
        git(root, "switch", "-qc", f"topic{self.count}")

    def throw_away(self, root, _):
        git(root, "reset", "-q", "--hard")
        git(root, "clean", "-qfd")

    def choose(self, *, in_passing):
        weights = {self.edit: 8, self.stage: 4, self.delete: 1, self.commit: 1 if in_passing else 3}
        weights.update({self.branch: 1, self.throw_away: 1, self.clone: 1.5 * ("clones" in self.troubles)})
        weights[self.make_runnable] = 2 * ("run bits" in self.troubles)
        weights[self.rewrite] = 3 * ("rewriting" in self.troubles)
        return self.random.choices(list(weights), list(weights.values()))[0]


class Garage:
    """Unless it `is_alone`, other steps take machines offline and roll the vault back, so a turn may not arrive."""

    def __init__(self, world, stream, log, troubles=None, *, is_alone=True):
        self.is_alone = is_alone
        self.world, self.computers, self.random, self.log = world, world.computers, stream, log
        self.troubles = [each for each in TROUBLES if stream.random() < 0.6] if troubles is None else troubles
        self.log.append(f"troubles: {self.troubles}")
        self.user, self.session = User(world.folder, stream, self.troubles), world.new_id()
        self.tally = dict.fromkeys(("resumes", "arrivals", "claims", "meddlings", "kills"), 0)
        for computer in self.computers:
            computer.config.values["work"] = "on"
            self.user.clone(self.root(computer), computer.os == "win32")
        windows = [each.disk.name for each in self.computers if each.os == "win32"]
        self.oracle = Oracle({each.disk.name: self.root(each) for each in self.computers}, windows)
        self._restricted, self._taken = {}, set()

    def root(self, computer):
        return Path(computer.on_disk(computer.project("garage")))

    def _happens(self, trouble, chance):
        return trouble in self.troubles and self.random.random() < chance

    def join(self):
        first = self.computers[0]
        self.turn(first)
        first.sync()
        for computer in self.computers[1:]:
            computer.bind("garage", "garage")
            computer.sync()

    def _directory_of(self, computer, session):
        """Where another session has the checkout, this one has moved to a worktree."""
        directory = computer.project("garage")
        for moved in Path(computer.claude.projects).glob(f"*-garage-*/{session}.jsonl"):
            worktrees = (computer.resolve(str(path)) for path in computer.disk.rglob("garage-*"))
            directory = next(each for each in worktrees if transcripts.slug(each) == moved.parent.name)
        return directory

    def turn(self, computer, session=None):
        session = session or self.session
        directory = self._directory_of(computer, session)
        path = Path(computer.claude.projects, transcripts.slug(directory), session + ".jsonl")
        transcripts.Client(path, directory, self.world.new_id).turn("more")
        return path

    def act(self, computer, *, in_passing=False):
        action = self.user.choose(in_passing=in_passing)
        self.log.append(f"{computer.disk.name} {'meanwhile ' * in_passing}{action.__name__} {self.user.count + 1}")
        action(self.root(computer), computer.os == "win32")
        self.oracle.user_acted(computer.disk.name, discards=action != self.user.clone)
        if computer.os == "win32" and action in (self.user.throw_away, self.user.delete):
            self.oracle.discarded.add(RUN_BIT)

    def _restrict(self, path, mode):
        if path.exists():
            self.log.append(f"chmod {mode:o} {path.name}")
            self._restricted[path] = path.stat().st_mode
            path.chmod(mode)

    def _lift_restrictions(self):
        while self._restricted:
            path, mode = self._restricted.popitem()
            path.chmod(mode)

    def _disturbed(self, computer, action, points, pause):
        """Runs ccsync with the user at its elbow, and `pause` before each act. Returns whether it was killed."""
        count = self.random.choice([1, 1, 3]) if self._happens("meddling", 0.5) else 0
        due = {self.random.randrange(points) for _ in range(count)}
        kill = self.random.randrange(points) if self._happens("kills", 0.35) else None
        passed = iter(range(10**9))

        def after_a_point(real):
            def call(*arguments, **options):
                if (point := next(passed)) in due:
                    self._lift_restrictions()
                    pause()
                    self.act(computer, in_passing=True)
                    self.tally["meddlings"] += 1
                if point == kill:
                    self.log.append(f"killed at {point}")
                    self.world.fuse = 0
                    self.world.step()
                return real(*arguments, **options)

            return call

        with contextlib.ExitStack() as patches:
            patches.callback(self._lift_restrictions)
            for owner, name in ((Repo, "start"), (files, "write"), (files, "remove"), (computer.store, "fetch")):
                patches.enter_context(mock.patch.object(owner, name, after_a_point(getattr(owner, name))))
            patches.enter_context(mock.patch.object(Repo, "direct", _as_git_for_windows(Repo.direct)))
            was_killed = self.world.killing(None, action)
        self.tally["kills"] += was_killed
        return was_killed

    def sync(self, computer):
        """Returns whether the user left it alone."""
        name, meddlings = computer.disk.name, self.tally["meddlings"]
        self.log.append(f"{name} sync")
        if self._happens("unreadable", 0.25):
            self._restrict(self.root(computer) / self.random.choice(("new.txt", "a.txt", "src")), 0)
        was_restricted = bool(self._restricted)
        if self._disturbed(computer, computer.sync, _POINTS_IN_A_SYNC, lambda: self.oracle.unchanged(name)):
            computer.sync()
        self.oracle.unchanged(name)
        return meddlings == self.tally["meddlings"] and not was_restricted

    def _context(self, computer):
        return Context(computer, Snapshot(computer.store, computer.store.cached()))

    def _resume(self, computer):
        context = self._context(computer)
        return resuming.on_resume(context, self.session, computer.project("garage"), Audience()).for_model

    def _merge(self, computer):
        context = self._context(computer)
        stored = finding.all_of(context, self.session)[0].stored
        site = placing.site_for(context, stored, computer.project("garage"))
        return arrival.bring(context, stored, site, Audience(), arrival.Occasion("", choice=arrival.Choice.MERGE)).lines

    def _undo(self, computer):
        return undo.undo(self._context(computer)).left

    def write(self, computer, command):
        """Runs a command that may change the checkout. Returns what it said, or None if it was killed."""
        name, said, moments = computer.disk.name, [], []
        self.log.append(f"{name} {command.__name__}")

        def pause():
            self._taken |= self.oracle.ccsync_acted(name)
            moments.append(self.oracle.now[name])

        def run():
            try:
                said.extend(command(computer))
            except (Failure, OSError) as error:
                said.append(f"Failed: {error}")

        was_killed = self._disturbed(computer, run, _POINTS_IN_AN_ARRIVAL, pause)
        pause()
        self.log.append(f"said: {' '.join(said)}")
        self.oracle.hear(" ".join(said))
        disks = {each.disk.name: each.id for each in self.computers}
        self.oracle.check_claim(name, " ".join(said), moments, disks, computer.on_disk)
        assert (self.root(computer) / ".env").read_text() == str(self.root(computer)), "an ignored file was touched"
        return None if was_killed else " ".join(said)

    def resume(self, computer, other, *, was_sent_calmly):
        name, before, disturbances = computer.disk.name, self.oracle.now[computer.disk.name], self._disturbances()
        self._taken, self.tally["resumes"], all_said = set(), self.tally["resumes"] + 1, []
        computer.sync()
        self.oracle.begin_resume(name)
        if self._happens("read-only", 0.25):
            self._restrict(self.root(computer) / "src", 0o555)
        command = self._resume
        while (said := self.write(computer, command)) is None:
            if self._happens("meddling", 0.5):
                self.act(computer, in_passing=True)
                self.tally["meddlings"] += 1
            if self._happens("undoing", 0.3):
                command = self._undo if self._taken or self.oracle.gained[name] else command
        all_said.append(said)
        is_calm = disturbances == self._disturbances()
        if is_calm and before != self.oracle.now[name]:
            assert "`ccsync undo` takes that back" in said and "A part" not in said, "the arrival is half done"
        if is_calm and was_sent_calmly:
            here = computer.on_disk(worktree_in(said) or self._directory_of(computer, self.session))
            there = other.on_disk(self._directory_of(other, self.session))
            self.oracle.check_told(other.disk.name, files_of(Path(here)), files_of(Path(there)), said)
        self.tally["claims"] += "left it:" in said
        self.tally["arrivals"] += "takes that back" in said
        if "--merge" in said and self._happens("merges", 0.8):
            disturbances = self._disturbances()
            while (said := self.write(computer, self._merge)) is None:
                pass
            if "is merged" in said and was_sent_calmly and disturbances == self._disturbances():
                self.oracle.check_merged(name, other.disk.name, said)
        elif "takes that back" in said and self._happens("undoing", 0.2):
            while (said := self.write(computer, self._undo)) is None:
                pass
            if disturbances == self._disturbances():
                assert self.oracle.now[name].files == before.files, "the undo is not whole"
        self.oracle.check_kept(name, self._taken, " ".join([*all_said, said]))

    def _disturbances(self):
        return self.tally["meddlings"], self.tally["kills"]

    def hand_over(self, computer):
        path = self.turn(computer)
        if self.is_alone:
            self.oracle.turn()
        if self._happens("scripts", 0.2):
            self.log.append("the turn is sent late, behind 30 sessions of a script")
            os.utime(path, (time.time(), time.time() - 20 * 86400))
            computer.sync()
            for _ in range(30):
                self.turn(computer, self.world.new_id())
        was_sent_calmly = self.sync(computer) and self.is_alone
        target = self.random.choice([other for other in self.computers if other is not computer])
        self.resume(target, computer, was_sent_calmly=was_sent_calmly)
        return target

    def step(self, computer):
        """The user mostly stays at one machine, and sometimes acts on another. Returns where they are then."""
        where = computer if self.random.random() < 0.85 else self.random.choice(self.computers)
        self.act(where)
        if self.random.random() < 0.05:
            shutil.rmtree(where.state("cache"), ignore_errors=True)
        if self.random.random() < 0.1:
            self.sync(where)
        return self.hand_over(computer) if self.random.random() < 0.4 else computer


def _as_git_for_windows(real):
    """That git leaves a forbidden name out of an index, and only warns."""

    def direct(repo, *words, feed=b"", **options):
        if repo.machine.os == "win32" and "--index-info" in words:
            entries = [
                each
                for each in feed.split(b"\0")[:-1]
                if each.partition(b"\t")[2].decode() not in IMPOSSIBLE_ON_WINDOWS
            ]
            feed = b"".join(each + b"\0" for each in entries)
        return real(repo, *words, feed=feed, **options)

    return direct


def run(folder, seed, troubles=None):
    """The work by itself, on Linux, Windows and macOS. Returns the tally."""
    world = World(folder, seed)
    for name in "012":
        world.add(name)
    garage = Garage(world, world.random, [], troubles)
    with world.watching():
        try:
            garage.join()
            computer = world.computers[0]
            while garage.tally["resumes"] < 5:
                computer = garage.step(computer)
            world.settle()
        except Exception as error:
            raise AssertionError("\n".join([*garage.log, f"seed {seed}: {error!r}"])) from error
    return garage.tally


def outcome(options, seed):
    """The tally, or what went wrong."""
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None) as folder:
        try:
            return work_habits.run(folder, seed) if options.habits else run(folder, seed, options.troubles)
        except AssertionError as error:
            return str(error).splitlines()[-1] if options.no_shrinking else f"{error}\n"


class WorkSteps:
    """Real git is slow, so only a share of the schedules has these."""

    def __init__(self, schedule, seed):
        self.random = random.Random(f"work {seed}")
        self.garage = Garage(schedule.world, self.random, schedule.log, ("kills", "merges"), is_alone=False)
        self.computer, self.files = schedule.world.computers[0], {}
        self.garage.join()
        self.look()

    def look(self):
        self.files = {each: files_of(self.garage.root(each)) for each in self.garage.computers}

    def between_steps(self):
        self.check()
        if self.random.random() < 0.4:
            self.computer = self.garage.step(self.computer)
            self.look()

    def finish(self):
        pass

    def check(self):
        assert self.files == {each: files_of(self.garage.root(each)) for each in self.files}, (
            "a sync changed a checkout"
        )
