"""The store on git: a bare cache, plumbing only, and never a merge."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from ccsync.rules import remotes
from ccsync.support.errors import Failure, Unreachable
from ccsync.support.patterns import lazy
from ccsync.support.text import Text
from ccsync.vault.git.cache import NO_ROOM, TIP, Cache, create_bare
from ccsync.vault.git.process import LOCAL_UPLOAD_PACK, Git, Outcome
from ccsync.vault.store import Entry, Overtaken

__all__ = ["GitStore", "create_bare", "unreachable"]

_LOST_RACE = lazy(
    r"stale info|fetch first|non-fast-forward|cannot lock ref|failed to (update|lock)|"
    r"incorrect old value|reference already exists"
)
_BROKEN_CACHE = lazy(
    r"bad object|corrupt|unable to (read|unpack)|did not send all necessary|unresolved delta|not a git repository|"
    r"bad config|is empty|too small|broken|bad shallow|packfile|index file|\.(pack|idx)\b"
)
_OTHER_HASH = lazy(r"hash algorithm|mismatched algorithms|object format")


class GitStore(Cache):
    """Whoever fetches or publishes holds the lock on this cache."""

    def __init__(self, git: Git, url: str, branch: str, author: str) -> None:
        super().__init__(git, author)
        self._url, self._ref = url, f"refs/heads/{branch}"

    def fetch(self) -> str | None:
        self._stop_reader()
        self._clear_stale_locks()
        shallow = [] if os.path.exists(self._path(TIP)) else ["--depth=1"]
        options = ["--progress", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"]
        if self._url.startswith("file://") or os.path.isabs(self._url):
            options.append(f"--upload-pack={LOCAL_UPLOAD_PACK}")
        done = self._git.connect("fetch", *options, *shallow, "--", self._url, f"+{self._ref}:{TIP}")
        if "couldn't find remote ref" in done.complaint:
            self.set_tip(None)
            return None
        if done.status:
            raise self._failure(done)
        return self.cached()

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
        if _LOST_RACE.search(verdict) and not forbidden:
            return Overtaken(done.complaint)
        if not verdict:
            return self._failure(done)
        if orphan:
            return Failure(
                Text(
                    "{url} does not allow a forced push ({reason}), so nothing was purged. "
                    "Lift the branch's protection for a moment, and try again.",
                    url=remotes.without_password(self._url),
                    reason=done.complaint or verdict,
                )
            )
        return Failure(
            Text(
                "{url} refused the push: {reason}. "
                "Check the repository's rules, its free space and your right to write.",
                url=remotes.without_password(self._url),
                reason=done.complaint or verdict,
            )
        )

    def _failure(self, done: Outcome) -> Failure:
        # Git quotes addresses and paths, whose words are no diagnosis.
        words = re.sub(r"(?<!\w)'[^']*'", "", done.complaint)
        if NO_ROOM.search(re.sub(r"remote: [^;]*", "", words)):
            self._sweep()
            return self._no_room()
        if _OTHER_HASH.search(words):
            return Failure(
                Text(
                    "{url} is not a SHA-1 repository. Give `ccsync init` one that is, as most hosts make by default.",
                    url=remotes.without_password(self._url),
                )
            )
        if _BROKEN_CACHE.search(words):
            # Git uses the same words for either end, and if it is the remote, the cache may be the last good copy.
            damaged = self._damaged(done.complaint)
            return damaged if self._git.run("fsck", "--no-dangling").status else Unreachable(damaged.text)
        return unreachable(self._url, done)


def unreachable(url: str, done: Outcome) -> Unreachable:
    return Unreachable(
        Text(
            "Cannot reach the vault at {url}: {reason}. "
            "Check the network and the address, and that `git ls-remote` opens it without asking for a password.",
            url=remotes.without_password(url),
            reason=done.complaint,
        )
    )
