"""For each session that went on elsewhere and not yet here, the newest turn that was added to its file.

A turn that passes over it looks just like a rewind. So this note lies in Claude Code's folder, and outlasts the ledger.
"""

from __future__ import annotations

import contextlib
import os

from ccsync.local.machine import Machine
from ccsync.support import files


class Handovers:
    def __init__(self, machine: Machine) -> None:
        self._folder = os.path.join(machine.private_list_folder, "ccsync-handovers")

    def head(self, session: str) -> str:
        try:
            return files.read(os.path.join(self._folder, session)).decode("utf-8", "replace")
        except OSError:
            return ""

    def begin(self, session: str, head: str) -> None:
        with contextlib.suppress(OSError):
            files.write(os.path.join(self._folder, session), [head.encode("utf-8", "replace")], durable=False)

    def end(self, session: str) -> None:
        with contextlib.suppress(OSError):
            files.remove(os.path.join(self._folder, session))
