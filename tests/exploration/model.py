"""Two machines and a vault as plain values, and all that can happen to them next.

Every step of a sync is what the real `decide` returns. Only the carrying out is modelled, and the client. A kill is
simply that the next step is not taken, and an append can stop after any of its turns.
"""

from typing import NamedTuple

from ccsync.kinds.sessions import decide as rules
from ccsync.kinds.sessions.decide import Action, Circumstances, Event, Happened, LocalFile, Openness, VaultLog

FIRST_SESSION = "11111111-1111-4111-8111-111111111111"
_OF_A_PULL = (Happened.FENCE, Happened.LOADED)


class Bounds(NamedTuple):
    """Kills and wipes have none."""

    turns: int = 3
    moves: int = 1
    rollbacks: int = 1


class Turn(NamedTuple):
    id: str
    follows: str


class Move(NamedTuple):
    """With the record that follows it, which has this id."""

    id: str
    to: int


class File(NamedTuple):
    lines: tuple
    """Turns, moves, and ccsync's markers as events."""
    folder: int
    tips: frozenset
    """The turns that the last pointer may lead to. A stale client that closes can point away from a pull."""
    is_pull_noted: bool = False
    """Whether this machine's state knows when the last pull ended, so that a start hook can vouch for it."""


class Log(NamedTuple):
    lines: tuple
    folder: int


class Client(NamedTuple):
    session: str
    tip: str


class Machine(NamedTuple):
    files: tuple = ()
    """Pairs of a session and its file, sorted."""
    client: tuple = ()


class Story(NamedTuple):
    """What the user has done so far. A state is judged by this, and no sync can see it."""

    turns: tuple
    """All that were ever written."""
    rewound: frozenset = frozenset()
    used: Bounds = Bounds(0, 0, 0)
    may_fork: bool = False
    """Whether something has happened that excuses a second session."""


def start():
    """Returns the story, the vault, and what each machine has."""
    first = Turn("0", "")
    machine = Machine(((FIRST_SESSION, File((first,), 0, frozenset("0"))),))
    return Story((first,)), ((FIRST_SESSION, Log((first,), 0)),), machine


def put(pairs, key, value):
    return tuple(sorted((*((name, each) for name, each in pairs if name != key), *([(key, value)] if value else ()))))


def turns_of(lines):
    return [line.id for line in lines if isinstance(line, Turn)]


def shared_lines(lines):
    return tuple(line for line in lines if not isinstance(line, Event))


def chain(turns, tip):
    """What a client shows from that turn, oldest first."""
    follows = dict(turns)
    return (*chain(turns, follows[tip]), tip) if tip else ()


# A sync


def _as_event(line, folder):
    if isinstance(line, Turn):
        return Event(Happened.TURN, *line)
    if isinstance(line, Move):
        return Event(Happened.MOVE_HERE if line.to == folder else Happened.MOVE_ELSEWHERE, line.id)
    return line


def _as_log(log, folder):
    moves = sum(isinstance(line, Move) for line in log.lines)
    return VaultLog(turns_of(log.lines), {line.id for line in log.lines}, moves, log.folder == folder)


def _whole(log, *markers):
    return File((*log.lines, *markers), log.folder, frozenset(turns_of(log.lines)[-1:]))


class _Sync:
    """What a sync can do next for one file. Each outcome is a description, the vault, and this machine's files."""

    def __init__(self, vault, machine, session):
        self.vault, self.files, self.session, self.client = vault, machine.files, session, machine.client
        self.logs, self.file = dict(vault), dict(machine.files)[session]
        logs = {name: _as_log(log, self.file.folder) for name, log in vault}
        self.local = LocalFile(session, [_as_event(line, self.file.folder) for line in self.file.lines])
        self.home = rules.find_home(self.local, logs.get)
        own, stored = {*shared_lines(self.file.lines)}, {*self.logs.get(self.home.session, Log((), 0)).lines}
        self.is_open = bool(machine.client) and machine.client.session == session
        turns_in = {name: turns_of(file.lines) for name, file in machine.files}.get
        # A client at work allows less than one that waits, and a step can always be left out.
        openness = Openness.WAITING if self.is_open else Openness.CLOSED
        here = Circumstances(openness, turns_in, bool(own - stored), bool(stored - own))
        self.steps = rules.decide(self.local, logs.get, here)

    def outcomes(self):
        sends = [step for step in self.steps if step.action in (Action.SEND, Action.FORK)]
        for step in sends:
            yield step.action.name, put(self.vault, step.session, self._sent(step)), self.files
        files = self.files
        for step in self.steps[len(sends) :]:
            for name, after in getattr(self, f"_{step.action.name.lower()}")(step, files):
                yield name, self.vault, after
                files = after

    def _sent(self, step):
        lines = shared_lines(self.file.lines)
        lines = lines[: [line.id for line in lines].index(step.until)] if step.until else lines
        log = self.logs.get(step.session) or Log((), self.file.folder)
        folder = self.file.folder if self.home.has_moved_here else log.folder
        new = [line for line in lines if line not in log.lines]
        if self.home.has_moved_here and [line.to for line in new if isinstance(line, Move)][-1:] != [folder]:
            new.append(Move(f"to {folder} in {step.session} at {len(log.lines)}", folder))
        return Log((*log.lines, *new), folder)

    def _append(self, step, files):
        log, file = self.logs[step.session], self.file
        missing = tuple(line for line in log.lines if line not in file.lines)
        if not turns_of(missing):
            yield "APPEND", put(files, step.session, file._replace(lines=file.lines + missing))
            return
        fenced = (*file.lines, Event(Happened.FENCE, turns_of(missing)[-1]))
        for count in range(len(missing), 0, -1):
            lines, is_whole = fenced + missing[:count], count == len(missing)
            tips = {turns_of(lines)[-1], *([self.client.tip] if self.is_open else () if is_whole else file.tips)}
            after = File(lines, file.folder, frozenset(tips), is_whole)
            yield "APPEND" if is_whole else f"APPEND, cut after {count}", put(files, step.session, after)

    def _rebuild(self, step, files):
        log = self.logs[step.session]
        lines = (*log.lines, *(line for line in shared_lines(self.file.lines) if line not in log.lines))
        newest = turns_of(lines)[-1]
        rebuilt = File((*lines, Event(Happened.FENCE, newest)), self.file.folder, frozenset([newest]), True)
        yield "REBUILD", put(files, step.session, rebuilt)

    def _move(self, step, files):
        lines = self.file.lines if rules.has_ever_moved(self.local) else (*self.file.lines, Event(Happened.PLACED))
        yield "MOVE", put(files, step.session, self.file._replace(lines=lines, folder=self.logs[step.session].folder))

    def _placed(self):
        return [Event(Happened.PLACED)] if rules.has_ever_moved(self.local) else []

    def _copy(self, step, files):
        side = Log(shared_lines(self.file.lines), self.file.folder)
        yield "COPY", put(files, step.session, _whole(side, *self._placed()))

    def _give_back(self, step, files):
        yield "GIVE_BACK, killed halfway", put(files, step.session, None)
        fence = Event(Happened.FENCE, turns_of(self.logs[step.session].lines)[-1])
        other_side = self.logs[step.session]._replace(folder=self.file.folder)
        yield "GIVE_BACK", put(files, step.session, _whole(other_side, *self._placed(), fence))

    def _fetch(self, step, files):
        """Any session that is missing here can arrive at any time."""
        return ()

    def _wait(self, step, files):
        return ()


def sync_steps(vault, machine):
    """Yields a description, the vault and the machine for each step that a sync can take next."""
    here = dict(machine.files)
    for session in here:
        for name, after, files in _Sync(vault, machine, session).outcomes():
            yield f"syncs: {name}", after, Machine(files, machine.client)
    for session, log in vault:
        if session not in here:
            yield "syncs: a session arrives", vault, Machine(put(machine.files, session, _whole(log)), machine.client)


def is_cut_short(description):
    return "cut" in description or "killed" in description


# The user, and faults


def _opening(story, machine):
    for session, file in machine.files:
        newest = turns_of(file.lines)[-1]
        last_marks = [line for line in file.lines if isinstance(line, Event) and line.what in _OF_A_PULL]
        has_open_fence = last_marks[-1:] == [Event(Happened.FENCE, newest)]
        for tip in sorted(file.tips):
            # The pointer stays as this client has found it, unless a pull sets it right.
            found = file._replace(tips=frozenset([tip, newest]))
            opened = Machine(put(machine.files, session, found), Client(session, tip))
            name = f"opens {session[:4]} at turn {tip}"
            if has_open_fence and file.is_pull_noted and tip == newest:
                vouched = found._replace(lines=(*file.lines, Event(Happened.LOADED, tip)), is_pull_noted=False)
                yield name, story, opened._replace(files=put(machine.files, session, vouched))
            yield f"{name} with no hook", story._replace(may_fork=story.may_fork or has_open_fence), opened


def _writing(story, machine):
    (session, tip), new = machine.client, str(len(story.turns))
    file, shown = dict(machine.files)[session], chain(story.turns, tip)
    used = story.used._replace(turns=story.used.turns + 1)
    may_fork = story.may_fork or tip != story.turns[-1].id or len(machine.files) > 1
    # Until this client writes its pointer, the next one may still load any other side.
    tips = file.tips - {tip} | {new}
    for kept in range(len(shown), -1, -1):
        turn = Turn(new, shown[kept - 1] if kept else "")
        files = put(machine.files, session, File((*file.lines, turn), file.folder, tips))
        name = f"writes turn {new}" if kept == len(shown) else f"rewinds {len(shown) - kept} and writes turn {new}"
        after = Story((*story.turns, turn), story.rewound.union(shown[kept:]), used, may_fork)
        yield name, after, Machine(files, Client(session, new))


def _pointing(story, machine):
    """A client writes its pointer at the end of a turn. That matters only where another side could be loaded."""
    session, tip = machine.client
    file = dict(machine.files)[session]
    if len(file.tips) > 1 and tip == turns_of(file.lines)[-1]:
        pointed = file._replace(lines=(*file.lines, Event(Happened.POINTER, tip)), tips=frozenset([tip]))
        yield "writes its pointer", story, machine._replace(files=put(machine.files, session, pointed))


def _moving(story, machine):
    file = dict(machine.files)[machine.client.session]
    move = Move(f"m{story.used.moves}", story.used.moves + 1)
    files = put(machine.files, machine.client.session, file._replace(lines=(*file.lines, move), folder=move.to))
    used = story.used._replace(moves=story.used.moves + 1)
    return f"moves to folder {move.to}", story._replace(used=used), machine._replace(files=files)


def user_steps(story, machine, bounds):
    """Yields a description, the story and the machine for all that can happen to one machine without the vault."""
    may_write, may_move = story.used.turns < bounds.turns, story.used.moves < bounds.moves
    if machine.client:
        yield "closes", story, Machine(machine.files)
        if may_write:
            yield from _writing(story, machine)
            yield from _pointing(story, machine)
        if may_move:
            yield _moving(story, machine)
    elif may_write or may_move:
        yield from _opening(story, machine)
    if any(file.is_pull_noted for _, file in machine.files):
        files = tuple((session, file._replace(is_pull_noted=False)) for session, file in machine.files)
        yield "loses its state", story, machine._replace(files=files)


def after_rollback(story):
    return story._replace(used=story.used._replace(rollbacks=story.used.rollbacks + 1), may_fork=True)


def without_view(machine, may_move):
    """With no turn to come, it does not matter what a client has loaded. It can only move, or hold a sync back.

    So states that differ only in that count once.
    """
    files = tuple((name, File(file.lines, file.folder, frozenset("0"))) for name, file in machine.files)
    return Machine(files, Client(machine.client.session, "0") if machine.client and may_move else ())
