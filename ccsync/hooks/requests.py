"""How a hook asks for work: it leaves a file, and starts the worker unless one is running."""

from __future__ import annotations

import os

from ccsync.local import activity
from ccsync.support import system

PULL, TURN, CLOSE = "pull", "turn", "close"
_HAND_OFF, _FRESH = 180, 60


def folder(state_dir: str) -> str:
    return os.path.join(state_dir, "requests")


def worker_lock(state_dir: str) -> system.Lock:
    return system.Lock(os.path.join(state_dir, "worker.lock"))


def pausing(state_dir: str) -> str:
    """This file exists while the worker waits to try a failed push again."""
    return os.path.join(state_dir, "cache", "pausing")


def cannot_wait(state_dir: str) -> bool:
    """Whether this machine may be gone before a worker has sent the turn."""
    return os.path.exists(os.path.join(state_dir, "ephemeral"))


def are_served(state_dir: str) -> bool:
    """Not before `init`, nor after `uninstall`, though an open session still calls the hooks that it has loaded."""
    return os.path.exists(os.path.join(state_dir, "config.json")) and not os.path.exists(activity.stopped(state_dir))


def leave(state_dir: str, kind: str, detail: str = "") -> str:
    """Returns the request's file, which the worker removes once it has served it."""
    os.makedirs(folder(state_dir), 0o700, exist_ok=True)
    path = os.path.join(folder(state_dir), f"{kind}-{os.urandom(6).hex()}")
    with open(path + ".tmp", "wb") as file:
        file.write(detail.encode("utf-8", "replace"))
    os.replace(path + ".tmp", path)
    return path


def ask(state_dir: str, kind: str, detail: str = "") -> str:
    path = leave(state_dir, kind, detail)
    wake(state_dir)
    return path


def wake(state_dir: str) -> None:
    # A worker that is leaving looks for requests once more after it lets go of the lock.
    lock = worker_lock(state_dir)
    if lock.acquire():
        lock.release()
        system.detach_call("ccsync.hooks.worker", "work", state_dir)


def watch(state_dir: str, pid: int) -> None:
    """A turn begins. It may be long, or end with no hook, so the worker looks after it."""
    if activity.note(state_dir, pid, activity.TURN):
        wake(state_dir)


def pulls(state_dir: str) -> list[str]:
    """The requests for a pull that are not served yet."""
    names = os.listdir(folder(state_dir)) if os.path.isdir(folder(state_dir)) else []
    return [os.path.join(folder(state_dir), name) for name in names if name.startswith(PULL) and "." not in name]


def has_heard(state_dir: str, seconds: float) -> bool:
    """Whether the vault has answered in the last seconds."""
    age = activity.age(os.path.join(state_dir, "cache", "last-sync"))
    return age is not None and age < seconds


def may_have_missed(state_dir: str, pid: int) -> bool:
    """Whether this client has rested long enough for its user to have gone on elsewhere unnoticed."""
    return activity.pause(state_dir, pid) > _HAND_OFF and not has_heard(state_dir, _FRESH)


def doubt(state_dir: str, pid: int) -> None:
    """Has the client's next prompt ask the vault, as after a rest."""
    activity.backdate(state_dir, pid, 2 * _HAND_OFF)
