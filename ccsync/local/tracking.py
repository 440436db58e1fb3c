"""What the user's own git repositories track."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from ccsync.support import files
from ccsync.vault.git.process import Git


class _InFolder(Git):
    def where(self) -> tuple[list[str], str]:
        return ["--no-optional-locks", "--literal-pathspecs"], self.directory


def checkout_around(path: str) -> str | None:
    """`path` has no links in it."""
    while not os.path.lexists(os.path.join(path, ".git")):
        if path == os.path.dirname(path):
            return None
        path = os.path.dirname(path)
    return path


def tracked_below(path: str) -> list[str]:
    """Relative to `path`, with forward slashes. A tracked file gives just an empty name."""
    path = os.path.realpath(path)
    if not (root := checkout_around(path)):
        return []
    inside = os.path.relpath(path, root).replace(os.sep, "/")
    listed = _InFolder(root).run("ls-files", "-z", "--", inside).output.split("\0")[:-1]
    return [name if inside == "." else name[len(inside) + 1 :] for name in listed]


def files_called(root: str, name: str) -> list[str]:
    """The paths of those that git does not ignore, in a checkout and in its worktrees."""
    listed = _InFolder(root).run("worktree", "list", "--porcelain").output.split("\n")
    roots = filter(os.path.isdir, (line.removeprefix("worktree ") for line in listed if line.startswith("worktree ")))
    return [
        os.path.join(each, file)
        for each in dict.fromkeys([root, *roots])
        for file in _InFolder(each).run("ls-files", "-z", "-co", "--exclude-standard").output.split("\0")
        if file.rpartition("/")[2] == name
    ]


def is_tracked(path: str) -> bool:
    return bool(tracked_below(path))


def keep_out(path: str) -> None:
    """Has the repository that it lies in ignore it, on this machine alone."""
    path = os.path.realpath(path)
    if not (root := checkout_around(os.path.dirname(path))):
        return
    git, inside = _InFolder(root), os.path.relpath(path, root).replace(os.sep, "/")
    if not (place := git.run("rev-parse", "--git-path", "info/exclude").output.strip()):
        return
    place, line = os.path.join(root, place), os.fsencode("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", inside))
    before = files.read(place) if os.path.exists(place) else b""
    if line not in before.splitlines():
        files.write(place, [before, b"\n" if before.rpartition(b"\n")[2] else b"", line, b"\n"], mode=0o644)


def ignored_among(root: str, names: Sequence[str]) -> list[str]:
    """Those that git ignores in that checkout. If git cannot tell, that is all of them."""
    feed = "".join(f"./{name}\0" for name in names).encode("utf-8", "replace")
    answer = _InFolder(root).run("--no-literal-pathspecs", "check-ignore", "-z", "--stdin", feed=feed)
    return [name for name in names if answer.status > 1 or f"./{name}" in answer.output.split("\0")]
