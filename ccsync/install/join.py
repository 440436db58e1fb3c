"""Setting a machine up: making a vault, joining one, or moving to another."""

from __future__ import annotations

import contextlib
import itertools
import os
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ccsync.kinds.context import Context
from ccsync.kinds.plan import Selection
from ccsync.kinds.sessions import ignore_list
from ccsync.kinds.setup import given_scopes
from ccsync.local import machine as this_machine
from ccsync.local.attended_git import git_for
from ccsync.local.audience import Audience
from ccsync.local.config import Config, local_vault
from ccsync.local.machine import Machine
from ccsync.privacy.policy import Outbox
from ccsync.projects import machines
from ccsync.rules import names, remotes
from ccsync.support import files, system
from ccsync.support.errors import Failure, WrongUsage
from ccsync.support.notices import PROBLEM
from ccsync.support.text import Text
from ccsync.sync.purge import rewritten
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


def join(wishes: Wishes, audience: Audience, confirm: Confirm) -> Machine:
    """The caller holds the lock. An earlier set-up stays as it was unless this one succeeds."""
    state_dir = system.state_dir()
    old = Config.load(state_dir)
    if old:
        this_machine.check_profile(old)
        with contextlib.suppress(Failure), Workspace(Machine(old), audience).store():
            pass  # That takes over the local scopes, before any fetch can lose them.
    machine_id = _machine_id(wishes.machine_id, old)
    cache = os.path.join(state_dir, "cache", "store.git")
    files.make_folder(os.path.dirname(cache))
    git = git_for(cache, audience)
    remote.check_git(git)
    url, clone = _address(wishes.url, old, git, state_dir)
    moving = old is not None and old["remote"] != url
    agreed = not moving and old is not None
    if url == local_vault(state_dir) and not os.path.exists(os.path.join(url, "HEAD")):
        if not agreed:
            confirm(_what_leaves(url, state_dir, encrypted=False), Text("Go on?"))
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
                vault = _look(store)
                vault_id = identity.vault_id(vault)
                if not agreed or (old and vault_id not in (None, old["vault"])):
                    confirm(_what_leaves(url, state_dir, encrypted=bool(key)), Text("Go on?"))
                if not old or (old["machine"], old["vault"]) != (machine_id, vault_id):
                    machine_id = _claim(machine_id, vault, wishes, confirm)
                twin = machines.find(vault, machine_id)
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
    config = old or Config(state_dir, {"claude-dir": this_machine.claude_dir(), "work": "on"})
    vault_id = vault_id or config.values.get("vault") or os.urandom(16).hex()
    config.values.update({"machine": machine_id, "remote": url, "branch": branch, "vault": vault_id})
    if key:
        config.values["key"] = os.path.basename(key)
    config.values["claude-dir-is-set"] = bool(os.environ.get("CLAUDE_CONFIG_DIR"))
    if wishes.note is not None or (twin and "note" not in config.values):
        config.set("note", wishes.note if wishes.note is not None else twin.note if twin else "")
    config.values["home-mark"] = machines.home_mark(system.home())
    config.save()
    if not old:
        files.touch(given_scopes.carried_mark(Machine(config)))
    return Machine(config)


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


def _look(store: Store) -> Snapshot:
    def read() -> Snapshot:
        vault = Snapshot(store, store.fetch())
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
        context = Context(machine, vault) if vault.commit else earlier
        for project in (*wishes.only, *wishes.ignore):
            ignore_list.find_project(context, project)
        if wishes.only:
            ignore_list.choose_only(context, wishes.only, None)
        for project in wishes.ignore:
            ignore_list.ignore_project(context, project, None)


def _machine_id(wanted: str | None, old: Config | None) -> str:
    if wanted is None:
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


def _what_leaves(url: str, state_dir: str, *, encrypted: bool) -> Text:
    if url == local_vault(state_dir):
        return Text(
            "The vault is the local folder {url}, so nothing leaves this machine. "
            "To sync with others later, run `ccsync init URL` with an empty private repository.",
            url=url,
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
