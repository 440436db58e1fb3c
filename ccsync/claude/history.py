"""`history.jsonl`, the prompts behind the up arrow. Long pastes lie in `paste-cache/`, named by their hashes."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Collection, Container, Iterable

from ccsync.claude import records, settings
from ccsync.claude.transcript import read_line
from ccsync.support import files
from ccsync.support.files import Json
from ccsync.support.shapes import mapping

_AT_ONCE, _QUEUED = 5_000, 600_000
"""Milliseconds."""


def _path(root: str) -> str:
    return os.path.join(root, "history.jsonl")


def _read(root: str) -> bytes:
    with open(_path(root), "rb") as file:
        return b"".join(iter(lambda: file.read(files.BLOCK) + read_line(file), b""))


def mentions(root: str, session: str) -> bool:
    lines = _read(root).split(b"\n") if os.path.isfile(_path(root)) else []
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
        lines = [(line, _session(line)) for line in _read(root).split(b"\n")]
        unwanted = set(filter(is_unwanted, {session for _, session in lines} - {""}))
        gone = [line for line, session in lines if session in unwanted]
        kept = [line for line, session in lines if session not in unwanted]
        if gone:
            for paste in _pastes(gone) - _pastes(kept):
                files.remove(os.path.join(root, "paste-cache", paste + ".txt"))
            settings.write(_path(root), b"\n".join(kept))


def entry(prompt: str, moment: int, project: str, session: str) -> Json:
    return {"display": prompt, "pastedContents": {}, "timestamp": moment, "project": project, "sessionId": session}


def _moment(record: Json) -> float:
    moment = record.get("timestamp")
    return moment if isinstance(moment, (int, float)) else 0


def add(root: str, entries: Iterable[Json], *, maybe_typed_here: Container[str]) -> None:
    """The client goes by the order of the lines, so each is put in by its time, and none that is there moves."""
    path, new = _path(root), sorted(entries, key=_moment)
    if not new:
        return
    with settings.locked(os.path.realpath(path)):
        stamp = files.stamp(path)
        earlier = _read(root).removesuffix(b"\n").split(b"\n") if stamp[0] > 0 else []
        later: list[tuple[bytes, Json]] = []
        while earlier and not 0 < _moment(record := _record(earlier[-1])) < _moment(new[0]) - _QUEUED:
            later.append((earlier.pop(), record))
        new = _without_known(new, [record for _, record in later], maybe_typed_here)
        merged = []
        while new:
            is_theirs = later and _moment(later[-1][1]) <= _moment(new[0])
            merged.append(later.pop()[0] if is_theirs else files.encode_json(new.pop(0), None).rstrip())
        if merged:
            lines = [*earlier, *merged, *(line for line, _ in reversed(later)), b""]
            files.write(os.path.realpath(path), [b"\n".join(lines)], expect=stamp)


def _without_known(new: list[Json], present: list[Json], maybe_typed_here: Container[str]) -> list[Json]:
    """The client notes a prompt a little before the transcript does, and a long paste only by a stand-in."""
    known = {(_moment(each), records.text(each, "display")): each for each in present}
    wanted = {(_moment(each), each["display"]): each for each in new}
    others = [each for key, each in known.items() if key not in wanted]
    fresh = []
    for (moment, prompt), each in wanted.items():
        if (moment, prompt) in known:
            continue
        for other in others if each["sessionId"] in maybe_typed_here else ():
            lag, is_same = moment - _moment(other), records.text(other, "display").strip() == prompt
            if -_AT_ONCE < lag < (_QUEUED if is_same else _AT_ONCE) and (is_same or other.get("pastedContents")):
                others.remove(other)
                break
        else:
            fresh.append(each)
    return fresh


def is_one_of(entry: Json, prompts: Collection[str]) -> bool:
    """A long paste has only a stand-in here."""
    start, *pasted = records.text(entry, "display").strip().split("[Pasted text")
    return any(each.startswith(start) for each in prompts if each) if pasted else bool(start) and start in prompts


def amend(root: str, session: str, fields: Json, is_meant: Callable[[Json], bool] = lambda _: True) -> None:
    """Gives the session's prompts these fields."""
    if not mentions(root, session):
        return
    with settings.locked(os.path.realpath(_path(root))):
        lines = _read(root).split(b"\n")
        amended = (
            files.encode_json({**json.loads(line.decode("utf-8", "replace")), **fields}, None).rstrip()
            if session.encode() in line and _session(line) == session and is_meant(_record(line))
            else line
            for line in lines
        )
        settings.write(_path(root), b"\n".join(amended))
