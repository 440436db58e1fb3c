"""Visits every state of the model, breadth first, and checks what must hold once the machines have come to rest."""

import functools
from collections import deque
from typing import NamedTuple

from exploration import model
from exploration.model import Machine

_MOST_STEPS = 80


class Result(NamedTuple):
    states: int
    fault: str = ""
    history: tuple = ()
    """One of the shortest that lead to the fault."""


@functools.lru_cache(1 << 20)
def _at_rest(vault, files, steps_left=_MOST_STEPS):
    """All sessions close, and the machines sync with no fault. Returns their files, or None if they never stop."""
    for number, own in enumerate(files):
        for name, after, changed in model.sync_outcomes(vault, Machine(own)):
            if "killed" not in name:
                both = (changed, files[1]) if number == 0 else (files[0], changed)
                return _at_rest(after, both, steps_left - 1) if steps_left else None
    return files


def _fault_in(state):
    at_rest = _at_rest(state.vault, tuple(machine.files for machine in state.machines))
    if at_rest is None:
        return "the machines never come to rest"
    views = [{name: (model.turns_of(file.lines)[-1], file.folder) for name, file in files} for files in at_rest]
    if views[0] != views[1]:
        return "the machines disagree"
    written, tips = {turn.id for turn in state.turns}, [tip for tip, _ in views[0].values()]
    if any(written - {turn for _, file in files for turn in model.turns_of(file.lines)} for files in at_rest):
        return "a turn is lost"
    if written - state.rewound - {turn for tip in tips for turn in model.chain(state.turns, tip)}:
        return "a turn is hidden"
    if state.used.rollbacks:
        # Each machine sends again what it has, and cannot know under which id another has the same.
        return ""
    if len(set(tips)) < len(tips):
        return "a conversation is doubled"
    if len(tips) > 1 and not state.may_fork:
        return "a conversation has forked for no reason"
    if state.used.moves == 1 and not any(folder for _, folder in views[0].values()):
        return "a move is undone"
    return ""


def _key(state):
    """The two machines are alike, so a state and its mirror image count once. A hash keeps the memory small."""
    return hash(state) + hash(state._replace(machines=state.machines[::-1]))


def _history(came_from, key):
    actions = []
    while came_from[key]:
        action, key = came_from[key]
        actions.append(action)
    return tuple(reversed(actions))


def explore(bounds):
    for cached in (_at_rest, model.sync_outcomes):
        cached.cache_clear()
    first = model.start()
    came_from, queue = {_key(first): None}, deque([(first, _key(first))])
    while queue:
        state, key = queue.popleft()
        if fault := _fault_in(state):
            return Result(len(came_from), fault, _history(came_from, key))
        for action, after in model.successors(state, bounds):
            if (new := _key(after)) not in came_from:
                came_from[new] = action, key
                queue.append((after, new))
    return Result(len(came_from))
