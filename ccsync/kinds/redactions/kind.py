"""A redaction travels as the prints of its value. Each machine masks by them, and strikes the value out once."""

from __future__ import annotations

import os
from functools import partial

from ccsync.kinds.context import Context
from ccsync.kinds.kind import Kind
from ccsync.kinds.plan import Effect, Receive, Send
from ccsync.kinds.rewriter import Rewriter
from ccsync.privacy.masking.redacted import Print
from ccsync.privacy.policy import REDACTIONS, Outbox
from ccsync.support import files
from ccsync.support.notices import NEWS, Item
from ccsync.support.text import Text, listed


class Redactions(Kind):
    name, folders = "redaction", (REDACTIONS,)
    is_bulky = True

    def plan(self, context: Context) -> None:
        if os.path.exists(context.machine.purge_owed):
            text = Text("The vault may still hold a value that was redacted. Run `ccsync purge`.")
            context.plan.tell(NEWS, Item(self.name, ""), text)
        for name, prints in context.policy.redactions.items():
            item, path, here = (
                Item(self.name, name[:8]),
                f"{REDACTIONS}/{name}.json",
                context.privacy.redacted.get(name),
            )
            if here and not context.vault.hint(path):
                context.plan.sends.append(
                    Send(item, Text("for every machine"), partial(_put, path, prints), has_text=False)
                )
            # An open client still knows the value, and may have written it again by the time it closes.
            is_due = not here or "open" not in here or not set(here["open"]) <= context.open_sessions
            if is_due and not context.privacy.fault:
                strike = partial(_strike, context, item, name, prints)
                context.plan.receives.append(Receive(item, Text("struck out here"), strike, Effect.CHANGES))

    def remask(self, rewriter: Rewriter) -> None:
        """They hold no text."""


def _put(path: str, prints: list[Print], outbox: Outbox) -> None:
    outbox.put_verbatim(path, files.encode_json({"prints": prints}))


def _strike(context: Context, item: Item, name: str, prints: list[Print]) -> None:
    from ccsync.kinds.redactions import striking  # A sync does without it.

    machine, struck, is_whole = context.machine, [], True
    for path in striking.records(machine):
        with context.plan.isolating(item) as attempt:
            struck += [path] if striking.strike(machine, path, prints) else []
        is_whole &= not attempt.failure
    if left := [path for path in struck if striking.count(path, prints)]:
        context.plan.tell(NEWS, item, Text("The redacted value could not be removed from {paths}.", paths=listed(left)))
    earlier = context.privacy.redacted.get(name, {})
    knowing = [each for each in context.open_sessions if each in earlier.get("open", ()) or each in " ".join(struck)]
    with context.privacy.editing():
        context.privacy.redacted[name] = {"prints": prints, **({"open": sorted(knowing)} if is_whole else {})}
    if "open" not in earlier and (using := [path for path in striking.set_up(machine) if striking.count(path, prints)]):
        text = Text("The redacted value is still in {paths}. Put the new one there.", paths=listed(using))
        context.plan.tell(NEWS, item, text)
