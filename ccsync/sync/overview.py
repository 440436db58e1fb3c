"""Listings: the sessions, projects and machines that this machine and the vault know."""

from __future__ import annotations

import contextlib
import time
from collections import Counter

from ccsync.claude import records
from ccsync.claude.folder import TRANSCRIPT, Copy
from ccsync.kinds.context import Context
from ccsync.kinds.sessions import stored
from ccsync.kinds.sessions.inventory import local_copies
from ccsync.kinds.sessions.pair import KIND, Pair
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.kinds.sessions.summary import Summary
from ccsync.local.ledger import DROPPED, IGNORED
from ccsync.local.machine import Machine
from ccsync.projects import binding, machines
from ccsync.rules import names
from ccsync.support.errors import ItemFailure, WrongUsage
from ccsync.support.files import Json
from ccsync.support.notices import NEWS, PROBLEM
from ccsync.support.text import Text
from ccsync.sync.last_run import LastRun
from ccsync.sync.workspace import Preview


def timestamp(moment: float | None) -> str | None:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(min(moment, 2**32))) if moment else None


def sessions(preview: Preview, words: list[str]) -> list[Json]:
    """Newest first. Each word must occur in the title, project, machine or id."""
    context, report = preview.context, preview.report
    copies = local_copies(context.machine)
    outgoing = {step.item.id for step in report.sent if step.item.kind == KIND}
    incoming = {step.item.id for step in report.received} | {n.item.id for n in report.notices if n.level != NEWS}
    troubled = {notice.item.id for notice in report.notices if notice.level == PROBLEM}
    # Some faults show only when a plan is carried out.
    troubled |= {each.notice.item.id for each in LastRun(context.machine).problems()} & (outgoing | incoming)
    rows: list[Json] = []
    states = {IGNORED: "ignored", DROPPED: "local-only"}
    ignored = {name: states[each.project] for name, each in context.ledger.settled.items() if each.project in states}
    for session in {
        *stored.all_ids(context.vault),
        *outgoing,
        *(ignored.keys() & copies.keys()),
        *(troubled & copies.keys()),
    }:
        here = max(copies[session], key=lambda copy: copy.stamp) if session in copies else None
        summary = _summary(context, session, here)
        if session in troubled:
            state = "problem"
        elif session in ignored:
            state = ignored[session]
        elif session in outgoing:
            state = "both" if session in incoming else "to-push"
        else:
            state = "to-pull" if session in incoming else "synced" if here else "vault-only"
        newer_here = here if session in outgoing or session in ignored else None
        modified = newer_here.stamp[1] / 1e9 if newer_here else summary.modified
        rows.append(
            {
                "id": session,
                "title": summary.title[:200],
                "project": context.projects.canonical(summary.project),
                "machine": context.machine.id if newer_here else summary.machine,
                "modified": timestamp(modified),
                "age_seconds": max(0, round(context.machine.now() - modified)) if modified else None,
                "size": max(summary.size, here.stamp[0] if here else 0),
                "state": state,
                "forked_from": summary.parent or None,
                "_order": modified,
            }
        )
    rows.sort(key=lambda row: (-row.pop("_order"), row["id"]))
    wanted = [word.casefold() for phrase in words for word in phrase.split()]
    return [row for row in rows if all(word in _searchable(row) for word in wanted)]


def _searchable(row: Json) -> str:
    return " ".join(row[field] for field in ("title", "project", "machine", "id")).casefold()


def _summary(context: Context, session: str, here: Copy | None) -> Summary:
    summary = Summary({})
    with contextlib.suppress(ItemFailure, OSError):
        summary = StoredSession(context.vault, session).summary
        if here and not summary.project:
            pair = Pair(context, session, here.slug, {TRANSCRIPT: here.stamp})
            for line in pair.local.lines():
                summary.note(line.record, context.machine.id)
                if title := records.custom_title(line.record):
                    summary.rename(title)
            summary.project = pair.place.key
    return summary


def find_session(preview: Preview, words: list[str]) -> list[Json]:
    """An id, or its start, goes before a match in a title."""
    found = sessions(preview, words)
    found = [row for row in found if len(words) == 1 and row["id"].startswith(words[0].lower())] or found
    if not found:
        raise WrongUsage(Text('No session matches "{words}". `ccsync sessions` lists them.', words=" ".join(words)))
    return found


def session_ids(preview: Preview, start: str) -> list[str]:
    """The id itself if there is such a session, or else the ids that begin so."""
    context = preview.context
    if StoredSession(context.vault, start).exists or start in (here := local_copies(context.machine)):
        return [start]
    return sorted(each for each in {*here, *stored.all_ids(context.vault)} if each.startswith(start.lower()))


def project_list(preview: Preview) -> list[Json]:
    projects = preview.context.projects
    counts = Counter(row["project"] for row in sessions(preview, []))
    maps = {other.id: machines.checkouts(projects.vault, other) for other in machines.known(projects.vault)}
    return [
        {
            "key": key,
            "bound": bool(projects.checkouts(key)),
            "path": projects.root(key),
            "paths": projects.checkouts(key),
            "sessions": counts[key],
            "remotes": projects.remotes(key),
            "machines": [name for name, listed in maps.items() if listed.keys() & set(projects.aliases(key))],
            "suggestion": None if projects.checkouts(key) else binding.suggestion(projects, key),
        }
        for key in sorted({*projects.keys(), *filter(None, counts)})
    ]


def machine_list(preview: Preview) -> list[Json]:
    context = preview.context
    return [{**known._asdict(), "here": known.id == context.machine.id} for known in machines.known(context.vault)]


def newer_clients(preview: Preview) -> list[Text]:
    context = preview.context
    mine = context.own_record.client_version(context.vault)
    return [
        Text(
            "{machine} runs Claude Code {theirs}, newer than {mine} here. Update it before you continue its sessions.",
            machine=other.id,
            theirs=other.claude_version,
            mine=mine,
        )
        for other in machines.known(context.vault)
        if mine and names.version_order(other.claude_version) > names.version_order(mine)
    ]


def moved_projects(rows: list[Json], machine: Machine) -> list[Text]:
    """Those that other machines may go on sending sessions for."""
    return [
        Text(
            "The folder of {key}, {path}, is gone. If it moved, run `ccsync bind {key} PATH`.",
            key=row["key"],
            path=row["path"],
        )
        for row in rows
        if row["bound"] and set(row["machines"]) - {machine.id} and not machine.has_folder(row["path"])
    ]
