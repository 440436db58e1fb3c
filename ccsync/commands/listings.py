"""`status`, `sessions`, `projects` and `machines`."""

from __future__ import annotations

import os
from argparse import Namespace
from functools import partial

from ccsync.commands import reporting, terminal
from ccsync.commands.transfer import workspace
from ccsync.install import versions
from ccsync.kinds.all_kinds import KINDS
from ccsync.kinds.plan import EVERYTHING
from ccsync.kinds.sessions import pruning
from ccsync.rules import remotes
from ccsync.support.errors import WrongUsage
from ccsync.support.files import Json
from ccsync.support.notices import PROBLEM
from ccsync.support.text import Text, duration
from ccsync.sync import overview, upkeep
from ccsync.sync.last_run import LastRun
from ccsync.sync.request import VAULT, Request
from ccsync.sync.workspace import Preview

_STATES = {
    "synced": Text("synced"),
    "to-push": Text("to push"),
    "to-pull": Text("to pull"),
    "both": Text("to push and pull"),
    "vault-only": Text("vault only"),
    "ignored": Text("ignored"),
    "local-only": Text("only here"),
    "problem": Text("problem"),
}


def status(options: Namespace) -> int:
    here = workspace()
    machine, last_run = here.machine, LastRun(here.machine)
    with here.preview(EVERYTHING, reporting.whereabouts()) as preview:
        known = overview.project_list(preview)
        unbound = [row for row in known if not row["bound"]]
        size = upkeep.vault_size(machine)
        warnings = overview.newer_clients(preview) + versions.update_warnings(preview.context.vault)
        warnings += upkeep.size_warnings(size) + [text for kind in KINDS for text in kind.warnings(preview.context)]
    if os.path.exists(machine.unsent_chat):
        warnings.append(Text("Shared chat could not reach the vault. What is queued goes with the next sync."))
    warnings += overview.moved_projects(known, machine)
    report, last, vault = preview.report, last_run.last_success(), remotes.without_password(machine.config["remote"])
    earlier = [each for each in last_run.standing if each.notice.text not in [n.text for n in report.notices]]
    earlier = [each for each in earlier if each.notice.text != preview.offline]
    # The vault answers now, so whatever stopped the last run may be over.
    failed = [each for each in earlier if each.notice[:2] == (PROBLEM, VAULT) and not preview.offline]
    if options.json:
        terminal.show_json(
            {
                "machine": machine.id,
                "remote": vault,
                "reachable": not preview.offline,
                "vault_bytes": size,
                "last_sync": overview.timestamp(last),
                "outgoing": reporting.steps_json(report.sent),
                "incoming": reporting.steps_json(report.received),
                "unbound": [row["key"] for row in unbound],
                "warnings": [*filter(None, [preview.offline]), *warnings],
                "notices": reporting.notices_json(report.notices + [each.notice for each in earlier]),
            }
        )
        return 0
    terminal.say(
        Text("Machine {machine}, vault {vault} ({size})", machine=machine.id, vault=vault, size=terminal.size(size))
    )
    terminal.say(Text("Last sync: {age} ago", age=duration(machine.now() - last)) if last else Text("Last sync: never"))
    if preview.offline:
        terminal.say(Text("{reason} What follows goes by the vault as last seen.", reason=preview.offline))
    reporting.show_steps(Text("To send:"), report.sent)
    reporting.show_steps(Text("To receive:"), report.received)
    if not (report.sent or report.received or report.unfinished() or preview.offline):
        terminal.say(Text("Everything is in sync."), style=terminal.GREEN)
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
    show_unbound(unbound)
    return 0


def show_unbound(rows: list[Json]) -> None:
    if rows:
        terminal.say(Text("Unbound projects, whose sessions wait in ~/claude-sessions:"))
    for row in rows:
        if row["suggestion"]:
            terminal.say(
                Text('{key}: if it is the same project, run `ccsync bind {key} "{suggestion}"`', **row), indent=2
            )
        else:
            terminal.say(Text("{key}: run `ccsync bind {key} PATH`", **row), indent=2)


def show(options: Namespace, preview: Preview, rows: list[Json], headings: list[Text], cells: list[list[str]]) -> int:
    if preview.offline:
        terminal.complain(Text("{reason} What follows goes by the vault as last seen.", reason=preview.offline))
    if options.json:
        terminal.show_json(rows)
    elif rows:
        terminal.table(headings, cells)
    else:
        terminal.say(Text("None found."))
    return 0


SESSION_HEADINGS = [
    Text("ID"),
    Text("TITLE"),
    Text("PROJECT"),
    Text("MACHINE"),
    Text("AGE"),
    Text("SIZE"),
    Text("STATE"),
]


def session_cells(row: Json) -> list[str]:
    named = [row["id"][:8], row["title"][:80], row["project"], row["machine"]]
    age = "" if row["age_seconds"] is None else duration(row["age_seconds"])
    return [*named, age, terminal.size(row["size"]), _STATES[row["state"]]]


def sessions(options: Namespace) -> int:
    with workspace().preview(EVERYTHING, reporting.whereabouts()) as preview:
        rows = overview.sessions(preview, options.words)
    return show(options, preview, rows, SESSION_HEADINGS, list(map(session_cells, rows)))


def projects(options: Namespace) -> int:
    with workspace().preview(EVERYTHING, reporting.whereabouts()) as preview:
        rows = overview.project_list(preview)
    headings = [Text("KEY"), Text("HERE"), Text("SESSIONS"), Text("MACHINES"), Text("REMOTE")]
    cells = [
        [
            row["key"],
            row["path"] if row["bound"] else Text("unbound ({path})", path=row["path"]),
            str(row["sessions"]),
            ", ".join(row["machines"]),
            "".join(row["remotes"][:1]),
        ]
        for row in rows
    ]
    return show(options, preview, rows, headings, cells)


def _retire(machine_id: str, *, as_json: bool) -> int:
    here = workspace()
    with here.preview() as preview:
        others = [row["id"] for row in overview.machine_list(preview) if not row["here"]]
    if machine_id not in others:
        raise WrongUsage(Text('"{id}" is none of the other machines. `ccsync machines` lists them.', id=machine_id))
    return reporting.show(here.sync(Request(extra_plan=partial(pruning.retire, machine_id))), as_json=as_json)


def machines(options: Namespace) -> int:
    if options.forget:
        return _retire(options.forget.lower(), as_json=options.json)
    with workspace().preview() as preview:
        rows = overview.machine_list(preview)
    headings = [Text("ID"), Text("OS"), Text("HOME"), Text("CLAUDE CODE"), Text("CCSYNC"), Text("NOTE")]
    cells = [
        [
            Text("{id} (this one)", **row) if row["here"] else row["id"],
            *(row[field] for field in ("os", "home", "claude_version", "ccsync_version", "note")),
        ]
        for row in rows
    ]
    return show(options, preview, rows, headings, cells)
