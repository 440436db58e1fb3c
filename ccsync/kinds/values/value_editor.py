"""Changing a collection's values on this machine outside a sync, as `undo` and `scope` do."""

from __future__ import annotations

import os
from collections.abc import Mapping

from ccsync.kinds.values.collection import Collection
from ccsync.kinds.values.last_sync import LastSync
from ccsync.kinds.values.sides import sides_of
from ccsync.kinds.values.stored_values import Value, digest
from ccsync.rules import threeway
from ccsync.rules.threeway import Here
from ccsync.support import files
from ccsync.support.errors import ItemFailure


class ValueEditor:
    """It also sets each value's base, which tells the next sync whether the change is to be sent."""

    def __init__(self, collection: Collection) -> None:
        self._collection, self._last = collection, LastSync(collection)

    def relink(self, link: str, target: str, names: list[str]) -> bool:
        """Like `undo`, for a link that a pull removed."""
        if os.path.lexists(link):
            return False
        files.link(link, target)
        self._collection.scan(self._last.bases)
        for name in names:
            sides = sides_of(self._collection, name)
            self._last.bases[name] = threeway.base_of(sides.here, sides.there, agreed=False)
        self._last.save()
        return True

    def edit(self, name: str, new: Value) -> None:
        """Change a value as the user would, also one that is not here."""
        self._collection.scan(self._last.bases)
        sides = sides_of(self._collection, name)
        if sides.local is None:
            self._last.bases[name] = threeway.base_of(
                Here(sides.there.rendered, sides.there.digest), sides.there, agreed=True
            )
            self._last.save()
        self._collection.write(name, new, sides.local)

    def undo(self, earlier: Mapping[str, tuple[Value | None, str]]) -> dict[str, ItemFailure | None]:
        """Puts each value back that still has the digest beside it. The vault's are left to the other machines.

        Returns those that stay, each with what went wrong, or None if it has changed since.
        """
        collection, due, staying = self._collection, {}, dict[str, "ItemFailure | None"]()
        collection.scan(self._last.bases)
        for name, (old, now) in earlier.items():
            try:
                sides = sides_of(self._collection, name)
                if sides.here.raw == now:
                    here = Here(digest(collection.comparable(old)), digest(collection.pack(name, old) if old else None))
                    self._last.bases[name] = threeway.base_of(here, sides.there, agreed=False)
                    due[name] = old, sides.local
                elif sides.local != old:
                    staying[name] = None
            except ItemFailure as failure:
                staying[name] = failure
        if due:
            # The bases go first: without them, an old value would look like an edit and be sent to everyone.
            self._last.signature = ""
            self._last.save()
            with collection.writing():
                for name, (old, local) in due.items():
                    collection.write(name, old, local)
        return staying
