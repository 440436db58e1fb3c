"""Work for another core."""

from __future__ import annotations

import contextlib
import marshal
import os
import sys
from collections.abc import Callable

from ccsync.support.typed import IO, Any


class Aside:
    """Does one job at a time in a fork. Jobs and results are plain data, and `work` changes nothing but caches.

    Where there is no fork, or a job fails there, the job is done here when its result is asked for.
    """

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self._work, self._child = work, 0
        self._job: Any = None
        self._pipes: list[IO[bytes]] = []

    def begin(self, job: object, *, is_last: bool = False) -> None:
        self._job = job
        with contextlib.suppress(OSError):
            if not self._child and sys.platform != "win32":
                self._fork()
            if self._pipes:
                _send(self._pipes[1], job)
                if is_last:
                    self._pipes[1].close()

    def result(self) -> Any:
        if self._pipes:
            with contextlib.suppress(OSError, EOFError):
                return _receive(self._pipes[0])
        return self._work(self._job)

    def close(self) -> None:
        while self._pipes:
            with contextlib.suppress(OSError):
                self._pipes.pop().close()
        if self._child:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(self._child, 0)
            self._child = 0

    def _fork(self) -> None:
        jobs, results = _pipe(), _pipe()
        try:
            self._child = os.fork()
        except OSError:
            for pipe in (*jobs, *results):
                pipe.close()
            raise
        if self._child == 0:
            try:
                # A pipe or a lock that stayed open here would keep others waiting.
                low, high = sorted((jobs[0].fileno(), results[1].fileno()))
                for span in ((0, low), (low + 1, high), (high + 1, high + 256)):
                    os.closerange(*span)
                while True:
                    _send(results[1], self._work(_receive(jobs[0])))
            finally:
                os._exit(0)
        jobs[0].close()
        results[1].close()
        self._pipes = [results[0], jobs[1]]


def _pipe() -> tuple[IO[bytes], IO[bytes]]:
    reading, writing = os.pipe()
    return open(reading, "rb"), open(writing, "wb")


def _send(pipe: IO[bytes], value: Any) -> None:
    # As one run of bytes, or it would be read back a few bytes at a time.
    marshal.dump(marshal.dumps(value), pipe)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> Any:
    return marshal.loads(marshal.load(pipe))
