"""The one place that changes files. After a kill, a file holds its old content or its new one."""

from __future__ import annotations

import contextlib
import functools
import itertools
import json
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ccsync.support import system
from ccsync.support.errors import Busy, ChangedMeanwhile

BLOCK = 4 << 20
_TEMPORARY = ".ccsync-"

Json = dict[str, Any]
Stamp = tuple[int, int]
"""A file's size and modification time in nanoseconds."""

ABSENT: Stamp = (-1, 0)


def stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT
    return status.st_size, status.st_mtime_ns


def entries(folder: str) -> list[os.DirEntry[str]]:
    """A missing folder has none. An unreadable one raises, so that it is never taken for an empty one."""
    try:
        with os.scandir(folder) as found:
            return list(found)
    except (FileNotFoundError, NotADirectoryError):
        return []


def is_read_only(path: str) -> bool:
    """A file is replaced by a rename, so the folder that it really lies in counts too."""
    path = os.path.realpath(path)
    folder = os.path.dirname(path)
    while not os.path.exists(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    present = filter(os.path.exists, (path, folder))
    return any(not (os.access(each, os.W_OK) and os.stat(each).st_mode & 0o200) for each in present)


def blocks(path: str) -> Iterator[bytes]:
    with open(path, "rb") as file:
        yield from iter(lambda: file.read(BLOCK), b"")


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def parse_object(data: bytes) -> Json:
    """Raises ValueError unless `data` is a JSON object."""
    try:
        value = json.loads(data)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    return value


def read_hint(path: str) -> Json:
    """For other programs' files that one can do without: empty when missing or damaged."""
    try:
        return parse_object(read(path))
    except (OSError, ValueError):
        return {}


def encode_json(value: object, indent: int | None = 2) -> bytes:
    # `backslashreplace` writes a lone surrogate as the JSON escape that it came from.
    separators = (",", ": " if indent else ":")
    text = json.dumps(value, ensure_ascii=False, indent=indent, separators=separators)
    return text.encode("utf-8", "backslashreplace") + b"\n"


def make_folder(path: str, mode: int = 0o700) -> None:
    """Unlike `os.makedirs`, this makes the parents private too."""
    if not os.path.isdir(path):
        if (parent := os.path.dirname(path)) != path:
            make_folder(parent, mode)
        os.makedirs(path, mode, exist_ok=True)


def write(
    path: str,
    content: Iterable[bytes],
    *,
    expect: Stamp | None = None,
    modified: float | None = None,
    mode: int = 0o600,
    durable: bool = True,
) -> Stamp:
    """Replace the file in one step, and only if it still has the stamp `expect`."""
    folder = os.path.dirname(path)
    make_folder(folder)
    _sweep(folder)
    temporary = os.path.join(folder, f"{_TEMPORARY}{os.getpid()}-{os.urandom(4).hex()}.tmp")
    with _undoing(path, lambda: os.unlink(temporary)):
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL | system.BINARY, mode), "wb") as file:
            file.writelines(content)
            if durable and expect != ABSENT:
                file.flush()
                os.fsync(file.fileno())
        if modified is not None:
            os.utime(temporary, (modified, modified))
        written = stamp(temporary)
        _check(path, expect)
        system.replace(temporary, path)
    return written


def is_temporary(name: str) -> bool:
    return name.startswith(_TEMPORARY) and name.endswith(".tmp")


@functools.cache
def _sweep(folder: str) -> None:
    """Remove the temporary files of killed processes. Each process looks once."""
    with contextlib.suppress(OSError):
        for entry in entries(folder):
            pid = entry.name.removeprefix(_TEMPORARY).partition("-")[0]
            if is_temporary(entry.name) and not (pid.isdecimal() and system.process_birth(int(pid)) is not None):
                remove(entry.path)


def append(
    path: str, content: Iterable[bytes], *, expect: Stamp, modified: float | None = None, shared: bool = False
) -> Stamp:
    """Add to the file: by one write if that is enough, or else by replacing it.
    A `shared` file, to which another program may be adding, is never replaced or cut back.
    """
    rest, first = iter(content), bytearray()
    for piece in rest:
        first += piece
        if len(first) > BLOCK and not shared:
            whole = itertools.chain(blocks(path), [bytes(first)], rest)
            return write(path, whole, expect=expect, modified=modified)
    _check(path, expect)
    with _undoing(path, lambda: None if shared else os.truncate(path, expect[0])), open(path, "ab") as file:
        file.write(first)
        file.flush()
        end = file.tell()
    if end != expect[0] + len(first):
        raise ChangedMeanwhile(path)
    if modified is not None:
        os.utime(path, (modified, modified))
    return end, stamp(path)[1]


def overwrite(path: str, spans: Iterable[tuple[int, int]], filler: bytes) -> None:
    """In place, so that its size and date stay, and a program that has it open goes on."""
    before = stamp(path)
    with open(path, "r+b", buffering=0) as file:
        for start, end in spans:
            file.seek(start)
            file.write(filler * (end - start))
        os.fsync(file.fileno())
    if stamp(path)[0] == before[0]:
        os.utime(path, ns=(before[1], before[1]))


def move(source: str, target: str) -> None:
    make_folder(os.path.dirname(target))
    system.replace(source, target)


def remove(path: str, *, expect: Stamp | None = None) -> None:
    _check(path, expect)
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def remove_if_empty(folder: str, *, deep: bool = True) -> None:
    """Remove a folder that holds nothing, or if `deep` nothing but empty folders."""
    if system.is_link(folder):
        return
    if deep:
        for entry in entries(folder):
            remove_if_empty(entry.path)
    with contextlib.suppress(OSError):
        os.rmdir(folder)


def remove_tree(folder: str) -> None:
    """A link is removed, and never what it leads to."""
    if system.is_link(folder):
        remove(folder)
        return
    for entry in entries(folder):
        if entry.is_dir(follow_symlinks=False) or entry.is_symlink():
            remove_tree(entry.path)
        else:
            if system.OS == "win32":
                os.chmod(entry.path, 0o600)
            remove(entry.path)
    remove_if_empty(folder)


def link(path: str, target: str) -> None:
    make_folder(os.path.dirname(path))
    os.symlink(target, path, target_is_directory=os.path.isdir(os.path.join(os.path.dirname(path), target)))


def touch(path: str, moment: float | None = None) -> None:
    make_folder(os.path.dirname(path))
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    os.utime(path, None if moment is None else (moment, moment))


@contextlib.contextmanager
def scratch(parent: str) -> Iterator[str]:
    """A folder that goes when the block ends, or after a kill when the next one is made."""
    for entry in entries(parent):
        pid = entry.name.partition("-")[0]
        if not pid.isdecimal() or system.process_birth(int(pid)) is None:
            remove_tree(entry.path)
    folder = os.path.join(parent, f"{os.getpid()}-{os.urandom(4).hex()}")
    make_folder(folder)
    try:
        yield folder
    finally:
        remove_tree(folder)


@contextlib.contextmanager
def locked(path: str, patience: float) -> Iterator[None]:
    make_folder(os.path.dirname(path))
    lock = system.Lock(path)
    if not lock.acquire(patience):
        raise Busy
    try:
        yield
    finally:
        lock.release()


def _check(path: str, expect: Stamp | None) -> None:
    if expect is not None and stamp(path) != expect:
        raise ChangedMeanwhile(path)


@contextlib.contextmanager
def _undoing(path: str, undo: Callable[[], None]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        with contextlib.suppress(OSError):
            undo()
        if isinstance(error, OSError):
            is_named = error.filename and not is_temporary(os.path.basename(error.filename))
            error.filename = error.filename if is_named else path
        raise
