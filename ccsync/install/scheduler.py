"""A periodic sync by the system's own scheduler: a systemd user timer, a launchd agent or a scheduled task."""

from __future__ import annotations

import os
import plistlib
import subprocess
import zlib
from typing import NamedTuple

from ccsync.install import program
from ccsync.local import ssh_agent, switches
from ccsync.local.machine import Machine
from ccsync.rules import remotes
from ccsync.support import files, system
from ccsync.support.errors import Failure
from ccsync.support.text import Text
from ccsync.vault.git.diagnosis import failure_of
from ccsync.vault.git.process import Git


class Job(NamedTuple):
    files: dict[str, bytes]
    start: list[list[str]]
    stop: list[list[str]]


def job(machine: Machine) -> Job:
    default = machine.state_dir == os.path.join(machine.on_disk(machine.home), ".ccsync")
    name = "ccsync" if default else f"ccsync-{zlib.crc32(os.fsencode(machine.state_dir)):08x}"
    command = [*program.command(machine.state_dir), "hook", "autosync"]
    make = {"linux": _systemd, "darwin": _launchd, "win32": _task}[machine.os]
    return make(machine, name, command, machine.config["autosync-minutes"])


def _search_path() -> str:
    """A scheduler's own PATH may lack git or its credential helper."""
    return os.environ.get("PATH", os.defpath)


def _systemd(machine: Machine, name: str, command: list[str], minutes: int) -> Job:
    def quoted(word: str) -> str:
        for special, escape in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("%", "%%")):
            word = word.replace(special, escape)
        return f'"{word}"'

    config = os.environ.get("XDG_CONFIG_HOME") or os.path.join(machine.on_disk(machine.home), ".config")
    unit = os.path.join(config, "systemd", "user", name)
    # Variables are expanded in the arguments only.
    words = [command[0], *(word.replace("$", "$$") for word in command[1:])]
    service = (
        "[Unit]\nDescription=ccsync\n\n[Service]\nType=oneshot\n"
        f"Environment={quoted('PATH=' + _search_path())}\nExecStart={' '.join(map(quoted, words))}\n"
    )
    # A calendar timer also fires on waking from sleep, which is when a laptop is furthest behind.
    timer = (
        f"[Unit]\nDescription=ccsync every {minutes} minutes\n\n"
        f"[Timer]\nOnCalendar=*:0/{minutes}\nOnStartupSec=20\nAccuracySec=15\nPersistent=true\n\n"
        "[Install]\nWantedBy=timers.target\n"
    )
    control = ["systemctl", "--user"]
    return Job(
        {unit + ".service": os.fsencode(service), unit + ".timer": timer.encode()},
        [[*control, "daemon-reload"], [*control, "enable", "--now", name + ".timer"]],
        [[*control, "disable", "--now", name + ".timer"]],
    )


def _launchd(machine: Machine, name: str, command: list[str], minutes: int) -> Job:
    path = os.path.join(machine.on_disk(machine.home), "Library", "LaunchAgents", f"local.{name}.plist")
    agent = {
        "Label": f"local.{name}",
        "ProgramArguments": command,
        "RunAtLoad": True,
        # Unlike StartInterval, a calendar entry that was missed in sleep runs on waking.
        "StartCalendarInterval": [{"Minute": minute} for minute in range(0, 60, minutes)],
        "EnvironmentVariables": {"PATH": _search_path()},
    }
    return Job({path: plistlib.dumps(agent)}, [["launchctl", "load", "-w", path]], [["launchctl", "unload", path]])


def _task(machine: Machine, name: str, command: list[str], minutes: int) -> Job:
    from xml.sax.saxutils import escape

    # By default a task waits for mains power, and only XML can say otherwise.
    path, windowless = machine.state("autosync.xml"), command[0].replace("python.exe", "pythonw.exe")
    arguments = subprocess.list2cmdline(command[1:])
    task = f"""<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers><TimeTrigger>
    <StartBoundary>2020-01-01T00:00:00</StartBoundary>
    <Repetition><Interval>PT{minutes}M</Interval></Repetition>
  </TimeTrigger></Triggers>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <StartWhenAvailable>true</StartWhenAvailable>
  </Settings>
  <Actions><Exec><Command>{escape(windowless)}</Command><Arguments>{escape(arguments)}</Arguments></Exec></Actions>
</Task>
"""
    start = ["schtasks", "/Create", "/F", "/TN", name, "/XML", path]
    return Job({path: task.encode("utf-16")}, [start], [["schtasks", "/Delete", "/F", "/TN", name]])


def is_on(machine: Machine) -> bool:
    return all(map(os.path.exists, job(machine).files))


def ssh_trouble(machine: Machine) -> Text | None:
    """Tries the vault's ssh login as the scheduler will: with no terminal, and only the agent that can be found."""
    url = machine.config["remote"]
    if not remotes.is_ssh(url):
        return None
    agent = ssh_agent.find(machine.state_dir)
    git = Git(machine.state("cache", "store.git"), patience=15).only_with(ssh_agent.VARIABLE, agent)
    if not (done := git.connect("ls-remote", "--", url)).status:
        return None
    reason = failure_of(url, done).text
    if agent:
        return Text("Autosync cannot log in with the ssh agent {agent}. {reason}", agent=agent, reason=reason)
    return Text("Autosync finds no ssh agent, and cannot log in without one. {reason}", reason=reason)


def decline(machine: Machine) -> None:
    """Off, and a later `init` leaves it so."""
    turn_off(machine)
    machine.config.values["autosync"] = "off"
    machine.config.save()


def turn_on(machine: Machine) -> None:
    turn_off(machine)
    files.remove(switches.uninstalled(machine.state_dir))
    ssh_agent.remember(machine.state_dir)
    if machine.config.values.pop("autosync", None):
        machine.config.save()
    wanted = job(machine)
    for path, content in wanted.files.items():
        files.write(path, [content], mode=0o644)
    for command in wanted.start:
        if complaint := _run(command):
            turn_off(machine)
            raise Failure(
                Text(
                    "The system's scheduler refused ({program}: {reason}). "
                    "Instead, have cron run: {path} hook autosync",
                    program=command[0],
                    reason=complaint,
                    path=program.path(machine.state_dir),
                )
            )


def turn_off(machine: Machine) -> None:
    if is_on(machine):
        present = job(machine)
        for command in present.stop:
            _run(command)
        for path in present.files:
            files.remove(path)


def _run(command: list[str]) -> str:
    """Returns the complaint, if the command fails."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
            check=False,
            creationflags=system.HIDDEN_WINDOW,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (done.stderr.decode(errors="replace").strip() or str(done.returncode)) if done.returncode else ""
