"""The classic vault's sessions, as local transcripts that an ordinary sync then sends."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import partial

from ccsync.classic.naming import Naming
from ccsync.classic.old_vault import OldVault
from ccsync.classic.strands import Strand, Tree
from ccsync.claude import fields, records, slugs
from ccsync.claude.folder import TRANSCRIPT
from ccsync.claude.transcript import Transcript
from ccsync.kinds.context import Context
from ccsync.kinds.plan import Receive
from ccsync.kinds.sessions import gap, stored
from ccsync.kinds.sessions.forgetting import Forgetting
from ccsync.kinds.sessions.ignoring import Ignoring
from ccsync.kinds.sessions.inventory import Inventory
from ccsync.kinds.sessions.pair import KIND
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.kinds.sessions.summary import Summary
from ccsync.rules import paths
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.notices import NEWS, PROBLEM, Item
from ccsync.support.text import Text, listed


class OldSessions:
    def __init__(self, context: Context, old: OldVault, naming: Naming) -> None:
        self._context, self._old, self._naming = context, old, naming
        self._machine, self._plan = context.machine, context.plan
        self._inventory = Inventory(self._machine, self._plan)
        self._copies = self._inventory.copies
        self._forgetting, self._ignoring = Forgetting(context, self._copies), Ignoring(context, self._copies)
        self._empty: list[str] = []
        self._rewound: list[str] = []

    def plan(self) -> None:
        ignored = []
        # A session in a folder that could not be read must not arrive a second time.
        if self._inventory.is_complete:
            for session, by_key in self._old.sessions.items():
                with self._plan.isolating(Item(KIND, session)):
                    if self._is_gone(session):
                        continue
                    if self._ignoring.covers(session) or not by_key.keys() <= self._naming.keys.keys():
                        ignored.append(session)
                    else:
                        self._plan_session(session, by_key)
        for found, text in (
            (ignored, Text("Ignored here, so not carried: {names}.", names=listed(ignored))),
            (self._empty, Text("Without a turn, so not carried: {names}.", names=listed(self._empty))),
            (self._rewound, Text("A retyped prompt was taken for a rewind in: {names}.", names=listed(self._rewound))),
        ):
            if found:
                self._plan.tell(NEWS, Item(KIND, ""), text)
        self._tell_of_held()

    def _tell_of_held(self) -> None:
        for machine, record in self._old.per_machine("held").items():
            held = record.get("sessions")
            if isinstance(held, dict):
                for session in held:
                    here = session in self._copies and self._naming.ids.get(machine) == self._machine.id
                    joined = self._context.vault.json(f"machines/{self._naming.ids.get(machine)}.json") or {}
                    if not here and not joined.get("ccsync_version"):
                        text = Text("It was too large for the old vault. Set ccsync up on {machine}.", machine=machine)
                        self._plan.tell(PROBLEM, Item(KIND, session), text)

    def _is_gone(self, session: str) -> bool:
        return self._forgetting.covers(session) or bool(self._context.vault.entry(stored.dropped_path(session)))

    def _local(self, session: str) -> Transcript | None:
        largest = max(self._copies.get(session, ()), key=lambda copy: copy.stamp, default=None)
        return largest and self._machine.claude.transcript(largest)

    def _stored_parents(self, session: str) -> dict[str, str]:
        log = StoredSession(self._context.vault, session).log()
        found = (record for part in log.parts_after(0) for _, record in gap.parsed(log.read(part)))
        return {records.uuid(record): records.parent(record) for record in found}

    def _plan_session(self, session: str, by_key: dict[str, str]) -> None:
        projects, local = self._context.projects, self._local(session)
        old = sorted((Transcript(path, files.stamp(path)) for path in by_key.values()), key=lambda log: -log.size)
        tree = Tree([local, *old] if local else old)
        if damaged := sum(len(log.junk) for log in old):
            text = Text("{count} {count:line is|lines are} damaged in the old vault, and left out.", count=damaged)
            self._plan.tell(NEWS, Item(KIND, session), text)
        if not tree.turns:
            self._empty.append(session)
            return
        summary = StoredSession(self._context.vault, session).summary
        if summary.project:
            directory = paths.join(projects.os, projects.root(summary.project), summary.folder)
        else:
            unbound = {key: not projects.checkouts(self._naming.keys[key]) for key in by_key}
            directory = self._naming.root(min(by_key, key=lambda key: (unbound[key], -files.stamp(by_key[key])[0])))
        strands, rewinds = tree.strands(session, self._head(session, tree, summary, is_local=bool(local)))
        self._rewound += [session] if rewinds else []
        for strand in strands:
            if not self._is_gone(strand.session):
                self._plan_strand(tree, strand, strands, directory)

    def _head(self, session: str, tree: Tree, summary: Summary, *, is_local: bool) -> str:
        """The id stays with the side that has it here, or else in the new vault."""
        first = [turn for turn in tree.turns if not tree.nodes[turn].source]
        if (is_local and first) or not summary.head:
            return tree.end_of((first or tree.turns)[-1])
        if summary.head in tree.nodes:
            return tree.end_of(summary.head)
        parents, uuid = self._stored_parents(session), summary.head
        while uuid not in tree.nodes and uuid in parents:
            uuid = parents.pop(uuid)
        return tree.turn_at(uuid) or tree.end_of(tree.turns[-1])

    def _plan_strand(self, tree: Tree, strand: Strand, strands: list[Strand], directory: str) -> None:
        session, local = strand.session, self._local(strand.session)
        wanted = tree.members(strand, strands)
        held = local.uuids() if local else set(self._stored_parents(session))
        if any(tree.nodes[uuid].is_turn for uuid in strand.chain - held):
            what = Text("new turns") if held else Text("new session")
            if strand is not strands[0] and not held:
                what = Text("a hidden branch of {id}", id=strands[0].session)
        elif local and strand is strands[0] and strands[1:] and tree.turn_at(tree.pointer) != strand.head:
            what = Text("resumes at its newest turn")
        else:
            return
        write = partial(self._write, tree, strand, wanted - held if local else wanted, strands[0].session, directory)
        self._plan.receives.append(Receive(Item(KIND, session), what, write))

    def _write(self, tree: Tree, strand: Strand, wanted: set[str], origin: str, directory: str) -> None:
        machine, session, local = self._machine, strand.session, self._local(strand.session)
        if session in machine.open_sessions():
            raise ItemFailure(Text("It is open, and lacks turns of the old vault. Close it, then import again."))
        modified = min(tree.nodes[strand.head].time or machine.now(), machine.now())
        lines = self._lines(tree, strand, wanted, origin, None if local else directory)
        if local:
            if local.size and local.read(local.size - 1, local.size) != b"\n":
                lines = itertools.chain([b"\n"], lines)
            files.append(local.path, lines, expect=local.stamp, modified=max(modified, local.stamp[1] / 1e9))
            return
        beside = self._copies.get(origin)
        slug = beside[0].slug if beside else slugs.of(directory)
        files.write(machine.claude.path(slug, session, TRANSCRIPT), lines, expect=files.ABSENT, modified=modified)
        if paths.parent(machine.os, directory) == paths.parent(machine.os, self._context.projects.stand_in("key")):
            files.make_folder(machine.on_disk(directory))

    def _lines(self, tree: Tree, strand: Strand, wanted: set[str], origin: str, new_in: str | None) -> Iterator[bytes]:
        session, is_local, summary, launched_in = strand.session, origin in self._copies, Summary({}), ""
        for source, line, record in tree.lines(wanted, from_top=bool(new_in)):
            data = line if is_local and not source else self._naming.render(line)
            launched_in = launched_in or records.text(records.parse(data) or {}, "cwd")
            summary.note(record, "")
            if title := records.custom_title(record):
                summary.rename(title)
            yield fields.with_session_id(data, origin, session)
        if new_in and not is_local and not paths.same(self._machine.os, launched_in, new_in):
            yield records.relocation_line(session, new_in)
        if new_in and session != origin:
            yield self._naming.render(records.title_line(session, f"{summary.title[:120]} (other branch)".lstrip()))
        yield records.pointer_line(session, strand.head)
