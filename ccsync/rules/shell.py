"""What a shell command cannot run without, as far as reading it can tell."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ccsync.rules.portable import SCRIPT
from ccsync.support.patterns import lazy

BESIDE = "$BESIDE"
"""Stands for a script's own folder."""
_TOKEN = lazy(
    r"""#[^\n]*|\\\n|(?P<sign>\|\|(?: *exit +[1-9])?|&&|<<|\(\(|[\d&]?[<>]+&?|[;&|()`\n])"""
    r"""|(?P<word>(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s;&|<>()`'"\\])+)""",
    re.S,
)
_QUOTED = lazy(r"""'([^']*)'|"((?:\\.|[^"\\])*)"|\\([ '"$()&])""", re.S)
_ASSIGNMENT = lazy(r"\w+\+?=")
_UNKNOWABLE = lazy(r"[$*?`%{}\[\]\"'\n]")
_BRANCHING = lazy(r"if|case|for|while|until|function|[{!]|\[\[?|test|command|which|type|hash|eval|exit|return|alias")
_WRAPPER = lazy(r"env|exec|nohup|time|nice|timeout")
# Git Bash brings these to Windows, where they are not on ccsync's own PATH.
_EVERYWHERE = lazy(
    r":|awk|basename|builtin|cd|chmod|cp|cut|date|declare|dirname|disown|echo|export|false|find|getopts|grep|head|"
    r"hostname|kill|let|ln|local|ls|mapfile|mkdir|mktemp|mv|popd|printf|pushd|pwd|read|readarray|readlink|readonly|rm|"
    r"sed|set|setopt|shift|shopt|sleep|sort|tail|tee|touch|tr|trap|true|typeset|ulimit|umask|uname|unset|wait|wc|"
    r"whoami|xargs"
)
_SOURCING = ("source", ".")
_READERS = ("sh", "bash", "cat", *_SOURCING)
_INTERPRETER = lazy(r"(?:ba|z|da)?sh|source|\.|python[\d.]*|node|ruby|perl|php")
_INPUT = lazy(r"\.(?:json|ya?ml|toml|ini|conf|txt|md|jar|dll|wav|mp3|aiff|ogg|oga)$", re.I)
_FOLDER_OPTIONS = ("--directory", "--project", "--cwd", "--prefix")
_OUTPUT = lazy(
    r"^-o$|(?<![a-z])(?:out|output|append|write|log|db|cache|state|store|data|report|memory)(?![a-z])[^/\\]*$", re.I
)
_STEPS_TO_A_FOLDER = (
    (lazy(r"\$\{(?:0|BASH_SOURCE(?:\[0\])?)%/\*\}"), BESIDE),
    (lazy(r"\$\{(?:0|BASH_SOURCE(?:\[0\])?)(?::-\$0)?\}|\$(?:0|BASH_SOURCE)\b"), BESIDE + "/itself"),
    (lazy(r"\$\((?:readlink -f|realpath) +(?:-- )?([^\s()]+) *\)"), r"\1"),
    (lazy(r"\$\( *dirname +(?:-- )?([^\s()]+) *\)"), r"\1/.."),
    (lazy(r"\$\( *(?:CDPATH= )?cd +(?:-[-P] )*([^\s()]+)[^()]*\bpwd[^()]*\)"), r"\1"),
)


class Needs(NamedTuple):
    programs: list[str]
    files: list[str]
    """As written, so perhaps relative or with a `~`."""


def _plain(word: str) -> str:
    return _QUOTED.sub(lambda match: "".join(filter(None, match.groups())), word)


def _unconditional(text: str) -> Iterator[list[str]]:
    """Its commands up to the first branch, from where it may look before it leaps."""
    chain: list[list[str]] = [[]]
    is_target = False
    for token in _TOKEN.finditer(text + "\n"):
        sign, word = token["sign"], token["word"]
        if word and is_target:
            is_target = False
        elif word:
            if all(map(_ASSIGNMENT.match, chain[-1])) and _BRANCHING.fullmatch(word):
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
            is_target = "<" in sign or ">" in sign
            chain += [] if is_target else [[":"] if sign == ")" else []]
    yield from chain


def _usual_name(program: str) -> str:
    return re.sub(r"^(/usr)?/bin/", "", program)


def _unwrapped(words: Sequence[str]) -> list[str]:
    rest = list(words)
    while rest and (
        _ASSIGNMENT.match(rest[0]) or _WRAPPER.fullmatch(_usual_name(rest[0])) or rest[0][:1] in "-0123456789"
    ):
        del rest[: 2 if rest[0] in ("-s", "-u", "-k", "-n", "-C") else 1]
    return rest


def of_words(words: Sequence[str], folder: str = "") -> Needs:
    """For a program that is started with no shell, in `folder` if that is known."""
    if not (rest := _unwrapped(words)) or _EVERYWHERE.fullmatch(program := _usual_name(rest[0])):
        return Needs([], [])
    programs, name, pairs = (
        [] if program in _READERS else rest[:1],
        program.rpartition("/")[2],
        list(zip(rest, rest[1:])),
    )
    if line := next((word for before, word in pairs if name.endswith("sh") and re.fullmatch("-[a-z]*c", before)), ""):
        inner = of_line(line)
        return Needs([*programs, *(each for each in inner.programs if "/" in each or "l" not in rest[1])], inner.files)
    folders = [word for before, word in pairs if before in _FOLDER_OPTIONS]
    operands = [
        word
        for before, word in pairs
        if not word.startswith("-") and before not in (*_FOLDER_OPTIONS, "-c", "-e", "-m")
    ]
    files = [
        word
        for before, word in pairs
        if (word in operands[:2] and SCRIPT.search(word))
        or (word in rest[1:2] and _INTERPRETER.fullmatch(name) and "/" in word)
        or before in ("--config", "--env-file")
        or (_INPUT.search(word) and not _OUTPUT.search(word) and not (before[:1] == "-" and _OUTPUT.search(before)))
    ]
    base = next(iter(folders), folder)

    def placed(word: str) -> str:
        return f"{base}/{word}" if base and re.match(r"[\w.][^:]*$", word) else word

    return Needs([placed(each) if "/" in each else each for each in programs], [*folders, *map(placed, files)])


def of_line(text: str) -> Needs:
    needs, folder, knows_names = Needs([], []), "", True
    for words in _unconditional(text):
        # After these, a bare name may be a function, or be on a PATH that only the command knows.
        knows_names &= not any(word.startswith("PATH=") for word in words)
        programs, files = of_words(words, folder)
        needs.programs.extend(each for each in programs if knows_names or "/" in each)
        needs.files.extend(files)
        knows_names &= "".join(words[:1]) not in _SOURCING
        folder = "".join(words[1:2]) if words[:1] == ["cd"] else folder
    return needs


def with_own_folder(script: str) -> str:
    """The script with `BESIDE` wherever it works out its own folder."""
    known: dict[str, str] = {}
    lines = script.split("\n")
    for number, line in enumerate(lines):
        line = re.sub(r"\$\{(\w+)\}|\$(\w+)", lambda use: known.get(use[1] or use[2], use[0]), line)
        if re.search(r"\$\{?(0|BASH_SOURCE|BESIDE)", line):
            line = line.replace('"', "")
            for pattern, result in _STEPS_TO_A_FOLDER * 3:
                line = pattern.sub(result, line)
            if found := re.fullmatch(r"(?:readonly |export )?(\w+)=(\$BESIDE[\w./-]{0,200}) *(?:#.*)?", line):
                known[found[1]] = found[2]
            lines[number] = line
    return "\n".join(lines)


def of_script(text: str) -> Needs:
    """Its interpreter, and of a shell script what it runs first and what it always sources."""
    first = text.partition("\n")[0]
    programs = of_words(first[2:].split() if first.startswith("#!") else []).programs
    if programs and not programs[0].endswith("sh"):
        return Needs(programs, [])
    text = with_own_folder(text)
    start, sourcing = of_line(text), re.findall(r"(?m)^(?:source|\.) .*", text)
    files = dict.fromkeys([*start.files, *(each for line in sourcing for each in of_line(line).files)])
    return Needs([*programs, *start.programs], list(files))


def spelled_out(word: str, home: str, claude_dir: str) -> str | None:
    """None if it depends on what only the running command knows."""
    word = re.sub(r"^\$(?:CLAUDE_CONFIG_DIR|\{CLAUDE_CONFIG_DIR(?::-[^}]*)?\})(?=/)", "\0c", word)
    word = re.sub(r"^(?:~|\$HOME|\$\{HOME\}|%USERPROFILE%)(?=[/\\])", "\0h", word)
    # A folder's own name may hold any sign.
    known = word.removeprefix(home)
    return None if _UNKNOWABLE.search(known) or not word else word.replace("\0c", claude_dir).replace("\0h", home)
