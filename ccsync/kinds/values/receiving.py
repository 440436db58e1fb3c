"""Writing the values that a pull brings, each after a backup."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ccsync.kinds.values.collection import Collection
from ccsync.kinds.values.last_sync import LastSync
from ccsync.kinds.values.sides import Sides
from ccsync.kinds.values.stored_values import Value, digest
from ccsync.local.backups import Saved
from ccsync.privacy.masking import masks
from ccsync.rules import threeway
from ccsync.rules.threeway import Here
from ccsync.support.errors import ItemFailure
from ccsync.support.notices import NEWS
from ccsync.support.text import Text


def count_masks(value: Value | None) -> int:
    return value.content.count(masks.SIGN) if value and isinstance(value.content, bytes) else 0


class Receiving:
    """Values that share a file are all written when the first one's turn comes, so that the file is written once."""

    def __init__(self, collection: Collection, last: LastSync) -> None:
        self._collection, self._last, self._plan = collection, last, collection.context.plan
        self._queued: dict[str, tuple[Sides, bool]] = {}
        self._failures: dict[str, ItemFailure | OSError] = {}

    def queue(self, name: str, sides: Sides, *, leaving: bool) -> Callable[[], None]:
        self._queued[name] = sides, leaving
        return partial(self._apply, name)

    def _apply(self, name: str) -> None:
        if name in self._queued:
            together = list(self._queued) if self._collection.shares_a_file else [name]
            self._write_all({each: self._queued.pop(each) for each in together})
        if name in self._failures:
            raise self._failures[name]

    def _write_all(self, batch: dict[str, tuple[Sides, bool]]) -> None:
        collection, backups, written = self._collection, list[tuple[str, Saved]](), dict[str, Here]()
        # Their file changes only when the block ends, so the additions can be noted together, last.
        added = {name for name, (sides, _) in batch.items() if len(batch) > 1 and sides.local is None}
        try:
            with collection.writing():
                for name, (sides, _) in batch.items():
                    try:
                        here = self._prepare(name, sides)
                        backups += [] if name in added else [(name, self._back_up(name, sides, here))]
                        collection.write(name, sides.rendered, sides.local)
                        written[name] = here
                    except (ItemFailure, OSError) as error:
                        self._failures[name] = error
                if rows := [(collection.label(name), name, written[name].raw) for name in written if name in added]:
                    shared = collection.context.backups.keep_additions(collection.kind, collection.id, rows)
                    backups.append((rows[0][1], shared))
        except (ItemFailure, OSError) as error:
            self._failures.update(dict.fromkeys(batch, error))
            written.clear()
        for saved in (saved for name, saved in backups if name not in written):
            saved.discard()  # Or a write that keeps failing would push the real backups out.
        for name, here in written.items():
            self._remember(name, here, *batch[name])

    def _prepare(self, name: str, sides: Sides) -> Here:
        collection, new = self._collection, sides.rendered
        if new and collection.runs_code(name, new):
            collection.admit(name, new)  # What it counted on may have failed to arrive.
        return Here(digest(collection.comparable(new)), digest(collection.pack(name, new) if new else None))

    def _back_up(self, name: str, sides: Sides, here: Here) -> Saved:
        collection, old, base = self._collection, sides.local, self._last.bases.get(name)
        is_unchanged = bool(base and base.agreed and base.raw == sides.here.raw)
        was_in_vault = is_unchanged or sides.here.packed in (sides.there.digest, *sides.there.previous)
        secrets = collection.secrets_in(name, old)
        loses_secret = bool(secrets and secrets - collection.secrets_in(name, sides.rendered))
        about = {"kind": collection.kind, "item": collection.label(name), "collection": collection.id, "name": name}
        about_old = {**about, "now": here.raw, "existed": bool(old), "runs": bool(old and old.runs)}
        about_old["expires"] = was_in_vault and not loses_secret
        saved = collection.context.backups.keep_value(about_old, old.content if old else None)
        if loses_secret:
            text = Text("It held a secret that the vault never had. That version stays in {path}.", path=saved.copy)
            self._plan.tell(NEWS, collection.item(name), text)
        return saved

    def _remember(self, name: str, here: Here, sides: Sides, leaving: bool) -> None:
        collection, old, new = self._collection, sides.local, sides.rendered
        here = Here(sides.there.rendered, sides.there.digest) if sides.is_merged else here
        self._last.bases[name] = threeway.base_of(here, sides.there, agreed=True)
        if old is None and not sides.there.by_us:
            self._last.arrived.add(name)
        if leaving:
            del self._last.bases[name]
        if count_masks(new) > count_masks(old):
            text = Text(
                "It arrived with a mask where {machine} has a secret. Fill that in.", machine=sides.stored.machine
            )
            self._plan.tell(NEWS, collection.item(name), text)
        if new and (remark := collection.on_arrival(name, new)):
            self._plan.tell(NEWS, collection.item(name), remark)
        if new and not sides.there.by_us and collection.runs_code(name, new):
            self._plan.new_code.append((sides.stored.machine, collection.item(name)))
        elif not sides.there.by_us and collection.widens(name, new):
            self._plan.widened.append((sides.stored.machine, collection.item(name)))
