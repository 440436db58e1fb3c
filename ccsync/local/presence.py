"""What the hooks know of the running clients, and what the engine has to say back to them."""

from __future__ import annotations

import os
from collections.abc import Mapping

from ccsync.support import files, system
from ccsync.support.shapes import optional
from ccsync.support.state import StateFile

_OPEN = StateFile("open/*", {"session": str, "birth": optional(str)})
_LOADED = StateFile("cache/loaded/*", {"started": float, "size": int}, required=("started", "size"))


class Presence:
    def __init__(self, state_dir: str) -> None:
        self._open = os.path.join(state_dir, "open")
        self._loaded = os.path.join(state_dir, "cache", "loaded")
        self._behind = os.path.join(state_dir, "cache", "behind")

    def opened(self, pid: int, session: str) -> None:
        """The client lists itself only after its start hook has ended. One process has one session at a time."""
        for entry in files.entries(self._open):
            if entry.name.isdecimal() and not self._session_of(entry.name):
                files.remove(entry.path)
        marker = {"session": session, "birth": system.process_birth(pid)}
        _OPEN.save(os.path.join(self._open, str(pid)), marker)
        files.remove(os.path.join(self._behind, session + ".held"))

    def closed(self, session: str) -> None:
        for entry in files.entries(self._open):
            if _OPEN.load(entry.path).get("session") == session:
                files.remove(entry.path)

    def _session_of(self, pid: str) -> str | None:
        marker, birth = _OPEN.load(os.path.join(self._open, pid)), system.process_birth(int(pid))
        return marker.get("session") if birth is not None and birth == marker.get("birth") else None

    def clients(self) -> dict[int, str]:
        """The session of each running client."""
        pids = [entry.name for entry in files.entries(self._open) if entry.name.isdecimal()]
        return {int(pid): session for pid in pids if (session := self._session_of(pid))}

    def open_sessions(self) -> set[str]:
        return set(self.clients().values())

    def note_load(self, session: str, client_started: float, size: int) -> None:
        _LOADED.save(os.path.join(self._loaded, session), {"started": client_started, "size": size})

    def loaded_after(self, session: str, moment: float) -> int | None:
        """How much of the file its latest client read, if that client started after `moment`."""
        load = _LOADED.load(os.path.join(self._loaded, session))
        return int(load["size"]) if load and 0 < moment < load["started"] else None

    def is_behind(self, session: str) -> bool:
        return os.path.isfile(os.path.join(self._behind, session))

    def take_warning(self, session: str) -> bytes | None:
        if not self.is_behind(session):
            return None
        path = os.path.join(self._behind, session)
        files.move(path, path + ".held")
        return files.read(path + ".held")

    def set_behind(self, warnings: Mapping[str, str]) -> None:
        """Each warning is shown once: `take_warning` marks it as held."""
        for entry in files.entries(self._behind):
            if entry.name.removesuffix(".held") not in warnings:
                files.remove(entry.path)
        for session, warning in warnings.items():
            path, data = os.path.join(self._behind, session), warning.encode("utf-8", "replace")
            if not any(os.path.exists(each) and files.read(each) == data for each in (path, path + ".held")):
                files.write(path, [data], durable=False)
