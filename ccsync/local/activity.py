"""When each client was last used, and whether it is at work. Hooks write this on every turn, so it imports little."""

from __future__ import annotations

import os
import time

TURN, BACKGROUND = "turn", "background"
"""A client works on a turn, or has answered and left tasks running."""


def client_pid() -> int:
    pid = os.environ.get("CLAUDE_PID", "")
    return int(pid) if pid.isdecimal() else os.getppid()


def folder(state_dir: str) -> str:
    return os.path.join(state_dir, "working")


def stopped(state_dir: str) -> str:
    """This file exists from `uninstall` until the next `init` or `autosync on`."""
    return os.path.join(state_dir, "uninstalled")


def _mark(state_dir: str, pid: int, how: str) -> str:
    return os.path.join(folder(state_dir), f"{how}-{pid}")


def _marker(state_dir: str, pid: int) -> str:
    return os.path.join(state_dir, "open", str(pid))


def note(state_dir: str, pid: int, how: str = "") -> bool:
    """The client was used just now, and works as `how` says, or rests. False if its start hook never ran."""
    for other in (TURN, BACKGROUND):
        if other != how and os.path.exists(_mark(state_dir, pid, other)):
            remove(_mark(state_dir, pid, other))
    if not os.path.exists(_marker(state_dir, pid)):
        return False
    os.utime(_marker(state_dir, pid))
    if how:
        os.makedirs(folder(state_dir), 0o700, exist_ok=True)
        with open(_mark(state_dir, pid, how), "wb"):
            os.utime(_mark(state_dir, pid, how))
    return True


def remove(mark: str) -> None:
    """The worker and a hook may both find that the work is over."""
    try:
        os.unlink(mark)
    except FileNotFoundError:
        return


def is_in_turn(state_dir: str, pid: int) -> bool:
    return os.path.exists(_mark(state_dir, pid, TURN))


def has_tasks(state_dir: str, pid: int) -> bool:
    return os.path.exists(_mark(state_dir, pid, BACKGROUND))


def pause(state_dir: str, pid: int) -> float:
    """Seconds since the client's last prompt or answer."""
    return age(_marker(state_dir, pid)) or 0


def backdate(state_dir: str, pid: int, seconds: float) -> None:
    if os.path.exists(_marker(state_dir, pid)):
        os.utime(_marker(state_dir, pid), (time.time(), time.time() - seconds))


def is_unknown(state_dir: str, pid: int) -> bool:
    """Whether its start hook never ran. Only a client that tells its process id can be known."""
    return "CLAUDE_PID" in os.environ and not os.path.exists(_marker(state_dir, pid))


def age(path: str) -> float | None:
    try:
        return abs(time.time() - os.stat(path).st_mtime)
    except OSError:
        return None
