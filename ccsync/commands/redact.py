"""`redact`."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator

from ccsync.commands import reporting, terminal
from ccsync.commands.forget import show_purge
from ccsync.commands.table import PRIVACY, YES, Options, command
from ccsync.kinds.context import Context
from ccsync.kinds.plan import Selection
from ccsync.kinds.redactions import striking
from ccsync.kinds.work.manifest import OID
from ccsync.kinds.work.snapshot import ROOT, StoredWork
from ccsync.privacy import redacted_places
from ccsync.privacy.masking import masks, redacted
from ccsync.privacy.masking.redacted import Print
from ccsync.privacy.policy import Policy
from ccsync.privacy.private_list import PrivateList
from ccsync.rules import names
from ccsync.support import files
from ccsync.support.errors import Failure, ItemFailure, WrongUsage
from ccsync.support.files import Json
from ccsync.support.notices import Item, Notice
from ccsync.support.text import Text
from ccsync.sync.purge import purge_everything
from ccsync.sync.request import Request
from ccsync.sync.rewriting import require_whole
from ccsync.sync.workspace import Workspace
from ccsync.vault.store import FOLDER

_LONGEST = 16_000
_SHOWN = 20


@command(
    "redact",
    Text("remove a secret from the vault, its history and every machine"),
    YES,
    group=PRIVACY,
    examples=["redact", "redact --yes < leaked-key.txt"],
)
def redact(options: Options) -> int:
    here = reporting.workspace()
    Policy(here.machine).require_masks()
    require_whole(here.machine)
    value = _read_value()
    prints = redacted.prints_of(sorted(masks.forms(value)), os.urandom(16).hex())
    with here.locked():
        with here.preview() as preview:
            context = preview.context
            _refuse_folders(context, value)
            own = (*striking.records(here.machine), *striking.set_up(here.machine))
            _show(Text("On this machine:"), _found_in_files(own, prints))
            _show(Text("In the vault:"), _found_in_vault(context, prints))
            places = _places_in_vault(context, prints)
        if "\n" in value:
            terminal.say(Text("Only whole copies are found. If one of its lines may stand alone, redact that too."))
        statement = Text(
            "This strikes the value out of every machine's conversations and memory, with no backup, and replaces the "
            "vault's whole history. It cannot be undone. Revoke the secret first."
        )
        terminal.confirm(statement, Text("Go on?"), yes=options.yes)
        files.touch(here.machine.purge_owed)
        name, entry = os.urandom(16).hex(), {"prints": prints, "places": places, "time": time.time()}
        trouble = reporting.show_notices(_strike_here(here, name, entry))
        try:
            result = purge_everything(here)
        except Failure as error:
            text = Text(
                "It is struck out here, but the vault may still hold it. {reason} Then run `ccsync purge`.",
                reason=error.text,
            )
            raise Failure(text) from None
        _strike_here(here, name, entry)  # The purge has pulled, and what came may hold the value.
        with here.as_last_seen() as context:
            left = _found_in_files(striking.records(here.machine), prints) | _found_in_vault(context, prints)
    trouble = show_purge(result) or trouble
    if places:
        text = Text(
            "Each other machine that has one of those conversations or files strikes it out at its next sync, once it "
            "runs this version of ccsync. On any other that may hold it, run `ccsync redact` too."
        )
    else:
        text = Text(
            "The other machines cannot learn it from the vault. On each that may hold it, run `ccsync redact` too."
        )
    terminal.say(text)
    if left:
        _show(
            Text("It could not be removed from these. `ccsync forget` and then `ccsync purge` remove a session:"), left
        )
    return reporting.PARTLY_DONE if left else trouble


def _strike_here(here: Workspace, name: str, entry: Json) -> list[Notice]:
    """A sync strikes out the value of each entry that does not yet name the sessions that were open."""
    private = PrivateList(here.machine)
    with private.editing():
        private.redacted[name] = dict(entry)
    struck = here.sync(Request(selection=Selection(["redaction"])).offline())
    return [each for each in struck.notices if each.item.id]


def _refuse_folders(context: Context, value: str) -> None:
    projects = context.projects
    for folder in (projects.home, *(root for key in projects.keys() for root in projects.checkouts(key))):
        if value in folder:
            text = Text(
                "The value is part of the path {path}, which conversations need. Use `ccsync forget` on its session.",
                path=folder,
            )
            raise WrongUsage(text)


def _read_value() -> str:
    """Never from the command line, which the shell's history and other users can see."""
    if terminal.interactive():
        value = terminal.ask_secret(Text("The value to remove (it is not shown):"))
    else:
        value = sys.stdin.buffer.read(8 * _LONGEST).decode("utf-8-sig", "replace") if sys.stdin else ""
    value = value.strip().replace("\r\n", "\n")
    if not masks.SHORTEST_KNOWN <= len(value) <= _LONGEST:
        text = Text(
            "The value must have from {least} to 16,000 characters. A shorter one would match other text: "
            "use `ccsync forget` on its session.",
            least=masks.SHORTEST_KNOWN,
        )
        raise WrongUsage(text)
    return value


def _owner(path: str) -> str:
    """The session that a file belongs to, or else the file."""
    return next(iter(re.findall(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?=[/\\]|\.jsonl)", path)[-1:]), path)


def _found_in_files(paths: Iterable[str], prints: list[Print]) -> Counter[str]:
    found: Counter[str] = Counter()
    for path in paths:
        with contextlib.suppress(OSError):  # Striking names what it cannot read.
            found[_owner(path)] += striking.count(path, prints)
    return +found


def _holders(context: Context, prints: list[Print]) -> Iterator[tuple[str, bytes, list[tuple[int, int]]]]:
    """Each file of the vault that holds the value, with its content and where the value stands."""
    vault = context.vault
    for top in (name for name, entry in vault.list("").items() if entry.mode == FOLDER):
        for path, entry in vault.walk(top, f"{top}/"):
            with contextlib.suppress(ItemFailure):
                data = vault.content(path, entry)
                if spans := sorted(set(redacted.spans(data, prints))):
                    yield path, data, spans


def _found_in_vault(context: Context, prints: list[Print]) -> Counter[str]:
    return Counter(_owner(path) for path, _, spans in _holders(context, prints) for _ in spans)


def _places_in_vault(context: Context, prints: list[Print]) -> list[Json]:
    places = [
        context.policy.masked_json(place)
        for path, data, spans in _holders(context, prints)
        for place in _places_of_file(context, path, data, spans)
    ]
    return [each for each in places if not any(redacted.spans(files.encode_json(each), prints))][
        : redacted_places.MOST_PLACES
    ]


def _places_of_file(context: Context, path: str, data: bytes, spans: list[tuple[int, int]]) -> Iterator[Json]:
    folder, _, oid = path.partition("/blob/")
    if not (path.startswith(f"{ROOT}/") and folder.count("/") == 3 and OID.fullmatch(oid)):
        yield from redacted_places.places_in(path, data, spans)
        return
    stored = StoredWork(context.vault, folder)
    with contextlib.suppress(ItemFailure):
        for name in sorted(stored.names_of(oid)):
            yield from redacted_places.places_in_work(stored.key, name, data, spans)


def _show(heading: Text, found: Counter[str]) -> None:
    terminal.say(heading, style=terminal.BOLD)
    for place, count in found.most_common(_SHOWN):
        terminal.say(
            Text(
                "{place}: {count} {count:time|times}",
                place=Item("session", place).label() if names.is_session_id(place) else place,
                count=count,
            ),
            indent=2,
        )
    if len(found) > _SHOWN:
        terminal.say(Text("and in {count} more", count=len(found) - _SHOWN), indent=2)
    if not found:
        terminal.say(Text("None found."), indent=2)
