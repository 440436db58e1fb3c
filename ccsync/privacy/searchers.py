"""Searching for secrets on other cores, since that is the largest part of a first push.

A helper process only saves time. Each text still goes through `detect` in this process, which finds the helper's
answer waiting, or else searches the text itself.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable

from ccsync.privacy.masking import secret_finder
from ccsync.support import files, system
from ccsync.vault.git.process import pipe

WORTH_HELPERS = 4 << 20
_HELPERS = 2
"""Each takes some 30 MB, and two keep up with the rest of the planning."""
_LONGEST = 2 * files.BLOCK
"""A copy of a longer text would take too much memory."""


def serve() -> None:
    """This is all that a helper does. It ends with its input, and so also when its parent is killed."""
    with contextlib.suppress(EOFError):
        while True:
            pickle.dump(list(secret_finder.search(pickle.load(sys.stdin.buffer))), sys.stdout.buffer)
            sys.stdout.buffer.flush()


class _Helper:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            system.own_command(__name__, "serve()"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            creationflags=system.HIDDEN_WINDOW,
        )
        self._text = b""

    def give(self, text: bytes) -> None:
        self._text = text
        with contextlib.suppress(OSError):
            pickle.dump(text, pipe(self._process.stdin))
            pipe(self._process.stdin).flush()

    def take_back(self) -> bytes:
        """Waits for the answer, and returns the text that it was given, if any."""
        text, self._text = self._text, b""
        if text:
            with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
                secret_finder.remember(text, pickle.load(pipe(self._process.stdout)))
        return text

    def end(self) -> None:
        with contextlib.suppress(OSError):
            self._process.communicate()


class Searchers:
    def __init__(self, detect: Callable[[bytes], object]) -> None:
        self._detect, self._searched = detect, 0
        self._helpers: list[_Helper] = []

    def add(self, text: bytes) -> None:
        """By the end of `finish`, the text has gone through `detect`."""
        self._searched += len(text)
        if self._searched > WORTH_HELPERS and not self._helpers and (os.cpu_count() or 1) > 1:
            with contextlib.suppress(OSError):
                self._helpers = [_Helper() for _ in range(_HELPERS)]
        if not self._helpers or not secret_finder.WORTH_REMEMBERING <= len(text) <= _LONGEST:
            self._detect(text)
            return
        self._helpers.append(helper := self._helpers.pop(0))
        answered = helper.take_back()
        helper.give(text)
        self._detect(answered)

    def finish(self) -> None:
        for helper in self._helpers:
            self._detect(helper.take_back())
            helper.end()
        self._helpers, self._searched = [], 0
