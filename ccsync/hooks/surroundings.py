"""All that the hooks and the worker take from the system: the clock, the processes and the vault.

The simulation gives them its own. The usual hook needs little of this, so the rest is imported when it is asked for.
"""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING, NamedTuple

from ccsync.claude import apps
from ccsync.local.presence import Presence
from ccsync.support import system

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from ccsync.kinds.context import Context
    from ccsync.local.machine import Machine
    from ccsync.sync.workspace import Workspace


class Caller(NamedTuple):
    """The client that has called a hook."""

    pid: int
    is_identified: bool
    """It has told its process id. Otherwise the process that started the hook stands in for it."""
    attended: bool
    app: str = ""
    """The desktop app or the editor that drives it, if it is in no terminal."""


def _is_free(lock: system.Lock) -> bool:
    if is_free := lock.acquire():
        lock.release()
    return is_free


class Surroundings:
    def __init__(self, state_dir: str, *, is_scheduled: bool = False) -> None:
        self.state_dir, self.presence, self.is_scheduled = state_dir, Presence(state_dir), is_scheduled

    def state(self, *names: str) -> str:
        return os.path.join(self.state_dir, *names)

    def now(self) -> float:
        """It is the wall clock, which goes on during sleep, so that whatever is due runs on waking."""
        return time.time()

    def since(self, moment: float) -> float:
        """A clock that was set back must not hold anything up."""
        return abs(self.now() - moment)

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def machine(self) -> Machine:
        """It reads the settings afresh, since the worker may outlive a change of them."""
        from ccsync.local.config import Config
        from ccsync.local.machine import Machine

        return Machine(Config.required(self.state_dir))

    def workspace(self) -> Workspace:
        from ccsync.local.audience import Audience
        from ccsync.sync.workspace import Workspace

        return Workspace(self.machine(), Audience(is_scheduled=self.is_scheduled))

    def as_last_seen(self) -> AbstractContextManager[Context]:
        from ccsync.sync import last_seen

        return last_seen.context(self.machine())

    def start_worker(self, *, is_awaited: bool = False) -> None:
        """One that a starting session waits for is a copy of its hook, which spares it the start of another Python."""
        # A worker that is leaving looks for requests once more after it lets go of the lock.
        if _is_free(self.worker_lock()) or self.is_timer_running():
            (system.detach_copy if is_awaited else system.detach_call)("ccsync.hooks.worker", "work", self.state_dir)

    def is_timer_running(self) -> bool:
        return os.path.exists(self.state("timer.lock")) and not _is_free(system.Lock(self.state("timer.lock")))

    def is_one_standing_by(self) -> bool:
        return not _is_free(self.standby_lock())

    def standby_lock(self) -> system.Lock:
        return system.Lock(self.state("standby.lock"))

    def worker_lock(self) -> system.Lock:
        return system.Lock(self.state("worker.lock"))

    def caller(self) -> Caller:
        pid = os.environ.get("CLAUDE_PID") or os.environ.get("CCSYNC_CALLER", "")
        entrypoint = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "")
        # Older clients say only how they were started.
        by_script = entrypoint.startswith("sdk-")
        attended = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED", "0" if by_script else "1") != "0"
        app = apps.of_entrypoint(entrypoint)
        return Caller(int(pid) if pid.isdecimal() else os.getppid(), "CLAUDE_PID" in os.environ, attended, app)

    def start_of(self, pid: int) -> float | None:
        """Returns when that client started, if that can be learned."""
        return system.program_start(pid)
