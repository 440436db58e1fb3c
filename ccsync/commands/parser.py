"""Reading a command line. A plain one needs no argparse, whose loading is a tenth of a short run."""

from __future__ import annotations

from ccsync.commands import table
from ccsync.commands.table import Argument, Options

_UNDERSTOOD = {"metavar", "action", "nargs", "type", "default", "choices"}


def read(words: list[str]) -> Options:
    if options := plain(words):
        return options
    from ccsync.commands import full_parser

    return full_parser.read(words or ["--help"])


def plain(words: list[str]) -> Options | None:
    """For a command, its words, and then flags that each stand once. None for any other line, and for any fault."""
    command = table.commands(words[0]).get(words[0]) if words else None
    if command is None or command.subcommands or "" in words:
        return None
    flags = {each.name: each for each in command.arguments if each.name.startswith("-")}
    places = [each for each in command.arguments if each.name not in flags]
    if not all(map(_is_understood, command.arguments)) or places[1:]:
        return None
    chosen_from = [each for each in command.arguments if "choices" in each.details]
    values = {each.name: each.details.get("default", False if _is_switch(each) else None) for each in flags.values()}
    count = next((number for number, word in enumerate(words[1:]) if word.startswith("-")), len(words) - 1)
    loose, rest = words[1 : 1 + count], iter(words[1 + count :])
    if places and places[0].details["nargs"] == "*":
        values[places[0].name] = loose
    elif len(loose) > len(places):
        return None
    elif places:
        values[places[0].name] = loose[0] if loose else places[0].details.get("default")
    for word in rest:
        if (flag := flags.pop(word, None)) is None:
            return None
        if _is_switch(flag):
            values[word] = True
            continue
        if (given := next(rest, "-")).startswith("-"):
            return None
        try:
            value = flag.details.get("type", str)(given)
        except ValueError:
            return None
        values[word] = [value] if flag.details.get("action") == "append" else value
    if any(values[each.name] not in (None, *each.details["choices"]) for each in chosen_from):
        return None
    named = {name.lstrip("-").replace("-", "_"): value for name, value in values.items()}
    return Options(**{"command": words[0], "run": command.run, **named})


def _is_understood(argument: Argument) -> bool:
    is_optional = argument.name.startswith("-") or argument.details.get("nargs") in ("?", "*")
    return is_optional and argument.details.keys() <= _UNDERSTOOD


def _is_switch(argument: Argument) -> bool:
    return argument.details.get("action") == "store_true"
