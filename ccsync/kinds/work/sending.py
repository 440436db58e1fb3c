"""Putting one checkout's snapshot into a commit."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from ccsync.kinds.context import Context
from ccsync.kinds.plan import Published, Send
from ccsync.kinds.work import growth, reading, untracked
from ccsync.kinds.work.commits import Unpushed
from ccsync.kinds.work.reading import Reading
from ccsync.kinds.work.record import UNREAD_BRANCH, Record
from ccsync.kinds.work.repo import GitObject, Repo, listing
from ccsync.kinds.work.snapshot import (
    MANIFEST,
    ROOT,
    TURNS,
    Manifest,
    Reason,
    StoredWork,
    all_stored,
    explained,
    oids_in,
)
from ccsync.kinds.work.status import Status
from ccsync.privacy.policy import Outbox
from ccsync.rules import names, paths, remotes
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.notices import NEWS
from ccsync.support.patterns import lazy
from ccsync.support.text import Text, listed
from ccsync.vault.store import Snapshot

_ENV_FILE = lazy(r"(.*/)?\.env(\.[\w.-]+|rc)?")
_SESSIONS_LISTED = 30
"""The manifest is written again with each change, so it lists only the latest. Each of them has a turn file too."""
ALL_WORK = "*"
_NEW_REASONS = (Reason.KIND, Reason.CREDENTIAL, Reason.PRIVATE, Reason.ROUTING)
_RELEASED_BY_NAME = {each.value for each in (Reason.KIND, Reason.CREDENTIAL, Reason.MASK, Reason.ROUTING)}


class Sender:
    """The snapshot and the turn files that name it go in one commit, or neither does."""

    def __init__(self, context: Context, record: Record, key: str) -> None:
        self._context, self._record, self._key = context, record, key
        self._objects: dict[str, GitObject] = {}
        self._wanted: set[str] = set()
        self._signature, self._rules = "", names.digest([ascii(context.privacy.project_rules())])
        self._refiltered: dict[str, Manifest] = {}
        self._masks = ""
        self._no_longer: list[str] = []
        """What release 1.1.0 sent, and stays from now on."""

    @property
    def stored(self) -> StoredWork:
        """Its name changes when the reading finds a fresh clone."""
        return StoredWork(self._context.vault, f"{ROOT}/{self._key}/{self._context.machine.id}/{self._record.name}")

    def plan(self) -> None:
        context, record = self._context, self._record
        with Repo.opened(context.machine, record.root) as repo:
            status = Status(repo, record.allowed)
            unpushed = Unpushed(repo, status)
            record.sessions.update({each: status.branch for each, on in record.sessions.items() if on == UNREAD_BRANCH})
            limits = sorted(each for each in context.machine.config.values.items() if each[0].startswith("work"))
            rules = [self._rules, context.privacy.patterns, context.privacy.harmless, context.machine.config["masking"]]
            waiting = untracked.summed_up(status.waiting, {*record.present, *record.stays})
            facts = [repo.identity, status.signature(), waiting, status.ignored, status.is_pushed, unpushed.bases]
            self._signature = ascii([facts, context.projects.remotes_of(repo.checkout), limits, rules])
            if self._signed(context.vault) == record.signature and Reason.UNREADABLE.value not in record.stays.values():
                self._plan_turn_files()
                return
            manifest = self._manifest(repo, status, unpushed)
        encoded = files.encode_json(manifest._asdict(), None)
        if context.vault.hint(f"{self.stored.path}/{MANIFEST}") != json.loads(encoded):
            record.signature = ""
            write = partial(self._write, manifest, encoded)
            parts = [
                record.root,
                *manifest.changes,
                *([what_stays(record.root, manifest.stays)] if manifest.stays else ()),
            ]
            context.plan.sends.append(Send(self.stored.item, manifest.summary(), write, parts=parts))
        elif not context.policy.faults:
            record.judged = self._masks
            self._note_stays(manifest)
            self._plan_turn_files()

    def _turn_files_due(self, manifest: Callable[[], Manifest]) -> dict[str, Manifest | None]:
        """By path, those to write and to remove. After a rollback or a withdrawal, any may be missing."""
        record, stored, due = self._record, self.stored, dict[str, "Manifest | None"](self._refiltered)
        is_as_sent = ascii(stored.vault.entry(stored.path)) == record.sent
        for session in record.turns.keys() & (record.unsent_turns if is_as_sent else record.turns):
            if not stored.vault.entry(path := stored.turn_file(session, record.turns[session])):
                due.update(dict.fromkeys(stored.turn_files(session)))
                due[path] = manifest()._replace(sessions={session: "" if manifest().held else record.sessions[session]})
        return due

    def _without_private_names(self, found: Reading) -> dict[str, Manifest]:
        """The turn files that name something in a folder that has been ignored since."""
        stored, changed = self.stored, {}
        for path in (f"{stored.path}/{TURNS}/{name}" for name, _ in stored.vault.walk(f"{stored.path}/{TURNS}")):
            with contextlib.suppress(ItemFailure):
                old = stored.read(path)
                new = old._replace(
                    changes={name: each for name, each in old.changes.items() if not found.is_private(name)},
                    stays={name: why for name, why in old.stays.items() if not found.is_private(name)},
                    ignored=self._public(found, old.ignored),
                    needs=self._public(found, old.needs),
                    lacking=self._public(found, old.lacking),
                    missed={name: old.missed[name] for name in self._public(found, old.missed)},
                    waived={name: old.waived[name] for name in self._public(found, old.waived)},
                    allowed=self._public(found, old.allowed),
                    owner_only=self._public(found, old.owner_only),
                )
                changed.update({path: new} if new != old else {})
        return changed

    def _plan_turn_files(self) -> None:
        """The vault's snapshot is still true, and only has to say that it is also that of the new turns."""
        stored = self.stored
        if due := self._turn_files_due(lambda: stored.manifest):
            write = partial(self._write_turn_files, due)
            self._context.plan.sends.append(Send(stored.item, stored.manifest.summary(), write, is_told=False))
        else:
            self._note_sent(stored.vault)

    def _write_turn_files(self, due: Mapping[str, Manifest | None], outbox: Outbox) -> Published:
        for path, manifest in due.items():
            outbox.put_masked(path, files.encode_json(manifest._asdict(), None)) if manifest else outbox.remove(path)

        def published(vault: Snapshot) -> None:
            self._note_sent(vault)
            self._record.save()

        return published

    def _note_sent(self, vault: Snapshot) -> None:
        record = self._record
        record.unsent_turns, record.sent, record.rules = [], ascii(vault.entry(self.stored.path)), self._rules
        record.signature = self._signed(vault)

    def _signed(self, vault: Snapshot) -> str:
        record = self._record
        allowed = sorted(name for name, by in record.allowed.items() if by == untracked.BY_USER), record.waived
        remembered = [
            record.sessions,
            record.seen,
            record.tainted,
            record.waiting,
            allowed,
            vault.entry(self.stored.path),
        ]
        return names.digest([self._signature, ascii(remembered)])

    def _manifest(self, repo: Repo, status: Status, unpushed: Unpushed) -> Manifest:
        context, record = self._context, self._record
        self._masks = names.digest([context.masker.rules()])
        found = reading.read(context, repo, record, status, self.stored.paths() if record.judged == self._masks else ())
        stays = untracked.summed_up(found.stays, {*record.present, *record.stays})
        if not record.judged:
            self._no_longer = sorted(name for name in record.present if found.stays.get(name) in _NEW_REASONS)
        if not record.seen:
            self._take_up_past(found)
        if record.rules != self._rules:
            self._refiltered = self._without_private_names(found)
        if not (found.changes or found.own or unpushed.commits):
            record.tainted = False
        held = self._held(found)
        if not held:
            unpushed.read(context, found, self.stored)
            held = unpushed.held
        if record.seen.get(record.line, (0, found.digest))[1] != found.digest:
            record.installs = []
        found.remember()
        if Reason.WAS_IGNORED in held.values():
            record.waiting = sorted(found.was_ignored)
        if not held:
            self._objects, self._wanted = (
                {**found.objects, **unpushed.objects},
                {*oids_in(found.changes), *unpushed.oids},
            )
        remote = remotes.without_password(repo.remote_url())
        inside = paths.relative(context.machine.os, repo.checkout.main_root, repo.checkout.root)
        sessions = dict(list(record.sessions.items())[-_SESSIONS_LISTED:])
        missed = {**record.withheld, **record.missed}
        manifest = Manifest(
            found.branch,
            found.head,
            unpushed.bases,
            len(unpushed.commits),
            found.changes,
            self._named({name: reason for name, reason in stays.items() if not found.is_private(name)}),
            self._named(held),
            self._public(found, found.left),
            self._public(found, filter(_ENV_FILE.fullmatch, status.ignored))[:20],
            sessions,
            record.line,
            record.seen,
            "".join(self._public(found, [remote])),
            "".join(self._public(found, [inside or ""])),
            self._public(found, record.lacking),
            sorted(filter(found.is_allowed, {*found.changes, *unpushed.paths})),
            record.owner_only,
            {name: each for name, each in record.waived.items() if name in found.changes or name in unpushed.paths},
            {name: missed[name] for name in self._public(found, missed)},
        )
        if not held:
            return manifest
        empty = manifest._replace(branch="", head="", bases=[], commits=0, changes={}, stays={}, ignored=[], lacking=[])
        return empty._replace(
            sessions=dict.fromkeys(sessions, ""),
            seen={record.line: (0, "")},
            allowed=[],
            owner_only=[],
            missed={},
            waived={},
        )

    def _take_up_past(self, found: Reading) -> None:
        """After this machine's state was lost, its checkout may still be just what its last snapshot shows."""
        for own in all_stored(self._context.vault):
            with contextlib.suppress(ItemFailure):
                is_own = (own.key, own.machine) == (self._key, self._context.machine.id)
                if is_own and not own.manifest.is_empty and own.manifest.digest == found.digest:
                    self._record.note_growth_from(own.manifest.seen)

    def _held(self, found: Reading) -> dict[str, Reason]:
        if self._record.tainted:
            return {ALL_WORK: Reason.PRIVATE}
        if not all(self._public(found, [branch]) for branch in {found.branch, *self._record.sessions.values()}):
            return {"HEAD": Reason.SECRET}
        return {"HEAD": Reason.BUSY} if found.status.is_busy else {}

    def _public(self, found: Reading, texts: Iterable[str]) -> list[str]:
        holds_secret = self._context.policy.holds_secret
        return [each for each in texts if not holds_secret(listing([each], "")) and not found.is_private(each)]

    def _named(self, reasons: Mapping[str, Reason]) -> dict[str, str]:
        return {self._context.masker.mask_text(name): reason.value for name, reason in reasons.items()}

    def _write(self, manifest: Manifest, encoded: bytes, outbox: Outbox) -> Published:
        """An object that the vault has costs nothing again."""
        there = self.stored.paths()
        for oid in there.keys() - self._wanted:
            outbox.remove(there[oid])
        new = {oid: self._objects[oid] for oid in sorted(self._wanted - there.keys())}
        for oid, each in new.items():
            outbox.put_masked(f"{self.stored.path}/{each.type}/{oid}", each.data)
        outbox.put_masked(f"{self.stored.path}/{MANIFEST}", encoded)
        turns_published = self._write_turn_files(self._turn_files_due(lambda: manifest), outbox)

        def published(vault: Snapshot) -> None:
            self._record.judged = self._masks
            self._note_stays(manifest)
            for text in filter(None, (growth.note(self._record, manifest.changes, new), self._sent_earlier())):
                self._context.plan.tell(NEWS, self.stored.item, text)
            turns_published(vault)

        return published

    def _sent_earlier(self) -> Text | None:
        text = Text(
            "An earlier version of ccsync sent {names} from {path}, which would no longer go. "
            "Run `ccsync purge` to remove that from the vault's history.",
            names=listed(self._no_longer, 30),
            path=self._record.root,
        )
        return text if self._no_longer else None

    def _note_stays(self, manifest: Manifest) -> None:
        record, stays = self._record, {**manifest.stays, **manifest.held}
        if stays and stays != record.stays:
            self._context.plan.tell(NEWS, self.stored.item, what_stays(record.root, stays))
        record.stays = stays


def what_stays(root: str, stays: Mapping[str, str]) -> Text:
    text = Text("Of the work in {path}, this stays on this machine: {names}.", path=root, names=explained(stays))
    if not _RELEASED_BY_NAME.isdisjoint(stays.values()):
        text = Text("{text} To send one that holds no secret as it is, run `ccsync work allow PATH`.", text=text)
    if Reason.SECRET.value in stays.values():
        text = Text("{text} If what was found is no secret, run `ccsync mask allow VALUE`.", text=text)
    if {Reason.WAS_IGNORED.value, Reason.PRIVATE.value}.isdisjoint(stays.values()):
        return text
    return Text("{text} To send it, run `ccsync work allow` there.", text=text)
