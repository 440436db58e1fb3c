"""Naming what stays on its machine: files, stashes, other branches, and what lies in no checkout."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Mapping, Sequence

from ccsync.kinds.work.reasons import Reason, explained
from ccsync.kinds.work.snapshot import StoredWork, all_stored
from ccsync.local.machine import Machine
from ccsync.projects import checkout
from ccsync.rules import paths
from ccsync.support.errors import ItemFailure
from ccsync.support.patterns import lazy
from ccsync.support.text import Text, joined, listed

_RELEASED_BY_NAME = {each.value for each in (Reason.KIND, Reason.CREDENTIAL, Reason.MASK, Reason.ROUTING)}
_SCRATCH = lazy(r"[/\\]claude(-\d+)?[/\\].*[/\\]scratchpad[/\\]")


def what_stays(root: str, stays: Mapping[str, str]) -> Text:
    text = Text("Of the work in {path}, this stays on this machine: {names}.", path=root, names=explained(stays))
    if not _RELEASED_BY_NAME.isdisjoint(stays.values()):
        text = Text("{text} To send one that holds no secret as it is, run `ccsync work allow PATH`.", text=text)
    if Reason.SECRET.value in stays.values():
        text = Text(
            "{text} If what was found is no secret, run `ccsync mask allow VALUE`. "
            "To send it all the same, run `ccsync work allow` with that file or commit.",
            text=text,
        )
    if {Reason.WAS_IGNORED.value, Reason.PRIVATE.value, Reason.PROFILE.value}.isdisjoint(stays.values()):
        return text
    return Text("{text} To send it, run `ccsync work allow` in that checkout.", text=text)


def branches_of(stored: StoredWork) -> list[str]:
    """Another snapshot of the same machine may have the branch."""
    staying = dict(stored.manifest.branches)
    for other in all_stored(stored.vault) if staying else ():
        with contextlib.suppress(ItemFailure):
            if (other.key, other.machine) == (stored.key, stored.machine) and not other.manifest.held:
                staying.pop(other.manifest.branch, None)
    return sorted(staying)


def stashes_and_branches(stashes: int, branches: Sequence[str]) -> Text | None:
    parts = [Text("{count} {count:stash|stashes}", count=stashes)] if stashes else []
    parts += [Text("the unpushed commits of {names}", names=listed(branches))] if branches else []
    return joined(parts) if parts else None


def outside_checkouts(machine: Machine, written: Iterable[str], apart_from: Sequence[str] = ()) -> list[str]:
    """Claude Code's own files travel in other ways, and its scratch folder is meant to be lost."""
    places = [*machine.own_places(), machine.claude_dir, *apart_from]
    found = (path for path in written if all(paths.relative(machine.os, place, path) is None for place in places))
    return sorted(
        path for path in found if not _SCRATCH.search(path) and not checkout.around(machine, machine.resolve(path))
    )


def of_files_outside(names: Sequence[str]) -> Text:
    return Text(
        "A session wrote {names} outside any checkout. Such files stay on the machine where they were written.",
        names=listed(names),
    )
