"""Skills, commands, rules and the other files of a set-up. They travel byte for byte."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Protocol

from ccsync.claude import references, setup_files
from ccsync.kinds.context import Context
from ccsync.kinds.setup import given_scopes, servers, settings
from ccsync.kinds.setup.given_scopes import GivenScopes
from ccsync.kinds.setup.loaded_files import LoadedFiles
from ccsync.kinds.setup.readiness import Readiness, Runnable, waiting_for
from ccsync.kinds.values.collection import HERE, MANY, UNSYNCED, Reach, is_mass_loss
from ccsync.kinds.values.file_collection import FileCollection, facts, walk
from ccsync.kinds.values.stored_values import Stored, StoredFiles, Value
from ccsync.privacy.masking.refilling import MASK
from ccsync.rules import paths, scopes
from ccsync.rules.threeway import Base
from ccsync.support import files, system
from ccsync.support.errors import ImpossibleName, ItemFailure, Postponed
from ccsync.support.files import Json
from ccsync.support.shapes import strings
from ccsync.support.state import StateFile
from ccsync.support.text import Text, listed

KIND = "file"
_LOOKED_FOR = StateFile("cache/looked-for.json", {"names": [str]})


class Runner(Protocol):
    """A collection whose values run commands."""

    switches: tuple[str, ...]

    def commands(self) -> Iterable[Runnable]: ...


class SetupFiles(FileCollection):
    kind, switches = KIND, ("tools", "files", "global-setup")

    def __init__(self, context: Context, given: GivenScopes, runners: Sequence[Runner]) -> None:
        others = tuple(path.partition("/")[2] for path in (settings.PATH, servers.PATH, given_scopes.PATH))
        super().__init__(context, "files", StoredFiles(context.vault, "tools", others))
        self._given_scopes, self._runners, self._root = given, runners, context.machine.claude.root
        self._spellings: dict[str, str] = {}
        self._paths: dict[str, str] = {}
        self._had: set[str] = set()
        self._swept: set[str] = set()
        self._known: Container[str] = ()
        self._admitted: dict[str, bytes] = {}
        self._not_coming: set[str] = set()
        self._withheld: dict[str, set[str]] = {}
        self._versions: dict[str, list[bytes]] = {}
        self._watch_file = _LOOKED_FOR.path(self.machine.state_dir)
        self.readiness = Readiness(self.machine, self)

    def _commands(self) -> list[Runnable]:
        found: list[Runnable] = []
        for runner in self._runners:
            with contextlib.suppress(ItemFailure, OSError):
                is_on = self.machine.config.is_on(*runner.switches)
                found += (each._replace(travels=each.travels and is_on) for each in runner.commands())
        return found

    def _loaded_by(self, commands: Iterable[Runnable]) -> LoadedFiles:
        found = LoadedFiles(self, self.machine.claude_dir)
        for command in commands:
            found.follow_command(command.runner, only_scripts=command.gives_secrets)
        return found

    @cached_property
    def _scripts(self) -> set[str]:
        """What the settings and servers run, here or in the vault."""
        return self._loaded_by(self._commands()).names

    @cached_property
    def _in_use(self) -> list[set[str]]:
        """The files of each command here."""
        return [self._loaded_by([command]).names for command in self._commands() if command.is_here]

    @cached_property
    def _listed(self) -> list[str]:
        added = [name for name, terms in self._given_scopes.of_kind(KIND).items() if scopes.LOCAL not in terms]
        more = (name for name in added if paths.is_safe("linux", name) and setup_files.may_travel(name))
        return sorted({*setup_files.DEFAULT, *(name for name in more if not setup_files.of_project(name))})

    @cached_property
    def roots(self) -> list[str]:
        """What is on the list, and all that this loads."""
        found = self._loaded_by(command for command in self._commands() if command.travels)
        stored = (name for name in self.in_vault.names() if _is_among(name, self._listed))
        found.follow_files({*itertools.filterfalse(self._is_personal, self._found(self._listed)), *stored})
        self._withheld = found.withheld
        watched = sorted(name for name in found.looked_for if not _is_among(name, self._listed))
        self.context.plan.remember.append(partial(_LOOKED_FOR.save, self._watch_file, {"names": watched}))
        return sorted({*self._listed, *(name for name in found.names if not _is_among(name, self._listed))})

    def _is_personal(self, name: str) -> bool:
        """People keep a hook's secrets beside it. In the other folders such a name is a topic's."""
        if not (name.startswith("hooks/") and references.is_personal(name)) or self._given_scopes.terms(KIND, name):
            return False
        is_new = not (self.in_vault.has(name) or name in self._had)
        return is_new and not any(map(references.is_program, self.versions(name)))

    def _travels(self, name: str) -> bool:
        return _is_among(name, self.roots) and not (self._is_personal(name) or self._routes_prompts(name))

    def _routes_prompts(self, name: str) -> bool:
        may_declare = name.endswith((".md", ".json")) and not self._given_scopes.terms(KIND, name)
        return may_declare and any(setup_files.routes(name, data) for data in self.versions(name))

    def versions(self, name: str) -> list[bytes]:
        if name not in self._versions:
            self._versions[name] = []
            if self._given_scopes.terms(KIND, name) != [scopes.LOCAL] and not self.context.dotfiles.manager(name):
                for source in (self.read, lambda name: self.in_vault.get(name).value):
                    with contextlib.suppress(ItemFailure, OSError):
                        value = source(name)
                        self._versions[name] += {value.content} - {*self._versions[name]} if value else ()
        return self._versions[name]

    def names_in(self, folder: str) -> Iterable[str]:
        here: list[str] = []
        with contextlib.suppress(OSError):
            here = [entry.name for entry in files.entries(self.machine.claude.at(folder))]
        return {*here, *self.context.vault.list(f"tools/{folder}")}

    def is_in_vault(self, name: str) -> bool:
        return self.in_vault.has(name)

    def notes(self, name: str) -> Json:
        return {"needs": sorted(each for each in self._withheld.get(name, ()) if not self._travels(each))}

    def withheld_from(self, name: str) -> list[str]:
        return [each for each in strings(self.in_vault.note(name, "needs")) if paths.is_safe(self.machine.os, each)]

    def after_pull(self, name: str) -> bytes | None:
        if name in self._admitted or not (paths.is_safe("linux", name) and setup_files.may_travel(name)):
            return self._admitted.get(name)
        with contextlib.suppress(ItemFailure, OSError):
            value = self.read(name)
            is_new = name not in self._known and name not in self._not_coming
            if value is None and is_new and self.reach(name) == HERE and not self.is_read_only(name):
                value = self.in_vault.get(name).value
            return value.content if value else None
        return None

    def _found(self, roots: Iterable[str]) -> dict[str, str]:
        found: dict[str, str] = {}
        for root in roots:
            path = self.machine.claude.at(root)
            if os.path.isdir(path):
                found.update(walk(path, root + "/", lambda name: not setup_files.may_travel(name)))
            elif os.path.lexists(path):
                found[root] = path
        return found

    def signature(self) -> Iterable[object]:
        """Finding the roots reads every file, so this goes by what was looked for the last time."""
        watched = {name: self.machine.claude.at(name) for name in _LOOKED_FOR.load(self._watch_file).get("names", ())}
        here = [(name, facts(path)) for name, path in {**watched, **self._found(self._listed)}.items()]
        return here, self._given_scopes.signature(), self._commands()

    def scan(self, bases: Mapping[str, Base]) -> Iterable[str]:
        os_name, stored = self.machine.os, list(filter(self.in_vault.has, self.in_vault.names()))
        # Where the disk ignores case, a file answers to the vault's spelling of its name.
        spelled = {paths.fold(os_name, name): name for name in reversed(stored)}
        found = self._found(self.roots)
        self._paths = {spelled.get(paths.fold(os_name, name), name): path for name, path in found.items()}
        self._paths = {name: path for name, path in self._paths.items() if not self._is_ours(name, path)}
        self._had, self._known = {name for name, base in bases.items() if base.raw}, set(bases)
        self._swept = self._find_swept()
        staying = [name for name in self._paths if name in stored or name not in self._had]
        arriving = [name for name in stored if name not in self._had]
        order = sorted(staying, key=lambda name: name not in stored) + arriving
        self._spellings = {paths.fold("darwin", name): name for name in reversed(order)}
        return self._paths

    def _is_ours(self, name: str, path: str) -> bool:
        if not name.startswith(("commands/sync-", "skills/claude-chat/", "skills/ccsync")):
            return False
        with contextlib.suppress(OSError, UnicodeEncodeError), open(path, "rb") as file:
            return setup_files.OWN_MARK in file.read(1 << 16)
        return False

    def path(self, name: str) -> str:
        return self._paths.get(name) or self.machine.claude.at(name)

    def scope(self, name: str) -> list[str]:
        # A deletion often comes together with the end of what loaded the file.
        is_going = name in self._had and not (self.in_vault.has(name) and os.path.lexists(self.path(name)))
        listed = is_going or self._travels(name)
        return self._given_scopes.terms(KIND, name) or [scopes.GLOBAL if listed else scopes.LOCAL]

    def reach(self, name: str) -> Reach:
        if not paths.is_safe("linux", name) and self.in_vault.has(name):
            raise ImpossibleName
        if not paths.is_safe("linux", name) and name not in self._paths:
            return UNSYNCED
        if not setup_files.may_travel(name) or self._is_ours(name, self.path(name)):
            return UNSYNCED
        if not self.machine.config.is_on(*self.switches) or self.context.dotfiles.manager(name):
            return UNSYNCED
        reach = self._given_scopes.reach(self.scope(name))
        leaving = name in self._had and not (name in self._paths and self.in_vault.has(name))
        if reach != UNSYNCED and not leaving and (name in self._paths or self.in_vault.has(name)):
            self.check_name(name, self._spellings)
        return reach if leaving or paths.is_safe(self.machine.os, name) else UNSYNCED

    def lost_with(self, name: str) -> str | None:
        top = name.partition("/")[0]
        if top != name and top in self._listed and top in self._swept:
            return top
        everything_gone = not self._paths and (len(self._had) > 1 or not os.path.isdir(self._root))
        return top if everything_gone else None

    def _find_swept(self) -> set[str]:
        """The folders that have lost all or most of their entries at once. A skill counts as one, however large."""
        had, has = _entries_by_folder(self._had), _entries_by_folder(self._paths)
        swept = {top for top, entries in had.items() if not has[top] or is_mass_loss(entries, has[top])}
        # The client has been known to move the user's skills into its trash.
        gone = had["skills"] - has["skills"]
        bins = files.entries(self.machine.claude.at("skills/.trash")) if gone else []
        trashed = {entry.name for each in bins for entry in (each, *files.entries(each.path))}
        return swept | {"skills"} if len(gone & trashed) >= MANY else swept

    def admit(self, name: str, value: Value) -> None:
        if self._is_masked_code(name, value):
            self.withdraw(name)
            text = Text(
                "It can run, and has a mask in line {line}, so it waits with whatever runs it. On {machine}, "
                "move the secret into a variable, or run `ccsync mask allow VALUE` if it is none.",
                line=re.split(MASK, value.content)[0].count(b"\n") + 1,
                machine=self.in_vault.get(name).machine,
            )
            raise ItemFailure(text)
        lacking = [self.readiness.of_command(each) for each in setup_files.declared_commands(name, value.content)]
        # Half of an update would break what runs here, so the files of one command wait together.
        for part in sorted(
            {part for parts in self._in_use if name in parts for part in parts} if self.read(name) else ()
        ):
            stored, local = self.in_vault.get(part), self.read(part)
            if stored.value and local and stored.value != local and (part == name or stored.machine != self.machine.id):
                self._versions[part] = [stored.value.content]
                lacking.append(self.readiness.of_script(part, stored.value.content))
        if missing := next(itertools.chain(*lacking), None):
            self.withdraw(name)
            raise waiting_for(missing, "tools", name)
        self._admitted[name] = value.content

    def _is_masked_code(self, name: str, value: Value) -> bool:
        return bool(re.search(MASK, value.content)) and (name in self._scripts or self.runs_code(name, value))

    def remark(self, name: str, stored: Stored) -> Text | None:
        """Release 1.1.0 wrote such files."""
        is_masked = stored.machine != self.machine.id and stored.value and self._is_masked_code(name, stored.value)
        if is_masked and self.read(name) == stored.value:
            return Text("It has a mask in place of a secret, and cannot work so. Put the real value in, or delete it.")
        return super().remark(name, stored)

    def admit_removal(self, name: str, *, leaving: bool) -> None:
        if any(name in parts for parts in self._in_use):
            raise Postponed(
                Text("It is for other machines, and stays while a setting or server here runs it. Scope that too.")
                if leaving
                else Text("It was deleted elsewhere, and stays while a setting or server here runs it.")
            )

    def withdraw(self, name: str) -> None:
        self._admitted.pop(name, None)
        self._not_coming.add(name)

    def write(self, name: str, value: Value | None, expected: Value | None) -> None:
        self.withdraw(name)  # From now on the disk tells.
        super().write(name, value, expected)

    def on_arrival(self, name: str, value: Value) -> Text | None:
        def is_coming(place: str) -> bool:
            return (
                self._root in place
                and self.after_pull(os.path.relpath(place, self._root).replace(os.sep, "/")) is not None
            )

        is_loaded = name == "CLAUDE.md" or name.startswith("rules/") or not _is_among(name, self._listed)
        return missing_imports(self.path(name), value, is_coming) if is_loaded and name.endswith(".md") else None

    def strays(self, folder: str = "") -> Iterator[str]:
        """What is the user's own and does not travel, unless they have said that it should not."""
        yield from () if folder else filter(self._is_personal, sorted(self._found(["hooks"])))
        yield from () if folder else filter(self._routes_prompts, sorted(self._found(self._listed)))
        for entry in sorted(files.entries(self.machine.claude.at(folder)), key=lambda entry: entry.name):
            name = f"{folder}/{entry.name}".lstrip("/")
            is_settled = (
                name in self.roots or self._given_scopes.terms(KIND, name) or self.context.dotfiles.manager(name)
            )
            if is_settled or not setup_files.may_travel(name) or setup_files.is_state(name):
                continue
            if entry.is_dir() and any(root.startswith(name + "/") for root in self.roots):
                yield from self.strays(name)
            elif entry.is_file() or (entry.is_dir() and files.entries(entry.path)):
                yield name

    def runs_code(self, name: str, value: Value) -> bool:
        is_run = name in self._scripts and (
            references.is_script(name, value.content) or self.context.approvals.are_needed
        )
        return value.runs or is_run or setup_files.runs_code(name, value.content)

    def widens(self, name: str, value: Value | None) -> bool:
        return bool(value and setup_files.widens(name, value.content))


def missing_imports(path: str, value: Value, is_coming: Callable[[str], bool]) -> Text | None:
    """The client passes over a missing import in silence."""
    missing = []
    for named in references.imports(value.content.decode("utf-8-sig", "replace")):
        place = os.path.join(os.path.dirname(path), re.sub("^~(?=/)", lambda _: system.home(), named))
        if named.endswith((".md", ".txt")) and not os.path.exists(place) and not is_coming(place):
            missing.append(named)
    return Text("It imports {names}, which this machine lacks.", names=listed(missing)) if missing else None


def _entries_by_folder(names: Iterable[str]) -> defaultdict[str, set[str]]:
    found = defaultdict[str, set[str]](set)
    for top, _, rest in (name.partition("/") for name in names if "/" in name):
        found[top].add(rest.partition("/")[0] if top == "skills" else rest)
    return found


def _is_among(name: str, roots: Container[str]) -> bool:
    while name and name not in roots:
        name = name.rpartition("/")[0]
    return bool(name)
