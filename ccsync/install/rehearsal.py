"""`init --dry-run`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from ccsync.install.init_options import (
    InitOptions,
    address,
    apply_restrictions,
    id_and_manner,
    key_of,
    new_values,
    some_projects,
)
from ccsync.install.join import look, refuse_public
from ccsync.install.statement import what_leaves
from ccsync.kinds.values.file_collection import walk
from ccsync.local import migrating
from ccsync.local.attended_git import git_for
from ccsync.local.audience import Audience
from ccsync.local.config import Config, local_vault
from ccsync.local.machine import Machine
from ccsync.privacy import private_list
from ccsync.privacy.private_list import PrivateList
from ccsync.support import files
from ccsync.support.text import Text
from ccsync.sync.workspace import Workspace
from ccsync.vault import identity
from ccsync.vault.git import remote
from ccsync.vault.git.cache import create_bare
from ccsync.vault.opening import open_store


@contextlib.contextmanager
def rehearsal(asked: InitOptions, audience: Audience) -> Iterator[tuple[Workspace, Text]]:
    """The machine as `join` would leave it, in a state folder that is thrown away. With it, what would leave."""
    real = Machine.current_or_new()
    old, has_state = real.config if real.config.is_set_up else None, os.path.isdir(real.state_dir)
    try:
        with files.scratch(real.state("rehearsal")) as state_dir:
            git = git_for(os.path.join(state_dir, "cache", "store.git"), audience)
            create_bare(git.directory)
            url = address(asked.url, old, git, real.state_dir)[0]
            key, _ = key_of(asked, old, state_dir)
            statement = what_leaves(url, real.state_dir, asked, encrypted=bool(key))
            if url == local_vault(real.state_dir) and not os.path.exists(url):
                create_bare(url := local_vault(state_dir))
            if not (key or asked.allow_public):
                refuse_public(git, url)
            branch = remote.branch_of(git, url)
            machine_id, chosen = id_and_manner(asked, old)
            with contextlib.closing(open_store(git, url, branch, machine_id, key)) as store:
                vault = look(store, wants_all=not asked.projects)
                vault_id = identity.vault_id(vault) or ""
                chosen.update(some_projects(asked, vault, old))
            values = {
                **(old.values if old else new_values()),
                "rehearsal": True,
                "machine": machine_id,
                "remote": url,
                "branch": branch,
            }
            values["claude-dir-is-set"] = bool(os.environ.get("CLAUDE_CONFIG_DIR"))
            values.update(
                {"vault": vault_id, **({"key": key} if key else {}), **({"note": asked.note} if asked.note else {})}
            )
            values.update(chosen)
            _copy_state(real, state_dir, same_vault=bool(old and old["vault"] == vault_id))
            here = Workspace(Machine(Config(state_dir, values)), audience)
            with here.as_last_seen() as context:
                apply_restrictions(asked, context)
            yield here, statement
    finally:
        files.remove_if_empty(real.state("rehearsal") if has_state else real.state_dir)


def _copy_state(real: Machine, state_dir: str, *, same_vault: bool) -> None:
    """The list of what is private is a copy too, so that the rehearsal can add to it."""
    migrating.migrate(real)
    learned = ("projects.json", "scopes.json", "synced", "cache/ledger", "work")
    wanted = {
        name: real.state(*name.split("/"))
        for name in ("secrets.env", "known-secrets.json", "private-list-copy.json", *(learned if same_vault else ()))
    }
    for name, source in {**wanted, private_list.NAME: PrivateList(real).path}.items():
        for inner, path in walk(source, name + "/", lambda _: False) if os.path.isdir(source) else [(name, source)]:
            if os.path.isfile(path):
                files.write(os.path.join(state_dir, *inner.split("/")), files.blocks(path), durable=False)
