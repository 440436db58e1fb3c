"""Bringing the work that goes with a session, and the truth about its files either way."""

from __future__ import annotations

import contextlib
import os
import re

from ccsync.kinds.context import Context
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.kinds.work import applying, merging
from ccsync.kinds.work.judging import Meeting, Standing
from ccsync.kinds.work.repo import Repo
from ccsync.kinds.work.snapshot import StoredWork, all_stored, explained
from ccsync.local.audience import Audience
from ccsync.projects import checkout
from ccsync.rules import paths
from ccsync.support import files
from ccsync.support.errors import Excluded, ItemFailure, explain
from ccsync.support.patterns import lazy
from ccsync.support.shapes import mapping
from ccsync.support.text import Text, listed
from ccsync.support.typed import NamedTuple

_MCP_TOOL = lazy(rb'"name": ?"mcp__(?!plugin_|claude_ai_|ide__)([\w-]+?)__')
_LAST_PARTS = 30


class Arrival(NamedTuple):
    lines: list[Text]
    """For the user and the model."""
    is_news: bool = True
    """Otherwise all is as it should be, and only the model need hear it."""
    is_whole: bool = True


def work_of(context: Context, session: str) -> StoredWork | None:
    """The snapshot of the checkout in which its last turn was written."""
    summary, canonical = StoredSession(context.vault, session).summary, context.projects.canonical
    alike = [
        each
        for each in all_stored(context.vault)
        if each.machine == summary.machine and canonical(each.key) == canonical(summary.project)
    ]
    found = [each for each in alike if session in each.manifest.sessions]
    inside = [each for each in found if f"{summary.folder}/".startswith(f"{each.manifest.worktree}/")]
    return next(iter(inside or sorted(found, key=lambda each: bool(each.manifest.worktree))), None)


def root_for(context: Context, stored: StoredWork, directory: str) -> str | None:
    """Where the work belongs: around `directory` if that is of its project. A worktree may not exist yet."""
    machine, projects, key = context.machine, context.projects, context.projects.canonical(stored.key)
    found = checkout.around(machine, machine.resolve(directory)) if directory else None
    with contextlib.suppress(Excluded):
        found = found if found and projects.place_of(found.root).key == key else None
    found = found or next(filter(None, (checkout.at(machine, root) for root in projects.checkouts(key))), None)
    if not found or not projects.allows(key, found.root):
        return None
    worktree = stored.manifest.worktree
    return paths.join(machine.os, found.main_root, worktree) if worktree else found.root


def on_resume(context: Context, session: str, directory: str, audience: Audience) -> Arrival:
    machine = context.machine
    try:
        stored = work_of(context, session) if machine.config["work"] == "on" else None
        if stored is None or stored.machine == machine.id:
            return Arrival([])
        return _with_session(context, stored, session, directory, audience)
    except (ItemFailure, OSError) as error:
        text = Text("The work that goes with this session is not in place. {reason}", reason=explain(error))
        return Arrival([text], is_whole=False)


def _with_session(context: Context, stored: StoredWork, session: str, directory: str, audience: Audience) -> Arrival:
    theirs, key = stored.manifest, context.projects.canonical(stored.key)
    root = root_for(context, stored, directory)
    if root is None:
        raise ItemFailure(
            Text("{key} has no checkout here. Run `ccsync resume {id} --clone PATH`.", key=key, id=session[:8])
        )
    if not theirs.held and theirs.sessions[session] != theirs.branch:
        moved = Text(
            "{machine} has since gone to the branch {branch}.", machine=stored.machine, branch=theirs.branch or "HEAD"
        )
        return _not_in_place(stored, key, moved)
    arrival = bring(context, stored, root, audience, session=session)
    if servers := _missing_servers(context, session, root):
        text = Text("This session used MCP servers that are not here: {names}.", names=listed(servers))
        return arrival._replace(lines=[*arrival.lines, text], is_news=True)
    return arrival


def bring(
    context: Context,
    stored: StoredWork,
    root: str,
    audience: Audience,
    *,
    session: str,
    asked: bool = False,
    merge: bool = False,
) -> Arrival:
    machine, key = context.machine, context.projects.canonical(stored.key)
    if stored.manifest.worktree and not stored.manifest.held and not checkout.at(machine, root):
        add_worktree(context, stored, root[: -len(stored.manifest.worktree) - 1], root, audience)
    with Repo.opened(machine, root, audience) as repo:
        was_unfinished = applying.finish(context, repo)
        meeting = Meeting(context, repo, stored)
        standing, obstacle = meeting.judge(fetch=True, asked=asked)
        where = {"path": root, "machine": stored.machine, "what": meeting.theirs.summary()}
        if standing is Standing.OLDER:
            return Arrival(
                [Text("The checkout {path} has gone on since {machine} left it, and stays as it is.", **where)], asked
            )
        if standing is Standing.SAME:
            meeting.mine.remember_in(meeting.record)
            applying.note_arrival(meeting)
            meeting.record.save()
            missing = _missing(meeting)
            line = Text("The checkout {path} is as {machine} left it: {what}.", **where)
            return Arrival([line, *missing], bool(missing) or was_unfinished or asked)
        if obstacle and not (merge and standing is Standing.DIFFERS):
            return _not_in_place(stored, key, obstacle, can_choose=standing is Standing.DIFFERS)
        try:
            require_approval(context, stored)
            applying.require_idle(context, repo, session)
            goal, conflicts = merging.merged(meeting) if obstacle else (meeting.there, {})
            differing = applying.put_in_place(meeting, goal)
        except ItemFailure as error:
            if meeting.record.intent:
                raise
            return _not_in_place(stored, key, error.text, can_merge=False)
        lines = [
            Text("The work of {machine} is merged into {path}. `ccsync undo` takes that back.", **where)
            if obstacle
            else Text(
                "The checkout {path} is now as {machine} left it: {what}. `ccsync undo` takes that back.", **where
            )
        ]
        if marked := [name for name, has_markers in conflicts.items() if has_markers]:
            lines.append(Text("Both sides changed {names}. Look for conflict markers there.", names=listed(marked)))
        if unmerged := [name for name in conflicts if name not in marked]:
            text = Text(
                "{names} cannot be merged. This machine's version stays, unless it was deleted here.",
                names=listed(unmerged),
            )
            lines.append(text)
        if differing:
            lines.append(Text("These came out differently here: {names}.", names=listed(differing)))
        return Arrival([*lines, *_missing(meeting)], is_whole=not (conflicts or differing))


def awaited_mark(context: Context, stored: StoredWork) -> str | None:
    return context.approvals.lacking(stored.key, stored.manifest.head, repr(sorted(stored.manifest.changes.items())))


def require_approval(context: Context, stored: StoredWork) -> None:
    if awaited_mark(context, stored):
        raise ItemFailure(Text("The work of {machine} waits for `ccsync approve`.", machine=stored.machine))


def add_worktree(context: Context, stored: StoredWork, main: str, root: str, audience: Audience) -> None:
    """An empty one at what the work builds on, so that the work can then arrive as anywhere else."""
    require_approval(context, stored)
    with Repo.opened(context.machine, main, audience) as repo:
        meeting = Meeting(context, repo, stored)
        start = next(iter(meeting.theirs.bases), "HEAD") if meeting.has_objects(fetch=True) else "HEAD"
        repo.direct("worktree", "add", "--quiet", "--detach", "--", context.machine.on_disk(root), start)


def _not_in_place(
    stored: StoredWork, key: str, reason: Text, *, can_choose: bool = True, can_merge: bool = True
) -> Arrival:
    names = {"machine": stored.machine, "key": key}
    lines = [
        Text("The files here are NOT as {machine} left them, and nothing was changed. {reason}", reason=reason, **names)
    ]
    if can_choose and can_merge:
        text = Text(
            "See `ccsync work diff {key} --from {machine}`, then run `ccsync work apply {key} --from {machine}` "
            "with --merge or --worktree PATH.",
            **names,
        )
        lines.append(text)
    elif can_choose:
        lines.append(
            Text(
                "When that is settled, or with --worktree PATH, run `ccsync work apply {key} --from {machine}`.",
                **names,
            )
        )
    return Arrival(lines, is_whole=False)


def _missing(meeting: Meeting) -> list[Text]:
    """What cannot travel, and is not here."""
    theirs, machine, lines = meeting.theirs, meeting.stored.machine, []
    if theirs.stays:
        lines.append(Text("This stayed on {machine}: {names}.", machine=machine, names=explained(theirs.stays)))
    if absent := [name for name in theirs.needs if not os.path.lexists(meeting.repo.path(name))]:
        lines.append(
            Text(
                "{machine} has {names}, which git ignores and which is missing here.",
                machine=machine,
                names=listed(absent),
            )
        )
    if installs := meeting.record.installs:
        lines.append(Text("{names} changed with it, so the dependencies may need installing.", names=listed(installs)))
    return lines


def _missing_servers(context: Context, session: str, root: str) -> list[str]:
    claude = context.machine.claude
    log = StoredSession(context.vault, session).log()
    used = {
        name.decode() for part in log.parts_after(0)[-_LAST_PARTS:] for name in _MCP_TOOL.findall(log.read(part).body)
    }
    state, own = (
        files.read_hint(claude.state_file),
        files.read_hint(os.path.join(context.machine.on_disk(root), ".mcp.json")),
    )
    above = [
        entry
        for path, entry in mapping(state.get("projects")).items()
        if paths.relative(context.machine.os, path, root) is not None
    ]
    here = {
        re.sub(r"[^\w-]", "_", name)
        for each in (state, own, *above)
        for name in mapping(mapping(each).get("mcpServers"))
    }
    return sorted(used - here)
