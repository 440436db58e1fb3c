"""`work`."""

from __future__ import annotations

import contextlib
import os
import re

from ccsync.commands import reporting, terminal, work_choice
from ccsync.commands.reporting import workspace
from ccsync.commands.table import JSON, SESSIONS, Options, command, flag, value
from ccsync.kinds.context import Context
from ccsync.kinds.plan import Selection
from ccsync.kinds.work import allowing, arrival, clearance, merging, placing, staying, worktrees
from ccsync.kinds.work.arrival import Choice, Occasion
from ccsync.kinds.work.checkout_state import State
from ccsync.kinds.work.judging import Standing, is_branch_in_use, judge
from ccsync.kinds.work.meeting import Meeting, fetch_bases
from ccsync.kinds.work.placing import Site
from ccsync.kinds.work.reasons import Reason, explained
from ccsync.kinds.work.record import Record, record_files
from ccsync.kinds.work.repo import Repo
from ccsync.kinds.work.set_aside import SetAside
from ccsync.kinds.work.snapshot import ROOT, StoredWork
from ccsync.local import tracking
from ccsync.projects import checkout
from ccsync.rules import paths
from ccsync.support import system
from ccsync.support.errors import Contradiction, Excluded, Failure, WrongUsage
from ccsync.support.files import Json
from ccsync.support.text import Text, joined
from ccsync.sync.request import Request
from ccsync.sync.workspace import Preview, Workspace

_STATES = {
    "own": Text("this machine's"),
    "no-checkout": Text("no checkout here"),
    Standing.SAME.value: Text("the same here"),
    Standing.READY.value: Text("can be applied"),
    Standing.OLDER.value: Text("older than here"),
    Standing.DIFFERS.value: Text("differs from here"),
    Standing.HELD.value: Text("stays there"),
    Standing.UNFETCHED.value: Text("needs a fetch"),
}
_WAYS = ("--merge", "--theirs", "--worktree")
_ACTIONS = ("diff", "apply", "allow")


@command(
    "work",
    Text("show each machine's unfinished work, or bring it here"),
    value("action", "diff|apply|allow", Text("leave it out to list; allow sends what waits for your word"), nargs="?"),
    value(
        "key",
        "WHAT",
        Text("a project, a checkout or a session's id (default: all for the list, else the current one)"),
        nargs="?",
    ),
    value("paths", "PATH", Text("for allow, in place of a project: the files, folders or commits to send"), nargs="*"),
    value("--from", "MACHINE", Text("whose work, if several machines have some; or a snapshot's name"), dest="machine"),
    flag("--merge", Text("merge it with the changes here, with git's conflict markers")),
    flag("--theirs", Text("take it in place of the changes here, after a backup")),
    value("--worktree", "PATH", Text("put it into a new worktree, and leave this checkout alone")),
    JSON,
    group=SESSIONS,
    examples=["work", "work diff shop --from desktop", "work apply shop --merge", "work allow fixtures/users.csv"],
)
def work(options: Options) -> int:
    action, word = (options.action, options.key) if options.action in _ACTIONS else ("", options.action)
    _check(options, action)
    here, session = workspace(), os.environ.get("CLAUDE_CODE_SESSION_ID", "")
    with here.locked(), here.preview(directories=reporting.whereabouts()) as preview:
        context = preview.context
        if action == "allow" and word and (options.paths or not work_choice.is_project(context, word)):
            return _allow_named(here, context, [word, *options.paths])
        if not action:
            return _list(options, preview, work_choice.listed_for(context, word, options.machine))
        if preview.offline:
            terminal.complain(reporting.offline_note(preview.offline))
        if action == "allow":
            return _allow(here, context, work_choice.key_of(context, word))
        found = work_choice.chosen(context, word, options.machine, session)
        if options.worktree and found[1:]:
            raise WrongUsage(Text("That session has worked in several checkouts. Name one: `ccsync work` lists them."))
        named = work_choice.checkout_at(context, word) if word and not work_choice.is_project(context, word) else None
        directory = named.root if named else "".join(reporting.whereabouts())
        status, taken = 0, list[str]()
        for stored in found:
            if site := placing.site_for(context, stored, directory, taken):
                taken.append(site.root)
                context.projects.remember(published=False)
                done = (
                    show_diff(context, stored, site)
                    if action == "diff"
                    else _apply(options, context, stored, site, session)
                )
            else:
                done = _without_checkout(context, stored, is_alone=not found[1:])
            status = max(status, done)
        return status


def _without_checkout(context: Context, stored: StoredWork, *, is_alone: bool) -> int:
    key = context.projects.canonical(stored.key)
    text = Text("{key} has no checkout here. Clone it, then run `ccsync bind {key} PATH`.", key=key)
    if is_alone:
        raise WrongUsage(text)
    terminal.say(text)
    return reporting.PARTLY_DONE


def _check(options: Options, action: str) -> None:
    given = {
        "--merge": options.merge,
        "--theirs": options.theirs,
        "--worktree": options.worktree,
        "--json": options.json,
        "--from": options.machine,
    }
    taken = {"": ("--json", "--from"), "diff": ("--from",), "apply": ("--from", *_WAYS)}.get(action, ())
    for name in (name for name in _WAYS if given[name] and not action):
        raise WrongUsage(Text("{option} goes with `apply`. Put that word before it.", option=name))
    for name in (name for name, is_given in given.items() if is_given and name not in taken):
        raise Contradiction(name, f"work {action}".strip())
    if len(ways := [name for name in _WAYS if given[name]]) > 1:
        raise Contradiction(*ways[:2])
    if options.paths and action != "allow":
        raise Contradiction("PATH", f"work {action}".strip())
    if options.key and not action:
        raise WrongUsage(Text('"{word}" is none of diff, apply and allow.', word=options.action))


def standing(context: Context, stored: StoredWork) -> str:
    if stored.machine == context.machine.id:
        return "own"
    with context.plan.isolating(stored.item):
        if site := placing.site_for(context, stored, "".join(reporting.whereabouts())):
            if not checkout.at(context.machine, site.root):
                return Standing.HELD.value if stored.manifest.held else Standing.READY.value
            with Repo.opened(context.machine, site.root) as repo:
                return judge(Meeting(context, repo, stored)).standing.value
    return "no-checkout"


def _list(options: Options, preview: Preview, found: list[StoredWork]) -> int:
    context = preview.context
    rows: list[Json] = [
        {
            "project": context.projects.canonical(each.key),
            "machine": each.machine,
            "checkout": work_choice.label(context, each),
            "worktree": each.manifest.worktree or None,
            "branch": each.manifest.branch or None,
            "head": each.manifest.head or None,
            "commits": each.manifest.commits,
            "changed": sorted(each.manifest.changes),
            "stays": {**each.manifest.stays, **each.manifest.held},
            "stashes": each.manifest.stashes,
            "other_branches": staying.branches_of(each),
            "sessions": [name for name, branch in each.manifest.sessions.items() if branch == each.manifest.branch],
            "state": standing(context, each),
            "snapshot": each.name,
            "set_aside": each.folder if isinstance(each, SetAside) else None,
        }
        for each in found
    ]
    telling = [row for row in rows if row["commits"] or row["changed"] or row["state"] == "ready" or _what_stays(row)]
    cells = [
        [
            row["checkout"],
            _source(row, rows),
            row["branch"] or (row["head"] or "")[:8],
            *(str(count) for count in (row["commits"], len(row["changed"]))),
            _STATES[row["state"]],
            _what_stays(row),
        ]
        for row in telling
    ]
    headings = [
        Text("PROJECT"),
        Text("MACHINE"),
        Text("BRANCH"),
        Text("UNPUSHED"),
        Text("CHANGED"),
        Text("STATE"),
        Text("STAYS"),
    ]
    reporting.show_listing(options, preview, rows if options.json else telling, headings, cells)
    return reporting.show_notices(context.plan.notices)


def _what_stays(row: Json) -> str:
    files = explained(row["stays"]) if row["stays"] else None
    parts = [each for each in (files, staying.stashes_and_branches(row["stashes"], row["other_branches"])) if each]
    return joined(parts) if parts else ""


def _source(row: Json, rows: list[Json]) -> str:
    """With the snapshot's name where the machine's alone would not do for --from."""
    if row["set_aside"]:
        return Text("{machine} (set aside as {name})", machine=row["machine"], name=row["snapshot"])
    alike = [each for each in rows if all(each[key] == row[key] for key in ("checkout", "machine"))]
    return f"{row['machine']} ({row['snapshot']})" if alike[1:] else str(row["machine"])


def show_diff(context: Context, stored: StoredWork, site: Site) -> int:
    """Work that would get a new worktree is shown against another checkout of its repository."""
    others = () if checkout.at(context.machine, site.root) else worktrees.of(context.machine, site.repository)
    root = next(iter(others), site.root)
    with Repo.opened(context.machine, root, terminal.audience()) as repo:
        fetch_bases(repo, stored.manifest)
        meeting = Meeting(context, repo, stored)
        if meeting.theirs.held or not meeting.has_objects:
            raise Failure(judge(meeting, asked=True).obstacle or Text("Nothing differs."))
        sides = (f"--src-prefix={context.machine.id}/", f"--dst-prefix={stored.machine}/")
        patch = repo.look(
            "diff-tree", "-r", "-p", "-M", *sides, _tree(repo, meeting.mine.state), _tree(repo, meeting.there)
        )
    terminal.say(
        Text("{machine} has {what}.", machine=stored.machine, what=meeting.theirs.summary()), style=terminal.BOLD
    )
    for line in patch.decode("utf-8", "replace").split("\n")[:-1] or [Text("Nothing differs.")]:
        terminal.say(line.expandtabs(4), style={"+": terminal.GREEN, "-": terminal.RED}.get(line[:1], terminal.PLAIN))
    return 0


def _tree(repo: Repo, state: State) -> str:
    """Git builds no tree with a name that this system forbids."""
    changes = state.changes.items()
    return repo.tree(state.head, {name: each.present for name, each in changes if paths.is_safe(repo.machine.os, name)})


def _apply(options: Options, context: Context, stored: StoredWork, site: Site, session: str) -> int:
    audience = terminal.audience()
    if options.worktree and not stored.manifest.held:
        site = site._replace(root=context.machine.resolve(system.typed_path(options.worktree)))
        clearance.require_approval(context, stored)
        worktrees.add(context.machine, site.repository, site.root, stored.manifest, audience)
        with Repo.opened(context.machine, site.root) as repo:
            meeting = Meeting(context, repo, stored)
            if meeting.has_objects and (is_branch_in_use(meeting) or not merging.can_follow(meeting)):
                stored.manifest = stored.manifest._replace(branch="")
    choice = Choice.MERGE if options.merge else Choice.THEIRS if options.theirs else Choice.NONE
    result = arrival.bring(context, stored, site, audience, Occasion(session, is_inside=bool(session), choice=choice))
    for line in result.lines:
        terminal.say(line)
    return 0 if result.is_whole else reporting.PARTLY_DONE


def _allow(here: Workspace, context: Context, key: str) -> int:
    for path in record_files(context.machine):
        record = Record(path)
        with contextlib.suppress(Excluded):
            if context.projects.place_of(record.root).key == key:
                record.tainted, record.waiting, record.ignored = False, [], []
                record.doubts_branches, record.private_commits = False, []
                record.is_shared_knowingly |= Reason.PROFILE.value in record.stays.values()
                record.save()
    return reporting.show(here.sync(Request(receive=False, selection=Selection([ROOT], project=key))))


def _allow_named(here: Workspace, context: Context, typed: list[str]) -> int:
    by_root: dict[str, list[str]] = {}
    current = work_choice.checkout_at(context)
    for word in typed:
        is_commit = re.fullmatch(r"[0-9a-f]{7,64}|HEAD([~^]\d*)*", word) and not os.path.lexists(word)
        if not (is_commit and current and allowing.allow_commit(context, current.root, word)):
            root, name = _file_in_checkout(context, word)
            by_root.setdefault(root, []).append(name)
    for root, inside in by_root.items():
        allowing.allow_files(context, root, inside)
    report = here.sync(Request(receive=False, selection=Selection([ROOT])))
    status = reporting.show(report)
    if not report.sent and current and (stays := Record.of(context.machine, current.root).stays):
        terminal.say(staying.what_stays(current.root, stays))
    return status


def _file_in_checkout(context: Context, typed: str) -> tuple[str, str]:
    """The checkout's root, and the name in it. A folder's ends in a slash."""
    machine, path = context.machine, os.path.abspath(system.typed_path(typed))
    if not os.path.lexists(path):
        raise WrongUsage(
            Text('"{word}" is no file or commit here, and no project. `ccsync work` lists what waits.', word=typed)
        )
    folder, last = machine.resolve(os.path.dirname(path)), os.path.basename(path)
    if not (found := checkout.around(machine, folder)):
        raise WrongUsage(Text("{path} is not inside a git checkout. Name a file or a folder in one.", path=path))
    name = f"{paths.relative(machine.os, found.root, folder)}/{last}".lstrip("/")
    if tracking.ignored_among(machine.on_disk(found.root), [name]):
        raise WrongUsage(
            Text("Git ignores {path}, so it never travels. To send it, run `git add -f` on it.", path=path)
        )
    return found.root, name + "/" * (os.path.isdir(path) and not os.path.islink(path))
