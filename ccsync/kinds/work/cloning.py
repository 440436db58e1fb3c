"""Making a checkout of a project that is not here yet."""

from __future__ import annotations

import contextlib
import os

from ccsync.kinds.context import Context
from ccsync.kinds.work import finding, placing, submodules
from ccsync.kinds.work.checkout_state import oids_in
from ccsync.kinds.work.repo import Repo, UsersGit, hash_of
from ccsync.kinds.work.snapshot import StoredWork
from ccsync.local.audience import Audience
from ccsync.projects import binding, checkout, machines
from ccsync.rules import paths
from ccsync.support import files
from ccsync.support.errors import Failure, ItemFailure, WrongUsage
from ccsync.support.text import Text


def missing_for(context: Context, session: str) -> list[StoredWork]:
    """One snapshot of each repository that the session has worked in and that is not here, its own first.

    A submodule is not among them, since it comes with the repository around it.
    """
    projects, missing = context.projects, dict[str, StoredWork]()
    with contextlib.suppress(ItemFailure):
        found = sorted(finding.all_of(context, session), key=lambda each: each.launched_in is None)
        for stored in (each.stored for each in found if not _is_submodule(context, each.stored)):
            is_bound = any(map(context.machine.has_folder, projects.checkouts(stored.key)))
            if projects.allows(stored.key) and not is_bound and not placing.repository_for(context, stored, ""):
                missing.setdefault(projects.canonical(stored.key), stored)
    return list(missing.values())


def _is_submodule(context: Context, stored: StoredWork) -> bool:
    """Git makes an empty folder for one that is not initialised."""
    machine, roots = context.machine, placing.nested_roots(context, stored)
    return any(machine.has_folder(root) and checkout.around(machine, root) for root in roots)


def matching_place(context: Context, stored: StoredWork) -> str:
    """Where the other machine has it, as seen from a project that both have, or else from this one's home."""
    machine, other = context.machine, machines.find(context.vault, stored.machine)
    roots = machines.checkouts(context.vault, other).get(stored.key, []) if other else []
    near = binding.beside_known_projects(context.projects, other, roots[0]) if other and roots else ()
    if place := next(iter((*placing.nested_roots(context, stored), *near)), None):
        return place
    in_home = paths.relative(other.os, other.home, roots[0]) if other and roots else None
    usable = in_home and paths.is_safe(machine.os, in_home) and not in_home.startswith(".")
    return paths.join(machine.os, context.projects.home, in_home if in_home and usable else stored.key)


def clone(context: Context, stored: StoredWork, root: str, audience: Audience) -> None:
    """A project without a remote starts empty, since all its commits come with the work."""
    url, folder = stored.manifest.remote, context.machine.on_disk(root)
    if files.entries(folder) or os.path.isfile(folder):
        raise WrongUsage(
            Text("{path} is not empty. Name another place with --clone PATH, or `ccsync bind` it.", path=root)
        )
    files.make_folder(os.path.dirname(folder), 0o777)
    git = UsersGit(os.path.dirname(folder), attended=audience.can_answer)
    oids = (stored.manifest.head, *oids_in(stored.manifest.changes))
    object_format = f"--object-format={hash_of(max(oids, key=len))}"
    safely = ("-c", "protocol.ext.allow=never")
    done = (
        git.connect(*safely, "clone", "--progress", "--", url, folder)
        if url
        else git.run("init", "-q", object_format, "--", folder)
    )
    if done.status:
        raise Failure(
            Text(
                "Cannot clone {url}: {reason}. Clone it yourself, then `ccsync bind` it.",
                url=url,
                reason=done.complaint,
            )
        )
    with Repo.opened(context.machine, root, audience) as repo:
        submodules.initialise(repo, submodules.all_in(repo))
