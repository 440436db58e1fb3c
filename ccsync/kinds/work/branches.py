"""A repository's branches: where they are, where they have been, and what they track."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from ccsync.kinds.work.manifest import Manifest
from ccsync.kinds.work.repo import Repo, listing, name_of
from ccsync.projects import checkout
from ccsync.rules import remotes

REFLOG_MESSAGE = "ccsync"
DIGITS = 16
"""How much of an abandoned commit's id a snapshot gives."""
_HEADS, _STASH = "refs/heads/", "refs/stash"
_MOST_ABANDONED, _MOST_UNPUSHED = 300, 20_000


class LocalBranch(NamedTuple):
    tip: str
    remote: str
    remote_branch: str
    upstream_tip: str
    """These three are empty unless it tracks a branch that a remote has."""


class Branches:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        fields = "--format=%(refname) %(objectname) %(upstream) %(upstream:remoteref) %(upstream:remotename)"
        lines = name_of(repo.direct("for-each-ref", fields, _HEADS, _STASH)).split("\n")[:-1]
        rows = {row[0]: row[1:] for row in (line.split(" ", 4) for line in lines)}
        self.stash = rows.pop(_STASH, [""])[0]
        upstream_tips = repo.resolved({row[1] for row in rows.values() if row[1].startswith("refs/remotes/")})
        self.all = {
            ref.removeprefix(_HEADS): LocalBranch(tip, remote, merge.removeprefix(_HEADS), upstream_tips[upstream])
            if upstream in upstream_tips
            else LocalBranch(tip, "", "", "")
            for ref, (tip, upstream, merge, remote) in rows.items()
        }

    def stashes(self) -> int:
        return len(self._repo.words("rev-list", "--walk-reflogs", _STASH, "--")) if self.stash else 0

    def unpushed(self, head: str) -> dict[str, str]:
        """The tips of those that have commits which neither a remote nor `head` has."""
        unsure = {name: each.tip for name, each in self.all.items() if each.tip not in (head, each.upstream_tip)}
        asking = ("rev-list", f"-{_MOST_UNPUSHED}", "--stdin", "--not", "--remotes", *filter(None, [head]), "--")
        commits = set(self._repo.look(*asking, feed=listing(unsure.values(), "\n")).decode().split()) if unsure else ()
        return {name: tip for name, tip in unsure.items() if tip in commits}

    @cached_property
    def _addresses(self) -> dict[str, list[str]]:
        return checkout.addresses(self._repo.machine, self._repo.checkout)

    def main_address(self) -> str:
        return remotes.without_password(next(iter(self._addresses.values()), [""])[0])

    def upstream(self, name: str) -> list[str]:
        """The remote's address and the branch there, or nothing."""
        branch = self.all.get(name)
        if not branch or branch.remote not in self._addresses:
            return []
        return [remotes.without_password(self._addresses[branch.remote][0]), branch.remote_branch]

    def remote_to_track(self, theirs: Manifest) -> str | None:
        """An upstream that was chosen here stays, unless the branch has since been pushed under its own name."""
        if not (theirs.upstream and theirs.branch):
            return None
        (address, remote_branch), own = theirs.upstream, self.all.get(theirs.branch)
        if own and own.remote and (own.remote_branch == theirs.branch or remote_branch != theirs.branch):
            return None
        wanted = remotes.normalise(address)
        alike = [name for name, urls in self._addresses.items() if wanted in map(remotes.normalise, urls)]
        return next(iter(alike or (self._addresses if address == theirs.remote else ())), None)


def track(repo: Repo, theirs: Manifest) -> None:
    """Gives the branch the upstream that it has on the other machine."""
    if theirs.upstream and (remote := Branches(repo).remote_to_track(theirs)):
        repo.direct("config", "--replace-all", f"branch.{theirs.branch}.remote", remote)
        repo.direct("config", "--replace-all", f"branch.{theirs.branch}.merge", _HEADS + theirs.upstream[1])


def abandoned(repo: Repo, branch: str, head: str, noted: Iterable[str]) -> list[str]:
    """The commits that the branch has had and has no longer, as after a rebase, an amend or a reset.

    The reflog's entries for arrivals are left out, since an arrival that was undone has abandoned nothing. Those that
    still count are among the `noted` commits, as are the ones that were abandoned on other machines.
    """
    if not head:
        return []
    reflog = ("log", "--walk-reflogs", "-100", "--no-show-signature", "--format=%H %gs", _HEADS + branch, "--")
    entries = (
        line.partition(" ") for line in name_of(repo.look(*reflog, fine=(0, 128)) if branch else b"").split("\n")
    )
    former = [*reversed(list(noted)), *(commit for commit, _, why in entries if commit and why != REFLOG_MESSAGE)]
    if set(former) <= {head}:
        return []
    at_hand = repo.resolved(f"{each}^{{commit}}" for each in dict.fromkeys(former))
    asking = ("rev-list", f"-{_MOST_ABANDONED}", "--stdin", "--not", head, "--")
    found = repo.look(*asking, feed=listing(at_hand.values(), "\n")).decode().split()
    unknown = [each for each in former if f"{each}^{{commit}}" not in at_hand]
    return list(dict.fromkeys(each[:DIGITS] for each in (*found, *unknown)))[:_MOST_ABANDONED]
