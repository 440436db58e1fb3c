"""What a search finds. With an index that is up to date it loads little and starts no git."""

from __future__ import annotations

import contextlib
import functools
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from ccsync.commands import terminal
from ccsync.commands.table import Options
from ccsync.local.machine import Machine
from ccsync.rules import names, words
from ccsync.search import place, ranking
from ccsync.search.index import Index, Listed
from ccsync.search.ranking import Hit
from ccsync.search.ranking import Reader as Reader
from ccsync.search.stamps import Stamps
from ccsync.support import files, system
from ccsync.support.errors import Failure, WrongUsage
from ccsync.support.files import Json
from ccsync.support.text import Text, listed, timestamp

if TYPE_CHECKING:
    from ccsync.vault.git.cache import Cache

_MOST_WORDS = 64
_LARGEST_BLOB = 96 << 20
_FIELDS = ("title", "prompt", "answer", "tool")
_UNITS = {"h": 3600, "d": 86400, "w": 7 * 86400, "m": 30 * 86400, "y": 365 * 86400}


def rows(machine: Machine, stamps: Stamps, typed: str, options: Options, reader: Reader) -> list[Json]:
    query = words.query(typed)
    if len(query.words) > _MOST_WORDS:
        raise WrongUsage(Text("A search takes up to {limit} words. Leave some out.", limit=_MOST_WORDS))
    since = _moment(options.since) if options.since else float("-inf")

    def look(index: Index) -> list[Json]:
        passes = _narrowing(index, options, since, reader.may_see)
        if typed.strip() and not query.words:
            return []
        with _blobs(machine) as read_blob:
            hits = ranking.hits(index, query, read_blob, reader._replace(may_see=passes), options.limit)
        return [{**_row(hit), "title": reader.mask(hit.session.title)} for hit in hits]

    for is_last_try in (False, True):
        try:
            return _in_current_index(machine, stamps, look)
        except sqlite3.DatabaseError as error:
            if is_last_try or (isinstance(error, sqlite3.OperationalError) and "no such" not in str(error)):
                folder = place.folder(machine.state_dir)
                text = Text("The index in {path} cannot be used: {reason}. Check that disk.", path=folder, reason=error)
                raise Failure(text) from None
            files.remove_tree(place.folder(machine.state_dir))
    return []


def _in_current_index(machine: Machine, stamps: Stamps, look: Callable[[Index], list[Json]]) -> list[Json]:
    if index := Index.if_fed(machine.state_dir, stamps.vault):
        with contextlib.closing(index):
            if index.note("files") == stamps.files:
                return look(index)
    with contextlib.closing(_fed_index(machine, stamps)) as index:
        return look(index)


def _fed_index(machine: Machine, stamps: Stamps) -> Index:
    from ccsync.search.feeding import Feeder
    from ccsync.sync.workspace import Workspace

    audience, fed_with = terminal.audience(), {"vault": stamps.vault, "files": stamps.files}
    with Workspace(machine, audience).as_last_seen() as context:
        index = Index.made(machine.state_dir, context.erasures())
        Feeder(index, context, audience.progress).feed(**fed_with)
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


def _narrowing(
    index: Index, options: Options, since: float, may_see: Callable[[Listed], bool]
) -> Callable[[Listed], bool]:
    wanted = {}
    for field, name in (("project", options.project), ("machine", options.machine)):
        if name is None:
            continue
        known = sorted({getattr(each, field) for each in index.sessions() if may_see(each)} - {""})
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
        and may_see(each)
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
