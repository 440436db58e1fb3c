"""A run's report, for people and as JSON."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable

from ccsync.commands import terminal
from ccsync.commands.table import Options
from ccsync.install import hooks
from ccsync.local.machine import Machine
from ccsync.support.files import Json
from ccsync.support.notices import NEWS, PROBLEM, Item, Notice
from ccsync.support.patterns import lazy
from ccsync.support.text import Text, listed, localised
from ccsync.sync.request import Report, ReportLine
from ccsync.sync.workspace import Preview, Workspace

PARTLY_DONE = 3
_ONE_BY_ONE, _LISTED = 3, 12
_UUID = lazy(r"\b([0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b")


def whereabouts() -> list[str]:
    try:
        return [os.getcwd()]
    except OSError:
        return []


def steps_json(steps: list[ReportLine]) -> list[Json]:
    return [{"kind": step.item.kind, "id": step.item.id, "title": step.item.title, "what": step.what} for step in steps]


def notices_json(notices: list[Notice]) -> list[Json]:
    return [{"level": n.level.value, "kind": n.item.kind, "id": n.item.id, "message": n.text} for n in notices]


def show_steps(heading: Text, steps: list[ReportLine], *, verbose: bool = False, dry_run: bool = False) -> None:
    """A kind with many items gets one line, and its deletions another. A dry run lists the files of the work."""
    by_kind: dict[tuple[str, bool], list[ReportLine]] = {}
    for step in steps:
        by_kind.setdefault((step.item.kind, step.deletes), []).append(step)
    if steps:
        terminal.say(heading, style=terminal.BOLD)
    for alike in by_kind.values():
        in_full = verbose or (dry_run and alike[0].item.kind == "work")
        if len(alike) > _ONE_BY_ONE and not in_full:
            terminal.say(_summary(alike), indent=2)
            continue
        for step in alike:
            item, what = (each if verbose else _shortened(each) for each in (step.item.label(), step.what))
            terminal.say(Text("{item}: {what}", item=item, what=what), indent=2)
            if in_full and step.parts[1:]:
                for part in step.parts:
                    terminal.say(part, indent=4)


def _shortened(text: Text) -> str:
    return _UUID.sub(r"\1", localised(text))


def _summary(steps: list[ReportLine]) -> Text:
    """A setting goes by its key, and a file by its skill or folder."""
    names = Counter("/".join(_UUID.sub(r"\1", step.item.id).partition(" ")[0].split("/")[:2]) for step in steps)
    shown = [f"{name} ({count})" if count > 1 else name for name, count in names.items() if name]
    kind = steps[0].item._replace(id="", title="").label()
    if steps[0].deletes:
        return Text("{kind} ×{count}, deleted: {names}", kind=kind, count=len(steps), names=listed(shown, 5))
    return Text("{kind} ×{count}: {names}", kind=kind, count=len(steps), names=listed(shown, 5))


def describe(notice: Notice) -> Text:
    if notice.level == NEWS:
        return Text("Note: {notice}", notice=notice.sentence())
    if notice.level == PROBLEM:
        return Text("Not synced: {notice}", notice=notice.sentence())
    return Text("Waiting: {notice}", notice=notice.sentence())


def show(report: Report, *, dry_run: bool = False, as_json: bool = False, verbose: bool = False) -> int:
    """Returns the exit status."""
    if as_json:
        sent, received = steps_json(report.sent), steps_json(report.received)
        terminal.show_json(
            {"dry_run": dry_run, "sent": sent, "received": received, "notices": notices_json(report.notices)}
        )
    else:
        show_steps(Text("Would send:") if dry_run else Text("Sent:"), report.sent, verbose=verbose, dry_run=dry_run)
        show_steps(Text("Would receive:") if dry_run else Text("Received:"), report.received, verbose=verbose)
        if not report.sent and not report.received:
            terminal.say(Text("Nothing changed."))
        return show_notices(report.notices)
    return PARTLY_DONE if report.unfinished() else 0


def show_notices(notices: list[Notice]) -> int:
    for notice in notices:
        terminal.complain(describe(notice))
    return PARTLY_DONE if any(notice.level != NEWS for notice in notices) else 0


def keep_related(report: Report, is_related: Callable[[Item], bool]) -> None:
    """For a command about one thing. What else needs the user is for `status` to tell, but news is told only once."""
    report.notices = [
        each for each in report.notices if each.level == NEWS or each.item.kind == "privacy" or is_related(each.item)
    ]


def show_listing(
    options: Options, preview: Preview, rows: list[Json], headings: list[Text], cells: list[list[str]]
) -> int:
    if preview.offline:
        terminal.complain(offline_note(preview.offline))
    if options.json:
        terminal.show_json(rows)
    elif rows:
        terminal.table(headings, cells)
    else:
        terminal.say(Text("None found."))
    return 0


def show_left_behind(staying: list[tuple[str, str]], *, verbose: bool) -> None:
    shown = staying if verbose else staying[:_LISTED]
    if staying:
        terminal.say(Text("These stay on this machine. `ccsync tools remove NAME` takes one off this list."))
    for name, line in shown:
        terminal.say(Text("{name}: to send it, run `{command}`", name=name, command=line), indent=2)
    if more := len(staying) - len(shown):
        terminal.say(Text("{count} more: see `ccsync status --verbose`.", count=more), indent=2)


def repair_hooks(machine: Machine) -> None:
    if done := hooks.repair(machine):
        terminal.complain(Text("Note: {notice}", notice=done))


def workspace() -> Workspace:
    return Workspace(Machine.current(), terminal.audience())


def offline_note(reason: Text) -> Text:
    return Text("{reason} What follows goes by the vault as last seen.", reason=reason)
