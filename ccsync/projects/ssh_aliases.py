"""The hosts that the aliases in the user's ssh configuration stand for.

The files are read here, since `ssh -G` would run the commands of their `Match exec` lines.
"""

from __future__ import annotations

import contextlib
import fnmatch
import glob
import os
import re
from collections.abc import Iterator

from ccsync.local.machine import Machine
from ccsync.rules import paths
from ccsync.support import files

CONFIG = ".ssh/config"
_INCLUDE_DEPTH = 4


def real_host(machine: Machine, alias: str) -> str:
    """The first `HostName` that applies, as in ssh. A name that is no alias is returned as it is."""
    home = machine.on_disk(machine.home)
    found = _host_names(machine.on_disk(paths.join(machine.os, machine.home, CONFIG)), home, alias.lower(), 0)
    return next(found, alias).replace("%h", alias)


def _host_names(path: str, home: str, alias: str, depth: int) -> Iterator[str]:
    text, applies = "", True
    with contextlib.suppress(OSError):
        text = files.read(path).decode("utf-8-sig", "replace")
    for keyword, rest in re.findall(r"^[ \t]*(\w+)[ \t=]+(.*)", text, re.M):
        words = [quoted or plain for quoted, plain in re.findall(r'"([^"]*)"|([^\s"]+)', rest.partition(" #")[0])]
        if keyword.lower() in ("host", "match"):
            fitting = [word for word in words if fnmatch.fnmatchcase(alias, word.lower().lstrip("!"))]
            applies = keyword.lower() == "host" and bool(fitting) and not any(word[0] == "!" for word in fitting)
        elif applies and keyword.lower() == "hostname":
            yield from words[:1]
        elif applies and keyword.lower() == "include" and depth < _INCLUDE_DEPTH:
            for word in words:
                pattern = os.path.join(glob.escape(home), word[2:] if word[:2] == "~/" else os.path.join(".ssh", word))
                for included in sorted(glob.glob(pattern)):
                    yield from _host_names(included, home, alias, depth + 1)
