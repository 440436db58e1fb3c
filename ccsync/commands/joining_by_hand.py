"""`resolve --both` and `--edit`: one text made of two versions that overlap."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from collections.abc import Iterable

from ccsync.commands import terminal
from ccsync.kinds.plan import Difference, Versions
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
        self._paths: dict[str, str] = {}

    def new(self, difference: Difference) -> str:
        name = re.sub(r"[^\w.-]", "_", os.path.basename(difference.path))
        self._paths[difference.item.id] = self._machine.state("backups", f"edited-{os.urandom(4).hex()}-{name}")
        return self._paths[difference.item.id]

    def discard(self, names: Iterable[str]) -> None:
        for name in self._paths.keys() & names:
            files.remove(self._paths.pop(name))

    def tell_of_unused(self) -> None:
        for path in self._paths.values():
            terminal.complain(Text("What you wrote is in {path}.", path=path))


def texts_for(machine: Machine, differences: list[Difference], drafts: Drafts | None) -> dict[Versions, bytes]:
    """With `drafts`, the user writes them in an editor."""
    texts: dict[Versions, bytes] = {}
    for each in differences:
        if not each.texts:
            raise WrongUsage(Text("{name} is no text that both sides have. Use --mine or --theirs.", name=each.item.id))
        texts[each.texts] = _edited(machine, each, each.texts, drafts) if drafts else _both(each.item.id, each.texts)
    return texts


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
    files.write(path := drafts.new(difference), [offered := line_merging.merged(*versions, marked) or b""])
    status, text = subprocess.call(f"{editor} {quote([path])}", shell=True), files.read(path)
    if status or not text.strip() or re.search(_MARKER, text):
        if not text.strip() or text == offered:
            drafts.discard([difference.item.id])
        if status:
            raise Failure(Text("{editor} failed, so nothing was changed. Set EDITOR to your editor.", editor=editor))
        raise Failure(Text("The text was left empty or with markers, so nothing was changed."))
    return text
