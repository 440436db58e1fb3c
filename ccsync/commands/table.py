"""Which commands there are, and the means to declare one."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

from ccsync.support.text import Text

# A module is imported only when one of its commands runs. `--help` lists them in this order.
_MODULES = {
    "init": "init uninstall",
    "transfer": "push pull sync",
    "status": "status",
    "sessions": "sessions",
    "search": "search",
    "show": "show",
    "resume": "resume restore",
    "work": "work",
    "projects": "projects bind",
    "machines": "machines",
    "chat": "chat",
    "scoping": "tools settings mcp memory",
    "differences": "diff resolve undo",
    "approve": "approve",
    "ignore": "ignore mask",
    "forget": "forget purge prune",
    "redact": "redact",
    "config": "config autosync",
    "doctor": "doctor",
    "update": "update refresh",
    "completion": "completion",
    "classic": "import",
    "slash": "hook slash",
}
GROUPS = SESSIONS, SYNCING, TOOLS, PRIVACY, MACHINE = (
    Text("Conversations and projects"),
    Text("Syncing"),
    Text("Skills, settings, servers and memory"),
    Text("Privacy and space"),
    Text("Setting up and looking after this machine"),
)


class Options(SimpleNamespace):
    """What the command line says, by the arguments' names."""


class Argument(NamedTuple):
    name: str
    help: Text
    details: dict[str, Any]


def flag(name: str, help: Text) -> Argument:
    return Argument(name, help, {"action": "store_true"})


def value(name: str, metavar: str, help: Text, **details: object) -> Argument:
    return Argument(name, help, {"metavar": metavar, **details})


def amount(text: str) -> float:
    """argparse names this function in its error."""
    if not float(text) >= 0:
        raise ValueError
    return float(text)


JSON = flag("--json", Text("print JSON"))
YES = flag("--yes", Text("agree without being asked"))
DRY_RUN = flag("--dry-run", Text("show what would happen, and change nothing"))
VERBOSE = flag("--verbose", Text("list every item, with its whole id"))
Run = Callable[[Options], int]
"""Returns the exit status."""


class Command(NamedTuple):
    run: Run | None
    """A command that only has subcommands has none."""
    help: Text
    arguments: Sequence[Argument]
    subcommands: dict[str, Command]
    group: Text | None
    """Its heading in `--help`. None hides it, from completion too."""
    examples: Sequence[str]


_declared: dict[str, Command] = {}


def command(
    name: str, help: Text, *arguments: Argument, group: Text | None = MACHINE, examples: Sequence[str] = ()
) -> Callable[[Run | None], Run | None]:
    """A name of two words declares a subcommand."""

    def declare(run: Run | None) -> Run | None:
        parent, _, word = name.rpartition(" ")
        siblings = _declared[parent].subcommands if parent else _declared
        siblings[word] = Command(run, help, arguments, {}, group, examples)
        return run

    return declare


def commands(only: str | None = None) -> dict[str, Command]:
    """The one of that name, or if there is none all."""
    modules = {name: module for module, names in _MODULES.items() for name in names.split()}
    wanted = [only] if only in modules else list(modules)
    for name in wanted:
        importlib.import_module(f"ccsync.commands.{modules[name]}")
    return {name: _declared[name] for name in wanted}
