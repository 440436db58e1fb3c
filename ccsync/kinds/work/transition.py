"""What must change for a checkout to go from one state to another, and whether it may."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Mapping
from functools import partial
from typing import NamedTuple

from ccsync.kinds.work import disk
from ccsync.kinds.work.checkout_state import Change, State, covers, is_safe
from ccsync.kinds.work.comparing import side_by_side
from ccsync.kinds.work.reading import Reading
from ccsync.kinds.work.rendering import ignored_in
from ccsync.kinds.work.repo import SUBMODULE, Blob, Repo, oid_of
from ccsync.rules import paths
from ccsync.support.errors import ItemFailure
from ccsync.support.files import Json
from ccsync.support.shapes import fits
from ccsync.support.text import Text

_WINDOWS_PATH_LIMIT = 259
Moves = dict[str, tuple[str, str]]
"""For each name, what it goes from and what it goes to."""
_MOVING = ("files", "staged", "branches", "submodules", "backups")
_SHAPE = {"start": (str, str), "end": (str, str), **{key: {str: (str, str)} for key in _MOVING}}
BACKUP_REFS = "refs/ccsync/backup/"


class Transition(NamedTuple):
    """It leaves every other file, index entry and branch alone."""

    start: tuple[str, str]
    end: tuple[str, str]
    """Each is a branch and a commit."""
    files: Moves
    staged: Moves
    branches: Moves
    submodules: Moves
    backups: Moves
    """The refs that keep the commits which a branch leaves."""

    @property
    def is_empty(self) -> bool:
        return self.start == self.end and all(old == new for moves in self[2:] for old, new in moves.values())

    def backwards(self) -> Transition:
        turned = ({name: (new, old) for name, (old, new) in each.items()} for each in self[2:])
        back, (branch, head) = Transition(self.end, self.start, *turned), self.start
        return back._replace(branches={**({branch: (head, head)} if branch else {}), **back.branches})


def from_note(repo: Repo, note: Json) -> Transition | None:
    """None if the note is damaged. Release 1.1.0 noted two pairs of trees."""
    if fits(note, {"here": (str,) * 4, "goal": (str,) * 4, "branches": _SHAPE["branches"]}) and "goal" in note:
        here, goal = note["here"], note["goal"]
        moves = _without_submodules(repo.differences(here[3], goal[3])), repo.differences(here[2], goal[2])
        return Transition(tuple(here[:2]), tuple(goal[:2]), *moves, note["branches"], {}, {})
    saved = note.get("transition")
    if not (isinstance(saved, dict) and saved.keys() >= _SHAPE.keys() and fits(saved, _SHAPE)):
        return None
    return Transition(tuple(saved["start"]), tuple(saved["end"]), *(saved[key] for key in _MOVING))


def _without_submodules(files: Moves) -> Moves:
    return {name: move for name, move in files.items() if not any(each.startswith(SUBMODULE) for each in move)}


def cannot_exist(repo: Repo, mine: Reading, goal: State) -> dict[str, Change]:
    """The goal's new files that this system has no place for: by their names, their length, or a twin by case."""
    os_name = repo.machine.os
    new = {name: each for name, each in goal.changes.items() if not each.committed}
    if os_name == "linux" or not new:
        return {}
    pairs = side_by_side(repo, mine.on_disk, goal)
    arriving = [name for name in sorted(new) if not pairs[name][0].present]
    staying = {*repo.staged()} - pairs.keys() if arriving else set[str]()
    staying |= {name for name, (_, there) in pairs.items() if there.present} - set(arriving)
    taken, found = {paths.fold(os_name, name) for name in staying}, {}
    for name in arriving:
        if paths.fold(os_name, name) in taken or not _fits_this_system(repo, name):
            found[name] = new[name]
        taken.add(paths.fold(os_name, name))
    return found


def _fits_this_system(repo: Repo, name: str) -> bool:
    os_name = repo.machine.os
    is_long = os_name == "win32" and len(paths.join(os_name, repo.checkout.root, name)) > _WINDOWS_PATH_LIMIT
    return paths.is_safe(os_name, name) and not (is_long and not repo.is_on("core.longpaths", by_default=False))


def towards(repo: Repo, mine: Reading, goal: State, spared: Collection[str]) -> Transition:
    """Raises if it would touch an ignored file, one that does not travel, or anything outside the checkout."""
    pairs = side_by_side(repo, mine.on_disk, goal).items()
    files = _without_submodules({name: (a.present, b.present) for name, (a, b) in pairs if a.present != b.present})
    index = {name: (a.staged, b.staged) for name, (a, b) in pairs if a.staged != b.staged}
    gone = [name for name, (_, new) in files.items() if not new]
    unlisted = {name: new for name, (old, new) in files.items() if new and (not old or covers(mine.own, name))}
    for name in {*{*spared, *ignored_in(repo, goal, gone)}.intersection(gone), *disk.holding(repo, unlisted)}:
        del files[name]
    _leave_out_hidden(repo, files, goal)
    _clear_placeholders(repo, files, mine.status.placeholders)
    _check_names(repo, files, mine.own)
    tip = repo.commit_of(f"refs/heads/{goal.branch}") if goal.branch not in ("", mine.branch) else mine.head
    branches = {goal.branch: (tip, goal.head)} if goal.branch else {}
    bumps = {name: (_commit_in(old), _commit_in(new)) for name, (old, new) in index.items()}
    submodules = {name: bump for name, bump in bumps.items() if any(bump) and is_safe(name)}
    left = _commits_left(repo, mine, goal, tip if goal.branch else "")
    backups = {ref: (repo.commit_of(ref), each) for each in left for ref in [BACKUP_REFS + each[:12]]}
    return Transition((mine.branch, mine.head), (goal.branch, goal.head), files, index, branches, submodules, backups)


def _commit_in(entry: Blob) -> str:
    return oid_of(entry) if entry.startswith(SUBMODULE) else ""


def _commits_left(repo: Repo, mine: Reading, goal: State, tip: str) -> list[str]:
    """The branch's old `tip` unless the goal leads to it, and a detached HEAD to which nothing else will lead."""
    left = [] if repo.descends(goal.head, tip) else [tip]
    if not mine.branch and not repo.descends(goal.head, mine.head):
        left += [] if repo.has_ref_to(mine.head) else [mine.head]
    return left


def _clear_placeholders(repo: Repo, files: Moves, placeholders: Collection[str]) -> None:
    arriving = [name for name, (old, new) in files.items() if new and not old] if placeholders else []
    in_the_way = {each for name in arriving for each in disk.in_the_way(repo, name) if each in placeholders}
    for name, empty in repo.hashed(dict.fromkeys(in_the_way, ""), keep=True).items():
        files[name] = empty, files.get(name, ("", ""))[1]


def _leave_out_hidden(repo: Repo, files: Moves, goal: State) -> None:
    for name in [name for name, entry in repo.staged().items() if entry.is_hidden and name in files]:
        if name in goal.changes or os.path.lexists(repo.path(name)):
            raise ItemFailure(Text("Git is told to overlook {name} here, as in a sparse checkout.", name=name))
        del files[name]


def _check_names(repo: Repo, files: Mapping[str, tuple[Blob, Blob]], own: Collection[str]) -> None:
    fold = partial(paths.fold, repo.machine.os)
    leaving = {fold(name) for name, (_, new) in files.items() if not new}
    arriving = Counter(fold(name) for name, (_, new) in files.items() if new)
    for name, (old, new) in files.items():
        if not is_safe(name) or not _fits_this_system(repo, name) or arriving[fold(name)] > 1:
            raise ItemFailure(Text("{name} cannot exist on this system. Rename it where it was made.", name=name))
        blocked = new and not old and any(fold(each) not in leaving for each in disk.in_the_way(repo, name))
        if blocked or covers(own, name):
            text = Text("{name} would replace something that is ignored here or does not travel.", name=name)
            raise ItemFailure(text)
