"""The scopes of settings keys, MCP servers and files.

A change waits in local state until it is in the vault. What is `local` is also on this machine's private list, so that
no other vault, and no older state of this one, can make it leave.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from ccsync.kinds.context import Context
from ccsync.kinds.plan import Published, Send
from ccsync.kinds.values.collection import ELSEWHERE, HERE, UNSYNCED, Reach
from ccsync.local.machine import Machine
from ccsync.privacy.policy import Outbox
from ccsync.privacy.private_list import PrivateList
from ccsync.rules import scopes
from ccsync.support import files
from ccsync.support.errors import Failure
from ccsync.support.files import Json
from ccsync.support.notices import Item
from ccsync.support.shapes import mapping, strings
from ccsync.support.state import StateFile
from ccsync.support.text import Text
from ccsync.vault.store import Snapshot, Store

PATH = "tools/scopes.json"
_SEPARATORS = {"file": "/", "setting": "."}
_WISHES = StateFile(
    "scopes.json",
    {kind: {str: [str]} for kind in ("file", "setting", "mcp")},
    remedy=Text("Delete it, and give again the scopes that you changed while the vault was out of reach."),
)


def _name_and_outer_names(kind: str, name: str) -> Iterator[str]:
    """The name, and then the names whose scope it takes if it has none."""
    yield name
    if kind not in _SEPARATORS:
        yield name.rpartition(":")[2]
    while kind in _SEPARATORS and (name := name.rpartition(_SEPARATORS[kind])[0]):
        yield name


def _decision(private: PrivateList, kind: str, name: str) -> Json:
    listed = private.scopes.get(kind, {})
    return next((listed[outer] for outer in _name_and_outer_names(kind, name) if outer in listed), {})


def _terms(given: Json, kind: str) -> dict[str, list[str]]:
    """A scope that cannot be read applies nowhere."""
    return {name: strings(terms) or [scopes.LOCAL] for name, terms in mapping(given.get(kind)).items()}


def _with_wishes(machine: Machine, stored: Json) -> Json:
    wishes = _WISHES.load(_WISHES.path(machine.state_dir))
    return {**stored, **{kind: {**mapping(stored.get(kind)), **mapping(wished)} for kind, wished in wishes.items()}}


def wish(machine: Machine, kind: str, name: str, terms: list[str]) -> None:
    path, private = _WISHES.path(machine.state_dir), PrivateList(machine)
    wishes = _WISHES.load(path)
    if private.fault or scopes.LOCAL in terms or _decision(private, kind, name):
        with private.editing():
            private.scopes.setdefault(kind, {})[name] = {"local": scopes.LOCAL in terms}
    _WISHES.save(path, {**wishes, kind: {**wishes.get(kind, {}), name: terms}})


def _learn(private: PrivateList, given: Json, vault: Snapshot, since: str) -> bool:
    """Any machine can make a name local. One that this machine decided on, only this machine can release."""
    changed = False
    for kind in given:
        for name, terms in sorted(_terms(given, kind).items(), key=lambda scope: len(scope[0])):
            local, known = scopes.LOCAL in terms, _decision(private, kind, name)
            if local == known.get("local", False):
                continue
            commit = known.get("since")
            is_exception = not since and name not in private.scopes.get(kind, {})
            if local or is_exception or (commit and vault.commit and vault.store.descends(vault.commit, commit)):
                private.scopes.setdefault(kind, {})[name] = {"local": local, "since": since}
                changed = True
    return changed


def _remember(private: PrivateList, given: Json, vault: Snapshot, since: str) -> None:
    if _learn(private, given, vault, since) and not private.fault:
        with private.editing():
            _learn(private, given, vault, since)


def carried_mark(machine: Machine) -> str:
    return machine.state("cache", "scopes-carried")


def carry_over(machine: Machine, store: Store) -> None:
    """Release 1.0.0 kept local scopes in the vault alone. They are taken from it as last seen, before any fetch."""
    if not os.path.exists(carried_mark(machine)) and not (private := PrivateList(machine)).fault:
        with contextlib.suppress(Failure, OSError):
            vault = Snapshot(store, store.cached())
            _remember(private, _with_wishes(machine, vault.json(PATH) or {}), vault, "")
            files.touch(carried_mark(machine))


def leave_vault(context: Context) -> None:
    """A project's key may be another one in the next vault, so its local servers go by their bare names."""
    private = GivenScopes(context).private
    if any(":" in name for name in private.scopes.get("mcp", {})):
        with private.editing():
            servers = private.scopes["mcp"]
            servers.update({name.rpartition(":")[2]: each for name, each in servers.items() if each.get("local")})


class GivenScopes:
    def __init__(self, context: Context) -> None:
        self._context, self.private = context, context.privacy
        self._stored = context.vault.json(PATH) or {}
        self._all = _with_wishes(context.machine, self._stored)
        _remember(self.private, self._all, context.vault, context.vault.commit or "-")

    def signature(self) -> object:
        return self._all, self.private.scopes

    def of_kind(self, kind: str) -> dict[str, list[str]]:
        """The names that have a scope of their own."""
        names = {**_terms(self._all, kind), **self.private.scopes.get(kind, {})}
        return {name: terms for name in names if (terms := self.terms(kind, name))}

    def terms(self, kind: str, name: str) -> list[str] | None:
        """The scope of `name`, or of the nearest thing that holds it."""
        if _decision(self.private, kind, name).get("local"):
            return [scopes.LOCAL]
        known = _terms(self._all, kind)
        return next((known[outer] for outer in _name_and_outer_names(kind, name) if outer in known), None)

    def reach(self, terms: list[str]) -> Reach:
        machine = self._context.machine
        return (
            UNSYNCED if scopes.LOCAL in terms else HERE if scopes.applies(terms, machine.id, machine.os) else ELSEWHERE
        )

    def plan(self) -> None:
        if self._all != self._stored:
            self._context.plan.sends.append(Send(Item("scopes", ""), Text("changed"), self._send))
        else:
            self._context.plan.remember.append(self._drop_wishes)

    def _drop_wishes(self) -> None:
        files.remove(_WISHES.path(self._context.machine.state_dir))

    def _send(self, draft: Outbox) -> Published:
        draft.put_masked(PATH, files.encode_json(self._all))
        return lambda _: self._drop_wishes()
