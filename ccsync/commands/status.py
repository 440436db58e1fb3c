"""`status`."""

from __future__ import annotations

import os

from ccsync.commands import reporting, terminal, verdict
from ccsync.commands.machines import newer_clients
from ccsync.commands.projects import moved_projects, project_rows, show_unbound, unbound
from ccsync.commands.reporting import workspace
from ccsync.commands.table import JSON, SYNCING, VERBOSE, Options, command, flag
from ccsync.install import hooks, versions
from ccsync.kinds.all_kinds import KINDS
from ccsync.kinds.plan import EVERYTHING
from ccsync.local import profiles
from ccsync.local.config import Config
from ccsync.rules import remotes
from ccsync.support.errors import Contradiction, WrongUsage
from ccsync.support.notices import PROBLEM
from ccsync.support.text import Text, duration, timestamp
from ccsync.sync import upkeep
from ccsync.sync.last_run import LastRun
from ccsync.sync.request import VAULT
from ccsync.sync.workspace import Workspace


@command(
    "status",
    Text("show what would go out and come in, and what needs you"),
    flag("--line", Text("say in a few words whether all is sent, with no connection")),
    JSON,
    VERBOSE,
    group=SYNCING,
)
def status(options: Options) -> int:
    if options.line and (options.json or options.verbose):
        raise Contradiction("--line", "--json" if options.json else "--verbose")
    if options.line and not Config.load(profiles.state_dir()):
        terminal.say(Text("not set up"))
        return WrongUsage.exit_status
    here = workspace()
    if options.line:
        with here.preview(EVERYTHING, fetch=False) as preview:
            terminal.say(verdict.in_few_words(preview))
        return 0
    return _in_full(here, options)


def _in_full(here: Workspace, options: Options) -> int:
    machine = here.machine
    with here.preview(EVERYTHING, reporting.whereabouts()) as preview:
        known, summing = project_rows(preview), verdict.of(preview)
        waiting = unbound(known)
        left = [text for row in known if (text := preview.context.projects.left_in_stand_in(row["key"]))]
        size = upkeep.vault_size(machine)
        warnings = newer_clients(preview) + versions.update_warnings(preview.context.vault)
        warnings += upkeep.size_warnings(size) + [text for kind in KINDS for text in kind.warnings(preview.context)]
        staying = [each for kind in KINDS for each in kind.left_behind(preview.context)]
        moved = moved_projects(known, preview.context)
    if os.path.exists(machine.unsent_chat):
        warnings.append(Text("Shared chat could not reach the vault. What is queued goes with the next sync."))
    warnings += filter(None, [hooks.advice(machine)])
    warnings += moved + left + [_not_syncing(folder) for folder in profiles.without_ccsync(machine)]
    last_run = LastRun(machine)
    report, last, vault = preview.report, last_run.last_success(), remotes.without_password(machine.config["remote"])
    earlier = [each for each in last_run.standing if each.notice.text not in [n.text for n in report.notices]]
    earlier = [
        each for each in earlier if not any(each.notice.text in (text or "") for text in (preview.offline, *warnings))
    ]
    # The vault answers now, so whatever stopped the last run may be over.
    failed = [each for each in earlier if each.notice[:2] == (PROBLEM, VAULT) and not preview.offline]
    if options.json:
        terminal.show_json(
            {
                "verdict": summing.sentence,
                "in_sync": summing.is_in_sync,
                "awaiting": summing.awaiting,
                "machine": machine.id,
                "remote": vault,
                "reachable": not preview.offline,
                "vault_bytes": size,
                "last_sync": timestamp(last),
                "outgoing": reporting.steps_json(report.sent),
                "incoming": reporting.steps_json(report.received),
                "unbound": [row["key"] for row in waiting],
                "left_behind": [{"name": name, "command": line} for name, line in staying],
                "warnings": [*filter(None, [preview.offline]), *warnings],
                "notices": reporting.notices_json(report.notices + [each.notice for each in earlier]),
            }
        )
        return 0
    summing.show()
    terminal.say(
        Text("Machine {machine}, vault {vault} ({size})", machine=machine.id, vault=vault, size=terminal.size(size))
    )
    terminal.say(Text("Last sync: {age} ago", age=duration(machine.now() - last)) if last else Text("Last sync: never"))
    if preview.offline:
        terminal.say(reporting.offline_note(preview.offline))
    reporting.show_steps(Text("To send:"), report.sent, verbose=options.verbose)
    reporting.show_steps(Text("To receive:"), report.received, verbose=options.verbose)
    for text in summing.awaiting:
        terminal.say(text)
    for notice in report.notices:
        terminal.say(reporting.describe(notice))
    for each in earlier:
        age = duration(machine.now() - each.since)
        if each in failed:
            text = Text(
                "The vault answers now. Run `ccsync sync`, which last failed so: {reason}", reason=each.notice.text
            )
            terminal.say(text)
        else:
            terminal.say(Text("{notice} (since {age} ago)", notice=reporting.describe(each.notice), age=age))
    for warning in warnings:
        terminal.say(Text("Warning: {warning}", warning=warning), style=terminal.YELLOW)
    show_unbound(waiting)
    reporting.show_left_behind(staying, verbose=options.verbose)
    return 0


def _not_syncing(folder: str) -> Text:
    return Text(
        "The profile {path} does not sync. To set it up, run `ccsync init` with CLAUDE_CONFIG_DIR set to it.",
        path=folder,
    )
