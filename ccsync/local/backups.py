"""Copies of what a pull replaces or removes, in a numbered folder for each pull.

A copy stays for good, unless its note says that it `expires`. Only a caller that knows the content to exist elsewhere
may say so.
"""

from __future__ import annotations

import json
import os
from typing import NamedTuple

from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.files import Json
from ccsync.support.state import StateFile
from ccsync.support.text import Text

_KEPT_PULLS, _KEPT_BYTES = 50, 1 << 30
_WHOLE_WITH = ({"path"}, {"collection", "name", "now", "existed", "runs"}, {"collection", "added"})
_NOTE = StateFile(
    "backups/*/*.json",
    {
        **dict.fromkeys(("kind", "item", "path", "collection", "name", "now", "link"), str),
        "names": [str],
        "added": [(str, str, str)],
    },
    required=("kind", "item"),
)


class Saved(NamedTuple):
    about: Json
    """`kind` and `item`, and either the `path` that it was copied from or the value that it was."""
    note: str
    """The file that holds `about`. The content, if there was any, lies beside it."""

    @property
    def copy(self) -> str:
        return self.note.removesuffix(".json")

    def content(self) -> object:
        data = files.read(self.copy)
        try:
            return data if self.about.get("bytes", True) else json.loads(data)
        except ValueError as error:
            self.leave_out_of_undo()
            raise ItemFailure(Text("Its backup {path} is damaged ({reason}).", path=self.copy, reason=error)) from None

    def leave_out_of_undo(self) -> None:
        _NOTE.save(self.note, {**self.about, "undo": False})

    def discard(self) -> None:
        files.remove(self.copy)
        files.remove(self.note)
        files.remove_if_empty(os.path.dirname(self.note))


class Backups:
    def __init__(self, root: str) -> None:
        self._root = root
        self._folder, self._count = "", 0

    def keep_file(self, path: str, about: Json) -> str:
        """Returns the copy's path."""
        saved = self._next({**about, "path": path})
        files.write(saved.copy, files.blocks(path), modified=files.stamp(path)[1] / 1e9)
        _NOTE.save(saved.note, saved.about)
        return saved.copy

    def keep_value(self, about: Json, content: object) -> Saved:
        """`about["existed"]` says whether there was a value."""
        saved = self._next({**about, "bytes": isinstance(content, bytes)})
        if about["existed"]:
            files.write(saved.copy, [content if isinstance(content, bytes) else files.encode_json(content)])
        _NOTE.save(saved.note, saved.about)
        return saved

    def keep_additions(self, kind: str, collection: str, added: list[tuple[str, str, str]]) -> Saved:
        """Each is a label, a name and the value's digest. They share a note, since there may be thousands."""
        saved = self._next({"kind": kind, "item": "", "collection": collection, "added": added})
        _NOTE.save(saved.note, saved.about)
        return saved

    def keep_link(self, path: str, about: Json) -> None:
        saved = self._next({**about, "path": path, "link": os.readlink(path)})
        _NOTE.save(saved.note, saved.about)

    def _next(self, about: Json) -> Saved:
        self._folder = self._folder or self._begin()
        self._count += 1
        return Saved(about, os.path.join(self._folder, f"{self._count:06d}.json"))

    def _folders(self) -> list[str]:
        """Latest first."""
        return sorted((entry.path for entry in files.entries(self._root) if entry.name.isdecimal()), reverse=True)

    def _begin(self) -> str:
        earlier, size = self._folders(), 0
        for number, folder in enumerate(earlier, 1):
            size += sum(entry.stat().st_size for entry in files.entries(folder))
            if number >= _KEPT_PULLS or (size > _KEPT_BYTES and number > 1):
                _expire(folder)
        return os.path.join(self._root, f"{int(os.path.basename(earlier[0])) + 1 if earlier else 1:08d}")

    def pulls(self) -> list[list[Saved]]:
        """What each pull saved, latest pull first."""
        return list(map(_saved_in, self._folders()))

    def set_aside(self) -> dict[str, list[Saved]]:
        """The files of each forgotten session that had turns which exist nowhere else."""
        found: dict[str, list[Saved]] = {}
        for saved in (saved for pull in self.pulls() for saved in pull if saved.about.get("set_aside")):
            found.setdefault(saved.about["item"], []).append(saved)
        return found


def _saved_in(folder: str) -> list[Saved]:
    notes = sorted(entry.path for entry in files.entries(folder) if entry.name.endswith(".json"))
    loaded = (Saved(_NOTE.load(note), note) for note in notes)
    return [saved for saved in loaded if any(saved.about.keys() >= keys for keys in _WHOLE_WITH)]


def _expire(folder: str) -> None:
    """A damaged note may belong to an only copy, so it stays too."""
    notes = {entry.path for entry in files.entries(folder) if entry.name.endswith(".json")}
    notes -= {saved.note for saved in _saved_in(folder) if saved.about.get("expires") or not os.path.exists(saved.copy)}
    kept = {*notes, *(note.removesuffix(".json") for note in notes)}
    for entry in files.entries(folder):
        if entry.path not in kept:
            files.remove(entry.path)
    files.remove_if_empty(folder)
