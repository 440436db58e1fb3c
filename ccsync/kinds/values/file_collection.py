"""What collections of files have in common."""

from __future__ import annotations

import codecs
import os
import stat
from collections.abc import Callable, Iterator

from ccsync.kinds.values.collection import Collection
from ccsync.kinds.values.stored_values import FILE_LIMIT, Stored, Value
from ccsync.privacy.masking import masks, refilling
from ccsync.rules import paths
from ccsync.support import files, system
from ccsync.support.errors import ChangedMeanwhile, ImpossibleName, ItemFailure
from ccsync.support.text import Text

_DEPTH = 24


def walk(
    folder: str, prefix: str, skip: Callable[[str], bool], above: tuple[str, ...] = ()
) -> Iterator[tuple[str, str]]:
    """Each file's name and path, through links. What cannot be listed is yielded too, so that reading it fails."""
    real = os.path.realpath(folder)
    if real in above or len(above) > _DEPTH:
        return
    try:
        found = files.entries(folder)
    except OSError:
        yield prefix.rstrip("/"), folder
        return
    for entry in sorted(found, key=lambda entry: entry.name):
        name = prefix + entry.name
        if not skip(name) and not entry.name.startswith(".ccsync-"):
            yield from walk(entry.path, name + "/", skip, (*above, real)) if entry.is_dir() else [(name, entry.path)]


def facts(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except (OSError, UnicodeEncodeError):
        return ()
    return status.st_size, status.st_mtime_ns, status.st_mode, status.st_ino


class FileCollection(Collection):
    asks = True

    def check_name(self, name: str, others: dict[str, str]) -> None:
        """`others` gives, for each name in folded form, the one spelling that syncs."""
        if not paths.is_safe(self.machine.os, name):
            raise ImpossibleName
        if (twin := others.get(paths.fold("darwin", name), name)) != name:
            raise ItemFailure(
                Text("Its name differs from {twin} only by case, so it is skipped. Rename it.", twin=twin)
            )

    def read(self, name: str) -> Value | None:
        path = self.path(name)
        try:
            status = os.stat(path)
        except UnicodeEncodeError:
            raise ItemFailure(Text("This locale cannot spell that name, so it is skipped. Use a UTF-8 one.")) from None
        except (FileNotFoundError, NotADirectoryError):
            for folder in [path, *paths.ancestors(system.OS, path)[1 : name.count("/") + 1]]:
                if os.path.islink(folder) and not os.path.exists(folder):
                    raise ItemFailure(Text("{path} is a link that leads nowhere. Repair it.", path=folder)) from None
            return None
        if stat.S_ISDIR(status.st_mode):
            files.entries(path)
            return None
        if status.st_size > FILE_LIMIT or not stat.S_ISREG(status.st_mode):
            raise ItemFailure(Text("Only plain files of up to {limit} MB are synced.", limit=FILE_LIMIT >> 20))
        if self.machine.os == "win32":
            stored = self.in_vault.get(name).value
            data = files.read(path)
            return Value(data, stored.runs if stored else data.startswith(b"#!"))
        return Value(files.read(path), bool(status.st_mode & stat.S_IXUSR))

    def pack(self, name: str, value: Value) -> Value:
        packed = self.tokenized(self.context.policy.masked_file(name, value.content))
        stored = self.in_vault.get(name).value
        return Value(refilling.keeping_masks(packed, stored.content) if stored else packed, value.runs)

    def link_above(self, name: str) -> str | None:
        folders = paths.ancestors(system.OS, self.path(name))[1 : name.count("/") + 1]
        return next(filter(system.is_link, reversed(folders)), None)

    def tokenized(self, data: bytes) -> bytes:
        return data

    def render(self, name: str, stored: Stored, local: Value | None) -> Value | None:
        return stored.value and self.refilled(stored.value, local)[0]

    def refilled(self, arriving: Value, local: Value | None) -> tuple[Value, bool]:
        if local is None or masks.SIGN not in arriving.content:
            return arriving, True
        content, safe = self.context.masker.refill(arriving.content, local.content)
        return Value(content, arriving.runs), safe

    def masks_a_secret(self, arriving: Value, local: Value) -> bool:
        return not self.refilled(arriving, local)[1]

    def merge(self, name: str, mine: Value, theirs: Value) -> Value | None:
        """Files that differ only in line ends, a BOM or the run bit are no conflict."""
        one, other = (value.content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n") for value in (mine, theirs))
        return Value(theirs.content, mine.runs or theirs.runs) if one == other and b"\0" not in one else None

    def write(self, name: str, value: Value | None, expected: Value | None) -> None:
        path = self.path(name)
        stamp = files.stamp(path)
        if self.read(name) != expected:
            raise ChangedMeanwhile(path)
        if value is None:
            files.remove(path, expect=stamp)
            for folder in paths.ancestors(system.OS, path)[1 : name.count("/")]:
                files.remove_if_empty(folder, deep=False)
            return
        if os.path.isdir(path):
            files.remove_if_empty(path)
            stamp = files.stamp(path)
        mode = stat.S_IMODE(os.stat(path).st_mode) if expected else 0o600
        mode = mode | (mode & 0o444) >> 2 if value.runs else mode & ~0o111
        files.write(os.path.realpath(path), [value.content], expect=stamp, mode=mode)
