"""`init`, `uninstall`, `autosync` and `config`."""

from __future__ import annotations

from argparse import Namespace
from functools import partial

from ccsync.commands import classic, listings, reporting, terminal
from ccsync.install import client, join, program, scheduler, update
from ccsync.kinds.plan import EVERYTHING
from ccsync.local.config import OPTIONS, Config
from ccsync.local.machine import Machine
from ccsync.rules import remotes
from ccsync.support import system
from ccsync.support.errors import Contradiction, ItemFailure, explain
from ccsync.support.text import Text
from ccsync.sync import overview
from ccsync.sync.request import Request
from ccsync.sync.workspace import Workspace, locked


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
        )
        here = _join(wishes, yes=options.yes)
        trouble = _install(here.machine, hooks=not options.no_hooks)
        return _first_sync(here) or trouble


def _join(wishes: join.Wishes, *, yes: bool) -> Workspace:
    audience, before = terminal.audience(), Config.load(system.state_dir())
    machine = classic.join_in_its_place(wishes._replace(unattended=yes), audience, partial(terminal.confirm, yes=yes))
    terminal.say(Text("This machine is {id}.", id=machine.id))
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


def _first_sync(here: Workspace) -> int:
    whereabouts = reporting.whereabouts()
    status = reporting.show(here.sync(Request(directories=whereabouts)))
    with here.preview(EVERYTHING, whereabouts, fetch=False) as preview:
        listings.show_unbound([row for row in overview.project_list(preview) if not row["bound"]])
    return status


def _install(machine: Machine, *, hooks: bool) -> int:
    update.install_unless_older(machine)
    try:
        if folder := program.put_on_path(machine.state_dir):
            terminal.say(Text("The command `ccsync` is in {folder}. Add that folder to your PATH.", folder=folder))
        for path in client.add_commands(machine):
            terminal.complain(Text("{path} is your own file, so that slash command was not installed.", path=path))
        if hooks:
            client.add_hooks(machine)
            terminal.say(Text("Claude Code's hooks are installed: from now on it syncs by itself."))
        else:
            client.remove_hooks(machine)
    except (ItemFailure, OSError) as error:
        terminal.complain(Text("Hooks are not set up: {reason} Then run `ccsync init` again.", reason=explain(error)))
        return reporting.PARTLY_DONE
    return 0


def uninstall(options: Namespace) -> int:
    machine = Machine.current()
    statement = Text(
        "This removes ccsync's hooks, slash commands and autosync. Sessions and the vault stay as they are."
    )
    terminal.confirm(statement, Text("Go on?"), yes=options.yes)
    client.remove_hooks(machine)
    client.remove_commands(machine)
    scheduler.turn_off(machine)
    program.take_off_path(machine.state_dir)
    terminal.say(Text("Done. ccsync's own data is still in {path}.", path=machine.state_dir))
    return 0


def autosync(options: Namespace) -> int:
    machine = Machine.current()
    if options.switch == "on":
        update.install_unless_older(machine)
        scheduler.turn_on(machine)
    elif options.switch == "off":
        scheduler.turn_off(machine)
    if scheduler.is_on(machine):
        terminal.say(Text("Autosync is on: every {count} min.", count=machine.config["autosync-minutes"]))
    else:
        terminal.say(Text("Autosync is off."))
    return 0


def config(options: Namespace) -> int:
    machine = Machine.current()
    settings = machine.config
    if options.value is not None and options.key == "remote":
        if options.json:
            raise Contradiction("--json", "remote URL")
        with locked(machine.state_dir, terminal.audience()):
            return _first_sync(_join(join.Wishes(options.value, None, None), yes=True))
    if options.value is not None:
        settings.set(options.key, options.value)
        settings.save()
        if options.key == "autosync-minutes" and scheduler.is_on(machine):
            scheduler.turn_on(machine)
    shown = {**settings.shown(), "remote": remotes.without_password(settings["remote"])}
    if options.key is not None and options.key not in shown:
        raise settings.unknown(options.key)
    if options.json:
        terminal.show_json({options.key: shown[options.key]} if options.key else shown)
    elif options.key:
        terminal.say(str(shown[options.key]))
    else:
        rows = [[key, str(value), OPTIONS[key].meaning if key in OPTIONS else ""] for key, value in shown.items()]
        terminal.table([Text("KEY"), Text("VALUE"), Text("MEANING")], rows)
    return 0
