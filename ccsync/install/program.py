"""The installed copy: what hooks, slash commands and the scheduler run, wherever ccsync was started from."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import io
import marshal
import os
import shlex
import shutil
import zipfile
from functools import partial

from ccsync.support import files, system

_UNCHECKED_BYTECODE = (1).to_bytes(4, "little")
_ORIGIN = "made-from"


def path(state_dir: str) -> str:
    return os.path.join(state_dir, "bin", "ccsync")


def command(state_dir: str) -> list[str]:
    return [system.interpreter(), "-I", "-S", path(state_dir)]


def shell_command(state_dir: str) -> str:
    """Git Bash runs it on Windows, and takes forward slashes there."""
    return shlex.join(word.replace(os.sep, "/") for word in command(state_dir))


def install(state_dir: str, archive: bytes | None = None) -> None:
    """Python caches no bytecode for an archive, so this copy carries its own beside the source."""
    from ccsync import bundle

    python, archive = system.interpreter(), archive or bundle.build()
    first_line = os.fsencode(f"#!{'/usr/bin/env python3' if ' ' in python else python}\n")
    origin = hashlib.sha256(first_line + importlib.util.MAGIC_NUMBER + archive).digest()
    if _origin_of(path(state_dir)) == origin:
        return
    with zipfile.ZipFile(io.BytesIO(archive)) as source:
        members = _members({name: source.read(name) for name in source.namelist()})
    output = io.BytesIO()
    output.write(first_line)
    with zipfile.ZipFile(output, "w") as copy:
        for name, data in {**members, _ORIGIN: origin}.items():
            copy.writestr(zipfile.ZipInfo(name), data)
    files.write(path(state_dir), [output.getvalue()], mode=0o700)


def _origin_of(program: str) -> bytes | None:
    """None if it is missing or damaged. Release 1.0.0 noted none."""
    with contextlib.suppress(Exception), zipfile.ZipFile(program) as present:  # Damage can raise anything.
        if not present.testzip():
            return present.read(_ORIGIN) if _ORIGIN in present.namelist() else b""
    return None


def is_damaged(program: str) -> bool:
    return _origin_of(program) is None


def _members(source: dict[str, bytes]) -> dict[str, bytes]:
    """Another Python does not take this bytecode, and runs the source."""
    return {**source, **{name + "c": _bytecode(name, data) for name, data in source.items() if name.endswith(".py")}}


def _bytecode(name: str, source: bytes) -> bytes:
    header = importlib.util.MAGIC_NUMBER + _UNCHECKED_BYTECODE + importlib.util.source_hash(source)
    return header + marshal.dumps(compile(source, name, "exec", dont_inherit=True))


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
