"""The machine that this run is on: its id, its folders, its disk and its clock."""

from __future__ import annotations

import contextlib
import os
import time

from ccsync.claude.folder import ClaudeFolder
from ccsync.local import profiles
from ccsync.local.config import Config
from ccsync.local.presence import Presence
from ccsync.rules import paths
from ccsync.support import files, system
from ccsync.support.errors import WrongUsage
from ccsync.support.text import Text


class Machine:
    """Paths are spelled as on `os`. Only `on_disk` makes one fit to open, so that a test can play another system."""

    def __init__(self, config: Config, os_name: str = system.OS, home: str | None = None) -> None:
        self.config, self.os = config, os_name
        self.id: str = config["machine"]
        self.state_dir = os.path.dirname(config.path)
        self.home = paths.normal(os_name, home or system.home())
        self.claude_dir = paths.normal(os_name, config["claude-dir"])
        moved = config.values.get("claude-dir-is-set")
        state_file = paths.join(os_name, self.claude_dir if moved else self.home, ".claude.json")
        self.claude = ClaudeFolder(self.on_disk(self.claude_dir), self.on_disk(state_file))
        self.presence = Presence(self.state_dir)
        self.private_list_folder = self.state_dir if config.values.get("rehearsal") else self.claude.root

    @classmethod
    def current(cls) -> Machine:
        state_dir = profiles.state_dir()
        if not os.path.isdir(state_dir) and (first := profiles.first_settings().get("claude-dir")):
            text = Text(
                "ccsync is set up for {own}, and not for {other}. Check CLAUDE_CONFIG_DIR, or run `ccsync init`.",
                own=first,
                other=profiles.claude_dir(),
            )
            raise WrongUsage(text)
        config = Config.required(state_dir)
        check_profile(config)
        return cls(config)

    @classmethod
    def current_or_new(cls) -> Machine:
        """For what can be decided before `init`."""
        if config := Config.load(profiles.state_dir()):
            check_profile(config)
            return cls(config)
        return cls(Config(profiles.state_dir(), {"machine": "new", "vault": "", "claude-dir": profiles.claude_dir()}))

    @property
    def is_ephemeral(self) -> bool:
        """It may be gone at any moment, and so leaves no record of itself in the vault."""
        return bool(self.config.values.get("ephemeral"))

    @property
    def is_guest(self) -> bool:
        """Claude Code's folder is another machine's, whose own ccsync looks after it."""
        return bool(self.config.values.get("guest"))

    def lifetime_of(self, path: str) -> str:
        """Tells one container's file from the last one's, where only Claude Code's folder outlasts them."""
        return f" {self.id}" if self.is_ephemeral and paths.relative(system.OS, self.claude.root, path) is None else ""

    @property
    def unsent_chat(self) -> str:
        """This file exists while the vault may lack something of a shared channel."""
        return self.state("chat", "unsent")

    @property
    def purge_owed(self) -> str:
        """This file exists from a redaction here until a purge has followed it."""
        return self.state("purge-owed")

    @property
    def told_of_checkpoints(self) -> str:
        """This file exists once the checkpoints that an earlier release sent have been looked through."""
        return self.state("told-of-checkpoints")

    def state(self, *names: str) -> str:
        return os.path.join(self.state_dir, *names)

    def now(self) -> float:
        return time.time()

    def pause(self, seconds: float) -> None:
        time.sleep(seconds)

    def on_disk(self, path: str) -> str:
        return path

    def has_folder(self, path: str) -> bool:
        return os.path.isdir(self.on_disk(path))

    def has_file(self, path: str) -> bool:
        return os.path.exists(self.on_disk(path))

    def has_program(self, program: str) -> bool:
        import shutil

        return shutil.which(program) is not None

    def resolve(self, path: str) -> str:
        """With links followed, as the client records its start directory."""
        return paths.normal(self.os, os.path.realpath(path))

    def links(self) -> dict[str, str]:
        """The links at the top of the disk and of the home folder, such as `~/work`, and where they lead."""
        found = {}
        for folder in (paths.ancestors(self.os, self.home)[-1], self.home):
            with contextlib.suppress(OSError):
                found.update({e.path: self.resolve(e.path) for e in files.entries(folder) if e.is_symlink()})
        return found

    def own_places(self) -> list[str]:
        """Claude Code's folder, its file of state and ccsync's folder, as they really lie. None of it is ever work."""
        return [self.resolve(place) for place in (self.claude_dir, self.claude.state_file, self.state_dir)]

    def is_own_place(self, path: str) -> bool:
        return any(paths.relative(self.os, place, path) is not None for place in self.own_places())

    def open_sessions(self) -> set[str]:
        listed = {client.session for client in self.claude.clients().values()}
        return listed | self.claude.open_elsewhere(self.now()) | self.presence.open_sessions()

    def listening_sessions(self) -> set[str]:
        return self.presence.listening_sessions()

    def idle_sessions(self) -> set[str]:
        """Those that the hooks or the client know to be waiting for a prompt, with no task left running."""
        listed = self.claude.clients().values()
        idle = {*self.presence.listening_sessions(), *(each.session for each in listed if each.status == "idle")}
        busy = {each.session for each in listed if each.status not in ("", "idle")}
        return idle - busy - self.presence.working_sessions() - self.presence.sessions_with_tasks()

    def open_directories(self) -> dict[str, str]:
        """Of each open session, or "" if unknown. While it starts, a client lists itself under a passing id."""
        listed, hooked = self.claude.clients(), {pid: each[0] for pid, each in self.presence.clients().items()}
        found = dict.fromkeys(self.open_sessions() - {client.session for client in listed.values()}, "")
        return {**found, **{hooked.get(pid, client.session): client.directory for pid, client in listed.items()}}


def check_profile(config: Config) -> None:
    if not profiles.is_current(config["claude-dir"]):
        raise WrongUsage(
            Text(
                "{state} belongs to Claude Code's folder {own}, not to {other}. Unset CCSYNC_HOME, "
                "and the second profile gets a folder of its own.",
                state=os.path.dirname(config.path),
                own=config["claude-dir"],
                other=profiles.claude_dir(),
            )
        )
