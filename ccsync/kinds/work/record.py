"""What this machine remembers of one checkout. It says what must not leave, so it is no cache."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from ccsync.kinds.work import past_states
from ccsync.kinds.work.checkout_state import Change, Seen, State
from ccsync.kinds.work.manifest import CHANGES, SEEN, Manifest
from ccsync.kinds.work.repo import LINK, RUNS, Blob, identity_of, mode_of
from ccsync.kinds.work.untracked import BY_USER
from ccsync.local.machine import Machine
from ccsync.projects import checkout
from ccsync.rules import names, paths
from ccsync.support import files
from ccsync.support.files import Json
from ccsync.support.shapes import optional
from ccsync.support.state import StateFile
from ccsync.support.text import Text

_TEXTS = (
    "root",
    "name",
    "identity",
    "rules",
    "sent",
    "judged",
    "line",
    "signature",
    "branch",
    "main",
    "git_dir",
    "head_at_turn",
)
_LISTS = (
    "ignored",
    "waiting",
    "left",
    "lacking",
    "installs",
    "unsent_turns",
    "owner_only",
    "visitors",
    "private_commits",
)
_TABLES = ("sessions", "turns", "present", "modes", "stays", "allowed", "missed", "withheld", "launches", "parked")
_FILE = StateFile(
    "work/*.json",
    {
        **dict.fromkeys(_TEXTS, str),
        **{key: [str] for key in _LISTS},
        **{key: {str: str} for key in _TABLES},
        "seen": SEEN,
        "waived": {str: [str]},
        "heads": {str: [str]},
        "history": past_states.SHAPE,
        "claim": ([str], {str: str}),
        "arrived": optional((str, str, str)),
        "follows": optional((str, int, str)),
        "growth": {str: (int, int)},
        "carried": CHANGES,
        "used": float,
        "tainted": bool,
        "is_shared_knowingly": bool,
        "doubts_branches": bool,
        **dict.fromkeys(("released", "undone"), {str: int}),  # noqa: RUF024
        "intent": optional(dict),
    },
    required=("format", "root", "line"),
    remedy=Text("Check that no private file lies unignored in its checkout, and delete it."),
)
UNREAD_BRANCH = "?"
"""Begins a session's branch until the checkout has been read. The branch that the client saw may follow."""
_KEPT_HEADS, _KEPT_BRANCHES = 300, 30


def _name_for(*parts: str) -> str:
    return names.digest(parts)[:12]


def record_files(machine: Machine) -> list[str]:
    return sorted(entry.path for entry in files.entries(machine.state("work")) if entry.name.endswith(".json"))


class Record:
    def __init__(self, path: str, root: str = "") -> None:
        self._path, saved = path, _FILE.load(path)
        self._old_path = ""
        self.root: str = saved.get("root", root)
        self.identity: str = saved.get("identity", "")
        self.name: str = saved.get("name", _name_for(self.root) if saved else "")
        """Its snapshot's name in the vault. A later checkout at the same path has another."""
        self.line: str = saved.get("line", os.urandom(6).hex())
        self.seen: Seen = {line: (count, digest) for line, (count, digest) in saved.get("seen", {}).items()}
        self.branch: str = saved.get("branch", "")
        self.history = past_states.History(saved.get("history", []))
        self.heads: dict[str, list[str]] = saved.get("heads", {})
        """For each branch, the commits that it has been at, here or on a machine that its work came from."""
        self.main: str = saved.get("main", "")
        self.git_dir: str = saved.get("git_dir", "")
        """For a linked worktree, its main checkout, and the folder in which that keeps track of it."""
        self.undone: dict[str, int] = saved.get("undone", {})
        """The states that arrived and were taken back. This checkout has had them, but does not grow from them."""
        self.sessions: dict[str, str] = saved.get("sessions", {})
        """All whose edits may be in it, the latest last, each with the branch of its last turn."""
        self.turns: dict[str, str] = saved.get("turns", {})
        """The last turn that each session had here."""
        self.launches: dict[str, str] = saved.get("launches", {})
        """The folders of those sessions that run in this checkout, and have not merely worked in it."""
        self.visitors: list[str] = saved.get("visitors", [])
        """The sessions whose next turn counts here too, though they have had none here yet."""
        self.claim: tuple[list[str], dict[str, Blob]] = saved.get("claim", ([], {}))
        """The sessions of the last turn or arrival here, and the changes that they left."""
        self.head_at_turn: str = saved.get("head_at_turn", "")
        """The commit of the last turn here, unless work has arrived since."""
        self.arrived: tuple[str, str, str] | None = saved.get("arrived")
        """The line that last arrived, and the branch and digest that the checkout then had."""
        self.unsent_turns: list[str] = saved.get("unsent_turns", [])
        """The sessions whose last turn may still lack its turn file."""
        self.used: float = saved.get("used", 0)
        """When a session last had a turn here, to the day."""
        self.signature: str = saved.get("signature", "")
        """While the checkout and its snapshot still have it, there is nothing to send."""
        self.sent: str = saved.get("sent", "")
        """The id of its folder in the vault, as last sent. If that has another, some turn files may be gone."""
        self.rules: str = saved.get("rules", "")
        """The rules on ignored projects that its turn files were last judged by."""
        self.judged: str = saved.get("judged", "")
        """The masks that the files in its snapshot were searched with."""
        self.allowed: dict[str, str] = saved.get("allowed", {})
        """The files that are work whatever their kind, each with who made it so. The user may name a folder."""
        self.waived: dict[str, list[str]] = saved.get("waived", {})
        """The masks, routes and secrets that a file or a commit had when the user allowed it."""
        self.follows: tuple[str, int, str] | None = saved.get("follows")
        """The line and revision that last arrived, and the digest that this gave the checkout."""
        self.owner_only: list[str] = saved.get("owner_only", [])
        """The files that arrived so. Windows cannot tell."""
        self.growth: dict[str, tuple[int, int]] = saved.get("growth", {})
        """For large files, how many versions were sent, and how many bytes."""
        self.present: dict[str, Blob] = saved.get("present", {})
        """The changed files as last seen."""
        unusual = {name: mode_of(blob) for name, blob in self.present.items() if mode_of(blob) in (RUNS, LINK)}
        self.modes: dict[str, str] = saved.get("modes", unusual)
        """The modes that arrived and are not in the index. A disk without run bits or links cannot tell them."""
        self.carried = {name: Change(*change) for name, change in saved.get("carried", {}).items()}
        """The files that arrived and cannot exist here. They go on with the work, and their content is in `pack`."""
        self.stays: dict[str, str] = saved.get("stays", {})
        self.ignored: list[str] = saved.get("ignored", [])
        self.waiting: list[str] = saved.get("waiting", [])
        """What was ignored and is no longer. It waits for the user's word."""
        self.left: list[str] = saved.get("left", [])
        """What was part of the work, and is ignored now."""
        self.lacking: list[str] = saved.get("lacking", [])
        """What stayed behind when work last arrived. That it is unchanged here says nothing to the next machine."""
        self.missed: dict[str, str] = saved.get("missed", {})
        """Versions that were part of the work and then stayed behind on the way here. Nothing grew from them."""
        self.withheld: dict[str, Blob] = saved.get("withheld", {})
        """The same for the files that stay on this machine now."""
        self.tainted: bool = saved.get("tainted", False)
        """An ignored or forgotten session has worked here since the checkout was last clean and pushed."""
        self.is_shared_knowingly: bool = saved.get("is_shared_knowingly", False)
        """Another profile works here too, and the user has said that the work goes to this one's vault."""
        self.doubts_branches: bool = saved.get("doubts_branches", False)
        """Such a session has worked in a checkout of the same repository since the branches were last looked at."""
        self.private_commits: list[str] = saved.get("private_commits", [])
        """The marks of the unpushed commits that it may have made."""
        self.parked: dict[str, str] = saved.get("parked", {})
        """For each parked branch, a digest of all that its snapshot was made from."""
        self.released: dict[str, int] = saved.get("released", {})
        """Such sessions, each with the size of its transcript that is accounted for."""
        self.installs: list[str] = saved.get("installs", [])
        """The lock files that the last arrival changed."""
        self.intent: Json | None = saved.get("intent")
        """Set while the checkout is being changed. It names the snapshot that is arriving, if one is."""
        if self.intent and "line" not in self.intent:
            # Release 1.1.0 counted an arrival as had before it had written it.
            self.seen = {line: last for line, last in self.seen.items() if line == self.line}

    @classmethod
    def of(cls, machine: Machine, root: str) -> Record:
        return cls(_FILE.path(machine.state_dir, _name_for(root)), root)

    def move_to(self, machine: Machine, root: str) -> None:
        """The next `save` moves its file."""
        self._old_path, self._path, self.root = self._path, _FILE.path(machine.state_dir, _name_for(root)), root

    @property
    def pack(self) -> str:
        return self._path.removesuffix(".json") + ".pack"

    def name_with(self, identity: str) -> str:
        return self.name or _name_for(self.root, identity)

    def recognise(self, identity: str, digest: str, *, is_clean: bool) -> bool:
        """Returns whether it is the checkout that was here before. A fresh clone has no past, and threw nothing away.

        One that holds the very same work has merely been copied, as to a new disk. What must not leave stays known
        either way, and so do the sessions whose edits may be in it.
        """
        # Release 1.1.0 noted no identity, so a checkout whose changes are all gone since may be a fresh clone.
        is_known = self.identity == identity if self.identity else not (is_clean and self.present)
        is_same = is_known or not self.seen or digest == self.seen.get(self.line, (0, ""))[1]
        if not is_same:
            self.name, self.line, self.seen, self.undone, self.intent = "", os.urandom(6).hex(), {}, {}, None
            self.present, self.modes, self.carried, self.stays, self.missed = {}, {}, {}, {}, {}
            self.left, self.lacking, self.installs, self.waiting = [], [], [], [*self.waiting, *self.ignored]
            self.follows, self.withheld, self.arrived, self.claim = None, {}, None, ([], {})
            self.history, self.heads = past_states.History([]), {}
            self.turns = {each: self.turns[each] for each in self.unsent_turns if each in self.turns}
        self.name, self.identity = self.name_with(identity), identity
        return is_same

    def note_claim(self, sessions: list[str], branch: str, changes: dict[str, Blob]) -> None:
        """Earlier sessions keep their part if they are on that branch, or if one of their changes is still there."""
        is_carried = not changes.items().isdisjoint(self.claim[1].items())
        earlier = [each for each in self.claim[0] if is_carried or self.sessions.get(each) == branch]
        self.claim = list(dict.fromkeys([*earlier, *sessions])), changes

    def is_claimed_by_others(self, session: str) -> bool:
        return bool(self.claim[0]) and session not in self.claim[0]

    def note_visit(self, session: str) -> None:
        if not self.has_had_a_visit(session):
            self.visitors.append(session)

    def has_had_a_visit(self, session: str) -> bool:
        """A visit ends when the checkout goes to another session's branch."""
        is_over = self.is_claimed_by_others(session) and self.sessions.get(session) != self.branch
        return session in self.visitors or (session in self.turns and not is_over)

    def note_turn(self, session: str, turn: str, launched_in: str | None = None, branch: str = "") -> None:
        """The user has gone on with the checkout as it is, so what a kill interrupted is not taken up again."""
        if self.turns.get(session) != turn or session not in self.sessions:
            self.sessions.pop(session, None)
            self.sessions[session], self.turns[session], self.intent = UNREAD_BRANCH + branch, turn, None
        self.visitors = [each for each in self.visitors if each != session]
        self.launches.pop(session, None)
        self.launches.update({} if launched_in is None else {session: launched_in})
        self.unsent_turns = sorted({*self.unsent_turns, session})

    def allow(self, names: Iterable[str], by: str) -> None:
        self.allowed.update({name: by for name in names if by == BY_USER or name not in self.allowed})

    def waive(self, marks: Mapping[str, Iterable[str]]) -> None:
        self.waived.update({name: sorted({*self.waived.get(name, ()), *each}) for name, each in marks.items() if each})

    def note_earlier_turn(self, session: str, turn: str, branch: str) -> None:
        """For a turn that was sent without a turn file. Today's branch says nothing of that turn's."""
        self.sessions.setdefault(session, branch or UNREAD_BRANCH)
        self.turns[session], self.unsent_turns = turn, sorted({*self.unsent_turns, session})

    def was_removed(self, machine: Machine) -> bool:
        """Whether it is a worktree that the user has removed.

        Its disk may instead be away, or it may have gone with a main checkout that was cloned afresh.
        """
        if checkout.at(machine, self.root):
            return False
        # Release 1.1.0 noted no main checkout, and knew only the worktrees that the client makes.
        main = checkout.repository_at(machine, self.main) if self.main else None
        if not self.identity and "/.claude/worktrees/" in self.root.replace("\\", "/"):
            main = checkout.around(machine, self.root)
        if main is None or not self.identity.startswith(identity_of(main) if self.identity else ""):
            return False
        return paths.relative(machine.os, main.root, self.root) is not None or not os.path.exists(self.git_dir)

    def drop_session(self, session: str) -> None:
        del self.sessions[session]
        self.turns.pop(session, None)
        self.launches.pop(session, None)
        self.unsent_turns = [each for each in self.unsent_turns if each != session]

    def note_state(self, digest: str, branch: str) -> None:
        count, last = self.seen.get(self.line, (0, ""))
        if (digest, branch) != (last, self.branch):
            self.seen[self.line], self.branch = (count + 1, digest), branch

    def note_reading(self, state: State, digest: str) -> None:
        before = self.seen.get(self.line)
        self.note_state(digest, state.branch)
        if self.seen[self.line] != before or not self.history.steps:
            self.history.note(self.line, self.seen[self.line][0], state)
            self.note_heads(state.branch, [state.head])

    def note_heads(self, branch: str, commits: list[str]) -> None:
        earlier = [each for each in self.heads.get(branch, ()) if each not in commits]
        others = [each for each in self.heads.items() if each[0] != branch][-_KEPT_BRANCHES:]
        self.heads = {**dict(others), branch: [*earlier, *filter(None, commits)][-_KEPT_HEADS:]}

    def past(self) -> Json:
        """What an arrival changes here, for `go_back_to`."""
        return {
            "seen": dict(self.seen),
            "lacking": self.lacking,
            "missed": self.missed,
            "modes": self.modes,
            "carried": self.carried,
            "heads": self.heads,
            "claim": self.claim,
        }

    def go_back_to(self, past: Json, *, for_good: bool) -> None:
        """If it is `for_good`, the same work does not come again unasked.

        What follows grows from the earlier state, so it is a new line. On the old one it would read as if the user had
        thrown the work away, and the way back would remove it from the other machine.
        """
        if for_good:
            self.undone.update({line: max(count, self.undone.get(line, 0)) for line, (count, _) in self.seen.items()})
        earlier = {line: (count, digest) for line, (count, digest) in past.get("seen", {}).items()}
        if earlier != self.seen:
            self.line, self.seen = os.urandom(6).hex(), earlier
        self.lacking, self.modes, self.installs = past.get("lacking", self.lacking), past.get("modes", {}), []
        self.heads, self.claim, self.arrived = past.get("heads", {}), past.get("claim", ([], {})), None
        self.missed, self.follows = past.get("missed", self.missed), None
        self.carried = {name: Change(*change) for name, change in past.get("carried", {}).items()}

    def note_growth_from(self, seen: Seen) -> None:
        self.seen.update({line: max(last, self.seen.get(line, last)) for line, last in seen.items()})

    def has_had(self, other: Manifest) -> bool:
        return max(self.seen.get(other.line, (0, ""))[0], self.undone.get(other.line, 0)) >= other.revision

    def grew_from(self, other: Manifest) -> bool:
        return self.seen.get(other.line, (0, ""))[0] >= other.revision

    def was_switched_by_arrival(self, other: Manifest, branch: str) -> bool:
        """Whether the checkout is on another `branch` than that work only because other work has arrived."""
        line, arrived_on, _ = self.arrived or (other.line, "", "")
        return not other.held and line != other.line and arrived_on == branch != other.branch

    def is_replaced_by(self, other: Manifest, digest: str) -> bool:
        """Whether `other` grew from this checkout's state `digest`. No clock has a say."""
        line, revision, as_arrived = self.follows or ("", 0, "")
        if digest == as_arrived and other.seen.get(line, (0, ""))[0] >= revision:
            return True  # It differs from what arrived only by the files that stayed behind.
        return any(digest == theirs for _, theirs in other.seen.values()) or any(
            digest == mine and other.seen.get(line, (0, ""))[0] >= count for line, (count, mine) in self.seen.items()
        )

    def save(self) -> None:
        fields = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        _FILE.save(self._path, {**fields, "history": self.history.steps})
        if self._old_path:
            if os.path.exists(old_pack := self._old_path.removesuffix(".json") + ".pack"):
                files.move(old_pack, self.pack)
            files.remove(self._old_path)
