"""Reading a command line, so that no word of it is disregarded. Help and usage errors come from here."""

from __future__ import annotations

import argparse
import os
import sys
from typing import Any

from ccsync import __version__
from ccsync.commands import table, terminal
from ccsync.commands.table import Command, Options
from ccsync.support.errors import WrongUsage
from ccsync.support.text import Text

_MAY_BE_EMPTY = ("note", "reason", "value", "text")
_CHOOSE_AN_ITEM = ("--session", "--project", "--undo", "--forget", "--to")


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        # Left to itself, argparse imports several compression libraries to learn the width.
        super().__init__(
            prog, width=min(100, (os.get_terminal_size().columns or 80) - 2) if sys.stdout.isatty() else 100
        )


class _Once(argparse.Action):
    """Left to itself, argparse drops the first of two values, and takes an empty one for none."""

    def __call__(self, parser: Any, options: argparse.Namespace, value: Any, flag: str | None = None) -> None:
        name, before = flag or str(self.metavar), getattr(options, self.dest)
        if value == "" and self.dest not in _MAY_BE_EMPTY:
            raise WrongUsage(Text("{name} is empty. Give it a value, or leave it out.", name=name))
        if isinstance(self, _Each):
            value = [*(before or ()), value]
        elif flag and before not in (self.default, value):
            if flag in _CHOOSE_AN_ITEM:
                raise WrongUsage(Text("{name} is given twice. Run the command once for each value.", name=name))
            terminal.complain(Text("{name} is given twice, and the later value counts.", name=name))
        setattr(options, self.dest, value)


class _Each(_Once):
    pass


class _Parser(argparse.ArgumentParser):
    command: Command | None = None

    def print_help(self, file: object = None) -> None:
        from ccsync.commands import help_pages

        if self.command:
            help_pages.page(self.command, self.format_usage())
        else:
            help_pages.overview(
                Text(
                    "Carries Claude Code's conversations between your machines, "
                    "through your own private git repository."
                )
            )


def read(words: list[str]) -> Options:
    """Left to itself, argparse takes no more loose words after a flag."""
    words = words or ["--help"]
    parser = build(words[0])
    options, rest = parser.parse_known_args(words, Options())
    if rest and (not hasattr(options, "words") or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:
        options.words = [*options.words, *rest]
    return options


def build(only: str | None = None) -> argparse.ArgumentParser:
    """With `only`, the other commands are left out, which is quicker."""
    parser = _Parser(prog="ccsync", allow_abbrev=False, formatter_class=_Formatter)
    parser.add_argument("--version", action="version", version=f"ccsync {__version__}")
    chosen = table.commands(only)
    _add(parser, {name: each for name, each in chosen.items() if each.group or name == only}, "command")
    return parser


def _add(parser: _Parser, commands: dict[str, Command], destination: str) -> None:
    choices = parser.add_subparsers(dest=destination, metavar="COMMAND", required=True)
    for name, command in commands.items():
        sub = choices.add_parser(name, allow_abbrev=False, formatter_class=_Formatter)
        sub.command = command
        sub.register("action", None, _Once)
        sub.register("action", "append", _Each)
        sub.set_defaults(run=command.run)
        for argument in command.arguments:
            sub.add_argument(argument.name, **argument.details)
        if command.subcommands:
            _add(sub, command.subcommands, "subcommand")
