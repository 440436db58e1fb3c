"""Several Claude Code folders on one machine. The first to be set up has `~/.ccsync`, and each other its own."""

from __future__ import annotations

import contextlib
import os
import re
import zlib
from typing import NamedTuple, Protocol

from ccsync.claude import slugs
from ccsync.claude.folder import ClaudeFolder
from ccsync.claude.setup_files import OWN_MARK
from ccsync.claude.transcript import Transcript
from ccsync.rules import paths
from ccsync.support import files, system


class Profile(NamedTuple):
    folder: str
    settings: files.Json
    """Those of its ccsync, or none if it has none that can be found."""


class _Machine(Protocol):
    os: str
    home: str
    state_dir: str
    claude: ClaudeFolder

    def on_disk(self, path: str) -> str: ...


def claude_dir() -> str:
    return os.path.abspath(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join(system.home(), ".claude"))


def name_of(folder: str) -> str:
    """Returns "work" for `~/.claude-work`."""
    words = re.findall("[a-z0-9]+", os.path.basename(folder).lower())
    return "-".join(word for word in words if word != "claude")[:20] or "main"


def _settings_in(state: str) -> files.Json:
    return files.read_hint(os.path.join(state, "config.json"))


def _is_same(one: object, other: str) -> bool:
    return isinstance(one, str) and os.path.realpath(one) == os.path.realpath(other)


def is_current(folder: object) -> bool:
    """Whether the environment names this Claude Code folder."""
    return _is_same(folder, claude_dir())


def state_dir() -> str:
    """Returns the state folder of the profile that the environment names."""
    own, wanted = system.own_state_dir(), claude_dir()
    if os.environ.get("CCSYNC_HOME") or is_current(_settings_in(own).get("claude-dir")):
        return own
    first, mark = os.path.join(system.home(), ".ccsync"), zlib.crc32(os.fsencode(os.path.realpath(wanted))) % 65536
    further = f"{first}-{name_of(wanted)}-{mark:04x}"
    if os.path.exists(os.path.join(further, "config.json")):
        return further
    return first if is_current(_settings_in(first).get("claude-dir", wanted)) else further


def first_settings() -> files.Json:
    """Returns those of the machine's first profile, if the one that the environment names is another."""
    first = os.path.join(system.home(), ".ccsync")
    settings = _settings_in(first) if state_dir() != first else {}
    return {} if is_current(settings.get("claude-dir")) else settings


def others(machine: _Machine) -> list[Profile]:
    """Returns those that ccsync is set up for, and those that lie where people usually keep them."""
    found, folders = dict[str, files.Json](), list[str]()
    with contextlib.suppress(OSError):
        for entry in files.entries(machine.on_disk(machine.home)):
            if entry.name.startswith(".ccsync") and isinstance(_settings_in(entry.path).get("claude-dir"), str):
                found[os.path.realpath(_settings_in(entry.path)["claude-dir"])] = _settings_in(entry.path)
            folders += [entry.path] if re.fullmatch(r"\.claude([-_]\w[\w-]*)?", entry.name) else []
    used = (each for each in folders if os.path.isdir(os.path.join(each, "projects")) and not _is_a_backup(each))
    found = {**{os.path.realpath(folder): {} for folder in used}, **found}
    return [Profile(*each) for each in sorted(found.items()) if not _is_same(each[0], machine.claude.root)]


def _is_a_backup(folder: str) -> bool:
    return bool(re.search(r"(?i)[-_](backups?|bak|old|copy|orig|original|\d{6})\d*(?![a-z])", os.path.basename(folder)))


def without_ccsync(machine: _Machine) -> list[str]:
    def has_commands(folder: str) -> bool:
        path = os.path.join(folder, "commands", "sync-status.md")
        return os.path.isfile(path) and OWN_MARK in files.read(path)

    return [each.folder for each in others(machine) if not (each.settings or has_commands(each.folder))]


def has_worked_in(machine: _Machine, profile: Profile, root: str) -> bool:
    """What cannot be read may have."""
    claude, own = ClaudeFolder(profile.folder, ""), slugs.of(root)[:200]
    try:
        for slug in claude.slugs():
            if slug.startswith(own):
                directories = (claude.launch_directory(machine.os, copy) for copy in claude.copies(slug))
                if paths.relative(machine.os, root, next(filter(None, directories), machine.claude.root)) is not None:
                    return True
            elif own.startswith(slug) and _any_log_names(claude, slug, os.path.basename(machine.on_disk(root))):
                return True
    except OSError:
        return True
    return False


def _any_log_names(claude: ClaudeFolder, slug: str, folder: str) -> bool:
    """A session that was launched above a checkout can spell its path in many ways, which all have its name."""
    name = files.encode_json(folder, None).strip()[1:-1]
    word, start, end, slash = re.escape(name), rb"(?:(?<![\w.-])|(?<=\\[nrt]))", rb"(?![\w-])", rb"(?:/|\\\\)"
    as_a_path = re.compile(start + word + slash + b"|(?:" + slash + b"|cd )" + word + end)
    walk = os.walk(claude.at(f"projects/{slug}"), onerror=_raise)
    logs = (os.path.join(place, each) for place, _, names in walk for each in names if each.endswith(".jsonl"))
    return any(Transcript(log, files.stamp(log)).matches(name, as_a_path) for log in logs)


def _raise(error: OSError) -> None:
    if not isinstance(error, (FileNotFoundError, NotADirectoryError)):
        raise error
