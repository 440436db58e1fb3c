"""One text made of what two machines have changed in a file."""

from __future__ import annotations

import json
import re

from ccsync.kinds.plan import Versions
from ccsync.kinds.values.base_texts import is_text
from ccsync.kinds.values.collection import Collection
from ccsync.kinds.values.sides import Sides
from ccsync.kinds.values.stored_values import Value
from ccsync.rules import line_merging


def versions_of(collection: Collection, sides: Sides, base: bytes | None) -> Versions | None:
    """What is no difference, such as a fact's date, is taken from the other machine."""
    mine, theirs = collection.comparable(sides.packed), sides.stored.value
    if not (mine and theirs and is_text(mine.content) and is_text(theirs.content)):
        return None
    old = collection.comparable(Value(base)) if base is not None else None
    return Versions(old.content if old else None, mine.content, theirs.content)


def by_itself(name: str, versions: Versions) -> bytes | None:
    """Returns None unless the changes are in different places, and the result is still of its format."""
    merged = None if versions.base is None else line_merging.merged(*versions, settle=lambda _: None)
    return merged if merged is not None and is_well_formed(name, merged) else None


def is_well_formed(name: str, text: bytes) -> bool:
    """Lines from two sides can break JSON, or give one key two values there or in a frontmatter."""
    try:
        if name.lower().endswith(".json"):
            json.loads(text, object_pairs_hook=_with_no_key_twice)
        elif frontmatter := re.match(rb"(?s)(?:\xef\xbb\xbf)?---\s*\n(.*?)\n---", text):
            _with_no_key_twice(re.findall(rb"(?m)^([\w-]+):(.*)", frontmatter[1]))
    except (ValueError, RecursionError):
        return False
    return True


def _with_no_key_twice(members: list[tuple[str, object]]) -> None:
    if len(dict(members)) < len(members):
        raise ValueError


def arriving(collection: Collection, name: str, sides: Sides, text: bytes, *, ran: bool) -> Value | None:
    """Returns the text as it is written here, unless that would put a mask in a secret's place."""
    assert sides.local and sides.stored.value
    runs = sides.stored.value.runs if sides.local.runs == ran else sides.local.runs
    value = collection.render(name, sides.stored._replace(value=Value(text, runs)), sides.local)
    return None if value is None or collection.masks_a_secret(value, sides.local) else value
