"""What `--help` prints."""

from __future__ import annotations

from ccsync.commands import table, terminal
from ccsync.commands.table import Argument, Command
from ccsync.support.text import Text

_FIRST_STEPS = (
    ("ccsync init git@github.com:you/vault.git", Text("set this machine up")),
    ("ccsync resume login bug", Text("continue a conversation from any machine")),
    ("ccsync doctor", Text("find out why something does not sync")),
)


def overview(description: Text) -> None:
    terminal.paragraph(description)
    for group in table.GROUPS:
        _section(group, [(name, each.help) for name, each in table.commands().items() if each.group is group])
    _section(Text("Examples"), list(_FIRST_STEPS))
    terminal.say()
    terminal.paragraph(Text("`ccsync COMMAND --help` explains a command. `ccsync --version` names this release."))


def page(command: Command, usage: str) -> None:
    for line in usage.splitlines():
        terminal.say(line)
    terminal.say()
    terminal.paragraph(command.help)
    _section(Text("Commands"), [(word, each.help) for word, each in command.subcommands.items()])
    _section(Text("Arguments"), [(_label(argument), argument.help) for argument in command.arguments])
    _section(Text("Examples"), [(f"ccsync {example}", "") for example in command.examples])


def _label(argument: Argument) -> str:
    value = "|".join(argument.details.get("choices", ())) or argument.details.get("metavar", "")
    return f"{argument.name} {value}".rstrip() if argument.name.startswith("-") else str(value or argument.name)


def _section(heading: Text, rows: list[tuple[str, str]]) -> None:
    if rows:
        terminal.say()
        terminal.say(heading, style=terminal.BOLD)
        terminal.definitions(rows)
