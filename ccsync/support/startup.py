"""Starting and ending quickly, since that is a large part of a short run."""

from __future__ import annotations

import contextlib
import gc
import os
import sys


def prepare() -> None:
    # A run makes many objects and few cycles, so looking for cycles often is a waste.
    gc.set_threshold(50_000)


def leave(status: int) -> None:
    """Without taking the modules apart. Every file has been closed by now."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with contextlib.suppress(OSError):
            stream.flush()
    os._exit(status)
