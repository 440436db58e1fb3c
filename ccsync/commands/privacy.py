"""`ignore`, `forget`, `purge` and `mask`."""

from __future__ import annotations

import contextlib
import os
from argparse import Namespace
from collections.abc import Iterator

from ccsync.commands import reporting, terminal
from ccsync.commands.transfer import workspace
from ccsync.kinds.context import Context
from ccsync.kinds.plan import Selection
from ccsync.kinds.sessions import ignore_list
from ccsync.local.machine import Machine
from ccsync.privacy.masking.masks import Masker
from ccsync.privacy.policy import Policy
from ccsync.privacy.private_list import PrivateList
from ccsync.support.errors import Contradiction, Failure, Unreachable, WrongUsage
from ccsync.support.notices import WAITING
from ccsync.support.text import Text, listed
from ccsync.sync.purge import purge_everything
from ccsync.sync.request import Request
from ccsync.sync.workspace import Workspace


def _named_session(options: Namespace) -> str:
    if options.session and options.id and options.session != options.id:
        raise Contradiction("--session", options.id)
    session = options.session or options.id or os.environ.get("CLAUDE_CODE_SESSION_ID")
    if not session:
        raise WrongUsage(Text("Name the session with --session ID. `ccsync sessions` lists them."))
    return str(session)


def _readable(machine: Machine) -> PrivateList:
    privacy = PrivateList(machine.claude.root)
    if privacy.fault:
        raise Failure(privacy.fault)
    return privacy


def ignore(options: Namespace) -> int:
    """Every option is carried out. What lets more leave comes first, so that a contradiction keeps things here."""
    if options.only and options.all_projects:
        raise Contradiction("--only", "--all-projects")
    named = options.session or options.id
    adds = named or options.project or options.project_wide or options.only
    this_session = not (adds or options.list or options.undo or options.all_projects)
    if options.reason is not None and not (adds or this_session):
        raise Contradiction("--reason", "--undo" if options.undo else "--list" if options.list else "--all-projects")
    here = Workspace(Machine.current_or_new(), terminal.audience())
    _readable(here.machine)
    with here.as_last_seen() as context:
        lines = list(_change_list(context, options, one_session=bool(named or this_session)))
    if not options.json:
        for line in lines:
            terminal.say(line)
    return _list(context.privacy, as_json=options.json) if options.list or options.json else 0


def _change_list(context: Context, options: Namespace, *, one_session: bool) -> Iterator[Text]:
    projects = list(options.project or ())
    if options.undo:
        yield Text("{name} is no longer ignored.", name=ignore_list.release(context, options.undo))
    if options.project_wide:
        session = _named_session(options) if one_session else os.environ.get("CLAUDE_CODE_SESSION_ID")
        projects.append(ignore_list.project_folder(context, session, os.getcwd()))
    elif one_session:
        family, in_vault = ignore_list.ignore_session(context, _named_session(options), options.reason)
        yield Text("Session {id} is ignored: nothing more of it is sent.", id=family[0])
        if family[1:]:
            yield Text("So are its copies: {names}.", names=listed(family[1:]))
        yield from _point_to_forget(in_vault)
    for wanted in projects:
        name, in_vault, remembered = ignore_list.ignore_project(context, wanted, options.reason)
        yield Text("The project {name} is ignored, with its memory and its MCP servers.", name=name)
        if os.path.isabs(name) and not context.machine.has_folder(name):
            yield Text("There is no such folder now. Check the name.")
        yield from _point_to_forget(in_vault)
        if remembered:
            yield Text("The vault keeps the memory that it has of {names}.", names=listed(remembered))
    if options.only or options.all_projects:
        chosen = ignore_list.choose_only(context, options.only or (), options.reason)
        yield Text("Only these projects sync: {names}.", names=listed(chosen)) if chosen else Text("All projects sync.")


def _point_to_forget(in_vault: list[str]) -> Iterator[Text]:
    if in_vault:
        yield Text(
            "The vault already has a copy of {names}. `ccsync forget --session {id} --keep-local` removes one.",
            names=listed(in_vault),
            id=in_vault[0],
        )


def _list(privacy: PrivateList, *, as_json: bool) -> int:
    tables = {"session": privacy.sessions, "project": privacy.projects, "only": privacy.only or {}}
    rows = [
        {"kind": kind, "name": name, "reason": str(entry.get("reason", ""))}
        for kind, table in tables.items()
        for name, entry in table.items()
    ]
    if as_json:
        terminal.show_json(rows)
    elif rows:
        terminal.table([Text("KIND"), Text("NAME"), Text("REASON")], [list(row.values()) for row in rows])
    else:
        terminal.say(Text("Nothing is ignored."))
    return 0


def forget(options: Namespace) -> int:
    here = workspace()
    _readable(here.machine)
    with here.locked():
        with here.preview() as preview:
            target = ignore_list.forgetting_target(preview.context, _named_session(options))
        if options.keep_local:
            statement = Text("{item} will be deleted from the vault and the other machines.", item=target.item.label())
        else:
            statement = Text("{item} will be deleted from the vault and from every machine.", item=target.item.label())
        terminal.confirm(statement, Text("Go on?"), yes=options.yes)
        ignore_list.forget(preview.context, target, keep_local=options.keep_local)
        request, report = Request(selection=Selection(["session"], target.item.id)), None
        with contextlib.suppress(Unreachable):
            report = here.sync(request)
        if report is None:
            report = here.sync(request.offline())
            terminal.say(Text("The vault is out of reach. The session is forgotten there at the next sync."))
    for notice in report.notices:
        terminal.say(notice.text if notice.level == WAITING else reporting.describe(notice))
    terminal.say(Text("Forgotten. The repository's history still holds its text, until you run `ccsync purge`."))
    if target.relatives:
        terminal.say(
            Text(
                "These copies begin with the same words, and stay until you forget them: {names}.",
                names=listed(target.relatives),
            )
        )
    return reporting.PARTLY_DONE if any(n.level != WAITING for n in report.unfinished()) else 0


def purge(options: Namespace) -> int:
    here = workspace()
    Policy(here.machine).require_masks()
    statement = Text(
        "This replaces the vault's whole history with its present state, masked afresh, and cannot be undone. "
        "The other machines follow by themselves."
    )
    terminal.confirm(statement, Text("Go on?"), yes=options.yes)
    result = purge_everything(here)
    terminal.say(Text("Purged, with {masked} new {masked:mask|masks}.", masked=result.masked))
    if result.withheld:
        terminal.say(
            Text("{count} {count:checkpoint|checkpoints} with a secret left the vault.", count=result.withheld)
        )
    terminal.say(
        Text(
            "The host may keep the old commits until it collects garbage, and so may its backups, forks and any clone. "
            "Change every secret that was in them. On your own server, run `git gc --prune=now`."
        )
    )
    for notice in result.context.plan.notices:
        terminal.complain(reporting.describe(notice))
    return reporting.PARTLY_DONE if result.context.plan.notices else 0


def mask(options: Namespace) -> int:
    machine = Machine.current_or_new()
    privacy = _readable(machine)
    if options.action == "add" and machine.config["masking"] == "off":
        raise WrongUsage(Text("Masking is off here, so no pattern applies. Run `ccsync config masking on` first."))
    if options.action and not options.pattern:
        raise WrongUsage(Text("Give the pattern, as a regular expression."))
    if options.action == "add":
        try:
            Masker(patterns=[options.pattern])
        except ValueError as error:
            raise WrongUsage(Text("That is no pattern to mask by: {reason}", reason=error)) from None
    elif options.action == "remove" and options.pattern not in privacy.patterns:
        raise WrongUsage(Text("There is no such pattern. `ccsync mask` lists them."))
    if options.action:
        with privacy.editing():
            others = [pattern for pattern in privacy.patterns if pattern != options.pattern]
            privacy.patterns = [*others, options.pattern] if options.action == "add" else others
    if options.json:
        terminal.show_json(privacy.patterns)
        return 0
    for line in privacy.patterns or [Text("There are no patterns of your own.")]:
        terminal.say(line)
    if options.action == "add":
        terminal.say(Text("A pattern can give away what it hides, so it does not travel. Add it on each machine."))
    return 0
