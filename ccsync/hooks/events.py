"""What each of the client's events calls for."""

from __future__ import annotations

import contextlib
import os
import sys
import time

from ccsync.chat.seat import Seat
from ccsync.hooks import arriving, catching_up, mail, mask_guard, requests
from ccsync.local import activity, ssh_agent
from ccsync.local.behind import Behind
from ccsync.local.config import Config
from ccsync.local.machine import Machine
from ccsync.local.presence import Presence
from ccsync.privacy import private_list
from ccsync.rules import names
from ccsync.support import files, system
from ccsync.support.errors import Failure, explain
from ccsync.support.files import Json
from ccsync.support.text import Text, localised

_WAKE = 2
"""The exit status with which a hook wakes its session."""
_CLOCK_TICK = 0.05
_LOADING = 1
"""How many seconds before its start hook a running client is taken to have read the transcript."""


def handle(event: str, data: bytes, state_dir: str) -> int:
    payload: dict[str, str] = {}
    with contextlib.suppress(ValueError):
        payload = {key: value for key, value in files.parse_object(data).items() if isinstance(value, str)}
    if not names.is_session_id(payload.get("session_id", "")):
        payload["session_id"] = ""
    if event == "sessionstart":
        _start(payload, state_dir)
    elif event == "sessionend":
        _end(payload, state_dir)
        _push_now(payload, state_dir)
    elif event == "stop":
        told = Seat(state_dir, payload["session_id"]).take_escalations() if payload["session_id"] else []
        if message := _lines(_push_now(payload, state_dir) or "", *told):
            _print({"systemMessage": message})
    elif event == "userpromptsubmit":
        if _prompt(payload, state_dir):
            requests.watch(state_dir, activity.client_pid())
    elif event == "pretooluse":
        if payload["session_id"] and (reason := mask_guard.refusal(state_dir, files.parse_object(data))):
            decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
            _print({"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}})
    elif event == "idle":
        session = payload["session_id"]
        _print({"reload": bool(session) and catching_up.while_idle(state_dir, session, payload.get("cwd", ""))})
    elif payload["session_id"]:
        return _in_chat(event, payload, state_dir)
    return 0


def _push_now(payload: dict[str, str], state_dir: str) -> Text | None:
    if not requests.cannot_wait(state_dir):
        return None
    from ccsync.hooks import parting

    return parting.push(payload, state_dir)


def _in_chat(event: str, payload: dict[str, str], state_dir: str) -> int:
    seat = Seat(state_dir, payload["session_id"])
    if event == "cwdchanged":
        _print({"hookSpecificOutput": {"hookEventName": "CwdChanged", **_watching(seat)}})  # A `cd` drops the watch.
    elif event == "filechanged" and os.path.basename(payload.get("file_path", "")) == seat.session:
        note = mail.unread_note(state_dir, seat, waking_only=True)
        sys.stderr.buffer.write(os.fsencode(note))
        return _WAKE if note else 0
    return 0


def _watching(seat: Seat) -> Json:
    """Every session watches its bell, since it may join a channel later."""
    files.make_folder(os.path.dirname(seat.bell))
    return {"watchPaths": [seat.bell]} if seat.session else {}


def _print(output: Json) -> None:
    sys.stdout.buffer.write(files.encode_json(output, None))


def _answer(event: str, for_model: str, for_user: str, **more: object) -> None:
    output: Json = {"hookSpecificOutput": {"hookEventName": event, "additionalContext": for_model, **more}}
    _print({**output, **({"systemMessage": for_user} if for_user else {})})


def _start(payload: dict[str, str], state_dir: str) -> None:
    began, pid, presence = time.monotonic(), activity.client_pid(), Presence(state_dir)
    session, directory = payload["session_id"], payload.get("cwd", "")
    was_running, is_compacting = pid in presence.clients(), payload.get("source") == "compact"
    if session and not (was_running and is_compacting):
        presence.opened(pid, session, payload.get("transcript_path", ""), attended=catching_up.is_attended())
    if session and requests.cannot_wait(state_dir):
        presence.claim(session)
    ssh_agent.remember(state_dir)
    private = session and os.environ.get(private_list.VARIABLE, "").lower() not in ("", "0", "false", "no", "off")
    warning = _keep_private(session, state_dir) if private else ""
    age = system.process_age(pid)
    if session and payload.get("source") == "resume" and age is not None:
        presence.note_load(session, time.time() - age, files.stamp(payload.get("transcript_path", ""))[0])
        Behind(state_dir, session).loaded(time.time() - (_LOADING if was_running else age))
    resumed = payload.get("transcript_path", "") if payload.get("source") == "resume" else ""
    neighbours = _transcripts_beside(resumed)
    if session and payload.get("source") == "resume" and _has_work_on(state_dir):
        arriving.expect(state_dir, session, directory)
    request = None if is_compacting else requests.ask(state_dir, requests.PULL, directory)
    from ccsync.hooks import briefing

    for_model, for_user = briefing.after_pull(state_dir, request, began, session, directory)
    if request and not requests.has_heard(state_dir, time.monotonic() - began + _CLOCK_TICK):
        requests.doubt(state_dir, pid)
    for_user = _lines(for_user, _newer_arrival(session, neighbours, _transcripts_beside(resumed)))
    if session and (work := arriving.take(state_dir, session)):
        for_model, for_user = _lines(for_model, work[0]), _lines(for_user, work[1])
    seat = Seat(state_dir, session)
    if session:
        mail.keep_polling(state_dir, seat)
        masks = mask_guard.explanation(state_dir, session, payload.get("transcript_path", ""))
        for_model = _lines(for_model, masks, mail.unread_note(state_dir, seat))
    _answer("SessionStart", for_model, _lines(warning, for_user), reloadSkills=True, **_watching(seat))


def _has_work_on(state_dir: str) -> bool:
    with contextlib.suppress(Failure):
        return bool(Config.required(state_dir)["work"] == "on")
    return False


def _transcripts_beside(path: str) -> dict[str, int]:
    found = files.entries(os.path.dirname(path)) if os.path.isabs(path) else []
    return {each.name[:-6]: files.stamp(each.path)[1] for each in found if each.name.endswith(".jsonl")}


def _newer_arrival(session: str, before: dict[str, int], after: dict[str, int]) -> str:
    """`claude --continue` chose its session before the pull."""
    newest = max(after.keys() - {session}, key=after.__getitem__, default="")
    if not newest or after[newest] == before.get(newest) or after[newest] <= max(before.values(), default=0):
        return ""
    return Text("ccsync: a newer conversation of this project has just arrived. To open it: /resume {id}", id=newest)


def _lines(*texts: str) -> str:
    return "\n".join(map(localised, filter(None, texts)))


def _keep_private(session: str, state_dir: str) -> Text:
    """The transcript does not exist yet, so the session is on the list before its first word."""
    try:
        listed = private_list.PrivateList(Machine(Config.required(state_dir)))
        with listed.editing():
            listed.sessions.setdefault(session, {"reason": private_list.VARIABLE})
    except (Failure, OSError) as error:
        return Text("ccsync: this session could NOT be marked private. {reason}", reason=explain(error))
    return Text("ccsync: this session is private, and stays on this machine.")


def _end(payload: dict[str, str], state_dir: str) -> None:
    # On `/resume` the client has already read the file that it will go on with, which may be this one.
    if payload.get("reason") == "resume":
        requests.ask(state_dir, requests.TURN)
    else:
        Presence(state_dir).closed(activity.client_pid(), payload["session_id"])
        requests.ask(state_dir, requests.CLOSE, payload["session_id"])


def _prompt(payload: dict[str, str], state_dir: str) -> bool:
    """Returns whether the prompt goes through."""
    prompt = payload.get("prompt", "").strip()
    session, woken = payload["session_id"], prompt.startswith("<task-notification>")
    seat, is_ours = Seat(state_dir, session), prompt.startswith(("/sync-", "/claude-chat"))
    if session and not woken:
        seat.refill()
    if session and activity.is_unknown(state_dir, pid := activity.client_pid()):
        transcript = payload.get("transcript_path", "")
        Presence(state_dir).opened(pid, session, transcript, attended=catching_up.is_attended())
        requests.doubt(state_dir, pid)
    # A script cannot send its prompt again, so it goes on, and at worst both sides are kept.
    can_hold = bool(session) and not woken and catching_up.is_attended()
    has_past = files.stamp(payload.get("transcript_path", "")) != files.ABSENT or "transcript_path" not in payload
    unsure = catching_up.check_vault(state_dir, payload.get("cwd", "")) if can_hold and has_past else None
    if is_ours:
        return _slash_command(prompt, payload, state_dir, can_hold=can_hold)
    if not session or woken:
        return True
    alert = Behind(state_dir, session).before(prompt, may_insist=True) if can_hold else None
    if alert and alert.holds:
        return _hold(alert.text, Text("Or send the same prompt again to go on from here: both sides are kept."))
    work = arriving.before_prompt(state_dir, session, attended=can_hold)
    if isinstance(work, Text):
        return _hold(work)
    mail.keep_polling(state_dir, seat)
    word = Presence(state_dir).take_word(session)
    for_model = _lines(mail.unread_note(state_dir, seat), work[0], word[0])
    for_user = _lines(*seat.take_escalations(), work[1], word[1], alert.text if alert else "", unsure or "")
    if for_model or for_user:
        _answer("UserPromptSubmit", for_model, for_user)
    return True


def _slash_command(prompt: str, payload: dict[str, str], state_dir: str, *, can_hold: bool) -> bool:
    """In a session that is behind it runs all the same, but makes no turn, which would split the conversation."""
    from ccsync.commands import slash

    if refusal := slash.refusal(prompt):
        return _hold(refusal)
    session, directory = payload["session_id"], payload.get("cwd", "")
    os.environ.update(CCSYNC_HOME=state_dir, CLAUDE_CODE_SESSION_ID=session)
    with contextlib.suppress(OSError):
        os.chdir(directory)
    result = slash.with_words(prompt, directory, session)
    alert = Behind(state_dir, session).before(prompt, may_insist=False) if can_hold else None
    if alert and alert.holds:
        return _hold(result or slash.without_words(prompt), alert.text)
    if result or alert:
        _answer("UserPromptSubmit", result or "", _lines(result or "", alert.text if alert else ""))
    return True


def _hold(*reasons: str) -> bool:
    # After exit status 2 the client would show the hook's whole command line before the reason.
    _print({"decision": "block", "reason": _lines(*reasons)})
    return False
