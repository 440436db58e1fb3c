"""Two machines and a vault as plain values, and all that can happen to them next.

Every step of a sync is what the real `decide` returns. Only the carrying out is modelled, and the client. A kill is
simply that the next step is not taken, and an append can stop after any of its turns.
"""

import functools
from typing import NamedTuple

from ccsync.kinds.sessions import decide as rules
from ccsync.kinds.sessions.decide import Action, Circumstances, Event, Happened, LocalFile, Openness, VaultLog

FIRST_SESSION = "11111111-1111-4111-8111-111111111111"
MACHINES = "ab"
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


class State(NamedTuple):
    vault: tuple
    machines: tuple
    turns: tuple
    """All that were ever written."""
    rewound: frozenset = frozenset()
    backup: tuple = ()
    """Holds the vault as it was, once a backup has been taken."""
    used: Bounds = Bounds(0, 0, 0)
    may_fork: bool = False
    """Whether something has happened that excuses a second session."""


def start():
    first = Turn("0", "")
    machine = Machine(((FIRST_SESSION, File((first,), 0, frozenset("0"))),))
    return State(((FIRST_SESSION, Log((first,), 0)),), (machine, machine), (first,))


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


@functools.lru_cache(1 << 20)
def sync_outcomes(vault, machine):
    here = dict(machine.files)
    arrivals = [("a session arrives", vault, put(machine.files, s, _whole(log))) for s, log in vault if s not in here]
    return [*(each for session in here for each in _Sync(vault, machine, session).outcomes()), *arrivals]


# The user, and faults


def _with(state, number, machine, **changes):
    machines = (machine, state.machines[1]) if number == 0 else (state.machines[0], machine)
    return state._replace(machines=machines, **changes)


def _opening(state, number):
    machine = state.machines[number]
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
                yield name, _with(state, number, opened._replace(files=put(machine.files, session, vouched)))
            yield f"{name} with no hook", _with(state, number, opened, may_fork=state.may_fork or has_open_fence)


def _writing(state, number):
    machine = state.machines[number]
    (session, tip), new = machine.client, str(len(state.turns))
    file, shown = dict(machine.files)[session], chain(state.turns, tip)
    may_fork = state.may_fork or tip != state.turns[-1].id or len(machine.files) > 1
    # Until this client writes its pointer, the next one may still load any other side.
    tips = file.tips - {tip} | {new}
    for kept in range(len(shown), -1, -1):
        turn = Turn(new, shown[kept - 1] if kept else "")
        files = put(machine.files, session, File((*file.lines, turn), file.folder, tips))
        name = f"writes turn {new}" if kept == len(shown) else f"rewinds {len(shown) - kept} and writes turn {new}"
        yield (
            name,
            _with(
                state,
                number,
                Machine(files, Client(session, new)),
                turns=(*state.turns, turn),
                rewound=state.rewound.union(shown[kept:]),
                used=state.used._replace(turns=state.used.turns + 1),
                may_fork=may_fork,
            ),
        )


def _pointing(state, number):
    """A client writes its pointer at the end of a turn. That matters only where another side could be loaded."""
    machine = state.machines[number]
    session, tip = machine.client
    file = dict(machine.files)[session]
    if len(file.tips) > 1 and tip == turns_of(file.lines)[-1]:
        pointed = file._replace(lines=(*file.lines, Event(Happened.POINTER, tip)), tips=frozenset([tip]))
        yield "writes its pointer", _with(state, number, machine._replace(files=put(machine.files, session, pointed)))


def _moving(state, number):
    machine = state.machines[number]
    file = dict(machine.files)[machine.client.session]
    move = Move(f"m{state.used.moves}", state.used.moves + 1)
    files = put(machine.files, machine.client.session, file._replace(lines=(*file.lines, move), folder=move.to))
    used = state.used._replace(moves=state.used.moves + 1)
    return f"moves to folder {move.to}", _with(state, number, machine._replace(files=files), used=used)


def _of_machine(state, number, bounds):
    machine, used = state.machines[number], state.used
    for name, vault, files in sync_outcomes(state.vault, machine):
        is_killed = "cut" in name or "killed" in name
        yield (
            f"syncs: {name}",
            _with(state, number, Machine(files, machine.client), vault=vault, may_fork=state.may_fork or is_killed),
        )
    if machine.client:
        yield "closes", _with(state, number, Machine(machine.files))
        if used.turns < bounds.turns:
            yield from _writing(state, number)
            yield from _pointing(state, number)
        if used.moves < bounds.moves:
            yield _moving(state, number)
    elif used.turns < bounds.turns or used.moves < bounds.moves:
        yield from _opening(state, number)
    if any(file.is_pull_noted for _, file in machine.files):
        files = tuple((session, file._replace(is_pull_noted=False)) for session, file in machine.files)
        yield "loses its state", _with(state, number, machine._replace(files=files))


def successors(state, bounds):
    """Yields a description and the state for each thing that can happen next."""
    if state.used.rollbacks < bounds.rollbacks:
        if not state.backup:
            yield "the vault is backed up", state._replace(backup=(state.vault,))
        used = state.used._replace(rollbacks=state.used.rollbacks + 1)
        for name, vault in (("emptied", ()), *(("rolled back", each) for each in state.backup)):
            if vault != state.vault:
                yield f"the vault is {name}", state._replace(vault=vault, backup=(), used=used, may_fork=True)
    for number, name in enumerate(MACHINES):
        for action, after in _of_machine(state, number, bounds):
            yield f"{name} {action}", _reduced(after, bounds)


def _reduced(state, bounds):
    """Drops what can no longer make a difference, so that states which differ only in that count once."""
    if state.used.turns < bounds.turns:
        return state
    # With no turn to come, it does not matter what a client has loaded. It can only move, or hold a sync back.
    may_move = state.used.moves < bounds.moves
    machines = (
        Machine(
            tuple((name, File(file.lines, file.folder, frozenset("0"))) for name, file in machine.files),
            Client(machine.client.session, "0") if machine.client and may_move else (),
        )
        for machine in state.machines
    )
    return state._replace(machines=tuple(machines))
