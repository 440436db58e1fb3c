"""The vault's present state as today's policy would send it: for a purge, and for a move to another address."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from ccsync.claude import fields
from ccsync.kinds.context import Context
from ccsync.privacy.policy import Outbox
from ccsync.rules import names, paths
from ccsync.support.notices import Item
from ccsync.support.text import Text
from ccsync.vault.store import Store


class Rewriter:
    """If the vault has `never_left` this machine, what is ignored here is left out too."""

    def __init__(self, context: Context, target: Store, progress: Callable[[Text], None], *, never_left: bool) -> None:
        context.policy.require_masks()
        self.context, self.progress, self.never_left = context, progress, never_left
        self.outbox = Outbox(target, context.policy)
        self.masked = self.withheld = 0

    def leaves_out(self, key: str, folder: str = "") -> bool:
        projects = self.context.projects
        is_judged = self.never_left and names.is_key(key)
        return is_judged and not projects.allows(key, paths.join(projects.os, projects.root(key), folder))

    def mask(self, data: bytes, *, in_json: bool) -> bytes:
        untouched = fields.binary_spans(data, fields.sealed_spans(data)) if in_json else ()
        data, count = self.context.masker.mask(data, in_json=in_json, untouched=untouched)
        self.masked += count
        return data

    def remask_files(self, folders: Iterable[str], edits: Mapping[str, bytes | None] | None = None) -> None:
        """`edits` come first. They give a file new content, or none."""
        vault = self.context.vault
        for path, entry in ((f"{folder}/{name}", entry) for folder in folders for name, entry in vault.walk(folder)):
            with self.context.plan.isolating(Item("file", path)):
                data = vault.content(path, entry)
                if (new := (edits or {}).get(path, data)) is None:
                    self.outbox.remove(path)
                elif b"\0" not in new and (new := self.mask(new, in_json=path.endswith(".json"))) != data:
                    self.outbox.put_masked(path, new, entry.mode)
