"""The session that a user means by an id, or by its start."""

from __future__ import annotations

from collections.abc import Iterable

from ccsync.kinds.context import Context
from ccsync.kinds.sessions import project_scope
from ccsync.kinds.sessions.inventory import local_copies
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.rules import names
from ccsync.support.errors import WrongUsage
from ccsync.support.text import Text

_FULL_ID = 36


class NoSuchSession(WrongUsage):
    def __init__(self, wanted: str) -> None:
        super().__init__(Text('There is no session "{id}". `ccsync sessions` lists them.', id=wanted))


def matching(context: Context, wanted: str, more: Iterable[str] = ()) -> list[str]:
    if (
        names.is_session_id(wanted)
        and StoredSession(context.vault, wanted).exists
        and project_scope.is_for_here(context, wanted)
    ):
        return [wanted]
    known = {*local_copies(context.machine), *project_scope.listed(context), *more}
    return [wanted] if wanted in known else sorted(each for each in known if each.startswith(wanted.lower()))


def the_one(found: list[str], wanted: str) -> str:
    if not found:
        raise NoSuchSession(wanted)
    if found[1:]:
        raise WrongUsage(Text('Several ids begin with "{id}". Name one: {ids}', id=wanted, ids=", ".join(found[:10])))
    return found[0]


def named(context: Context, wanted: str) -> str:
    """A whole id is taken on trust: a session that has just begun has no file yet."""
    found = matching(context, wanted, (*context.open_sessions, *context.backups.set_aside()))
    is_whole = len(wanted) == _FULL_ID and names.is_session_id(wanted)
    return wanted.lower() if is_whole and not found else the_one(found, wanted)
