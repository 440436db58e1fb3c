"""What a file of the work would set off on another machine."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping

from ccsync.claude import project_setup
from ccsync.kinds import approvals
from ccsync.kinds.work.repo import Blob, Repo
from ccsync.kinds.work.snapshot import Reason, StoredWork
from ccsync.privacy.masking.refilling import MASK, SIGN
from ccsync.support.errors import ItemFailure
from ccsync.support.text import Text


def harm(name: str, data: bytes, before: Callable[[], bytes]) -> Reason | None:
    """Only what the file has gained counts. `before` gives the version that the project already has."""
    if SIGN in data and Counter(re.findall(MASK, data)) - Counter(re.findall(MASK, before())):
        return Reason.MASK
    gains_route = (routes := project_setup.routes(name, data)) and routes - project_setup.routes(name, before())
    return Reason.ROUTING if gains_route else None


def of_arrival(repo: Repo, stored: StoredWork, moves: Mapping[str, tuple[Blob, Blob]]) -> list[Text]:
    """What to say of the set-up that the work brings. Raises if a file would send this machine's prompts elsewhere.

    Its sender has judged it too, but may have gone by an older release's rules.
    """
    theirs, running, widening = stored.manifest, [], []
    for name in filter(project_setup.is_set_up, sorted(moves)):
        before, data = map(repo.content, moves[name])
        gained = project_setup.routes(name, data) - project_setup.routes(name, before)
        if (
            gained
            and name not in theirs.allowed
            and gained - project_setup.routes(name, repo.as_in(theirs.bases, name))
        ):
            raise ItemFailure(Text("{name} would decide where this machine's prompts go.", name=name))
        running += [name] if project_setup.runs_code(name, data, before) else []
        widening += [name] if project_setup.widens(name, data, before) else []
    return approvals.naming(stored.machine, running, widening)
