"""Asks git for many blobs at once, so that it inflates the next ones while this one is being placed."""

from __future__ import annotations

import contextlib
import threading
from collections import Counter
from collections.abc import Sequence

from ccsync.support import files, system
from ccsync.vault.git.process import Git, pipe

_LARGEST = 2 * files.BLOCK


class ReadAhead:
    def __init__(self, git: Git, oids: Sequence[str]) -> None:
        self._coming, self._order = Counter(oids), iter(oids)
        self._process = git.start("cat-file", "--batch", "--buffer")
        system.widen(pipe(self._process.stdout).fileno())
        self._asking = threading.Thread(target=self._ask, args=(oids,), daemon=True)
        self._asking.start()

    def _ask(self, oids: Sequence[str]) -> None:
        with contextlib.suppress(OSError), pipe(self._process.stdin) as requests:
            requests.write("".join(oid + "\n" for oid in oids).encode())

    def take(self, wanted: str) -> bytes | None:
        """None if it was not announced, has been passed over, or is better left to the ordinary read."""
        while self._coming[wanted]:
            oid = next(self._order)
            self._coming[oid] -= 1
            data = self._next()
            if oid == wanted:
                return data
        return None

    def _next(self) -> bytes | None:
        answers = pipe(self._process.stdout)
        header = answers.readline().split()
        if len(header) == 2:
            return None
        if len(header) == 3 and int(header[2]) <= _LARGEST:
            data = answers.read(int(header[2]))
            if answers.read(1) == b"\n":
                return data if header[1] == b"blob" else None
        self._coming.clear()
        return None

    def stop(self) -> None:
        self._process.kill()
        pipe(self._process.stdout).close()  # On Windows that killed only a launcher, and git itself may be waiting.
        self._asking.join()
        with contextlib.suppress(OSError), self._process:
            pass
