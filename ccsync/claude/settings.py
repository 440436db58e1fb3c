"""The client's JSON files, read and written as the client does it."""

from __future__ import annotations

import contextlib
import os
import stat
import time
from collections.abc import Iterator

from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.files import Json
from ccsync.support.text import Text

_STALE_LOCK, _LOCK_PATIENCE = 10, 13


def read(path: str) -> Json | None:
    """None if there is no such file. One that does not parse is never taken for an empty one."""
    try:
        return files.parse_object(files.read(path))
    except FileNotFoundError:
        if os.path.lexists(path):
            raise ItemFailure(Text("{path} is a link that leads nowhere. Repair it.", path=path)) from None
        return None
    except ValueError as error:
        text = Text("{path} is not valid JSON ({reason}), and was left alone. Correct it.", path=path, reason=error)
        raise ItemFailure(text) from None


@contextlib.contextmanager
def locked(path: str) -> Iterator[None]:
    """The client's own protocol: a folder beside the file, taken over once nobody keeps it fresh."""
    lock, deadline = path + ".lock", time.monotonic() + _LOCK_PATIENCE
    files.make_folder(os.path.dirname(path))
    while True:
        try:
            os.mkdir(lock)
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise ItemFailure(Text("Claude Code keeps {path} locked. Try again in a moment.", path=path)) from None
            if time.time() - files.stamp(lock)[1] / 1e9 > _STALE_LOCK:
                files.remove_if_empty(lock)
            time.sleep(0.05)
    try:
        yield
    finally:
        files.remove_if_empty(lock)


def write(path: str, data: bytes) -> None:
    """Through a link, as a dotfiles manager needs, and with the permissions that the file had."""
    target = os.path.realpath(path)
    files.write(target, [data], mode=stat.S_IMODE(os.stat(target).st_mode) if os.path.exists(target) else 0o600)
