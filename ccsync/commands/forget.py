"""`forget`, `purge` and `prune`."""

from __future__ import annotations

from functools import partial

from ccsync.commands import reporting, terminal
from ccsync.commands.ignore import WHICH_SESSION, named_session, readable_list
from ccsync.commands.reporting import workspace
from ccsync.commands.table import DRY_RUN, PRIVACY, YES, Options, amount, command, flag, value
from ccsync.kinds.all_kinds import KINDS
from ccsync.kinds.context import Context
from ccsync.kinds.plan import EVERYTHING, NO_DATA, Selection
from ccsync.kinds.rewriter import Rewriter
from ccsync.kinds.sessions import ignore_list, whole_project
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.kinds.work.withholding import hold_work_of
from ccsync.privacy.policy import Policy
from ccsync.support.errors import Contradiction, WrongUsage
from ccsync.support.notices import WAITING, Item
from ccsync.support.text import Text, listed
from ccsync.sync.purge import purge_everything
from ccsync.sync.request import Request
from ccsync.sync.rewriting import require_whole
from ccsync.sync.workspace import Preview


@command(
    "forget",
    Text("delete a session from the vault and from every machine"),
    *WHICH_SESSION,
    value("--project", "KEY", Text("all sessions of this project")),
    flag("--keep-local", Text("keep this machine's copy")),
    YES,
    group=PRIVACY,
    examples=["forget 3f2a --keep-local"],
)
def forget(options: Options) -> int:
    here = workspace()
    readable_list(here.machine)
    with here.locked():
        with here.preview(EVERYTHING if options.project else NO_DATA) as preview:
            targets, subject = _targets(preview, options)
            unsent = sum(not StoredSession(preview.context.vault, each.item.id).exists for each in targets)
        if options.keep_local:
            statement = Text("{item} will be deleted from the vault and the other machines.", item=subject)
        else:
            statement = Text("{item} will be deleted from the vault and from every machine.", item=subject)
        if options.project and unsent and not options.keep_local:
            only_here = Text("{count} of them {count:is|are} only on this machine.", count=unsent)
            statement = Text("{first} {second}", first=statement, second=only_here)
        terminal.confirm(statement, Text("Go on?"), yes=options.yes)
        with preview.context.plan.isolating(Item("work", "")):
            hold_work_of(preview.context, (target.item.id for target in targets))
        ignore_list.forget(preview.context, *targets, keep_local=options.keep_local)
        only = None if options.project else targets[0].item.id
        request = Request(selection=Selection(["session"], only))
        if (report := here.sync_if_in_reach(request)) is None:
            report = here.sync(request.offline())
            terminal.say(Text("The vault is out of reach. The session is forgotten there at the next sync."))
    for notice in report.notices:
        terminal.say(notice.text if notice.level == WAITING else reporting.describe(notice))
    terminal.say(Text("Forgotten. The repository's history still holds its text, until you run `ccsync purge`."))
    if options.project:
        terminal.say(
            Text("Its memory stays, and new sessions sync, until you delete the facts and ignore the project.")
        )
    if relatives := sorted({each for one in targets for each in one.relatives} - {one.item.id for one in targets}):
        terminal.say(
            Text(
                "These copies begin with the same words, and stay until you forget them: {names}.",
                names=listed(relatives),
            )
        )
    return reporting.PARTLY_DONE if any(n.level != WAITING for n in report.unfinished()) else 0


def _targets(preview: Preview, options: Options) -> tuple[list[ignore_list.Target], Text]:
    if not options.project:
        target = ignore_list.forgetting_target(preview.context, named_session(options))
        return [target], target.item.label()
    if options.session or options.id:
        raise Contradiction("--project", options.session or options.id)
    targets, key = whole_project.targets(preview.context, options.project), options.project
    if not targets:
        raise WrongUsage(Text('There is no session of a project "{key}". `ccsync sessions` lists them.', key=key))
    return targets, Text("The {count} {count:session|sessions} of {key}, with their work,", count=len(targets), key=key)


@command("purge", Text("replace the vault's history with its present state"), YES, group=PRIVACY)
def purge(options: Options) -> int:
    here = workspace()
    Policy(here.machine).require_masks()
    require_whole(here.machine)
    statement = Text(
        "This replaces the vault's whole history with its present state, masked afresh, and cannot be undone. "
        "The other machines follow by themselves."
    )
    terminal.confirm(statement, Text("Go on?"), yes=options.yes)
    return show_purge(purge_everything(here))


def show_purge(result: Rewriter) -> int:
    terminal.say(Text("Purged, with {masked} new {masked:mask|masks}.", masked=result.masked))
    if result.withheld:
        terminal.say(
            Text("{count} {count:checkpoint|checkpoints} of private files left the vault.", count=result.withheld)
        )
    terminal.say(
        Text(
            "The host may keep the old commits until it collects garbage, and so may its backups, forks and any clone. "
            "Change every secret that was in them. On your own server, run `git gc --prune=now`."
        )
    )
    return reporting.show_notices(result.context.plan.notices)


@command(
    "prune",
    Text("drop old sessions from the vault, and leave every machine's copy"),
    value("--older-than", "DAYS", Text("the age of their last turn"), type=amount, required=True),
    DRY_RUN,
    YES,
    group=PRIVACY,
    examples=["prune --older-than 180 --dry-run"],
)
def prune(options: Options) -> int:
    if not options.older_than >= 1:
        raise WrongUsage(Text("--older-than takes a number of days, from 1."))
    here = workspace()
    request = Request(receive=False, selection=NO_DATA, extra_plan=partial(_plan_pruning, options.older_than))
    with here.locked():
        if not options.dry_run:
            here.sync(Request())
        would = here.sync(request._replace(dry_run=True))
        count = sum(step.item.kind == "session" for step in would.sent)
        if options.dry_run or not count:
            return reporting.show(would, dry_run=options.dry_run)
        statement = Text(
            "{count} {count:session|sessions} will leave the vault. "
            "No machine's copy is deleted, but one that no machine "
            "has any more is then only in the repository's history. `ccsync purge` frees the space.",
            count=count,
        )
        terminal.confirm(statement, Text("Go on?"), yes=options.yes)
        return reporting.show(here.sync(request))


def _plan_pruning(days: float, context: Context) -> None:
    def is_old(session: str) -> bool:
        return context.machine.now() - StoredSession(context.vault, session).summary.modified > days * 86400

    for kind in KINDS:
        with context.plan.isolating(Item(kind.name, "")):
            kind.prune(context, is_old)
