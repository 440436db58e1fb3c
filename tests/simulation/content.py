"""Whether what arrived says what was written, in the reader's paths. It shares no code with ccsync."""

import functools
import re


def separator(computer):
    return "\\" if computer.os == "win32" else "/"


@functools.cache
def _paths(home, code, slash, rolled_back):
    """`notes` has no remote, so a stand-in may take its place, and `notes/api` may be a project of its own.

    `shop` binds by its remote, and has a stand-in only if a rollback made the vault forget that remote.
    """
    home, code, slash = map(re.escape, (home, code, slash))
    stand_in = f"{home}{slash}claude-sessions{slash}"
    folders = {
        "shop": f"{code}{slash}shop" + (f"|{stand_in}shop" if rolled_back else ""),
        "notes": rf"{code}{slash}notes|{stand_in}notes(?:-\d)?",
        "notes_api": rf"{stand_in}api(?:-\d)?",
        "home": home,
    }
    roots = "|".join(f"(?P<{name}>{pattern})" for name, pattern in folders.items())
    return re.compile(rf"(?:{roots})(?P<tail>(?:{slash}[\w.-]+)*)(?!\S)")


def neutral(value, computer):
    """The value with this computer's paths, spelled as its system spells them, turned into `<>shop/src/a.py`."""
    slash = separator(computer)

    def name(match):
        root = next(root for root, found in match.groupdict().items() if found)
        return "<>" + root.replace("_", "/") + match["tail"].replace(slash, "/")

    if isinstance(value, dict):
        return {key: neutral(each, computer) for key, each in value.items() if key != "sessionId"}
    if isinstance(value, list):
        return [neutral(each, computer) for each in value]
    if isinstance(value, str) and slash in value:
        return _paths(computer.home, computer.code, slash, computer.world.rolled_back).sub(name, value)
    return value
