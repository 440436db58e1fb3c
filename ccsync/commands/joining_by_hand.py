"""`resolve --both` and `--edit`: one text made of two versions that overlap."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from collections.abc import Container

from ccsync.commands import terminal
from ccsync.kinds.plan import Difference, UsersTexts, Versions
from ccsync.kinds.values import joining
from ccsync.local.machine import Machine
from ccsync.rules import line_merging
from ccsync.rules.line_merging import Overlap
from ccsync.support import files, system
from ccsync.support.errors import Failure, WrongUsage
from ccsync.support.text import Text

_MARKER = rb"(?m)^(<{7}|>{7}) "


class Drafts:
    """What the user has typed. Each stays in its file until it has been used, so that not even a kill loses it."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._offered: dict[str, tuple[str, bytes]] = {}

    def new(self, difference: Difference, text: bytes) -> str:
        name = re.sub(r"[^\w.-]", "_", os.path.basename(difference.path))
        files.write(path := self._machine.state("backups", f"edited-{os.urandom(4).hex()}-{name}"), [text])
        self._offered[difference.item.id] = path, text
        return path

    def close(self, used: Container[str]) -> None:
        for item, (path, offered) in self._offered.items():
            if item not in used and os.path.isfile(path) and files.read(path).strip() not in (b"", offered.strip()):
                terminal.complain(Text("What you wrote is in {path}.", path=path))
            else:
                files.remove(path)


def texts_for(machine: Machine, differences: list[Difference], drafts: Drafts | None) -> UsersTexts:
    """With `drafts`, the user writes them in an editor."""
    texts: dict[tuple[str, Versions], bytes] = {}
    for each in differences:
        if not each.texts:
            raise WrongUsage(Text("{name} is no text that both sides have. Use --mine or --theirs.", name=each.item.id))
        text = _edited(machine, each, each.texts, drafts) if drafts else _both(each.item.id, each.texts)
        texts[each.item.id, each.texts] = text
    return UsersTexts(texts, set())


def _both(name: str, versions: Versions) -> bytes:
    text = line_merging.merged(*versions, lambda place: [*place.theirs, *place.mine]) or b""
    if not joining.is_well_formed(name, text):
        raise WrongUsage(Text("The lines of both would not be valid in {name}. Use --edit.", name=name))
    return text


def _edited(machine: Machine, difference: Difference, versions: Versions, drafts: Drafts) -> bytes:
    def marked(place: Overlap) -> list[bytes]:
        start, end = f"<<<<<<< {machine.id}".encode(), f">>>>>>> {difference.machine}".encode("utf-8", "replace")
        return [start, *place.mine, b"=======", *place.theirs, end]

    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if system.OS == "win32" else "vi")
    quote = subprocess.list2cmdline if system.OS == "win32" else shlex.join
    path = drafts.new(difference, line_merging.merged(*versions, marked) or b"")
    status, text = subprocess.call(f"{editor} {quote([path])}", shell=True), files.read(path)
    if status:
        raise Failure(Text("{editor} failed, so nothing was changed. Set EDITOR to your editor.", editor=editor))
    if not text.strip() or re.search(_MARKER, text):
        raise Failure(Text("The text was left empty or with markers, so nothing was changed."))
    return text
