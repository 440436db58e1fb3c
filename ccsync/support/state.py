"""The one reader and writer of ccsync's own JSON files on this machine."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import ClassVar

from ccsync.support import files
from ccsync.support.errors import ItemFailure, explain
from ccsync.support.files import Json
from ccsync.support.shapes import Shape, fits
from ccsync.support.text import Text

_VERSION = 1


class StateFile:
    """A kind of file. `pattern` is its place below the state folder, with `*` for each name that varies.

    A damaged file starts empty, unless it has a `remedy`: then nothing can stand in for it, and reading it raises.
    A missing version key means version 1, unless the key is `required`.
    """

    ALL: ClassVar[list[StateFile]] = []

    def __init__(
        self,
        pattern: str,
        shape: dict[str, Shape],
        *,
        required: tuple[str, ...] = (),
        remedy: Text | None = None,
        version_key: str = "format",
    ) -> None:
        self.pattern, self.remedy = pattern, remedy
        self._shape, self._required, self._version_key = shape, required, version_key
        self.ALL.append(self)

    def path(self, state_dir: str, *names: str) -> str:
        return os.path.join(state_dir, *self.pattern.replace("*", "{}").format(*names).split("/"))

    def load(self, path: str) -> Json:
        """Empty if there is no such file."""
        try:
            return self.check(path)
        except ItemFailure:
            if self.remedy:
                raise
            return {}

    def check(self, path: str) -> Json:
        """Like `load`, but any damage raises."""
        try:
            return self._parsed(files.read(path))
        except ValueError as error:
            raise self.damaged(path, error) from None
        except OSError as error:
            if not isinstance(error, FileNotFoundError):
                raise ItemFailure(explain(error)) from None
        if os.path.lexists(path):
            raise ItemFailure(Text("{path} is a link that leads nowhere. Repair it.", path=path))
        return {}

    def damaged(self, path: str, reason: object) -> ItemFailure:
        remedy = self.remedy or Text("It is made afresh when it is next needed, and can be deleted.")
        return ItemFailure(Text("{path} is damaged ({reason}). {remedy}", path=path, reason=reason, remedy=remedy))

    def _parsed(self, data: bytes) -> Json:
        saved = files.parse_object(data)
        if saved.get(self._version_key, _VERSION) != _VERSION:
            raise ValueError(Text("it has an unknown format; if a newer version wrote it, upgrade ccsync"))
        for key in (*self._required, *self._shape):
            if key in self._required and key not in saved:
                raise ValueError(Text("it lacks {key}", key=key))
            if key in saved and key in self._shape and not fits(saved[key], self._shape[key]):
                raise ValueError(Text("{key} is not in the form that ccsync writes", key=key))
        saved.pop(self._version_key, None)
        return saved

    def save(self, path: str, value: Json) -> None:
        """Leaves the file alone if it already says so."""
        # Nobody edits these by hand, and losing one in a power cut loses no data.
        is_light = self.pattern.startswith(("cache/", "open/", "backups/", "synced/", "footprints/"))
        data = files.encode_json({self._version_key: _VERSION, **value}, None if is_light else 2)
        with contextlib.suppress(OSError):
            if files.stamp(path)[0] == len(data) and files.read(path) == data:
                return
        if os.path.isdir(path) and not self.remedy:
            files.move(path, f"{path}.{os.urandom(4).hex()}.damaged")
        files.write(os.path.realpath(path) if self.remedy else path, [data], durable=not is_light)

    @contextlib.contextmanager
    def editing(self, path: str) -> Iterator[Json]:
        """For a file that is also written outside the sync's lock."""
        with files.locked(path + ".lock", 10):
            saved = self.load(path)
            yield saved
            self.save(path, saved)
