"""What each kind of data hands to the engine. Planning changes nothing, so a dry run shows the real plan."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ccsync.privacy.policy import Outbox
from ccsync.support.errors import Excluded, ItemFailure, explain
from ccsync.support.text import Text
from ccsync.vault.store import Snapshot

PROBLEM = "problem"
"""An item did not sync, and a person may have to act."""
WAITING = "waiting"
"""An item did not sync, and will by itself."""
NEWS = "news"
"""All is synced, and a person should know how."""

MINE, THEIRS = "mine", "theirs"

Published = Callable[[Snapshot], None]


_KINDS: dict[str, str] = {
    kind: kind
    for kind in (
        Text("session"), Text("project"), Text("machine"), Text("folder"), Text("file"), Text("setting"), Text("fact"),
        Text("memory"), Text("scopes"),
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
    level: str
    item: Item
    text: Text

    def sentence(self) -> Text:
        return Text("{item}: {text}", item=self.item.label(), text=self.text) if self.item.id else self.text


class Send(NamedTuple):
    item: Item
    what: Text
    write: Callable[[Outbox], Published]
    """Adds to a commit, and returns what to remember once that commit is in the vault."""
    plan_again: bool = False
    follows_pull: bool = False
    """It answers something that a pull did, and goes at the end of that pull."""
    has_text: bool = True
    """Without any, it needs no masks."""


class Receive(NamedTuple):
    item: Item
    what: Text
    apply: Callable[[], None]
    plan_again: bool = False
    reads: Sequence[str] = ()
    """The large blobs that it will read, in order."""
    only_adds: bool = False
    """It adds what a session lacks, and neither moves, splits nor deletes it."""


class Difference(NamedTuple):
    """Something that this machine and the vault have differently, and that no sync will change by itself."""

    item: Item
    mine: str
    theirs: str
    machine: str
    lost_with: str | None
    path: str

    def answers_to(self, name: str) -> bool:
        """A folder or a key stands for all that it holds."""
        return name in (self.item.id, self.lost_with) or self.item.id.startswith((name + "/", name + ".", name + " "))


class Selection(NamedTuple):
    kinds: str = "all"
    session: str | None = None
    project: str | None = None
    restore: bool = False
    """Fetch the session even if it is old, or was deleted here."""
    thorough: bool = False
    """Look also at what has not changed."""
    choice: tuple[str, str] = ("", "")
    """A difference's name, and whose side settles it."""

    def covers(self, kind: str) -> bool:
        if self.kinds != "all":
            return kind in self.kinds.split()
        return kind == "session" or not (self.session or self.restore or (self.project and kind == "tools"))


EVERYTHING, NO_DATA = Selection(), Selection("none")


class Plan:
    def __init__(self) -> None:
        self.sends: list[Send] = []
        self.receives: list[Receive] = []
        self.notices: list[Notice] = []
        self.remember: list[Callable[[], None]] = []
        """Tidying and caching that is right whatever else happens to the plan. A dry run skips it."""
        self.after_receiving: list[Callable[[], None]] = []
        self.differences: list[Difference] = []
        self.new_code: list[tuple[str, Item]] = []
        """What was received that can run code, with the machine that it came from."""
        self.masked = 0
        self.more_to_send = False
        self.behind: dict[str, Text] = {}
        """For each open session that lacks turns, what to tell its user before they add one."""

    def tell(self, level: str, item: Item, text: Text) -> None:
        self.notices.append(Notice(level, item, text))

    @contextlib.contextmanager
    def isolating(self, item: Item) -> Iterator[None]:
        """One bad item stops no other."""
        try:
            yield
        except Excluded:
            pass
        except (ItemFailure, OSError) as error:
            self.tell(PROBLEM, item, explain(error))
