"""What a git checkout on this disk says about itself. Finding one starts no git: a sync may look at hundreds."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from ccsync.local.machine import Machine
from ccsync.projects import ssh_aliases
from ccsync.rules import paths, remotes
from ccsync.support import files
from ccsync.support.errors import Unknown

_DEPTH = 5


class Checkout(NamedTuple):
    root: str
    main_root: str
    """Differs from `root` in a linked worktree."""
    git_dir: str
    common_dir: str
    """These two are fit to open. They differ in a linked worktree."""


def at(machine: Machine, root: str) -> Checkout | None:
    git_dir, main_root = machine.on_disk(paths.join(machine.os, root, ".git")), root
    own_dir = git_dir
    try:
        if os.path.isfile(git_dir):
            git_dir = own_dir = os.path.join(os.path.dirname(git_dir), _read(git_dir).removeprefix("gitdir:").strip())
            if os.path.exists(pointer := os.path.join(git_dir, "commondir")):
                git_dir = os.path.normpath(os.path.join(git_dir, _read(pointer).strip()))
                main_root = machine.resolve(git_dir.removesuffix(os.sep + ".git"))
        os.stat(os.path.join(git_dir, "config"))
    except (OSError, ValueError):
        return None
    return Checkout(root, main_root, own_dir, git_dir)


def is_linked(machine: Machine, root: str) -> bool:
    return bool((found := at(machine, root)) and found.main_root != found.root)


def repository_at(machine: Machine, root: str) -> Checkout | None:
    """A checkout, or else a bare repository."""
    folder = machine.on_disk(root)
    is_bare = all(os.path.exists(os.path.join(folder, name)) for name in ("objects", "HEAD", "config"))
    return at(machine, root) or (Checkout(root, root, folder, folder) if is_bare else None)


def has_files(found: Checkout) -> bool:
    """A folder whose `.git` is or names a bare repository has only worktrees."""
    if found.git_dir != found.common_dir:
        return True
    try:
        return not re.search(r"(?im)^\s*bare\s*=\s*true", _read(os.path.join(found.common_dir, "config")))
    except OSError:
        return True


def remotes_of(machine: Machine, found: Checkout) -> list[str]:
    """Normalised, with `origin` first."""
    spelled = (url for urls in addresses(machine, found).values() for url in urls)
    return list(dict.fromkeys(filter(None, map(remotes.normalise, spelled))))


def addresses(machine: Machine, found: Checkout) -> dict[str, list[str]]:
    """For each remote, with `origin` first, the spellings of its address. The first is the best for other machines.

    Git is asked, since an address may come from an include or an `insteadOf`.
    """
    from ccsync.vault.git.process import Git

    own = f"include.path={os.path.abspath(os.path.join(found.common_dir, 'config'))}"
    answer = Git(found.common_dir).run(
        "-c", own, "config", "-z", "--get-regexp", r"^(remote\..*\.url|url\..*\.insteadof)$"
    )
    if answer.status > 1:
        raise Unknown(found.root)
    rows = [row.partition("\n")[::2] for row in answer.output.split("\0")[:-1]]
    prefixes = {short: key[len("url.") : -len(".insteadof")] for key, short in rows if key.startswith("url.")}
    urls: dict[str, list[str]] = {}
    for key, url in sorted(rows, key=lambda row: row[0] != "remote.origin.url"):
        short = max((each for each in prefixes if url.startswith(each)), key=len, default=None)
        full = url if short is None else prefixes[short] + url[len(short) :]
        if key.startswith("remote."):
            spelled = remotes.with_real_host(full, partial(ssh_aliases.real_host, machine))
            urls.setdefault(key[len("remote.") : -len(".url")], []).extend([*spelled, url])
    return urls


def require_readable(machine: Machine, directory: str) -> None:
    """macOS denies a background job some folders. Such a one is not known to be no checkout."""
    for folder in paths.ancestors(machine.os, directory):
        if paths.relative(machine.os, folder, machine.home) is not None:
            return
        try:
            files.read(machine.on_disk(paths.join(machine.os, folder, ".git/config")))
        except PermissionError:
            raise Unknown(folder) from None
        except (OSError, ValueError):
            continue
        return


def below(machine: Machine, folder: str, depth: int = _DEPTH) -> Iterator[Checkout]:
    """The checkouts in a folder, apart from those in hidden folders and inside others."""
    with contextlib.suppress(OSError):
        for entry in files.entries(machine.on_disk(folder)) if depth else ():
            if entry.is_dir(follow_symlinks=False) and not entry.name.startswith((".", "node_modules")):
                found = at(machine, inner := paths.join(machine.os, folder, entry.name))
                yield from [found] if found else below(machine, inner, depth - 1)


def around(machine: Machine, directory: str) -> Checkout | None:
    """A repository at the home folder or above it holds dotfiles, not a project."""
    for folder in paths.ancestors(machine.os, directory):
        if paths.relative(machine.os, folder, machine.resolve(machine.home)) is not None:
            break
        if found := at(machine, folder):
            return found
    return None


def _read(path: str) -> str:
    return files.read(path).decode("utf-8-sig", "replace")
