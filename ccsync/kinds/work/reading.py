"""What a checkout has beyond its HEAD, and which of that may travel. Reading it writes nothing there."""

from __future__ import annotations

import os
import re
import stat
import zlib
from collections.abc import Container, Mapping

from ccsync.claude import setup_files
from ccsync.kinds.context import Context
from ccsync.kinds.work.record import Record
from ccsync.kinds.work.repo import SUBMODULE, Blob, Repo, blob, listing, oid_of
from ccsync.kinds.work.snapshot import Change, Reason, digest_of, is_safe
from ccsync.rules import paths
from ccsync.support import files

_WORKTREES = ".claude/worktrees/"
_SMALL = 1 << 20


def covers(places: Container[str], name: str) -> bool:
    """Whether `name` is one of these files, or lies in one of these folders, which end in a slash."""
    return name in places or any(name[: slash.end()] in places for slash in re.finditer("/", name))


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


class Status:
    """What `git status` says. It costs nothing more until `State` reads the files."""

    def __init__(self, repo: Repo) -> None:
        options = ("--branch", "--untracked-files=normal", "--ignored=matching", "--no-renames")
        lines = repo.listed("status", "--porcelain=v2", "-z", *options, "--ignore-submodules=untracked")
        about = dict(line[2:].partition(" ")[::2] for line in lines if line.startswith("#"))
        self.head = about["branch.oid"].replace("(initial)", "")
        self.branch = about["branch.head"].replace("(detached)", "")
        remote, is_qualified, _ = about.get("branch.upstream", "").partition("/")
        is_remote = is_qualified and os.path.isdir(os.path.join(repo.checkout.common_dir, "refs", "remotes", remote))
        self.is_pushed = bool(is_remote) and about.get("branch.ab", "").startswith("+0 ")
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
        self.stays: dict[str, Reason] = {}
        self._open_folders(repo, list(dict.fromkeys(folders)))
        self.unread = [name for name in self.unread if name in self.tracked or not _is_no_work(name)]
        self._facts = {name: facts(repo.path(name)) for name in self.unread}
        self._lines = [line for line in lines if not line.startswith("# branch.ab")]

    def _open_folders(self, repo: Repo, folders: list[str]) -> None:
        if not folders:
            return
        few = folders if len(folders) < 50 else []
        found = repo.listed("--literal-pathspecs", "ls-files", "-z", "--others", "--exclude-standard", "--", *few)
        found = [name for name in found if not name.startswith(_WORKTREES)]
        for folder in folders:
            inside = [name for name in found if name.startswith(folder)]
            if len(inside) > repo.machine.config["work-folder-files"]:
                self.stays[folder] = Reason.SIZE
            else:
                self.stays.update({name: Reason.REPOSITORY for name in inside if name.endswith("/")})
                self.unread += (name for name in inside if not name.endswith("/"))

    def size(self, name: str) -> int:
        return sum(self._facts.get(name, ())[:1])

    def signature(self, repo: Repo) -> str:
        """Two quick edits can leave a file's size and time as they were, so a small one counts by its content."""
        small = (name for name, each in self._facts.items() if each and stat.S_ISREG(each[2]) and each[0] < _SMALL)
        contents = {name: [zlib.crc32(files.read(repo.path(name))), self._facts[name][2]] for name in small}
        return ascii([self._lines, {**self._facts, **contents}, self.stays, self.is_busy])


class State:
    """The changes that may travel, with their content. The others are in `stays`, or if private only in `own`."""

    def __init__(self, context: Context, repo: Repo, record: Record, status: Status) -> None:
        self._context, self._repo, self.status = context, repo, status
        self.head, self.branch = status.head, status.branch
        self.stays = dict(status.stays)
        self.changes = {**dict.fromkeys(status.unread, Change("", "", "")), **status.tracked}
        self.own: dict[str, Change | None] = dict.fromkeys(self.stays)
        """All that is changed and does not travel. No arrival may touch it."""
        ignored = set(status.ignored)
        self.was_ignored = {*(record.ignored if record.seen else ignored), *record.waiting}
        for name, change in list(self.changes.items()):
            if reason := self._reason(name, change):
                self._keep(name, reason)
        self._keep_filtered()
        self._keep_within_limits()
        self._hash([name for name in status.unread if name in self.changes], record.present)
        self.objects = repo.read(sorted(self.oids()))
        for name, change in list(self.changes.items()):
            contents = (self.objects[oid_of(each)].data for each in change[1:] if each not in ("", change.committed))
            if any(map(context.policy.holds_secret, (listing([name], ""), *contents))):
                self._keep(name, Reason.SECRET)
        self.digest = digest_of(self.head, self.changes)
        gone = (name for name, change in self.changes.items() if not change.present)
        self.left = sorted({name for name in (*record.left, *record.present, *gone) if covers(ignored, name)})

    def oids(self) -> set[str]:
        changes = self.changes.values()
        return {oid_of(each) for change in changes for each in change[1:] if each not in ("", change.committed)}

    def is_private(self, name: str) -> bool:
        """Whether it lies in an ignored project inside the checkout."""
        context, root = self._context, self._repo.checkout.root
        if not context.privacy.projects:
            return False
        folder = paths.join(context.machine.os, root, name.rpartition("/")[0])
        return not context.projects.allows(context.projects.place_of(root).key, folder)

    def _reason(self, name: str, change: Change) -> Reason | None:
        if self.is_private(name):
            return Reason.PRIVATE
        if any(each.startswith(SUBMODULE) for each in change) or not is_safe(name):
            return Reason.REPOSITORY
        return Reason.WAS_IGNORED if not change.committed and covers(self.was_ignored, name) else None

    def _keep(self, name: str, reason: Reason) -> None:
        self.stays[name], self.own[name] = reason, self.changes.pop(name)

    def _keep_filtered(self) -> None:
        """Such a filter writes into the user's repository, and gives content that is of no use elsewhere."""
        if asked := [name for name, change in self.changes.items() if change.staged or name in self.status.unread]:
            fields = self._repo.names("check-attr", "-z", "--stdin", "filter", feed=listing(asked))
            for name, value in zip(fields[::3], fields[2::3]):
                if value not in ("unspecified", "unset"):
                    self._keep(name, Reason.FILTER)

    def _keep_within_limits(self) -> None:
        """The smallest go first."""
        config, changes = self._context.machine.config, self.changes
        staged = {
            name: oid_of(each.staged) for name, each in changes.items() if each.staged not in ("", each.committed)
        }
        known = self._repo.sizes(staged.values()) if staged else {}
        sizes = {name: max(self.status.size(name), known.get(staged.get(name, ""), 0)) for name in changes}
        room = config["work-total-mb"] * 2**20
        for name in sorted(changes, key=sizes.__getitem__):
            room -= sizes[name]
            if room < 0 or sizes[name] > config["work-file-mb"] * 2**20:
                self._keep(name, Reason.SIZE)

    def _hash(self, unread: list[str], earlier: Mapping[str, Blob]) -> None:
        """As `git add` would, so that each machine gets its own line ends."""
        if not unread:
            return
        repo = self._repo
        index = repo.index("", {name: earlier.get(name) or self.changes[name].staged for name in unread})
        adding = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
        repo.look("-c", "core.sparseCheckout=false", *adding, feed=listing(unread), GIT_INDEX_FILE=index)
        rows = (line.partition("\t") for line in repo.names("ls-files", "-z", "--stage", GIT_INDEX_FILE=index))
        found = {name: about.rpartition(" ")[0] for about, _, name in rows}
        for name in unread:
            change = self.changes[name] = self.changes[name]._replace(present=found.get(name, ""))
            if len(set(change)) == 1:
                del self.changes[name]

    def remember_in(self, record: Record) -> None:
        ignored = set(self.status.ignored)
        exposed = {place for place in self.was_ignored if not covers(ignored, place) and facts(self._repo.path(place))}
        staying = {place for place in exposed if any(covers({place}, name) for name in self.stays)}
        public = exposed - staying if self.status.is_pushed else set()
        record.waiting = sorted({*record.waiting, *exposed} - public)
        record.lacking = [name for name in record.lacking if name not in self.changes and name not in self.own]
        record.ignored, record.left = self.status.ignored, self.left
        record.present = {name: change.present for name, change in self.changes.items() if change.present}
        record.note_state(self.digest, self.branch)
