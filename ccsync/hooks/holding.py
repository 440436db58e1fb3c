"""The one way in which a prompt is held: an objection is raised, and stands until the user overrules it."""

from __future__ import annotations

from enum import Enum, auto

from ccsync.hooks.surroundings import Surroundings
from ccsync.rules.names import digest
from ccsync.support.files import Json


class OverruledBy(Enum):
    SAME_PROMPT = auto()
    """Going on has a price, so the user must show that they mean it."""
    ANY_PROMPT = auto()
    """It is enough that they have been told."""
    NOTHING = auto()


def stands(here: Surroundings, session: str, objection: str, prompt: str, overruled_by: OverruledBy) -> bool:
    """Raises the objection against this prompt. Returns False if the user overrules it now, or has done so."""
    with here.presence.editing(session) as record:
        about, this_prompt = digest([objection]), digest([prompt])
        met = record.objections.get(about, "")
        overrules = {
            OverruledBy.SAME_PROMPT: met == this_prompt,
            OverruledBy.ANY_PROMPT: bool(met),
            OverruledBy.NOTHING: False,
        }[overruled_by]
        is_overruled = met is None or overrules
        record.objections[about] = None if is_overruled else this_prompt
    return not is_overruled


def start_afresh(here: Surroundings, session: str) -> None:
    """A session that is loaded again hears every objection again."""
    with here.presence.editing(session) as record:
        record.objections = {}


def answer(reason: str) -> Json:
    # After exit status 2 the client would show the hook's whole command line before the reason.
    return {"decision": "block", "reason": reason}
