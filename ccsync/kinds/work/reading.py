"""What a checkout has beyond its HEAD, and which of that may travel. Reading it writes nothing there."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property, partial

from ccsync.kinds.context import Context
from ccsync.kinds.work import disk, effects, untracked
from ccsync.kinds.work.checkout_state import Change, State, covers, digest_of, is_safe, oids_in
from ccsync.kinds.work.git_status import Status, facts
from ccsync.kinds.work.reasons import Reason
from ccsync.kinds.work.record import Record
from ccsync.kinds.work.repo import PLAIN, SUBMODULE, Repo, listing, mode_of, oid_of
from ccsync.kinds.work.untracked import BY_USER
from ccsync.privacy.masking.telling import ENV_FILE
from ccsync.rules import paths
from ccsync.support import files
from ccsync.support.errors import ItemFailure

_UNTRACKED = Change("", "", "")


def read(
    context: Context, repo: Repo, record: Record, status: Status | None = None, sent: Collection[str] = ()
) -> Reading:
    """The record forgets its past if this is another checkout than the one that it knew."""
    status = status or Status(repo, record.allowed)
    reading = Reading(context, repo, record, status, sent)
    repo.require_same_checkout()
    is_same = record.recognise(repo.identity, reading.digest, is_clean=not reading.changes)
    is_linked = repo.checkout.main_root != repo.checkout.root
    record.main, record.git_dir = (repo.checkout.main_root, repo.checkout.git_dir) if is_linked else ("", "")
    return reading if is_same else Reading(context, repo, record, status, ())


class Reading:
    """The changes that may travel, with their content. The others are in `stays`, or if private only in `own`.

    Content that was `sent` has been judged before, and is neither stored nor searched again.
    """

    def __init__(self, context: Context, repo: Repo, record: Record, status: Status, sent: Collection[str]) -> None:
        self._context, self._repo, self._record, self.status = context, repo, record, status
        self.head, self.branch = status.head, status.branch
        self.stays = {**status.stays, **status.waiting}
        self.changes = {**dict.fromkeys(status.unread, _UNTRACKED), **status.tracked}
        self.own: dict[str, Change | None] = dict.fromkeys(self.stays)
        """All that is changed and does not travel. No arrival may touch it."""
        self.carried: dict[str, Change] = {}
        """Those of the changes that are not on this disk."""
        self._unread, self.harms = set(status.unread), effects.Harms(repo, record.waived)
        self._add_what_git_cannot_see()
        ignored = set(status.ignored)
        self.was_ignored = {*(record.ignored if record.seen else ignored), *record.waiting}
        for name, change in list(self.changes.items()):
            if reason := self._reason(name, change):
                self._keep(name, reason)
        self._keep_overlooked()
        self._keep_filtered()
        self._keep_within_limits()
        self._hash([name for name in self.changes if name in self._unread], sent)
        self.changes.update(self.carried)
        self.objects = repo.read(sorted(oid for oid in oids_in(self.changes) if oid not in sent))
        context.learned.note_env_files(map(repo.path, filter(ENV_FILE.fullmatch, (*status.ignored, *status.waiting))))
        for name, change in list(self.changes.items()):
            if reason := self._reason_in_content(name, change):
                self._keep(name, reason)
        self.digest = digest_of(self.head, self.changes)
        gone = (name for name, change in self.changes.items() if not change.present)
        self.left = sorted({name for name in (*record.left, *record.present, *gone) if covers(ignored, name)})

    @property
    def state(self) -> State:
        return State(self.branch, self.head, self.changes)

    @property
    def on_disk(self) -> State:
        return self.state._replace(changes={name: self.changes[name] for name in self.changes.keys() - self.carried})

    def is_private(self, name: str) -> bool:
        """Whether it lies in an ignored project inside the checkout, or is Claude Code's or ccsync's own."""
        context, root = self._context, self._repo.checkout.root
        if self._own_places and covers(self._own_places, name):
            return True
        if not context.privacy.projects:
            return False
        folder = paths.join(context.machine.os, root, name.rpartition("/")[0])
        return not context.projects.allows(context.projects.place_of(root).key, folder)

    @cached_property
    def _own_places(self) -> set[str]:
        machine = self._context.machine
        inside = (paths.relative(machine.os, self._repo.checkout.root, place) for place in machine.own_places())
        return {name + end for name in inside if name for end in ("", "/")}

    def is_allowed(self, name: str) -> bool:
        return untracked.is_allowed_by_user(self._record.allowed, name)

    def gains_secret(self, name: str, data: bytes, bases: Callable[[], list[str]]) -> bool:
        """One that the user has allowed there is none, nor is one that the project's remote has in the `bases`."""
        policy, waived = self._context.policy, self._record.waived.get(name, ())
        if not (secrets := policy.secrets_in(data)):
            return False
        unasked = {each for each in secrets if effects.mark_of_secret(each) not in waived}
        return policy.holds_redacted(data) or bool(unasked and unasked - self._repo.texts_in(bases(), unasked))

    def public(self, texts: Iterable[str], *, or_none: bool = False) -> list[str]:
        """Those that may be named in the vault. If they make sense only together, it is all `or_none`."""
        given, holds_secret = list(texts), self._context.policy.holds_secret
        found = [each for each in given if not holds_secret(listing([each], "")) and not self.is_private(each)]
        return [] if or_none and found != given else found

    def named(self, reasons: Mapping[str, Reason]) -> dict[str, str]:
        return {self._context.masker.mask_text(name): reason.value for name, reason in reasons.items()}

    def _reason_in_content(self, name: str, change: Change) -> Reason | None:
        contents = [self.objects[oid].data for oid in oids_in({name: change}) if oid in self.objects]
        gains_secret = partial(self.gains_secret, name, bases=partial(self._repo.bases_of, self.head))
        if self._context.policy.holds_secret(listing([name], "")) or any(map(gains_secret, contents)):
            return Reason.SECRET
        committed = partial(self._repo.content, change.committed)
        return next(filter(None, (self.harms.of(name, data, committed) for data in contents)), None)

    def _add_what_git_cannot_see(self) -> None:
        """A mode or a file that this system cannot hold is still part of the work, and no deletion."""
        repo, record = self._repo, self._record
        modes = [name for name in record.modes if name not in self._unread]
        staged = repo.staged() if modes or record.carried else {}
        for name in modes:
            if name in staged and not staged[name].is_hidden and facts(repo.path(name)):
                self.changes.setdefault(name, Change(*[staged[name].blob] * 3))
                self._unread.add(name)
        carried = {
            name: each for name, each in record.carried.items() if name not in staged and name not in self.changes
        }
        if carried := {name: each for name, each in carried.items() if not self.is_private(name)}:
            with contextlib.suppress(ItemFailure, OSError):  # Without their content they are `lacking`.
                repo.look("unpack-objects", "-q", feed=files.read(record.pack))
            at_hand = repo.sizes(oids_in(carried)).keys()
            self.carried = {name: each for name, each in carried.items() if oids_in({name: each}) <= at_hand}

    def _reason(self, name: str, change: Change) -> Reason | None:
        if self.is_private(name):
            return Reason.PRIVATE
        if any(each.startswith(SUBMODULE) for each in change) or not is_safe(name):
            return Reason.REPOSITORY
        if self.status.stays and covers(self.status.stays, name) and not self.status.size(name):
            return Reason.UNREADABLE
        was_ignored = not change.committed and covers(self.was_ignored, name) and not self.is_allowed(name)
        return Reason.WAS_IGNORED if was_ignored else None

    def _keep(self, name: str, reason: Reason) -> None:
        self.stays[name], self.own[name] = reason, self.changes.pop(name)

    def _keep_overlooked(self) -> None:
        """People have git overlook a file so that their edit stays with them. It is still a difference."""
        overlooked = self.status.overlooked
        for name in overlooked.keys() - disk.holding(self._repo, overlooked) - self.own.keys():
            self.stays[name], self.own[name] = Reason.OVERLOOKED, self.changes.pop(name, None)

    def _keep_filtered(self) -> None:
        """Such a filter writes into the user's repository, and gives content that is of no use elsewhere."""
        if asked := [name for name, change in self.changes.items() if change.staged or name in self._unread]:
            fields = self._repo.names("check-attr", "-z", "--stdin", "filter", feed=listing(asked))
            for name, value in zip(fields[::3], fields[2::3]):
                if value not in ("unspecified", "unset"):
                    self._keep(name, Reason.FILTER)

    def _keep_within_limits(self) -> None:
        """The smallest go first."""
        config, changes = self._context.machine.config, self.changes
        staged = {
            name: oid_of(each.staged) for name, each in changes.items() if each.staged not in ("", each.committed)
        }
        known = self._repo.sizes(staged.values()) if staged else {}
        sizes = {name: max(self.status.size(name), known.get(staged.get(name, ""), 0)) for name in changes}
        room = config["work-total-mb"] * 2**20
        for count, name in enumerate(sorted(changes, key=sizes.__getitem__), 1):
            room -= sizes[name]
            if room < 0 or count > config["work-total-files"] or sizes[name] > config["work-file-mb"] * 2**20:
                self._keep(name, Reason.SIZE)

    def _hash(self, unread: list[str], sent: Collection[str]) -> None:
        """As `git add` would, so that each machine gets its own line ends.

        Git takes from the earlier entry what it cannot tell from the disk: the mode, and whether CRLF is meant.
        """
        record, earlier = self._record, {}
        for name in unread:
            staged = self.changes[name].staged
            oid = oid_of(record.present.get(name) or staged)
            earlier[name] = oid and f"{record.modes.get(name) or mode_of(staged) or PLAIN} {oid}"
        known = {name: blob for name, blob in earlier.items() if oid_of(blob) in sent}
        found = {name: blob for name, blob in self._repo.hashed(known, keep=False).items() if oid_of(blob) in sent}
        found.update(self._repo.hashed({name: blob for name, blob in earlier.items() if name not in found}, keep=True))
        for name in unread:
            if name not in found:
                self._keep(name, Reason.UNREADABLE)
            elif (change := self.changes.pop(name)._replace(present=found[name])).is_real:
                self.changes[name] = change

    def remember(self) -> None:
        record, ignored = self._record, set(self.status.ignored)
        exposed = {place for place in self.was_ignored if not covers(ignored, place) and facts(self._repo.path(place))}
        staying = {place for place in exposed if any(covers({place}, name) for name in self.stays)}
        public = exposed - staying if exposed and self.status.is_pushed else set()
        record.waiting = sorted({*record.waiting, *exposed} - public)
        lacking = {*record.lacking, *record.carried}
        record.lacking = sorted(name for name in lacking if name not in self.changes and name not in self.own)
        record.withheld = {
            name: blob for name, blob in {**record.withheld, **record.present}.items() if covers(self.own, name)
        }
        record.ignored, record.left, record.carried = self.status.ignored, self.left, self.carried
        record.present = {name: change.present for name, change in self.changes.items() if change.present}
        still_unusual = {**unstaged_modes(self.state), **{name: record.modes.get(name, "") for name in self.own}}
        record.modes = {name: mode for name, mode in record.modes.items() if still_unusual.get(name) == mode}
        record.owner_only = self.owner_only()
        if not record.intent:
            at_hand = {*self.changes, *self.own}
            record.allowed = {name: by for name, by in record.allowed.items() if by == BY_USER or name in at_hand}
        record.note_reading(self.state, self.digest)

    def owner_only(self) -> list[str]:
        arrived = {*self._record.owner_only}
        is_so = arrived.__contains__ if self._context.machine.os == "win32" else self.status.is_owner_only
        return sorted(filter(is_so, self.changes))


def unstaged_modes(state: State) -> dict[str, str]:
    """The modes that only the disk holds, if it can."""
    modes = {name: mode_of(each.present) for name, each in state.changes.items() if each.present}
    return {name: mode for name, mode in modes.items() if mode != (mode_of(state.changes[name].staged) or PLAIN)}
