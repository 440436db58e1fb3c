"""`ccsync` with no words, on a terminal: the verdict, and the latest conversations."""

from __future__ import annotations

import contextlib
import os

from ccsync.commands import reporting, terminal, verdict
from ccsync.commands.sessions import session_rows
from ccsync.kinds.context import Context
from ccsync.kinds.plan import EVERYTHING
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.kinds.work import finding
from ccsync.search import showing
from ccsync.support.errors import ItemFailure
from ccsync.support.files import Json
from ccsync.support.text import Text, duration, listed, localised

_MOST_SHOWN, _LINES_EACH, _USUAL_LINES = 5, 4, 24
_LINES_AROUND = 7
"""For the command, a long verdict, the last line and the shell's next prompt."""


def show() -> int:
    with reporting.workspace().preview(EVERYTHING, reporting.whereabouts()) as preview:
        summing = verdict.of(preview)
        summing.show()
        for advice in summing.awaiting[:1]:
            terminal.say(advice)
        room = (os.get_terminal_size().lines or _USUAL_LINES) - _LINES_AROUND - 3 * bool(summing.awaiting)
        rows = session_rows(preview, [])[: max(1, min(_MOST_SHOWN, room // _LINES_EACH))]
        for row in rows:
            _show_conversation(preview.context, row)
    terminal.say()
    more = Text("More: `ccsync resume`, `ccsync status`, `ccsync --help`")
    terminal.say(more if rows else Text("There are no sessions yet."))
    return 0


def _show_conversation(context: Context, row: Json) -> None:
    prompt, branch, changed = "", "", list[str]()
    with contextlib.suppress(ItemFailure, OSError):
        prompt, branch = showing.last_prompt_and_branch(context, row["id"], is_behind=row["state"] == "to-pull")
        if row["state"] != "ignored" and StoredSession(context.vault, row["id"]).exists:
            for found in finding.all_of(context, row["id"]):
                work = found.at_turn or found.stored.manifest
                branch = work.branch if work.branch and found.launched_in is not None else branch
                changed += sorted(work.changes)
    age = localised(duration(row["age_seconds"] or 0))
    terminal.say()
    terminal.say_cut(f"{row['id'][:8]}  {row['title']}", style=terminal.BOLD, ending=f"  ({row['machine']}, {age})")
    place = Text("{key} on {branch}", key=row["project"], branch=branch) if branch else row["project"]
    terminal.say_cut(Text("{place}, changed: {names}", place=place, names=listed(changed, 3)) if changed else place, 10)
    if prompt:
        terminal.say_cut("> " + " ".join(prompt.split()), 10)
