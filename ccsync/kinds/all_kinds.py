"""The one list of the kinds of data."""

from __future__ import annotations

from ccsync.kinds.kind import Kind
from ccsync.kinds.memory.kind import Memory
from ccsync.kinds.redactions.kind import Redactions
from ccsync.kinds.sessions.kind import Sessions
from ccsync.kinds.setup.kind import SetupKind
from ccsync.kinds.work.kind import Work

# Sessions come first, since planning them is what makes a new project known to the others.
KINDS: list[Kind] = [
    Sessions(),
    SetupKind(),
    Memory(),
    Work(),
    Redactions(),  # Last, so that it also covers the backups that the others' receives make.
]
