"""`approve`."""

from __future__ import annotations

from ccsync.commands import reporting, terminal, work
from ccsync.commands.differences import diff_lines
from ccsync.commands.table import DRY_RUN, TOOLS, YES, Options, command
from ccsync.kinds.context import Context
from ccsync.kinds.plan import EVERYTHING
from ccsync.kinds.work import clearance, placing, set_aside
from ccsync.kinds.work.judging import Standing
from ccsync.support.errors import Failure
from ccsync.support.text import Text
from ccsync.sync.request import Request

_NOTHING_TO_BRING = ("own", Standing.SAME.value, Standing.OLDER.value, Standing.HELD.value)


@command(
    "approve", Text("show the code and work that wait under `trust ask`, and let them in"), YES, DRY_RUN, group=TOOLS
)
def approve(options: Options) -> int:
    here = reporting.workspace()
    with here.locked():
        with here.preview(EVERYTHING, reporting.whereabouts()) as preview:
            context = preview.context
            if preview.offline:
                terminal.complain(reporting.offline_note(preview.offline))
            marks, of_work = _show_values(context), _show_work(context)
        if not (marks or of_work):
            terminal.say(Text("Nothing waits for approval."))
            return 0
        if options.dry_run:
            terminal.say(Text("Nothing changed."))
            return 0
        terminal.confirm(Text("All of the above can run code on this machine."), Text("Go on?"), yes=options.yes)
        context.approvals.give([*marks, *of_work])
        status = reporting.show(here.sync(Request().offline())) if marks else 0
    if of_work:
        terminal.say(Text("The work is put in place when you resume its session, or by `ccsync work apply`."))
    return status


def _show_values(context: Context) -> list[str]:
    for each in context.plan.awaited:
        terminal.say(Text("{item}, from {machine}", item=each.item.label(), machine=each.machine), style=terminal.BOLD)
        for line in diff_lines(each.before, each.after, (context.machine.id, each.machine)):
            terminal.say(line.expandtabs(4))
        terminal.say()
    return [each.mark for each in context.plan.awaited]


def _show_work(context: Context) -> list[str]:
    """What cannot be shown against a checkout here is not approved."""
    marks = []
    for stored in set_aside.within_reach(context):
        mark, site = clearance.awaited_mark(context, stored), placing.site_for(context, stored, "")
        if mark and site and work.standing(context, stored) not in _NOTHING_TO_BRING:
            terminal.say(Text("{item}, from {machine}", item=stored.item.label(), machine=stored.machine))
            try:
                work.show_diff(context, stored, site)
                marks.append(mark)
            except Failure as error:
                terminal.complain(error.text)
    return marks
