"""The name of the folder in which the client keeps a directory's sessions."""

from __future__ import annotations

import re

from ccsync.rules import paths

_LIMIT = 200


def of(path: str) -> str:
    """The client counts UTF-16 code units, so an emoji gives two dashes."""
    name = re.sub(r"[^A-Za-z0-9]", lambda match: "--" if match[0] > "\uffff" else "-", path)
    if len(name) <= _LIMIT:
        return name
    units, digest = path.encode("utf-16-le", "surrogatepass"), 0
    for index in range(0, len(units), 2):
        digest = (digest * 31 + int.from_bytes(units[index : index + 2], "little")) % 2**32
    return f"{name[:_LIMIT]}-{_base36(min(digest, 2**32 - digest))}"


def names(os: str, slug: str, path: str) -> bool:
    """Whether `slug` is the session folder of `path`. Older clients hashed long names in another way."""
    spellings = {path, paths.normal(os, path)}
    return any(paths.fold(os, of(each)[: _LIMIT + 1]) == paths.fold(os, slug[: _LIMIT + 1]) for each in spellings)


def _base36(number: int) -> str:
    digits = "0123456789abcdefghijklmnopqrstuvwxyz"
    return (_base36(number // 36) if number >= 36 else "") + digits[number % 36]
