"""A memory fact's frontmatter, as people write it and as the client rewrites it."""

from __future__ import annotations

import re
from typing import NamedTuple

from ccsync.rules import scopes
from ccsync.support.patterns import lazy

_FRONT = lazy(r"\A(\ufeff?\s*---[ \t]*\r?\n)(.*?)(^(?:---|\.\.\.)[ \t]*\r?$|\Z)", re.S | re.M)
_KEY = lazy(r"""([ \t]*)["']?([\w-]+)["']?[ \t]*:(.*)""", re.S)
_INLINE_SCOPE = lazy(r"""(?<=[{,])\s*["']?scope["']?\s*:\s*(\[[^\]]*\]|[^,}]*)""", re.I)
_STRAY_SCOPE = lazy(r"^[ \t]*scope[ \t]*[:=]", re.I | re.M)
_LOCAL_IN_SCOPE = lazy(r"""\bscopes?["']?[ \t]*[:=](?:.|\n[ \t-])*?(?<![\w.-])local(?![\w.-])""", re.I)
_PROSE = lazy(r"""\s*(?:[|>].*|"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')""", re.S)
_STAMP = lazy(rb"^[ \t]*(?:modified|originSessionId|node_type):.*\n", re.M)


class _Field(NamedTuple):
    key: str
    start: int
    end: int
    indent: str
    value: str


def _fields(front: str) -> list[_Field]:
    """The keys at the top level and directly under `metadata`, each with the lines that continue it."""
    found: list[_Field] = []
    position, inner = 0, None
    for line in re.findall(r".*\n|.+", front):
        match = _KEY.match(line)
        if match and not match[1]:
            inner = "" if match[2].lower() == "metadata" else None
        elif match and inner == "":
            inner = match[1]
        if match and match[1] in ("", inner):
            found.append(_Field(match[2].lower(), position, position + len(line), match[1], match[3]))
        elif found and line.strip():
            found[-1] = found[-1]._replace(end=position + len(line), value=found[-1].value + line)
        position += len(line)
    return found


def _front(text: str) -> str:
    match = _FRONT.match(text)
    return match[2] if match else ""


def field(text: str, key: str) -> str:
    value = next((each.value for each in _fields(_front(text)) if each.key == key), "")
    return " ".join(value.split()).lstrip(">|- ").strip("\"'")


def scope(text: str) -> list[str]:
    """Raises ValueError with what it could not read. No scope at all is global."""
    front = _front(re.sub(r"\r\n?", "\n", text))
    fields = _fields(front)
    values = [each.value for each in fields if each.key in ("scope", "scopes")]
    values += [found for each in fields if each.key == "metadata" for found in _INLINE_SCOPE.findall(each.value)]
    readings = []
    for value in values:
        bare = re.sub(r"(?m)(?:^|\s)#.*|^\s*- |[\"'\[\]]", " ", value)
        readings.append(scopes.parse([bare]))
        if not readings[-1] or value.count("[") != value.count("]"):
            raise ValueError(" ".join(value.split()))
    if any(set(reading) != set(readings[0]) for reading in readings):
        raise ValueError(" / ".join(" ".join(reading) for reading in readings))
    prose = [match[0] for each in fields if (match := _PROSE.match(each.value))]
    if not values and len(_STRAY_SCOPE.findall(front)) > len(_STRAY_SCOPE.findall("".join(prose))):
        raise ValueError("scope")
    return readings[0] if readings else [scopes.GLOBAL]


def is_local(text: str) -> bool:
    """A scope that cannot be read counts if it has the word in it."""
    try:
        return scopes.LOCAL in scope(text)
    except ValueError:
        return bool(_LOCAL_IN_SCOPE.search(_front(re.sub(r"\r\n?", "\n", text))))


def with_scope(text: str, terms: list[str]) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    text = re.sub(r"\r(?!\n)", newline, text)  # `scope` takes a bare CR for a line's end too.
    # Quoted, because YAML takes a bare `!` for a tag.
    entry = "scope: [" + ", ".join(f'"{term}"' for term in terms) + "]"
    match = _FRONT.match(text)
    if not match:
        return f"---{newline}{entry}{newline}---{newline}" + text.removeprefix("\ufeff")
    front, fields = match[2], _fields(match[2])
    old = [each for each in fields if each.key in ("scope", "scopes")]
    inline = [each for each in fields if each.key == "metadata" and _INLINE_SCOPE.search(each.value)]
    for each in reversed(fields):
        lines = front[each.start : each.end]
        if each in inline:
            lines = _INLINE_SCOPE.sub(entry, lines)
        elif each in old:
            lines = each.indent + entry + newline if each is old[0] else ""
        front = front[: each.start] + lines + front[each.end :]
    if not (old or inline):
        front = entry + newline + front
    return match[1] + front + text[match.end(2) :]


def without_stamps(data: bytes) -> bytes:
    """The client stamps a fact whenever it writes one. That is no change to the fact."""
    match = _FRONT.match(data.decode("utf-8", "surrogateescape"))
    end = len(match[0].encode("utf-8", "surrogateescape")) if match else 0
    return _STAMP.sub(b"", data[:end]) + data[end:]


def origin(text: str) -> str:
    """The session that made it, as the client notes in the frontmatter."""
    found = re.search(r"""originSessionId: *["']?([\w-]+)""", _front(text))
    return found[1] if found else ""
