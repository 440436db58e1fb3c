"""The one way in which a commit gets into a vault."""

from __future__ import annotations

import os
from collections.abc import Callable

from ccsync.support.errors import Failure
from ccsync.support.text import Text
from ccsync.vault.store import Draft, Overtaken, Snapshot

_ATTEMPTS = 40


def publish(
    vault: Snapshot,
    build: Callable[[Snapshot], Draft],
    refetch: Callable[[], Snapshot],
    message: str,
    pause: Callable[[float], None],
    *,
    orphan: bool = False,
) -> Snapshot:
    """Builds a commit on `vault` and pushes it with a lease. After a lost race it builds again on the new tip.

    Returns the vault with that commit, or as it was last built on if there is nothing to commit.
    """
    attempt = 0
    while (draft := build(vault)).changes or (orphan and vault.commit):
        try:
            return Snapshot(draft.store, draft.store.publish(vault.commit, draft.changes, message, orphan=orphan))
        except Overtaken as lost:
            attempt, reason = attempt + 1, str(lost)
        if attempt > 1:
            pause(os.urandom(1)[0] / 255 * min(1.0, 0.05 * attempt))
        before, vault = vault, refetch()
        # A tip that stays where it was means a stuck lock or a broken remote, not a busy one.
        if attempt >= (_ATTEMPTS if vault.commit != before.commit and not orphan else _ATTEMPTS // 4):
            raise Failure(
                Text("Other machines keep pushing, so nothing was purged. Try again when they are quiet.")
                if orphan
                else Text("The vault keeps turning the push down: {reason}. Sync again later.", reason=reason)
            )
    return vault
