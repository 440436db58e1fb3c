"""`init` and `uninstall`."""

from __future__ import annotations

from argparse import Namespace
from functools import partial

from ccsync.commands import classic, reporting, terminal
from ccsync.commands.projects import project_rows, show_unbound
from ccsync.commands.table import VERBOSE, YES, command, flag, value
from ccsync.install import client, join, program, scheduler, update, versions
from ccsync.kinds.plan import EVERYTHING
from ccsync.local.config import Config
from ccsync.local.machine import Machine
from ccsync.rules import remotes
from ccsync.support import files, system
from ccsync.support.errors import Failure, ItemFailure, explain
from ccsync.support.text import Text
from ccsync.sync.request import Request
from ccsync.sync.workspace import Workspace, locked


@command(
    "init",
    Text("make or join a vault, and do the first sync"),
    value("url", "URL", Text("a private git repository, empty or already a vault"), nargs="?"),
    value("--id", "NAME", Text("this machine's name (default: host-os)")),
    value("--note", "TEXT", Text("a few words about this machine")),
    YES,
    value("--ignore", "PATH", Text("keep this project out of the first sync and all later ones"), action="append"),
    value("--only", "KEY|PATH", Text("sync only the projects named so"), action="append"),
    flag("--no-hooks", Text("sync only when asked to")),
    flag("--no-autosync", Text("do not use the system's scheduler")),
    flag("--allow-public", Text("use a repository that anyone can read")),
    flag("--encrypt", Text("encrypt a new vault, with a key made for it")),
    value("--key", "FILE", Text("the key of an encrypted vault")),
    VERBOSE,
    examples=["init git@github.com:you/vault.git --id laptop", "init git@github.com:you/vault.git --encrypt"],
)
def init(options: Namespace) -> int:
    with locked(system.state_dir(), terminal.audience()):
        wishes = join.Wishes(
            options.url,
            options.id,
            options.note,
            options.encrypt,
            options.key,
            options.ignore or (),
            options.only or (),
            allow_public=options.allow_public,
        )
        here = join_vault(wishes, yes=options.yes)
        trouble = _install(here.machine, hooks=not options.no_hooks)
        status = first_sync(here, verbose=options.verbose)
        reporting.repair_hooks(here.machine)
    if options.no_autosync:
        scheduler.decline(here.machine)
    elif not options.no_hooks and here.machine.config.values.get("autosync") != "off":
        _start_autosync(here.machine)
    return status or trouble


def _start_autosync(machine: Machine) -> None:
    """A machine with no scheduler is set up all the same."""
    try:
        scheduler.turn_on(machine)
    except (Failure, OSError) as error:
        terminal.say(Text("Autosync is off. {reason}", reason=explain(error)))
    else:
        show_autosync(machine)


def show_autosync(machine: Machine) -> None:
    minutes = machine.config["autosync-minutes"]
    terminal.say(Text("Autosync is on: every {count} min. To stop that: `ccsync autosync off`.", count=minutes))
    if trouble := scheduler.ssh_trouble(machine):
        terminal.complain(trouble)


def join_vault(wishes: join.Wishes, *, yes: bool) -> Workspace:
    audience, before = terminal.audience(), Config.load(system.state_dir())
    machine = classic.join_in_its_place(wishes._replace(unattended=yes), audience, partial(terminal.confirm, yes=yes))
    terminal.say(Text("This machine is {id}.", id=machine.id))
    if not before:
        text = Text("Unpushed commits and uncommitted changes travel too. To stop that: `ccsync config work off`.")
        terminal.say(text)
    if before and before["vault"] == machine.config["vault"] and before["remote"] != machine.config["remote"]:
        url = remotes.without_password(machine.config["remote"])
        terminal.say(Text("The vault is now at {url}. Each other machine needs `ccsync init {url}`.", url=url))
    if key := machine.config.key_file:
        advice = Text(
            "The vault is encrypted with the key in {path}. Back it up: without it nobody can read the vault. "
            "Copy it to each other machine, and there run `ccsync init URL --key FILE`.",
            path=key,
        )
        terminal.say(advice)
    return Workspace(machine, audience)


def first_sync(here: Workspace, *, verbose: bool = False) -> int:
    whereabouts = reporting.whereabouts()
    status = reporting.show(here.sync(Request(directories=whereabouts)), verbose=verbose)
    with here.preview(EVERYTHING, whereabouts, fetch=False) as preview:
        show_unbound([row for row in project_rows(preview) if not row["bound"]])
    return status


def _install(machine: Machine, *, hooks: bool) -> int:
    update.install_unless_older(machine)
    try:
        if folder := program.put_on_path(machine.state_dir):
            terminal.say(Text("The command `ccsync` is in {folder}. Add that folder to your PATH.", folder=folder))
        for path in client.add_commands(machine):
            terminal.complain(Text("{path} is your own file, so that slash command was not installed.", path=path))
        if hooks:
            client.add_hooks(machine, versions.oldest_client(machine, ask=True))
            terminal.say(Text("Claude Code's hooks are installed: from now on it syncs by itself."))
        else:
            client.remove_hooks(machine)
    except (ItemFailure, OSError) as error:
        terminal.complain(Text("Hooks are not set up: {reason} Then run `ccsync init` again.", reason=explain(error)))
        return reporting.PARTLY_DONE
    return 0


@command("uninstall", Text("remove the hooks and slash commands, and keep all data"), YES)
def uninstall(options: Namespace) -> int:
    machine = Machine.current()
    statement = Text(
        "This removes ccsync's hooks, slash commands and autosync. Sessions and the vault stay as they are."
    )
    terminal.confirm(statement, Text("Go on?"), yes=options.yes)
    client.remove_hooks(machine)
    client.remove_commands(machine)
    scheduler.turn_off(machine)
    for folder in ("requests", "working"):
        files.remove_tree(machine.state(folder))  # That ends the worker.
    program.take_off_path(machine.state_dir)
    terminal.say(Text("Done. ccsync's own data is still in {path}.", path=machine.state_dir))
    return 0
