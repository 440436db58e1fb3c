"""Why work stays on its machine, and how that is put to the user."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum

from ccsync.support.text import Text, joined, listed


class Reason(Enum):
    """Why a file, or all of the work, stays on its machine."""

    SECRET = "secret"
    SIZE = "size"
    FILTER = "filter"
    REPOSITORY = "repository"
    WAS_IGNORED = "was-ignored"
    PRIVATE = "private"
    BUSY = "busy"
    UNREADABLE = "unreadable"
    OVERLOOKED = "overlooked"
    KIND = "kind"
    CREDENTIAL = "credential"
    MASK = "mask"
    ROUTING = "routing"
    PROFILE = "profile"


ALL_WORK = "*"
_WORDS = {
    Reason.SECRET: Text("{name} (it holds a secret)", name=""),
    Reason.SIZE: Text("{name} (over the limits)", name=""),
    Reason.FILTER: Text("{name} (kept by LFS or another filter)", name=""),
    Reason.REPOSITORY: Text("{name} (a submodule or a repository of its own)", name=""),
    Reason.WAS_IGNORED: Text("{name} (ignored until lately)", name=""),
    Reason.PRIVATE: Text("{name} (it may be private)", name=""),
    Reason.BUSY: Text("{name} (git is in the middle of a merge or rebase)", name=""),
    Reason.UNREADABLE: Text("{name} (it cannot be read)", name=""),
    Reason.OVERLOOKED: Text("{name} (git is told to overlook it)", name=""),
    Reason.KIND: Text("{name} (untracked, and not plainly part of the work)", name=""),
    Reason.CREDENTIAL: Text("{name} (untracked, and named like a credential)", name=""),
    Reason.MASK: Text("{name} (a mask stands in it where a secret may have been)", name=""),
    Reason.ROUTING: Text("{name} (it decides where prompts go or which shell runs)", name=""),
    Reason.PROFILE: Text("{name} (another profile works here too, and does not use this vault)", name=""),
}


def explained(stays: Mapping[str, str]) -> Text:
    by_reason: dict[str, list[str]] = {}
    for name, reason in sorted(stays.items()):
        by_reason.setdefault(reason, []).append(name)
    words = {reason.value: text.template for reason, text in _WORDS.items()}
    named = {key: Text("all of it") if names == [ALL_WORK] else listed(names, 5) for key, names in by_reason.items()}
    return joined([Text(words.get(reason, "{name}"), name=names) for reason, names in named.items()])
