"""Absolute paths as text. The OS is a value, so one system can reason about another's paths."""

from __future__ import annotations

import re
import unicodedata

from ccsync.support.patterns import lazy

_DRIVE = lazy(r"[A-Za-z]:(?:[\\/]|$)")
_WINDOWS_RESERVED = lazy(r'(?i)^(con|conin\$|conout\$|prn|aux|nul|com\d|lpt\d) *(\.|$)|[<>:"|?*\\\x00-\x1f]|[. ]$')


def separator(os: str) -> str:
    return "\\" if os == "win32" else "/"


def is_absolute(os: str, path: str) -> bool:
    if "\0" in path:
        return False
    return bool(_DRIVE.match(path)) or path.startswith("\\\\") if os == "win32" else path.startswith("/")


def normal(os: str, path: str) -> str:
    """The spelling that the client's terminal uses: native separators, a capital drive letter, NFC on macOS."""
    if os == "win32":
        path = path.replace("/", "\\").rstrip("\\")
        return path[0].upper() + ":" + (path[2:] or "\\") if _DRIVE.match(path) else path
    return (unicodedata.normalize("NFC", path) if os == "darwin" else path).rstrip("/") or "/"


def fold(os: str, text: str) -> str:
    """Equal for two names that this system's usual disk takes for one."""
    return text if os == "linux" else unicodedata.normalize("NFC", text).lower()


def parts(os: str, path: str) -> list[str]:
    return [part for part in normal(os, path).split(separator(os)) if part]


def join(os: str, root: str, folder: str) -> str:
    """`folder` is relative, with forward slashes, and may be empty."""
    step = separator(os)
    return root.rstrip(step) + step + folder.replace("/", step) if folder else root


def without_dots(os: str, path: str) -> str:
    """An absolute path with each `.` and `..` worked out, as if no folder were a link."""
    steps = normal(os, path).split(separator(os))
    kept = steps[:1]
    for step in steps[1:]:
        kept = kept[: max(1, len(kept) - 1)] if step == ".." else kept if step == "." else [*kept, step]
    return normal(os, separator(os).join(kept))


def parent(os: str, path: str) -> str | None:
    if is_top(os, path):
        return None
    return normal(os, normal(os, path).rpartition(separator(os))[0])


def ancestors(os: str, path: str) -> list[str]:
    """The path itself, then each folder above it."""
    found = [normal(os, path)]
    while above := parent(os, found[-1]):
        found.append(above)
    return found


def is_top(os: str, path: str) -> bool:
    """Whether this is `/`, a drive or a share."""
    return len(parts(os, path)) <= ((2 if path.startswith("\\\\") else 1) if os == "win32" else 0)


def relative(os: str, root: str, path: str) -> str | None:
    """Where `path` lies in `root`, with forward slashes: empty for `root` itself, None if outside."""
    outer, inner = parts(os, root), parts(os, path)
    if [fold(os, part) for part in outer] != [fold(os, part) for part in inner[: len(outer)]]:
        return None
    return "/".join(inner[len(outer) :])


def same(os: str, one: str, other: str) -> bool:
    return fold(os, normal(os, one)) == fold(os, normal(os, other))


def is_safe(os: str, relative_path: str) -> bool:
    """Whether a relative path with forward slashes stays below its root and can exist on this system."""
    return all(
        part not in ("", ".", "..")
        and not re.search("[\0\ud800-\udfff]", part)
        and len(part.encode()) <= 255
        and not (os == "win32" and _WINDOWS_RESERVED.search(part))
        for part in relative_path.split("/")
    )
