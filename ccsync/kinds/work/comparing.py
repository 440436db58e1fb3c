"""Two states of a checkout, file by file. No index is built, so a name that this system forbids is one like any."""

from __future__ import annotations

from collections.abc import Mapping

from ccsync.kinds.work.checkout_state import Change, State
from ccsync.kinds.work.repo import Repo


def side_by_side(repo: Repo, one: State, other: State) -> dict[str, tuple[Change, Change]]:
    """Each file that either has changed, or that their commits have differently."""
    committed, pairs = repo.differences(one.head, other.head), {}
    for name in sorted({*committed, *one.changes, *other.changes}):
        old, new = committed.get(name) or [(one.changes.get(name) or other.changes[name]).committed] * 2
        pairs[name] = one.changes.get(name, Change(old, old, old)), other.changes.get(name, Change(new, new, new))
    return pairs


def differing(repo: Repo, one: State, other: State) -> list[str]:
    """The files whose content differs. Staging or committing a file changes none."""
    pairs = side_by_side(repo, one, other).items()
    return [name for name, (a, b) in pairs if (a.present, a.only_staged) != (b.present, b.only_staged)]


def with_changes(state: State, changes: Mapping[str, Change]) -> State:
    return state._replace(changes={name: each for name, each in {**state.changes, **changes}.items() if each.is_real})


def commit_alone(commit: str) -> State:
    return State("", commit, {})
