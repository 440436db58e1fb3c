"""`import`, and what `init` does when it meets the classic tool."""

from __future__ import annotations

import contextlib
import os
from functools import partial

from ccsync.classic import installation, moving, naming, old_vault
from ccsync.classic.old_vault import OldVault
from ccsync.classic.withheld import Withheld
from ccsync.commands import reporting, terminal
from ccsync.commands.reporting import workspace
from ccsync.commands.table import DRY_RUN, YES, Options, command, value
from ccsync.install import client, join
from ccsync.install.init_options import InitOptions
from ccsync.kinds.context import Context
from ccsync.kinds.plan import NO_DATA, Plan
from ccsync.local.audience import Audience
from ccsync.local.machine import Machine
from ccsync.support import system
from ccsync.support.errors import Failure, Unreachable, WrongUsage
from ccsync.support.notices import NEWS, Notice
from ccsync.support.text import Text
from ccsync.sync.request import Report, ReportLine, Request
from ccsync.sync.workspace import Workspace


def join_in_its_place(asked: InitOptions, audience: Audience, confirm: join.Confirm) -> Machine:
    """The list is taken over before the machine is set up, so that no sync can ever run without it."""
    before = Machine.current_or_new()
    root, installed = installation.find_vault(before), installation.is_installed(before)
    withheld = Withheld(before, OldVault(root, Plan()) if root else None)
    if installed:
        statement = Text(
            "The classic sync tool is installed here, and the two cannot share Claude Code's files. "
            "Its hooks will be removed and its links become folders. Its vault stays as it is."
        )
        confirm(statement, Text("Go on?"))
    withheld.save()
    if asked.machine_id is None and "remote" not in before.config.values and (known_as := naming.old_id(before)):
        asked = asked._replace(machine_id=naming.valid_id(known_as))
    machine = join.join(asked, audience, confirm, terminal.say)
    if installed:
        with Workspace(machine, audience).as_last_seen() as context:
            moving.detach(root or os.path.join(machine.home, "claude-code-sync"), context)
            _apply(context.plan, isolated=False)
        _show_notices(context.plan.notices)
        terminal.say(Text("To bring over what its vault holds, run `ccsync import {path}`.", path=root or "PATH"))
    return machine


@command(
    "import",
    Text("move over from the classic template tool"),
    value("path", "PATH", Text("the clone of its vault")),
    DRY_RUN,
    YES,
)
def import_vault(options: Options) -> int:
    here, root = workspace(), system.typed_path(options.path)
    if not old_vault.is_vault(root):
        raise WrongUsage(Text("{path} is no classic vault. Name its clone, such as ~/claude-code-sync.", path=root))
    withheld = Withheld(here.machine, OldVault(root, Plan()))
    with here.locked():
        with here.preview() as preview:
            context = preview.context
            if preview.offline:
                raise Unreachable(preview.offline)
            if context.privacy.fault:
                raise Failure(context.privacy.fault)
            moving.forget(root, context)
            moving.detach(root, context)
            if options.dry_run:
                return _preview(root, context)
            reporting.show_steps(
                Text("First:"), [ReportLine(each.item, each.what) for each in context.plan.receives], verbose=True
            )
            statement = Text(
                "The sessions, memory, settings, hooks, skills and MCP servers in {path} go to your vault, "
                "and so to all your machines. The old vault stays as it is.",
                path=root,
            )
            terminal.confirm(statement, Text("Go on?"), yes=options.yes)
            withheld.save()
            _apply(context.plan, isolated=False)
        client.add(here.machine, client.COMMANDS)
        return _carry(here, root, context.plan.notices)


def _carry(here: Workspace, root: str, notices: list[Notice]) -> int:
    introduced = here.sync(Request(selection=NO_DATA, extra_plan=partial(moving.introduce, root)))
    # What the machines have at full length goes and comes first, so that the old vault only fills the gaps.
    first = here.sync(Request())
    with here.preview(fetch=False) as preview:
        moving.carry(root, preview.context)
        imported = _apply(preview.context.plan, isolated=True)
    reporting.show_steps(Text("Imported:"), imported, verbose=True)
    last = here.sync(Request())
    status = reporting.show(_joined([introduced, first], last))
    return _show_notices([*notices, *introduced.notices, *preview.context.plan.notices]) or status


def _joined(earlier: list[Report], last: Report) -> Report:
    """What still fails is in the last report too."""
    last.sent[:0] = [step for report in earlier for step in report.sent]
    last.received[:0] = [step for report in earlier for step in report.received]
    last.notices[:0] = [each for each in earlier[-1].notices if each.level == NEWS and each not in last.notices]
    return last


def _preview(root: str, context: Context) -> int:
    moving.introduce(root, context)
    moving.carry(root, context)
    plan = context.plan
    steps = [ReportLine(each.item, each.what) for each in plan.sends] + [
        ReportLine(each.item, each.what) for each in plan.receives
    ]
    terminal.say(Text("Would import:") if steps else Text("There is nothing to import."))
    for step in steps:
        terminal.say(Text("{item}: {what}", item=step.item.label(), what=step.what), indent=2)
    return _show_notices(plan.notices)


def _apply(plan: Plan, *, isolated: bool) -> list[ReportLine]:
    done = []
    for change in plan.receives:
        with plan.isolating(change.item) if isolated else contextlib.nullcontext():
            change.apply()
            done.append(ReportLine(change.item, change.what))
    return done


def _show_notices(notices: list[Notice]) -> int:
    for notice in dict.fromkeys(notices):
        left = Text("Not carried: {notice}", notice=notice.sentence())
        terminal.complain(reporting.describe(notice) if notice.level == NEWS else left)
    return reporting.PARTLY_DONE if any(notice.level != NEWS for notice in notices) else 0
