"""`work`."""

from __future__ import annotations

import contextlib
import os
import re

from ccsync.commands import reporting, terminal
from ccsync.commands.reporting import workspace
from ccsync.commands.table import JSON, SESSIONS, Options, command, flag, value
from ccsync.kinds.context import Context
from ccsync.kinds.plan import Selection
from ccsync.kinds.work import arrival, finding, set_aside
from ccsync.kinds.work.arrival import Occasion
from ccsync.kinds.work.effects import Harms
from ccsync.kinds.work.judging import Meeting, Standing, fetch_bases
from ccsync.kinds.work.record import Record, record_files
from ccsync.kinds.work.repo import Repo
from ccsync.kinds.work.set_aside import SetAside
from ccsync.kinds.work.snapshot import ROOT, Manifest, State, StoredWork, all_stored, explained
from ccsync.kinds.work.untracked import BY_USER
from ccsync.local import tracking
from ccsync.projects import checkout, machines
from ccsync.rules import names, paths
from ccsync.support import system
from ccsync.support.errors import Contradiction, Excluded, Failure, WrongUsage
from ccsync.support.files import Json
from ccsync.support.notices import Item
from ccsync.support.text import Text, listed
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
_ACTIONS = ("diff", "apply", "allow")


@command(
    "work",
    Text("show each machine's unfinished work, or bring it here"),
    value("action", "diff|apply|allow", Text("leave it out to list; allow sends what waits for your word"), nargs="?"),
    value("key", "KEY", Text("the project (default: all for the list, else the current folder's)"), nargs="?"),
    value("paths", "PATH", Text("for allow, in place of a project: the files or folders to send"), nargs="*"),
    value("--from", "MACHINE", Text("whose work, if several machines have some; or a snapshot's name"), dest="machine"),
    flag("--merge", Text("merge it with the changes here, with git's conflict markers")),
    value("--worktree", "PATH", Text("put it into a new worktree, and leave this checkout alone")),
    JSON,
    group=SESSIONS,
    examples=["work", "work diff shop --from desktop", "work apply shop --merge", "work allow fixtures/users.csv"],
)
def work(options: Options) -> int:
    action, key = (options.action, options.key) if options.action in _ACTIONS else ("", options.action)
    _check(options, action)
    here = workspace()
    with here.locked(), here.preview(directories=reporting.whereabouts()) as preview:
        context = preview.context
        if action == "allow" and key and (options.paths or not _is_project(context, key)):
            return _allow_files(here, context, [key, *options.paths])
        key = _key(context, key) if key or action else None
        if not action:
            return _list(options, preview, _stored(context, key, options.machine))
        if preview.offline:
            terminal.complain(reporting.offline_note(preview.offline))
        assert key
        if action == "allow":
            return _allow(here, context, key)
        stored = _chosen(context, key, options.machine)
        root = finding.root_for(context, stored, "".join(reporting.whereabouts()))
        if root is None:
            raise WrongUsage(Text("{key} has no checkout here. Clone it, then run `ccsync bind {key} PATH`.", key=key))
        context.projects.remember(published=False)
        return show_diff(context, stored, root) if action == "diff" else _apply(options, context, stored, root)


def _check(options: Options, action: str) -> None:
    given = {
        "--merge": options.merge,
        "--worktree": options.worktree,
        "--json": options.json,
        "--from": options.machine,
    }
    taken = {"": ("--json", "--from"), "diff": ("--from",), "apply": ("--from", "--merge", "--worktree")}.get(
        action, ()
    )
    for name in (name for name, is_given in given.items() if is_given and name not in taken):
        raise Contradiction(name, f"work {action}".strip())
    if options.merge and options.worktree:
        raise Contradiction("--merge", "--worktree")
    if options.paths and action != "allow":
        raise Contradiction("PATH", f"work {action}".strip())
    if options.key and not action:
        raise WrongUsage(Text('"{word}" is none of diff, apply and allow.', word=options.action))


def _is_project(context: Context, word: str) -> bool:
    """`./shop` is the folder, even where a project has that name."""
    is_key = context.projects.canonical(names.key_from(word)) in context.projects.keys()
    return not re.search(r"[/\\]", word) and is_key and (names.is_key(word) or not os.path.lexists(word))


def _key(context: Context, wanted: str | None) -> str:
    projects = context.projects
    found = checkout.around(context.machine, context.machine.resolve(os.getcwd())) if wanted is None else None
    if wanted is None and not found:
        raise WrongUsage(Text("This folder is in no git checkout. Name a project: `ccsync work` lists them."))
    key = projects.place_of(found.root).key if found else projects.canonical(names.key_from(wanted or ""))
    if not found and key not in projects.keys():
        raise WrongUsage(Text('There is no project "{key}". `ccsync projects` lists them.', key=wanted))
    return key


def _stored(context: Context, key: str | None, machine: str | None) -> list[StoredWork]:
    found = set_aside.within_reach(context)
    authors = [name for each in (*found, *all_stored(context.vault)) for name in (each.machine, each.name)]
    if machine and not (machines.find(context.vault, machine.lower()) or machine.lower() in authors):
        raise WrongUsage(Text('There is no machine "{id}". `ccsync machines` lists them.', id=machine))
    return [
        each
        for each in found
        if key in (None, context.projects.canonical(each.key))
        and (machine or each.machine).lower() in (each.machine, each.name)
    ]


def _chosen(context: Context, key: str, machine: str | None) -> StoredWork:
    """This machine's own only if it is named. Of a machine's checkouts, the one that the current folder matches."""
    found = [each for each in _stored(context, key, machine) if machine or each.machine != context.machine.id]
    for notice in context.plan.notices:
        if notice.item == Item(ROOT, key):
            raise Failure(notice.text)
    if not found:
        raise WrongUsage(Text("No other machine has sent work of {key}. See `ccsync work`.", key=key))
    current = checkout.around(context.machine, context.machine.resolve(os.getcwd()))
    inside = paths.relative(context.machine.os, current.main_root, current.root) if current else ""
    found = [each for each in found if each.manifest.worktree == (inside or "")] or found
    latest = [one for one in found if not any(_is_later(other.manifest, one.manifest) for other in found)]
    if len(authors := sorted({each.machine for each in latest})) > 1:
        raise WrongUsage(
            Text("Several machines have work of {key}. Choose with --from: {names}", key=key, names=listed(authors))
        )
    return max(
        latest or found,
        key=lambda each: (finding.last_turn_time(context, each), len(each.manifest.changes), each.manifest.commits),
    )


def _is_later(one: Manifest, other: Manifest) -> bool:
    return one.grew_from(other) and not other.grew_from(one)


def standing(context: Context, stored: StoredWork) -> str:
    root = finding.root_for(context, stored, "".join(reporting.whereabouts()))
    if stored.machine == context.machine.id:
        return "own"
    if root and checkout.at(context.machine, root):
        with context.plan.isolating(stored.item), Repo.opened(context.machine, root) as repo:
            return Meeting(context, repo, stored).judge()[0].value
    return "no-checkout"


def _list(options: Options, preview: Preview, found: list[StoredWork]) -> int:
    context = preview.context
    rows: list[Json] = [
        {
            "project": context.projects.canonical(each.key),
            "machine": each.machine,
            "worktree": each.manifest.worktree or None,
            "branch": each.manifest.branch or None,
            "head": each.manifest.head or None,
            "commits": each.manifest.commits,
            "changed": sorted(each.manifest.changes),
            "stays": {**each.manifest.stays, **each.manifest.held},
            "state": standing(context, each),
            "snapshot": each.name,
            "set_aside": each.folder if isinstance(each, SetAside) else None,
        }
        for each in found
    ]
    cells = [
        [
            "/".join(filter(None, (row["project"], row["worktree"]))),
            _source(row, rows),
            row["branch"] or (row["head"] or "")[:8],
            *(str(count) for count in (row["commits"], len(row["changed"]))),
            _STATES[row["state"]],
            explained(row["stays"]) if row["stays"] else "",
        ]
        for row in rows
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
    reporting.show_listing(options, preview, rows, headings, cells)
    return reporting.show_notices(context.plan.notices)


def _source(row: Json, rows: list[Json]) -> str:
    """With the snapshot's name where the machine's alone would not do for --from."""
    if row["set_aside"]:
        return Text("{machine} (set aside as {name})", machine=row["machine"], name=row["snapshot"])
    alike = [each for each in rows if all(each[key] == row[key] for key in ("project", "machine", "worktree"))]
    return f"{row['machine']} ({row['snapshot']})" if alike[1:] else str(row["machine"])


def show_diff(context: Context, stored: StoredWork, root: str) -> int:
    with Repo.opened(context.machine, root, terminal.audience()) as repo:
        fetch_bases(repo, stored.manifest)
        meeting = Meeting(context, repo, stored)
        if meeting.theirs.held or not meeting.has_objects:
            raise Failure(meeting.judge(asked=True)[1] or Text("Nothing differs."))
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


def _apply(options: Options, context: Context, stored: StoredWork, root: str) -> int:
    audience, session = terminal.audience(), os.environ.get("CLAUDE_CODE_SESSION_ID", "")
    if options.worktree and not stored.manifest.held:
        main = root[: -len(stored.manifest.worktree) - 1] if stored.manifest.worktree else root
        root = context.machine.resolve(system.typed_path(options.worktree))
        arrival.add_worktree(context, stored, main, root, audience)
        with Repo.opened(context.machine, root) as repo:
            meeting = Meeting(context, repo, stored)
            if meeting.has_objects and meeting.branch_obstacle():
                stored.manifest = stored.manifest._replace(branch="")
    result = arrival.bring(context, stored, root, audience, Occasion(session, merge=options.merge))
    for line in result.lines:
        terminal.say(line)
    return 0 if result.is_whole else reporting.PARTLY_DONE


def _allow(here: Workspace, context: Context, key: str) -> int:
    for path in record_files(context.machine):
        record = Record(path)
        with contextlib.suppress(Excluded):
            if context.projects.place_of(record.root).key == key:
                record.tainted, record.waiting, record.ignored = False, [], []
                record.save()
    return reporting.show(here.sync(Request(receive=False, selection=Selection([ROOT], project=key))))


def _allow_files(here: Workspace, context: Context, typed: list[str]) -> int:
    """The word holds for later versions too, but not for a mask or a route that they gain."""
    by_root: dict[str, list[str]] = {}
    for root, name in (_file_in_checkout(context, each) for each in typed):
        by_root.setdefault(root, []).append(name)
    for root, inside in by_root.items():
        record = Record.of(context.machine, root)
        record.allow(inside, BY_USER)
        with Repo.opened(context.machine, root) as repo:
            harms = {name: Harms(repo, {}).now_in(name) for name in inside if not name.endswith("/")}
        record.waived.update({name: found for name, found in harms.items() if found})
        record.save()
    return reporting.show(here.sync(Request(receive=False, selection=Selection([ROOT]))))


def _file_in_checkout(context: Context, typed: str) -> tuple[str, str]:
    """The checkout's root, and the name in it. A folder's ends in a slash."""
    machine, path = context.machine, os.path.abspath(system.typed_path(typed))
    if not os.path.lexists(path):
        raise WrongUsage(Text('"{word}" is neither a file here nor a project. `ccsync work` lists both.', word=typed))
    folder, last = machine.resolve(os.path.dirname(path)), os.path.basename(path)
    if not (found := checkout.around(machine, folder)):
        raise WrongUsage(Text("{path} is not inside a git checkout. Name a file or a folder in one.", path=path))
    name = f"{paths.relative(machine.os, found.root, folder)}/{last}".lstrip("/")
    if tracking.ignored_among(machine.on_disk(found.root), [name]):
        raise WrongUsage(
            Text("Git ignores {path}, so it never travels. To send it, run `git add -f` on it.", path=path)
        )
    return found.root, name + "/" * (os.path.isdir(path) and not os.path.islink(path))
