"""What a shell command cannot run without, as far as reading it can tell."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ccsync.rules.portable import SCRIPT
from ccsync.support.patterns import lazy

_TOKEN = lazy(
    r"""#[^\n]*|\\\n|(?P<sign>\|\||&&|<<|\(\(|[\d&]?[<>]+&?|[;&|()`\n])"""
    r"""|(?P<word>(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s;&|<>()`'"\\])+)""",
    re.S,
)
_QUOTED = lazy(r"""'([^']*)'|"((?:\\.|[^"\\])*)"|\\([ '"$()&])""", re.S)
_ASSIGNMENT = lazy(r"\w+\+?=")
_UNKNOWABLE = lazy(r"[$*?`%{}\[\]\"'\n]")
_BRANCHING = frozenset(
    [
        "if",
        "case",
        "for",
        "while",
        "until",
        "function",
        "{",
        "!",
        "[",
        "[[",
        "test",
        "command",
        "which",
        "type",
        "hash",
        "eval",
        "exit",
        "return",
        "source",
        ".",
        "alias",
    ]
)
_WRAPPERS = frozenset(["env", "exec", "nohup", "time", "nice", "timeout"])
# Git Bash brings these to Windows, where they are not on ccsync's own PATH.
_EVERYWHERE = frozenset(
    [
        ":",
        "awk",
        "basename",
        "bash",
        "cat",
        "cd",
        "cut",
        "date",
        "declare",
        "dirname",
        "echo",
        "export",
        "false",
        "find",
        "grep",
        "head",
        "hostname",
        "local",
        "ls",
        "mkdir",
        "mktemp",
        "printf",
        "pwd",
        "read",
        "readonly",
        "rm",
        "sed",
        "set",
        "sh",
        "shift",
        "shopt",
        "sleep",
        "sort",
        "tail",
        "tee",
        "touch",
        "tr",
        "trap",
        "true",
        "ulimit",
        "umask",
        "uname",
        "unset",
        "wait",
        "wc",
        "whoami",
        "xargs",
    ]
)
_READERS = ("sh", "bash", "cat")
_INPUT = lazy(r"\.(?:json|ya?ml|toml|ini|conf|md|jar|dll|wav|mp3|aiff|ogg|oga)$", re.I)
_INPUT_OPTIONS = ("--directory", "--project", "--config", "--cwd", "--env-file", "--prefix")
_OUTPUT = lazy(r"^-o$|(?<![a-z])(?:out|output|log|db|cache|state|store|data|report|memory)(?![a-z])[^/\\]*$", re.I)


class Needs(NamedTuple):
    programs: list[str]
    files: list[str]
    """As written, so perhaps relative or with a `~`."""


def _plain(word: str) -> str:
    return _QUOTED.sub(lambda match: "".join(filter(None, match.groups())), word)


def _unconditional(text: str) -> Iterator[list[str]]:
    """Its commands up to the first branch, from where it may look before it leaps."""
    chain: list[list[str]] = [[]]
    skips = 0
    for token in _TOKEN.finditer(text + "\n"):
        sign, word = token["sign"], token["word"]
        if word and skips:
            skips -= 1
        elif word:
            begins = all(map(_ASSIGNMENT.match, chain[-1])) or chain[-1] == ["export"]
            if begins and (word in _BRANCHING or word.startswith("PATH=")):
                break
            chain[-1].append(_plain(word))
            if word.count("$(") == 1 and (inner := re.fullmatch(r'(?:\w+=)?"\$\((.*)\)"', word, re.S)):
                chain[-1:-1] = _unconditional(inner[1])
        elif sign == "||" or (sign == "(" and chain[-1] and not chain[-1][-1].endswith("$")):
            return
        elif sign in ("<<", "((", "`"):
            break
        elif sign in (";", "\n"):
            yield from chain
            chain = [[]]
        elif sign:
            skips = int(sign[-1] in "<>" or (sign[1:].endswith("&") and sign != "&&"))
            chain += [] if skips else [[":"] if sign == ")" else []]
    yield from chain


def of_words(words: Sequence[str]) -> Needs:
    """For a program that is started with no shell."""
    rest = list(words)
    while rest and (_ASSIGNMENT.match(rest[0]) or _usual_name(rest[0]) in _WRAPPERS or re.match(r"-|\d+s?$", rest[0])):
        del rest[0]
    if not rest:
        return Needs([], [])
    program, arguments = _usual_name(rest[0]), rest[1:]
    if program in _READERS and arguments[:1] in (["-c"], ["-lc"]):
        return of_line("".join(arguments[1:2]))
    if program in _EVERYWHERE and program not in _READERS:
        return Needs([], [])
    first = [word for word in arguments if not word.startswith("-")][:2]
    files = [
        word
        for before, word in zip(rest, arguments)
        if (word in first and SCRIPT.search(word))
        or before in _INPUT_OPTIONS
        or (_INPUT.search(word) and not _OUTPUT.search(word) and not (before[:1] == "-" and _OUTPUT.search(before)))
    ]
    return Needs([] if program in _READERS else rest[:1], files)


def _usual_name(program: str) -> str:
    return re.sub(r"^(/usr)?/bin/", "", program)


def of_line(text: str) -> Needs:
    parts = list(map(of_words, _unconditional(text)))
    return Needs([each for part in parts for each in part.programs], [each for part in parts for each in part.files])


def of_script(text: str) -> Needs:
    """Its interpreter, and of a shell script what it runs first and what it always sources. `./` is beside it."""
    first = text.partition("\n")[0]
    interpreter = first[2:].split() if first.startswith("#!") else []
    programs = of_words(interpreter).programs
    if programs and not programs[0].endswith("sh"):
        return Needs(programs, [])
    beside = re.findall(r"(?m)^(?:readonly |export )?(\w+)=.*(?:dirname|%/\*)", text)
    files = []
    for line in re.findall(r"(?m)^(?:source|\.) +([^\n|&;#]+)(?:#.*)?$", text):
        path = re.sub("[\"']", "", line).strip()
        variable = re.match(r"\$\{?(\w+)\}?/", path)
        if "dirname" in path or "%/*" in path or (variable and variable[1] in beside):
            path = "./" + re.sub(r"^.*[)}]/|^\$\w+/", "", path)
        elif not path.startswith(("/", "~", "$")):
            continue
        files.append(path)
    return Needs([*programs, *of_line(text).programs], files)


def spelled_out(word: str, home: str, claude_dir: str) -> str | None:
    """None if it depends on what only the running command knows."""
    word = re.sub(r"^\$(?:CLAUDE_CONFIG_DIR|\{CLAUDE_CONFIG_DIR(?::-[^}]*)?\})(?=/)", "\0c", word)
    word = re.sub(r"^(?:~|\$HOME|\$\{HOME\}|%USERPROFILE%)(?=[/\\])", "\0h", word)
    # A folder's own name may hold any sign.
    known = word.removeprefix(home)
    return None if _UNKNOWABLE.search(known) or not word else word.replace("\0c", claude_dir).replace("\0h", home)
