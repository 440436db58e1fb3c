"""Changing a checkout. The whole change is noted first, so that it can be finished after a kill."""

from __future__ import annotations

import os
import re
import stat
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

from ccsync.kinds.work.judging import Goal
from ccsync.kinds.work.reading import State, covers, facts
from ccsync.kinds.work.record import Record
from ccsync.kinds.work.repo import SUBMODULE, Blob, Repo, listing
from ccsync.kinds.work.snapshot import is_safe
from ccsync.rules import paths
from ccsync.support import files, system
from ccsync.support.errors import ItemFailure
from ccsync.support.shapes import fits
from ccsync.support.text import Text
from ccsync.support.typed import Any, NamedTuple

_SHAPE = {
    "goal": (str,) * 4,
    "start": (str, str),
    "files": {str: (str, [int])},
    "branches": {str: (str, str)},
    "copies": {str: str},
}


class Transition(NamedTuple):
    goal: Goal
    start: tuple[str, str]
    """The branch and the commit that it sets out from."""
    files: dict[str, tuple[Blob, list[int]]]
    """What each is to hold, and what must still be true of it then."""
    branches: dict[str, tuple[str, str]]
    """From which commit to which each is to move."""
    copies: dict[str, str]
    """The files that take their very bytes from a backup."""


def noted(record: Record) -> Transition | None:
    saved = record.intent or {}
    if not (saved.keys() >= _SHAPE.keys() and fits(saved, _SHAPE)):
        return None
    return Transition(Goal(*saved["goal"]), *(saved[field] for field in Transition._fields[1:]))


def prepare(repo: Repo, mine: State, here: Goal, goal: Goal, spared: Iterable[str] = ()) -> Transition:
    """Raises if it would touch an ignored file, one that does not travel, or anything outside the checkout."""
    different = repo.differences(here.files, goal.files)
    different = {name: both for name, both in different.items() if not any(each.startswith(SUBMODULE) for each in both)}
    gone = [name for name, (_, new) in different.items() if not new]
    for name in {*spared, *_ignored(repo, goal.files, gone)}.intersection(gone):
        del different[name]
    _leave_out_hidden(repo, different, goal)
    fold = partial(paths.fold, repo.machine.os)
    leaving = {fold(name) for name, (_, new) in different.items() if not new}
    arriving = Counter(fold(name) for name, (_, new) in different.items() if new)
    for name, (old, new) in different.items():
        if not is_safe(name) or not paths.is_safe(repo.machine.os, name) or arriving[fold(name)] > 1:
            raise ItemFailure(Text("{name} cannot exist on this system. Rename it where it was made.", name=name))
        blocked = new and not old and any(fold(each) not in leaving for each in _in_the_way(repo, name))
        if blocked or covers(mine.own, name):
            text = Text("{name} would replace something that is ignored here or does not travel.", name=name)
            raise ItemFailure(text)
    moves = {goal.branch: (repo.commit_of(f"refs/heads/{goal.branch}"), goal.head)} if goal.branch else {}
    changes = {name: (new, facts(repo.path(name))) for name, (_, new) in different.items()}
    return Transition(goal, (here.branch, here.head), changes, moves, {})


def _ignored(repo: Repo, tree: str, names: list[str]) -> list[str]:
    """By the rules in that tree."""
    if not names:
        return []
    rules = (name for name in repo.names("ls-tree", "-r", "-z", "--name-only", tree) if name.endswith(".gitignore"))
    folder, asked = _rendered(repo, tree, rules), listing("./" + name for name in names)
    found = repo.names(
        "-C", folder, "check-ignore", "--no-index", "-z", "--stdin", feed=asked, **_elsewhere(repo, folder)
    )
    return [name.removeprefix("./") for name in found]


def _elsewhere(repo: Repo, folder: str) -> dict[str, Any]:
    return {"GIT_DIR": os.path.abspath(repo.checkout.git_dir), "GIT_WORK_TREE": folder}


def _rendered(repo: Repo, tree: str, names: Iterable[str]) -> str:
    """A folder with these files as a checkout of that tree would have them here."""
    folder, index = repo.temporary(), repo.index(tree, {})
    files.make_folder(folder)
    words = ("-C", folder, "-c", "core.fsmonitor=", "checkout-index", "-z", "--stdin")
    repo.look(*words, feed=listing(names), GIT_INDEX_FILE=index, **_elsewhere(repo, folder))
    return folder


def _leave_out_hidden(repo: Repo, different: dict[str, tuple[Blob, Blob]], goal: Goal) -> None:
    """`git status` is silent on files outside a sparse checkout, and on those that it was told to overlook."""
    hidden = {line[2:] for line in repo.names("ls-files", "-z", "-v") if line[0] != "H"} & different.keys()
    uncommitted = repo.differences(repo.tree(goal.head, {}), goal.files) if hidden else {}
    for name in hidden:
        if name in uncommitted or os.path.lexists(repo.path(name)):
            raise ItemFailure(Text("Git is told to overlook {name} here, as in a sparse checkout.", name=name))
        del different[name]


def _above(name: str) -> list[str]:
    return [name[: slash.start()] for slash in re.finditer("/", name)]


def _in_the_way(repo: Repo, name: str) -> Iterator[str]:
    """The files and links that must go before a new file can have that name."""
    for each in (*_above(name), name):
        if system.is_link(repo.path(each)) or (os.path.exists(repo.path(each)) and not os.path.isdir(repo.path(each))):
            yield each
            return
    for entry in files.entries(repo.path(name)):
        yield from _in_the_way(repo, f"{name}/{entry.name}")


def carry_out(repo: Repo, transition: Transition) -> None:
    """Each step can be taken twice. A file that is no longer as it was seen is done, or has been edited since."""
    goal = transition.goal
    rendered = _rendered(repo, goal.files, (name for name, (new, _) in transition.files.items() if new))
    for name in sorted(transition.files, key=lambda name: bool(transition.files[name][0])):
        new, seen = transition.files[name]
        if any(system.is_link(repo.path(folder)) for folder in _above(name)):
            continue
        if new:
            files.remove_if_empty(repo.path(name))
        if (now := facts(repo.path(name))) not in (seen, []):
            continue
        if new:
            _place(repo, name, os.path.join(rendered, name), transition)
            continue
        if now:
            files.remove(repo.path(name))
        for folder in reversed(_above(name)):
            files.remove_if_empty(repo.path(folder), deep=False)
    repo.direct("read-tree", "--reset", "--no-sparse-checkout", goal.staged)
    for branch, (old, new) in transition.branches.items():
        if old != new and repo.commit_of(ref := f"refs/heads/{branch}") == old:
            repo.direct("update-ref", "-m", "ccsync", *((ref, new, old) if new else ("-d", ref, old)))
    if goal.branch:
        repo.direct("symbolic-ref", "-m", "ccsync", "HEAD", f"refs/heads/{goal.branch}")
    else:
        repo.direct("update-ref", "-m", "ccsync", "--no-deref", "HEAD", goal.head)
    repo.direct("update-index", "-q", "--refresh", fine=(0, 1))


def _place(repo: Repo, name: str, source: str, transition: Transition) -> None:
    path = repo.path(name)
    files.make_folder(os.path.dirname(path), 0o777)
    if os.path.islink(source):
        files.remove(path)
        files.link(path, os.readlink(source))
        return
    mode = stat.S_IMODE(os.stat(source).st_mode)
    if os.path.isfile(path) and not os.path.islink(path):
        kept = stat.S_IMODE(os.stat(path).st_mode) & ~0o111
        mode = kept | (kept & 0o444) >> 2 if mode & stat.S_IXUSR else kept
    copy = transition.copies.get(name, "")
    files.write(path, files.blocks(copy if os.path.isfile(copy) else source), mode=mode, durable=False)
