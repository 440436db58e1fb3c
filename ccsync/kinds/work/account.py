"""What to say of a checkout. Each sentence comes from a comparison, and none from what was meant to happen."""

from __future__ import annotations

import os
import re
from collections.abc import Container

from ccsync.kinds.context import Context
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.kinds.work import disk, staying
from ccsync.kinds.work.checkout_state import State, covers
from ccsync.kinds.work.comparing import differing
from ccsync.kinds.work.manifest import OID, Manifest
from ccsync.kinds.work.meeting import Meeting
from ccsync.kinds.work.reasons import explained
from ccsync.rules import paths
from ccsync.support import files
from ccsync.support.patterns import lazy
from ccsync.support.shapes import mapping
from ccsync.support.text import Text, listed

_MCP_TOOL = lazy(rb'"name": ?"mcp__(?!plugin_|claude_ai_|ide__)([\w-]+?)__')
_LAST_PARTS = 30
_NAMED = 30


def differences(meeting: Meeting, theirs: Manifest, nested: Container[str] = ()) -> list[Text]:
    """All that is known to differ between the checkout and that machine's. Empty means that they are the same.

    The `nested` repositories are compared as checkouts of their own.
    """
    mine, machine, lines = meeting.mine, meeting.stored.machine, []
    if (mine.branch, mine.head) != (theirs.branch, theirs.head):
        text = Text(
            "It is on {here}, and {machine} was on {there}.",
            here=_position(mine.state),
            there=_position(theirs.state),
            machine=machine,
        )
        lines.append(text)
    names = _differing(meeting, mine.state, theirs.state)
    # Git is silent on a file that is ignored here, and a reading on one that does not travel.
    unlisted = {
        name: theirs.changes[name].present for name in names if name in theirs.changes and name not in mine.changes
    }
    equal = disk.holding(meeting.repo, unlisted)
    if names := [name for name in names if name not in equal and name not in mine.own]:
        lines.append(Text("These files differ: {names}.", names=listed(names, _NAMED)))
    if mine.carried:
        text = Text(
            "These cannot exist on this system, and go on with the work unchanged: {names}.",
            names=listed(sorted(mine.carried), _NAMED),
        )
        lines.append(text)
    own = {name: why.value for name, why in mine.stays.items() if name not in equal and not mine.is_private(name)}
    if own := {name: why for name, why in own.items() if name.rstrip("/") not in nested}:
        lines.append(Text("This is here too, and does not travel: {names}.", names=explained(own)))
    if stays := {name: why for name, why in theirs.stays.items() if name.rstrip("/") not in nested}:
        lines.append(Text("This stayed on {machine}: {names}.", machine=machine, names=explained(stays)))
    return lines


def changed_since(meeting: Meeting, at_turn: Manifest, later: State) -> list[Text]:
    """What was done in a checkout after a session's last turn there."""
    if at_turn.held:
        return []
    unknown = {*at_turn.stays, *meeting.theirs.stays, *meeting.mine.own}
    names = [name for name in _differing(meeting, at_turn.state, later) if not covers(unknown, name)]
    lines = []
    if at_turn.branch != later.branch or not _can_compare(meeting, at_turn.state, later):
        text = Text(
            "This session's last turn was on {then}, and the checkout has since gone to {now}.",
            then=_position(at_turn.state),
            now=_position(later),
        )
        lines.append(text)
    if names:
        lines.append(Text("Changed after this session's last turn: {names}.", names=listed(names, _NAMED)))
    return lines


def _position(state: State) -> Text:
    return Text("{branch} ({commit})", branch=state.branch or "HEAD", commit=state.head[:8] or Text("no commit"))


def _can_compare(meeting: Meeting, one: State, other: State) -> bool:
    commits = {one.head, other.head} - {"", meeting.mine.head}
    if one.head == other.head or len(meeting.repo.sizes(commits) if commits else ()) == len(commits):
        return True
    return meeting.has_objects and len(meeting.repo.sizes(commits)) == len(commits)


def _differing(meeting: Meeting, one: State, other: State) -> list[str]:
    """Where a commit is not at hand, only the uncommitted files can be compared."""
    if not _can_compare(meeting, one, other):
        other = other._replace(head=one.head)
    return [name for name in differing(meeting.repo, one, other) if not meeting.mine.is_private(name)]


def reminders(meeting: Meeting) -> list[Text]:
    """What the work needs, and no snapshot brings."""
    lines = []
    if absent := [name for name in meeting.theirs.needs if not os.path.lexists(meeting.repo.path(name))]:
        text = Text(
            "{machine} has {names}, which git ignores and which is missing here.",
            machine=meeting.stored.machine,
            names=listed(absent),
        )
        lines.append(text)
    if installs := meeting.record.installs:
        lines.append(Text("{names} changed with it, so the dependencies may need installing.", names=listed(installs)))
    return lines


def left_behind(meeting: Meeting) -> list[Text]:
    """The stashes and the other branches, but for those that this machine has or can get with their own session."""
    stored, theirs = meeting.stored, meeting.theirs
    at_hand = meeting.repo.sizes(filter(OID.fullmatch, theirs.branches.values())) if theirs.branches else {}
    branches = [name for name in staying.branches_of(stored) if theirs.branches[name] not in at_hand]
    what = staying.stashes_and_branches(theirs.stashes, branches)
    return [Text("This stays on {machine}: {names}.", machine=stored.machine, names=what)] if what else []


def missing_servers(context: Context, session: str, root: str) -> list[str]:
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
