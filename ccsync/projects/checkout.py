"""What a git checkout on this disk says about itself. Its files are read directly: a sync may look at hundreds."""

from __future__ import annotations

import os
import re

from ccsync.local.machine import Machine
from ccsync.rules import paths, remotes
from ccsync.support import files
from ccsync.support.patterns import lazy
from ccsync.support.typed import NamedTuple

_SECTION = lazy(r'^\s*\[\s*remote\s+"(.*)"\s*\]((?:\n(?!\s*\[)|.)*)', re.M | re.I)
_URL = lazy(r'^\s*url\s*=\s*"?(.*?)"?\s*(?:\s[#;].*)?$', re.M | re.I)


class Checkout(NamedTuple):
    root: str
    main_root: str
    """Differs from `root` in a linked worktree."""
    remotes: list[str]
    """Normalised, with `origin` first."""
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
        sections = sorted(_SECTION.findall(_read(os.path.join(git_dir, "config"))), key=lambda s: s[0] != "origin")
    except (OSError, ValueError):
        return None
    urls = (remotes.normalise(url.replace("\\\\", "\\")) for _, body in sections for url in _URL.findall(body))
    return Checkout(root, main_root, list(dict.fromkeys(filter(None, urls))), own_dir, git_dir)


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
