"""Secrets in settings and MCP servers, as `{{ENV:NAME}}`."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any

from ccsync.support.patterns import lazy

PLACEHOLDER = lazy(r"\{\{ENV:(\w+)\}\}")

_SECRET_NAME = lazy(
    r"token(?!s|iz)|secret|passw|passphrase|credential|cookie|api.?key|(access|private).?key|authoriz|signature|"
    r"(?<![a-z])(key|auth|(pg|db)?pass|pwd?|pat|dsn|sig)(?![a-z])",
    re.I,
)
_NAMES_SOMETHING_ELSE = lazy(
    r"^--no-|[_-](file|path|dir|url|uri|type|mode|method|ttl|ms|helper|name|stdin)$|"
    r"[_-](limit|count|max|min|size|length|budget|threshold|timeout|seconds|expiry|pattern|regexp?|prefix)s?$|"
    r"[_-](files|colou?r|prompt|label|message|model|encoding|hasher|algorithm|provider)$|"
    r"public.key|auth_refresh$|credential_export$",
    re.I,
)
_NAMES_A_VERSION = lazy(r"-*(sha|sha256|ref|rev|commit|digest)", re.I)
_REFERENCE = lazy(r"\$\{\w+(?:\}|:-)|\{\{(?:HOME|CLAUDE|PYTHON|(?:P|ENV):[^{}\s]{1,250})\}\}")
_HARMLESS = lazy(
    r"|(?i:true|false|yes|no|on|off|none|name-only|user-invocable-only|bearer|basic)|[0-9]{1,3}|"
    r"\$[A-Z_][A-Z0-9_]*|\$[a-z_]+|%\w+%|(?:\$\(|`)[a-z/].*|\*\)?",
    re.S,
)
_PATH = lazy(r"(?:~|\.\.?|\$\w+|/[\w. -]+)/|[A-Za-z]:[\\/]")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{32,}=*")
_SCHEME = lazy(r"(?:bearer|basic|token) +", re.I)
_URL_PASSWORD = lazy(
    r"://(?:[^\s/:@]{0,256}:(?![0-9]{1,5}/)((?:(?!://)[^\s@])+(?:@[^\s/?#@\"',]*)*)|([^\s/:@]{16,}))(?=@)"
)
_USER_PASSWORD = lazy(r"""(?<!\S)(?:-u|--user)[= ]["']?[\w.@-]{1,256}:(?![0-9]{1,5}(?!\S)|\$)([^\s"']+)""")
_DSN_PASSWORD = lazy(
    r"(?<![^\s=])[\w.-]{1,256}:(?!//)(\S{1,256})@(?!sha256:)(?:tcp\(|unix\(|[A-Za-z][\w.-]{0,256}:[0-9])"
)
_DEFAULT = lazy(r"\$\{(\w+):-([^{}]+)\}")
_NAMED = lazy(r"""(?<![\w-])(?:(--?[\w-]{1,64})[= ] *|([\w.-]{1,64})(=|\\?"?:(?!-|//) *))(\\?["'])?""")
_BARE = lazy(r"""(?:(?!:\*\)|\)\Z)[^\s"'&;\\]|\\[^"'])*""")
_UP_TO = {
    "": re.compile(r".*"),
    "'": re.compile(r"[^']*"),
    '"': re.compile(r'(?:\\.|[^"\\])*'),
    '\\"': re.compile(r'(?:(?!\\").)*'),
}
_WORD = lazy(r"(?<![\w+-])[\w+-]{20,}=*")
_ISSUED = lazy(r"(?:sk|xox[a-z]|glpat)-(?=.*[0-9A-Z])|gh[pousr]_|github_pat_|[sr]k_live_|AKIA|AIza|eyJ")
_IN_PATH = lazy(r"(?:\{\{|[~./]|[A-Za-z]:[\\/])")
_VAULTED_MAPS = ("env", "headers")


@functools.lru_cache(256)
def is_secret_name(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return bool(_SECRET_NAME.search(words)) and not _NAMES_SOMETHING_ELSE.search(words)


def variable(*words: str) -> str:
    return re.sub(r"[^A-Z0-9]+", "_", "_".join(words).upper()).strip("_") or "SECRET"


def looks_random(word: str) -> bool:
    """A long run in which letters and digits, or cases, keep changing places. A model's name has short runs."""
    for run in re.findall(r"[A-Za-z0-9]{16,}", word):
        kinds = ["d" if letter.isdigit() else "u" if letter.isupper() else "l" for letter in run]
        changes = sum(one != other for one, other in zip(kinds, kinds[1:]))
        if changes >= len(run) // (4 if "d" in kinds else 2):
            return True
    return False


def _is_harmless(value: str) -> bool:
    # One base64 key in 64 starts with a slash.
    is_path = _PATH.match(value) and not (_BASE64.fullmatch(value) and looks_random(re.sub("[+/]", "", value)))
    return bool(is_path or _HARMLESS.fullmatch(value) or _REFERENCE.search(value))


def _after_scheme(text: str, start: int) -> int:
    scheme = _SCHEME.match(text, start)
    return scheme.end() if scheme else start


def _named_values(text: str, is_argument: bool) -> Iterator[tuple[int, int, str]]:
    """As in `--token x`, `TOKEN='x y'` and `Cookie: x; y`."""
    done = 0
    for match in _NAMED.finditer(text):
        label, before = match[1] or match[2], text[max(0, match.start() - 1) : match.start()]
        if match.start() < done or not is_secret_name(label):
            continue
        start, is_header = _after_scheme(text, match.end()), (match[3] or "").startswith(":")
        if match[4]:
            extent = _UP_TO.get(match[4], _BARE)
        elif before in ("'", '"'):
            extent = _UP_TO[before] if is_header or match[3] else _BARE
        elif before in ("", "\n") and (is_header or is_argument):
            extent = _UP_TO[""]
        else:
            extent = _BARE
        value = extent.match(text, start)
        if value and not (match[0].endswith(" ") and match[1] and value[0].startswith("-")):
            done = value.end()
            yield start, done, label


def _spans(text: str, name: str, is_argument: bool) -> Iterator[tuple[int, int, str]]:
    """Where `text` holds secrets, with a word to name each by. `name` is the key or flag that it is the value of."""
    if is_secret_name(name):
        yield _after_scheme(text, 0), len(text), ""
    for pattern in (_URL_PASSWORD, _USER_PASSWORD, _DSN_PASSWORD):
        for match in pattern.finditer(text):
            yield *match.span(match.lastindex or 0), "password"
    if name in ("-u", "--user") and not re.fullmatch(r"[0-9]+:[0-9]+|(\w+):\1", text) and ":" in text:
        yield text.index(":") + 1, len(text), "password"
    for match in _DEFAULT.finditer(text):
        if is_secret_name(match[1]) or is_secret_name(name):
            yield *match.span(2), match[1]
    yield from _named_values(text, is_argument)
    if not _NAMES_A_VERSION.fullmatch(name):
        for part in re.finditer(r"[^\s=]+=*", text):
            in_path = _IN_PATH.match(part[0].lstrip("\"'"))
            for match in _WORD.finditer(text, *part.span()):
                is_version = text.endswith(("sha256:", "@", "#"), 0, match.start())
                if _ISSUED.match(match[0]) or (looks_random(match[0]) and not in_path and not is_version):
                    yield *match.span(), ""


@functools.lru_cache(1 << 14)
def _secrets(text: str, name: str, is_argument: bool) -> Sequence[tuple[int, int, str]]:
    """In order. Two that overlap are one, or the end of the second would stay behind."""
    merged: list[tuple[int, int, str]] = []
    for start, end, label in sorted(_spans(text, name, is_argument), key=lambda span: (span[0], -span[1])):
        if _is_harmless(text[start:end]):
            continue
        if merged and start < merged[-1][1]:
            start, earlier_end, label = merged.pop()
            end = max(end, earlier_end)
        merged.append((start, end, label))
    return merged


def hide(value: Any, owner: str, key: str = "", harmless: Container[str] = ()) -> tuple[Any, dict[str, str]]:
    """The value with placeholders, and the secret behind each. `key` names a variable that `value` is the value of."""
    found: dict[str, str] = {}
    given: dict[tuple[str, str], str] = {}
    counts: dict[str, int] = {}

    def name_for(secret: str, wanted: str) -> str:
        while (wanted, secret) not in given:
            number = counts[wanted] = counts.get(wanted, 0) + 1
            name = wanted if number == 1 else f"{wanted}_{number}"
            if found.setdefault(name, secret) == secret:
                given[wanted, secret] = name
        return given[wanted, secret]

    def text(string: str, name: str, stem: str, is_argument: bool) -> str:
        pieces: list[str] = []
        done, stem_says_it = 0, is_secret_name(stem)
        for start, end, label in _secrets(string, name, is_argument):
            if string[start:end] in harmless:
                continue
            free = name_for(string[start:end], variable(stem, "" if stem_says_it else label))
            pieces += string[done:start], f"{{{{ENV:{free}}}}}"
            done = end
        return "".join(pieces) + string[done:]

    def walk(node: Any, name: str, stem: str, is_argument: bool = False) -> Any:
        if isinstance(node, dict):
            own = name == "env"
            return {
                k: walk(v, k, k if own else owner if k in _VAULTED_MAPS else variable(owner, k))
                for k, v in node.items()
            }
        if isinstance(node, list) and is_secret_name(name):
            return [walk(item, name, stem) for item in node]
        if isinstance(node, list):
            flags = ["", *(item if isinstance(item, str) and re.fullmatch(r"--?[\w-]+", item) else "" for item in node)]
            flags = [
                flag if not re.fullmatch(r"-\w|--[a-z-]+(=.*)?", str(item)) else "" for flag, item in zip(flags, node)
            ]
            # What follows `-c` is a whole command line.
            return [
                walk(item, flag, variable(owner, flag), name == "args" and not re.fullmatch("-[a-z]?c", flag))
                for item, flag in zip(node, flags)
            ]
        return text(node, name, stem, is_argument) if isinstance(node, str) else node

    return walk(value, key, key or owner), found


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
