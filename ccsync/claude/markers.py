"""The lines that ccsync itself adds to a transcript. They stay on this machine.

They hold what the turns alone cannot tell, and the client passes over them. Since they lie in the transcript, no kill,
wipe or move can part them from the turns that they are about.
"""

from __future__ import annotations

import os

from ccsync.claude import records
from ccsync.support.files import Json, encode_json

FENCE = "ccsync-fence"
"""A pull begins here, and ends with the turn that it names. A client that was running may have missed it."""
LOADED = "ccsync-loaded"
"""The client that writes from here on has loaded the turn that it names."""
PLACED = "ccsync-placed"
"""It was ccsync that put the file into its folder, so the folder tells nothing of where the user wants it."""
_LOCAL = "ccsync-local"
SIGN, PLACED_SIGN = b'"ccsync-', b'{"type":"ccsync-placed"'


def is_marker(record: Json) -> bool:
    return record.get("type") in (FENCE, LOADED, PLACED) or _LOCAL in record


def kept_local(line: bytes) -> bytes:
    """For a pointer or a title that the client does heed, but that only makes up for the order of this one file."""
    return encode_json({**(records.parse(line) or {}), _LOCAL: True}, None)


def without_markers(lines: bytes) -> bytes:
    """A release that does not know them may have sent some to the vault."""
    if SIGN not in lines:
        return lines
    return b"".join(line + b"\n" for line in lines.split(b"\n")[:-1] if not is_marker(records.parse(line) or {}))


def new_fence_id() -> str:
    return os.urandom(6).hex()


def fence_line(session: str, turn: str, fence_id: str, *, is_late: bool = False) -> bytes:
    """One that `is_late` was added by an upgrade, and counts as standing right after its turn."""
    late = {"late": True} if is_late else {}
    return encode_json({"type": FENCE, "turn": turn, "id": fence_id, **late, "sessionId": session}, None)


def loaded_line(session: str, turn: str) -> bytes:
    return encode_json({"type": LOADED, "turn": turn, "sessionId": session}, None)


def placed_line(session: str) -> bytes:
    return encode_json({"type": PLACED, "sessionId": session}, None)
