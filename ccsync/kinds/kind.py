"""What a kind of data must say about itself. Syncing, `status`, `forget`, `purge` and `doctor` then cover it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from ccsync.kinds.context import Context
from ccsync.kinds.plan import Selection
from ccsync.kinds.rewriter import Rewriter
from ccsync.kinds.values.collection import Collection
from ccsync.local.backups import Saved
from ccsync.local.machine import Machine
from ccsync.local.unsent import Unsent
from ccsync.privacy.policy import Outbox
from ccsync.support.errors import ItemFailure
from ccsync.support.text import Text
from ccsync.vault.store import BLOB_LIMIT, Snapshot, Store


class Kind:
    """Only `plan` must be written, and `forget` if it keeps anything of a session.

    The other methods suit a kind that keeps text and JSON files in its folders.
    """

    name: str
    """Its word on the command line, as in `ccsync push NAME`."""
    folders: tuple[str, ...]
    """Where it lies in the vault."""
    selectable_by: tuple[str, ...] = ()
    """Of `session` and `project`, those that a selection can narrow it to."""
    is_bulky = False
    """It is received after the others, which a session that is starting needs first."""

    def plan(self, context: Context) -> None:
        """Adds sends, receives and notices to `context.plan`, and changes nothing."""
        raise NotImplementedError

    def verify(self, context: Context) -> Iterator[Text]:
        """What is damaged in the vault."""
        vault = context.vault
        paths = (f"{folder}/{name}" for folder in self.folders for name, _ in vault.walk(folder))
        return damaged_records(vault, (path for path in paths if path.endswith(".json")))

    def remask(self, rewriter: Rewriter) -> None:
        """Makes its part of the vault what today's policy would send."""
        rewriter.remask_files(self.folders)

    def forget(self, context: Context, session: str, outbox: Outbox) -> None:
        """Removes what it has of this session from the vault."""

    def prune(self, context: Context, is_old: Callable[[str], bool]) -> None:
        """Plans to take out of the vault what belongs only to old sessions."""

    def annotate(self, context: Context, outbox: Outbox) -> None:
        """Adds to a commit what is worth none of its own."""

    def wanted(self, context: Context, before: Snapshot) -> Iterable[str]:
        """The paths that a machine with only some projects downloads. It has what it wanted of `before`."""
        return self.folders

    def undo(self, context: Context, saved: Saved) -> bool:
        """Puts back a backup whose `by` is its name, unless that has changed since. Named values need none."""
        raise NotImplementedError

    def collections(self, context: Context) -> Sequence[Collection]:
        """Its named values, for `undo`."""
        return ()

    def warnings(self, context: Context) -> list[Text]:
        """What `status` should say, and no plan shows."""
        return []

    def has_lost_a_purge(self, context: Context) -> bool:
        """Whether the vault has been rolled back to before a purge that must be done again."""
        return False

    def held_back(self, context: Context) -> list[Unsent]:
        """What belongs to a session, and stays on this machine though no run has failed."""
        return []

    def awaiting(self, context: Context) -> list[Text]:
        """What other machines have sent that no sync brings by itself, each with the way to get it."""
        return []

    def staying(self, context: Context) -> list[str]:
        """The places in which something of it stays on this machine. `warnings` tells more."""
        return []

    def left_behind(self, context: Context) -> list[tuple[str, str]]:
        """What is the user's own and does not travel, each with the command that adds it."""
        return []

    def amount(self, vault: Snapshot) -> Text | None:
        """How much of it the vault holds, for `doctor`."""
        return None

    def migrate(self, machine: Machine, store: Store) -> None:
        """Takes over what an earlier release left. It runs whenever the store is opened, before any fetch."""

    def is_in(self, selection: Selection) -> bool:
        if selection.kinds is not None:
            return self.name in selection.kinds
        narrowed = {"session": selection.session or selection.restore, "project": selection.project}
        return all(name in self.selectable_by for name, given in narrowed.items() if given)


def damaged_records(vault: Snapshot, paths: Iterable[str]) -> Iterator[Text]:
    for path in paths:
        try:
            vault.json(path, BLOB_LIMIT)
        except ItemFailure as error:
            yield error.text
