"""`tools`, `settings`, `mcp` and `memory`: each lists its items with their scopes, or gives one a scope."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ccsync.commands import reporting, terminal
from ccsync.commands.reporting import workspace
from ccsync.commands.table import JSON, TOOLS, Argument, Options, Run, command, flag, value
from ccsync.kinds.plan import Selection
from ccsync.kinds.setup import scoping
from ccsync.projects import machines
from ccsync.rules import names, scopes
from ccsync.support.errors import Contradiction, WrongUsage
from ccsync.support.text import Text
from ccsync.sync.request import Request
from ccsync.sync.workspace import Preview, Workspace

_STATES = {
    "here": Text("here"),
    "missing": Text("not installed"),
    "elsewhere": Text("not for this machine"),
    "unsynced": Text("not synced"),
}


def arguments(*actions: str) -> tuple[Argument, ...]:
    return (
        Argument("action", Text("leave it out to list"), {"nargs": "?", "choices": ["scope", *actions]}),
        value("name", "NAME", Text("as the list names it"), nargs="?"),
        value("scope", "SCOPE", Text("global, local, a machine or os:NAME; ! before one excludes it"), nargs="*"),
        flag("--here", Text("this machine only")),
        flag("--not-here", Text("not this machine")),
        Argument("--global", Text("every machine"), {"action": "store_true", "dest": "everywhere"}),
        JSON,
    )


def _scoped(name: str, help: Text, *actions: str, examples: Sequence[str] = ()) -> Callable[[Run | None], Run | None]:
    return command(name, help, *arguments(*actions), group=TOOLS, examples=examples)


def is_change(options: Options) -> bool:
    if options.action or options.here or options.not_here or options.everywhere:
        if not options.name:
            raise WrongUsage(
                Text("Name what the scope is for. `ccsync {command}` lists the names.", command=options.command)
            )
        return True
    return False


@_scoped("memory", Text("list the facts in memory, or say where one is true"))
@_scoped(
    "mcp", Text("list the MCP servers, or keep one to some machines"), examples=["mcp scope postgres desktop laptop"]
)
@_scoped(
    "settings",
    Text("list the keys of settings.json, or keep one to some machines"),
    examples=["settings scope model --here"],
)
@_scoped(
    "tools",
    Text("list skills and other files; add, remove or scope one"),
    "add",
    "remove",
    examples=["tools scope skills/deploy os:linux"],
)
def scoped(options: Options) -> int:
    here = workspace()
    if is_change(options):
        return _change(here, options)
    with here.preview() as preview:
        rows = scoping.subject(preview.context, options.command).rows()
    cells = [[row["name"], " ".join(row["scope"]), _STATES[row["state"]], ", ".join(row["machines"])] for row in rows]
    return reporting.show_listing(
        options, preview, rows, [Text("NAME"), Text("SCOPE"), Text("STATE"), Text("APPLIES ON")], cells
    )


def _change(here: Workspace, options: Options) -> int:
    request = Request(selection=Selection(["memory" if options.command == "memory" else "tools"]))
    with here.locked():
        with here.preview() as preview:
            subject = scoping.subject(preview.context, options.command)
            name = subject.find(options.name)
            terms = wanted_terms(preview, options, subject.scope(name))
            if terms is None:
                return show_scope(options, name, subject.scope(name), " ".join(subject.scope(name)))
            if names.is_pattern(name) and not any(name in row["name"] for row in subject.rows()):
                raise WrongUsage(Text('"{name}" names nothing. Name each item itself, with no wildcard.', name=name))
        me = here.machine
        # What is to leave this machine must be in the vault first.
        if not preview.offline and not scopes.applies(terms, me.id, me.os) and scopes.LOCAL not in terms:
            here.sync(request)
        with here.preview(fetch=False) as now:
            subject = scoping.subject(now.context, options.command)
            subject.set_scope(subject.find(name), terms)
            is_known = any(name in row["name"] for row in subject.rows())
        show_scope(options, name, terms, Text("The scope of {name} is now: {scope}", name=name, scope=" ".join(terms)))
        if not is_known and options.action != "add":
            terminal.complain(
                Text("Nothing has that name yet. Check it with `ccsync {command}`.", command=options.command)
            )
        if report := here.sync_if_in_reach(request):
            if options.json:
                return reporting.show_notices(report.notices)
            return reporting.show(report) if report.received or report.notices else 0
        here.sync(request.offline())
    terminal.complain(Text("The vault is out of reach, and learns of this at the next sync."))
    return 0


def show_scope(options: Options, name: str, terms: list[str], line: str) -> int:
    if options.json:
        terminal.show_json({"name": name, "scope": terms})
    else:
        terminal.say(line)
    return 0


def wanted_terms(preview: Preview, options: Options, current: list[str]) -> list[str] | None:
    me = preview.context.machine.id
    if preview.context.machine.is_ephemeral and (options.here or options.not_here):
        raise WrongUsage(Text("This machine's name does not last, so no scope can use it. See `ccsync config`."))
    choices = [
        (options.here, [me]),
        (options.not_here, scopes.without(current, me)),
        (options.everywhere or options.action == "add", [scopes.GLOBAL]),
        (options.action == "remove", [scopes.LOCAL]),
        (options.scope, options.scope),
    ]
    chosen = [words for given, words in choices if given]
    if len(chosen) > 1:
        raise WrongUsage(Text("Give either a scope or one of --here, --not-here and --global."))
    known = [me, *(machine.id for machine in machines.known(preview.context.vault))]
    try:
        terms = scopes.parse(chosen[0]) if chosen else None
        if unknown := scopes.unknown_machines(terms or [], known) if options.scope else []:
            raise ValueError(unknown[0])
    except ValueError as word:
        raise WrongUsage(
            Text(
                '"{word}" is no scope. Use global, os:linux, os:macos, os:windows or a machine ({known}), with ! to '
                "exclude.",
                word=word,
                known=", ".join(sorted(set(known))),
            )
        ) from None
    if terms and scopes.LOCAL in terms and terms[1:]:
        raise Contradiction(scopes.LOCAL, next(term for term in terms if term != scopes.LOCAL))
    return terms or None
