"""The start of a session: it is made known, the vault is asked, and the model and the user are told what they need.

A new session may need little of this, so what only the others need is imported where it is used.
"""

from __future__ import annotations

import contextlib
import os

from ccsync.hooks import kept_briefing, mail, requests
from ccsync.hooks.call import Answer, Call, lines, telling
from ccsync.hooks.surroundings import Surroundings
from ccsync.local import ssh_agent, switches
from ccsync.support import files
from ccsync.support.errors import Failure, explain
from ccsync.support.text import Text

_CLOCK_TICK = 0.05
_JUST_NOW = 30
_PRIVATE = "CCSYNC_PRIVATE"
_LOADING = 1
"""How many seconds before its start hook a running client is taken to have read the transcript."""


def start(here: Surroundings, call: Call) -> Answer:
    began, session, pid = here.now(), call.session, call.caller.pid
    was_running, is_compacting = pid in here.presence.clients(), call.text("source") == "compact"
    is_resumed = call.text("source") == "resume"
    if session and not (was_running and is_compacting):
        here.presence.opened(pid, session, call.transcript, attended=call.caller.attended)
    if session and requests.cannot_wait(here):
        here.presence.claim(session)
    ssh_agent.remember(here.state_dir)
    is_private = os.environ.get(_PRIVATE, "").lower() not in ("", "0", "false", "no", "off")
    warning = _keep_private(here, session) if session and is_private else None
    if session and is_resumed:
        _note_resume(here, call, here.now() - _LOADING if was_running else here.start_of(pid))
    # An app opens the very conversation that its user has chosen.
    continued = call.transcript if is_resumed and not call.caller.app else ""
    neighbours = _transcripts_beside(continued)
    if call.caller.attended and not is_compacting:
        files.remove(switches.login_awaited(here.state_dir))
    for_model, for_user = _brief(here, call, began)
    newer = _newer_arrival(session, neighbours, _transcripts_beside(continued))
    for_user = lines(warning, for_user, newer)
    if session:
        words = here.presence.take_words(session)
        mail.keep_polling(here, session)
        masks = _explain_masks(here, call)
        for_model, for_user = (
            lines(for_model, words[0], masks, mail.unread_note(here, session)),
            lines(for_user, words[1]),
        )
    return telling("SessionStart", for_model, for_user, reloadSkills=True, **mail.watch_paths(here, session))


def _brief(here: Surroundings, call: Call, began: float) -> tuple[str, str]:
    """A new session in a folder that has had others need not ask a vault that has just answered."""
    source = call.text("source")
    has_answered = requests.is_younger_than(here, here.state("cache", "last-pull"), _JUST_NOW)
    may_skip = has_answered and source not in ("resume", "compact")
    if may_skip and (kept := kept_briefing.recall(here, call.directory)):
        return kept, ""
    skips = source == "compact" or (may_skip and _transcripts_beside(call.transcript) and _is_alone(here))
    request = None if skips else requests.leave(here, requests.PULL, call.directory)
    if request:
        here.start_worker(is_awaited=True)
    # This is imported while the worker starts.
    from ccsync.hooks import briefing

    texts = briefing.after_pull(here, call, request, began)
    if request and not requests.has_heard(here, here.since(began) + _CLOCK_TICK):
        here.presence.require_asking(call.caller.pid)
    return texts


def _is_alone(here: Surroundings) -> bool:
    """Whether no other machine has been in use lately."""
    from ccsync.projects import sightings

    with contextlib.suppress(Failure, OSError), here.as_last_seen() as context:
        return not sightings.is_another_in_use(context.machine, context.vault)
    return False


def _explain_masks(here: Surroundings, call: Call) -> str:
    if not os.path.exists(call.transcript):
        return ""
    from ccsync.hooks import mask_guard

    return mask_guard.explanation(here, call.session, call.transcript)


def _note_resume(here: Surroundings, call: Call, loaded_at: float | None) -> None:
    from ccsync.hooks import arriving, catching_up, holding

    holding.start_afresh(here, call.session)
    if loaded_at is not None and call.transcript:
        with contextlib.suppress(OSError):  # Without the note, a rewind at worst keeps both sides.
            catching_up.note_load(here, call.caller, call.session, call.transcript, loaded_at)
    with contextlib.suppress(Failure):
        if here.machine().config["work"] == "on":
            arriving.expect(here, call.session, call.directory)


def _transcripts_beside(path: str) -> dict[str, int]:
    found = files.entries(os.path.dirname(path)) if os.path.isabs(path) else []
    return {each.name[:-6]: files.stamp(each.path)[1] for each in found if each.name.endswith(".jsonl")}


def _newer_arrival(session: str, before: dict[str, int], after: dict[str, int]) -> str:
    """`claude --continue` chose its session before the pull."""
    newest = max(after.keys() - {session}, key=after.__getitem__, default="")
    if not newest or after[newest] == before.get(newest) or after[newest] <= max(before.values(), default=0):
        return ""
    return Text("ccsync: a newer conversation of this project has just arrived. To open it: /resume {id}", id=newest)


def _keep_private(here: Surroundings, session: str) -> Text:
    """The transcript does not exist yet, so the session is on the list before its first word."""
    from ccsync.privacy import private_list

    try:
        listed = private_list.PrivateList(here.machine())
        with listed.editing():
            listed.sessions.setdefault(session, {"reason": _PRIVATE})
    except (Failure, OSError) as error:
        return Text("ccsync: this session could NOT be marked private. {reason}", reason=explain(error))
    return Text("ccsync: this session is private, and stays on this machine.")
