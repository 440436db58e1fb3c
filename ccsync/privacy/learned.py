"""The secrets that this machine has met. One that is known once is masked everywhere, also after its source is gone."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from urllib.parse import unquote

from ccsync.local.machine import Machine
from ccsync.privacy.masking import telling
from ccsync.support import files
from ccsync.support.errors import ItemFailure, explain
from ccsync.support.state import StateFile
from ccsync.support.text import Text

_FILE = StateFile(
    "known-secrets.json",
    {"given": [str], "met": [str]},
    required=("format",),
    remedy=Text("Delete it. The secrets that are still in their files are then learned again."),
)
_MOST_MET = 2000
"""So many are kept for later runs, each of which has to load them. Within a run, all count."""
_LARGEST_ENV_FILE = 1 << 20


class Learned:
    """It lasts through all the plans of a run, also of one that saves nothing."""

    def __init__(self, machine: Machine) -> None:
        self._machine, self._path = machine, _FILE.path(machine.state_dir)
        self._env_files: set[str] = set()
        self.fault: Text | None = None
        try:
            saved = _FILE.load(self._path)
        except ItemFailure as error:
            saved, self.fault = {}, explain(error)
        self._given: dict[str, None] = dict.fromkeys(saved.get("given", ()))
        """From the settings, the servers, `secrets.env`, and from the `.env` files of checkouts."""
        self._met: dict[str, None] = dict.fromkeys(saved.get("met", ()))
        """Found by a detector. The latest are last."""
        self.has_news = False
        """Whether it has met a value since the masks were made."""

    def values(self) -> list[str]:
        return [*self._given, *self._met]

    def note_given(self, values: Iterable[str]) -> None:
        self._given.update(dict.fromkeys(values))

    def note_met(self, values: Iterable[str]) -> None:
        self._note(self._met, (each for each in values if each not in self._met and telling.is_telling(each)))

    def _note(self, table: dict[str, None], values: Iterable[str]) -> None:
        """A value that is part of a folder's name is left alone, since conversations need their paths."""
        machine, new = self._machine, [each for each in values if each not in self._given]
        folders = [machine.home, machine.id, os.getcwd(), *machine.claude.known_directories(machine.os)] if new else []
        if new := [each for each in new if not any(each in folder for folder in folders)]:
            table.update(dict.fromkeys(new))
            self.has_news = True

    def note_env_files(self, paths: Iterable[str]) -> None:
        """A password in an address is printed decoded too."""
        for path in sorted({*paths} - self._env_files):
            self._env_files.add(path)
            with contextlib.suppress(OSError):
                if os.path.isfile(path) and files.stamp(path)[0] < _LARGEST_ENV_FILE:
                    values = list(telling.in_env_file(files.read(path).decode("utf-8-sig", "replace")))
                    self._note(self._given, (*values, *filter(telling.is_telling, map(unquote, values))))

    def drop(self, values: Iterable[str]) -> None:
        for value in values:
            self._given.pop(value, None)
            self._met.pop(value, None)

    def save(self) -> None:
        if not self.fault and (self._given or self._met or os.path.exists(self._path)):
            _FILE.save(self._path, {"given": list(self._given), "met": list(self._met)[-_MOST_MET:]})
