"""The files that `autosync on` hands to each system's scheduler."""

import plistlib
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from ccsync.install import scheduler
from ccsync.local.config import Config
from ccsync.local.machine import Machine
from ccsync.support import files, system


@pytest.fixture
def job(tmp_path, monkeypatch):
    def make(os_name, python):
        monkeypatch.setattr(system, "interpreter", lambda: python)
        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
        monkeypatch.setenv("PATH", "/opt/my git/bin")
        home = "C:\\Users\\ann" if os_name == "win32" else str(tmp_path)
        values = {"machine": "a", "claude-dir": home, "autosync-minutes": 20}
        return scheduler.job(Machine(Config(str(tmp_path / "R&D <Юля> 5%"), values), os_name, home))

    return make


def test_systemd_accepts_the_units(job, tmp_path):
    analyze, program = shutil.which("systemd-analyze"), tmp_path / "R&D <Юля> 5%/bin/ccsync"
    program.parent.mkdir(parents=True)
    program.touch(0o700)
    units = job("linux", "/usr/bin/python3").files
    assert b'Environment="PATH=/opt/my git/bin"' in b"".join(units.values())
    if not analyze:
        pytest.skip("systemd-analyze is not installed")
    for path, content in units.items():
        (tmp_path / path.rpartition("/")[2]).write_bytes(content)
    environment = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}
    command = [analyze, "--user", "verify", *map(str, tmp_path.glob("ccsync-*"))]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "ccsync" not in done.stderr, done.stderr


def test_the_launchd_agent(job, tmp_path):
    made = job("darwin", "/usr/bin/python3")
    ((path, content),) = made.files.items()
    agent = plistlib.loads(content)
    assert path == f"{tmp_path}/Library/LaunchAgents/{agent['Label']}.plist" == made.start[0][-1] == made.stop[0][-1]
    program = f"{tmp_path}/R&D <Юля> 5%/bin/ccsync"
    assert agent["ProgramArguments"] == [program, "hook", "autosync"]
    assert made.ask == ["launchctl", "list", agent["Label"]]
    assert agent["StartCalendarInterval"] == [{"Minute": 0}, {"Minute": 20}, {"Minute": 40}]
    assert agent["EnvironmentVariables"] == {"PATH": "/opt/my git/bin"}


def test_the_scheduled_task(job, tmp_path):
    made = job("win32", "C:\\Program Files\\Python\\python.exe")
    ((path, content),) = made.files.items()
    task = ElementTree.fromstring(content)
    assert made.start[0][-2:] == ["/XML", path]
    assert task.tag == "{http://schemas.microsoft.com/windows/2004/02/mit/task}Task"
    trigger = task.find("{*}Triggers/{*}TimeTrigger")
    assert [child.tag.partition("}")[2] for child in trigger] == ["StartBoundary", "Repetition"]
    assert trigger.findtext("{*}Repetition/{*}Interval") == "PT20M"
    assert task.findtext("{*}Settings/{*}DisallowStartIfOnBatteries") == "false"
    assert task.findtext(".//{*}Command") == "C:\\Program Files\\Python\\pythonw.exe"
    assert task.findtext(".//{*}Arguments") == f'-I -S "{tmp_path}/R&D <Юля> 5%/bin/ccsync" hook autosync'


def test_launchd_is_made_to_load_a_rewritten_job_afresh(tmp_path, monkeypatch):
    machine = Machine(Config(str(tmp_path), {"machine": "a", "claude-dir": str(tmp_path)}), "darwin", str(tmp_path))
    ((path, wanted),) = scheduler.job(machine).files.items()
    files.write(
        path, [plistlib.dumps({"ProgramArguments": ["/gone/python3", "-I", "-S", "ccsync", "hook", "autosync"]})]
    )
    calls = []
    monkeypatch.setattr(scheduler, "_run", calls.append)
    scheduler.renew(machine)
    scheduler.renew(machine)
    assert [call[1] for call in calls] == ["unload", "load"] and files.read(path) == wanted
