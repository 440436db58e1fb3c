"""The files and folders that a session has been in or has touched, as its logs tell.

They are read incrementally. Reading the logs again from the top gives the same. What was found is state all the same,
since it must outlast a transcript that the client has swept away.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import partial

from ccsync.claude import memory_index, records, touches
from ccsync.claude.folder import CHECKPOINTS, TRANSCRIPT, Copy, is_log
from ccsync.claude.transcript import Transcript
from ccsync.kinds.context import Context
from ccsync.kinds.sessions.local_facts import LocalFacts
from ccsync.kinds.sessions.private_places import PrivatePlaces
from ccsync.local import tracking
from ccsync.local.machine import Machine
from ccsync.projects import checkout
from ccsync.rules import file_kinds, names, paths
from ccsync.support import files
from ccsync.support.files import Json
from ccsync.support.state import StateFile

_FILE = StateFile(
    "footprints/*.json",
    {
        **dict.fromkeys(("rules", "ignored", "directory"), str),
        **dict.fromkeys(("named", "written", "staying", "memories"), [str]),  # noqa: RUF024
        "marks": {str: (int, str)},
        "checkpoints": {str: str},
        "calls": {str: str},
        "has_checkpoints": bool,
    },
)


def discard(state_dir: str, session: str) -> None:
    files.remove(_FILE.path(state_dir, session))


def known_ignored(state_dir: str, session: str) -> str:
    """As the last sync found it."""
    return str(_FILE.load(_FILE.path(state_dir, session)).get("ignored", ""))


def is_known_to_stay(context: Context, session: str) -> bool:
    """Without a look at its transcript, which may be gone."""
    if session in context.privacy.sessions:
        return True
    if not (names.is_session_id(session) and (context.privacy.limits_projects or context.privacy.sessions)):
        return False
    fresh = context.footprints.get(session)
    return bool(fresh["ignored"] if fresh else known_ignored(context.machine.state_dir, session))


def absolute(machine: Machine, recorded: str, directory: str) -> str:
    """The path that a record names from `directory`. Empty if that cannot be told."""
    path = re.sub(r"^(~|\$HOME|\$\{HOME\})(?=[/\\]|$)", lambda _: machine.home, recorded)
    path = re.sub(r"^/([A-Za-z])/", r"\1:/", path) if machine.os == "win32" else path
    path = path if paths.is_absolute(machine.os, path) else paths.join(machine.os, directory or ".", path)
    return paths.without_dots(machine.os, path) if paths.is_absolute(machine.os, path) else ""


def of(context: Context, copy: Copy) -> Footprint:
    """Each run reads a session's new lines once."""
    return Footprint(context, copy.session, logs_of(context.machine, copy))


def logs_of(machine: Machine, copy: Copy) -> dict[str, Transcript]:
    """The transcript and the logs of its subagents."""
    claude = machine.claude
    stamps = {name: stamp for name, stamp in claude.side_files(copy.slug, copy.session, ()).items() if is_log(name)}
    logs = {name: Transcript(claude.path(copy.slug, copy.session, name), stamp) for name, stamp in stamps.items()}
    return {TRANSCRIPT: claude.transcript(copy), **logs}


class Footprint:
    def __init__(self, context: Context, session: str, logs: Mapping[str, Transcript]) -> None:
        self._context, self._machine = context, context.machine
        path, rules = (
            _FILE.path(self._machine.state_dir, session),
            names.digest([ascii(context.privacy.project_rules())]),
        )
        saved = context.footprints.get(session) or _FILE.load(path)
        marks = ((logs.get(name), size, proof) for name, (size, proof) in saved.get("marks", {}).items())
        if saved.get("rules") != rules or any(
            log and (size > log.size or log.fingerprint(size) != proof) for log, size, proof in marks
        ):
            saved = {}
        self.ignored: str = saved.get("ignored", "")
        """The first place that it touched of those that are ignored."""
        self.named: set[str] = set(saved.get("named", ()))
        """The files that its file tools were asked to write."""
        self.written: set[str] = set(saved.get("written", ()))
        """Those that they did write."""
        self._calls: dict[str, str] = dict(saved.get("calls", {}))
        """By id, the calls to write a file that have no result yet."""
        self.staying: set[str] = set(saved.get("staying", ()))
        """Those of its written and its checkpoints' files, that git ignores, or that are credentials or local facts."""
        self.memories: set[str] = set(saved.get("memories", ()))
        """The memory folders that it has loaded or written to."""
        self._checkpoints: dict[str, str] = dict(saved.get("checkpoints", {}))
        self._has_checkpoints: bool = saved.get("has_checkpoints", False)
        self._directory: str = saved.get("directory", "")
        self._marks: dict[str, tuple[int, str]] = dict(saved.get("marks", {}))
        self._judged: set[tuple[touches.Touch, str]] = set()
        self._private = PrivatePlaces(context, session)
        unread = {name: log for name, log in logs.items() if log.size > self._marks.get(name, (0, ""))[0]}
        for name, log in unread.items():
            self._read(name, log)
        if unread:
            self.judge_files()
            context.footprints[session] = self._encoded(rules)
        if session in context.footprints:
            context.plan.remember.append(partial(_FILE.save, path, context.footprints[session]))

    def judge_files(self) -> None:
        """Git may have been told to ignore one since it was last asked."""
        self.staying |= self._staying_among({*self.named, *self._checkpoints.values()} - self.staying)

    def _encoded(self, rules: str) -> Json:
        sets = {name: sorted(getattr(self, name)) for name in ("named", "written", "staying", "memories")}
        return {
            **sets,
            "rules": rules,
            "ignored": self.ignored,
            "directory": self._directory,
            "marks": self._marks,
            "checkpoints": self._checkpoints,
            "calls": self._calls,
            "has_checkpoints": self._has_checkpoints,
        }

    def local_facts(self) -> LocalFacts:
        return LocalFacts(self._machine, self.memories, partial(is_known_to_stay, self._context))

    def withholds(self, name: str) -> bool:
        """Whether a side file is a checkpoint that stays. One that no record names yet may be of any file."""
        if not name.startswith(CHECKPOINTS + "/"):
            return False
        file = self._checkpoints.get(name.partition("/")[2])
        return self._has_checkpoints if file is None else file in self.staying

    def staying_of(self, side_files: Iterable[str]) -> set[str]:
        """The files that stay, of those whose checkpoints are among these."""
        copies = (name.partition("/")[2] for name in side_files if name.startswith(CHECKPOINTS + "/"))
        return self.staying.intersection(map(self._checkpoints.get, copies))

    def stays(self, recorded: str) -> bool:
        """For a path as a record has it. An old client's checkpoint has it relative to a folder that is not told."""
        if paths.is_absolute(self._machine.os, recorded):
            return absolute(self._machine, recorded, "") in self.staying
        return touches.last_part(recorded) in map(touches.last_part, self.staying)

    def _read(self, name: str, log: Transcript) -> None:
        """Only where a project is ignored does every record count. The signs grow by the calls that await a result."""
        end, is_judged = log.end(), self._context.privacy.limits_projects
        signs = [] if is_judged else [*touches.SIGNS, *map(str.encode, self._calls)]
        for line in log.lines(self._marks.get(name, (0, ""))[0], having=signs):
            self._directory = records.text(line.record, "cwd") or self._directory
            for touch in touches.touches(line.record):
                self._note(touch)
            for call, has_succeeded in touches.results(line.record):
                if (path := self._calls.pop(call, "")) and has_succeeded:
                    self.written.add(path)
            signs[len(touches.SIGNS) :] = map(str.encode, self._calls if signs else ())
            self._has_checkpoints |= records.text(line.record, "type").startswith("file-history-")
            for file, copy in touches.checkpoints(line.record):
                if path := absolute(self._machine, file, self._directory or self._first_directory(log)):
                    self._checkpoints[copy or path] = path
        self._marks[name] = end, log.fingerprint(end)

    def _first_directory(self, log: Transcript) -> str:
        return next(filter(None, (records.text(line.record, "cwd") for line in log.lines())), "")

    def _note(self, touch: touches.Touch) -> None:
        os_name, path = self._machine.os, absolute(self._machine, touch.path, self._directory)
        if not path:
            return
        if touch.written_by:
            self.named.add(path)
            self._calls[touch.written_by] = path
        folder = paths.parent(os_name, path) or ""
        is_memory = touches.last_part(path) == memory_index.NAME or touches.last_part(folder) == "memory"
        if is_memory and not touch.is_guess and self._is_memory_folder(folder):
            self.memories.add(folder)
        if not self.ignored and (touch, self._directory) not in self._judged:
            self._judged.add((touch, self._directory))
            self.ignored = self._private.place_touched(path, touch, self._directory)

    def _is_memory_folder(self, folder: str) -> bool:
        """A project may have a `MEMORY.md` of its own, among its source."""
        machine = self._machine
        is_the_clients = paths.relative(machine.os, machine.claude_dir, folder) is not None
        return is_the_clients or not checkout.at(machine, folder)

    def _staying_among(self, written: Iterable[str]) -> set[str]:
        machine, staying, by_root = self._machine, set(), dict[str, dict[str, str]]()
        local = set(self.local_facts().paths())
        for path in written:
            folder = machine.resolve(paths.parent(machine.os, path) or path)
            if file_kinds.is_credential("/".join(paths.parts(machine.os, path)[-2:])) or path in local:
                staying.add(path)
            elif found := checkout.around(machine, folder):
                inside = f"{paths.relative(machine.os, found.root, folder)}/{touches.last_part(path)}".lstrip("/")
                by_root.setdefault(found.root, {})[inside] = path
        for root, inside_root in by_root.items():
            staying.update(
                inside_root[name] for name in tracking.ignored_among(machine.on_disk(root), list(inside_root))
            )
        return staying
