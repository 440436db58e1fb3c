"""Which snapshots the words of `work` name."""

from __future__ import annotations

import os
import re

from ccsync.commands import reporting
from ccsync.kinds.context import Context
from ccsync.kinds.work import finding, placing, set_aside
from ccsync.kinds.work.snapshot import ROOT, StoredWork, all_stored
from ccsync.projects import checkout, machines
from ccsync.projects.checkout import Checkout
from ccsync.rules import names
from ccsync.support import system
from ccsync.support.errors import Failure, WrongUsage
from ccsync.support.notices import Item
from ccsync.support.text import Text, listed


def label(context: Context, stored: StoredWork) -> str:
    """The project, and for a worktree its name."""
    theirs = stored.manifest
    name = theirs.worktree or theirs.folder.rpartition("/")[2] or theirs.branch or stored.name
    return context.projects.canonical(stored.key) + (f"/{name}" if theirs.is_linked else "")


def is_project(context: Context, word: str) -> bool:
    """`./shop` is the folder, even where a project has that name."""
    is_key = context.projects.canonical(names.key_from(word)) in context.projects.keys()
    return not re.search(r"[/\\]", word) and is_key and (names.is_key(word) or not os.path.lexists(word))


def checkout_at(context: Context, word: str = ".") -> Checkout | None:
    path = system.typed_path(word) if reporting.whereabouts() or os.path.isabs(word) else ""
    return checkout.around(context.machine, context.machine.resolve(path)) if os.path.isdir(path) else None


def key_of(context: Context, word: str | None) -> str:
    """Of the project or the folder that is named, or else of the current folder."""
    projects = context.projects
    found = None if word and is_project(context, word) else checkout_at(context, word or ".")
    if word is None and not found:
        raise WrongUsage(Text("This folder is in no git checkout. Name a project: `ccsync work` lists them."))
    key = projects.place_of(found.root).key if found else projects.canonical(names.key_from(word or ""))
    if not found and key not in projects.keys():
        raise WrongUsage(Text('There is no project, checkout or session "{key}". `ccsync work` lists them.', key=word))
    return key


def listed_for(context: Context, word: str | None, source: str | None) -> list[StoredWork]:
    """`source` is a machine, or a snapshot's name."""
    found = set_aside.within_reach(context)
    authors = [name for each in (*found, *all_stored(context.vault)) for name in (each.machine, each.name)]
    if source and not (machines.find(context.vault, source.lower()) or source.lower() in authors):
        raise WrongUsage(Text('There is no machine "{id}". `ccsync machines` lists them.', id=source))
    found = [each for each in found if (source or each.machine).lower() in (each.machine, each.name)]
    if word is None:
        return found
    if session := _session_named(context, word, found):
        wanted = {each.stored.path for each in finding.all_of(context, session)}
        return [each for each in found if each.path in wanted]
    if not is_project(context, word) and (named := [each for each in found if label(context, each) == word]):
        return named
    key = key_of(context, word)
    return [each for each in found if context.projects.canonical(each.key) == key]


def _session_named(context: Context, word: str, found: list[StoredWork]) -> str | None:
    if is_project(context, word) or not re.fullmatch(r"[0-9a-fA-F-]{4,36}", word):
        return None
    sessions = sorted({each for stored in found for each in stored.sessions() if each.startswith(word.lower())})
    if sessions[1:]:
        raise WrongUsage(Text('Several sessions begin with "{word}": {names}.', word=word, names=listed(sessions)))
    return next(filter(names.is_session_id, sessions), None)


def chosen(context: Context, word: str | None, source: str | None, session: str) -> list[StoredWork]:
    """All of a session's, or the one of a checkout. With no word, that is the `session` that asks, if it has any."""
    named = _session_named(context, word, set_aside.within_reach(context)) if word else None
    if named or (word is None and source is None and names.is_session_id(session)):
        found = [each.stored for each in finding.all_of(context, named or session)]
        found = [each for each in found if _is_from(context, each, source) or (each.is_parked and not source)]
        if found:
            return found
        if named:
            raise WrongUsage(Text("No other machine has sent work of {key}. See `ccsync work`.", key=word))
    name = word or key_of(context, None)
    found = [each for each in listed_for(context, name, source) if _is_from(context, each, source)]
    key = context.projects.canonical(found[0].key) if found else name
    for notice in context.plan.notices:
        if notice.item == Item(ROOT, key):
            raise Failure(notice.text)
    if not found:
        raise WrongUsage(Text("No other machine has sent work of {key}. See `ccsync work`.", key=key))
    return [_best(context, key, found, checkout_at(context, word or ".") or checkout_at(context))]


def _is_from(context: Context, stored: StoredWork, source: str | None) -> bool:
    """This machine's own work counts only if it is named."""
    return source.lower() in (stored.machine, stored.name) if source else stored.machine != context.machine.id


def _best(context: Context, key: str, found: list[StoredWork], current: Checkout | None) -> StoredWork:
    """The one that belongs in the `current` checkout, or else that of a main checkout."""
    found = [each for each in found if not each.is_parked] or found
    sites = ((each, placing.site_for(context, each, current.root) if current else None) for each in found)
    fitting = [each for each, site in sites if site and current and site.root == current.root]
    found = fitting or [each for each in found if not each.manifest.is_linked] or found
    latest = [one for one in found if not any(other.manifest.is_later_than(one.manifest) for other in found)] or found
    if len(authors := sorted({each.machine for each in latest})) > 1:
        raise WrongUsage(
            Text("Several machines have work of {key}. Choose with --from: {names}", key=key, names=listed(authors))
        )
    if len(labels := sorted({label(context, each) for each in latest})) > 1:
        raise WrongUsage(Text("{key} has several worktrees. Name one: {names}", key=key, names=listed(labels)))
    return max(
        latest,
        key=lambda each: (finding.last_turn_time(context, each), len(each.manifest.changes), each.manifest.commits),
    )
