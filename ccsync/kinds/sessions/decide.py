"""What becomes of one local transcript. All of that is decided here, from plain values, and nothing is read or written.

The vault keeps one log for each session, and a client that resumes it shows the newest turn with its ancestors. So a
turn that is added to a log hides every turn that is not its ancestor. That is right if the user has rewound, and wrong
in any other case. Three rules follow:

1. A turn joins a log only if it follows the log's newest turn, or is surely a rewind.
2. Any other turn begins a *fork*: a new session, whose id is derived from that turn, so that all machines agree on it.
3. A file is replaced only when other files on this machine hold all the turns that would go with it.

A fork is a session like any other once it is in the vault. The other machines have no file of it, so there is nothing
to decide there: they receive it whole.

Each step leaves a state from which the same rules go on, so a kill between two steps needs no rule of its own.
`tests/explore` calls `decide` in every state of a small world.

The words used here:

- A *turn* is one record of a prompt, an answer or a tool's result. It names the turn that it follows.
- A *side* is a run of turns that only one of two conversations has, after their common past.
- A *fence* is a line of ccsync's own in the local transcript, with which each pull of turns begins.
- A *rollback* puts the vault back to an earlier state, as restoring a backup does. Its later turns are then only in
  the machines' files, and look unsent there.
"""

from __future__ import annotations

import uuid
from collections.abc import Callable, Collection, Sequence
from enum import Enum, auto
from typing import NamedTuple

REPEAT = "\n"
"""A compaction can write a record again. So that it can be sent, the repeat's id is its uuid, this, and a number."""


class Happened(Enum):
    TURN = auto()
    FENCE = auto()
    """A pull began. The id is the newest turn that it brings."""
    LOADED = auto()
    """A client started, and its hook saw that it had loaded the turn with this id."""
    POINTER = auto()
    """A client noted where the next one is to resume. The id is the turn that this leads to."""
    DAMAGE = auto()
    """A crash has torn off the pointer to the newest turn, so the client that wrote next had loaded an older side."""
    MOVE_HERE = auto()
    """The session went to the folder that the file is in. The id is that of the next record, if there is one."""
    MOVE_ELSEWHERE = auto()
    PLACED = auto()
    """The file was put into its folder by ccsync, because of a move that it may have no line of."""


class Event(NamedTuple):
    """A line of a transcript that matters to the decision."""

    what: Happened
    id: str = ""
    follows: str = ""
    """Of a turn, the nearest turn among its ancestors."""


class LocalFile(NamedTuple):
    session: str
    events: Sequence[Event]
    known_fork: str = ""
    """The fork that it was last synced with, if the user has since deleted a session on the way to that one."""


class VaultLog(NamedTuple):
    turns: Sequence[str]
    records: Collection[str]
    """The ids of its turns, and of the other records that have one."""
    moves: int
    is_in_this_folder: bool
    """Whether the local file lies in a folder where this session belongs."""


Vault = Callable[[str], "VaultLog | None"]


class Openness(Enum):
    CLOSED = auto()
    WAITING = auto()
    """A client has it open and waits for its user. The hooks will make it load new turns before it goes on."""
    AT_WORK = auto()
    """A client has it open, and is in a turn or out of the hooks' reach."""


class Circumstances(NamedTuple):
    """What else holds on this machine. Details are all but turns: titles, say, and a subagent's files."""

    openness: Openness
    turns_in: Callable[[str], Collection[str] | None]
    """Returns the turns in the local file of another session, or None if there is no such file."""
    has_unsent_details: bool = False
    lacks_details: bool = False
    has_better_folder: bool = False
    """The user has told ccsync that the session's project lies in another folder."""


class Action(Enum):
    SEND = auto()
    """Add what the session's log lacks. This begins the log if there is none."""
    FORK = auto()
    """Begin the fork's log with the past that it shares with its parent, and add this file's own lines."""
    APPEND = auto()
    """Add what the file lacks to its end, behind a fence."""
    REBUILD = auto()
    """Write the file anew, in the log's order and with its own lines last."""
    MOVE = auto()
    """Take the file to the session's folder."""
    FETCH = auto()
    """Bring another session's file up to date, or bring it here at all. This file waits for that."""
    COPY = auto()
    """Write this file's conversation under the fork's id."""
    GIVE_BACK = auto()
    """Replace the file with the vault's session of its id."""
    WAIT = auto()
    """The file must change, and cannot while it is open."""


class Step(NamedTuple):
    action: Action
    session: str
    until: str = ""
    """A send stops before this turn."""


class Home(NamedTuple):
    """The vault session that a file belongs to. It may not exist yet."""

    session: str
    parents: Sequence[str]
    """The sessions that it has forked off, the file's own first. There are none unless it has diverged."""
    until: str
    """A later unsent turn that must not join this session. It is looked at when the turns before it have gone."""
    has_moved_here: bool
    """The user has taken the session to the file's folder, and the vault has yet to hear of it."""


def decide(file: LocalFile, vault: Vault, here: Circumstances) -> list[Step]:
    """Returns the steps in their order. `ccsync pull` skips SEND and FORK, and `ccsync push` takes only those."""
    home = find_home(file, vault)
    log, sends = vault(home.session), []
    if log is None:
        # The session is new, or has just diverged, or a rollback has taken it out of the vault.
        sends = [Step(Action.FORK if home.parents else Action.SEND, home.session, home.until)]
    elif _unsent_turns(file, log) or home.has_moved_here or here.has_unsent_details:
        # This is the everyday case: the conversation has gone on here.
        sends = [Step(Action.SEND, home.session, home.until)]
    if home.until:
        # The rest of the file belongs to yet another session, which is known only after this send.
        return sends
    changes = _split(file, vault, home, here, not sends) if home.parents else _catch_up(file, log, home, here)
    may_append = here.openness is Openness.WAITING and log is not None and bool(_missing_turns(file, log))
    if changes and here.openness is not Openness.CLOSED and not (may_append and changes[0].action is Action.APPEND):
        # A client reads its file once and then writes on to the same name. New turns may be added under a client that
        # will load them. Any other change would cut its next turn off from its history.
        changes = [Step(Action.WAIT, home.session)]
    return sends + changes


def find_home(file: LocalFile, vault: Vault) -> Home:
    doubtful = Doubt(file.events).turns
    session, parents = (file.known_fork, [file.session]) if file.known_fork else (file.session, [])
    log = nearest_log = vault(session)
    while log is not None and (unsent := _unsent_turns(file, log)):
        fork = fork_id(session, unsent[0].id)
        # If the fork exists, this very turn has begun it. The turn stays there, though a rollback may since have
        # taken the turns that it was in conflict with.
        if vault(fork) is None and _joins(file, log, unsent[0], doubtful):
            break
        # The desktop and the laptop both went on from the same turn, and the desktop reached the vault first.
        parents.append(session)
        session, log = fork, vault(fork)
        nearest_log = log or nearest_log
    # A file can hold two sides that are both unsent: turns that were pulled and then lost in a rollback, and after
    # them a turn of a client that missed them. The first side goes first, so that the second is seen to conflict.
    later_turns = _unsent_turns(file, nearest_log)[1:]
    until = next((turn.id for turn in later_turns if turn.id in doubtful), "")
    going = before(file.events, until)
    has_moved_here = nearest_log is not None and _has_unsent_move(going, nearest_log)
    if log is None and has_ever_moved(file):
        # A new log takes the file's folder. The other machines follow only if the log tells of a move there.
        moves = _moves(going)
        tells_of_move_here = bool(moves) and moves[-1].what is Happened.MOVE_HERE
        has_moved_here = has_moved_here or not tells_of_move_here
    return Home(session, parents, until, has_moved_here)


def _joins(file: LocalFile, log: VaultLog, turn: Event, doubtful: Collection[str]) -> bool:
    """Whether the file's first unsent turn can be added to the log with nothing hidden against the user's will."""
    newest = log.turns[-1] if log.turns else ""
    if turn.follows == newest:
        return True
    # The user went back and asked differently. That hides only turns that they had before their eyes.
    return turn.id not in doubtful and not _missing_turns(file, log)


class Doubt:
    """Finds the turns that pass over others, and may have done so unknowingly.

    A rewind and the turn of a client that missed a pull are the same bytes. What tells them apart is the fence: after
    one, no turn is taken for a rewind until a client here is known to have the pulled turns. Nor is the turn
    that follows damage.
    """

    def __init__(self, events: Sequence[Event]) -> None:
        self.turns: set[str] = set()
        self._newest = ""
        self._is_sure = True
        """Whether the client that writes next is known to have the newest turn."""
        self._awaited = ""
        """The last turn of a pull, until it has appeared. It never does if a kill has cut that pull short."""
        self._since_fence: list[str] = []
        self._own_side: set[str] = set()
        """If the file holds two sides, the turns of the later one."""
        self._resumes_own_side = False
        for event in events:
            is_about_newest = event.id == _uuid_of(self._newest)
            if event.what is Happened.FENCE:
                self._is_sure, self._awaited, self._since_fence = False, "" if is_about_newest else event.id, []
            elif event.what is Happened.LOADED and is_about_newest:
                # The hook vouches for this client. So its very first act can be to rewind the other machine's turn.
                self._is_sure, self._awaited = True, ""
            elif event.what is Happened.DAMAGE:
                self._is_sure = False
            elif event.what is Happened.POINTER:
                self._resumes_own_side = event.id in self._own_side
                self._is_sure = self._is_sure or (self._resumes_own_side and not self._awaited)
            elif event.what is Happened.TURN:
                self._see(event)

    def _see(self, turn: Event) -> None:
        if self._newest in ("", turn.follows):
            # A turn that goes on from the whole pull shows that its client had loaded it.
            self._is_sure = self._is_sure or not self._awaited
        elif not self._is_sure or self._may_be_of_other_side(turn):
            self.turns.add(turn.id)
            if not self._awaited:
                self._own_side, self._resumes_own_side = {turn.id}, False
        if self._own_side:
            self._own_side.add(turn.id)
        self._newest = turn.id
        self._since_fence.append(turn.id)
        if _uuid_of(turn.id) == self._awaited:
            # The pull was not cut short, so all these turns are the vault's, where only a rewind passes over others.
            self._awaited = ""
            self.turns.difference_update(self._since_fence)

    def _may_be_of_other_side(self, turn: Event) -> bool:
        """If a client that missed a pull is killed before it writes its pointer, the next one loads the pulled side."""
        return bool(self._own_side) and turn.follows not in self._own_side and not self._resumes_own_side

    @property
    def open_fence(self) -> str:
        """The turn that a client here has yet to be seen with, or nothing.

        A later reading can begin with a fence for that turn, in place of all the events so far.
        """
        return "" if self._is_sure else self._awaited or _uuid_of(self._newest)


def _catch_up(file: LocalFile, log: VaultLog | None, home: Home, here: Circumstances) -> list[Step]:
    """Returns the steps for a file that belongs to the session of its own id."""
    if here.has_better_folder or (log is not None and not home.has_moved_here and must_follow(file, log)):
        # The move comes first, since the paths in new lines depend on the folder.
        return [Step(Action.MOVE, home.session)]
    if log is None:
        return []
    missing = _missing_turns(file, log)
    if missing and (_unsent_turns(file, log) or missing != list(log.turns[-len(missing) :])):
        # The file was deleted while it was open, and its client went on in a new one, which lacks the beginning.
        return [Step(Action.REBUILD, home.session)]
    # The conversation has gone on elsewhere.
    return [Step(Action.APPEND, home.session)] if missing or here.lacks_details else []


def _split(file: LocalFile, vault: Vault, home: Home, here: Circumstances, is_all_sent: bool) -> list[Step]:
    """Returns the steps by which a file that has diverged takes its fork's id, and gives the old id back.

    That the vault has its turns is not enough for that. If the file went and the vault were then rolled back, they
    would be lost.
    """
    own = {turn.id for turn in _unsent_turns(file, vault(file.session))}
    for parent in home.parents[1:]:
        # The file has forked twice, and the earlier side is hidden in it. That side needs a file of its own.
        held, log = here.turns_in(parent), vault(parent)
        if log is not None and not own.intersection(log.turns).issubset(held or ()):
            return [Step(Action.FETCH, parent)]
    held = here.turns_in(home.session)
    if held is None:
        return [Step(Action.COPY, home.session), Step(Action.GIVE_BACK, file.session)]
    if is_all_sent and own.issubset(held):
        # A kill came between the copy and the giving back.
        return [Step(Action.GIVE_BACK, file.session)]
    # After such a kill, the user may have gone on in the old file. That reaches the fork's file by way of the vault.
    return [Step(Action.FETCH, home.session)]


def must_follow(file: LocalFile, log: VaultLog) -> bool:
    """Whether another machine has moved the session, so that the file must go to where the vault has it.

    A session that has never moved stays where it is, even if that folder is no longer bound to its project.
    """
    return not log.is_in_this_folder and (log.moves > 0 or has_ever_moved(file))


def has_ever_moved(file: LocalFile) -> bool:
    return bool(_moves(file.events)) or any(event.what is Happened.PLACED for event in file.events)


def _moves(events: Sequence[Event]) -> list[Event]:
    return [event for event in events if event.what in (Happened.MOVE_HERE, Happened.MOVE_ELSEWHERE)]


def _has_unsent_move(events: Sequence[Event], log: VaultLog) -> bool:
    """A move has no id, and another machine's looks just like it. So it counts as sent when the next record is."""
    moves = _moves(events)
    last = next((move for move in reversed(moves) if move.what is Happened.MOVE_HERE), None)
    if last is None:
        return False
    has_more_moves = len(moves) > log.moves
    if log.is_in_this_folder and not has_more_moves:
        # The move was pulled, the file has followed it, and only the next record is this machine's.
        return False
    return last.id not in log.records if last.id else has_more_moves


def _unsent_turns(file: LocalFile, log: VaultLog | None) -> list[Event]:
    sent = log.records if log else ()
    return [event for event in file.events if event.what is Happened.TURN and event.id not in sent]


def _missing_turns(file: LocalFile, log: VaultLog) -> list[str]:
    present = {event.id for event in file.events if event.what is Happened.TURN}
    return [turn for turn in log.turns if turn not in present]


def before(events: Sequence[Event], turn: str) -> Sequence[Event]:
    """Returns the events before that turn, or all of them if none is named."""
    places = (place for place, event in enumerate(events) if event.what is Happened.TURN and event.id == turn)
    return events[: next(places)] if turn else events


def fork_id(parent: str, first_own_turn: str) -> str:
    try:
        namespace = uuid.UUID(parent)
    except ValueError:
        namespace = uuid.uuid5(uuid.NAMESPACE_URL, parent)
    return str(uuid.uuid5(namespace, _uuid_of(first_own_turn).encode("utf-8", "backslashreplace").decode()))


def _uuid_of(turn: str) -> str:
    """The number of a repeat depends on where the reading began. The uuid is the same everywhere."""
    return turn.partition(REPEAT)[0]
