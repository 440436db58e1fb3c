"""Making a checkout of a project that is not here yet."""

from __future__ import annotations

import os

from ccsync.kinds.context import Context
from ccsync.kinds.work.repo import UsersGit
from ccsync.kinds.work.snapshot import StoredWork
from ccsync.local.audience import Audience
from ccsync.projects import machines
from ccsync.rules import paths
from ccsync.support import files
from ccsync.support.errors import Failure, WrongUsage
from ccsync.support.text import Text


def matching_place(context: Context, stored: StoredWork) -> str:
    """Where the other machine has it, as seen from this one's home."""
    machine, other = context.machine, machines.find(context.vault, stored.machine)
    roots = machines.checkouts(context.vault, other).get(stored.key, []) if other else []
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
    safely = ("-c", "protocol.ext.allow=never")
    done = (
        git.connect(*safely, "clone", "--progress", "--", url, folder) if url else git.run("init", "-q", "--", folder)
    )
    if done.status:
        raise Failure(
            Text(
                "Cannot clone {url}: {reason}. Clone it yourself, then `ccsync bind` it.",
                url=url,
                reason=done.complaint,
            )
        )
