"""Putting one checkout's snapshot into a commit."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Mapping
from functools import cached_property, partial

from ccsync.kinds.context import Context
from ccsync.kinds.plan import Published, Send
from ccsync.kinds.work import branches, growth, parking, reading, untracked
from ccsync.kinds.work.branches import Branches
from ccsync.kinds.work.checkout_state import is_safe, oids_in
from ccsync.kinds.work.commits import Unpushed
from ccsync.kinds.work.git_status import Status
from ccsync.kinds.work.manifest import Manifest, versions
from ccsync.kinds.work.parcel import Parcel
from ccsync.kinds.work.parking import Parker
from ccsync.kinds.work.reading import Reading
from ccsync.kinds.work.reasons import ALL_WORK, Reason
from ccsync.kinds.work.record import UNREAD_BRANCH, Record
from ccsync.kinds.work.repo import Repo
from ccsync.kinds.work.snapshot import ROOT, TURNS, StoredWork, all_stored
from ccsync.kinds.work.staying import what_stays
from ccsync.kinds.work.tainting import PrivateCommits
from ccsync.local import profiles
from ccsync.privacy.policy import Outbox
from ccsync.rules import names, paths
from ccsync.support.errors import ItemFailure
from ccsync.support.notices import NEWS
from ccsync.support.patterns import lazy
from ccsync.support.text import Text, listed
from ccsync.vault.store import Snapshot

_ENV_FILE = lazy(r"(.*/)?\.env(\.[\w.-]+|rc)?")
_SESSIONS_LISTED = 30
"""The manifest is written again with each change, so it lists only the latest. Each of them has a turn file too."""
_BRANCHES_LISTED = 50
_NEW_REASONS = (Reason.KIND, Reason.CREDENTIAL, Reason.PRIVATE, Reason.ROUTING)


def _settle_branches_of_sessions(record: Record, repo: Repo, status: Status, refs: Branches) -> None:
    """A turn was on the checkout's branch, unless the client saw another, whose commits this one lacks.

    A session goes on with the checkout if its branch was deleted or renamed, or if a new one took its changes along.
    """
    moved_from = record.branch if _has_taken_changes_along(record, repo, status, refs) else None
    for session, branch in record.sessions.items():
        if branch.startswith(UNREAD_BRANCH):
            seen = refs.all.get(branch := branch.removeprefix(UNREAD_BRANCH))
            record.sessions[session] = branch if seen and not repo.descends(status.head, seen.tip) else status.branch
        elif session in record.turns and (branch == moved_from or branch not in refs.all) and not status.is_busy:
            record.sessions[session] = status.branch


def _has_taken_changes_along(record: Record, repo: Repo, status: Status, refs: Branches) -> bool:
    """As `git switch -c` does. If another session has begun on the new branch, that is the other session's."""
    old = refs.all.get(record.branch)
    is_new = status.branch not in ("", record.branch, *record.heads)
    has_session = any(branch.startswith(UNREAD_BRANCH) for branch in record.sessions.values())
    if not (old and is_new and record.present) or has_session or not repo.descends(status.head, old.tip):
        return False
    return not record.present.keys().isdisjoint({*status.tracked, *repo.differences(old.tip, status.head)})


class WorkSender:
    """The snapshot and the turn files that name it go in one commit, or neither does."""

    def __init__(self, context: Context, record: Record, key: str, all_records: Collection[Record]) -> None:
        self._context, self._record, self._key, self._all_records = context, record, key, all_records
        self._parked = record.parked
        self._signature, self._rules = "", names.digest([ascii(context.privacy.project_rules())])
        self._refiltered: dict[str, Manifest] = {}
        self._masks = ""
        self._no_longer: list[str] = []
        """What release 1.1.0 sent, and stays from now on."""

    @property
    def stored(self) -> StoredWork:
        """Its name changes when the reading finds a fresh clone."""
        return StoredWork(self._context.vault, f"{ROOT}/{self._key}/{self._context.machine.id}/{self._record.name}")

    @cached_property
    def _is_in_doubt(self) -> bool:
        """Whether its edits may be those of a profile whose conversations go elsewhere, or nowhere."""
        machine, record = self._context.machine, self._record
        apart = (each for each in profiles.others(machine) if each.settings.get("vault") != machine.config["vault"])
        is_shared = (profiles.has_worked_in(machine, each, record.root) for each in apart)
        return not record.is_shared_knowingly and any(is_shared)

    def plan(self) -> None:
        context, record = self._context, self._record
        with Repo.opened(context.machine, record.root) as repo:
            status, refs = Status(repo, record.allowed), Branches(repo)
            unpushed = Unpushed(repo, status.head, is_pushed=status.is_pushed)
            _settle_branches_of_sessions(record, repo, status, refs)
            self._private = PrivateCommits(repo, record, status.head, self._all_records)
            record.tainted |= self._private.are_under(status.head)
            left = parking.wanted(context, record, refs, status.branch)
            limits = sorted(each for each in context.machine.config.values.items() if each[0].startswith("work"))
            rules = [self._rules, context.privacy.patterns, context.privacy.harmless, context.machine.config["masking"]]
            waiting = untracked.summed_up(status.waiting, {*record.present, *record.stays})
            facts = [repo.identity, status.signature(), waiting, status.ignored, status.is_pushed, unpushed.bases]
            remotes, within = context.projects.remotes_of(repo.checkout), self._within(repo)
            self._signature = ascii(
                [facts, refs.all, refs.stash, left, len(self._private.marks), remotes, within, limits, rules]
            )
            if self._signed(context.vault) == record.signature and Reason.UNREADABLE.value not in record.stays.values():
                self._note_claim(self.stored.manifest)
                self._plan_turn_files()
                return
            found = self._read(repo, status)
            parcel = self._parcel(repo, found, unpushed, refs)
            parker = Parker(context, record, repo, found, refs, self.stored)
            parked = [] if self._held(found) else self._parcels_to_park(parker, parcel.manifest, left, refs, rules)
        manifest, kept = parcel.manifest, {self.stored.parked(branch).path for branch in left}
        self._note_claim(manifest)
        gone = [path for path in self.stored.all_parked() if path not in kept]
        if gone or not all(each.is_there() for each in (parcel, *parked)):
            record.signature = ""
            stays = self._stays(manifest.stays)
            parts = [record.root, *manifest.changes, *([what_stays(record.root, stays)] if stays else ())]
            write = partial(self._write, parcel, parked, gone)
            is_told = bool(parked or stays) or self._is_news(manifest)
            context.plan.sends.append(Send(self.stored.item, manifest.summary(), write, parts=parts, is_told=is_told))
        elif not context.policy.faults:
            record.judged = self._masks
            self._note_stays(manifest)
            self._plan_turn_files()

    def _is_news(self, manifest: Manifest) -> bool:
        """Not if it is what has just arrived, nor if the checkout has no unfinished work and had none."""
        line, *arrived = self._record.arrived or ("",)
        with contextlib.suppress(ItemFailure):
            sent = self.stored.manifest if self.stored.vault.entry(self.stored.path) else None
            has_sent_since = sent and sent.seen.get(line) == manifest.seen.get(line) and sent.digest != manifest.digest
            if arrived == [manifest.branch, manifest.digest] and not has_sent_since:
                return False
            return bool(manifest.held or (sent and not sent.is_empty) or not manifest.is_empty)
        return True

    def _parcels_to_park(
        self, parker: Parker, now: Manifest, left: Mapping[str, list[str]], refs: Branches, rules: object
    ) -> list[Parcel]:
        """One stays as it is if it would be made from the same as last time, or if it has gained a private commit."""
        record, stored = self._record, self.stored
        common = [refs.stash, len(self._private.marks), rules, self._masks, record.waived, record.waiting]
        self._parked = {branch: names.digest([ascii([refs.all[branch], left[branch], common])]) for branch in left}
        known = {branch for branch in left if record.parked.get(branch) == self._parked[branch]}
        due = (branch for branch in left if branch not in known or not stored.vault.entry(stored.parked(branch).path))
        return [
            parker.parcel(now, branch, left[branch])
            for branch in due
            if not self._private.are_under(refs.all[branch].tip)
        ]

    def _note_claim(self, manifest: Manifest) -> None:
        """An untracked file that no session has written may merely be lying about."""
        record = self._record
        if sessions := [each for each in record.unsent_turns if record.sessions.get(each) == manifest.branch]:
            changes, record.head_at_turn = manifest.changes.items(), manifest.head
            left = {name: each.present for name, each in changes if any(each[:2]) or name in record.allowed}
            record.note_claim(sessions, manifest.branch, left)

    def _turn_files_due(self, manifest: Callable[[], Manifest]) -> dict[str, Manifest | None]:
        """By path, those to write and to remove. After a rollback or a withdrawal, any may be missing."""
        record, stored, due = self._record, self.stored, dict[str, "Manifest | None"](self._refiltered)
        is_as_sent = ascii(stored.vault.entry(stored.path)) == record.sent
        for session in record.turns.keys() & (record.unsent_turns if is_as_sent else record.turns):
            if not stored.vault.entry(path := stored.turn_file(session, record.turns[session])):
                due.update(dict.fromkeys(stored.turn_files(session)))
                branch = "" if manifest().held else record.sessions[session]
                folder = (
                    self._context.masker.mask_text(record.launches[session]) if session in record.launches else None
                )
                due[path] = manifest()._replace(sessions={session: branch}, launched_in=folder, abandoned=[])
        return due

    def _without_private_names(self, found: Reading) -> dict[str, Manifest]:
        """The turn files that name something in a folder that has been ignored since."""
        stored, changed = self.stored, {}
        for path in (f"{stored.path}/{TURNS}/{name}" for name, _ in stored.vault.walk(f"{stored.path}/{TURNS}")):
            with contextlib.suppress(ItemFailure):
                old = stored.read(path)
                new = old.without(lambda name: not found.public([name]))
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
            outbox.put_masked(path, manifest.encoded()) if manifest else outbox.remove(path)

        def published(vault: Snapshot) -> None:
            self._note_sent(vault)
            self._record.save()

        return published

    def _note_sent(self, vault: Snapshot) -> None:
        record = self._record
        record.unsent_turns, record.sent, record.rules = [], ascii(vault.entry(self.stored.path)), self._rules
        record.parked, record.signature = self._parked, self._signed(vault)

    def _signed(self, vault: Snapshot) -> str:
        record = self._record
        allowed = sorted(name for name, by in record.allowed.items() if by == untracked.BY_USER), record.waived
        remembered = [
            record.sessions,
            record.seen,
            record.tainted,
            self._is_in_doubt,
            record.waiting,
            allowed,
            vault.entry(self.stored.path),
            [vault.entry(path) for path in StoredWork(vault, self.stored.path).all_parked()],
        ]
        return names.digest([self._signature, ascii(remembered)])

    def _read(self, repo: Repo, status: Status) -> Reading:
        context, record = self._context, self._record
        self._masks = names.digest([context.masker.rules()])
        found = reading.read(context, repo, record, status, self.stored.paths() if record.judged == self._masks else ())
        if not record.judged:
            self._no_longer = sorted(name for name in record.present if found.stays.get(name) in _NEW_REASONS)
        if not record.seen:
            self._take_up_past(found)
        if record.rules != self._rules:
            self._refiltered = self._without_private_names(found)
        return found

    def _parcel(self, repo: Repo, found: Reading, unpushed: Unpushed, refs: Branches) -> Parcel:
        context, record = self._context, self._record
        stays = untracked.summed_up(found.stays, {*record.present, *record.stays})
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
        manifest = self._manifest(repo, found, unpushed, refs, stays)
        if held:
            return Parcel(self.stored, manifest.emptied()._replace(held=found.named(held)), {}, set())
        wanted = {*oids_in(found.changes), *unpushed.oids}
        return Parcel(self.stored, manifest, {**found.objects, **unpushed.objects}, wanted)

    def _manifest(
        self, repo: Repo, found: Reading, unpushed: Unpushed, refs: Branches, stays: Mapping[str, Reason]
    ) -> Manifest:
        record, os_name, (root, main_root, _, _) = self._record, self._context.machine.os, repo.checkout
        missed = {
            name: ",".join(sorted(versions(record.withheld, name) | versions(record.missed, name)))
            for name in {**record.withheld, **record.missed}
        }
        sent = {*found.changes, *unpushed.names}
        others = refs.unpushed(found.head)
        others = {
            name: tip for name, tip in others.items() if found.public([name]) and not self._private.are_under(tip)
        }
        in_main, in_home = (
            paths.relative(os_name, above, root) or "" for above in (main_root, self._context.projects.home)
        )
        return Manifest(
            branch=found.branch,
            head=found.head,
            bases=unpushed.bases,
            commits=len(unpushed.commits),
            changes=found.changes,
            stays=found.named({name: reason for name, reason in stays.items() if not found.is_private(name)}),
            held={},
            ignored=found.public(found.left),
            needs=found.public(filter(_ENV_FILE.fullmatch, found.status.ignored))[:20],
            sessions=dict(list(record.sessions.items())[-_SESSIONS_LISTED:]),
            line=record.line,
            seen=record.seen,
            remote="".join(found.public([refs.main_address()])),
            worktree="".join(filter(is_safe, found.public([in_main]))),
            lacking=found.public(record.lacking),
            allowed=sorted(filter(found.is_allowed, sent)),
            owner_only=record.owner_only,
            waived={name: each for name, each in record.waived.items() if name in sent},
            missed={name: missed[name] for name in found.public(missed)},
            is_linked=root != main_root,
            folder="".join(filter(is_safe, found.public([in_home]))),
            within=found.public(self._within(repo), or_none=True),
            upstream=found.public(refs.upstream(found.branch), or_none=True),
            abandoned=branches.abandoned(repo, found.branch, found.head, record.heads.get(found.branch, ())),
            stashes=refs.stashes(),
            branches=dict(sorted(others.items())[:_BRANCHES_LISTED]),
        )

    def _within(self, repo: Repo) -> list[str]:
        projects, root = self._context.projects, repo.checkout.root
        outer = projects.known_place_of(paths.parent(projects.os, root) or root)
        if not outer or outer.key == self._key or not projects.allows(outer.key) or root != repo.checkout.main_root:
            return []
        folder = paths.relative(projects.os, outer.root, root) or ""
        return [outer.key, folder] if is_safe(folder) else []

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
        if self._is_in_doubt:
            return {ALL_WORK: Reason.PROFILE}
        if not all(found.public([branch]) for branch in {found.branch, *self._record.sessions.values()}):
            return {"HEAD": Reason.SECRET}
        return {"HEAD": Reason.BUSY} if found.status.is_busy else {}

    def _write(self, parcel: Parcel, parked: list[Parcel], gone: list[str], outbox: Outbox) -> Published:
        manifest, new = parcel.manifest, parcel.write(outbox)
        for each in parked:
            each.write(outbox)
        for path in gone:
            outbox.remove(path)
        turns_published = self._write_turn_files(self._turn_files_due(lambda: manifest), outbox)

        def published(vault: Snapshot) -> None:
            self._record.judged = self._masks
            self._record.history.note_sent(manifest.line, manifest.revision, StoredWork(vault, self.stored.path).source)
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

    def _stays(self, reasons: Mapping[str, str]) -> dict[str, str]:
        """Without the repositories inside it that travel as checkouts of their own."""
        roots = (each.root for each in self._all_records if each.sessions)
        inside = (paths.relative(self._context.machine.os, self._record.root, root) for root in roots)
        nested = {name + end for name in inside if name for end in ("", "/")}
        return {name: reason for name, reason in reasons.items() if name not in nested}

    def _note_stays(self, manifest: Manifest) -> None:
        record, stays = self._record, self._stays({**manifest.stays, **manifest.held})
        if stays and stays != record.stays:
            self._context.plan.tell(NEWS, self.stored.item, what_stays(record.root, stays))
        record.stays = stays
