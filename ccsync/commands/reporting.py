"""A run's report, for people and as JSON."""

from __future__ import annotations

import os

from ccsync.commands import terminal
from ccsync.support.files import Json
from ccsync.support.notices import NEWS, PROBLEM, Notice
from ccsync.support.text import Text
from ccsync.sync.request import Report, Step

PARTLY_DONE = 3
_LISTED = 20


def whereabouts() -> list[str]:
    try:
        return [os.getcwd()]
    except OSError:
        return []


def steps_json(steps: list[Step]) -> list[Json]:
    return [{"kind": step.item.kind, "id": step.item.id, "title": step.item.title, "what": step.what} for step in steps]


def notices_json(notices: list[Notice]) -> list[Json]:
    return [{"level": n.level.value, "kind": n.item.kind, "id": n.item.id, "message": n.text} for n in notices]


def show_steps(heading: Text, steps: list[Step]) -> None:
    if steps:
        terminal.say(heading, style=terminal.BOLD)
    for step in steps[:_LISTED]:
        terminal.say(Text("{item}: {what}", item=step.item.label(), what=step.what), indent=2)
    if len(steps) > _LISTED:
        terminal.say(Text("and {count} more", count=len(steps) - _LISTED), indent=2)


def describe(notice: Notice) -> Text:
    if notice.level == NEWS:
        return Text("Note: {notice}", notice=notice.sentence())
    if notice.level == PROBLEM:
        return Text("Not synced: {notice}", notice=notice.sentence())
    return Text("Waiting: {notice}", notice=notice.sentence())


def show(report: Report, *, dry_run: bool = False, as_json: bool = False) -> int:
    """Returns the exit status."""
    if as_json:
        sent, received = steps_json(report.sent), steps_json(report.received)
        terminal.show_json(
            {"dry_run": dry_run, "sent": sent, "received": received, "notices": notices_json(report.notices)}
        )
    else:
        show_steps(Text("Would send:") if dry_run else Text("Sent:"), report.sent)
        show_steps(Text("Would receive:") if dry_run else Text("Received:"), report.received)
        if not report.sent and not report.received:
            terminal.say(Text("Nothing changed."))
        return show_notices(report)
    return PARTLY_DONE if report.unfinished() else 0


def show_notices(report: Report) -> int:
    for notice in report.notices:
        terminal.complain(describe(notice))
    return PARTLY_DONE if report.unfinished() else 0
