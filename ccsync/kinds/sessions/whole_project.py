"""The sessions that `forget --project` deletes."""

from __future__ import annotations

import os
from collections.abc import Mapping

from ccsync.kinds.context import Context
from ccsync.kinds.sessions import relatives
from ccsync.kinds.sessions.ignore_list import Target, project_folder, summaries_in_vault
from ccsync.kinds.sessions.inventory import local_copies
from ccsync.kinds.sessions.pair import KIND
from ccsync.rules import names, paths
from ccsync.support.errors import WrongUsage
from ccsync.support.notices import Item
from ccsync.support.text import Text, listed


def targets(context: Context, wanted: str) -> list[Target]:
    """Also those that are only here, since they are ignored, pruned or not sent yet."""
    machine, projects, copies = context.machine, context.projects, local_copies(context.machine)
    key = projects.canonical(wanted if names.is_key(wanted) else names.key_from(wanted))
    summaries = dict(summaries_in_vault(context))
    only_here = {
        session: directory
        for session in copies.keys() - summaries.keys()
        if (directory := machine.claude.launch_directory(machine.os, copies[session][0]))
    }
    chosen = {session for session, summary in summaries.items() if projects.canonical(summary.project) == key}
    if key in (names.HOME_KEY, *projects.keys()):
        chosen |= {session for session, directory in only_here.items() if _is_in(context, key, directory)}
    else:
        chosen |= _in_folder_called(context, key, only_here)
    firsts = {session: summary.first_uuid for session, summary in summaries.items()}
    firsts.update({session: relatives.first_uuid(machine, each) for session, each in copies.items()})
    families = {firsts[session] for session in chosen} - {""}
    others = sorted(session for session in firsts.keys() - chosen if firsts[session] in families)
    unsent = [each for each in others if each not in summaries]
    return [Target(Item(KIND, session), others, unsent) for session in sorted(chosen)]


def _is_in(context: Context, key: str, directory: str) -> bool:
    """An ignored folder inside it is a project of its own."""
    projects = context.projects
    if not (place := projects.known_place_of(directory)):
        return key == names.HOME_KEY and directory == projects.home
    ignored = (path for entry in context.privacy.projects.values() for path in entry.get("paths", ()))
    inner = (path for path in ignored if paths.relative(projects.os, place.root, path))
    return place.key == key and all(paths.relative(projects.os, path, directory) is None for path in inner)


def _in_folder_called(context: Context, key: str, directories: Mapping[str, str]) -> set[str]:
    """A project that never synced has no key, and goes by its folder's name."""
    roots = {session: project_folder(context, None, directory) for session, directory in directories.items()}
    roots = {session: root for session, root in roots.items() if names.key_from(os.path.basename(root)) == key}
    if len(folders := sorted(set(roots.values()))) > 1:
        text = Text("Several folders have that name: {names}. Forget their sessions one by one.", names=listed(folders))
        raise WrongUsage(text)
    return set(roots)
