"""The model's states, each as five numbers.

There are far more states than stories, vaults and machines, since a state is any combination of them. So each such
value is kept once under a number, and each step is worked out once for the values that it depends on.
"""

from functools import cache
from sys import intern

from exploration import model

_MOST_STEPS = 80
_NO_BACKUP = 0


class States:
    """A state is the story, the vault, a backup of the vault or `_NO_BACKUP`, and the two machines."""

    def __init__(self, bounds):
        self._bounds, self.values, self._numbers = bounds, [None], {}
        for name in ("_sync_steps", "_user_steps", "_reduced", "_excused", "_rolled_back", "_closed"):
            setattr(self, name, cache(getattr(self, name)))
        story, vault, machine = map(self._number, model.start())
        self.first, self._empty_vault = (story, vault, _NO_BACKUP, machine, machine), self._number(())

    def _number(self, value):
        number = self._numbers.setdefault(value, len(self.values))
        if number == len(self.values):
            self.values.append(value)
        return number

    def successors(self, state):
        """Yields who acts, what they do, and the state after it."""
        story, vault, backup, a, b = state
        if rolled_back := self._rolled_back(story):
            if backup == _NO_BACKUP:
                yield "the vault", "is backed up", (story, vault, vault, a, b)
            for name, earlier in (("is emptied", self._empty_vault), ("is rolled back", backup)):
                if earlier not in (_NO_BACKUP, vault):
                    yield "the vault", name, (rolled_back, earlier, _NO_BACKUP, a, b)
        reduced = self._reduced
        for who, own, other in (("a", a, b), ("b", b, a)):
            for name, is_cut_short, after, machine in self._sync_steps(vault, own):
                told, machine = self._excused(story) if is_cut_short else story, reduced(story, machine)
                yield who, name, (told, after, backup, machine, b) if who == "a" else (told, after, backup, a, machine)
            for name, told, machine in self._user_steps(story, own):
                pair = (machine, reduced(told, other)) if who == "a" else (reduced(told, other), machine)
                yield who, name, (told, vault, backup, *pair)

    def at_rest(self, state):
        """All sessions close, and the machines sync with no fault. Returns them, or None if they never stop."""
        _, vault, _, a, b = state
        own, other, resting = self._closed(a), self._closed(b), 0
        for _ in range(_MOST_STEPS):
            for _, is_cut_short, after, machine in self._sync_steps(vault, own):
                if not is_cut_short:
                    vault, own, resting = after, self._closed(machine), 0
                    break
            else:
                if resting:
                    return own, other
                own, other, resting = other, own, 1
        return None

    def _sync_steps(self, vault, machine):
        steps = model.sync_steps(self.values[vault], self.values[machine])
        return tuple((intern(name), model.is_cut_short(name), *map(self._number, after)) for name, *after in steps)

    def _user_steps(self, story, machine):
        steps = model.user_steps(self.values[story], self.values[machine], self._bounds)
        numbered = ((name, self._number(told), self._number(after)) for name, told, after in steps)
        return tuple((intern(name), told, self._reduced(told, after)) for name, told, after in numbered)

    def _reduced(self, story, machine):
        used = self.values[story].used
        if used.turns < self._bounds.turns:
            return machine
        return self._number(model.without_view(self.values[machine], used.moves < self._bounds.moves))

    def _closed(self, machine):
        return self._number(model.without_view(self.values[machine], may_move=False))

    def _excused(self, story):
        return self._number(self.values[story]._replace(may_fork=True))

    def _rolled_back(self, story):
        """Returns None if no more rollbacks may happen."""
        may_happen = self.values[story].used.rollbacks < self._bounds.rollbacks
        return self._number(model.after_rollback(self.values[story])) if may_happen else None
