"""The commands and their options."""

from __future__ import annotations

import argparse
import os
import sys
from typing import Any, NamedTuple

from ccsync import __version__
from ccsync.support.errors import WrongUsage
from ccsync.support.text import Text

_MAY_BE_EMPTY = ("note", "reason", "value", "text")
_CHOOSE_AN_ITEM = ("--session", "--project", "--undo", "--forget", "--to")
GROUPS = _SESSIONS, _SYNCING, _TOOLS, _PRIVACY, _MACHINE = (
    Text("Conversations and projects"),
    Text("Syncing"),
    Text("Skills, settings, servers and memory"),
    Text("Privacy and space"),
    Text("Setting up and looking after this machine"),
)


class Argument(NamedTuple):
    name: str
    help: Text
    details: dict[str, Any]


class Command(NamedTuple):
    handler: str
    """`module.function` in this package. It is imported only when the command runs."""
    help: Text
    arguments: tuple[Argument, ...] = ()
    subcommands: dict[str, Command] | None = None
    group: Text | None = _MACHINE
    """Its heading in `--help`. None hides it, from completion too."""


def _flag(name: str, help: Text) -> Argument:
    return Argument(name, help, {"action": "store_true"})


def _value(name: str, metavar: str, help: Text, **details: object) -> Argument:
    return Argument(name, help, {"metavar": metavar, **details})


def amount(text: str) -> float:
    """argparse names this function in its error."""
    if not float(text) >= 0:
        raise ValueError
    return float(text)


_JSON = _flag("--json", Text("print JSON"))
_YES = _flag("--yes", Text("agree without being asked"))
_DRY_RUN = _flag("--dry-run", Text("show what would happen, and change nothing"))
_SESSION = (
    _value("--session", "ID", Text("the session (default: the one that this runs in)")),
    _value("id", "ID", Text("the same as --session"), nargs="?"),
)
_TRANSFER = (
    Argument(
        "kind",
        Text("what to carry"),
        {"nargs": "?", "default": "all", "choices": ["all", "session", "tools", "memory"]},
    ),
    _value("--session", "ID", Text("only this session")),
    _value("--project", "KEY", Text("only this project")),
    _DRY_RUN,
    _JSON,
)


def _scoped(help: Text, *actions: str) -> Command:
    arguments = (
        Argument("action", Text("leave it out to list"), {"nargs": "?", "choices": ["scope", *actions]}),
        _value("name", "NAME", Text("as the list names it"), nargs="?"),
        _value("scope", "SCOPE", Text("global, local, a machine or os:NAME; ! before one excludes it"), nargs="*"),
        _flag("--here", Text("this machine only")),
        _flag("--not-here", Text("not this machine")),
        Argument("--global", Text("every machine"), {"action": "store_true", "dest": "everywhere"}),
        _JSON,
    )
    return Command("scoping.scoped", help, arguments, group=_TOOLS)


_CHANNEL = _value("channel", "CHANNEL", Text("its id, such as cc-a3k7x"))
_AS = _value("--as", "NAME", Text("who you are (default: known from the session)"), dest="name")
_IN_CHANNEL = (_CHANNEL, _AS, _JSON)
_CHAT = {
    "new": Command(
        "chat.new",
        Text("make a channel"),
        (_AS, _flag("--shared", Text("reach other machines, through the vault")), _JSON),
    ),
    "join": Command("chat.join", Text("join a channel"), _IN_CHANNEL),
    "send": Command(
        "chat.send",
        Text("send a message"),
        (
            *_IN_CHANNEL,
            _value("--to", "NAME|all", Text("the recipient"), required=True),
            Argument(
                "--type",
                Text("a request or a task wants an answer"),
                {"required": True, "choices": ["request", "task", "response", "info", "status", "close"]},
            ),
            _value("--thread", "ID", Text("the thread that it answers or continues")),
            _value("text", "TEXT|-", Text("the message, or - to read it from standard input")),
        ),
    ),
    "read": Command("chat.read", Text("show the unread messages"), _IN_CHANNEL),
    "wait": Command(
        "chat.wait",
        Text("wait for mail"),
        (
            *_IN_CHANNEL,
            _value("--timeout", "SECONDS", Text("when to give up (default: 8 hours)"), type=amount, default=8 * 3600),
        ),
    ),
    "who": Command("chat.who", Text("list the participants"), _IN_CHANNEL),
    "log": Command("chat.log", Text("show all messages, and who has read them"), _IN_CHANNEL),
    "leave": Command("chat.leave", Text("leave a channel"), _IN_CHANNEL),
    "list": Command("chat.channels", Text("list the channels"), (_JSON,)),
    "remove": Command(
        "chat.remove",
        Text("remove a channel, or all the old ones"),
        (
            _CHANNEL._replace(details={**_CHANNEL.details, "nargs": "?"}),
            _value("--older-than", "DAYS", Text("all that have been idle so long"), type=amount),
            _YES,
        ),
    ),
}

COMMANDS = {
    "init": Command(
        "setup.init",
        Text("make or join a vault, and do the first sync"),
        (
            _value("url", "URL", Text("a private git repository, empty or already a vault"), nargs="?"),
            _value("--id", "NAME", Text("this machine's name (default: host-os)")),
            _value("--note", "TEXT", Text("a few words about this machine")),
            _YES,
            _value(
                "--ignore", "PATH", Text("keep this project out of the first sync and all later ones"), action="append"
            ),
            _value("--only", "KEY|PATH", Text("sync only the projects named so"), action="append"),
            _flag("--no-hooks", Text("sync only when asked to")),
            _flag("--encrypt", Text("encrypt a new vault, with a key made for it")),
            _value("--key", "FILE", Text("the key of an encrypted vault")),
        ),
    ),
    "push": Command("transfer.transfer", Text("send what is new here"), _TRANSFER, group=_SYNCING),
    "pull": Command("transfer.transfer", Text("receive what is new in the vault"), _TRANSFER, group=_SYNCING),
    "sync": Command("transfer.transfer", Text("push and pull"), _TRANSFER, group=_SYNCING),
    "status": Command(
        "listings.status", Text("show what would go out and come in, and what needs you"), (_JSON,), group=_SYNCING
    ),
    "sessions": Command(
        "listings.sessions",
        Text("list the sessions of all machines"),
        (_value("words", "WORDS", Text("words from the title, project, machine or id"), nargs="*"), _JSON),
        group=_SESSIONS,
    ),
    "resume": Command(
        "resume.resume",
        Text("pull, then continue a session in its folder; what follows -- goes to claude"),
        (_value("words", "ID|WORDS", Text("the session (default: choose among the recent ones)"), nargs="*"),),
        group=_SESSIONS,
    ),
    "restore": Command(
        "resume.restore",
        Text("bring back a session that only the vault still has"),
        (_value("id", "ID", Text("the session's id, or its start")),),
        group=_SESSIONS,
    ),
    "projects": Command(
        "listings.projects", Text("list the projects and where they are here"), (_JSON,), group=_SESSIONS
    ),
    "bind": Command(
        "transfer.bind",
        Text("say which folder a project is on this machine"),
        (
            _value("key", "KEY", Text("the project, as `ccsync projects` names it")),
            _value("path", "PATH", Text("its folder here (default: the current one)"), nargs="?", default="."),
        ),
        group=_SESSIONS,
    ),
    "tools": _scoped(Text("list skills and other files; add, remove or scope one"), "add", "remove"),
    "settings": _scoped(Text("list the keys of settings.json, or keep one to some machines")),
    "mcp": _scoped(Text("list the MCP servers, or keep one to some machines")),
    "memory": _scoped(Text("list the facts in memory, or say where one is true")),
    "diff": Command(
        "differences.diff",
        Text("show what this machine and the others have differently"),
        (_value("name", "NAME", Text("only names that start so"), nargs="?"), _JSON),
        group=_TOOLS,
    ),
    "resolve": Command(
        "differences.resolve",
        Text("settle a difference"),
        (
            _value("name", "PATH", Text("a file, folder or key, as `ccsync diff` names it")),
            _flag("--mine", Text("this machine's version goes everywhere")),
            _flag("--theirs", Text("the vault's version replaces this machine's")),
        ),
        group=_TOOLS,
    ),
    "undo": Command(
        "differences.undo",
        Text("take back the last pull's changes to this machine's set-up"),
        (_DRY_RUN,),
        group=_TOOLS,
    ),
    "machines": Command(
        "listings.machines",
        Text("list the machines that use the vault"),
        (_value("--forget", "ID", Text("retire a machine that will not return")), _JSON),
        group=_SESSIONS,
    ),
    "ignore": Command(
        "privacy.ignore",
        Text("keep a session or a project on this machine"),
        (
            *_SESSION,
            _flag("--project-wide", Text("the session's whole project, or the current folder's")),
            _value("--project", "KEY|PATH", Text("this project"), action="append"),
            _value("--only", "KEY|PATH", Text("sync only the projects named so"), action="append"),
            _flag("--all-projects", Text("end --only")),
            _value("--reason", "TEXT", Text("a note to yourself")),
            _flag("--list", Text("show what is ignored")),
            _value("--undo", "ID|KEY", Text("let it sync again")),
            _JSON,
        ),
        group=_PRIVACY,
    ),
    "forget": Command(
        "privacy.forget",
        Text("delete a session from the vault and from every machine"),
        (*_SESSION, _flag("--keep-local", Text("keep this machine's copy")), _YES),
        group=_PRIVACY,
    ),
    "purge": Command(
        "privacy.purge", Text("replace the vault's history with its present state"), (_YES,), group=_PRIVACY
    ),
    "prune": Command(
        "transfer.prune",
        Text("drop old sessions from the vault, and leave every machine's copy"),
        (
            _value("--older-than", "DAYS", Text("the age of their last turn"), type=amount, required=True),
            _DRY_RUN,
            _YES,
        ),
        group=_PRIVACY,
    ),
    "mask": Command(
        "privacy.mask",
        Text("list, add or remove your own patterns for secrets"),
        (
            Argument("action", Text("leave it out to list"), {"nargs": "?", "choices": ["add", "remove"]}),
            _value("pattern", "REGEX", Text("a regular expression"), nargs="?"),
            _JSON,
        ),
        group=_PRIVACY,
    ),
    "config": Command(
        "setup.config",
        Text("show or change this machine's settings"),
        (
            _value("key", "KEY", Text("a setting"), nargs="?"),
            _value("value", "VALUE", Text("its new value"), nargs="?"),
            _JSON,
        ),
    ),
    "chat": Command("", Text("message other sessions"), subcommands=_CHAT, group=_SESSIONS),
    "autosync": Command(
        "setup.autosync",
        Text("sync every few minutes, with the system's scheduler"),
        (Argument("switch", Text("leave it out to see which it is"), {"nargs": "?", "choices": ["on", "off"]}),),
        group=_SYNCING,
    ),
    "doctor": Command("doctor.doctor", Text("check this machine and the vault, and say how to fix them"), (_JSON,)),
    "update": Command("doctor.update", Text("install the vault's ccsync, if it is newer")),
    "refresh": Command("doctor.refresh", Text("what `update` has the new program run"), group=None),
    "completion": Command(
        "completion.completion",
        Text("print a script that completes commands in your shell"),
        (Argument("shell", Text("which"), {"choices": ["bash", "zsh", "fish", "powershell"]}),),
    ),
    "import": Command(
        "classic.import_vault",
        Text("move over from the classic template tool"),
        (_value("path", "PATH", Text("the clone of its vault")), _DRY_RUN, _YES),
    ),
    "uninstall": Command("setup.uninstall", Text("remove the hooks and slash commands, and keep all data"), (_YES,)),
    "hook": Command("", Text("what Claude Code's hooks run"), (_value("event", "EVENT", Text("the client's event")),)),
    "slash": Command(
        "slash.inline", Text("what the slash commands run"), (_value("name", "NAME", Text("which")),), group=None
    ),
}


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
            from ccsync.commands import terminal

            terminal.complain(Text("{name} is given twice, and the later value counts.", name=name))
        setattr(options, self.dest, value)


class _Each(_Once):
    pass


class _Parser(argparse.ArgumentParser):
    command: Command | None = None

    def print_help(self, file: object = None) -> None:
        from ccsync.commands import help_pages

        if self.command:
            help_pages.page(self.prog.removeprefix("ccsync "), self.command, self.format_usage())
        else:
            help_pages.overview(
                Text(
                    "Carries Claude Code's conversations between your machines, "
                    "through your own private git repository."
                )
            )


def build(only: str | None = None) -> argparse.ArgumentParser:
    """With `only`, the other commands are left out, which is quicker."""
    parser = _Parser(prog="ccsync", allow_abbrev=False, formatter_class=_Formatter)
    parser.add_argument("--version", action="version", version=f"ccsync {__version__}")
    shown = {name: command for name, command in COMMANDS.items() if command.group}
    _add(parser, {only: COMMANDS[only]} if only in COMMANDS else shown, "command")
    return parser


def _add(parser: _Parser, commands: dict[str, Command], destination: str) -> None:
    choices = parser.add_subparsers(dest=destination, metavar="COMMAND", required=True)
    for name, command in commands.items():
        sub = choices.add_parser(name, allow_abbrev=False, formatter_class=_Formatter)
        sub.command = command
        sub.register("action", None, _Once)
        sub.register("action", "append", _Each)
        sub.set_defaults(handler=command.handler)
        for argument in command.arguments:
            sub.add_argument(argument.name, **argument.details)
        if command.subcommands:
            _add(sub, command.subcommands, "subcommand")
