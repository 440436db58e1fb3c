"""`diff`, `resolve` and `undo`."""

from __future__ import annotations

import difflib
import os

from ccsync.commands import joining_by_hand, reporting, terminal
from ccsync.commands.reporting import workspace
from ccsync.commands.table import DRY_RUN, JSON, TOOLS, Options, command, flag, value
from ccsync.kinds.all_kinds import KINDS
from ccsync.kinds.plan import Difference, Selection, Side
from ccsync.rules import paths
from ccsync.support import system
from ccsync.support.errors import WrongUsage
from ccsync.support.text import Text
from ccsync.sync import undo as undoing
from ccsync.sync.request import Request

_DIFFERENCES = Selection([kind.name for kind in KINDS if not kind.is_bulky], thorough=True)


def diff_lines(old: str, new: str, labels: tuple[str, str]) -> list[str]:
    if "\0" in old + new:
        return [Text("Binary content differs.")]
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), *labels, lineterm="")
    return list(lines) or [Text("Only line ends or the run bit differ.")]


@command(
    "diff",
    Text("show what this machine and the others have differently"),
    value("name", "NAME", Text("only names that start so"), nargs="?"),
    JSON,
    group=TOOLS,
)
def diff(options: Options) -> int:
    with workspace().preview(_DIFFERENCES) as preview:
        found = [each for each in preview.context.plan.differences if each.item.id.startswith(options.name or "")]
    if options.json:
        rows = [
            {
                "kind": each.item.kind,
                "name": each.item.id,
                "machine": each.machine,
                "mine": each.mine,
                "theirs": each.theirs,
            }
            for each in found
        ]
        terminal.show_json(rows)
        return 0
    for each in found:
        terminal.say(each.item.label())
        for line in diff_lines(each.theirs, each.mine, (f"theirs ({each.machine})", "mine")):
            terminal.say(line.expandtabs(4))
        terminal.say()
    terminal.say(
        Text("To settle one: `ccsync resolve NAME` with --mine, --theirs, --both or --edit.")
        if found
        else Text("Nothing differs.")
    )
    return 0


@command(
    "resolve",
    Text("settle a difference"),
    value("name", "PATH", Text("a file, folder or key, as `ccsync diff` names it")),
    flag("--mine", Text("this machine's version goes everywhere")),
    flag("--theirs", Text("the vault's version replaces this machine's")),
    flag("--both", Text("keep the lines of both versions of a text file")),
    flag("--edit", Text("join the two in your editor")),
    group=TOOLS,
    examples=["resolve CLAUDE.md --both"],
)
def resolve(options: Options) -> int:
    if options.mine + options.theirs + options.both + options.edit != 1:
        raise WrongUsage(Text("Give one of --mine, --theirs, --both and --edit."))
    here = workspace()
    with here.locked(), here.preview(_DIFFERENCES) as preview:
        differences = preview.context.plan.differences
    name = _name_meant(options.name, differences, here.machine.claude.root)
    settled = [each for each in differences if each.answers_to(name)]
    # No lock is held meanwhile, since an editor can stay open for long.
    is_joined, drafts, written = options.both or options.edit, joining_by_hand.Drafts(here.machine), set[str]()
    try:
        texts = (
            joining_by_hand.texts_for(here.machine, settled, drafts if options.edit else None) if is_joined else None
        )
        choice = texts or (Side.MINE if options.mine else Side.THEIRS)
        report = here.sync(Request(selection=_DIFFERENCES._replace(choice=(name, choice))))
        written = {each.item.id for each in report.received if texts and each.item.id in texts.taken}
    finally:
        drafts.close(written)
    # What waits for approval is named in one notice, which has no id.
    is_waiting = is_joined and any(each.item.id not in written for each in settled)
    related = [name, *(each.item.id for each in settled), *([""] if is_waiting else [])]
    reporting.keep_related(report, lambda item: item.id in related)
    return reporting.show(report)


def _name_meant(typed: str, differences: list[Difference], claude_dir: str) -> str:
    """It may be a path, as a shell completes it, or the end of just one name."""
    path, name = system.typed_path(typed), typed.replace(os.sep, "/").rstrip("/")
    if not any(each.answers_to(name) for each in differences):
        inside = paths.relative(system.OS, claude_dir, path) or name
        alike = [each.item.id for each in differences if f"/{each.item.id}".lower().endswith("/" + name.lower())]
        is_a_file = any(os.path.lexists(each) for each in (path, os.path.join(claude_dir, name)))
        guess = alike[0] if len(alike) == 1 and not is_a_file else inside
        name = next((each.item.id for each in differences if each.path == path), guess)
    if not any(each.answers_to(name) for each in differences):
        raise WrongUsage(Text('Nothing differs in "{name}". `ccsync diff` shows what does.', name=typed))
    return name


@command("undo", Text("take back the last pull's changes to this machine's set-up"), DRY_RUN, group=TOOLS)
def undo(options: Options) -> int:
    here = workspace()
    with here.locked(), here.preview(fetch=False) as preview:
        if options.dry_run:
            items = [item for saved in undoing.last_pull(preview.context) for item in undoing.items_of(saved)]
            result = undoing.Undone(items, [], [])
        else:
            result = undoing.undo(preview.context)
    if result.restored:
        terminal.say(Text("Would put back:") if options.dry_run else Text("Put back, on this machine only:"))
    elif not result.left:
        terminal.say(Text("There is nothing to undo."))
    for item in dict.fromkeys(result.restored):
        terminal.say(item.label(), indent=2)
    for text in (*result.left, *result.notes):
        terminal.complain(text)
    return reporting.PARTLY_DONE if result.left else 0
