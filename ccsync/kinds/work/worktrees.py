"""The worktrees of a repository here, and making a new one."""

from __future__ import annotations

from ccsync.kinds.work.manifest import Manifest
from ccsync.kinds.work.meeting import fetch_bases, has_bases
from ccsync.kinds.work.repo import Repo, UsersGit
from ccsync.local import tracking
from ccsync.local.audience import Audience
from ccsync.local.machine import Machine
from ccsync.projects import checkout
from ccsync.projects.checkout import Checkout
from ccsync.rules import paths


def registered(machine: Machine, found: Checkout) -> dict[str, str]:
    """The root of each, with its branch. The main checkout is one, if there is any."""
    listing = UsersGit(machine.on_disk(found.root)).run("worktree", "list", "--porcelain").output
    branches = {}
    for number, entry in enumerate(filter(None, listing.split("\n\n"))):
        about = dict(line.partition(" ")[::2] for line in entry.split("\n"))
        # For a submodule, git names its folder inside `.git` as the main checkout.
        root = machine.resolve(about["worktree"]) if number else found.main_root
        if "bare" not in about:
            branches[root] = about.get("branch", "").removeprefix("refs/heads/")
    return branches


def of(machine: Machine, found: Checkout) -> dict[str, str]:
    """Without those whose folder was deleted or moved by hand."""
    return {root: branch for root, branch in registered(machine, found).items() if checkout.at(machine, root)}


def add(machine: Machine, repository: Checkout, root: str, theirs: Manifest, audience: Audience) -> None:
    """An empty one at what the work builds on, so that the work can then arrive as anywhere else."""
    with Repo.opened(machine, repository.root, audience) as repo:
        fetch_bases(repo, theirs)
        start = next(iter(theirs.bases), "HEAD") if has_bases(repo, theirs) else "HEAD"
        repo.direct("worktree", "add", "--quiet", "--detach", "--", machine.on_disk(root), start)
    around = checkout.around(machine, paths.parent(machine.os, root) or root)
    inside = paths.relative(machine.os, around.root, root) if around and checkout.has_files(around) else None
    if around and inside and not tracking.ignored_among(machine.on_disk(around.root), [inside]):
        tracking.keep_out(machine.on_disk(root))
