"""Tying a checkout to a project: by matching git remotes, or because the user says so."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ccsync.projects import checkout, machines
from ccsync.projects.projects import Atlas
from ccsync.rules import names, paths, remotes
from ccsync.rules.names import HOME_KEY
from ccsync.support.errors import WrongUsage
from ccsync.support.shapes import strings
from ccsync.support.text import Text


def bind_by_remotes(atlas: Atlas, directories: Iterable[str]) -> None:
    """`directories` are places worth a look, besides those that the client and the other machines know."""
    atlas.recall()
    for key, roots in list(atlas.bindings.checkouts.items()):
        if atlas.allows(key) and (found := checkout.at(atlas.machine, roots[0])):
            _learn_remotes(atlas, key, found.remotes)
    bound = atlas.bindings.checkouts
    unbound = [key for key in atlas.keys() if not any(map(atlas.machine.has_folder, bound.get(key, ())))]
    wanted = [key for key in unbound if atlas.remotes(key)]
    if not wanted:
        return
    for directory in dict.fromkeys([*directories, *_likely_folders(atlas, wanted)]):
        if not atlas.machine.has_folder(directory):
            continue
        found = checkout.around(atlas.machine, atlas.machine.resolve(directory))
        match = atlas.by_remotes(found.remotes) if found else None
        if (
            found
            and match in wanted
            and atlas.allows(match, found.main_root)
            and not atlas.bindings.owner(found.main_root)
        ):
            atlas.bindings.add(match, found.main_root, primary=True)
            wanted.remove(match)


def _learn_remotes(atlas: Atlas, key: str, urls: list[str]) -> None:
    """A folder can be reused for another repository, so a project gains only remotes that fit those it has."""
    if key not in atlas.records:
        return
    known = strings(atlas.records[key].get("remotes"))
    if set(urls) <= set(known) or (known and not remotes.match(urls, known)):
        return
    urls = [url for url in urls if not atlas.policy.holds_secret(url.encode("utf-8", "replace"))]
    twin = None if known else atlas.by_remotes(urls)
    atlas.records[key]["remotes"] = list(dict.fromkeys(known + urls))
    if twin and twin != key:
        _merge(atlas, max(key, twin), min(key, twin))


def _likely_folders(atlas: Atlas, keys: list[str]) -> Iterator[str]:
    yield from atlas.machine.claude.known_directories(atlas.os)
    for other in machines.known(atlas.vault):
        listed = machines.checkouts(atlas.vault, other)
        for root in (root for key in keys for root in listed.get(key, ())):
            in_home = paths.relative(other.os, other.home, root)
            if in_home and paths.is_safe(atlas.os, in_home):
                yield paths.join(atlas.os, atlas.home, in_home)
            elif other.os == atlas.os and not root.startswith("\\\\"):
                yield root


def _merge(atlas: Atlas, old: str, new: str) -> None:
    atlas.bindings.merged[old] = atlas.records[old]["merged_into"] = new
    atlas.fold_merged()


def bind(atlas: Atlas, name: str, path: str) -> tuple[str, str]:
    """Returns the key and the folder, as they are recorded."""
    key, root = atlas.canonical(name if names.is_key(name) else names.key_from(name)), atlas.machine.resolve(path)
    if not names.is_key(key) or not any(letter.isalnum() for letter in name):
        raise WrongUsage(Text('"{name}" cannot be a project key. `ccsync projects` lists the keys.', name=name))
    if not atlas.machine.has_folder(root):
        raise WrongUsage(Text("There is no folder {path}. Create or clone the project first.", path=path))
    if key == HOME_KEY or paths.same(atlas.os, root, atlas.home):
        raise WrongUsage(Text("The home folder is always the project `home`. Name a project's own folder."))
    stand_ins = paths.parent(atlas.os, atlas.stand_in(key)) or ""
    if paths.relative(atlas.os, stand_ins, root) is not None and not paths.same(atlas.os, root, atlas.stand_in(key)):
        raise WrongUsage(Text("{path} only stands in for unbound projects. Name the project's own folder.", path=path))
    previous = atlas.bindings.owner(root)
    atlas.bindings.add(key, root, primary=True)
    # A project that began in this very folder is the same project. Any other earlier binding was a mistake.
    if previous and previous != key and atlas.records.get(previous, {}).get("by") == atlas.machine.id:
        _merge(atlas, previous, key)
    if not paths.same(atlas.os, path, root):
        atlas.bindings.links[paths.normal(atlas.os, path)] = root
    return key, root


def suggestion(atlas: Atlas, key: str) -> str | None:
    """A checkout here with the same folder name as the unbound project `key`."""
    name = names.key_from(str(atlas.records.get(key, {}).get("name", key)))
    roots = [root for listed in atlas.bindings.checkouts.values() for root in listed]
    roots += filter(atlas.machine.has_folder, _likely_folders(atlas, [key]))
    stand_ins = paths.parent(atlas.os, atlas.stand_in(key))
    named = (root for root in roots if names.key_from("".join(paths.parts(atlas.os, root)[-1:])) == name)
    fitting = (root for root in named if not _is_other_repository(atlas, key, root))
    return next((root for root in fitting if paths.parent(atlas.os, root) != stand_ins), None)


def _is_other_repository(atlas: Atlas, key: str, root: str) -> bool:
    found, known = checkout.at(atlas.machine, root), atlas.remotes(key)
    return bool(found and found.remotes and known and not remotes.match(found.remotes, known))
