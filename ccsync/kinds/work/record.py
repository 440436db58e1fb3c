"""What this machine remembers of one checkout. It says what must not leave, so it is no cache."""

from __future__ import annotations

import os

from ccsync.kinds.work.repo import Blob
from ccsync.kinds.work.snapshot import SEEN, Manifest, Seen
from ccsync.local.machine import Machine
from ccsync.rules import names
from ccsync.support import files
from ccsync.support.files import Json
from ccsync.support.shapes import optional
from ccsync.support.state import StateFile
from ccsync.support.text import Text

_FILE = StateFile(
    "work/*.json",
    {
        **dict.fromkeys(("root", "line", "signature", "branch"), str),
        **dict.fromkeys(("ignored", "waiting", "left", "lacking", "installs"), [str]),  # noqa: RUF024
        **dict.fromkeys(("sessions", "present", "stays"), {str: str}),  # noqa: RUF024
        "seen": SEEN,
        "used": float,
        "tainted": bool,
        **dict.fromkeys(("released", "undone"), {str: int}),  # noqa: RUF024
        "intent": optional(dict),
    },
    required=("format", "root", "line"),
    remedy=Text("Check that no private file lies unignored in its checkout, and delete it."),
)


def name_for(root: str) -> str:
    return names.digest([root])[:12]


def record_files(machine: Machine) -> list[str]:
    return sorted(entry.path for entry in files.entries(machine.state("work")) if entry.name.endswith(".json"))


class Record:
    def __init__(self, path: str, root: str = "") -> None:
        self._path, saved = path, _FILE.load(path)
        self.root: str = saved.get("root", root)
        self.line: str = saved.get("line", os.urandom(6).hex())
        self.seen: Seen = {line: (count, digest) for line, (count, digest) in saved.get("seen", {}).items()}
        self.branch: str = saved.get("branch", "")
        self.undone: dict[str, int] = saved.get("undone", {})
        """The states that arrived and were taken back. This checkout has had them, but does not grow from them."""
        self.sessions: dict[str, str] = saved.get("sessions", {})
        self.used: float = saved.get("used", 0)
        """When a session last had a turn here, to the day."""
        self.signature: str = saved.get("signature", "")
        """While the checkout and its snapshot still have it, there is nothing to send."""
        self.present: dict[str, Blob] = saved.get("present", {})
        """The changed files as last seen. A disk without run bits or links cannot tell their modes."""
        self.stays: dict[str, str] = saved.get("stays", {})
        self.ignored: list[str] = saved.get("ignored", [])
        self.waiting: list[str] = saved.get("waiting", [])
        """What was ignored and is no longer. It waits for the user's word."""
        self.left: list[str] = saved.get("left", [])
        """What was part of the work, and is ignored now."""
        self.lacking: list[str] = saved.get("lacking", [])
        """What stayed behind when work last arrived. That it is unchanged here says nothing to the next machine."""
        self.tainted: bool = saved.get("tainted", False)
        """An ignored or forgotten session has worked here since the checkout was last clean and pushed."""
        self.released: dict[str, int] = saved.get("released", {})
        """Such sessions, each with the size of its transcript that is accounted for."""
        self.installs: list[str] = saved.get("installs", [])
        """The lock files that the last arrival changed."""
        self.intent: Json | None = saved.get("intent")

    @classmethod
    def of(cls, machine: Machine, root: str) -> Record:
        return cls(_FILE.path(machine.state_dir, name_for(root)), root)

    def note_state(self, digest: str, branch: str) -> None:
        count, last = self.seen.get(self.line, (0, ""))
        if (digest, branch) != (last, self.branch):
            self.seen[self.line], self.branch = (count + 1, digest), branch

    def go_back_to(self, seen: Seen) -> None:
        own = {line: last for line, last in self.seen.items() if line == self.line}
        self.undone.update({line: count for line, (count, _) in self.seen.items()})
        self.seen = {**{line: (count, digest) for line, (count, digest) in seen.items()}, **own}

    def note_growth_from(self, seen: Seen) -> None:
        self.seen.update({line: max(last, self.seen.get(line, last)) for line, last in seen.items()})

    def has_had(self, other: Manifest) -> bool:
        return max(self.seen.get(other.line, (0, ""))[0], self.undone.get(other.line, 0)) >= other.revision

    def is_replaced_by(self, other: Manifest, digest: str) -> bool:
        """Whether `other` grew from this checkout's state `digest`. No clock has a say."""
        return any(digest == theirs for _, theirs in other.seen.values()) or any(
            digest == mine and other.seen.get(line, (0, ""))[0] >= count for line, (count, mine) in self.seen.items()
        )

    def save(self) -> None:
        _FILE.save(self._path, {name: value for name, value in vars(self).items() if not name.startswith("_")})

    def drop(self) -> None:
        files.remove(self._path)
