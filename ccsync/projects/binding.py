"""Tying a checkout to a project: by matching git remotes, or because the user says so."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator

from ccsync.projects import checkout, machines
from ccsync.projects.checkout import Checkout
from ccsync.projects.projects import Projects
from ccsync.rules import names, paths, remotes
from ccsync.rules.names import HOME_KEY
from ccsync.support import files, system
from ccsync.support.errors import WrongUsage
from ccsync.support.notices import NEWS, Item, Notices
from ccsync.support.shapes import strings
from ccsync.support.text import Text


def bind_by_remotes(projects: Projects, directories: Iterable[str]) -> None:
    """`directories` are places worth a look, besides those that the client and the other machines know."""
    projects.recall()
    _follow_links(projects)
    for key, roots in list(projects.bindings.checkouts.items()):
        if projects.allows(key) and (found := checkout.repository_at(projects.machine, roots[0])):
            # A record that a rollback took must not return without its remotes, or a clone would get a second key.
            projects.ensure_record(key, [])
            _learn_remotes(projects, key, found)
    bound = projects.bindings.checkouts
    unbound = [key for key in projects.keys() if not any(map(projects.machine.has_folder, bound.get(key, ())))]
    wanted = [key for key in unbound if projects.remotes(key)]
    if not wanted:
        return
    for directory in dict.fromkeys([*directories, *_likely_folders(projects, wanted)]):
        if not projects.machine.has_folder(directory):
            continue
        found = checkout.around(projects.machine, projects.machine.resolve(directory))
        match = projects.by_remotes(projects.remotes_of(found)) if found else None
        if (
            found
            and match in wanted
            and projects.allows(match, found.main_root)
            and not projects.bindings.owner(found.main_root)
        ):
            projects.bindings.add(match, found.main_root, primary=True)
            wanted.remove(match)


def _follow_links(projects: Projects) -> None:
    """The client goes by a folder's real name, also where a link was left at its old one."""
    for key, (root, *_) in list(projects.bindings.checkouts.items()):
        if not paths.same(projects.os, root, projects.machine.resolve(root)):
            with contextlib.suppress(WrongUsage):
                bind(projects, key, root)


def moved(projects: Projects, candidates: Iterable[str]) -> dict[str, str]:
    """The projects whose folder is gone and is one of the candidates, each with that."""
    machine, bindings, found = projects.machine, projects.bindings, {}
    gone = {
        identity: key
        for key, (root, *_) in bindings.checkouts.items()
        if (identity := bindings.folders.get(root)) and not machine.has_folder(root)
    }
    numbers = {identity.partition(" ")[0] for identity in gone}
    for folder in candidates if gone else ():
        with contextlib.suppress(OSError, ValueError):
            place = machine.on_disk(folder)
            if str(os.stat(place).st_ino) in numbers and (key := gone.get(system.folder_identity(place))):
                found[key] = machine.resolve(folder)
    return found


def far_and_wide(projects: Projects) -> Iterator[str]:
    """Where a moved folder may be: known to the client, or up to two levels below the home or its old parent."""
    machine, roots = projects.machine, [roots[0] for roots in projects.bindings.checkouts.values()]
    yield from (*roots, *machine.claude.known_directories(projects.os))
    parents = (paths.parent(projects.os, root) for root in roots if not machine.has_folder(root))
    level = {projects.home, *filter(None, parents)}
    for _ in range(2):
        above, level = level, set()
        for folder in above:
            with contextlib.suppress(OSError):
                inside = (each for each in files.entries(machine.on_disk(folder)) if each.is_dir(follow_symlinks=False))
                level.update(paths.join(projects.os, folder, each.name) for each in inside if each.name[0] != ".")
        yield from level


def offer(key: str, path: str) -> Text:
    import shlex

    return Text(
        "The folder of {key} is now {path}. To have its sessions and memory there, run `ccsync bind {key} {quoted}`.",
        key=key,
        path=path,
        quoted=shlex.quote(path),
    )


def offer_for_moved(projects: Projects, directories: Iterable[str], plan: Notices) -> None:
    near = [each for directory in directories for each in paths.ancestors(projects.os, directory)]
    for key, path in moved(projects, [*near, *(roots[0] for roots in projects.bindings.checkouts.values())]).items():
        if projects.allows(key) and projects.bindings.offered.get(key) != path:
            plan.tell(NEWS, Item("project", ""), offer(key, path))
            projects.bindings.offered[key] = path


def _learn_remotes(projects: Projects, key: str, found: Checkout) -> None:
    """A folder can be reused for another repository, so a new `origin` counts only in the one that was bound."""
    if key not in projects.records:
        return
    known = strings(projects.records[key].get("remotes"))
    urls, repositories = projects.remotes_of(found), projects.bindings.repositories
    fits = not known or remotes.match(urls, known)
    if fits and found.root not in repositories:
        repositories[found.root] = system.folder_identity(found.common_dir)
    if set(urls) <= set(known):
        return
    if not fits and (repositories.get(found.root) or None) != system.folder_identity(found.common_dir):
        return
    urls = [url for url in urls if not projects.policy.holds_secret(url.encode("utf-8", "replace"))]
    twin = None if known else projects.by_remotes(urls)
    projects.records[key]["remotes"] = list(dict.fromkeys(known + urls))
    if twin and twin != key:
        _merge(projects, max(key, twin), min(key, twin))


def _likely_folders(projects: Projects, keys: list[str]) -> Iterator[str]:
    yield from projects.machine.claude.known_directories(projects.os)
    for other in machines.known(projects.vault):
        listed = machines.checkouts(projects.vault, other)
        for root in (root for key in keys for root in listed.get(key, ())):
            yield from beside_known_projects(projects, other, root)
            in_home = paths.relative(other.os, other.home, root)
            if in_home and paths.is_safe(projects.os, in_home):
                yield paths.join(projects.os, projects.home, in_home)
            elif other.os == projects.os and not root.startswith("\\\\"):
                yield root


def beside_known_projects(projects: Projects, other: machines.Known, root: str) -> Iterator[str]:
    """Where another machine's folder would be here, if it lies inside or next to a project that both machines have."""
    listed = machines.checkouts(projects.vault, other).items()
    known = [(theirs[0], own[0]) for key, theirs in listed if (own := projects.checkouts(key))]
    parents = [
        (paths.parent(other.os, there) or there, paths.parent(projects.os, here) or here) for there, here in known
    ]
    for there, here in (*known, *(pair for pair in parents if pair[0] == paths.parent(other.os, root))):
        if (inside := paths.relative(other.os, there, root)) and paths.is_safe(projects.os, inside):
            yield paths.join(projects.os, here, inside)


def _merge(projects: Projects, old: str, new: str) -> None:
    projects.bindings.merged[old] = projects.records[old]["merged_into"] = new
    projects.fold_merged()


def bind(projects: Projects, name: str, path: str) -> tuple[str, str]:
    """Returns the key and the folder, as they are recorded."""
    key, root = projects.canonical(name if names.is_key(name) else names.key_from(name)), projects.machine.resolve(path)
    if not names.is_key(key) or not any(letter.isalnum() for letter in name):
        raise WrongUsage(Text('"{name}" cannot be a project key. `ccsync projects` lists the keys.', name=name))
    if not projects.machine.has_folder(root):
        raise WrongUsage(Text("There is no folder {path}. Create or clone the project first.", path=path))
    if key == HOME_KEY or paths.same(projects.os, root, projects.home):
        raise WrongUsage(Text("The home folder is always the project `home`. Name a project's own folder."))
    stand_ins = paths.parent(projects.os, projects.stand_in(key)) or ""
    if paths.relative(projects.os, stand_ins, root) is not None and not paths.same(
        projects.os, root, projects.stand_in(key)
    ):
        raise WrongUsage(Text("{path} only stands in for unbound projects. Name the project's own folder.", path=path))
    previous = projects.bindings.owner(root)
    projects.bindings.add(key, root, primary=True)
    # A project that began in this very folder is the same project. Any other earlier binding was a mistake.
    if previous and previous != key and projects.records.get(previous, {}).get("by") == projects.machine.id:
        _merge(projects, previous, key)
    if not paths.same(projects.os, path, root):
        projects.bindings.links[paths.normal(projects.os, path)] = root
    return key, root


def suggestion(projects: Projects, key: str) -> str | None:
    """A checkout here with the same folder name as the unbound project `key`."""
    name = names.key_from(str(projects.records.get(key, {}).get("name", key)))
    roots = [root for listed in projects.bindings.checkouts.values() for root in listed]
    roots += filter(projects.machine.has_folder, _likely_folders(projects, [key]))
    stand_ins = paths.parent(projects.os, projects.stand_in(key))
    named = (root for root in roots if names.key_from("".join(paths.parts(projects.os, root)[-1:])) == name)
    fitting = (root for root in named if not _is_other_repository(projects, key, root))
    return next((root for root in fitting if paths.parent(projects.os, root) != stand_ins), None)


def _is_other_repository(projects: Projects, key: str, root: str) -> bool:
    found, known = checkout.at(projects.machine, root), projects.remotes(key)
    urls = projects.remotes_of(found) if found else []
    return bool(urls and known and not remotes.match(urls, known))
