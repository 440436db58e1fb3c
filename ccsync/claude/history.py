"""`history.jsonl`, the prompts behind the up arrow. Long pastes lie in `paste-cache/`, named by their hashes."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable

from ccsync.claude import records, settings
from ccsync.support import files
from ccsync.support.files import Json
from ccsync.support.shapes import mapping


def _path(root: str) -> str:
    return os.path.join(root, "history.jsonl")


def mentions(root: str, session: str) -> bool:
    lines = files.read(_path(root)).split(b"\n") if os.path.isfile(_path(root)) else []
    return any(_session(line) == session for line in lines if session.encode() in line)


def _session(line: bytes) -> str:
    return records.text(_record(line), "sessionId")


def _record(line: bytes) -> Json:
    return records.parse(line) or {}


def _pastes(lines: Iterable[bytes]) -> set[str]:
    pasted = (each for line in lines for each in mapping(_record(line).get("pastedContents")).values())
    return {name for each in pasted if (name := records.text(mapping(each), "contentHash")).isalnum()}


def drop(root: str, is_unwanted: Callable[[str], bool]) -> None:
    """Remove these sessions' prompts. The client appends under the same lock."""
    if not os.path.isfile(_path(root)):
        return
    with settings.locked(os.path.realpath(_path(root))):
        lines = [(line, _session(line)) for line in files.read(_path(root)).split(b"\n")]
        unwanted = set(filter(is_unwanted, {session for _, session in lines} - {""}))
        gone = [line for line, session in lines if session in unwanted]
        kept = [line for line, session in lines if session not in unwanted]
        if gone:
            for paste in _pastes(gone) - _pastes(kept):
                files.remove(os.path.join(root, "paste-cache", paste + ".txt"))
            settings.write(_path(root), b"\n".join(kept))
