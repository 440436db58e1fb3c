"""Which checkout here a snapshot belongs in."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ccsync.kinds.context import Context
from ccsync.kinds.work import worktrees
from ccsync.kinds.work.record import Record, record_files
from ccsync.kinds.work.snapshot import StoredWork
from ccsync.projects import checkout
from ccsync.projects.checkout import Checkout
from ccsync.rules import paths
from ccsync.support import files
from ccsync.support.errors import Excluded, ItemFailure
from ccsync.support.text import Text

_NO_PLACE_FOR_WORK = r"(?i)(.*/)?\..*|(Library|AppData|bin)(/.*)?"
"""Below the home folder, programs and the system act on what lies in such a folder."""


class Site(NamedTuple):
    root: str
    """A worktree may not exist yet."""
    repository: Checkout


def repository_for(context: Context, stored: StoredWork, directory: str) -> Checkout | None:
    """The one at the same place in an enclosing project, or around `directory`, or else any of its project."""
    machine, projects, key = context.machine, context.projects, context.projects.canonical(stored.key)
    around = checkout.around(machine, machine.resolve(directory)) if directory else None
    for found in filter(None, (*(checkout.at(machine, root) for root in nested_roots(context, stored)), around)):
        with contextlib.suppress(Excluded):
            if projects.place_of(found.root).key == key:
                return found if projects.allows(key, found.root) else None
    bound = next(filter(None, (checkout.repository_at(machine, root) for root in projects.checkouts(key))), None)
    return bound if bound and projects.allows(key, bound.root) else None


def nested_roots(context: Context, stored: StoredWork) -> list[str]:
    """Where it would lie, if it is a submodule or a repository in a project's folder."""
    key, folder = stored.manifest.within or ("", "")
    roots = context.projects.checkouts(key) if key and paths.is_safe(context.machine.os, folder) else []
    return [paths.join(context.machine.os, root, folder) for root in roots]


def site_for(context: Context, stored: StoredWork, directory: str, taken: Collection[str] = ()) -> Site | None:
    """None if this machine lacks the repository. `taken` are the checkouts that other work needs."""
    machine, theirs = context.machine, stored.manifest
    own = _own_checkout(context, stored)
    if own and own.root not in taken:
        return Site(own.root, own)
    if (repository := repository_for(context, stored, directory)) is None:
        return None
    known = worktrees.registered(machine, repository)
    present = (root for root in known if root not in taken and checkout.at(machine, root))
    free = {root: known[root] for root in present if context.projects.allows(stored.key, root)}
    # Git lets only one checkout have a branch. Failing that, work goes back to the checkout that it came from.
    fitting = [root for root, branch in free.items() if branch and branch == theirs.branch]
    related = [root for root in free if _is_related(context, stored, root, repository)]
    main = [repository.main_root] if repository.main_root in free and not theirs.is_linked else []
    # A worktree that was moved by hand still needs what git keeps under its old place.
    places = (root for root in _places_for_a_worktree(context, stored, repository) if root in free or root not in known)
    usable = (root for root in places if root in free or _is_vacant(context, stored, root, repository))
    return Site(next(itertools.chain(fitting, related, main, usable)), repository)


def _own_checkout(context: Context, stored: StoredWork) -> Checkout | None:
    for path in record_files(context.machine) if stored.machine == context.machine.id else ():
        with contextlib.suppress(ItemFailure):
            if (record := Record(path)).name == stored.checkout_name:
                return checkout.at(context.machine, record.root)
    return None


def _is_related(context: Context, stored: StoredWork, root: str, repository: Checkout) -> bool:
    record, theirs = Record.of(context.machine, root), stored.manifest
    if theirs.is_linked != (root != repository.main_root):
        # A main checkout may have taken the branch of a worktree, and gone on from there.
        main = Record.of(context.machine, repository.main_root)
        return not theirs.is_linked and record.line in theirs.seen and main.line not in theirs.seen
    return record.line in theirs.seen or theirs.line in record.seen


def _places_for_a_worktree(context: Context, stored: StoredWork, repository: Checkout) -> Iterator[str]:
    """The matching place comes first, since the paths in the conversation lead there."""
    os_name, theirs, main = context.machine.os, stored.manifest, repository.main_root
    if theirs.worktree and paths.is_safe(os_name, theirs.worktree):
        yield paths.join(os_name, main, theirs.worktree)
    in_home = theirs.folder if theirs.is_linked and not re.fullmatch(_NO_PLACE_FOR_WORK, theirs.folder) else ""
    if in_home and paths.is_safe(os_name, in_home) and not theirs.worktree:
        yield paths.join(os_name, context.projects.home, in_home)
    label = re.sub(r"[^\w-]+", "-", theirs.branch)[:60] or theirs.head[:8]
    beside = paths.join(os_name, paths.parent(os_name, main) or main, f"{stored.key}-{label}")
    yield beside
    yield from (f"{beside}-{number}" for number in range(2, 100))
    raise ItemFailure(Text("There is no free place for a worktree beside {path}.", path=main))


def _is_vacant(context: Context, stored: StoredWork, root: str, repository: Checkout) -> bool:
    """It must be empty, and lie in no other repository."""
    machine = context.machine
    if machine.has_file(root) and (not machine.has_folder(root) or files.entries(machine.on_disk(root))):
        return False
    around = checkout.around(machine, machine.resolve(root))
    is_foreign = around and paths.relative(machine.os, around.main_root, repository.main_root) is None
    return not (is_foreign or machine.is_own_place(root)) and context.projects.allows(stored.key, root)
