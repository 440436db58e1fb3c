"""The vault's present state as today's policy would send it: for a purge, and for a move to another address."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import AnyStr

from ccsync.claude import fields, records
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

    @cached_property
    def new_keys(self) -> dict[str, str]:
        """A key is made of its folder's name, so it may hold a secret too. It can take no mask, and is replaced."""
        projects, mask, found = self.context.projects, self.context.masker.mask_text, dict[str, str]()
        for key, record in sorted(projects.stored.items()):
            name = records.text(record, "name")
            masked = next(
                (mask(each) for each in (name, key) if names.key_from(each) in key and mask(each) != each), ""
            )
            found.update(
                {key: names.unique_key(names.key_from(masked), {*projects.taken, *found.values()})} if masked else {}
            )
        return found

    def with_new_keys(self, text: AnyStr) -> AnyStr:
        """In tokens, and where a JSON string begins with one."""
        for old, new in self.new_keys.items():
            pattern = rf"""(?:(?<=P:)|(?<=SLUG:)|(?<=")){re.escape(old)}(?=[}}#":/]|$)"""
            text = re.sub(pattern, new, text) if isinstance(text, str) else re.sub(pattern.encode(), new.encode(), text)
        return text

    def rename_paths(self) -> None:
        """Last, so that what the kinds have rewritten moves too."""
        vault, changes = self.context.vault, self.outbox.changes
        for old, new in self.new_keys.items():
            pattern = re.compile(
                rf"(^[\w-]+/|^sessions/[^/]+/[^/]+/(?:project|passed)=){re.escape(old)}(?=$|[/@]|\.json$)"
            )
            tops = ("projects", "project-files", "memory", "work", "sessions")
            present = {path: entry for top in tops for path, entry in vault.walk(top, f"{top}/")}
            for path, entry in {**present, **changes}.items():
                folders = (path[: slash.start()] for slash in re.finditer("/", path))
                if entry and pattern.match(path) and all(changes.get(each, True) for each in folders):
                    changes[path], changes[pattern.sub(rf"\g<1>{new}", path)] = None, entry

    def mask(self, data: bytes, *, in_json: bool) -> bytes:
        data = self.with_new_keys(data)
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
