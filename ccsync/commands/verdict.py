"""Whether all is in sync, in one sentence. `status` and the overview begin with it."""

from __future__ import annotations

import os
from typing import NamedTuple

from ccsync.commands import terminal
from ccsync.kinds.all_kinds import KINDS
from ccsync.local import unsent
from ccsync.local.unsent import Cause
from ccsync.support.notices import PROBLEM
from ccsync.support.text import Text, joined, listed
from ccsync.sync.workspace import Preview


class Summing(NamedTuple):
    sentence: Text
    is_in_sync: bool
    awaiting: list[Text]
    """What waits on other machines, each with the way to get it."""

    def show(self) -> None:
        terminal.say(self.sentence, style=terminal.GREEN if self.is_in_sync else terminal.YELLOW)


def of(preview: Preview) -> Summing:
    context, report = preview.context, preview.report
    staying = [place for kind in KINDS for place in kind.staying(context)]
    awaiting = [text for kind in KINDS for text in kind.awaiting(context)]
    records = context.machine.presence.records().items()
    held = [name[:8] for name, each in records if name in context.open_sessions and each.is_behind()]
    troubles = sum(notice.level == PROBLEM for notice in report.notices)
    waits = len(report.unfinished()) - troubles
    reasons = [
        (preview.offline, Text("the vault is out of reach")),
        (preview.is_waiting_for_sync, Text("a sync is under way")),
        (os.path.exists(context.machine.unsent_chat), Text("chat is queued")),
        (report.sent, Text("{count} to send", count=len(report.sent))),
        (report.received, Text("{count} to receive", count=len(report.received))),
        (troubles, Text("{count} {count:item needs|items need} you", count=troubles)),
        (waits, Text("{count} {count:waits|wait}", count=waits)),
        (staying, Text("some work stays here")),
        (awaiting, Text("work from elsewhere waits")),
        (held, Text("the open session {ids} is behind", ids=listed(held))),
    ]
    if found := [text for applies, text in reasons if applies]:
        return Summing(Text("Not in sync: {reasons}.", reasons=joined(found)), False, awaiting)
    return Summing(Text("Everything is in sync."), True, [])


def in_few_words(preview: Preview) -> Text:
    """Whether anything is only on this machine. `preview` goes by the vault as last seen."""
    context = preview.context
    causes = [each.cause for each in unsent.load(context.machine.state_dir)]
    if any(send.is_told for send in context.plan.sends) or os.path.exists(context.machine.unsent_chat):
        return next((cause.words() for cause in causes if cause.stops_all), Text("not sent yet"))
    if any(notice.level == PROBLEM for notice in preview.report.notices) or Cause.SESSION in causes:
        return Cause.SESSION.words()
    if held := [each for kind in KINDS for each in kind.held_back(context)]:
        return held[0].cause.words()
    return Text("sent, but for stray files") if any(kind.staying(context) for kind in KINDS) else Text("all sent")
