"""Random git habits on three machines: rewritten history, several sessions, worktrees and a second repository.

Each session keeps to branches of its own, so a resume must need no command unless the user has been at that machine.
The checks go by files and plain git, and share no code with ccsync.
"""

import re
import shutil
from pathlib import Path
from typing import NamedTuple

from helpers import transcripts

from ccsync.kinds.context import Context
from ccsync.kinds.work import arrival, finding, placing, resuming
from ccsync.local.audience import Audience
from ccsync.vault.store import Snapshot
from simulation.work_oracle import git, lines_in
from simulation.world import World

FILES = ("a.txt", "b.txt", "c.txt", "new.txt")
REPOSITORIES = ("garage", "parts")
_RESUMES = 5


class Look(NamedTuple):
    branch: str
    head: str
    files: dict


def look(root):
    head, branch = git(root, "rev-parse", "HEAD", "--abbrev-ref", "HEAD").split()
    return Look(branch, head, {name: (root / name).read_text() for name in FILES if (root / name).exists()})


def untracked(root):
    found = (root / FILES[-1]).exists() and git(root, "ls-files", "--others", FILES[-1])
    return {FILES[-1]: (root / FILES[-1]).read_text()} if found else {}


def worktrees(main):
    """By their branches."""
    linked = {Path((each / "gitdir").read_text().strip()).parent: each for each in main.glob(".git/worktrees/*")}
    folders = {main: main / ".git", **linked}.items()
    return {(folder / "HEAD").read_text().strip().removeprefix("ref: refs/heads/"): root for root, folder in folders}


def all_lines(main):
    """In any worktree, commit or stash."""
    texts = (path.read_text() for root in worktrees(main).values() for path in root.glob("*.txt"))
    stashes = (
        re.findall(r"^\w+ (\w+)", log.read_text(), re.M) if (log := main / ".git/logs/refs/stash").exists() else []
    )
    return lines_in(git(main, "log", "-p", "-m", "--all", *stashes), *texts)


def lines_of_branch(root):
    return lines_in(git(root, "log", "-p", "-m", "HEAD"), *(each.read_text() for each in root.glob("*.txt")))


class Session:
    def __init__(self, name, computer, folder, branch):
        self.id, self.computer, self.folder = name, computer, folder
        self.branches = [("garage", branch)]
        """One for each checkout that it has worked in, its own first."""
        self.left = []
        """How each of those was after its last turn."""


class Habits:
    def __init__(self, world, log):
        self.world, self.random, self.log, self.count = world, world.random, log, 0
        self.discarded, self.sessions = set(), []
        self.tally = dict.fromkeys(
            ("resumes", "untouched", "of those with a command", "merges", "rewrites", "worktrees"), 0
        )
        for name in REPOSITORIES:
            git(
                world.folder,
                "init",
                "-q",
                "--bare",
                "--template=",
                "-b",
                "main",
                origin := world.folder / f"{name}.git",
            )
            git(world.folder, "clone", "-q", "--template=", origin, mate := world.folder / f"mate-{name}")
            for file in FILES[:3]:
                (mate / file).write_text("top\n")
            self._commit(mate)
            git(mate, "push", "-qu", "origin", "HEAD:main")
            for computer in world.computers:
                computer.config.values["work"] = "on"
                git(world.folder, "clone", "-q", "--template=", origin, self.main(computer, name))
                (self.main(computer, name) / ".git/info").mkdir()
                (self.main(computer, name) / ".git/info/exclude").write_text(".trees/\n")

    def main(self, computer, repository="garage"):
        return Path(computer.on_disk(computer.project(repository)))

    def root(self, session, number=0, computer=None):
        repository, branch = session.branches[number]
        return worktrees(self.main(computer or session.computer, repository)).get(branch)

    def lines(self, computer):
        return set().union(*(all_lines(self.main(computer, name)) for name in REPOSITORIES))

    def _name(self, stem):
        self.count += 1
        return f"{stem}-{self.count}"

    def _commit(self, root, *options):
        git(root, "add", "-A")
        git(root, "commit", "-qm", self._name("commit"), *options)

    def _client(self, session):
        computer = session.computer
        path = next(Path(computer.claude.projects).glob(f"*/{session.id}.jsonl"), None)
        path = path or Path(computer.claude.projects, transcripts.slug(session.folder), f"{session.id}.jsonl")
        return transcripts.Client(path, session.folder, self.world.new_id)

    def start(self, computer, folder, branch):
        self.sessions.append(Session(self.world.new_id(), computer, computer.resolve(str(folder)), branch))
        return self.sessions[-1]

    def finish_turn(self, session):
        self._client(session).turn("more")
        session.left = [look(self.root(session, number)) for number in range(len(session.branches))]
        session.computer.sync()

    # What a person does in one checkout.

    def edit(self, root):
        with (root / self.random.choice(FILES)).open("a") as file:
            print(self._name("line"), file=file)

    def commit(self, root):
        self.edit(root)
        self._commit(root)

    def push(self, root):
        if look(root).branch != "main":
            git(root, "push", "-qfu", "origin", "HEAD")

    def _own_commits(self, root):
        return int(git(root, "rev-list", "--count", "--first-parent", "HEAD", "--not", "origin/main"))

    def amend(self, root):
        if self._own_commits(root):
            self._commit(root, "--amend")

    def squash(self, root):
        if count := self._own_commits(root):
            git(root, "reset", "-q", "--soft", f"HEAD~{count}")
            self._commit(root)

    def reset(self, root):
        if self._own_commits(root):
            git(root, "reset", "-q", self.random.choice(("--soft", "--mixed", "--hard")), "HEAD~")

    def rebase(self, root):
        mate = self.world.folder / f"mate-{Path(git(root, 'remote', 'get-url', 'origin').strip()).stem}"
        (mate / f"{self._name('mate')}.md").write_text("theirs\n")
        self._commit(mate)
        git(mate, "push", "-q", "origin", "HEAD:main")
        git(root, "pull", "-q", "--rebase", "--autostash", "origin", "main")
        git(root, "rebase", "--abort")

    def stash(self, root):
        git(root, "stash", "-q")

    def act(self, session):
        number = self.random.randrange(len(session.branches))
        rewrites = (self.amend, self.squash, self.reset, self.rebase)
        weights = {self.edit: 5, self.commit: 4, self.push: 1, self.stash: 0.5, **dict.fromkeys(rewrites, 1.5)}
        action, root = self.random.choices(list(weights), list(weights.values()))[0], self.root(session, number)
        self.log.append(f"{session.computer.id} {action.__name__} {session.branches[number]} {self.count + 1}")
        head, before = look(root).head, lines_of_branch(root)
        action(root)
        if action in rewrites:
            self.discarded |= before - lines_of_branch(root)
            self.tally["rewrites"] += head != look(root).head

    # What changes the checkouts and branches that sessions have.

    def new_branch(self, session):
        number, branch = self.random.randrange(len(session.branches)), self._name("topic")
        git(self.root(session, number), "switch", "-qc", branch)
        session.branches[number] = session.branches[number][0], branch
        return session

    def _new_worktree(self, computer):
        main, branch = self.main(computer), self._name("tree")
        root = self.random.choice((main / ".trees" / branch, main.parent / branch))
        git(main, "worktree", "add", "-q", "--no-track", "-b", branch, root, "origin/main")
        self.tally["worktrees"] += 1
        return root, branch

    def enter_worktree(self, session):
        root, branch = self._new_worktree(session.computer)
        self._client(session).use("Bash", command=f'cd "{session.computer.resolve(str(root))}"')
        session.branches.append(("garage", branch))
        return session

    def second_repository(self, session):
        if not any(repository == "parts" for each in self.sessions for repository, _ in each.branches):
            self.edit(self.main(session.computer, "parts"))
            self._client(session).use("Write", file_path=session.computer.project("parts", "a.txt"))
            session.branches.append(("parts", "main"))
        return session

    def session_in_a_worktree(self, session):
        self.finish_turn(session)
        return self.start(session.computer, *self._new_worktree(session.computer))

    def session_on_another_branch(self, session):
        self.finish_turn(session)
        root, branch = self.root(session), self._name("topic")
        if self.random.random() < 0.5:
            self._commit(root)
            session.left[0] = look(root)
        else:
            git(root, "stash", "-qu")
        git(root, "switch", "-q", "--no-track", "-c", branch, "origin/main")
        return self.start(session.computer, root, branch)

    def step(self, session):
        if self.random.random() < 0.25:
            moves = (self.new_branch, self.enter_worktree, self.second_repository)
            move = self.random.choice((*moves, self.session_in_a_worktree, self.session_on_another_branch))
            self.log.append(f"{session.computer.id} {move.__name__} {self.count + 1}")
            session = move(session)
        self.act(session)
        if self.random.random() < 0.05:
            shutil.rmtree(session.computer.state("cache"), ignore_errors=True)
        if self.random.random() < 0.6:
            return session
        self.finish_turn(session)
        session = session if self.random.random() < 0.7 else self.random.choice(self.sessions)
        self.resume(
            session, self.random.choice([each for each in self.world.computers if each is not session.computer])
        )
        return session

    def touch(self, session, computer):
        """The user has been at that machine. Returns how."""
        root = self.root(session, self.random.randrange(len(session.branches)), computer)
        how = self.random.choice(("stray", "edit", "commit")) if root and self.random.random() < 0.3 else ""
        if how == "edit":
            self.edit(root)
        elif how:
            (root / (name := f"{self._name('own')}.txt")).write_text(self._name("line") + "\n")
        if how == "commit":
            git(root, "add", name)
            git(root, "commit", "-qm", name, name)
        if how and self.random.random() < 0.5:
            computer.sync()
        return how

    def resume(self, session, computer):
        touched = self.touch(session, computer)
        computer.sync()
        before, sender = self.lines(computer), session.computer
        strays = {
            root: untracked(root) for name in REPOSITORIES for root in worktrees(self.main(computer, name)).values()
        }
        context = Context(computer, Snapshot(computer.store, computer.store.cached()))
        resumed = resuming.on_resume(context, session.id, computer.project("garage"), Audience())
        said = " ".join(resumed.for_model)
        self.log.append(f"{computer.id} resumes {session.branches} {touched}: {said}")
        self.check_claims(session, computer, said)
        needs_command = "`ccsync work" in said
        self.tally["resumes"] += 1
        self.tally["untouched"] += not touched
        self.tally["of those with a command"] += needs_command and not touched
        assert not needs_command or touched in ("edit", "commit"), "the resume needed a command"
        for source in re.findall(r"apply \S+ --from (\S+)` with --merge", said):
            said += self.follow_advice(session, computer, source)
        lost = before - self.lines(computer) - self.discarded
        for other in self.world.computers if lost else ():
            lost -= self.lines(other)
        assert not lost, f"an edit is lost: {sorted(lost)}"
        session.computer = computer
        for number, left in enumerate(session.left):
            root = self.root(session, number)
            assert root, f"{left.branch} is checked out nowhere"
            # An untracked file that the user made here stays where it lies, and must be named.
            kept = {name: text for name, text in strays.get(root, {}).items() if f"here to {name} are kept" in said}
            expected = left._replace(files={**kept, **left.files})
            assert touched or look(root) == expected, f"{left.branch} is not as {sender.id} left it"
        assert Path(computer.on_disk(resumed.folder)) == self.root(session), "it starts in another checkout"
        session.folder = resumed.folder

    def follow_advice(self, session, computer, source):
        context = Context(computer, Snapshot(computer.store, computer.store.cached()))
        choice, said = self.random.choice((arrival.Choice.MERGE, arrival.Choice.THEIRS)), ""
        for stored in (each.stored for each in finding.all_of(context, session.id)):
            if finding.source_name(context, stored) == source:
                before, site = self.lines(computer), placing.site_for(context, stored, "")
                said = " ".join(
                    arrival.bring(context, stored, site, Audience(), arrival.Occasion("", choice=choice)).lines
                )
                self.log.append(f"{choice.name}: {said}")
                self.tally["merges"] += 1
                if choice is arrival.Choice.THEIRS and "went to the backup" in said:
                    backups = (each.read_bytes() for each in Path(computer.state("backups")).glob("*/*"))
                    saved = lines_in(*(each.decode(errors="replace") for each in backups))
                    self.discarded |= saved & (before - self.lines(computer))
        return said

    def check_claims(self, session, computer, said):
        for root in re.findall(
            r"The checkout (.+?) is (?:now )?as \w+ left it", said.replace("The checkout", "\nThe checkout")
        ):
            there = (each for name in REPOSITORIES for each in worktrees(self.main(session.computer, name)).values())
            here = look(Path(computer.on_disk(root)))
            assert here in session.left or here in map(look, there), "the claim is false"


def run(folder, seed):
    """Returns the tally."""
    world = World(folder, seed)
    for name in "012":
        world.add(name)
    habits = Habits(world, log := [])
    try:
        first = world.computers[0]
        session = habits.start(first, habits.main(first), "main")
        habits.finish_turn(session)
        for computer in world.computers[1:]:
            computer.bind("garage", "garage")
        while habits.tally["resumes"] < _RESUMES:
            session = habits.step(session)
        world.settle()
    except Exception as error:
        raise AssertionError("\n".join([*log, f"seed {seed}: {error!r}"])) from error
    return habits.tally
