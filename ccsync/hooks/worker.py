"""The one background process. It serves the hooks' requests together, and ends when there are none."""

from __future__ import annotations

import os
import time
from typing import NamedTuple

from ccsync.hooks import arriving, log, requests
from ccsync.hooks.requests import CLOSE, PULL, TURN
from ccsync.local.audience import Audience
from ccsync.local.config import Config
from ccsync.local.machine import Machine
from ccsync.support import files
from ccsync.support.errors import Failure, Unreachable, explain
from ccsync.support.text import Text
from ccsync.sync.last_run import PACE, LastRun
from ccsync.sync.request import Contact, Report, Request
from ccsync.sync.workspace import Workspace

_LINES_FOLLOW_STOP = 1.0
_CLIENT_EXITS = 3.0
_RETRY_PAUSES = (2, 5, 10)
_POLL = 0.03
_EVERYWHERE = "everywhere"
"""A push with any detail also looks at the checkouts that no session is at work in."""


class Waiting(NamedTuple):
    path: str
    kind: str
    detail: str
    age: float


def work(state_dir: str) -> None:
    os.chdir(state_dir)
    lock = requests.worker_lock(state_dir)
    # A hook holds the lock for an instant to see whether it is free.
    while _waiting(state_dir) and lock.acquire(0.1):
        try:
            Worker(Machine(Config.required(state_dir))).serve()
        except Exception:
            log.crash(state_dir, "worker")
            _dismiss(_waiting(state_dir))
            return
        finally:
            lock.release()


def _waiting(state_dir: str) -> list[Waiting]:
    found = []
    for entry in files.entries(requests.folder(state_dir)):
        try:
            detail, age = files.read(entry.path).decode("utf-8", "replace"), time.time() - entry.stat().st_mtime
        except FileNotFoundError:
            continue
        if not entry.name.endswith(".tmp"):
            found.append(Waiting(entry.path, entry.name.partition("-")[0], detail, abs(age)))
    return found


def _dismiss(served: list[Waiting]) -> None:
    for request in served:
        files.remove(request.path)


class Worker:
    def __init__(self, machine: Machine) -> None:
        self._machine, self._workspace = machine, Workspace(machine, Audience())
        self._pace = PACE.path(machine.state_dir)
        self._failures, self._retry_at = 0, 0.0

    def serve(self) -> None:
        """A request is removed only after a run that began later than it, so the last turn always goes."""
        while waiting := _waiting(self._machine.state_dir):
            pulls = [request for request in waiting if request.kind == PULL]
            if pulls:
                starting = [each.detail for each in pulls if each.detail]
                report = self._run(Request(send=False, directories=starting, is_hurried=bool(starting)))
                arriving.serve(self._workspace)
                if report and report.has_unsent:
                    requests.leave(self._machine.state_dir, TURN, "" if starting else _EVERYWHERE)
                _dismiss(pulls)
            elif self._is_due(waiting):
                self._push(waiting)
            else:
                time.sleep(_POLL)

    def _is_due(self, waiting: list[Waiting]) -> bool:
        closing = [request for request in waiting if request.kind == CLOSE]
        if any(each.age < _CLIENT_EXITS and each.detail in self._machine.open_sessions() for each in closing):
            return max(request.age for request in waiting) >= _CLIENT_EXITS and self._has_credit(closing=True)
        settled = closing or max(request.age for request in waiting) >= _LINES_FOLLOW_STOP
        return bool(settled) and self._has_credit(closing=bool(closing))

    def _has_credit(self, *, closing: bool) -> bool:
        """Pushes keep their distance, but a closing session may go ahead once: the lid may shut next."""
        interval, pace = self._machine.config["push-interval"], PACE.load(self._pace)
        since_last, since_early = (abs(time.time() - pace.get(key, 0)) for key in ("pushed", "early"))
        return time.monotonic() >= self._retry_at and (
            since_last >= interval or (closing and since_early >= 4 * interval)
        )

    def _push(self, waiting: list[Waiting]) -> None:
        pace, began = PACE.load(self._pace), time.time()
        contact = Contact.FETCH if LastRun(self._machine).has_failed() else Contact.HOPE
        report = self._run(Request(contact=contact, is_hurried=not any(each.detail for each in waiting)))
        if report is None and self._failures < len(_RETRY_PAUSES):
            self._retry_at = time.monotonic() + _RETRY_PAUSES[self._failures]
            self._failures += 1
            return
        self._failures = 0
        if report and report.sent:
            early = abs(began - pace.get("pushed", 0)) < self._machine.config["push-interval"]
            PACE.save(self._pace, {**pace, "pushed": began, **({"early": began} if early else {})})
        _dismiss(waiting)

    def _run(self, request: Request) -> Report | None:
        """None if the vault was out of reach. Trying again soon helps with no other failure."""
        state_dir, name = self._machine.state_dir, "sync" if request.send else "pull"
        try:
            report = self._workspace.sync(request)
        except (Failure, OSError) as error:
            log.write(state_dir, f"{name} failed: {explain(error)}")
            if not isinstance(error, Unreachable):
                return Report()
            self._workspace.sync(request.offline())
            return None
        except Exception:
            text = Text("ccsync met an error of its own. Please report it, with {path}.", path=log.path(state_dir))
            LastRun(self._machine).record_failure(request, text)
            raise
        if report.sent or report.received:
            log.write(state_dir, f"{name}: sent {len(report.sent)}, received {len(report.received)}")
        for notice in report.notices[:10]:
            log.write(state_dir, f"{notice.level.value}: {notice.item.kind} {notice.item.id}: {notice.text}")
        return report
