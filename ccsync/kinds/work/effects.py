"""What a file of the work would set off on another machine."""

from __future__ import annotations

import contextlib
import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property

from ccsync.claude import project_setup
from ccsync.kinds import approvals
from ccsync.kinds.work.reasons import Reason
from ccsync.kinds.work.repo import LINK, Blob, Repo
from ccsync.kinds.work.snapshot import StoredWork
from ccsync.privacy.masking.refilling import MASK, SIGN
from ccsync.privacy.policy import Policy
from ccsync.rules import names, portable
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.text import Text

_SETTINGS = ".claude/settings.json"
_STARTING_PROGRAMS = (_SETTINGS, ".claude/settings.local.json", ".mcp.json")


def _marks_of_routes(name: str, data: bytes) -> set[str]:
    return {names.digest([route])[:16] for route in project_setup.routes(name, data)}


def mark_of_secret(value: bytes) -> str:
    return names.digest([value.hex()])[:16]


def _masks(data: bytes) -> Counter[str]:
    return Counter(each.decode() for each in re.findall(MASK, data)) if SIGN in data else Counter()


def _on_disk(repo: Repo, name: str) -> bytes:
    with contextlib.suppress(OSError):
        return files.read(repo.path(name)) if os.path.isfile(repo.path(name)) else b""
    return b""


class Harms:
    """Masks and routes that a checkout's files have gained. `waived` are those that the user has allowed, by file."""

    def __init__(self, repo: Repo, waived: Mapping[str, Collection[str]]) -> None:
        self._repo, self._waived = repo, waived

    def of(self, name: str, data: bytes, before: Callable[[], bytes]) -> Reason | None:
        """`before` gives the version that the project already has."""
        waived = self._waived.get(name, ())
        if (masks := _masks(data)) and (masks - _masks(before())).keys() - set(waived):
            return Reason.MASK
        role, data = self._as_read_by_the_client(name, data)
        routes = _marks_of_routes(role, data).difference(waived)
        return Reason.ROUTING if routes and routes - _marks_of_routes(role, before()) else None

    def now_in(self, name: str, versions: Iterable[bytes], policy: Policy) -> set[str]:
        """What the user allows by allowing these versions of a file: the harms that they have, and no later ones."""
        found: set[str] = set()
        for data in versions:
            found.update(_marks_of_routes(*self._as_read_by_the_client(name, data)), _masks(data))
            found.update(map(mark_of_secret, policy.secrets_in(data)))
        return found

    def unpushed_versions(self, name: str) -> list[bytes]:
        repo, asking = self._repo, ("rev-list", "--ignore-missing", "HEAD", "--not", "--remotes", "--", name)
        commits = repo.words("--literal-pathspecs", *asking)
        return [_on_disk(repo, name), *(repo.as_in([each], name) for each in ("", *commits))]

    def _as_read_by_the_client(self, name: str, data: bytes) -> tuple[str, bytes]:
        """A link counts as what it leads to, and that file as the settings which it serves for."""
        role = f"{name}/settings.json" if name.rpartition("/")[2] == ".claude" else name
        if project_setup.is_set_up(role) and os.path.islink(self._repo.path(name)):
            return role, _on_disk(self._repo, role)
        return self.role_of(name), data

    def role_of(self, name: str) -> str:
        return _SETTINGS if name == self._real_settings else name

    @cached_property
    def _real_settings(self) -> str:
        root = os.path.realpath(self._repo.path(""))
        return os.path.realpath(self._repo.path(_SETTINGS)).removeprefix(root + os.sep).replace(os.sep, "/")


def of_arrival(repo: Repo, stored: StoredWork, moves: Mapping[str, tuple[Blob, Blob]]) -> list[Text]:
    """What to say of the set-up that the work brings. Raises if a file would send this machine's prompts elsewhere.

    Its sender has judged it too, but may have gone by an older release's rules.
    """
    theirs, widening, running = stored.manifest, [], _run_by_the_set_up(repo, moves)
    roles = dict(zip(moves, map(Harms(repo, {}).role_of, moves)))
    for name, role in sorted(each for each in roles.items() if project_setup.is_set_up(each[1])):
        before, data = map(repo.content, moves[name])
        gained = _marks_of_routes(role, data) - _marks_of_routes(role, before)
        if (unasked := gained.difference(theirs.waived.get(name, ()))) and unasked - _marks_of_routes(
            role, repo.as_in(theirs.bases, name)
        ):
            raise ItemFailure(Text("{name} would decide where this machine's prompts go.", name=name))
        running += [name] if moves[name][1].startswith(LINK) or project_setup.runs_code(role, data, before) else []
        widening += [name] if gained or project_setup.widens(role, data, before) else []
    return approvals.naming(stored.machine, sorted({*running}), widening)


def _run_by_the_set_up(repo: Repo, moves: Mapping[str, tuple[Blob, Blob]]) -> list[str]:
    """The changed scripts that the project's hooks and servers name."""
    texts = (repo.content(moves[name][1]) if name in moves else _on_disk(repo, name) for name in _STARTING_PROGRAMS)
    commands = re.findall(
        r'"(?:command|args)"\s*:\s*("(?:\\.|[^"\\])*"|\[.*?\])', b"".join(texts).decode("utf-8", "replace"), re.S
    )
    words = {word.removeprefix("./") for command in commands for word in re.findall(r"[\w./-]+", command)}
    named = {word[slash.end() :] for word in words for slash in re.finditer("^|/", word)}
    return [
        name
        for name, (_, new) in moves.items()
        if new and name in named and ("/" in name or portable.SCRIPT.search(name))
    ]
