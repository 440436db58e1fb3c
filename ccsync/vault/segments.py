"""A segment: one line of JSON that says who wrote it and what its tokens stand for, then the content."""

from __future__ import annotations

from typing import NamedTuple

from ccsync.rules.spellings import Spelling
from ccsync.rules.tokens import Legend
from ccsync.support import files
from ccsync.support.text import Text
from ccsync.vault.store import JSON_LIMIT, Damaged, Entry, Snapshot


class Segment(NamedTuple):
    machine: str
    os: str
    session: str
    legend: Legend | None
    """None for content that travels byte for byte."""
    body: bytes

    def encode(self) -> bytes:
        header: files.Json = {"machine": self.machine, "os": self.os, "session": self.session}
        if self.legend is not None:
            header["tokens"] = {token: _describe(spelling) for token, spelling in self.legend.items()}
        return files.encode_json(header, None) + self.body


def _describe(spelling: Spelling) -> files.Json:
    folder = {"folder": spelling.folder} if spelling.folder else {}
    return {"text": spelling.text.decode(), "style": spelling.style, **folder}


def read(vault: Snapshot, path: str, entry: Entry) -> Segment:
    data = vault.content(path, entry)
    try:
        end = data.index(b"\n", 0, JSON_LIMIT)
        header = files.parse_object(data[:end])
        legend = None
        if "tokens" in header:
            legend = {token: _spelling(token, about) for token, about in header["tokens"].items()}
        return Segment(_text(header["machine"]), _text(header["os"]), _text(header["session"]), legend, data[end + 1 :])
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Damaged(path, Text("its header cannot be read")) from None


def _spelling(token: str, about: files.Json) -> Spelling:
    name = _text(token).partition("#")[0]
    return Spelling(name, _text(about["style"]), _text(about["text"]).encode(), _text(about.get("folder", "")))


def _text(value: str) -> str:
    """Raises unless this is a string that can be written out again."""
    return value.encode().decode()
