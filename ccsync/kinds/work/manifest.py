"""What a snapshot says of its checkout, and the checks that it must pass before it is believed."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ccsync.kinds.work.checkout_state import Change, Seen, State, digest_of, is_safe
from ccsync.kinds.work.reasons import explained
from ccsync.kinds.work.repo import Blob
from ccsync.support import files
from ccsync.support.files import Json
from ccsync.support.patterns import lazy
from ccsync.support.shapes import Shape, fits, optional
from ccsync.support.text import Text
from ccsync.vault.store import Damaged

MANIFEST = "snapshot.json"
OID = lazy("[0-9a-f]{64}|[0-9a-f]{40}")
_BLOB = lazy(r"|(100644|100755|120000) ([0-9a-f]{40}|[0-9a-f]{64})")
_BRANCH = lazy(r"(?![-/.]|HEAD$|.*(\.\.|//|/\.|@\{|\.lock(/|$)|[/.]$))[^\0- \x7f~^:?*\[\\]*")


def versions(missed: Mapping[str, str], name: str) -> set[Blob]:
    """One file may have stayed behind on several machines, each with a version of its own."""
    return set(missed[name].split(",")) if name in missed else set()


def _is_text(value: object) -> bool:
    """Git's own bytes always are, and a forged name would fail wherever it is next used."""
    with contextlib.suppress(UnicodeError):
        return bool(json.dumps(value, ensure_ascii=False).encode("utf-8", "surrogateescape"))
    return False


def _matching(pattern: re.Pattern[str], *, or_empty: bool = False) -> Shape:
    return lambda value: isinstance(value, str) and ((or_empty and not value) or pattern.fullmatch(value))


CHANGES: Shape = {str: (_matching(_BLOB),) * 3}
SEEN: Shape = {str: (int, str)}
_NEWER_LISTS = ("lacking", "allowed", "owner_only", "abandoned", "within", "upstream")
_NEWER: Json = {
    **{field: [] for field in _NEWER_LISTS},
    **{field: {} for field in ("missed", "waived", "branches")},
    "folder": "",
    "stashes": 0,
    "launched_in": None,
}
"""A snapshot of release 1.1.0 may be without them."""
_SHAPE = {
    "branch": _matching(_BRANCH),
    "head": _matching(OID, or_empty=True),
    "bases": [_matching(OID)],
    "commits": int,
    "changes": CHANGES,
    **dict.fromkeys(("stays", "held", "sessions", "missed", "branches"), {str: str}),  # noqa: RUF024
    **dict.fromkeys(("ignored", "needs", *_NEWER_LISTS), [str]),  # noqa: RUF024
    **dict.fromkeys(("line", "remote", "worktree", "folder"), str),
    "seen": SEEN,
    "waived": {str: [str]},
    "within": lambda value: value == [] or fits(value, (str, str)),
    "upstream": lambda value: value == [] or fits(value, (str, _matching(_BRANCH))),
    "abandoned": [_matching(lazy("[0-9a-f]{16}"))],
    "is_linked": bool,
    "stashes": int,
    "launched_in": optional(str),
}


class Manifest(NamedTuple):
    branch: str
    """Empty for a detached HEAD."""
    head: str
    """Empty before the first commit."""
    bases: list[str]
    """The newest commits under `head` that a remote is known to have."""
    commits: int
    changes: dict[str, Change]
    stays: dict[str, str]
    """The files that did not travel, with a `Reason` each."""
    held: dict[str, str]
    """What keeps all of the work from travelling."""
    ignored: list[str]
    """Files that were part of the work, and that git ignores now."""
    needs: list[str]
    """Ignored files such as `.env`, by name alone."""
    sessions: dict[str, str]
    """The latest ones, each with the branch that its last turn here was on."""
    line: str
    """This checkout's name in `seen`."""
    seen: Seen
    remote: str
    worktree: str
    """Its folder within the main checkout, if it is such a worktree."""
    lacking: list[str]
    """Files that stayed on an earlier machine. That they are unchanged here says nothing."""
    allowed: list[str]
    """Files that travel by the user's word."""
    owner_only: list[str]
    """Files that only their owner may read."""
    waived: dict[str, list[str]]
    """For such files, the masks and the marks of the routes and secrets that the word was given for."""
    missed: dict[str, str]
    """Versions that were part of the work that it grew from, and then stayed behind. Commas part those of one file."""
    is_linked: bool
    """Whether it is a linked worktree, wherever it lies."""
    folder: str
    """Its place below the home folder, if it has one."""
    within: list[str]
    """For a submodule, or a repository in another project's folder: that project and the place in it."""
    upstream: list[str]
    """The address of the remote that the branch tracks, and the branch there."""
    abandoned: list[str]
    """The starts of the ids of commits that the branch has had and has no longer."""
    stashes: int
    branches: dict[str, str]
    """The tips of the other branches that have unpushed commits. These and the stashes stay."""
    launched_in: str | None = None
    """In a turn file, the session's folder if it runs in this checkout."""

    def encoded(self) -> bytes:
        return files.encode_json(self._asdict(), None)

    def emptied(self) -> Manifest:
        """All that may be said of a checkout whose work is held."""
        tables: Json = {field: {} for field in ("changes", "stays", "missed", "waived", "branches")}
        lists: Json = {field: [] for field in ("bases", "ignored", "lacking", "allowed", "owner_only", "abandoned")}
        bare = self._replace(branch="", head="", commits=0, upstream=[], stashes=0, **tables, **lists)
        return bare._replace(sessions=dict.fromkeys(self.sessions, ""), seen={self.line: (0, "")})

    def without(self, is_private: Callable[[str], bool]) -> Manifest:
        """Without any mention of the files that are private."""
        tables: Json = {
            field: {name: each for name, each in getattr(self, field).items() if not is_private(name)}
            for field in ("changes", "stays", "missed", "waived")
        }
        lists: Json = {
            field: [name for name in getattr(self, field) if not is_private(name)]
            for field in ("ignored", "needs", "lacking", "allowed", "owner_only")
        }
        return self._replace(**tables, **lists)

    @property
    def digest(self) -> str:
        return digest_of(self.head, self.changes)

    @property
    def revision(self) -> int:
        return self.seen[self.line][0]

    @property
    def state(self) -> State:
        return State(self.branch, self.head, self.changes)

    @property
    def is_empty(self) -> bool:
        """Whether the project's own remote has all that it holds."""
        return not (self.changes or self.commits)

    def grew_from(self, other: Manifest) -> bool:
        return self.seen.get(other.line, (-1, ""))[0] >= other.revision

    def is_later_than(self, other: Manifest) -> bool:
        return self.grew_from(other) and not other.grew_from(self)

    def has_all_of(self, other: Manifest) -> bool:
        """Whether it grew from `other`, and left out none of that one's files."""
        left_out = () if self.line == other.line else (*self.lacking, *self.stays)
        return not self.held and self.grew_from(other) and other.changes.keys().isdisjoint(left_out)

    def summary(self) -> Text:
        if self.held:
            return Text("held back: {reason}", reason=explained(self.held))
        text = Text("{branch}", branch=self.branch or self.head[:8])
        if self.commits:
            text = Text("{text}, {count} unpushed {count:commit|commits}", text=text, count=self.commits)
        if self.changes:
            text = Text("{text}, {count} changed {count:file|files}", text=text, count=len(self.changes))
        return text


def parse_manifest(found: Json | None, path: str) -> Manifest:
    """Whoever wrote it, it can name nothing outside a checkout's own files."""
    saved = {**_NEWER, "is_linked": bool((found or {}).get("worktree")), **(found or {})}
    if not (
        saved.keys() >= _SHAPE.keys() and fits(saved, _SHAPE) and saved["line"] in saved["seen"] and _is_text(saved)
    ):
        raise Damaged(path, Text("{key} is not in the form that ccsync writes", key=MANIFEST))
    places = saved["worktree"], saved["folder"], saved["launched_in"]
    for name in (*saved["changes"], *saved["needs"], *saved["within"][1:], *filter(None, places)):
        if not is_safe(name):
            raise Damaged(path, Text("it names {name}, which is no file of a checkout", name=name))
    saved["changes"] = {name: Change(*change) for name, change in saved["changes"].items()}
    saved["seen"] = {line: tuple(last) for line, last in saved["seen"].items()}
    return Manifest(**{field: saved[field] for field in Manifest._fields})
