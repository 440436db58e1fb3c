"""What `--help` prints."""

from __future__ import annotations

from ccsync.commands import parser, terminal
from ccsync.commands.parser import Argument, Command
from ccsync.support.text import Text

_FIRST_STEPS = (
    ("ccsync init git@github.com:you/vault.git", Text("set this machine up")),
    ("ccsync resume login bug", Text("continue a conversation from any machine")),
    ("ccsync doctor", Text("find out why something does not sync")),
)
EXAMPLES = {
    "init": ("init git@github.com:you/vault.git --id laptop", "init git@github.com:you/vault.git --encrypt"),
    "push": ("push --dry-run", "push session --project shop"),
    "pull": ("pull tools",),
    "sessions": ("sessions shop laptop",),
    "resume": ("resume login bug", "resume 3f2a -- --model opus"),
    "bind": ("bind shop ~/src/shop",),
    "tools": ("tools scope skills/deploy os:linux",),
    "settings": ("settings scope model --here",),
    "mcp": ("mcp scope postgres desktop laptop",),
    "resolve": ("resolve CLAUDE.md --mine",),
    "ignore": ("ignore --project ~/src/client", "ignore --list"),
    "forget": ("forget 3f2a --keep-local",),
    "prune": ("prune --older-than 180 --dry-run",),
    "config": ("config push-interval 60",),
    "chat": ("chat new --shared", 'chat send cc-a3k7x --to bob --type request "Which port?"'),
    "completion": ("completion fish > ~/.config/fish/completions/ccsync.fish",),
}


def overview(description: Text) -> None:
    terminal.paragraph(description)
    for group in parser.GROUPS:
        _section(group, [(name, each.help) for name, each in parser.COMMANDS.items() if each.group is group])
    _section(Text("Examples"), list(_FIRST_STEPS))
    terminal.say()
    terminal.paragraph(Text("`ccsync COMMAND --help` explains a command. `ccsync --version` names this release."))


def page(name: str, command: Command, usage: str) -> None:
    for line in usage.splitlines():
        terminal.say(line)
    terminal.say()
    terminal.paragraph(command.help)
    _section(Text("Commands"), [(word, each.help) for word, each in (command.subcommands or {}).items()])
    _section(Text("Arguments"), [(_label(argument), argument.help) for argument in command.arguments])
    _section(Text("Examples"), [(f"ccsync {example}", "") for example in EXAMPLES.get(name, ())])


def _label(argument: Argument) -> str:
    value = "|".join(argument.details.get("choices", ())) or argument.details.get("metavar", "")
    return f"{argument.name} {value}".rstrip() if argument.name.startswith("-") else str(value or argument.name)


def _section(heading: Text, rows: list[tuple[str, str]]) -> None:
    if rows:
        terminal.say()
        terminal.say(heading, style=terminal.BOLD)
        terminal.definitions(rows)
