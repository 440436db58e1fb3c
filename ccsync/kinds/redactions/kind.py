"""A redaction travels as the places where its value stood. Each machine reads it there, and strikes it out once."""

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
from ccsync.support.files import Json
from ccsync.support.notices import NEWS, Item
from ccsync.support.shapes import fits, items, mapping
from ccsync.support.text import Text, listed

_PURGED = "purged"
"""In the vault's entry, from a purge by a machine that knows the value."""
_PURGED_IN = "purged_in"
"""In this machine's entry, the vault in which it has seen that."""


class Redactions(Kind):
    name, folders = "redaction", (REDACTIONS,)
    is_bulky = True

    def plan(self, context: Context) -> None:
        if os.path.exists(context.machine.purge_owed) or (context.is_preview and self.has_lost_a_purge(context)):
            text = Text("The vault may still hold a value that was redacted, or a way to guess it. Run `ccsync purge`.")
            context.plan.tell(NEWS, Item(self.name, ""), text)
        for name, prints in context.policy.redactions.items():
            item, here = Item(self.name, name[:8]), context.privacy.redacted.get(name)
            there = context.vault.hint(f"{REDACTIONS}/{name}.json")
            if here and (not there or "prints" in there):
                write = partial(_publish, context, name, here, replaces_prints=bool(there))
                context.plan.sends.append(Send(item, Text("for every machine"), write, has_text=False))
            # An open client still knows the value, and may have written it again by the time it closes.
            is_due = not here or "open" not in here or not set(here["open"]) <= context.open_sessions
            if not here and not context.privacy.fault:
                # The copy that the value was read from is about to be struck out, or replaced by a pull.
                context.plan.remember.append(partial(_remember, context, name, prints, there))
            is_news = there.get(_PURGED) and (here or {}).get(_PURGED_IN) != context.machine.config["vault"]
            if is_news and not context.privacy.fault:
                context.plan.remember.append(partial(_remember_purge, context, name))
            if is_due and prints and not context.privacy.fault:
                strike = partial(_strike, context, item, name, prints)
                context.plan.receives.append(Receive(item, Text("struck out here"), strike, Effect.CHANGES))

    def has_lost_a_purge(self, context: Context) -> bool:
        """A backup of the vault has brought back a value that this machine knows, and has seen purged."""
        return any(
            entry.get("prints")
            and entry.get(_PURGED_IN) == context.machine.config["vault"]
            and not context.vault.hint(f"{REDACTIONS}/{name}.json").get(_PURGED)
            for name, entry in context.privacy.redacted.items()
        )

    def remask(self, rewriter: Rewriter) -> None:
        """It also writes the entries that a restored vault lacks, since only they can show that it was purged."""
        context = rewriter.context
        for name, prints in context.policy.redactions.items():
            path = f"{REDACTIONS}/{name}.json"
            there = context.vault.hint(path)
            entry = there or context.privacy.redacted.get(name, {})
            published = context.policy.masked_json(_for_the_vault(context, entry))
            if there.get(_PURGED) or prints:
                published[_PURGED] = True
            if published != there:
                rewriter.outbox.put_masked(path, files.encode_json(published))


def _public(entry: Json) -> Json:
    """A guess could be tested against the prints, so they never leave."""
    return {"places": entry.get("places", []), "time": entry.get("time", 0)}


def _for_the_vault(context: Context, entry: Json) -> Json:
    """A place quotes the words beside the value, so it goes when they have left the vault."""
    places = (each for each in map(mapping, items(entry.get("places"))) if isinstance(each.get("source"), str))
    return {**_public(entry), "places": [each for each in places if context.vault.entry(each["source"])]}


def _publish(context: Context, name: str, entry: Json, outbox: Outbox, *, replaces_prints: bool) -> None:
    if replaces_prints:
        files.touch(context.machine.purge_owed)
    outbox.put_verbatim(f"{REDACTIONS}/{name}.json", files.encode_json(_for_the_vault(context, entry)))


def _remember(context: Context, name: str, prints: list[Print], published: Json) -> None:
    kept = _public(published) if fits(published, {"places": [dict], "time": float}) else {}
    with context.privacy.editing():
        context.privacy.redacted.setdefault(name, {**kept, "prints": prints})


def _remember_purge(context: Context, name: str) -> None:
    with context.privacy.editing():
        context.privacy.redacted.get(name, {})[_PURGED_IN] = context.machine.config["vault"]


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
        context.privacy.redacted[name] = {
            **earlier,
            "prints": prints,
            **({"open": sorted(knowing)} if is_whole else {}),
        }
    if "open" not in earlier and (using := [path for path in striking.set_up(machine) if striking.count(path, prints)]):
        text = Text("The redacted value is still in {paths}. Put the new one there.", paths=listed(using))
        context.plan.tell(NEWS, item, text)
