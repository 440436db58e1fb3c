"""Finding the user's ssh agent from the background, where the variable that names it is missing or out of date."""

from __future__ import annotations

import contextlib
import os
import stat

from ccsync.support import files

VARIABLE = "SSH_AUTH_SOCK"
_USUAL_PLACES = ("gcr/ssh", "keyring/ssh", "openssh_agent", "ssh-agent.socket", "gnupg/S.gpg-agent.ssh")


def _is_there(socket: str) -> bool:
    with contextlib.suppress(OSError, ValueError):
        status = os.stat(socket)
        return stat.S_ISSOCK(status.st_mode) and status.st_uid == os.getuid()
    return False


def _note(state_dir: str) -> str:
    return os.path.join(state_dir, "cache", "ssh-agent")


def _noted(state_dir: str) -> str:
    return os.fsdecode(files.read(_note(state_dir))) if os.path.isfile(_note(state_dir)) else ""


def remember(state_dir: str) -> None:
    """For a process that the user started."""
    socket = os.environ.get(VARIABLE, "")
    if _is_there(socket) and socket != _noted(state_dir):
        files.write(_note(state_dir), [os.fsencode(socket)], durable=False)


def find(state_dir: str) -> str | None:
    """The one that the user's own session had last goes before the scheduler's, and before the desktop's."""
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    usual = [os.path.join(runtime, place) for place in _USUAL_PLACES] if runtime else []
    return next(filter(_is_there, [_noted(state_dir), os.environ.get(VARIABLE, ""), *usual]), None)


def adopt(state_dir: str) -> None:
    if socket := find(state_dir):
        os.environ[VARIABLE] = socket
