"""The work of a branch that a checkout has left, while a session's last turn was on it.

It is *parked* as a snapshot of its own, so that such a session still finds its branch on another machine. It has the
branch's commits as they are now, and the uncommitted changes that were last sent from it and not committed since.
"""

from __future__ import annotations

import contextlib
from collections.abc import Collection

from ccsync.kinds.context import Context
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.kinds.work import branches
from ccsync.kinds.work.branches import Branches
from ccsync.kinds.work.checkout_state import digest_of, oids_in
from ccsync.kinds.work.commits import Unpushed
from ccsync.kinds.work.manifest import Manifest
from ccsync.kinds.work.parcel import Parcel
from ccsync.kinds.work.reading import Reading
from ccsync.kinds.work.record import Record
from ccsync.kinds.work.repo import Repo
from ccsync.kinds.work.snapshot import StoredWork
from ccsync.rules import names
from ccsync.support.errors import ItemFailure

_LATEST_SESSIONS, _LATEST_BRANCHES = 100, 10


def wanted(context: Context, record: Record, refs: Branches, current: str) -> dict[str, list[str]]:
    """The branches, each with the sessions that have not gone on elsewhere since."""
    found: dict[str, list[str]] = {}
    for session, branch in reversed(list(record.sessions.items())[-_LATEST_SESSIONS:]):
        if branch != current and branch in refs.all and session in record.turns:
            has_room = branch in found or len(found) < _LATEST_BRANCHES
            if has_room and is_last_turn_here(context, record, session):
                found.setdefault(branch, []).append(session)
    return found


def is_last_turn_here(context: Context, record: Record, session: str) -> bool:
    with contextlib.suppress(ItemFailure):
        return (
            session in record.unsent_turns
            or StoredSession(context.vault, session).summary.head == record.turns[session]
        )
    return False


class Parker:
    """`live` is the checkout's own snapshot, as the vault still has it."""

    def __init__(
        self, context: Context, record: Record, repo: Repo, reading: Reading, refs: Branches, live: StoredWork
    ) -> None:
        self._context, self._record, self._repo = context, record, repo
        self._reading, self._refs, self._live = reading, refs, live

    def _last_sent(self, branch: str) -> StoredWork | None:
        for stored in (self._live, self._live.parked(branch)):
            with contextlib.suppress(ItemFailure):
                if stored.vault.entry(stored.path) and stored.manifest.branch == branch:
                    return stored
        return None

    def _committed_since(self, before: Manifest, tip: str) -> Collection[str]:
        is_at_hand = before.changes and self._repo.sizes([before.head or tip])
        return self._repo.differences(before.head, tip) if is_at_hand else before.changes

    def parcel(self, now: Manifest, branch: str, sessions: list[str]) -> Parcel:
        """`now` is the manifest that replaces the live one."""
        repo, reading, tip = self._repo, self._reading, self._refs.all[branch].tip
        target, source = self._live.parked(branch), self._last_sent(branch)
        before = source.manifest if source else now.emptied()._replace(seen={}, held={})
        moved = self._committed_since(before, tip)
        at_hand = source.paths() if source else {}
        changes = {
            name: each
            for name, each in before.changes.items()
            if name not in moved and not reading.is_private(name) and oids_in({name: each}) <= at_hand.keys()
        }
        unpushed = Unpushed(repo, tip)
        unpushed.read(self._context, reading, source or target)
        is_same = source is not None and source.is_parked and before.digest == digest_of(tip, changes)
        line = (
            before.line if is_same else names.digest([now.line, ascii(self._record.seen[now.line]), branch, tip])[:12]
        )
        kept = before.without(reading.is_private)
        manifest = kept._replace(
            branch=branch,
            head=tip,
            bases=unpushed.bases,
            commits=len(unpushed.commits),
            changes=changes,
            sessions=dict.fromkeys(reversed(sessions), branch),
            line=line,
            seen={**before.seen, line: (1, digest_of(tip, changes))},
            waived={
                **kept.waived,
                **{name: each for name, each in self._record.waived.items() if name in unpushed.names},
            },
            upstream=reading.public(self._refs.upstream(branch), or_none=True),
            abandoned=branches.abandoned(repo, branch, tip, self._record.heads.get(branch, ())),
            stashes=now.stashes,
            branches={},
        )
        if unpushed.held:
            return Parcel(target, manifest.emptied()._replace(held=reading.named(unpushed.held)), {}, set())
        return Parcel(target, manifest, unpushed.objects, {*oids_in(changes), *unpushed.oids}, at_hand)
