"""`projects` and `bind`."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter

from ccsync.commands import reporting, terminal
from ccsync.commands.reporting import workspace
from ccsync.commands.sessions import session_rows
from ccsync.commands.table import JSON, SESSIONS, command, value
from ccsync.kinds.all_kinds import KINDS
from ccsync.kinds.plan import EVERYTHING, Selection
from ccsync.local.machine import Machine
from ccsync.projects import binding, machines
from ccsync.support import system
from ccsync.support.files import Json
from ccsync.support.text import Text
from ccsync.sync.request import Request
from ccsync.sync.workspace import Preview


@command("projects", Text("list the projects and where they are here"), JSON, group=SESSIONS)
def list_projects(options: Namespace) -> int:
    with workspace().preview(EVERYTHING, reporting.whereabouts()) as preview:
        rows = project_rows(preview)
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
    return reporting.show_listing(options, preview, rows, headings, cells)


@command(
    "bind",
    Text("say which folder a project is on this machine"),
    value("key", "KEY", Text("the project, as `ccsync projects` names it")),
    value("path", "PATH", Text("its folder here (default: the current one)"), nargs="?", default="."),
    group=SESSIONS,
    examples=["bind shop ~/src/shop"],
)
def bind(options: Namespace) -> int:
    here = workspace()
    with here.locked():
        with here.preview() as preview:
            projects = preview.context.projects
            separate = projects.keys()
            key, root = binding.bind(projects, options.key, system.typed_path(options.path))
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


def project_rows(preview: Preview) -> list[Json]:
    projects = preview.context.projects
    counts = Counter(row["project"] for row in session_rows(preview, []))
    maps = {other.id: machines.checkouts(projects.vault, other) for other in machines.known(projects.vault)}
    return [
        {
            "key": key,
            "bound": bool(projects.checkouts(key)),
            "path": projects.root(key),
            "paths": projects.checkouts(key),
            "sessions": counts[key],
            "remotes": projects.remotes(key),
            "machines": [name for name, listed in maps.items() if listed.keys() & set(projects.aliases(key))],
            "suggestion": None if projects.checkouts(key) else binding.suggestion(projects, key),
        }
        for key in sorted({*projects.keys(), *filter(None, counts)})
    ]


def moved_projects(rows: list[Json], machine: Machine) -> list[Text]:
    """Those that other machines may go on sending sessions for."""
    return [
        Text(
            "The folder of {key}, {path}, is gone. If it moved, run `ccsync bind {key} PATH`.",
            key=row["key"],
            path=row["path"],
        )
        for row in rows
        if row["bound"] and set(row["machines"]) - {machine.id} and not machine.has_folder(row["path"])
    ]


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
