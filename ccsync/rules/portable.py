"""Paths and commands in configuration, in one spelling that every system can be given its own from.

Unlike a transcript, a setting must work where it arrives, so this form keeps the meaning and not the spelling.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from ccsync.rules import paths, spellings, tokens
from ccsync.rules.spellings import Spelling
from ccsync.support.patterns import lazy

_TOKEN = r"\{\{(HOME|CLAUDE|P:[^{}\s]+)\}\}"
_PLAIN = lazy(r"[\w./:@+=-]*")
_ANY_TOKEN = r"\{\{(?:!|((?:HOME|CLAUDE|P:|SLUG:)[^{}\s]*)\}\})"
_PYTHON = r"python3?|py -3|/usr/bin/python3|/usr/bin/env python3"
# The rest of a Windows path, bare and between quotes. It ends before another drive, an option or an escape.
_NATIVE_TAIL = (
    re.compile(r"""(?:[^\s"';|&<>{\\]|\\+(?![\\"'$`\s]))*"""),
    re.compile(r"""(?:(?![A-Za-z]:[\\/]| -|\{\{|' |'\Z)[^";\\]|\\+(?![\\"]))*"""),
)
_MIXED_TAIL = (re.compile(r"(?:[\w./-]|\\(?=[\w.]))*"),) * 2
_DEEPEST = 64
_NEEDS_CMD = ("npx", "npm", "pnpm", "pnpx", "yarn")
PYTHON = "{{PYTHON}}"
SUFFIX = r"\.(?:sh|bash|zsh|fish|py|[mc]?js|ts|rb|pl|php|lua|awk|jq|ps1|cmd|bat)"
SCRIPT = lazy(SUFFIX + "$", re.I)

_Hit = tuple[int, int, "Spelling | None"]


def pack(text: str, tokenizer: tokens.Tokenizer, os: str, *, shell: bool, python: str) -> str:
    """`python` is how `{{PYTHON}}` reads on this machine, or empty where the text names no program."""
    program = ""
    if python:
        own = re.escape(_quoted(python, os) if shell else python)
        if start := re.match(rf"(?:{own}|{_PYTHON})" + (r"(?= |\Z)" if shell else r"\Z"), text):
            program, text = PYTHON, text[start.end() :]
    quoting = _quoting(text) if shell else []
    hits = [*_roots(text, tokenizer), *(_escaped_roots(text, quoting, tokenizer) if shell else ())]
    pieces: list[str] = []
    done = 0
    for begin, end, spelling in sorted(hits, key=lambda hit: (hit[0], -hit[1])):
        # A tilde already means the same everywhere, and a slug or an address is no path to give a program.
        if begin < done or (spelling and spelling.style in (spellings.TILDE, spellings.SLUG, "url")):
            continue
        pieces += text[done:begin], "{{" + spelling.name + "}}" if spelling else "{{!"
        done = end
        if spelling and os == "win32" and text.startswith(("\\", "/"), end):
            inside = quoting[begin][-1:] if shell else '"'
            pattern = _NATIVE_TAIL if not shell or b"\\" in spelling.text else _MIXED_TAIL
            tail = pattern[inside in ("'", '"')].match(text, end)
            if tail and (shell or b"\\" in spelling.text):
                pieces.append(re.sub(r"\\+", "/", tail[0]))
                done = tail.end()
    packed = "".join(pieces) + text[done:]
    return program + (_without_quotes(packed) if shell else packed)


def _roots(text: str, tokenizer: tokens.Tokenizer) -> Iterator[_Hit]:
    """Where the text names a known folder, or (as None) looks like a token."""
    data, legend = tokenizer.tokenize(text.encode("utf-8", "surrogatepass"))
    shift = 0
    for match in re.finditer(_ANY_TOKEN, data.decode("utf-8", "surrogatepass")):
        spelling = legend[match[1]] if match[1] else None
        length = len(spelling.text.decode("utf-8", "surrogatepass")) if spelling else 2
        yield match.start() + shift, match.start() + shift + length, spelling
        shift += length - len(match[0])


def _escaped_roots(command: str, quoting: list[str], tokenizer: tokens.Tokenizer) -> Iterator[_Hit]:
    """Folders whose names hold a quote or a `$`, and so read differently between quotes."""
    letters = [
        match.span() if match[0] == "'\\''" or quoting[match.start()].endswith('"') else (index, index + 1)
        for match in re.finditer(r"""'\\''|\\["$`\\]|.""", command, re.S)
        for index in range(*match.span())
    ]
    letters = list(dict.fromkeys(letters))
    plain = "".join(command[end - 1] for _, end in letters)
    if plain != command:
        for start, end, spelling in _roots(plain, tokenizer):
            if spelling:
                yield letters[start][0], letters[end - 1][1], spelling


def _without_quotes(command: str) -> str:
    """`render` quotes a bare path where it must. Quotes within other quotes are text, and stay."""
    quoting = _quoting(command)

    def bare(match: re.Match[str]) -> str:
        opens = quoting[match.start() + 1] == quoting[match.start()] + '"'
        return match[1] if opens else match[0]

    return re.sub(rf'"({_TOKEN}[\w./-]*)"', bare, command)


def render(text: str, locate: Callable[[Spelling], str | None], os: str, *, shell: bool, python: str) -> str:
    quoting = _quoting(text) if shell else []

    def here(match: re.Match[str]) -> str:
        if not match[1]:
            return "{{" if match[0] == "{{!" else _quoted(python, os) if shell else python
        root, tail = locate(Spelling(match[1], spellings.NATIVE, b"")), match[2]
        if root is None:
            return match[0]
        if not shell and match.span() == (0, len(text)) and not re.search(r"[:?]| [-/]", tail):
            return root + tail.replace("/", paths.separator(os))
        root = root.replace("\\", "/") if os == "win32" else root
        if not shell:
            return root + tail
        inside = quoting[match.start()]
        if inside.endswith("'"):
            word = root.replace("'", "'\\''") + tail
        else:
            word = _escaped(root) + tail if inside.endswith('"') else _quoted(root + tail, os)
        # The shell takes one layer of backslashes off what stands between backticks.
        return re.sub(r"[\\`]", r"\\\g<0>", word) if "`" in inside else word

    tail = r"([\w./-]*)" if shell else r"([^{]*)"
    return re.sub(rf"\{{\{{!|\{{\{{PYTHON\}}\}}|{_TOKEN}{tail}", here, text)


def _quoting(command: str) -> list[str]:
    """For each letter, the quotes and substitutions that are open before it, outermost first."""
    found: list[str] = []
    inside, escaped = "", False
    for index, letter in enumerate(command):
        found.append(inside)
        last = inside[-1:]
        if escaped:
            escaped = False
        elif last + letter in ("''", '""', "``", "()"):
            inside = inside[:-1]
        elif last != "'":
            escaped = letter == "\\"
            opens = letter in "'\"`(" if last != '"' else letter == "`" or command[index - 1 : index + 1] == "$("
            if opens and len(inside) < _DEEPEST:
                inside += letter
    return found


def _escaped(text: str) -> str:
    return re.sub(r'(["$`\\])', r"\\\1", text)


def _quoted(word: str, os: str) -> str:
    word = word.replace("\\", "/") if os == "win32" else word
    return word if os != "win32" and _PLAIN.fullmatch(word) else f'"{_escaped(word)}"'


def without_cmd(command: str, arguments: list[str]) -> tuple[str, list[str]]:
    wrapped = command.lower() in ("cmd", "cmd.exe") and [word.lower() for word in arguments[:1]] == ["/c"]
    if wrapped and "".join(arguments[1:2]).removesuffix(".cmd") in _NEEDS_CMD:
        return arguments[1].removesuffix(".cmd"), arguments[2:]
    return command, arguments


def with_cmd(command: str, arguments: list[str], os: str) -> tuple[str, list[str]]:
    """On Windows these are batch files, which cannot be started directly."""
    return ("cmd", ["/c", command, *arguments]) if os == "win32" and command in _NEEDS_CMD else (command, arguments)
