"""`git fast-import`, fed from a thread, so that git compresses one segment while the next is prepared."""

from __future__ import annotations

import contextlib
import threading
from collections import deque
from collections.abc import Sequence

from ccsync.vault.git.process import Git, pipe

_AHEAD = 6 << 20


class Importer:
    def __init__(self, git: Git) -> None:
        self.process = git.start("fast-import", "--quiet", "--force", "--done", "--depth=0")
        self._queue: deque[Sequence[bytes]] = deque()
        self._queued, self._broken = 0, False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._write, daemon=True)
        self._thread.start()

    def feed(self, pieces: Sequence[bytes]) -> bool:
        """False once git has stopped reading. No pieces at all end the feed."""
        with self._changed:
            self._changed.wait_for(lambda: self._queued < _AHEAD)
            self._queue.append(pieces)
            self._queued += sum(map(len, pieces))
            self._changed.notify_all()
        return not self._broken

    def _write(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue)
                batch, self._queue = self._queue, deque()
            data, is_last = b"".join(piece for pieces in batch for piece in pieces), not batch[-1]
            batch.clear()
            try:
                pipe(self.process.stdin).write(data)
            except OSError:
                self._broken = True
            with self._changed:
                self._queued -= len(data)
                self._changed.notify_all()
            if is_last:
                return

    def finish(self) -> tuple[bytes, bytes]:
        """Git's output and its errors."""
        self.feed(())
        self._thread.join()
        with contextlib.suppress(OSError):
            pipe(self.process.stdin).flush()
        return self.process.communicate()
