"""What a run has to say about single items."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from ccsync.support.errors import Excluded, ItemFailure, Postponed, explain
from ccsync.support.text import Text


class Level(Enum):
    PROBLEM = "problem"
    """An item did not sync, and a person may have to act."""
    WAITING = "waiting"
    """An item did not sync, and will by itself."""
    NEWS = "news"
    """All is synced, and a person should know how."""


PROBLEM, WAITING, NEWS = Level.PROBLEM, Level.WAITING, Level.NEWS
_KINDS: dict[str, str] = {
    kind: kind
    for kind in (
        Text("session"), Text("project"), Text("machine"), Text("folder"), Text("file"), Text("setting"), Text("fact"),
        Text("memory"), Text("scopes"), Text("work"), Text("redaction"),
    )
}  # fmt: skip


class Item(NamedTuple):
    kind: str
    id: str
    title: str = ""

    def label(self) -> Text:
        kind = _KINDS.get(self.kind, self.kind)
        if self.title:
            return Text(
                '{kind} {id} "{title}"', kind=kind, id=self.id, title=self.title.strip().partition("\n")[0][:60]
            )
        return Text("{kind} {id}", kind=kind, id=self.id) if self.id else Text("{kind}", kind=kind)


class Notice(NamedTuple):
    level: Level
    item: Item
    text: Text

    def sentence(self) -> Text:
        return Text("{item}: {text}", item=self.item.label(), text=self.text) if self.item.id else self.text


class Attempt:
    """Known once its block has ended."""

    failure: Notice | None = None


class Notices:
    def __init__(self) -> None:
        self.notices: list[Notice] = []
        self.of_vanished_files: list[Notice] = []
        """Those of the notices that say only that a file was gone when its turn came."""

    def tell(self, level: Level, item: Item, text: Text) -> None:
        self.notices.append(Notice(level, item, text))

    @contextlib.contextmanager
    def isolating(self, item: Item) -> Iterator[Attempt]:
        """One bad item stops no other."""
        attempt = Attempt()
        try:
            yield attempt
        except Excluded:
            pass
        except (ItemFailure, OSError) as error:
            attempt.failure = Notice(WAITING if isinstance(error, Postponed) else PROBLEM, item, explain(error))
            self.notices.append(attempt.failure)
            if isinstance(error, FileNotFoundError):
                self.of_vanished_files.append(attempt.failure)
