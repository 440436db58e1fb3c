"""Which other files of Claude Code's folder a file or a command loads. Names are relative to that folder."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from enum import Enum, auto

from ccsync.rules import portable, shell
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
_MEDIA = lazy(r"\.(?:wav|mp3|aiff|ogg|oga|png|ico)$", re.I)
_DATA = lazy(r"\.(?:md|txt|json|ya?ml|toml|ini|conf|cfg|csv|te?mpl|j2)$", re.I)
_PERSONAL = lazy(r"(?:^|/)(?:secrets?|credentials?|private|local)[./]|\.(?:local|private|secrets?)\.", re.I)
_SECRET_NAME = lazy(r"secret|credential|passw|token|webhook|cookie|(?<![a-z])(?:(?:api)?keys?|auth|env)(?![a-z])", re.I)
_SECRET_FIELD = lazy(rb"""(?i)(?:token|secret|passw\w*|key|webhook\w*)["']? *[:=]""")
_MORE_THAN_VALUES = lazy(rb"""(?m)^(?!\s*(?:#.*|(?:export |const )?\w+ *= *(?:".*"|'.*'|\S*);?)?\s*$)""")
_STATE_NAME = lazy(r"(?<![a-z])(?:logs?|state|cache|last|history|usage|tmp|sessions?|memory)(?![a-z])", re.I)
_WRITING = lazy(
    r"""\bopen\((.*), *(?:mode=)?["'][wax]|^(.*)\.(?:write_text|write_bytes|touch|open\(["'][wax])|"""
    r"""\b(?:writeFile|appendFile|createWriteStream|Bun\.write)\w*\(((?:[^,()]|\([^()]*\))*)""",
    re.M,
)
_MODULE_ENDINGS = (".js", ".mjs", ".cjs", ".ts", ".rb", "/index.js", "/index.ts")
TEXT_LIMIT = 1 << 20


def is_script(name: str, data: bytes) -> bool:
    return bool(portable.SCRIPT.search(name)) or data.startswith(b"#!")


class Use(Enum):
    """What a file is to the program that names it, as far as its name and content tell."""

    PART = auto()
    SECRET = auto()
    """It is needed, and must not leave."""
    OTHER = auto()


def is_personal(name: str) -> bool:
    """Whether its name says that it is this machine's own."""
    return bool(_PERSONAL.search(name))


def is_program(data: bytes) -> bool:
    """Whether it is made to be run, and does more than set values."""
    return data.startswith(b"#!") and bool(_MORE_THAN_VALUES.search(data))


def use_of(name: str, data: bytes) -> Use:
    if is_script(name, data):
        is_list_of_secrets = _SECRET_NAME.search(name) and not _MORE_THAN_VALUES.search(data)
        return Use.SECRET if is_personal(name) or is_list_of_secrets else Use.PART
    if _MEDIA.search(name):
        return Use.PART
    if _STATE_NAME.search(name):
        return Use.OTHER
    if is_personal(name) or _SECRET_NAME.search(name) or _SECRET_FIELD.search(data):
        return Use.SECRET
    # A file of one word may be a bare token.
    return Use.OTHER if not _DATA.search(name) else Use.PART if len(data.split(None, 1)) > 1 else Use.SECRET


def is_media(name: str) -> bool:
    return bool(_MEDIA.search(name))


def imports(text: str) -> list[str]:
    """As they are written after the `@`."""
    found = _IMPORT.findall(_CODE.sub("", text)) if "@" in text else []
    return [path.replace("\\ ", " ").rstrip(".,;:)*") for path in found]


def inside(path: str) -> str | None:
    found = re.fullmatch(_FOLDER + "(.*)", path)
    return posixpath.normpath(found[1]) if found else None


def imported_by(name: str, text: str) -> Iterator[str]:
    for path in imports(text):
        if found := inside(path):
            yield found
        elif not path.startswith(("~", "/")):
            yield _beside(name, path)


def named_in(text: str) -> Iterator[str]:
    """By a path that begins at Claude Code's folder."""
    text = _WRITTEN.sub("", text.replace("->", ""))
    return map(posixpath.normpath, [*_NAMED.findall(text), *_NAMED_WITH_SPACES.findall(text)])


def loaded_by(name: str, text: str) -> Iterator[str]:
    """A script builds its paths as it runs, so the end of each is looked for beside it. Some have a `*`."""
    text = re.sub(r"(?m)^\s*(?:#|//).*", "", shell.with_own_folder(text)).replace("=>", "").replace("->", "")
    written = _written_by(text)
    for path in {*_PATH.findall(text), *_PATH.findall(_JOINED.sub("/", text))}:
        if posixpath.basename(path) in written:
            continue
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


def _written_by(script: str) -> set[str]:
    """The last parts of the paths that it writes to, also by way of a variable."""
    targets = " ".join([*_WRITTEN.findall(script), *map("".join, _WRITING.findall(script))])
    variables = set(re.findall(r"\w+", targets))
    assigned = re.findall(r"(?m)^\s*(?:const |let |var |local |export )?(\w+) *=(.*)", script)
    targets += " ".join(value for name, value in assigned if name in variables)
    return set(map(posixpath.basename, _PATH.findall(" " + targets)))


def _beside(name: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(name), path))
