"""A machine that has only some projects downloads only those, where the server can filter and can read the vault."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ccsync.kinds.context import Context
from ccsync.local.machine import Machine
from ccsync.privacy.policy import REDACTIONS
from ccsync.projects import project_scopes
from ccsync.rules import names
from ccsync.support.state import StateFile
from ccsync.sync import bookkeeping
from ccsync.vault import identity
from ccsync.vault.git.git_store import GitStore
from ccsync.vault.store import FOLDER, Entry, Snapshot, Store

_RECORDS = (identity.PATH, project_scopes.PATH, "projects", "machines", "project-map", REDACTIONS)
_DONE = StateFile("cache/store.git/downloaded.json", {"commit": str, "wishes": str, "projects": [str]})


def _new_blobs(store: Store, old: Entry | None, new: Entry | None) -> Iterator[str]:
    if new and new != old and new.mode != FOLDER:
        yield new.oid
    elif new and new != old:
        before = store.tree(old.oid) if old and old.mode == FOLDER else {}
        for name, entry in store.tree(new.oid).items():
            yield from _new_blobs(store, before.get(name), entry)


def _obtain(store: GitStore, before: Snapshot, vault: Snapshot, paths: Iterable[str]) -> None:
    store.obtain([oid for path in paths for oid in _new_blobs(store, before.entry(path), vault.entry(path))])


def first_look(store: Store, *, wants_all: bool) -> str | None:
    """Into an empty cache. Whether some project is not for this machine shows before any is downloaded."""
    if not isinstance(store, GitStore) or not store.is_empty:
        return store.fetch()
    store.start_afresh(partial=True)
    vault = Snapshot(store, store.fetch())
    if store.is_partial and wants_all and not vault.entry(project_scopes.PATH):
        store.start_afresh(partial=False)
        return vault.commit and store.fetch()
    if store.is_partial:
        _obtain(store, Snapshot(store, None), vault, _RECORDS)
    return vault.commit


def fetch(machine: Machine, store: Store) -> str | None:
    commit = first_look(store, wants_all=machine.config["projects"] == "all")
    if isinstance(store, GitStore) and store.is_partial and not complete(machine, Snapshot(store, commit)):
        store.start_afresh(partial=False)
        return store.fetch()
    return commit


def complete(machine: Machine, vault: Snapshot) -> bool:
    """Downloads what this machine wants, unless that is everything."""
    store, path = vault.store, _DONE.path(machine.state_dir)
    if not (isinstance(store, GitStore) and store.is_partial and vault.commit):
        return False
    done = _DONE.load(path)
    before = Snapshot(store, done.get("commit"))
    _obtain(store, before, vault, _RECORDS)
    context = Context(machine, vault)
    if context.projects.scopes.is_everything:
        return False
    wishes = names.digest([repr(machine.config.values), *context.projects.out_of_scope()])
    before = before if wishes == done.get("wishes") else Snapshot(store, None)
    # What the first round brings may tell whose the rest is.
    for _ in range(2 if before.commit != vault.commit else 0):
        paths = {path for kind in bookkeeping.all_parts() for path in kind.wanted(context, before)}
        _obtain(store, before, vault, paths - context.downloaded)
        context.downloaded |= paths
    had = {*done.get("projects", ()), *filter(context.projects.in_scope, (names.HOME_KEY, *context.projects.keys()))}
    _DONE.save(path, {"commit": vault.commit, "wishes": wishes, "projects": sorted(had)})
    return True


def narrow(context: Context) -> None:
    """After a pull. A cache that holds what is no longer for this machine is replaced."""
    store, machine, projects = context.vault.store, context.machine, context.projects
    if projects.scopes.is_everything or not isinstance(store, GitStore) or not store.may_filter:
        return
    had = _DONE.load(_DONE.path(machine.state_dir)).get("projects", ())
    if not store.is_partial or not all(map(projects.in_scope, had)):
        store.start_afresh(partial=True)
        fetch(machine, store)
