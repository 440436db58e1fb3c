"""All that `ccsync purge` does: to the vault, to chat, and to this machine's copies of both."""

from __future__ import annotations

from ccsync.kinds.rewriter import Rewriter
from ccsync.support import files
from ccsync.sync.engine import Engine
from ccsync.sync.request import Request
from ccsync.sync.rewriting import collect_garbage, purge, purge_chat, require_whole
from ccsync.sync.workspace import Workspace


def purge_everything(here: Workspace) -> Rewriter:
    """What is to be forgotten goes first. The sync after it drops the old objects from this machine's cache."""
    with here.locked():
        here.sync(Request())
        require_whole(here.machine)
        with here.store() as store:
            result = purge(Engine(here.machine, store), here.audience.progress)
        purge_chat(here.machine)
        collect_garbage(here.machine)
        files.remove(here.machine.purge_owed)
        here.sync(Request())
    return result
