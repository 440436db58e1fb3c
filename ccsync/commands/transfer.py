"""`push`, `pull`, `sync` and `bind`."""

from __future__ import annotations

import contextlib
import os
from argparse import Namespace
from collections.abc import Callable
from functools import partial

from ccsync.commands import reporting, terminal
from ccsync.kinds.all_kinds import KINDS
from ccsync.kinds.plan import NO_DATA, Selection
from ccsync.kinds.sessions import pruning
from ccsync.local.machine import Machine
from ccsync.projects import binding
from ccsync.rules import names
from ccsync.support.errors import Contradiction, Unreachable, WrongUsage
from ccsync.support.text import Text
from ccsync.sync import overview
from ccsync.sync.request import Request
from ccsync.sync.workspace import Preview, Workspace
from ccsync.vault.store import CacheDamaged


def workspace() -> Workspace:
    return Workspace(Machine.current(), terminal.audience())


def transfer(options: Namespace) -> int:
    for kind in (kind for kind in KINDS if kind.name == options.kind):
        for narrowing in ("session", "project"):
            if getattr(options, narrowing) and narrowing not in kind.selectable_by:
                raise Contradiction(f"--{narrowing}", kind.name)
    here = workspace()
    with here.locked():
        session = None if options.session is None else _session(here, options.session)
        project = None if options.project is None else _project(here, options.project)
    request = Request(
        send=options.command != "pull",
        receive=options.command != "push",
        selection=Selection(None if options.kind == "all" else [options.kind], session, project),
        dry_run=options.dry_run,
        directories=reporting.whereabouts(),
    )
    return reporting.show(here.sync(request), dry_run=options.dry_run, as_json=options.json)


def _look_up(here: Workspace, selection: Selection, find: Callable[[Preview], list[str]]) -> list[str]:
    """Connects only if the vault as last seen has no answer."""
    with contextlib.suppress(CacheDamaged), here.preview(selection, fetch=False) as preview:
        if found := find(preview):
            return found
    with here.preview(selection) as preview:
        found = find(preview)
    if preview.offline and not found:
        raise Unreachable(preview.offline)
    return found


def _session(here: Workspace, start: str) -> str:
    found = _look_up(here, NO_DATA, partial(overview.session_ids, start=start)) if names.is_session_id(start) else []
    if not found:
        raise WrongUsage(Text('There is no session "{id}". `ccsync sessions` lists them.', id=start))
    if len(found) > 1:
        raise WrongUsage(Text('Several ids begin with "{id}". Name one: {ids}', id=start, ids=", ".join(found[:10])))
    return found[0]


def _project(here: Workspace, name: str) -> str:
    key = name if names.is_key(name) else names.key_from(name)

    def find(preview: Preview) -> list[str]:
        projects = preview.context.projects
        return [key] if projects.canonical(key) in (names.HOME_KEY, *projects.keys()) else []

    # A project that is new here gets its key while its sessions are planned.
    if not _look_up(here, Selection(project=key), find):
        raise WrongUsage(Text('There is no project "{key}". `ccsync projects` lists them.', key=name))
    return key


def bind(options: Namespace) -> int:
    here = workspace()
    with here.locked():
        with here.preview() as preview:
            projects = preview.context.projects
            separate = projects.keys()
            key, root = binding.bind(projects, options.key, os.path.abspath(os.path.expanduser(options.path)))
            projects.remember(published=False)
        terminal.say(Text("The project {key} is {path} on this machine.", key=key, path=root))
        for old in separate:
            if projects.canonical(old) != old:
                terminal.say(Text("The project {old}, which began in that folder, is now part of it.", old=old))
        if key not in projects.stored:
            terminal.say(Text("The vault has no project of that name yet. Its sessions will arrive there once it has."))
        online = not preview.offline
        request = Request(selection=Selection([kind.name for kind in KINDS], project=key))
        report = here.sync(request if online else request.offline())
    if not online:
        terminal.complain(Text("The vault is out of reach, and learns of this at the next sync."))
    return reporting.show(report) if report.received or report.notices else 0


def prune(options: Namespace) -> int:
    if not options.older_than >= 1:
        raise WrongUsage(Text("--older-than takes a number of days, from 1."))
    here = workspace()
    request = Request(receive=False, selection=NO_DATA, extra_plan=partial(pruning.drop_old, options.older_than))
    with here.locked():
        if not options.dry_run:
            here.sync(Request())
        would = here.sync(request._replace(dry_run=True))
        count = sum(step.item.kind == "session" for step in would.sent)
        if options.dry_run or not count:
            return reporting.show(would, dry_run=options.dry_run)
        statement = Text(
            "{count} {count:session|sessions} will leave the vault. "
            "No machine's copy is deleted, but one that no machine "
            "has any more is then only in the repository's history. `ccsync purge` frees the space.",
            count=count,
        )
        terminal.confirm(statement, Text("Go on?"), yes=options.yes)
        return reporting.show(here.sync(request))
