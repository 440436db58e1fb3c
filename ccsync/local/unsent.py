"""What the last run has left on this machine, and why. A session shows it, so that its user knows when to wait."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import Enum
from typing import NamedTuple

from ccsync.support import files
from ccsync.support.errors import Failure, LoginNeeded, TurnedAway, Unreachable
from ccsync.support.state import StateFile
from ccsync.support.text import Text


class Cause(str, Enum):
    OUT_OF_REACH = "out-of-reach"
    LOGIN = "login"
    REFUSED = "refused"
    FAILED = "failed"
    """The whole run has failed for another reason."""
    SESSION = "session"
    """Something is wrong with a session, or with the rules on privacy."""
    IGNORED = "ignored"
    """The session has touched what is ignored, which its user may not know."""
    WORK = "work"
    ON_ITS_WAY = "on-its-way"

    @property
    def stops_all(self) -> bool:
        return self in (Cause.OUT_OF_REACH, Cause.LOGIN, Cause.REFUSED, Cause.FAILED)

    def words(self) -> Text:
        return {
            Cause.OUT_OF_REACH: Text("not sent: the vault is out of reach"),
            Cause.LOGIN: Text("not sent: run `ccsync sync` to log in"),
            Cause.REFUSED: Text("not sent: the host refuses; see `ccsync status`"),
            Cause.FAILED: Text("not sent: the sync fails; see `ccsync status`"),
            Cause.SESSION: Text("not sent: this needs you; see `ccsync status`"),
            Cause.IGNORED: Text("not sent: this session has touched what is ignored; see `ccsync status`"),
            Cause.WORK: Text("some work stays here; see `ccsync status`"),
            Cause.ON_ITS_WAY: Text("not sent yet: it is on its way"),
        }[self]


class Unsent(NamedTuple):
    cause: Cause
    sessions: Sequence[str] = ()
    """Those that it concerns, or none for all."""


_FILE = StateFile("cache/unsent.json", {"unsent": [(lambda cause: cause in list(Cause), [str])]})


def cause_of(error: Failure | OSError) -> Cause:
    kinds = ((LoginNeeded, Cause.LOGIN), (TurnedAway, Cause.REFUSED), (Unreachable, Cause.OUT_OF_REACH))
    return next((cause for kind, cause in kinds if isinstance(error, kind)), Cause.FAILED)


def load(state_dir: str) -> list[Unsent]:
    return [Unsent(Cause(cause), sessions) for cause, sessions in _FILE.load(_FILE.path(state_dir)).get("unsent", ())]


def save(state_dir: str, unsent: Iterable[Unsent]) -> None:
    if listed := list(unsent):
        _FILE.save(_FILE.path(state_dir), {"unsent": listed})
    elif load(state_dir):
        files.remove(_FILE.path(state_dir))


def of_session(state_dir: str, session: str) -> Cause | None:
    return next((each.cause for each in load(state_dir) if session in (each.sessions or [session])), None)
