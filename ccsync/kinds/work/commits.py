"""The commits that no remote has."""

from __future__ import annotations

from functools import partial

from ccsync.kinds.context import Context
from ccsync.kinds.work.checkout_state import covers
from ccsync.kinds.work.reading import Reading
from ccsync.kinds.work.reasons import Reason
from ccsync.kinds.work.repo import GitObject, Repo, name_of
from ccsync.kinds.work.snapshot import StoredWork, all_stored
from ccsync.support.errors import ChangedMeanwhile

_OBJECT_LIMIT = 20_000
_NEEDS_A_WORD = (Reason.WAS_IGNORED, Reason.MASK, Reason.ROUTING)
_LFS_POINTER = b"version https://git-lfs"


class Unpushed:
    def __init__(self, repo: Repo, head: str, *, is_pushed: bool = False) -> None:
        self._repo, self._range = repo, (head, "--not", "--remotes")
        found = []
        if head and not is_pushed:
            found = repo.direct("rev-list", "--boundary", f"-{_OBJECT_LIMIT}", *self._range, "--").decode().split()
        self.commits = [each for each in found if not each.startswith("-")]
        self.bases = sorted(each[1:] for each in found if each.startswith("-")) if found else [head]
        self.bases = list(filter(None, self.bases))
        self.held: dict[str, Reason] = {}
        """A commit cannot go without a part of it, nor the work without its commits."""
        self.oids: set[str] = set()
        self.names: set[str] = set()
        """The commits, and the files in them."""
        self.objects: dict[str, GitObject] = {}

    def read(self, context: Context, reading: Reading, stored: StoredWork) -> None:
        """What the vault has of this checkout has been judged before."""
        if not self.commits:
            return
        repo, config, whole = self._repo, context.machine.config, f"commit {self.commits[0][:8]}"
        lines = name_of(repo.look("rev-list", "--objects", *self._range, "--")).split("\n")[:-1]
        paths = dict(line.partition(" ")[::2] for line in lines)
        self.oids, self.names = set(paths), {*paths.values(), *self.commits}
        if len(paths) > _OBJECT_LIMIT or sum((sizes := repo.sizes(paths)).values()) > config["work-total-mb"] * 2**20:
            self.held[whole] = Reason.SIZE
            return
        if sizes.keys() != paths.keys():
            raise ChangedMeanwhile(repo.checkout.root)
        known = stored.paths()
        new = [oid for oid in paths if oid not in known]
        self.objects = repo.read([oid for oid in new if sizes[oid] <= config["work-file-mb"] * 2**20])
        for oid in new:
            reason = self._reason(reading, oid, paths[oid])
            if reason and not (reason in _NEEDS_A_WORD and oid in self._sent_by_others(stored)):
                self.held[whole if reason is Reason.PRIVATE else self._name(oid, paths[oid])] = reason
                return

    def _sent_by_others(self, own: StoredWork) -> set[str]:
        return {oid for each in all_stored(own.vault) if each.key == own.key for oid in each.paths()}

    def _reason(self, reading: Reading, oid: str, path: str) -> Reason | None:
        if reading.is_private(path):
            return Reason.PRIVATE
        if oid not in self.objects:
            return Reason.SIZE
        if self.objects[oid].data.startswith(_LFS_POINTER):
            return Reason.FILTER
        kind, data = self.objects[oid]
        pushed = partial(self._repo.as_in, self.bases if kind == "blob" else (), path)
        if reading.gains_secret(path or oid, data, lambda: self.bases):
            return Reason.SECRET
        if covers(reading.was_ignored, path) and not reading.is_allowed(path):
            return Reason.WAS_IGNORED
        return reading.harms.of(path, data, pushed) if kind == "blob" else None

    def _name(self, oid: str, path: str) -> str:
        if oid in self.commits:
            return f"commit {oid[:8]}"
        first = self._repo.words(
            "log", "--format=%H", "-s", "--no-show-signature", f"--find-object={oid}", *self._range
        )
        return f"commit {(first or self.commits)[-1][:8]}: {path}".rstrip(": ")
