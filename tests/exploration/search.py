"""Visits every state of the model, breadth first, and checks what must hold once the machines have come to rest."""

from functools import cache
from typing import NamedTuple

from exploration import model
from exploration.states import States

_BITS = 28
_MASK = (1 << _BITS) - 1


class Result(NamedTuple):
    states: int
    fault: str = ""
    history: tuple = ()
    """One of the shortest that lead to the fault."""


def _fault_at_rest(story, machines):
    at_rest = [machine.files for machine in machines]
    views = [{name: (model.turns_of(file.lines)[-1], file.folder) for name, file in files} for files in at_rest]
    if views[0] != views[1]:
        return "the machines disagree"
    written, tips = {turn.id for turn in story.turns}, [tip for tip, _ in views[0].values()]
    if any(written - {turn for _, file in files for turn in model.turns_of(file.lines)} for files in at_rest):
        return "a turn is lost"
    if written - story.rewound - {turn for tip in tips for turn in model.chain(story.turns, tip)}:
        return "a turn is hidden"
    if story.used.rollbacks:
        # Each machine sends again what it has, and cannot know under which id another has the same.
        return ""
    if len(set(tips)) < len(tips):
        return "a conversation is doubled"
    if len(tips) > 1 and not story.may_fork:
        return "a conversation has forked for no reason"
    if story.used.moves == 1 and not any(folder for _, folder in views[0].values()):
        return "a move is undone"
    return ""


def _key(state):
    """One integer takes the least memory. The two machines are alike, so a state and its mirror image count once."""
    story, vault, backup, a, b = state
    if a > b:
        a, b = b, a
    return (((story << _BITS | vault) << _BITS | backup) << _BITS | a) << _BITS | b


def _state(key):
    return key >> 4 * _BITS, key >> 3 * _BITS & _MASK, key >> 2 * _BITS & _MASK, key >> _BITS & _MASK, key & _MASK


def _history(states, earlier_layers, last):
    """No state remembers where it came from, so the way is sought backwards, and then told forwards."""
    way = [last]
    for layer in reversed(earlier_layers):
        way.append(next(key for key in layer if any(_key(to) == way[-1] for *_, to in states.successors(_state(key)))))
    state = states.first
    for key in reversed(way[:-1]):
        who, what, state = next(step for step in states.successors(state) if _key(step[2]) == key)
        yield f"{who} {what}"


def explore(bounds):
    states = States(bounds)

    @cache
    def fault_in(story, machines):
        if machines is None:
            return "the machines never come to rest"
        return _fault_at_rest(states.values[story], [states.values[machine] for machine in machines])

    layers, seen = [[_key(states.first)]], {_key(states.first)}
    while layers[-1]:
        further = []
        for key in layers[-1]:
            state = _state(key)
            if fault := fault_in(state[0], states.at_rest(state)):
                return Result(len(seen), fault, tuple(_history(states, layers[:-1], key)))
            for _, _, after in states.successors(state):
                if (new := _key(after)) not in seen:
                    seen.add(new)
                    further.append(new)
        layers.append(further)
    return Result(len(seen))
