"""Putting sessions and projects on the ignore list, and taking them off."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ccsync.claude import history
from ccsync.claude.folder import TRANSCRIPT
from ccsync.kinds.context import Context
from ccsync.kinds.memory.folders import ROOT as MEMORY
from ccsync.kinds.sessions import lookup, project_scope, relatives
from ccsync.kinds.sessions.inventory import local_copies
from ccsync.kinds.sessions.pair import KIND, Pair
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.kinds.sessions.summary import Summary
from ccsync.privacy.private_list import COPY_OF_FORGOTTEN, KEPT_AFTER_FORGETTING
from ccsync.projects import checkout
from ccsync.rules import names, paths
from ccsync.support import system
from ccsync.support.errors import ItemFailure, WrongUsage
from ccsync.support.files import Json
from ccsync.support.notices import Item
from ccsync.support.text import Text


class Target(NamedTuple):
    item: Item
    relatives: list[str]
    unsent: list[str]


def summaries_in_vault(context: Context) -> Iterator[tuple[str, Summary]]:
    for session in project_scope.listed(context):
        with contextlib.suppress(ItemFailure):
            yield session, StoredSession(context.vault, session).summary


def _family(context: Context, session: str) -> tuple[str, list[str]]:
    """The first uuid, and the other sessions that have it."""
    copies, summaries = local_copies(context.machine), dict(summaries_in_vault(context))
    first = (
        relatives.first_uuid(context.machine, copies.get(session, ())) or summaries.get(session, Summary({})).first_uuid
    )
    found = {*relatives.with_first_uuid(context.machine, copies, first)}
    found.update(name for name, summary in summaries.items() if first and summary.first_uuid == first)
    return first, sorted(found - {session})


def ignore_session(context: Context, wanted: str, reason: str | None) -> tuple[list[str], list[str]]:
    """Returns the session with its relatives, and those of them that the vault has."""
    session, privacy = lookup.named(context, wanted), context.privacy
    first, others = _family(context, session)
    with privacy.editing():
        before = privacy.sessions.get(session, {})
        privacy.sessions[session] = {**before, "reason": reason or before.get("reason", ""), "first_uuid": first}
    family = [session, *others]
    return family, [each for each in family if StoredSession(context.vault, each).exists]


def project_folder(context: Context, session: str | None, directory: str) -> str:
    """The folder of the project that a session is in, or else `directory`."""
    machine, projects = context.machine, context.projects
    if session:
        for copy in local_copies(machine).get(lookup.named(context, session), ()):
            directory = machine.claude.launch_directory(machine.os, copy) or directory
    directory = machine.resolve(directory)
    repository = checkout.around(machine, directory)
    bound = (folder for folder in paths.ancestors(machine.os, directory) if projects.bindings.owner(folder))
    inside_home = (folder for folder in bound if paths.relative(machine.os, folder, projects.home) is None)
    return repository.main_root if repository else next(inside_home, directory)


def find_project(context: Context, wanted: str) -> tuple[str, list[str]]:
    """The name to list it under, and its folders. A project that has not synced yet has no key."""
    projects, machine = context.projects, context.machine
    if wanted in (names.HOME_KEY, *projects.records, *projects.bindings.checkouts):
        key = projects.canonical(wanted)
        return key, [] if key == names.HOME_KEY else list(projects.checkouts(key))
    folder = machine.resolve(system.typed_path(wanted))
    if not machine.has_folder(folder) and (machine.has_file(folder) or names.is_pattern(wanted)):
        raise WrongUsage(Text('"{name}" is no folder. Name each folder itself, with no wildcard.', name=wanted))
    if not machine.has_folder(folder) and not os.path.isabs(wanted):
        folders = [each for each in _launch_folders(context) if names.key_from(os.path.basename(each)) == wanted]
        if not folders:
            raise WrongUsage(Text('"{name}" is neither a project\'s key nor a folder.', name=wanted))
        return wanted, folders
    if folder == projects.home:
        return names.HOME_KEY, []
    in_stand_ins = paths.parent(machine.os, folder) == paths.parent(machine.os, projects.stand_in("key"))
    return projects.bindings.owner(folder) or (os.path.basename(folder) if in_stand_ins else folder), [folder]


def _launch_folders(context: Context) -> set[str]:
    machine = context.machine
    one_per_slug = {copy.slug: copy for copies in local_copies(machine).values() for copy in copies}
    found = (machine.claude.launch_directory(machine.os, copy) for slug, copy in one_per_slug.items())
    return {project_folder(context, None, directory) for directory in found if directory}


def ignore_project(context: Context, wanted: str, reason: str | None) -> tuple[str, list[str], list[str]]:
    """Returns its name, and what the vault has of it and of all below it: sessions, and the keys that have memory."""
    projects, machine = context.projects, context.machine
    name, folders = find_project(context, wanted)
    repositories = ((folder, checkout.around(machine, folder)) for folder in folders)
    urls = [
        url
        for folder, found in repositories
        if found and found.main_root == folder
        for url in projects.remotes_of(found)
    ]
    with context.privacy.editing():
        before = context.privacy.projects.get(name, {})
        context.privacy.projects[name] = {
            **before,
            "reason": reason or before.get("reason", ""),
            "paths": list(dict.fromkeys([*before.get("paths", ()), *folders])),
            "remotes": list(dict.fromkeys([*before.get("remotes", ()), *urls])),
            "below": sorted({*before.get("below", ()), *projects.remotes_below(folders)}),
        }
    context.policy.follow_folders(projects.bindings.checkouts)

    def is_covered(key: str, folder: str = "") -> bool:
        places = (paths.join(machine.os, root, folder) for root in projects.checkouts(key))
        inside = (paths.relative(machine.os, root, place) is not None for place in places for root in folders)
        return projects.canonical(key) == name or any(inside)

    sessions = [
        session
        for session, summary in summaries_in_vault(context)
        if is_covered(summary.project, summary.folder)
        or any(map(is_covered, StoredSession(context.vault, session).passed))
    ]
    return name, sessions, list(filter(is_covered, context.vault.list(MEMORY)))


def choose_only(context: Context, wanted: Sequence[str], reason: str | None) -> list[str]:
    """Adds to the projects that alone may sync. With none, all sync again."""
    privacy = context.privacy
    chosen: dict[str, Json] = {
        name: {"paths": folders, "reason": reason or ""}
        for name, folders in (find_project(context, each) for each in wanted)
    }
    with privacy.editing():
        privacy.only = {**(privacy.only or {}), **chosen} if chosen else None
    return list(privacy.only or ())


def release(context: Context, wanted: str) -> str:
    privacy, folder = context.privacy, context.machine.resolve(system.typed_path(wanted))
    with privacy.editing():
        named = [
            name
            for name, entry in privacy.projects.items()
            if wanted in (name, names.key_from(os.path.basename(name))) or folder in entry.get("paths", ())
        ]
        found = named or [session for session in privacy.sessions if session.startswith(wanted)]
        if len(found) != 1:
            raise WrongUsage(Text('"{name}" does not name one ignored item. See `ccsync ignore --list`.', name=wanted))
        if not named and privacy.sessions[found[0]].get("kept"):
            raise WrongUsage(Text("It was forgotten, and never syncs again. To go on with it, use /branch in it."))
        del (privacy.projects if named else privacy.sessions)[found[0]]
    return found[0]


def forgetting_target(context: Context, wanted: str) -> Target:
    """An open session that has diverged is the side that the user sees, not the one that has its id in the vault."""
    session, title = lookup.named(context, wanted), ""
    copies = local_copies(context.machine).get(session)
    is_here = copies or session in context.open_sessions or session in context.backups.set_aside()
    is_here = is_here or history.mentions(context.machine.claude.root, session)
    if not is_here and not StoredSession(context.vault, session).exists:
        raise lookup.NoSuchSession(wanted)
    others = _family(context, session)[1]
    with contextlib.suppress(ItemFailure, OSError):
        title = StoredSession(context.vault, session).summary.title
        if copies and context.bases.of(session).filed_as != session:
            own = Pair(context, session, copies[0].slug, {TRANSCRIPT: copies[0].stamp}).stored.id
            session, others = own, sorted({session, *others} - {own})
    return Target(
        Item(KIND, session, title), others, [each for each in others if not StoredSession(context.vault, each).exists]
    )


def forget(context: Context, *targets: Target, keep_local: bool) -> None:
    privacy, set_aside = context.privacy, context.backups.set_aside()
    with privacy.editing():
        for target in targets:
            privacy.forgotten[target.item.id] = {}
            for session in target.unsent:
                privacy.sessions.setdefault(session, COPY_OF_FORGOTTEN)
            if keep_local:
                privacy.sessions[target.item.id] = KEPT_AFTER_FORGETTING
            else:
                privacy.sessions.get(target.item.id, {}).pop("kept", None)
    for target in () if keep_local else targets:
        for saved in set_aside.get(target.item.id, ()):
            saved.discard()
