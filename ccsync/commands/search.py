"""`search`. With an index that is up to date it loads little and starts no git."""

from __future__ import annotations

import contextlib
import functools
import os
import sqlite3
import time
from collections.abc import Callable, Iterator

from ccsync.commands import terminal
from ccsync.commands.table import JSON, SESSIONS, Options, command, value
from ccsync.local.machine import Machine
from ccsync.rules import names, words
from ccsync.search import index as indexing
from ccsync.search import place, ranking
from ccsync.search.index import Index, Listed
from ccsync.search.ranking import Hit
from ccsync.support import files, system
from ccsync.support.aside import Aside
from ccsync.support.errors import Failure, WrongUsage
from ccsync.support.files import Json
from ccsync.support.text import Text, duration, listed, localised, timestamp
from ccsync.support.typed import TYPE_CHECKING

if TYPE_CHECKING:
    from ccsync.vault.git.cache import Cache

_MOST_WORDS, _MOST_RESULTS = 64, 1000
_LARGEST_BLOB = 96 << 20
_FIELDS = ("title", "prompt", "answer", "tool")
_UNITS = {"h": 3600, "d": 86400, "w": 7 * 86400, "m": 30 * 86400, "y": 365 * 86400}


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
        rows = find(machine, typed, options, may_see)
        for row in rows:
            if mask(row["passage"]) != row["passage"]:
                row["passage"], row["marks"] = mask(row["passage"]), []
            row["title"] = mask(row["title"])
    if options.json:
        terminal.show_json(rows)
    else:
        with terminal.quoting():
            _print(rows)
    return 0


def as_typed(arguments: list[str]) -> str:
    """The shell takes the quotes off a phrase."""
    return " ".join(f'"{each}"' if " " in each.strip() and '"' not in each else each for each in arguments)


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
    machine: Machine, typed: str, options: Options | None = None, may_see: Callable[[Listed], bool] = lambda _: True
) -> list[Json]:
    query, options = (
        words.query(typed),
        options or Options(project=None, machine=None, since=None, file=None, limit=10),
    )
    if len(query.words) > _MOST_WORDS:
        raise WrongUsage(Text("A search takes up to {limit} words. Leave some out.", limit=_MOST_WORDS))
    since = _moment(options.since) if options.since else float("-inf")

    def look(index: Index) -> list[Json]:
        passes = _narrowing(index, options, since)
        if typed.strip() and not query.words:
            return []
        with _blobs(machine) as read_blob:
            hits = ranking.hits(index, query, read_blob, lambda each: passes(each) and may_see(each), options.limit)
        return list(map(_row, hits))

    for is_last_try in (False, True):
        try:
            return _in_current_index(machine, look)
        except sqlite3.DatabaseError as error:
            if is_last_try or (isinstance(error, sqlite3.OperationalError) and "no such" not in str(error)):
                folder = place.folder(machine.state_dir)
                text = Text("The index in {path} cannot be used: {reason}. Check that disk.", path=folder, reason=error)
                raise Failure(text) from None
            files.remove_tree(place.folder(machine.state_dir))
    return []


def _in_current_index(machine: Machine, look: Callable[[Index], list[Json]]) -> list[Json]:
    """Whether a transcript has changed takes as long to learn as the search does, so both are done at once."""
    vault = indexing.vault_stamp(machine.state_dir)
    with contextlib.closing(Aside(indexing.files_stamp)) as stamping:
        stamping.begin(machine.claude.projects, is_last=True)
        here = functools.cache(stamping.result)
        if index := Index.if_fed(machine.state_dir, vault):
            with contextlib.closing(index), contextlib.suppress(WrongUsage):
                fed_with, rows = index.note("files"), look(index)
                if fed_with == here():
                    return rows
        with contextlib.closing(_fed_index(machine, vault, here)) as index:
            return look(index)


def _fed_index(machine: Machine, vault: str, here: Callable[[], str]) -> Index:
    from ccsync.search.feeding import Feeder
    from ccsync.sync.workspace import Workspace

    audience, stamps = terminal.audience(), {"vault": vault, "files": here()}
    with Workspace(machine, audience).as_last_seen() as context:
        index = Index.made(machine.state_dir, context.erasures())
        Feeder(index, context, audience.progress).feed(**stamps)
        for notice in context.plan.notices:
            terminal.complain(Text("Not searched: {notice}", notice=notice.sentence()))
    return index


@contextlib.contextmanager
def _blobs(machine: Machine) -> Iterator[Callable[[str], bytes]]:
    with contextlib.ExitStack() as stack:

        @functools.cache
        def opened() -> Cache:
            from ccsync.vault.git.cache import Cache
            from ccsync.vault.git.process import Git

            return stack.enter_context(contextlib.closing(Cache(Git(machine.state("cache", "store.git")), "")))

        yield functools.lru_cache(2)(lambda oid: opened().blob(oid, _LARGEST_BLOB) or b"")


def _narrowing(index: Index, options: Options, since: float) -> Callable[[Listed], bool]:
    wanted = {}
    for field, name in (("project", options.project), ("machine", options.machine)):
        if name is None:
            continue
        known = sorted({getattr(each, field) for each in index.sessions()} - {""})
        wanted[field] = next((each for each in (name, name.lower(), names.key_from(name)) if each in known), None)
        if not wanted[field]:
            raise WrongUsage(
                Text(
                    'No session has "{name}" for --{flag}. There are: {names}.',
                    name=name,
                    flag=field,
                    names=listed(known, 30),
                )
            )
    path = system.typed_path(options.file) if options.file else ""
    editors = index.editors(path) | index.editors(os.path.realpath(path)) if path else None
    return lambda each: (
        each.modified >= since
        and (editors is None or each.number in editors)
        and all(getattr(each, field) == name for field, name in wanted.items())
    )


def _moment(typed: str) -> float:
    import datetime

    number, unit = typed.strip()[:-1], typed.strip()[-1:].lower()
    if number.isdecimal() and len(number) < 6 and unit in _UNITS:
        return time.time() - int(number) * _UNITS[unit]
    try:
        return datetime.datetime.fromisoformat(typed.strip().replace("Z", "+00:00")).timestamp()
    except (ValueError, OverflowError, OSError):
        raise WrongUsage(Text('--since takes a date such as 2026-03-01, or 7d, not "{word}".', word=typed)) from None


def _row(hit: Hit) -> Json:
    session = hit.session
    return {
        **{field: getattr(session, field) for field in ("id", "title", "project", "machine")},
        "modified": timestamp(session.modified),
        "age_seconds": max(0, round(time.time() - session.modified)) if session.modified else None,
        "found_in": _FIELDS[hit.field],
        "passage": hit.excerpt.text,
        "marks": hit.excerpt.marks,
        "missing": hit.missing,
    }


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
