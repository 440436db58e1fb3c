"""What must be true of the checkouts, judged from their files and with plain git. It shares no code with ccsync.

Each edit adds a line that no other has, so it can be followed. A run bit counts as such a line.
"""

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

IMPOSSIBLE_ON_WINDOWS = ("aux.py", "log 10:30.txt")
TRACKED = ("a.txt", "b.txt", "src/c.txt", "tool.sh")
NAMES = (*TRACKED, "new.txt", "src/new.txt", *IMPOSSIBLE_ON_WINDOWS)
RUN_BIT = "line-run-bit"


def git(where, *words):
    command = ["git", "--no-optional-locks", "-c", "user.name=n", "-c", "user.email=n@example.invalid", *words]
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.run(command, cwd=where, env=environment, capture_output=True, text=True).stdout


def lines_in(*texts):
    return set(re.findall(r"line-[\w-]+", "\n".join(texts)))


def files_of(root):
    return {name: path.read_text() for name in NAMES if (path := root / name).is_file()}


class Look(NamedTuple):
    """One checkout at one moment."""

    files: dict
    runs: bool
    staged: set
    """The lines that are in the index and not in HEAD."""
    committed: set
    in_odd_files: set
    """The lines, staged or not, of the files that Windows cannot have."""
    branch: str
    commits: frozenset

    @property
    def uncommitted(self):
        return lines_in(*self.files.values(), RUN_BIT * self.runs) | self.staged

    @property
    def lines(self):
        return self.uncommitted | self.committed


def _head_of_worktree(root):
    return Path(git(root, "rev-parse", "--absolute-git-dir").strip(), "HEAD").read_text()


def look(root):
    history = git(root, "log", "-p", "--branches", "--glob=refs/ccsync", "--format=commit %H")
    diff, files = git(root, "diff", "--cached"), files_of(root)
    staged = "\n".join(re.findall(r"^\+.*", diff, re.M))
    odd = [each for each in diff.split("diff --git a/") if each.startswith(IMPOSSIBLE_ON_WINDOWS)]
    return Look(
        files,
        os.access(root / "tool.sh", os.X_OK),
        lines_in(staged),
        lines_in(history, RUN_BIT * ("mode 100755" in history)),
        lines_in(*odd, *(files.get(name, "") for name in IMPOSSIBLE_ON_WINDOWS)),
        (root / ".git/HEAD").read_text() if (root / ".git").is_dir() else _head_of_worktree(root),
        frozenset(re.findall(r"^commit (\w+)", history, re.M)),
    )


def worktree_in(said):
    """Where another session has the checkout, the work goes into a worktree, which the message names."""
    named = re.search(r"The checkout ([^.]*garage-[\w-]+) is (?:now )?as", said)
    return named and named[1]


class Oracle:
    def __init__(self, roots, windows):
        self.roots, self.windows = roots, windows
        self.now = {name: look(root) for name, root in roots.items()}
        self.past = {name: [each] for name, each in self.now.items()}
        """For each machine, every look of its checkout since the session's last turn."""
        self.in_worktree = {name: [] for name in roots}
        """The look of the worktree that an arrival has last moved the session to, if any. The user edits none."""
        self.discarded, self.ever_committed, self.ever_in_odd_files = set(), set(), set()
        self.kept_apart = set()
        """The lines in the files that a merge has named as kept."""
        self.gained = {name: set() for name in roots}
        """What the latest resume brought to each machine, and may take back."""

    def _look(self, machine):
        before, after = self.now[machine], look(self.roots[machine])
        self.now[machine] = after
        self.past[machine].append(after)
        self.ever_committed |= after.committed
        self.ever_in_odd_files |= after.in_odd_files
        return before, after

    def turn(self):
        self.past = {name: [each] for name, each in self.now.items()}

    def user_acted(self, machine, *, discards):
        """A fresh clone discards nothing: whatever another machine has of the old checkout must stay there."""
        before, after = self._look(machine)
        if discards:
            self.discarded |= before.lines - after.lines

    def unchanged(self, machine):
        assert self._look(machine)[0] == self.now[machine], "a sync changed a checkout"

    def ccsync_acted(self, machine):
        """Returns the lines and commits that it took away. A file may go for a moment, so they are judged later."""
        before, after = self._look(machine)
        had, has = before.lines | before.commits, after.lines | after.commits
        self.gained[machine] |= has - had
        return had - has

    def begin_resume(self, machine):
        self.gained[machine] = set()

    def check_kept(self, machine, taken, said):
        """A line that was committed elsewhere, or that a merge kept apart, may go to a backup if the user is told."""
        lost = taken - self.now[machine].lines - self.now[machine].commits - self.discarded - self.gained[machine]
        lost -= {RUN_BIT} if machine in self.windows else set()
        excused = {each for each in lost & self.ever_committed if "went to the backup" in said or self._has(each)}
        excused |= self.kept_apart if "went to the backup" in said else set()
        assert lost <= excused, f"an edit is lost: {sorted(lost - excused)}"

    def _involves_windows(self, *machines):
        return not set(machines).isdisjoint(self.windows)

    def _has(self, line):
        return any(line in each.committed for each in self.now.values())

    def hear(self, said):
        paths = re.findall(r"It is kept in (\S+?)\.(?: |$)", said)
        self.kept_apart |= lines_in(*(Path(path).read_text() for path in paths))

    def check_claim(self, machine, said, moments, ids, on_disk):
        """The files must have been, at one of these `moments`, as they were on the other machine since its turn."""
        if claim := re.search(r"is (?:now )?as (\w+) left it", said):
            if worktree := worktree_in(said):
                moments = self.in_worktree[machine] = [look(Path(on_disk(worktree)))]
            # Two machines may have been cloned with one id.
            pairs = ((here, other) for here in moments for other, name in ids.items() if name == claim[1])
            assert any(
                self._is_among(machine, here, other, there)
                for here, other in pairs
                for there in filter(None, (self.past[other], self.in_worktree[other]))
            ), "the claim is false"

    def _is_among(self, machine, here, other, there):
        """A file that is edited during a sync may be read earlier or later than the others."""
        names = set(NAMES) - set(IMPOSSIBLE_ON_WINDOWS if other in self.windows else ())
        files_agree = all(here.files.get(name) in [each.files.get(name) for each in there] for name in names)
        runs_agree = self._involves_windows(machine, other) or here.runs in [each.runs for each in there]
        carried = self.ever_in_odd_files if other in self.windows else set()
        staged_agree = here.staged <= carried.union(*(each.uncommitted for each in there))
        return files_agree and runs_agree and staged_agree and here.branch in [each.branch for each in there]

    def check_told(self, other, here, there, said):
        """Where neither side was disturbed, each file that differs is named, or all of the work is said to stay."""
        assert said, "the resume said nothing"
        if not re.search("It stays on|could not be fetched|gone to the branch", said):
            unnamed = [name for name in NAMES if here.get(name) != there.get(name) and name not in said]
            unnamed = [name for name in unnamed if not (other in self.windows and name in IMPOSSIBLE_ON_WINDOWS)]
            assert not unnamed, f"a difference is not named: {unnamed}"

    def check_merged(self, machine, other, said):
        """All that the other side had not committed is here now, or in a file that the message names."""
        theirs = self.now[other]
        unheld = {RUN_BIT, *theirs.in_odd_files}
        lost = theirs.uncommitted - theirs.committed - self.now[machine].lines - self.kept_apart - self.discarded
        lost -= unheld if self._involves_windows(machine, other) else set()
        assert not lost, f"the merge dropped {sorted(lost)}"
