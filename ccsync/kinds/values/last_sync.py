"""What each of a collection's values was at its last sync."""

from __future__ import annotations

import contextlib
import hashlib

from ccsync.kinds.values.base_texts import BaseTexts
from ccsync.kinds.values.collection import Collection
from ccsync.rules.threeway import Base
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.shapes import Shape, fits, optional
from ccsync.support.state import StateFile

_BASE = (str, str, str, str, int, bool)
_BASES: Shape = {str: lambda base: fits(base, (*_BASE, [str])) or fits(base, _BASE)}
"""Release 1.1.0 kept no earlier digests."""
_FILE = StateFile(
    "synced/entries/*.json",
    {
        "signature": str,
        "bases": _BASES,
        "sending": _BASES,
        "lost": {str: str},
        "seen": optional([str]),
        "told": str,
        "arrived": [str],
    },
)


class LastSync:
    def __init__(self, collection: Collection) -> None:
        name = hashlib.sha256(collection.id.encode("utf-8", "replace")).hexdigest()[:16]
        self._path = _FILE.path(collection.machine.state_dir, name)
        self._collection, self.texts = collection, BaseTexts(self._path.removesuffix(".json") + ".texts")
        saved = _FILE.load(self._path)
        self.signature: str = saved.get("signature", "")
        self.bases = {name: Base(*base) for name, base in saved.get("bases", {}).items()}
        self.sending = {name: Base(*base) for name, base in saved.get("sending", {}).items()}
        """The bases that hold if the last push arrived. It may have, though the process died before it knew."""
        self.lost: dict[str, str] = saved.get("lost", {})
        """What each name went missing with. A folder that something new has arrived in no longer looks lost."""
        self.seen: list[str] | None = saved.get("seen")
        """The names on either side at the last sync, if there was one and they are stable."""

        self.arrived = set(saved.get("arrived", ()))
        """The names that came from elsewhere, and were never changed here."""
        self.told: str = saved.get("told", "")
        """Stands for the changes that could not be written, of which the user knows."""

    def forget(self) -> None:
        files.remove(self._path)
        self.texts.forget()

    def save(self) -> None:
        saved = {"signature": self.signature, "bases": self.bases, "sending": self.sending, "lost": self.lost}
        _FILE.save(self._path, {**saved, "seen": self.seen, "told": self.told, "arrived": sorted(self.arrived)})
        if self._collection.asks:
            with contextlib.suppress(ItemFailure, OSError):  # Without a text, two changes to its file are a conflict.
                self.texts.keep(self.bases, self._collection.in_vault)
