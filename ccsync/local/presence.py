"""What the hooks know of the running clients."""

from __future__ import annotations

import os
from typing import NamedTuple

from ccsync.local import activity
from ccsync.support import files, system
from ccsync.support.shapes import optional
from ccsync.support.state import StateFile

_OPEN = StateFile("open/*", {"session": str, "birth": optional(str), "transcript": str, "attended": bool})
_WORD = StateFile("cache/word/*", {"lines": [(str, str)]})
_LOADED = StateFile("cache/loaded/*", {"started": float, "size": int}, required=("started", "size"))


class Hooked(NamedTuple):
    """A running client whose start hook has run."""

    session: str
    transcript: str
    attended: bool
    """Someone is there to be told, and the client can load its transcript again."""


class Presence:
    def __init__(self, state_dir: str) -> None:
        self._state_dir = state_dir
        self._open = os.path.join(state_dir, "open")
        self._loaded = os.path.join(state_dir, "cache", "loaded")

    def opened(self, pid: int, session: str, transcript: str = "", *, attended: bool = False) -> None:
        """The client lists itself only after its start hook has ended. One process has one session at a time."""
        for entry in files.entries(self._open):
            if entry.name.isdecimal() and not self._client(entry.name):
                files.remove(entry.path)
        marker = {**Hooked(session, transcript, attended)._asdict(), "birth": system.process_birth(pid)}
        _OPEN.save(os.path.join(self._open, str(pid)), marker)
        activity.note(self._state_dir, pid)

    def claim(self, session: str) -> None:
        """In a folder that is another machine's, only these sessions are this one's."""
        files.touch(os.path.join(self._state_dir, "opened", session))

    def ever_opened(self) -> set[str]:
        return {entry.name for entry in files.entries(os.path.join(self._state_dir, "opened"))}

    def taken_over(self, session: str) -> str:
        """This file exists once a session has gone on here from turns that were pulled, which may hold masks."""
        return os.path.join(self._state_dir, "taken-over", session)

    def closed(self, pid: int, session: str) -> None:
        """It may be open in another terminal too."""
        having = [entry for entry in files.entries(self._open) if _OPEN.load(entry.path).get("session") == session]
        for entry in [each for each in having if each.name == str(pid)] or having:
            files.remove(entry.path)

    def _client(self, pid: str) -> Hooked | None:
        marker, birth = _OPEN.load(os.path.join(self._open, pid)), system.process_birth(int(pid))
        if birth is None or birth != marker.get("birth") or not marker.get("session"):
            return None
        return Hooked(marker["session"], marker.get("transcript", ""), marker.get("attended", False))

    def clients(self) -> dict[int, Hooked]:
        pids = [entry.name for entry in files.entries(self._open) if entry.name.isdecimal()]
        return {int(pid): client for pid in pids if (client := self._client(pid))}

    def open_sessions(self) -> set[str]:
        return {client.session for client in self.clients().values()}

    def working_sessions(self) -> set[str]:
        return {client.session for pid, client in self.clients().items() if activity.is_in_turn(self._state_dir, pid)}

    def listening_sessions(self) -> set[str]:
        """Those that wait for their user, and so can take in turns from elsewhere."""
        unattended = {client.session for client in self.clients().values() if not client.attended}
        return self.open_sessions() - unattended - self.working_sessions()

    def sessions_with_tasks(self) -> set[str]:
        return {client.session for pid, client in self.clients().items() if activity.has_tasks(self._state_dir, pid)}

    def leave_word(self, session: str, for_model: str, for_user: str) -> None:
        """For its next prompt."""
        path = _WORD.path(self._state_dir, session)
        _WORD.save(path, {"lines": [*_WORD.load(path).get("lines", [])[-4:], (for_model, for_user)]})

    def take_word(self, session: str) -> tuple[str, str]:
        """For the model and for the user."""
        lines = _WORD.load(path := _WORD.path(self._state_dir, session)).get("lines", [])
        files.remove(path)
        return "\n".join(each[0] for each in lines), "\n".join(each[1] for each in lines)

    def note_load(self, session: str, client_started: float, size: int) -> None:
        _LOADED.save(os.path.join(self._loaded, session), {"started": client_started, "size": size})

    def loaded_after(self, session: str, moment: float) -> int | None:
        """How much of the file its latest client read, if that client started after `moment`."""
        load = _LOADED.load(os.path.join(self._loaded, session))
        return int(load["size"]) if load and 0 < moment < load["started"] else None
