"""Reads blobs in a thread, so that git inflates the next ones while this one is being placed."""

from __future__ import annotations

import contextlib
import queue
import threading
from collections import Counter
from collections.abc import Callable, Sequence

from ccsync.support.errors import Failure

_AHEAD = 4


class ReadAhead:
    def __init__(self, read: Callable[[str], bytes | None], oids: Sequence[str]) -> None:
        self._coming, self._stopped = Counter(oids), False
        self._ready: queue.Queue[tuple[str, bytes | None]] = queue.Queue(_AHEAD)
        self._thread = threading.Thread(target=self._read_all, args=(read, oids), daemon=True)
        self._thread.start()

    def _read_all(self, read: Callable[[str], bytes | None], oids: Sequence[str]) -> None:
        for oid in oids:
            data = None
            with contextlib.suppress(Failure, OSError):  # The ordinary read meets it again, and reports it.
                data = None if self._stopped else read(oid)
            self._ready.put((oid, data))

    def take(self, wanted: str) -> bytes | None:
        """None if it was not announced, or has been passed over."""
        while self._coming[wanted]:
            oid, data = self._ready.get()
            self._coming[oid] -= 1
            if oid == wanted:
                return data
        return None

    def stop(self) -> None:
        self._stopped = True
        for _ in range(sum(self._coming.values())):
            self._ready.get()
        self._thread.join()
