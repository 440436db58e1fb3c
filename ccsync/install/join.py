"""Setting a machine up: making a vault, joining one, or moving to another."""

from __future__ import annotations

import contextlib
import itertools
import os
import socket
import sys
from collections.abc import Callable, Iterator, Sequence

from ccsync.install import ephemeral
from ccsync.kinds.context import Context
from ccsync.kinds.plan import Selection
from ccsync.kinds.sessions import ignore_list
from ccsync.kinds.setup import given_scopes
from ccsync.kinds.values.folder import walk
from ccsync.local import machine as this_machine
from ccsync.local.attended_git import git_for
from ccsync.local.audience import Audience
from ccsync.local.config import Config, local_vault
from ccsync.local.machine import Machine
from ccsync.privacy import private_list
from ccsync.privacy.policy import Outbox
from ccsync.privacy.private_list import PrivateList
from ccsync.projects import machines
from ccsync.rules import names, paths, remotes
from ccsync.support import files, system
from ccsync.support.errors import Failure, WrongUsage
from ccsync.support.files import Json
from ccsync.support.notices import PROBLEM
from ccsync.support.text import Text, listed
from ccsync.support.typed import NamedTuple
from ccsync.sync import downloads
from ccsync.sync.purge import require_whole, rewritten
from ccsync.sync.request import Request
from ccsync.sync.workspace import Workspace
from ccsync.vault import identity
from ccsync.vault.encrypted import keys
from ccsync.vault.git import exposure, remote
from ccsync.vault.git.cache import SEALED, create_bare, seed
from ccsync.vault.git.process import Git
from ccsync.vault.opening import open_store
from ccsync.vault.publishing import publish
from ccsync.vault.store import CacheDamaged, Snapshot, Store

Confirm = Callable[[Text, Text], None]
"""Shows a statement, asks a question, and raises unless the answer is yes."""


class Wishes(NamedTuple):
    url: str | None
    machine_id: str | None
    note: str | None
    encrypt: bool = False
    key_file: str | None = None
    ignore: Sequence[str] = ()
    only: Sequence[str] = ()
    unattended: bool = False
    """Every question gets a yes, so none can settle whose a default id is."""
    allow_public: bool = False
    projects: Sequence[str] = ()
    ephemeral: bool = False


def join(wishes: Wishes, audience: Audience, confirm: Confirm) -> Machine:
    """The caller holds the lock. An earlier set-up stays as it was unless this one succeeds."""
    state_dir = system.state_dir()
    old = Config.load(state_dir)
    if old:
        this_machine.check_profile(old)
        with contextlib.suppress(Failure), Workspace(Machine(old), audience).store():
            pass  # That takes over the local scopes, before any fetch can lose them.
    machine_id, chosen = _id_and_manner(wishes, old)
    cache = os.path.join(state_dir, "cache", "store.git")
    files.make_folder(os.path.dirname(cache))
    git = git_for(cache, audience)
    remote.check_git(git)
    url, clone = _address(wishes.url, old, git, state_dir)
    moving = old is not None and old["remote"] != url
    agreed = not moving and old is not None
    if url == local_vault(state_dir) and not os.path.exists(os.path.join(url, "HEAD")):
        if not agreed:
            confirm(_what_leaves(url, state_dir, wishes, encrypted=False), Text("Go on?"))
        agreed = True
        create_bare(url)
    key, key_is_new = _key(wishes, old, state_dir)
    if moving or not old or key != old.key_file:
        git = git_for(cache + ".new", audience)
        files.remove_tree(git.directory)
    try:
        if clone and git.directory != cache:
            seed(os.path.join(git.directory, SEALED) if key else git.directory, clone)
        if not os.path.exists(os.path.join(git.directory, "HEAD")):
            create_bare(git.directory)
        with _on_trial(key if key_is_new else None):
            branch = remote.branch_of(git, url)
            if not (agreed or key or wishes.allow_public):
                _refuse_public(git, url)
            with contextlib.closing(open_store(git, url, branch, machine_id, key)) as store:
                vault = _look(store, wants_all=not wishes.projects)
                vault_id = identity.vault_id(vault)
                if not agreed or (old and vault_id not in (None, old["vault"])):
                    confirm(_what_leaves(url, state_dir, wishes, encrypted=bool(key)), Text("Go on?"))
                if not old or (old["machine"], old["vault"]) != (machine_id, vault_id):
                    machine_id = _claim(machine_id, vault, wishes, confirm)
                twin = machines.find(vault, machine_id)
                chosen.update(_some_projects(wishes, vault, old))
                _restrict(wishes, vault, audience)
        if old and moving and vault_id is None:
            with contextlib.closing(open_store(git, url, branch, old["machine"], key)) as new:
                _copy_vault(Machine(old), new, url, audience)
            files.touch(Machine(old).unsent_chat)
        elif old and vault_id not in (None, old["vault"]):
            _leave_vault(Machine(old), audience)
        if git.directory != cache:
            files.remove_tree(cache)
            files.remove_tree(os.path.join(state_dir, "cache", "chat.git"))
            files.remove(os.path.join(state_dir, "cache", "sessions", "index.json"))
            files.move(git.directory, cache)
    finally:
        files.remove_tree(cache + ".new")
    config = old or Config(state_dir, _new_values())
    vault_id = vault_id or config.values.get("vault") or os.urandom(16).hex()
    config.values.update({"machine": machine_id, "remote": url, "branch": branch, "vault": vault_id})
    config.values.update(chosen)
    if key:
        config.values["key"] = os.path.basename(key)
    config.values["claude-dir-is-set"] = bool(os.environ.get("CLAUDE_CONFIG_DIR"))
    if wishes.note is not None or (twin and "note" not in config.values):
        config.set("note", wishes.note if wishes.note is not None else twin.note if twin else "")
    config.values["home-mark"] = machines.home_mark(system.home())
    config.save()
    if not old:
        files.touch(given_scopes.carried_mark(Machine(config)))
    if config.values.get("ephemeral"):
        ephemeral.settle(Machine(config))
    return Machine(config)


def _id_and_manner(wishes: Wishes, old: Config | None) -> tuple[str, Json]:
    machine_id, manner = _machine_id(wishes.machine_id, old), _manner(wishes, old)
    if manner.get("ephemeral"):
        machine_id = ephemeral.new_id(machine_id if wishes.machine_id else "ephemeral")
    return machine_id, manner


def _manner(wishes: Wishes, old: Config | None) -> Json:
    if old and wishes.ephemeral and not old.values.get("ephemeral"):
        raise WrongUsage(Text("{path} is that of a lasting machine. Leave out --ephemeral.", path=old.path))
    if old:
        return {}
    if ephemeral.is_anothers_folder(Machine.current_or_new(), ephemeral=wishes.ephemeral):
        return {"ephemeral": True, "guest": True, "tools": "off", "memory": "off"}
    return {"ephemeral": True} if wishes.ephemeral else {}


def _some_projects(wishes: Wishes, vault: Snapshot, old: Config | None) -> Json:
    if not wishes.projects:
        return {}
    had_some = old and old["projects"] != "all"
    return {"projects": project_list(wishes.projects, vault), **({} if had_some else {"global-setup": "off"})}


def project_list(wanted: Sequence[str], vault: Snapshot) -> str:
    """Each must be in the vault, or be the name of a folder in use here."""
    machine, keys = Machine.current_or_new(), sorted(set(map(names.key_from, wanted)))
    folders = (os.getcwd(), *machine.claude.known_directories(machine.os))
    known = [names.HOME_KEY, *(name.removesuffix(".json") for name in vault.list("projects"))]
    here = {names.key_from(part) for folder in folders for part in paths.parts(machine.os, folder)}
    for key in (key for key in keys if key not in (*known, *here)):
        raise WrongUsage(Text('There is no project "{key}". There are: {known}.', key=key, known=", ".join(known)))
    return ",".join(keys)


def _new_values() -> Json:
    """Where these differ from the defaults, those are what a machine that release 1.0.0 set up goes on with."""
    return {"claude-dir": this_machine.claude_dir(), "work": "on", "dotfiles": "leave"}


@contextlib.contextmanager
def rehearsal(wishes: Wishes, audience: Audience) -> Iterator[tuple[Workspace, Text]]:
    """The machine as `join` would leave it, in a state folder that is thrown away. With it, what would leave."""
    real = Machine.current_or_new()
    old, has_state = real.config if real.config.is_set_up else None, os.path.isdir(real.state_dir)
    try:
        with files.scratch(real.state("rehearsal")) as state_dir:
            git = git_for(os.path.join(state_dir, "cache", "store.git"), audience)
            create_bare(git.directory)
            url = _address(wishes.url, old, git, real.state_dir)[0]
            key, _ = _key(wishes, old, state_dir)
            statement = _what_leaves(url, real.state_dir, wishes, encrypted=bool(key))
            if url == local_vault(real.state_dir) and not os.path.exists(url):
                create_bare(url := local_vault(state_dir))
            if not (key or wishes.allow_public):
                _refuse_public(git, url)
            branch = remote.branch_of(git, url)
            machine_id, chosen = _id_and_manner(wishes, old)
            with contextlib.closing(open_store(git, url, branch, machine_id, key)) as store:
                vault = _look(store, wants_all=not wishes.projects)
                vault_id = identity.vault_id(vault) or ""
                chosen.update(_some_projects(wishes, vault, old))
            values = {
                **(old.values if old else _new_values()),
                "rehearsal": True,
                "machine": machine_id,
                "remote": url,
                "branch": branch,
            }
            values["claude-dir-is-set"] = bool(os.environ.get("CLAUDE_CONFIG_DIR"))
            values.update(
                {"vault": vault_id, **({"key": key} if key else {}), **({"note": wishes.note} if wishes.note else {})}
            )
            values.update(chosen)
            _copy_state(real, state_dir, same_vault=bool(old and old["vault"] == vault_id))
            here = Workspace(Machine(Config(state_dir, values)), audience)
            with here.as_last_seen() as context:
                _apply_restrictions(wishes, context)
            yield here, statement
    finally:
        files.remove_if_empty(real.state("rehearsal") if has_state else real.state_dir)


def _copy_state(real: Machine, state_dir: str, *, same_vault: bool) -> None:
    """The list of what is private is a copy too, so that the rehearsal can add to it."""
    learned = (
        "projects.json",
        "scopes.json",
        "cache/machine.json",
        "cache/entries",
        "cache/memory",
        "cache/sessions",
        "work",
    )
    wanted = {name: real.state(*name.split("/")) for name in ("secrets.env", *(learned if same_vault else ()))}
    for name, source in {**wanted, private_list.NAME: PrivateList(real.claude.root).path}.items():
        for inner, path in walk(source, name + "/", lambda _: False) if os.path.isdir(source) else [(name, source)]:
            if os.path.isfile(path):
                files.write(os.path.join(state_dir, *inner.split("/")), files.blocks(path), durable=False)


def _refuse_public(git: Git, url: str) -> None:
    if address := exposure.public_address(git, url):
        text = Text(
            "{warning} Or run `ccsync init URL` with --encrypt, or with --allow-public if you mean it.",
            warning=exposure.warning(address),
        )
        raise Failure(text)


def _key(wishes: Wishes, old: Config | None, state_dir: str) -> tuple[str | None, bool]:
    """The key file to use, and whether it was made just now. A machine that encrypts never stops."""
    if wishes.key_file is not None:
        return keys.keep(state_dir, keys.read(os.path.expanduser(wishes.key_file)))
    if wishes.ephemeral and not wishes.encrypt and (text := os.environ.get(ephemeral.KEY)):
        return keys.keep(state_dir, keys.parse(os.fsencode(text), ephemeral.KEY))
    if old and old.key_file:
        return old.key_file, False
    return keys.own(state_dir) if wishes.encrypt else (None, False)


@contextlib.contextmanager
def _on_trial(new_key: str | None) -> Iterator[None]:
    """A key that was turned down must not lie about as if it were the one to back up."""
    try:
        if new_key:
            keys.check(new_key)
        yield
    except BaseException:
        if new_key:
            files.remove(new_key)
        raise


def _look(store: Store, *, wants_all: bool) -> Snapshot:
    def read() -> Snapshot:
        vault = Snapshot(store, downloads.first_look(store, wants_all=wants_all))
        identity.vault_id(vault)
        machines.known(vault)
        return vault

    try:
        return read()
    except CacheDamaged:
        store.reset()
        return read()


def _claim(machine_id: str, vault: Snapshot, wishes: Wishes, confirm: Confirm) -> str:
    """The id that this machine joins under. Two computers can have the same default one."""
    twin = machines.find(vault, machine_id)
    if twin and wishes.unattended and wishes.machine_id is None:
        options = itertools.chain([machine_id], (f"{machine_id[:60]}-{number}" for number in itertools.count(2)))
        return next(each for each in options if not machines.find(vault, each) or machines.is_this_one(vault, each))
    if twin:
        statement = Text(
            "The vault already knows a machine {id} ({os}, {home}). If that is another computer, choose another --id.",
            **twin._asdict(),
        )
        confirm(statement, Text("Is this the same machine, taking its id back?"))
    return machine_id


def _restrict(wishes: Wishes, vault: Snapshot, audience: Audience) -> None:
    """Before the machine is set up, so that no hook can ever sync without the restrictions."""
    machine = Machine.current_or_new()
    with Workspace(machine, audience).as_last_seen() as earlier:
        _apply_restrictions(wishes, Context(machine, vault) if vault.commit else earlier)


def _apply_restrictions(wishes: Wishes, context: Context) -> None:
    for project in (*wishes.only, *wishes.ignore):
        ignore_list.find_project(context, project)
    if wishes.only:
        ignore_list.choose_only(context, wishes.only, None)
    for project in wishes.ignore:
        ignore_list.ignore_project(context, project, None)


def _machine_id(wanted: str | None, old: Config | None) -> str:
    if wanted is None or (old and old.values.get("ephemeral")):
        return str(old["machine"]) if old else names.default_machine_id(socket.gethostname(), system.OS)
    if not names.is_machine_id(wanted.lower()) or wanted.lower() == "global":
        raise WrongUsage(
            Text('"{id}" cannot be a machine id. Use up to 64 Latin letters, digits, dots and dashes.', id=wanted)
        )
    return wanted.lower()


def _address(wanted: str | None, old: Config | None, git: Git, state_dir: str) -> tuple[str, str | None]:
    """The vault's address, and a clone of it if one is at hand."""
    url = None if wanted is None else remote.absolute(wanted)
    program_clone = os.path.dirname(os.path.dirname(os.path.abspath(sys.argv[0])))
    for clone in [program_clone] if old or url else [program_clone, os.getcwd()]:
        origin = remote.origin_of_clone(git, clone)
        if origin and url in (None, origin):
            return remote.absolute(origin), clone
    return url or (str(old["remote"]) if old else local_vault(state_dir)), None


def _what_leaves(url: str, state_dir: str, wishes: Wishes, *, encrypted: bool) -> Text:
    if url == local_vault(state_dir):
        return Text(
            "The vault is the local folder {url}, so nothing leaves this machine. "
            "To sync with others later, run `ccsync init URL` with an empty private repository.",
            url=url,
        )
    if wishes.projects:
        return Text(
            "The conversations, memory and unfinished work of {names} go to {url}, and nothing of other projects. "
            "Whoever can open that vault can read all that.",
            names=listed(wishes.projects),
            url=remotes.without_password(url),
        )
    if encrypted:
        return Text(
            "Every Claude Code conversation on this machine goes to {url}, encrypted, "
            "and so do your memory, settings, skills and MCP servers. "
            "The host sees when you sync and how much. Whoever has the key and the repository can read it all.",
            url=remotes.without_password(url),
        )
    return Text(
        "Every Claude Code conversation on this machine goes to {url}, with its tool output, checkpoints of edited "
        "files, tasks, plans and folder names. "
        "So do your memory, settings, skills and MCP servers, without their secrets. "
        "The repository must be private: whoever can read it can read all that.",
        url=remotes.without_password(url),
    )


def _copy_vault(machine: Machine, new: Store, url: str, audience: Audience) -> None:
    """The old vault may hold sessions that no machine has any more, so all of it goes to the new address."""
    never_left = machine.config.has_local_vault
    require_whole(machine)

    def build(_: Snapshot) -> Outbox:
        outbox = rewritten(context, new, audience.progress, never_left=never_left).outbox
        if never_left and (problems := [each for each in context.plan.notices if each.level == PROBLEM]):
            raise Failure(problems[0].sentence())
        outbox.copy_from(context.vault)
        return outbox

    def give_up() -> Snapshot:
        text = Text(
            "Something else is writing to {url}, so the vault stays where it was. Run `ccsync init` again.",
            url=remotes.without_password(url),
        )
        raise Failure(text)

    with Workspace(machine, audience).preview() as preview:
        context = preview.context
        publish(Snapshot(new, None), build, give_up, f"Move the vault, from {machine.id}", machine.pause)


def _leave_vault(machine: Machine, audience: Audience) -> None:
    """Project keys mean other things in another vault, so they are found afresh."""
    if machine.config.has_local_vault:
        Workspace(machine, audience).sync(Request(send=False, selection=Selection(restore=True)))
    with Workspace(machine, audience).as_last_seen() as context:
        given_scopes.leave_vault(context)
        context.policy.follow_folders(context.projects.bindings.checkouts)
    for bases in ("sessions", "entries", "memory"):
        files.remove_tree(machine.state("cache", bases))
    files.remove(machine.state("cache", "machine.json"))
    files.remove(machine.state("projects.json"))
