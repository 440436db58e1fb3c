"""Moving submodules along with the commits that bump them. Whatever fails here shows in the comparison afterwards."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence

from ccsync.kinds.work.repo import SUBMODULE, Repo, UsersGit
from ccsync.kinds.work.transition import BACKUP_REFS
from ccsync.support import files

Bumps = Mapping[str, tuple[str, str]]
"""For each submodule, the commit that it goes from and the one that it goes to. One that comes or goes lacks either."""
_SAFELY = ("-c", "protocol.ext.allow=never", "--literal-pathspecs")


def _due(repo: Repo, bumps: Bumps) -> Iterator[tuple[UsersGit, str]]:
    """One that the user has moved, or has never initialised, stays as it is."""
    for name, (old, new) in bumps.items():
        if old and new and os.path.lexists(repo.path(f"{name}/.git")):
            git = repo.inside(name)
            if git.run("rev-parse", "HEAD").output.strip() == old:
                yield git, new


def fetch(repo: Repo, bumps: Bumps) -> None:
    for git, commit in _due(repo, bumps):
        for words in (("--all",), ("origin", commit)):
            if git.run("cat-file", "-e", commit).status:
                git.connect(*_SAFELY, "fetch", "--progress", "--no-write-fetch-head", *words)


def follow(repo: Repo, bumps: Bumps) -> None:
    """Git refuses if that would cost an edit in there."""
    for git, commit in _due(repo, bumps):
        if not git.run("for-each-ref", "--count=1", "--contains", "HEAD").output:
            old = git.run("rev-parse", "HEAD").output.strip()
            git.run("update-ref", BACKUP_REFS + old[:12], old)
        git.run("checkout", "-q", "--detach", "--no-overwrite-ignore", "--recurse-submodules", commit, "--")


def all_in(repo: Repo) -> list[str]:
    return [name for name, entry in repo.staged().items() if entry.blob.startswith(SUBMODULE)]


def initialise(repo: Repo, names: Sequence[str]) -> None:
    """One that is there already is left alone."""
    for name in (name for name in names if not os.path.lexists(repo.path(f"{name}/.git"))):
        repo.connect(*_SAFELY, "submodule", "update", "--progress", "--init", "--recursive", "--checkout", "--", name)
        # If its remote lacks the commit, git leaves a clone without files, which would read as all of them deleted.
        if [entry.name for entry in files.entries(repo.path(name))] == [".git"]:
            repo.inside(name).run("read-tree", "-m", "-u", "HEAD")
