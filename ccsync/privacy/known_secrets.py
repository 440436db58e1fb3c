"""The secret values that this machine's own configuration reveals. They are masked wherever they turn up."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import Any

from ccsync.claude import settings as client_json
from ccsync.local.machine import Machine
from ccsync.privacy.masking import placeholders, telling
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.shapes import mapping
from ccsync.support.text import Text


def given_path(machine: Machine) -> str:
    return machine.state("secrets.env")


def given(machine: Machine) -> dict[str, str]:
    """A line that cannot be read may hold a secret, so it raises."""
    path, found = given_path(machine), {}
    text = files.read(path).decode("utf-8-sig", "replace") if os.path.lexists(path) else ""
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if assignment := telling.ASSIGNMENT.match(line):
            found[assignment[1].upper()] = assignment[3]
        elif line.strip() and not line.lstrip().startswith("#"):
            raise ItemFailure(Text("Line {number} of {path} is not NAME=value. Correct it.", number=number, path=path))
    return {name: value for name, value in found.items() if value}


def _settings(machine: Machine) -> object:
    settings = client_json.read(machine.claude.settings_file) or {}
    return {key: value for key, value in settings.items() if key != "permissions"}


def _servers(machine: Machine) -> object:
    state = client_json.read(machine.claude.state_file) or {}
    return [mapping(entry).get("mcpServers") for entry in (state, *mapping(state.get("projects")).values())]


def known(machine: Machine, unreadable: Callable[[ItemFailure | OSError], None]) -> list[str]:
    """Those that can be read."""

    def read(source: Callable[[Machine], Any]) -> Any:
        try:
            return source(machine)
        except (ItemFailure, OSError) as error:
            unreadable(error)
            return {}

    values, named = [read(_settings), read(_servers)], read(given)
    hidden, found = placeholders.hide(values, "")
    # A stock password, or one that is also the user's name, is an everyday word: masking it would mangle other text.
    words = {*telling.STOCK, *re.findall(r"[A-Za-z]+", str(hidden))}
    return sorted({*found.values(), *named.values()} - words)
