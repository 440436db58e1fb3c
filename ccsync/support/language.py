"""Which language the user reads, and its catalogue."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Callable
from typing import NamedTuple

from ccsync.support import system


def _russian_form(number: int) -> int:
    if number % 10 == 1 and number % 100 != 11:
        return 0
    return 1 if 2 <= number % 10 <= 4 and not 12 <= number % 100 <= 14 else 2


def english_form(number: int) -> int:
    return int(number != 1)


PLURAL_FORMS = {"ru": _russian_form}


class Language(NamedTuple):
    catalogue: dict[str, str]
    plural_form: Callable[[int], int]


def current() -> Language | None:
    """None for English."""
    names = (os.environ.get(variable) for variable in ("CCSYNC_LANG", "LC_ALL", "LC_MESSAGES", "LANG"))
    code = (next(filter(None, names), None) or system.display_language())[:2].lower()
    return _load(code) if code in PLURAL_FORMS else None


@functools.cache
def _load(code: str) -> Language:
    import pkgutil

    return Language(json.loads(pkgutil.get_data("ccsync.languages", code + ".json") or b""), PLURAL_FORMS[code])
