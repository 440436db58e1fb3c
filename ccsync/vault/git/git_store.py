"""The store on git: a bare cache, plumbing only, and never a merge."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from ccsync.rules import remotes
from ccsync.support import files
from ccsync.support.errors import Failure, Unreachable
from ccsync.support.patterns import lazy
from ccsync.support.text import Text
from ccsync.vault.git.cache import NO_ROOM, TIP, Cache
from ccsync.vault.git.diagnosis import failure_of
from ccsync.vault.git.process import LOCAL_UPLOAD_PACK, Git, Outcome
from ccsync.vault.store import CacheDamaged, Entry, Overtaken

_LOST_RACE = lazy(
    r"stale info|fetch first|non-fast-forward|cannot lock ref|failed to (update|lock)|"
    r"incorrect old value|reference already exists"
)
_BROKEN_CACHE = lazy(
    r"bad object|corrupt|unable to (read|unpack)|did not send all necessary|unresolved delta|not a git repository|"
    r"bad config|is empty|too small|broken|bad shallow|packfile|index file|\.(pack|idx)\b"
)
_OTHER_HASH = lazy(r"support this repository's hash|mismatched algorithms|support our object format|algorithm '?sha")


_HASH_FITS = "hash-fits"


class _OtherHash(CacheDamaged):
    """The cache names its objects by SHA-1 and the remote by SHA-256, or the other way round."""


class GitStore(Cache):
    """Whoever fetches or publishes holds the lock on this cache."""

    def __init__(self, git: Git, url: str, branch: str, author: str) -> None:
        super().__init__(git, author)
        self._url, self._ref = url, f"refs/heads/{branch}"

    def fetch(self) -> str | None:
        try:
            return self._fetch()
        except _OtherHash:
            self.reset(other_hash=True)
            return self._fetch()

    def _fetch(self) -> str | None:
        self._stop_reader()
        self._clear_stale_locks()
        shallow = [] if os.path.exists(self._path(TIP)) else ["--depth=1"]
        options = ["--progress", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"]
        if self._url.startswith("file://") or os.path.isabs(self._url):
            options.append(f"--upload-pack={LOCAL_UPLOAD_PACK}")
        done = self._git.connect("fetch", *options, *shallow, "--", self._url, f"+{self._ref}:{TIP}")
        if "couldn't find remote ref" in done.complaint:
            self.set_tip(None)
            self._check_hash()
            return None
        if done.status:
            raise self._failure(done)
        return self.cached()

    def _check_hash(self) -> None:
        """With nothing to fetch, only a push shows which hash the remote uses."""
        if not os.path.exists(self._path(_HASH_FITS)):
            done = self._git.connect("push", "--dry-run", "--no-verify", "--", self._url, ":refs/heads/ccsync-probe")
            if _OTHER_HASH.search(done.errors):
                raise self._failure(done)
            if not done.status or "remote ref does not exist" in done.errors:
                files.touch(self._path(_HASH_FITS))

    def publish(
        self, parent: str | None, changes: Mapping[str, Entry | None], message: str, *, orphan: bool = False
    ) -> str:
        commit = self.commit(parent, changes, message, orphan=orphan)
        # The lease makes this an exact compare-and-swap. A plain push would also succeed on a remote that
        # was emptied or rolled back, and so bring back history that someone removed on purpose.
        options = ["--progress", "--porcelain", "--no-verify", "--no-signed", "--no-follow-tags"]
        lease = f"--force-with-lease={self._ref}:{parent or ''}"
        done = self._git.connect(
            "push", *options, "--recurse-submodules=no", lease, "--", self._url, f"{commit}:{self._ref}"
        )
        if done.status:
            raise self._push_failure(done, orphan)
        self.set_tip(commit)
        return commit

    def _push_failure(self, done: Outcome, orphan: bool) -> Exception:
        verdict = next((line.rpartition("\t")[2] for line in done.output.splitlines() if line.startswith("!")), "")
        forbidden = orphan and "remote rejected" in verdict and "non-fast-forward" in verdict
        if _LOST_RACE.search(verdict) and not forbidden and not NO_ROOM.search(done.errors):
            return Overtaken(done.complaint)
        if not verdict or "remote failure" in verdict:
            return self._failure(done, pushing=True)
        if orphan:
            return Failure(
                Text(
                    "{url} does not allow a forced push ({reason}), so nothing was purged. "
                    "Lift the branch's protection for a moment, and try again.",
                    url=remotes.without_password(self._url),
                    reason=done.complaint or verdict,
                )
            )
        return failure_of(self._url, done, verdict=verdict, pushing=True)

    def _failure(self, done: Outcome, *, pushing: bool = False) -> Failure:
        # Git quotes addresses and paths, whose words are no diagnosis.
        words = re.sub(r"(?<!\w)'[^'\n]*'", "", done.errors)
        if not pushing and NO_ROOM.search(re.sub(r"remote: .*", "", words)):
            self._sweep()
            return self._no_room()
        if _OTHER_HASH.search(done.errors):
            return _OtherHash(
                Text("Git cannot agree on a hash with the vault. Upgrade git, or use a SHA-1 repository.")
            )
        if _BROKEN_CACHE.search(words):
            # Git uses the same words for either end, and if it is the remote, the cache may be the last good copy.
            damaged = self._damaged(done.complaint)
            if self._git.run("fsck", "--no-dangling").status:
                return damaged
            if not re.search("unexpected disconnect while reading sideband|RPC failed", words) or "corrupt" in words:
                return Unreachable(damaged.text)
        return failure_of(self._url, done, pushing=pushing)
