"""What each kind of data hands to the engine. Planning changes nothing, so a dry run shows the real plan."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from ccsync.claude.transcript import Transcript
from ccsync.kinds.approvals import Awaited
from ccsync.local.open_session import Alert
from ccsync.privacy.policy import Outbox
from ccsync.support.files import Json
from ccsync.support.notices import Item, Notices
from ccsync.support.text import Text
from ccsync.vault.store import Snapshot

Published = Callable[[Snapshot], None]


class Send(NamedTuple):
    item: Item
    what: Text
    write: Callable[[Outbox], Published | None]
    """Adds to a commit, and returns what to remember once that commit is in the vault."""
    plan_again: bool = False
    follows_pull: bool = False
    """It answers something that a pull did, and goes at the end of that pull."""
    has_text: bool = True
    """Without any, it needs no masks."""
    parts: Sequence[str] = ()
    """All that `what` sums up."""
    deletes: bool = False
    is_told: bool = True
    """Otherwise it is mere bookkeeping, and no report lists it."""


class Effect(Enum):
    """What a receive does to this machine."""

    ADDS = auto()
    """It only adds what a session lacks."""
    CHANGES = auto()
    REPLANS = auto()
    """What else is to be done shows only in a new plan."""
    MERGES = auto()
    """Like `REPLANS`, and what it has written is yet to be sent."""
    MOVES = auto()
    """Like `REPLANS`, and the item's other receives no longer hold."""


class Receive(NamedTuple):
    item: Item
    what: Text
    apply: Callable[[], None]
    effect: Effect = Effect.CHANGES
    reads: Sequence[str] = ()
    """The large blobs that it will read, in order."""
    deletes: bool = False


class Versions(NamedTuple):
    """Of one text file, as the vault would hold them."""

    base: bytes | None
    mine: bytes
    theirs: bytes


class UsersTexts(NamedTuple):
    """What the user has made of both sides. Each text holds only for the versions that it was made of."""

    by_item: Mapping[tuple[str, Versions], bytes]
    taken: set[str]
    """The plan adds the items whose text still holds."""


class Difference(NamedTuple):
    """Something that this machine and the vault have differently, and that no sync will change by itself."""

    item: Item
    mine: str
    theirs: str
    machine: str
    lost_with: str | None
    path: str
    texts: Versions | None = None
    """None unless it is a text file that both sides have."""

    def answers_to(self, name: str) -> bool:
        """A folder or a key stands for all that it holds."""
        return name in (self.item.id, self.lost_with) or self.item.id.startswith((name + "/", name + ".", name + " "))


class ActiveSession(NamedTuple):
    """A session that has something to send, and where it runs."""

    session: str
    """Its id in the vault."""
    local_id: str
    """It differs while a side that has diverged is open."""
    directory: str
    turn: str
    """The uuid of its newest turn, if that is unsent."""
    time: float
    """When that turn was written, or 0."""
    written: Iterable[str]
    """The files that its file tools have written."""
    unsent: Sequence[tuple[Transcript, int]]
    """Its logs that have unsent lines, each with the offset from which they may."""
    last_turn: Json


class PulledLines(NamedTuple):
    """The bytes that a pull added to a transcript, and where the session runs."""

    session: str
    directory: str
    path: str
    start: int
    end: int


class Side(Enum):
    MINE = auto()
    THEIRS = auto()


class Selection(NamedTuple):
    """What a run covers."""

    kinds: Sequence[str] | None = None
    """None for all that have the session or project, if one is named."""
    session: str | None = None
    project: str | None = None
    restore: bool = False
    """Fetch the session even if it is old, or was deleted here."""
    thorough: bool = False
    """Look also at what has not changed."""
    choice: tuple[str, Side | UsersTexts] | None = None
    """A difference's name, and whose side settles it, or the texts that the user has made of both."""


EVERYTHING, NO_DATA = Selection(), Selection(())


class Plan(Notices):
    def __init__(self) -> None:
        super().__init__()
        self.sends: list[Send] = []
        self.receives: list[Receive] = []
        self.remember: list[Callable[[], None]] = []
        """Tidying and caching that is right whatever else happens to the plan. A dry run skips it."""
        self.after_receiving: list[Callable[[], None]] = []
        self.differences: list[Difference] = []
        self.widened: list[tuple[str, Item]] = []
        """What was received that may let the model do more unasked, with the machine that it came from."""
        self.new_code: list[tuple[str, Item]] = []
        """What was received that can run code, with the machine that it came from."""
        self.awaited: list[Awaited] = []
        self.forgotten: list[str] = []
        """The sessions that the sends take out of the vault for good."""
        self.uses: list[ActiveSession] = []
        self.arrivals: list[PulledLines] = []
        self.masked = 0
        self.more_to_send = False
        self.alerts: dict[str, Alert] = {}
        """What to tell the user of an open session at their next prompt."""
