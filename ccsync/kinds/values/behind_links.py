"""Deletions of what lies behind a link here. Such files belong to something else, such as the user's dotfiles."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial

from ccsync.kinds.plan import Effect, Receive
from ccsync.kinds.values.collection import Collection
from ccsync.kinds.values.last_sync import LastSync
from ccsync.kinds.values.sides import Sides
from ccsync.rules import paths, threeway
from ccsync.support import files
from ccsync.support.notices import NEWS, Item, Notices
from ccsync.support.text import Text, listed


class DeletionsBehindLinks:
    def __init__(self, collection: Collection, last: LastSync) -> None:
        self._collection, self._last = collection, last
        self._deleted: dict[str, dict[str, Sides]] = {}
        """For each link, what other machines have deleted of what it leads to."""

    def add(self, link: str, name: str, sides: Sides) -> None:
        self._deleted.setdefault(link, {})[name] = sides

    def is_respelled(self, name: str) -> bool:
        """A change of letter case is no deletion."""
        in_vault, folded = self._collection.in_vault, paths.fold("darwin", name)
        return any(in_vault.has(other) for other in in_vault.names() if paths.fold("darwin", other) == folded)

    def plan(self, present: list[str], notices: Notices) -> Iterator[Receive]:
        """A link goes once all that it leads to is deleted elsewhere. Until then this machine keeps its files."""
        collection, bases = self._collection, self._last.bases
        for link, deleted in self._deleted.items():
            behind, name = [each for each in present if collection.link_above(each) == link], min(deleted)
            machine = deleted[name].stored.machine
            kept_before = {each for each, base in bases.items() if base.revision and not (base.agreed or base.digest)}
            inside = os.path.relpath(collection.path(name), link).replace(os.sep, "/")
            if set(behind) <= {*deleted, *kept_before} and inside != name:
                item = collection.item(name.removesuffix("/" + inside))
                what = Text("deleted on {machine}: the link goes, and what it led to stays", machine=machine)
                yield Receive(item, what, partial(self._unlink, link, item, behind), Effect.REPLANS, deletes=True)
                continue
            for each, sides in deleted.items():
                bases[each] = threeway.base_of(sides.here, sides.there, agreed=False)
            text = Text(
                "{machine} deleted {names}. Here that lies behind the link {path}, and stays until you delete it.",
                machine=machine,
                names=listed(list(map(collection.label, deleted))),
                path=link,
            )
            notices.tell(NEWS, Item(collection.kind, ""), text)

    def _unlink(self, link: str, item: Item, names: list[str]) -> None:
        about = {"kind": item.kind, "item": item.id, "collection": self._collection.id, "names": names}
        self._collection.context.backups.keep_link(link, about)
        files.remove(link)
