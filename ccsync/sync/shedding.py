"""An encrypted vault is a log that a new machine must download whole, so it sheds its history as that piles up."""

from __future__ import annotations

from ccsync.kinds.context import Context
from ccsync.privacy.policy import Outbox
from ccsync.support.errors import Failure
from ccsync.support.state import StateFile
from ccsync.vault import identity
from ccsync.vault.encrypted import chain
from ccsync.vault.encrypted.encrypted_store import EncryptedStore
from ccsync.vault.store import Overtaken, Snapshot

_MEASURED = StateFile("cache/measured.json", {"total": int, "removals": str})
_GROWTH = 1.1


def shed_if_due(context: Context, store: EncryptedStore) -> bool:
    """It counts as a purge, so that other machines, of release 1.0.0 too, take it for no rollback."""
    path, sizes, vault = _MEASURED.path(context.machine.state_dir), store.sizes(), Snapshot(store, store.cached())
    last, removals = _MEASURED.load(path), str([vault.entry(folder) for folder in ("dropped", "forgotten", "work")])
    # Measuring walks the whole vault.
    is_as_measured = last.get("total", 0) <= sum(sizes) < _GROWTH * last.get("total", 0) and removals == last.get(
        "removals"
    )
    if not vault.commit or not chain.is_bloated(sizes, 0) or is_as_measured:
        return False
    _MEASURED.save(path, {"total": sum(sizes), "removals": removals})
    if not chain.is_bloated(sizes, store.live_size(vault.commit)):
        return False
    outbox, store.keeps_outer_history = Outbox(store, context.policy), True
    identity.count_purge(outbox, vault, is_shedding=True)
    try:
        store.publish(vault.commit, outbox.changes, "Shed the history", orphan=True)
    except Overtaken:
        _MEASURED.save(path, {})
        return False
    except Failure:
        return False  # The sync itself has succeeded. This is tried again when the vault has grown.
    return True
