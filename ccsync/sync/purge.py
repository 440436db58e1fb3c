"""All that `ccsync purge` does: to the vault, to chat, and to this machine's copies of both."""

from __future__ import annotations

from ccsync.chat.service import Chat
from ccsync.kinds.rewriter import Rewriter
from ccsync.support import files
from ccsync.sync.engine import Engine
from ccsync.sync.request import Request
from ccsync.sync.rewriting import purge, require_whole
from ccsync.sync.workspace import Workspace
from ccsync.vault.git.process import Git


def purge_everything(here: Workspace) -> Rewriter:
    """What is to be forgotten goes first. The sync after it drops the old objects from this machine's cache."""
    with here.locked():
        here.sync(Request())
        require_whole(here.machine)
        with here.store() as store:
            result = purge(Engine(here.machine, store), here.audience.progress)
        files.remove(here.machine.purge_owed)
        here.sync(Request())
        with Chat(here.machine).relay() as relay:
            relay.purge()
        if here.machine.config.has_local_vault:
            Git(here.machine.config["remote"]).run("gc", "--quiet", "--prune=now")
    return result
