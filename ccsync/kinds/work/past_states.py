"""The latest states of a checkout, so that the last one which another machine also had can be found.

It holds the ids of files and no content. Without it, the last common commit is the base of a merge. That loses
nothing, but asks more often.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from ccsync.kinds.work.checkout_state import Change, Seen, State
from ccsync.support.shapes import Shape

SHAPE: Shape = [
    (str, int, str, str, {str: lambda change: isinstance(change, str) and change.count(",") in (0, 2)}, str)
]
_KEPT_STEPS = 200


class PastState(NamedTuple):
    line: str
    revision: int
    branch: str
    head: str
    news: dict[str, str]
    """The changes that differ from those of the step before. One that is gone is empty."""
    source: str
    """A commit of the vault and a folder in it, where the content of its files can be read. Empty if it is unsent."""


class Shared(NamedTuple):
    state: State
    source: str


class History:
    def __init__(self, saved: list[list[Any]]) -> None:
        self.steps = list(map(PastState._make, saved))

    def _replayed(self, count: int) -> dict[str, str]:
        changes: dict[str, str] = {}
        for step in self.steps[:count]:
            changes.update(step.news)
        return {name: change for name, change in changes.items() if change}

    def note(self, line: str, revision: int, state: State, source: str = "") -> None:
        if self.steps and self.steps[-1][:2] == (line, revision):
            return
        before, now = self._replayed(len(self.steps)), {name: ",".join(each) for name, each in state.changes.items()}
        news = {name: now.get(name, "") for name in sorted({*before, *now}) if before.get(name) != now.get(name)}
        self.steps.append(PastState(line, revision, state.branch, state.head, news, source))
        if len(self.steps) > _KEPT_STEPS:
            self.steps[:2] = [self.steps[1]._replace(news=self._replayed(2))]

    def note_sent(self, line: str, revision: int, source: str) -> None:
        if self.steps and self.steps[-1][:2] == (line, revision):
            self.steps[-1] = self.steps[-1]._replace(source=source)

    def last_shared(self, *sides: Seen) -> Shared | None:
        """The latest state that every side grew from. An `undo` leaves states that this checkout did not grow from."""
        for count, step in reversed(list(enumerate(self.steps, 1))):
            if all(seen.get(step.line, (0, ""))[0] >= step.revision for seen in sides):
                changes = {name: Change(*each.split(",")) for name, each in self._replayed(count).items()}
                return Shared(State(step.branch, step.head, changes), step.source)
        return None
