"""ccsync's own entries among the hooks, in its plugin or in `settings.json`."""

from __future__ import annotations

import contextlib
import shlex
from collections.abc import Callable, Iterator
from typing import Any

from ccsync.claude import client_versions
from ccsync.support.files import Json
from ccsync.support.patterns import lazy
from ccsync.support.shapes import items, mapping

EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd", "PreToolUse", "CwdChanged", "FileChanged")
_WRITING_TOOLS = "Write|Edit|MultiEdit|NotebookEdit|Bash|PowerShell"
_WAKING = {
    "asyncRewake": True,
    "rewakeMessage": "Mail from another session:",
    "rewakeSummary": "ccsync chat: new message",
}

# Python exits with 2 when a script is missing, which would block every prompt. Code given by -c cannot be missing.
_GONE = '{"systemMessage":"ccsync is gone, so nothing syncs. Run: ccsync init"}'
_BOOT = f"""import sys
sys.path.insert(0,sys.argv[1])
try:from ccsync.hooks.entry import main
except Exception:
 if sys.argv[3]=='SessionStart':print('{_GONE}')
else:sys.exit(main(sys.argv[3],sys.argv[2]))"""
# A container and its host can share Claude Code's folder. Each then runs the ccsync that it has.
_SHELL = "/bin/sh"
_CHOOSE = f"""test -x "$0" && test -f "$5" && exec "$0" "$@"
own=${{CCSYNC_HOME:-$HOME/.ccsync}}/bin/ccsync
test -x "$own" && exec "$own" hook "$7"
test "$7" != SessionStart || echo '{_GONE}'"""
# Python is started only for a call that holds a mask.
_IF_MASKED = f"""call=$(cat)
case $call in *'{{{{SECRET:'*) printf %s "$call" | {{
{_CHOOSE}
}};; esac"""
SIGN = "from ccsync.hooks.entry import"


_INTERPRETER = lazy(r"\{\{PYTHON\}\}|(?:/|[A-Za-z]:|\{\{)(?:.*[/\\])?py(?:thon|py)[\d.]*t?(?:\.exe)?")
_TIMEOUT = 60
# Such a client would resume at the line that a held prompt leaves, so its prompts are never held.
_NEVER_HOLD = "CLAUDE_CODE_SESSION_ATTENDED=0 "


def _is_ours(hook: object) -> bool:
    """The client drops keys that it does not know from an entry, so ours are known by what they run."""
    return isinstance(hook, dict) and (SIGN in f"{hook.get('command')}{hook.get('args')}" or is_stripped(hook))


def is_stripped(hook: object) -> bool:
    """One of ours, after a client that knows no `args` has saved it. A bare Python would run the hook's input."""
    if not isinstance(hook, dict) or "args" in hook or hook.get("timeout") != _TIMEOUT:
        return False
    return bool(_INTERPRETER.fullmatch(str(hook.get("command"))))


def events_for(client: str) -> tuple[str, ...]:
    """An event that an old client does not know makes it ignore the whole file."""
    return EVENTS[:5] if client_versions.lacks(client, client_versions.POINTERS) else EVENTS


def made_for(settings: Json) -> str:
    """The oldest client on which our entries work, or that has been at them. Empty if they need a current one."""
    hooks = own(settings).values()
    if any(str(hook.get("command")).startswith(_NEVER_HOLD) for hook in hooks):
        return client_versions.OLDEST
    return client_versions.POINTERS if any("args" not in hook for hook in hooks) else ""


def suit(settings: Json, client: str) -> bool:
    """Whether our entries work on that client."""
    if any(is_stripped(hook) for _, hook in hooks_in(settings)):
        return False
    oldest = made_for(settings) or client_versions.HOOK_ARGUMENTS
    return not (own(settings) and client_versions.lacks(client, oldest)) or oldest == client_versions.OLDEST


def own(settings: Json) -> dict[str, Json]:
    """Our entry for each event that has one."""
    return {event: hook for event, hook in hooks_in(settings) if _is_ours(hook)}


def hooks_in(settings: Json) -> Iterator[tuple[str, Any]]:
    """Each hook with its event. Whatever has another shape is passed over."""
    for event, groups in mapping(settings.get("hooks")).items():
        yield from ((event, hook) for group in items(groups) for hook in items(mapping(group).get("hooks")))


def runs(hook: Json) -> tuple[str, str]:
    """The interpreter and the program of one of our entries."""
    words = [str(hook.get("command")), *map(str, items(hook.get("args")))]
    words = (words[3:] if words[0] == _SHELL else words) or words
    if "args" not in hook:
        with contextlib.suppress(ValueError):
            words = shlex.split(words[0].removeprefix(_NEVER_HOLD).removeprefix("exec ")) or words
    return words[0], "".join(words[-3:-2])


def _without(groups: object, is_unwanted: Callable[[object], bool]) -> object:
    if not isinstance(groups, list):
        return groups
    kept = []
    for group in groups:
        hooks = group.get("hooks") if isinstance(group, dict) else None
        if not isinstance(hooks, list) or not any(map(is_unwanted, hooks)):
            kept.append(group)
        elif others := [hook for hook in hooks if not is_unwanted(hook)]:
            kept.append({**group, "hooks": others})
    return kept


def removed(settings: Json, is_unwanted: Callable[[object], bool] = _is_ours) -> Json:
    """The settings without our entries, and without the containers that held nothing else."""
    before = settings.get("hooks")
    if not isinstance(before, dict):
        return settings
    after = {event: _without(groups, is_unwanted) for event, groups in before.items()}
    after = {event: groups for event, groups in after.items() if groups or groups == before[event]}
    return {
        key: after if key == "hooks" else value
        for key, value in settings.items()
        if key != "hooks" or after or not before
    }


def for_plugin(python: str, program: str, state_dir: str, os_name: str) -> Json:
    hooks: Json = added({}, python, program, state_dir)["hooks"]
    for event, hook in hooks_in({"hooks": hooks}) if os_name != "win32" else ():
        hook.update(
            command=_SHELL, args=["-c", _IF_MASKED if event == "PreToolUse" else _CHOOSE, python, *hook["args"]]
        )
    return hooks


def added(settings: Json, python: str, program: str, state_dir: str, client: str = "") -> Json:
    """Raises ValueError if the hooks that are there have no shape that can be added to."""
    hooks = removed(settings).get("hooks", {})
    if not isinstance(hooks, dict) or not all(isinstance(hooks.get(event, []), list) for event in EVENTS):
        raise ValueError
    hooks = dict(hooks)
    for event in events_for(client):
        arguments = ["-I", "-S", "-c", _BOOT, program, state_dir, event]
        hook = {"type": "command", "command": python, "args": arguments, "timeout": _TIMEOUT}
        if client_versions.lacks(client, client_versions.HOOK_ARGUMENTS):
            start = _NEVER_HOLD if client_versions.lacks(client, client_versions.POINTERS) else ""
            hook = {
                "type": "command",
                "command": f"{start}exec {shlex.join([python, *arguments])}",
                "timeout": _TIMEOUT,
            }
        hook.update(_WAKING if event == "FileChanged" else {})
        present = settings.get("hooks", {}).get(event, [])
        group = {**({"matcher": _WRITING_TOOLS} if event == "PreToolUse" else {}), "hooks": [hook]}
        in_place = group in present and len(present) == len(hooks.get(event, [])) + 1
        hooks[event] = present if in_place else [*hooks.get(event, []), group]
    return {**settings, "hooks": hooks}
