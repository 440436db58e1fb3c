"""What this machine has had of the vault and of each session. It is state: no file and no vault can tell it again.

Losing it loses no turn. `docs/architecture.md` says what it does instead.
"""

from __future__ import annotations

from ccsync.local.open_session import Pull
from ccsync.support import files
from ccsync.support.files import Json, Stamp
from ccsync.support.shapes import optional
from ccsync.support.state import StateFile

VAULT = StateFile("synced/vault.json", {"commit": optional(str), "epoch": str, "purges": int, "sheddings": int})
SESSION = StateFile(
    "synced/sessions/*.json",
    {
        **dict.fromkeys(("filed_as", "epoch", "last_turn", "pulled_turn", "title", "moving_from"), str),
        "versions": {str: ((int, int), str)},
        "plans": [str],
        "has_arrived": bool,
        "last_pull": (str, str, float),
    },
)


class SessionBase:
    def __init__(self, session: str, saved: Json) -> None:
        self.filed_as: str = saved.get("filed_as", session)
        """The vault session that it was last synced with. That is a fork while a side that has diverged is open."""
        self.versions: dict[str, tuple[Stamp, str]] = {
            name: ((size, time), version) for name, ((size, time), version) in saved.get("versions", {}).items()
        }
        """For each side file, its stamp here and its version in the vault when the two were last the same."""
        self.epoch: str = saved.get("epoch", "")
        self.plans: list[str] = saved.get("plans", [])
        self.title: str = saved.get("title", "")
        """The custom title at the last sync. An open client writes that again and again, which is no rename."""
        self.last_turn: str = saved.get("last_turn", "")
        """The newest turn that both sides have had. A file that is gone stays away until the vault has a newer one."""
        self.pulled_turn: str = saved.get("pulled_turn", "")
        """The newest turn that came from another machine."""
        self.has_arrived: bool = saved.get("has_arrived", False)
        """Whether any of its lines came from the vault, and so may hold masks."""
        self.last_pull = Pull(*saved.get("last_pull", ()))
        """A client that starts after it has ended has loaded it."""
        self.moving_from: str = saved.get("moving_from", "")
        """The slug that a move has left, until the side files there are cleared away."""

    def file_as(self, session: str) -> None:
        if session != self.filed_as:
            self.filed_as, self.versions = session, {}


class Bases:
    def __init__(self, state_dir: str) -> None:
        self._state_dir, saved = state_dir, VAULT.load(VAULT.path(state_dir))
        self._sessions: dict[str, SessionBase] = {}
        self._changed: set[str] = set()
        self.commit: str | None = saved.get("commit")
        """The vault's tip at the last sync. A tip that does not descend from it has been rolled back."""
        self.epoch: str = saved.get("epoch", "")
        """It changes with each rollback and purge."""
        self.purges: int = saved.get("purges", 0)
        self.sheddings: int = saved.get("sheddings", 0)

    def of(self, session: str) -> SessionBase:
        if session not in self._sessions:
            self._sessions[session] = SessionBase(session, SESSION.load(SESSION.path(self._state_dir, session)))
        base = self._sessions[session]
        if base.epoch != self.epoch:
            # After a rollback, the vault's copy of a side file is not the newer one.
            base.epoch, base.versions = self.epoch, {}
        return base

    def keep(self, session: str) -> None:
        """Has the session's base written by the next `save`."""
        self._changed.add(session)

    def drop(self, session: str) -> None:
        self._sessions.pop(session, None)
        self._changed.discard(session)
        files.remove(SESSION.path(self._state_dir, session))

    def save(self) -> None:
        of_vault = {"commit": self.commit, "epoch": self.epoch, "purges": self.purges, "sheddings": self.sheddings}
        VAULT.save(VAULT.path(self._state_dir), of_vault)
        while self._changed:
            session = self._changed.pop()
            SESSION.save(SESSION.path(self._state_dir, session), vars(self.of(session)))
