"""Which of a checkout's untracked files are plainly part of the work. The others wait for the user's word."""

from __future__ import annotations

import codecs
import contextlib
import os
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Mapping
from functools import cached_property

from ccsync.kinds.work.checkout_state import covers
from ccsync.kinds.work.reasons import Reason
from ccsync.kinds.work.repo import Repo
from ccsync.rules import file_kinds

BY_USER, BY_SESSION, BY_ARRIVAL = "user", "session", "arrival"
"""Who has made a file part of the work."""
_SNIFFED = 8000
"""As much as git looks at to tell text from other content."""
_NAMED_OF_A_KIND, _NAMED_IN_ALL = 20, 300


def is_allowed_by_user(allowed: Mapping[str, str], name: str) -> bool:
    """A folder stands for all in it but the credentials, each of which needs a word of its own."""
    if allowed.get(name) == BY_USER:
        return True
    return name not in allowed and covers(allowed, name) and not file_kinds.is_credential(name)


class Judge:
    """Names decide first, so that a heap of build products costs no look at any of them."""

    def __init__(self, repo: Repo, allowed: Mapping[str, str], committed: Callable[[], Iterable[str]]) -> None:
        self._repo, self._allowed, self._committed = repo, allowed, committed

    def waiting(self, names: Iterable[str]) -> dict[str, Reason]:
        waiting, unasked = {}, []
        for name in names:
            if is_allowed_by_user(self._allowed, name):
                continue
            if file_kinds.is_credential(name):
                waiting[name] = Reason.CREDENTIAL
            elif name not in self._allowed:
                unasked.append(name)
        likely = {name for name in unasked if self._may_be_work(name)}
        likely -= self._heaps(likely)
        waiting.update({name: Reason.KIND for name in unasked if not (name in likely and self._is_source(name))})
        return waiting

    @cached_property
    def _kinds(self) -> set[str]:
        """What is only staged does not count, or adding one table would send all the others."""
        return set(map(file_kinds.likeness, self._committed()))

    def _may_be_work(self, name: str) -> bool:
        """One with no ending may prove to be a script."""
        return (not file_kinds.kind_of(name) or self._is_of_a_known_kind(name)) and not file_kinds.is_data(name)

    def _is_of_a_known_kind(self, name: str) -> bool:
        return file_kinds.is_common(name) or file_kinds.likeness(name) in self._kinds

    def _heaps(self, names: Collection[str]) -> set[str]:
        """Nobody writes that many files by hand. The most numerous kinds wait until the rest is few enough."""
        excess, kinds = len(names) - self._repo.machine.config["work-folder-files"], set()
        for kind, count in sorted(Counter(map(file_kinds.kind_of, names)).items(), key=lambda each: -each[1]):
            kinds.update([kind] if excess > 0 else [])
            excess -= count
        return {name for name in names if file_kinds.kind_of(name) in kinds} if kinds else set()

    def _is_source(self, name: str) -> bool:
        """A link is a line of text too. A file that cannot be read is named for that when its turn comes."""
        path = self._repo.path(name)
        with contextlib.suppress(OSError):
            if os.path.isfile(path) and not os.path.islink(path):
                with open(path, "rb") as file:
                    start = file.read(_SNIFFED)
                if not (start.startswith(b"#!") or self._is_of_a_known_kind(name)):
                    return False
                is_wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
                return (is_wide or b"\0" not in start) if start else file_kinds.is_marker(name)
        return True


def summed_up(stays: Mapping[str, Reason], singled_out: Container[str]) -> dict[str, Reason]:
    """A heap of files that wait is named as `*.o`, so that a snapshot does not grow or change with it."""
    heaped = {name: file_kinds.kind_of(name) for name, why in stays.items() if why in (Reason.KIND, Reason.SIZE)}
    heaped = {name: kind for name, kind in heaped.items() if name not in singled_out and not name.endswith("/")}
    counts = Counter(heaped.values())
    is_crowded = sum(count for count in counts.values() if count <= _NAMED_OF_A_KIND) > _NAMED_IN_ALL

    def summary(name: str) -> str:
        if name in heaped and counts[heaped[name]] > _NAMED_OF_A_KIND:
            return f"*.{heaped[name].lstrip('.')}".rstrip(".")
        return "*" if name in heaped and is_crowded else name

    return {summary(name): why for name, why in stays.items()}
