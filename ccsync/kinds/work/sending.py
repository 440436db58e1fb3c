"""Putting one checkout's snapshot into a commit."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from ccsync.kinds.context import Context
from ccsync.kinds.plan import Published, Send
from ccsync.kinds.work.commits import Unpushed
from ccsync.kinds.work.reading import State, Status
from ccsync.kinds.work.record import Record, name_for
from ccsync.kinds.work.repo import GitObject, Repo, listing
from ccsync.kinds.work.snapshot import MANIFEST, ROOT, Manifest, Reason, StoredWork, explained
from ccsync.privacy.policy import Outbox
from ccsync.rules import names, paths, remotes
from ccsync.support import files
from ccsync.support.notices import NEWS
from ccsync.support.patterns import lazy
from ccsync.support.text import Text
from ccsync.vault.store import Snapshot

_ENV_FILE = lazy(r"(.*/)?\.env(\.[\w.-]+|rc)?")
_SESSIONS_KEPT = 30
ALL_WORK = "*"


class Sender:
    """`turns` are the sessions that have new turns there."""

    def __init__(self, context: Context, record: Record, key: str, turns: Sequence[str]) -> None:
        self._context, self._record, self._turns = context, record, turns
        self.stored = StoredWork(context.vault, f"{ROOT}/{key}/{context.machine.id}/{name_for(record.root)}")
        self._objects: dict[str, GitObject] = {}
        self._wanted: set[str] = set()
        self._signature = ""

    def plan(self) -> None:
        context, record = self._context, self._record
        with Repo.opened(context.machine, record.root) as repo:
            status = Status(repo)
            unpushed = Unpushed(repo, status)
            for session in self._turns:
                if record.sessions.get(session) != status.branch:
                    record.sessions.pop(session, None)
                    record.sessions[session] = status.branch
            record.sessions = dict(list(record.sessions.items())[-_SESSIONS_KEPT:])
            limits = sorted(each for each in context.machine.config.values.items() if each[0].startswith("work"))
            rules = [context.privacy.project_rules(), context.privacy.patterns, context.machine.config["masking"]]
            self._signature = ascii([status.signature(repo), unpushed.bases, repo.checkout.remotes, limits, rules])
            if self._signed(context.vault) == record.signature:
                return
            manifest = self._manifest(repo, status, unpushed)
        encoded = files.encode_json(manifest._asdict(), None)
        if context.vault.hint(f"{self.stored.path}/{MANIFEST}") != json.loads(encoded):
            record.signature = ""
            write = partial(self._write, manifest, encoded)
            context.plan.sends.append(Send(self.stored.item, manifest.summary(), write))
        elif not context.policy.faults:
            self._settle(manifest, context.vault)

    def _signed(self, vault: Snapshot) -> str:
        record = self._record
        remembered = [record.sessions, record.seen, record.tainted, record.waiting, vault.entry(self.stored.path)]
        return names.digest([self._signature, ascii(remembered)])

    def _manifest(self, repo: Repo, status: Status, unpushed: Unpushed) -> Manifest:
        context, record, found = self._context, self._record, repo.checkout
        state = State(context, repo, record, status)
        if not (state.changes or state.own or unpushed.commits):
            record.tainted = False
        held = self._held(state)
        if not held:
            unpushed.read(context, state, self.stored)
            held = unpushed.held
        if record.seen.get(record.line, (0, state.digest))[1] != state.digest:
            record.installs = []
        state.remember_in(record)
        if Reason.WAS_IGNORED in held.values():
            record.waiting = sorted(state.was_ignored)
        if not held:
            self._objects, self._wanted = {**state.objects, **unpushed.objects}, {*state.oids(), *unpushed.oids}
        remote = remotes.without_password(repo.remote_url())
        inside = paths.relative(context.machine.os, found.main_root, found.root)
        manifest = Manifest(
            state.branch,
            state.head,
            unpushed.bases,
            len(unpushed.commits),
            state.changes,
            self._named({name: reason for name, reason in state.stays.items() if not state.is_private(name)}),
            self._named(held),
            self._public(state, state.left),
            self._public(state, filter(_ENV_FILE.fullmatch, status.ignored))[:20],
            record.sessions,
            record.line,
            record.seen,
            "".join(self._public(state, [remote])),
            "".join(self._public(state, [inside or ""])),
            self._public(state, record.lacking),
        )
        if not held:
            return manifest
        sessions, nothing = dict.fromkeys(record.sessions, ""), {record.line: (0, "")}
        empty = manifest._replace(branch="", head="", bases=[], commits=0, changes={}, stays={}, ignored=[], lacking=[])
        return empty._replace(sessions=sessions, seen=nothing)

    def _held(self, state: State) -> dict[str, Reason]:
        if self._record.tainted:
            return {ALL_WORK: Reason.PRIVATE}
        if not all(self._public(state, [branch]) for branch in (state.branch, *self._record.sessions.values())):
            return {"HEAD": Reason.SECRET}
        return {"HEAD": Reason.BUSY} if state.status.is_busy else {}

    def _public(self, state: State, texts: Iterable[str]) -> list[str]:
        holds_secret = self._context.policy.holds_secret
        return [each for each in texts if not holds_secret(listing([each], "")) and not state.is_private(each)]

    def _named(self, reasons: Mapping[str, Reason]) -> dict[str, str]:
        return {self._context.masker.mask_text(name): reason.value for name, reason in reasons.items()}

    def _write(self, manifest: Manifest, encoded: bytes, outbox: Outbox) -> Published:
        """An object that the vault has costs nothing again."""
        there = self.stored.paths()
        for oid in there.keys() - self._wanted:
            outbox.remove(there[oid])
        for oid in sorted(self._wanted - there.keys()):
            outbox.put_masked(f"{self.stored.path}/{self._objects[oid].type}/{oid}", self._objects[oid].data)
        outbox.put_masked(f"{self.stored.path}/{MANIFEST}", encoded)

        def published(vault: Snapshot) -> None:
            self._settle(manifest, vault)
            self._record.save()

        return published

    def _settle(self, manifest: Manifest, vault: Snapshot) -> None:
        record, stays = self._record, {**manifest.stays, **manifest.held}
        if stays and stays != record.stays:
            self._context.plan.tell(NEWS, self.stored.item, what_stays(record.root, stays))
        record.stays, record.signature = stays, self._signed(vault)


def what_stays(root: str, stays: Mapping[str, str]) -> Text:
    text = Text("Of the work in {path}, this stays on this machine: {names}.", path=root, names=explained(stays))
    if {Reason.WAS_IGNORED.value, Reason.PRIVATE.value}.isdisjoint(stays.values()):
        return text
    return Text("{text} To send it, run `ccsync work allow` there.", text=text)
