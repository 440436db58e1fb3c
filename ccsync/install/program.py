"""The installed copy: what hooks, slash commands and the scheduler run, wherever ccsync was started from."""

from __future__ import annotations

import importlib.util
import io
import marshal
import os
import shlex
import shutil
import zipfile
from functools import partial

from ccsync import bundle
from ccsync.support import files, system

_UNCHECKED_BYTECODE = (1).to_bytes(4, "little")


def path(state_dir: str) -> str:
    return os.path.join(state_dir, "bin", "ccsync")


def command(state_dir: str) -> list[str]:
    return [system.interpreter(), "-I", "-S", path(state_dir)]


def shell_command(state_dir: str) -> str:
    """Git Bash runs it on Windows, and takes forward slashes there."""
    return shlex.join(word.replace(os.sep, "/") for word in command(state_dir))


def install(state_dir: str, archive: bytes | None = None) -> None:
    """Python caches no bytecode for an archive, so this copy carries its own beside the source."""
    output = io.BytesIO()
    python = system.interpreter()
    output.write(os.fsencode(f"#!{'/usr/bin/env python3' if ' ' in python else python}\n"))
    with zipfile.ZipFile(io.BytesIO(archive or bundle.build())) as source, zipfile.ZipFile(output, "w") as copy:
        for name in source.namelist():
            data = source.read(name)
            copy.writestr(zipfile.ZipInfo(name), data)
            if name.endswith(".py"):
                header = importlib.util.MAGIC_NUMBER + _UNCHECKED_BYTECODE + importlib.util.source_hash(data)
                copy.writestr(zipfile.ZipInfo(name + "c"), header + marshal.dumps(compile(data, name, "exec"), 2))
    if files.stamp(path(state_dir)) == files.ABSENT or files.read(path(state_dir)) != output.getvalue():
        files.write(path(state_dir), [output.getvalue()], mode=0o700)


def _launcher(state_dir: str) -> tuple[str, bytes]:
    folder = os.path.join(system.home(), ".local", "bin")
    return system.launcher(folder, "ccsync", command(state_dir))


def put_on_path(state_dir: str) -> str | None:
    """Makes `ccsync` a command, unless it is one. Returns the folder if the user has yet to add it to the PATH."""
    launcher, script = _launcher(state_dir)
    # Inside a session, a plugin's `bin` is on the PATH. It is on no terminal's.
    folders = [
        each
        for each in os.get_exec_path()
        if not os.path.isdir(os.path.join(each, "..", ".claude-plugin")) or not os.environ.get("CLAUDE_CODE_SESSION_ID")
    ]
    found = partial(shutil.which, "ccsync", path=os.pathsep.join(folders))
    if found() not in (None, launcher):
        return None
    if not os.path.lexists(launcher) or (_is_ours(launcher, state_dir) and files.read(launcher) != script):
        files.write(launcher, [script], mode=0o700)
    return None if found() else os.path.dirname(launcher)


def _is_ours(launcher: str, state_dir: str) -> bool:
    return os.path.isfile(launcher) and os.fsencode(path(state_dir)) in files.read(launcher)


def take_off_path(state_dir: str) -> None:
    launcher = _launcher(state_dir)[0]
    if _is_ours(launcher, state_dir):
        files.remove(launcher)
