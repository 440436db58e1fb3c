"""The vault's present state as today's policy would send it: for a purge, and for a move to another address."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ccsync.claude import fields
from ccsync.claude.folder import TRANSCRIPT
from ccsync.kinds.context import Context
from ccsync.kinds.memory.facts import without_local_facts
from ccsync.kinds.memory.folders import split
from ccsync.kinds.plan import Item
from ccsync.kinds.sessions import stored
from ccsync.kinds.sessions.ignoring import Ignoring
from ccsync.kinds.sessions.stored import Part, StoredLog, StoredSession
from ccsync.kinds.sessions.translator import is_json
from ccsync.kinds.setup.planner import Setup
from ccsync.kinds.values.collection import UNSYNCED, Collection
from ccsync.privacy.policy import Outbox
from ccsync.rules import names, paths, scopes
from ccsync.rules.spellings import Spelling
from ccsync.support import files
from ccsync.support.text import Text
from ccsync.vault.segments import Segment
from ccsync.vault.store import Store


class Rewriter:
    """With `private`, the vault has never left this machine, so what is ignored here is left out too."""

    def __init__(self, context: Context, target: Store, *, private: bool = False) -> None:
        context.policy.require_masks()
        self._context, self._vault, self._private = context, context.vault, private
        self.draft = Outbox(target, context.policy)
        self.masked = self.withheld = 0

    def rewrite(self, progress: Callable[[Text], None]) -> None:
        sessions, ignoring = stored.all_ids(self._vault), Ignoring(self._context, {})
        for number, name in enumerate(sessions, 1):
            progress(Text("Packing {number} of {total}", number=number, total=len(sessions)))
            with self._context.plan.isolating(Item("session", name)), self.draft.all_or_nothing():
                session = StoredSession(self._vault, name)
                if self._private and (
                    ignoring.covers(name, session.summary.first_uuid)
                    or self._is_ignored(session.summary.project, session.summary.folder)
                ):
                    self.draft.remove(session.path)
                else:
                    self._session(session)
        edits = self._without_private_values()
        for folder in ("tools", "memory", "machines", "projects", "project-map"):
            for name, entry in self._vault.walk(folder):
                path = f"{folder}/{name}"
                with self._context.plan.isolating(Item("file", path)):
                    data = self._vault.content(path, entry)
                    if (new := edits.get(path, data)) is None or self._is_of_ignored_project(path):
                        self.draft.remove(path)
                    elif b"\0" not in new and (new := self._mask(new, in_json=name.endswith(".json"))) != data:
                        self.draft.put_masked(path, new, entry.mode)

    def _is_ignored(self, key: str, folder: str = "") -> bool:
        projects = self._context.projects
        return names.is_key(key) and not projects.allows(key, paths.join(projects.os, projects.root(key), folder))

    def _is_of_ignored_project(self, path: str) -> bool:
        """This machine's map is sent again, without them."""
        folder, name = path.split("/")[:2]
        if folder in ("memory", "projects"):
            return self._private and self._is_ignored(*split(name.removesuffix(".json")))
        return self._private and path == f"project-map/{self._context.machine.id}.json"

    def _without_private_values(self) -> dict[str, bytes | None]:
        edits: dict[str, bytes | None] = {}
        with self._context.plan.isolating(Item("tools", "")):
            for collection in Setup(self._context).collections:
                held = filter(collection.in_vault.has, collection.in_vault.names())
                private = [name for name in held if self._is_private(collection, name)]
                edits.update(collection.in_vault.without(private))
        for space in self._vault.list("memory"):
            with self._context.plan.isolating(Item("memory", space)):
                edits.update(without_local_facts(self._vault, space))
        return edits

    def _is_private(self, collection: Collection, name: str) -> bool:
        return scopes.LOCAL in collection.scope(name) or (self._private and collection.reach(name) == UNSYNCED)

    def _mask(self, data: bytes, *, in_json: bool) -> bytes:
        untouched = fields.binary_spans(data, fields.sealed_spans(data)) if in_json else ()
        data, count = self._context.masker.mask(data, in_json=in_json, untouched=untouched)
        self.masked += count
        return data

    def _session(self, session: StoredSession) -> None:
        summary, before = session.summary, session.summary.encode()
        summary.mask(self._context.masker)
        for name in (TRANSCRIPT, *session.side_names()):
            if name in session.files:
                self._file(session, name)
            else:
                self._log(session.log(name))
        if summary.encode() != before:
            self.draft.put_masked(f"{session.path}/{stored.SUMMARY}", files.encode_json(summary.encode()))

    def _file(self, session: StoredSession, name: str) -> None:
        for number, chunk in enumerate(session.chunks(name)):
            body = self._mask(chunk.body, in_json=chunk.legend is not None and is_json(name))
            if body != chunk.body and chunk.legend is None:
                self.withheld += 1
                session.summary.withheld = [*session.summary.withheld, name]
                for each in range(len(session.files[name])):
                    self.draft.remove(stored.chunk_path(session.id, name, each))
                return
            if body != chunk.body:
                self.draft.put_masked(stored.chunk_path(session.id, name, number), chunk._replace(body=body).encode())

    def _log(self, log: StoredLog) -> None:
        for parts, segment in _merged(log):
            body = self._mask(segment.body, in_json=True)
            if len(parts) > 1 or body != segment.body:
                for part in parts:
                    self.draft.remove(f"{log.path}/{stored.part_name(part.first, part.last)}")
                name = stored.part_name(parts[0].first, parts[-1].last)
                self.draft.put_masked(f"{log.path}/{name}", segment._replace(body=body).encode())


def _merged(log: StoredLog) -> Iterator[tuple[list[Part], Segment]]:
    """Neighbours become one segment where one header is true of both."""
    parts: list[Part] = []
    run: list[Segment] = []
    legend: dict[str, Spelling] = {}
    size = 0
    for part in log.parts_after(0):
        segment = log.read(part)
        own = segment.legend or {}
        agrees = run and segment[:3] == run[0][:3] and all(legend.get(token, own[token]) == own[token] for token in own)
        if run and (not agrees or size + len(segment.body) > files.BLOCK):
            yield parts, run[0]._replace(legend=legend, body=b"".join(each.body for each in run))
            parts, run, legend, size = [], [], {}, 0
        parts.append(part)
        run.append(segment)
        legend, size = {**legend, **own}, size + len(segment.body)
    if run:
        yield parts, run[0]._replace(legend=legend, body=b"".join(each.body for each in run))
