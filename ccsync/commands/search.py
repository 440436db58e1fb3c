"""`search`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator

from ccsync.commands import search_results, terminal
from ccsync.commands.table import JSON, SESSIONS, Options, command, value
from ccsync.local.machine import Machine
from ccsync.search.index import Listed
from ccsync.search.stamps import Stamps
from ccsync.support.errors import WrongUsage
from ccsync.support.files import Json
from ccsync.support.text import Text, duration, listed, localised

_MOST_RESULTS = 1000


@command(
    "search",
    Text("find conversations by what was said in them"),
    value("words", "WORDS", Text('words, "a phrase", or a start*'), nargs="*"),
    value("--project", "KEY", Text("only this project")),
    value("--machine", "ID", Text("only sessions last continued on this machine")),
    value("--since", "DATE", Text("only sessions used since 2026-03-01, or for the last 12h, 7d, 2w, 3m")),
    value("--file", "PATH", Text("only sessions that edited this file, or one in this folder")),
    value("--limit", "N", Text("how many to show (default: 10)"), type=int, default=10),
    JSON,
    group=SESSIONS,
    examples=["search proxy timeout", "search --file src/cart.py --since 2w"],
)
def search(options: Options) -> int:
    typed = as_typed(options.words)
    if not (typed.strip() or options.file):
        raise WrongUsage(Text("Give some words to look for, or --file."))
    if not 1 <= options.limit <= _MOST_RESULTS:
        raise WrongUsage(Text("--limit takes a number from 1 to {limit}.", limit=_MOST_RESULTS))
    machine = Machine.current_or_new()
    with _for_reader(machine) as (may_see, mask):
        rows = find(machine, typed, options, may_see, mask)
    if options.json:
        terminal.quote_json(rows)
    else:
        with terminal.quoting():
            _print(rows)
    return 0


def as_typed(arguments: list[str]) -> str:
    """The shell takes the quotes off a phrase. A question has them only to keep the shell off its `?`."""

    def is_phrase(argument: str) -> bool:
        return " " in argument and '"' not in argument and not argument.endswith("?")

    return " ".join(f'"{each}"' if is_phrase(each.strip()) else each for each in arguments)


@contextlib.contextmanager
def _for_reader(machine: Machine) -> Iterator[tuple[Callable[[Listed], bool], Callable[[str], str]]]:
    """Which sessions may be shown, and how. What a model reads becomes part of a session that syncs."""
    if not terminal.is_for_model():
        yield lambda _: True, str
        return
    from ccsync.kinds.sessions.ignoring import is_private
    from ccsync.sync.workspace import Workspace

    with Workspace(machine, terminal.audience()).as_last_seen() as context:
        own, private = os.environ.get("CLAUDE_CODE_SESSION_ID"), is_private(context)
        yield lambda each: each.id != own and not private(each.id), context.policy.export_masker().mask_text


def find(
    machine: Machine,
    typed: str,
    options: Options | None = None,
    may_see: Callable[[Listed], bool] = lambda _: True,
    mask: Callable[[str], str] = str,
) -> list[Json]:
    options = options or Options(project=None, machine=None, since=None, file=None, limit=10)
    stamps = Stamps(machine.state_dir, machine.claude.projects)
    return search_results.rows(machine, stamps, typed, options, search_results.Reader(may_see, mask))


def _print(rows: list[Json]) -> None:
    if not rows:
        terminal.say(Text("None found."))
    elif rows[0]["missing"]:
        terminal.say(Text("No session has every word. These are the nearest."))
    for row in rows:
        age = "" if row["age_seconds"] is None else localised(duration(row["age_seconds"]))
        about = ", ".join(filter(None, (row["project"], row["machine"], age)))
        terminal.say(f"{row['id'][:8]}  {row['title'][:80]}  ({about})", style=terminal.BOLD)
        if row["passage"]:
            terminal.say_marked(row["passage"], row["marks"], indent=4)
        if row["missing"]:
            terminal.say(Text("without: {words}", words=listed(row["missing"])), indent=4)
