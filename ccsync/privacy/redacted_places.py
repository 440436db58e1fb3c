"""Telling other machines of a redacted value, with nothing that a guess could be tested against.

The vault says only where the value stood, and between which words. A machine that has that text reads the value there.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence

from ccsync.claude import records, setup_files, slugs
from ccsync.claude.transcript import read_line
from ccsync.local import tracking
from ccsync.local.machine import Machine
from ccsync.rules import names
from ccsync.rules.tokens import Span
from ccsync.support import files, system
from ccsync.support.errors import ItemFailure
from ccsync.support.files import Json
from ccsync.support.shapes import fits

PLACE = {"file": str, "source": str, "record": str, "before": str, "after": str, "length": int}
MOST_PLACES = 200
_CONTEXT, _PER_FILE, _LEAST_CONTEXT = 40, 3, 6
_FOLDERS = ("projects", "plans", "tasks", "agent-memory", *setup_files.DEFAULT)


def _names_of(path: str) -> tuple[str, str]:
    """For a file of the vault: the last part of its name on a machine, and what it belongs to.

    The vault keeps a session's log in parts, and a side file in numbered pieces.
    """
    parts = path.split("/")
    if parts[0] != "sessions" or len(parts) < 5:
        return parts[-1], path
    last = {"transcript": f"{parts[2]}.jsonl", "logs": parts[-3]}.get(parts[3], parts[-1].rpartition(".")[0])
    return last, "/".join(parts[:3])


def places_in(path: str, data: bytes, spans: Sequence[Span]) -> list[Json]:
    """`path` is in the vault, and `spans` are sorted.

    The words beside a value stop at a token and at another copy, since those read differently on each machine.
    """
    found: list[Json] = []
    file, source = _names_of(path)
    limits = zip([0, *(end for _, end in spans)], [*(start for start, _ in spans[1:]), len(data)])
    for (start, end), (earliest, latest) in zip(spans, limits):
        line_start, line_end = data.rfind(b"\n", 0, start) + 1, (data.find(b"\n", end) + 1 or len(data))
        before = re.split(rb'\}\}[^\s"]*', data[max(earliest, line_start, start - 300) : start])[-1][-_CONTEXT:]
        after = data[end : min(latest, line_end, end + _CONTEXT + 1)].partition(b"{{")[0].rstrip(b"{")
        is_log = file.endswith(".jsonl")
        record = records.uuid(records.parse(data[line_start:line_end]) or {}) if is_log else ""
        if len(before + after) >= _LEAST_CONTEXT and (record or not is_log):
            beside = {"before": before.decode("utf-8", "ignore"), "after": after.decode("utf-8", "ignore")}
            found.append({"file": file, "source": source, "record": record, **beside, "length": end - start})
    return sorted(found, key=lambda place: -len(place["before"] + place["after"]))[:_PER_FILE]


def places_in_work(key: str, name: str, data: bytes, spans: Sequence[Span]) -> list[Json]:
    """For a file of a project's work. Its snapshot leaves the vault, and its machine must not send it again."""
    found = places_in(name.rpartition("/")[2], data, spans)
    return [{**place, "source": f"projects/{key}.json", "size": len(data)} for place in found]


def value_at(
    machine: Machine, places: Sequence[object], moment: float, roots_of: Callable[[str], list[str]]
) -> str | None:
    """From the first place that this machine has. A file that was edited after `moment` may hold the new value."""
    wanted = [each for each in places if isinstance(each, dict) and each.keys() >= PLACE.keys() and fits(each, PLACE)]
    paths = _paths_by_name(machine) if wanted else {}
    for place in sorted(wanted[:MOST_PLACES], key=lambda each: each["length"]):
        copies = (each for each in paths.get(place["file"], ()) if _is_copy(machine, each, place, roots_of))
        for path in _copies_in_work(machine, place, roots_of) if "size" in place else copies:
            with contextlib.suppress(ItemFailure, OSError, ValueError, OverflowError, re.error):
                if (place["record"] or files.stamp(path)[1] / 1e9 <= moment) and (value := _read(path, place)):
                    return value
    return None


def _copies_in_work(machine: Machine, place: Json, roots_of: Callable[[str], list[str]]) -> Iterator[str]:
    key = str(place["source"]).removeprefix("projects/").removesuffix(".json")
    for root in filter(machine.has_folder, roots_of(key) if names.is_key(key) else ()):
        named = tracking.files_called(machine.on_disk(root), place["file"])
        yield from (path for path in named if files.stamp(path)[0] == place["size"])


def _is_copy(machine: Machine, path: str, place: Json, roots_of: Callable[[str], list[str]]) -> bool:
    """Another project's fact may have the same name and the same words, around a password of its own."""
    inside = os.path.relpath(path, system.long_path(machine.claude.root)).replace(os.sep, "/")
    top, _, rest = str(place["source"]).partition("/")
    if top == "memory":
        space, _, name = rest.partition("/")
        key, _, below = space.replace("%2F", "/").partition("@")
        if key == "_agent":
            return inside == f"agent-memory/{below}/{name}"
        folders = (f"{root}/{below}" if below else root for root in roots_of(key))
        return inside in (f"projects/{slugs.of(folder)}/memory/{name}" for folder in folders)
    if top == "sessions":
        return bool(place["record"]) or rest.rpartition("/")[2] in inside.split("/") or inside.startswith("plans/")
    return (top, rest) == ("tools", inside)


def _paths_by_name(machine: Machine) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for top in (system.long_path(machine.claude.at(name)) for name in _FOLDERS):
        below = (os.path.join(folder, name) for folder, _, inside in os.walk(top) for name in inside)
        for path in filter(os.path.isfile, (top, *below)):
            found.setdefault(os.path.basename(path), []).append(path)
    return found


def _read(path: str, place: Json) -> str | None:
    """Nothing unless all matches agree, since striking out a wrong value could not be undone."""
    before, after = (re.escape(place[side].encode()) for side in ("before", "after"))
    pattern = re.compile(rb"%s(.{%d})%s" % (before, place["length"], after), re.S)
    matches = {value for text in _texts(path, place["record"]) for value in pattern.findall(text)}
    if len(matches) != 1 or b"{{" in (data := matches.pop()) or not data.strip(b"*"):
        return None
    return str(json.loads(b'"%s"' % data)) if path.endswith((".jsonl", ".json")) else data.decode()


def _texts(path: str, record: str) -> Iterator[bytes]:
    if not record:
        yield files.read(path)
        return
    with open(path, "rb") as file:
        lines = (line for line in iter(lambda: read_line(file), b"") if record.encode() in line)
        yield from (line for line in lines if records.uuid(records.parse(line) or {}) == record)
