"""What `git status` says of a checkout, before any file's content is read."""

from __future__ import annotations

import contextlib
import os
import re
import stat
import zlib
from collections.abc import Container, Iterator, Mapping
from functools import cached_property

from ccsync.claude import setup_files
from ccsync.kinds.work.checkout_state import Change
from ccsync.kinds.work.reasons import Reason
from ccsync.kinds.work.repo import Blob, Repo, blob, name_of
from ccsync.kinds.work.untracked import Judge
from ccsync.projects import checkout
from ccsync.rules import file_kinds, paths
from ccsync.support import files

_WORKTREES = ".claude/worktrees/"
_SMALL = 1 << 20


def facts(path: str) -> list[int]:
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return []
    return [status.st_size, status.st_mtime_ns, status.st_mode, status.st_ino]


def _is_no_work(untracked: str) -> bool:
    """A project's local settings and instructions travel only as set-up, and only once the user has added them."""
    is_set_up = untracked == setup_files.INSTRUCTIONS or f"/{untracked}".endswith(f"/{setup_files.SETTINGS}")
    return is_set_up or files.is_temporary(untracked.rpartition("/")[2])


def _is_placeholder(repo: Repo, untracked: str) -> bool:
    """The client's sandbox leaves empty files at the names that it protects, such as `.bashrc` and `.claude/agents`."""
    is_hidden = untracked.rpartition("/")[2].startswith(".") or untracked.startswith(".claude/")
    return is_hidden and not file_kinds.is_marker(untracked) and facts(repo.path(untracked))[:1] == [0]


def _is_own_worktree(repo: Repo, folder: str) -> bool:
    """It is a checkout like any other, and none of this one's files."""
    found = checkout.at(repo.machine, paths.join(repo.machine.os, repo.checkout.root, folder.rstrip("/")))
    return found is not None and found.main_root == repo.checkout.main_root


class Status:
    """Given the files that are `allowed`, it sets apart the untracked ones that must wait, and does not read those."""

    def __init__(self, repo: Repo, allowed: Mapping[str, str] | None = None) -> None:
        options = ("--branch", "--untracked-files=normal", "--ignored=matching", "--no-renames")
        lines, unseen = repo.survey("status", "--porcelain=v2", "-z", *options, "--ignore-submodules=untracked")
        about = dict(line[2:].partition(" ")[::2] for line in lines if line.startswith("#"))
        self.head = about["branch.oid"].replace("(initial)", "")
        self.branch = about["branch.head"].replace("(detached)", "")
        self._repo, self._is_level = repo, about.get("branch.ab", "").startswith("+0 ")
        self._upstream = about.get("branch.upstream", "")
        self.is_busy = repo.is_mid_operation() or any(line.startswith("u") for line in lines)
        self.ignored = [line[2:] for line in lines if line.startswith("!")]
        self.tracked: dict[str, Change] = {}
        self.unread: list[str] = []
        """The files whose content on the disk git does not have."""
        for _, sides, _, *modes, committed, staged, name in (line.split(" ", 8) for line in lines if line[0] == "1"):
            change = Change(blob(modes[0], committed), blob(modes[1], staged), blob(modes[2], staged))
            self.tracked[name] = change
            self.unread += [name] if change.present and sides[1] != "." else []
        untracked = [line[2:] for line in lines if line.startswith("?")]
        self.unread += (name for name in untracked if not name.endswith("/"))
        # Git does not list a folder that has taken the place of a file.
        replaced = (name for name, change in self.tracked.items() if not change.present)
        folders = [name for name in untracked if name.endswith("/")]
        folders += (name + "/" for name in replaced if stat.S_ISDIR([0, 0, 0, *facts(repo.path(name))[2:3]][-1]))
        self.stays = dict.fromkeys(unseen, Reason.UNREADABLE)
        self._open_folders(repo, list(dict.fromkeys(folders)))
        self.unread = [name for name in self.unread if name in self.tracked or not _is_no_work(name)]
        self._index = b"\0" + repo.direct("ls-files", "-z", "--stage", "-v")
        self.placeholders: set[str] = set()
        """They are no work, and give way to any that arrives."""
        self.waiting: dict[str, Reason] = {}
        if allowed is not None:
            self._set_apart(repo, allowed)
        self.overlooked = _overlooked(repo, self._index)
        """The files that git is told not to look at, with their entries in the index."""
        self._facts = {name: facts(repo.path(name)) for name in (*self.unread, *self.overlooked)}
        self._marks = {name: _mark(repo.path(name), each) for name, each in self._facts.items()}

    @cached_property
    def is_pushed(self) -> bool:
        """The upstream may be a local branch."""
        return self._is_level and bool(self._repo.resolved([f"refs/remotes/{self._upstream}"]))

    def _set_apart(self, repo: Repo, allowed: Mapping[str, str]) -> None:
        untracked = [name for name in self.unread if name not in self.tracked]
        self.placeholders = {name for name in untracked if name not in allowed and _is_placeholder(repo, name)}
        self.waiting = Judge(repo, allowed, self._committed).waiting(sorted({*untracked} - self.placeholders))
        self.unread = [name for name in self.unread if name not in self.waiting and name not in self.placeholders]

    def _committed(self) -> Iterator[str]:
        names = (entry.partition("\t")[2] for entry in name_of(self._index).split("\0"))
        yield from (name for name in names if name not in self.tracked)
        yield from (name for name, change in self.tracked.items() if change.committed)

    def signature(self, apart_from: Container[str] = ()) -> str:
        """While it is the same, so is the work."""
        marks = {name: mark for name, mark in self._marks.items() if name not in apart_from}
        return ascii([self.branch, self.head, self.tracked, marks, self.stays, self.is_busy])

    def _open_folders(self, repo: Repo, folders: list[str]) -> None:
        if not folders:
            return
        few = folders if len(folders) < 50 else []
        found, unseen = repo.survey("--literal-pathspecs", "ls-files", "-z", "-o", "--exclude-standard", "--", *few)
        self.stays.update(dict.fromkeys(unseen, Reason.UNREADABLE))
        by_folder: dict[str, list[str]] = {folder: [] for folder in folders}
        for name in (name for name in found if not name.startswith(_WORKTREES)):
            above = (name[: slash.end()] for slash in re.finditer("/", name))
            by_folder.get(next(filter(by_folder.__contains__, above), ""), []).append(name)
        for folder, inside in by_folder.items():
            if len(inside) > repo.machine.config["work-folder-files"]:
                self.stays[folder] = Reason.SIZE
            else:
                nested = (name for name in inside if name.endswith("/") and not _is_own_worktree(repo, name))
                self.stays.update(dict.fromkeys(nested, Reason.REPOSITORY))
                self.unread += (name for name in inside if not name.endswith("/"))

    def size(self, name: str) -> int:
        return sum(self._facts.get(name, ())[:1])

    def is_owner_only(self, name: str) -> bool:
        return any(not mode & 0o077 for mode in self._facts.get(name, ())[2:3])


def _overlooked(repo: Repo, index: bytes) -> dict[str, Blob]:
    """A sparse checkout marks the files that it leaves out in the same way, and those are not on the disk."""
    is_sparse = os.path.exists(os.path.join(repo.checkout.git_dir, "info", "sparse-checkout"))
    tags = rb"[a-z]" if is_sparse else rb"[a-zS]"
    entries = re.findall(rb"\0" + tags + rb" (100\d+ \w+) 0\t([^\0]+)", index)
    return {name_of(name): entry.decode() for entry, name in entries if os.path.isfile(repo.path(name_of(name)))}


def _mark(path: str, known: list[int]) -> list[int]:
    """Two quick edits can leave a file's size and time as they were, so a small one counts by its content."""
    if known and stat.S_ISREG(known[2]) and known[0] < _SMALL:
        with contextlib.suppress(OSError):
            return [zlib.crc32(files.read(path)), known[2]]
    return [*known, os.access(path, os.R_OK)]
