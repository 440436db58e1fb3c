"""Which other files of Claude Code's folder a file or a command loads. Names are relative to that folder."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from ccsync.rules import portable
from ccsync.support.patterns import lazy

_FOLDER = r"""(?:\{\{CLAUDE\}\}|(?:~|\$HOME|\$\{HOME\}|%USERPROFILE%)"?/\.claude|\$\{?CLAUDE_CONFIG_DIR)\}?"?/"""
_NAMED = lazy(_FOLDER + r"""([^\s"'`\\;&|)<>]*[^\s"'`\\;&|)<>.,:])""")
_NAMED_WITH_SPACES = lazy(_FOLDER + rf"""((?:[\w./-]| (?![/-]))+?{portable.SUFFIX})["']""")
_IMPORT = lazy(r"(?<!\S)@((?:\\ |[^\s\\#])+)")
_CODE = lazy(r"(?ms)^ *(```|~~~).*?^ *\1|`[^`\n]+`|<!--.*?-->")
_WRITTEN = lazy(r"""(?:>+|\btee(?: -a)? |\btouch ) *(?:"[^"\n]*"|[^\s"])+""")
_PATH = lazy(r"(?<![\w.*-])[\w.*-]*[./][\w./*-]*[\w*]")
_JOINED = lazy(r"""["'] *[/,] *["']""")
_PYTHON_IMPORT = lazy(r"(?m)^\s*(?:from +\.*([\w.]*) +import +\(?([\w, ]*)|import +([\w., ]+))")
_DATA = lazy(r"\.(?:md|txt|json|ya?ml|toml|ini|conf|cfg|csv|te?mpl|j2|wav|mp3|aiff|ogg|oga|png|ico)$", re.I)
_PERSONAL = lazy(r"secret|credential|passw|(?<![a-z])(?:private|local|auth|env)(?![a-z])", re.I)
_NO_INPUT = lazy(r"token|webhook|(?<![a-z])(?:(?:api)?keys?|logs?|state|cache|last|history|usage|tmp)(?![a-z])", re.I)
_MODULE_ENDINGS = (".js", ".mjs", ".cjs", ".ts", ".rb", "/index.js", "/index.ts")
TEXT_LIMIT = 1 << 20


def is_script(name: str, data: bytes) -> bool:
    return bool(portable.SCRIPT.search(name)) or data.startswith(b"#!")


def is_personal(name: str) -> bool:
    """Whether its name says that it is this machine's own."""
    return bool(_PERSONAL.search(name))


def is_input(name: str, data: bytes) -> bool:
    """Whether a program that names it will only read it. A file of one word may be a bare token."""
    return bool(_DATA.search(name)) and not _NO_INPUT.search(name) and len(data.split(None, 1)) > 1


def imports(text: str) -> list[str]:
    """As they are written after the `@`."""
    found = _IMPORT.findall(_CODE.sub("", text)) if "@" in text else []
    return [path.replace("\\ ", " ").rstrip(".,;:)*") for path in found]


def imported_by(name: str, text: str) -> Iterator[str]:
    for path in imports(text):
        if inside := re.fullmatch(_FOLDER + "(.*)", path):
            yield posixpath.normpath(inside[1])
        elif not path.startswith(("~", "/")):
            yield _beside(name, path)


def named_in(text: str) -> Iterator[str]:
    """By a path that begins at Claude Code's folder."""
    text = _WRITTEN.sub("", text.replace("->", ""))
    return map(posixpath.normpath, [*_NAMED.findall(text), *_NAMED_WITH_SPACES.findall(text)])


def loaded_by(name: str, text: str) -> Iterator[str]:
    """A script builds its paths as it runs, so the end of each is looked for beside it. Some have a `*`."""
    written = set(re.findall(r'>>? *"?\$\{?(\w+)', text))
    text = re.sub(r"(?m)^\s*(?:#|//).*|^\s*(\w+)=.*", lambda m: m[0] if m[1] and m[1] not in written else "", text)
    text = _WRITTEN.sub("", text.replace("=>", "").replace("->", ""))
    for path in {*_PATH.findall(text), *_PATH.findall(_JOINED.sub("/", text))}:
        _, is_from_top, below = path.partition(".claude/")
        tails = [below] if is_from_top else {path.lstrip("/"), path.partition("/")[2]} - {""}
        for tail in tails:
            place = posixpath.normpath(tail) if is_from_top else _beside(name, tail)
            yield from (place, *(place + ending for ending in _MODULE_ENDINGS if path.startswith(("./", "../"))))
            yield from [posixpath.normpath(tail)] if ".claude" in text or "CLAUDE_" in text else []
    for package, members, modules in _PYTHON_IMPORT.findall(text):
        for module in (package, *(f"{package}.{each}".strip(".") for each in re.findall(r"[\w.]+", members + modules))):
            for folder in ("", "lib/", "../", "../lib/") if "sys.path" in text else ("",):
                place = _beside(name, folder + module.replace(".", "/"))
                yield from (place + ".py", place + "/__init__.py")
    if name.endswith(".js"):
        yield _beside(name, "package.json")


def _beside(name: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(name), path))
