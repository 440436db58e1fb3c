"""The ways in which one folder is written in a transcript."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ccsync.rules import paths

NATIVE, SLUG, TILDE = "native", "slug", "tilde"
_WINDOWS_STYLES = (NATIVE, "doubled", "forward", "git-bash", "wsl", "url", "shell")
_POSIX_STYLES = (NATIVE, "url", "shell")


class Spelling(NamedTuple):
    """What one token stands for."""

    name: str
    style: str
    text: bytes
    folder: str = ""
    """For a slug, the folder within the project that it names."""


def escaped(text: str, in_json: bool) -> bytes:
    return (json.dumps(text, ensure_ascii=False)[1:-1] if in_json else text).encode("utf-8", "backslashreplace")


def separator(os: str, style: str, in_json: bool) -> bytes:
    backslashes = {NATIVE: 1, "doubled": 2}.get(style, 0) if os == "win32" else 0
    return b"\\" * backslashes * (2 if in_json else 1) or b"/"


def spell(os: str, path: str, style: str) -> str:
    """A style that this system lacks gives its native spelling."""
    if os != "win32":
        return {"url": "file://" + _url_encoded(path), "shell": _shell_escaped(path)}.get(style, path)
    forward, on_drive = path.replace("\\", "/"), path[1:2] == ":"
    mounted = f"/{path[0].lower()}{forward[2:]}" if on_drive else forward
    return {
        "doubled": path.replace("\\", "\\\\"),
        "forward": forward,
        "git-bash": mounted,
        "wsl": "/mnt" + mounted if on_drive else forward,
        "url": ("file:///" if on_drive else "file:") + _url_encoded(forward),
        "shell": _shell_escaped(mounted),
        TILDE: forward,
    }.get(style, path)


def _url_encoded(path: str) -> str:
    data = path.encode("utf-8", "backslashreplace")
    return re.sub(rb"[^!-~]|[%#?]", lambda byte: b"%%%02X" % ord(byte[0]), data).decode()


def _shell_escaped(path: str) -> str:
    return re.sub(r"[ ()&']", r"\\\g<0>", path)


def with_tilde(os: str, home: str, path: str) -> str | None:
    below = paths.relative(os, home, path)
    return f"~/{below}" if below else None


@lru_cache(4096)
def of_folder(os: str, name: str, path: str, in_json: bool) -> Sequence[Spelling]:
    """None for `/` or a drive, which would claim every path."""
    if paths.is_top(os, path):
        return []
    forms = [path]
    if os == "win32" and path[1:2] == ":":
        forms.append(path[0].swapcase() + path[1:])
    if os == "darwin" and not path.isascii():
        import unicodedata

        forms.append(unicodedata.normalize("NFD", path))
    found = []
    for form in forms:
        for style in _WINDOWS_STYLES if os == "win32" else _POSIX_STYLES:
            text = spell(os, form, style)
            found.append(Spelling(name, style, escaped(text, in_json)))
            if in_json and not text.isascii():
                found.append(Spelling(name, style, json.dumps(text)[1:-1].encode()))
    return found
