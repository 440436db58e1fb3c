"""The one background process. It serves the hooks' requests together, and ends when there are none."""

from __future__ import annotations

import os

from ccsync.hooks import arriving, log, requests, watching
from ccsync.hooks.pace import Pace
from ccsync.hooks.requests import CLOSE, PULL, PUSH, TURN, Waiting
from ccsync.hooks.surroundings import Surroundings
from ccsync.local import ssh_agent
from ccsync.support import files, system
from ccsync.support.errors import Failure, LoginNeeded, Unreachable, explain
from ccsync.support.text import Text, without_quotes
from ccsync.sync.last_run import LastRun
from ccsync.sync.request import Contact, Report, Request

_LINES_FOLLOW_STOP = 1.0
_MOST_WAITING = 20
_CLIENT_EXITS = 3.0
_WORKER_STARTS = 5.0
_FIRST_PAUSE = 2
_INSTANT = 0.1
"""A hook may hold a lock for so long, to see whether it is free."""
_POLL, _SLOW_POLL, _REVIEW = 0.03, 0.15, 1.0
_EVERYWHERE = "everywhere"
"""A push with any detail also looks at the checkouts that no session is at work in."""


def work(state_dir: str, *, scheduled: bool = False) -> None:
    os.chdir(state_dir)
    here = Surroundings(state_dir, is_scheduled=scheduled)
    if not scheduled:
        ssh_agent.remember(state_dir)
        _outwait_timer(here)
        _serve(here)
    elif (timer := system.Lock(here.state("timer.lock"))).acquire(_INSTANT):
        try:
            _serve(here)
        finally:
            timer.release()
    if not system.is_replaced():
        from ccsync.install import keeping_up

        keeping_up.keep_up(state_dir)
    if system.is_replaced() and has_work(here):
        here.start_worker()


def _outwait_timer(here: Surroundings) -> None:
    """The timer may lack a login or a proxy that a session has. So a session's worker stands by until it has ended."""
    standing_by = here.standby_lock()
    if here.is_timer_running() and standing_by.acquire(_INSTANT):
        while has_work(here) and here.is_timer_running():
            here.sleep(_SLOW_POLL)
        standing_by.release()


def _serve(here: Surroundings) -> None:
    lock = here.worker_lock()
    while has_work(here) and not system.is_replaced() and lock.acquire(_INSTANT):
        try:
            worker = Worker(here)
            while has_work(here) and not system.is_replaced():
                if here.is_scheduled and (worker.lacks_login or _is_a_sessions_worker_coming(here)):
                    return
                here.sleep(worker.step())
        except Exception:
            if not system.is_replaced():
                log.crash(here.state_dir, "worker")
                _dismiss(requests.waiting(here))
                watching.give_up(here)
                return
        finally:
            lock.release()


def _is_a_sessions_worker_coming(here: Surroundings) -> bool:
    """A session's hook leaves its request a moment before its worker stands by."""
    return here.is_one_standing_by() or any(pull.detail and pull.age < _WORKER_STARTS for pull in requests.pulls(here))


def has_work(here: Surroundings) -> bool:
    return bool(requests.waiting(here) or here.presence.at_work()) and requests.are_served(here)


def _dismiss(served: list[Waiting]) -> None:
    for request in served:
        files.remove(request.path)


def _has_answer(waiting: list[Waiting]) -> bool:
    return any(request.kind == TURN for request in waiting)


class Worker:
    def __init__(self, here: Surroundings) -> None:
        self._here, self._machine = here, here.machine()
        self._reviewed = self._looked = here.now()
        self._last_sent = 0.0
        self._failed_at = self._pause = 0.0
        self._are_pushes_refused = self.lacks_login = False
        self._tried: set[str] = set()
        """The requests that the last failed push was for."""

    def step(self) -> float:
        """Does the next thing that is due. Returns how many seconds to wait before the next step.

        A request is removed only after a run that began later than it, so the last turn always goes.
        """
        waiting = requests.waiting(self._here)
        if pulls := [request for request in waiting if request.kind == PULL]:
            self._pull(pulls)
        elif waiting and self._is_due(waiting):
            self._push(waiting)
        elif self._here.since(self._reviewed) >= _REVIEW:
            self._watch(is_idle=not waiting)
        else:
            return _POLL if waiting and not self._pause else _SLOW_POLL
        return 0

    def _pull(self, pulls: list[Waiting]) -> None:
        starting = [each.detail for each in pulls if each.detail]
        report, failure = self._run(Request(send=False, directories=starting, is_hurried=bool(starting)))
        arriving.serve(self._here)
        if not starting:
            self._repair_hooks()
        if not (failure or self._are_pushes_refused):
            self._stop_pausing()
        if report.has_unsent and not self._are_pushes_refused:
            requests.leave(self._here, PUSH, "" if starting else _EVERYWHERE)
        if failure and report.has_unsent:
            self._pause_after(failure, requests.waiting(self._here))
        _dismiss(pulls)

    def _repair_hooks(self) -> None:
        from ccsync.install import hooks

        if repaired := hooks.repair(self._machine):
            log.write(self._here.state_dir, repaired)

    def _watch(self, *, is_idle: bool) -> None:
        """What a session writes goes while it works. The vault is not asked unless there is something to send."""
        self._reviewed, self._machine = self._here.now(), self._here.machine()
        ended, writing = watching.review(self._here, self._machine, self._last_sent)
        if ended:
            requests.leave(self._here, TURN)
        elif writing and is_idle and self._here.since(self._looked) >= max(self._machine.config["push-interval"], 2):
            self._looked = self._here.now()
            if self._run(Request(is_hurried=True).offline())[0].has_unsent:
                requests.leave(self._here, PUSH)

    def _is_due(self, waiting: list[Waiting]) -> bool:
        is_retry = {request.path for request in waiting} <= self._tried
        if self._here.since(self._failed_at) < (self._pause if is_retry else min(self._pause, _FIRST_PAUSE)):
            return False
        is_answering = any(each.kind == TURN and each.age < _LINES_FOLLOW_STOP for each in waiting)
        if is_answering and len(waiting) < _MOST_WAITING:
            return False
        closing = [request for request in waiting if request.kind == CLOSE]
        is_exiting = any(each.age < _CLIENT_EXITS and each.detail in self._machine.open_sessions() for each in closing)
        if is_exiting and max(request.age for request in waiting) < _CLIENT_EXITS:
            return False
        return self._pace().allows(is_closing=bool(closing), has_answer=_has_answer(waiting))

    def _pace(self) -> Pace:
        return Pace(self._here, self._machine.config["push-interval"])

    def _push(self, waiting: list[Waiting]) -> None:
        pace, began = self._pace(), self._here.now()
        contact = Contact.FETCH if LastRun(self._machine).has_failed() else Contact.HOPE
        report, failure = self._run(Request(contact=contact, is_hurried=not any(each.detail for each in waiting)))
        if failure and report.has_unsent:
            # One request stands for them all, and is there before the others go.
            kept = requests.leave(self._here, TURN, _EVERYWHERE if any(each.detail for each in waiting) else "")
            self._are_pushes_refused = failure.refuses_pushes
            self._pause_after(failure, [each for each in requests.waiting(self._here) if each.path == kept])
        else:
            self._stop_pausing()
        if report.has_pushed:
            self._last_sent = began
            pace.note_push(began, has_answer=_has_answer(waiting))
        watching.note_busy_clients(self._machine)
        _dismiss(waiting)

    def _pause_after(self, failure: Unreachable, tried: list[Waiting]) -> None:
        self._pause = min(2 * self._pause or _FIRST_PAUSE, failure.longest_pause)
        self._failed_at, self._tried = self._here.now(), {request.path for request in tried}
        files.touch(requests.pausing(self._here))

    def _stop_pausing(self) -> None:
        self._pause, self._are_pushes_refused = 0, False
        files.remove(requests.pausing(self._here))

    def _run(self, request: Request) -> tuple[Report, Unreachable | None]:
        """If the vault is out of reach, it goes by the vault as last seen. Trying again helps with no other failure."""
        state_dir, name = self._here.state_dir, "sync" if request.send else "pull"
        workspace = self._here.workspace()
        self._machine = workspace.machine
        if not requests.are_served(self._here):
            return Report(), None
        ssh_agent.adopt(state_dir)
        try:
            report = workspace.sync(request)
        except (Failure, OSError) as error:
            log.write(state_dir, f"{name} failed: {explain(error)}")
            self.lacks_login |= isinstance(error, LoginNeeded)
            if not isinstance(error, Unreachable) or not request.connects:
                return Report(), None
            return self._run(request.offline())[0], error
        except Exception:
            text = Text("ccsync met an error of its own. Please report it, with {path}.", path=log.path(state_dir))
            if not system.is_replaced():
                LastRun(self._machine).record_failure(request, text)
            raise
        if report.has_company:
            self._pace().note_company()
        if report.sent or report.received:
            log.write(state_dir, f"{name}: sent {len(report.sent)}, received {len(report.received)}")
        for level, item, text in report.notices[:10] if request.connects else ():
            log.write(state_dir, f"{level.value}: {item.kind} {item.id}: {without_quotes(text)}")
        return report, None
