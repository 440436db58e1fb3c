"""Which of a session's other files go which way: subagents, tool results, checkpoints, tasks and plans."""

from __future__ import annotations

import contextlib
import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from ccsync.claude import folder
from ccsync.claude.transcript import read_line
from ccsync.kinds.sessions.gap import Gap
from ccsync.kinds.sessions.pair import Pair
from ccsync.kinds.sessions.stored import StoredSession
from ccsync.kinds.sessions.translator import HoldsSecret, as_written, is_text
from ccsync.privacy.masking import masks
from ccsync.rules import paths
from ccsync.support import files
from ccsync.support.notices import PROBLEM
from ccsync.support.text import Text
from ccsync.vault.segments import Segment


def chunks(pair: Pair, name: str, start: int = 0) -> Iterator[bytes]:
    """A log is cut between lines only, and other text where it has any. An empty file is one chunk."""
    rest_of_line = sys.maxsize if folder.is_log(name) else files.BLOCK if is_text(name) else 0
    with open(pair.path(name), "rb") as file:
        file.seek(start)
        yield file.read(files.BLOCK) + read_line(file, rest_of_line)
        while block := file.read(files.BLOCK):
            yield block + read_line(file, rest_of_line)


def matches(pair: Pair, name: str, stored: StoredSession, stored_name: str) -> bool:
    """Whether the local file is the vault's, as it would arrive, as it once left here, or as it would leave now."""
    here = _digest(files.blocks(pair.path(name)))
    is_small = len(stored.files[stored_name]) == 1 and pair.stamps[name][0] <= 2 * files.BLOCK

    def is_here(render: Callable[[Segment], bytes]) -> bool:
        if here == _digest(map(render, stored.chunks(stored_name))):
            return True
        if not is_small:
            return False
        theirs, local = render(next(stored.chunks(stored_name))), files.read(pair.path(name))
        return masks.SIGN in theirs and pair.context.masker.refill(theirs, local)[0] == local

    if is_here(partial(pair.translator.unpack, name)):
        return True
    # After a binding was lost, an untouched file would go again, and replace the vault's tokens with bare paths.
    if all(map(pair.translator.is_own, stored.chunks(stored_name))) and is_here(as_written):
        return True
    with contextlib.suppress(HoldsSecret):
        mine = _digest(pair.translator.pack(name, data).body for data in chunks(pair, name))
        return mine == _digest(chunk.body for chunk in stored.chunks(stored_name))
    return False


def _digest(pieces: Iterable[bytes]) -> bytes:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.digest()


class SideFiles:
    def __init__(self, pair: Pair, *, restoring: bool = False) -> None:
        self._pair, self._restoring = pair, restoring
        self.logs: dict[str, Gap] = {}
        self.outgoing: list[str] = []
        self.incoming: list[str] = []
        self.equal: list[str] = []
        plan, stored = pair.context.plan, pair.stored
        self.complete = True
        """Whether every file has been dealt with."""
        theirs = [] if pair.diverged else [name for name in stored.side_names() if self._fits(name)]
        for name in sorted({*pair.side_names(), *theirs}):
            with plan.isolating(pair.item) as attempt:
                if folder.is_log(name):
                    self.logs[name] = pair.gap_of(name)
                else:
                    self._sort(name)
            self.complete &= not attempt.failure

    def _fits(self, name: str) -> bool:
        pair = self._pair
        if not paths.is_safe(pair.machine.os, name):
            text = Text("Its file {name} cannot exist on this system, and was left in the vault.", name=name)
            pair.context.plan.tell(PROBLEM, pair.item, text)
            self.complete = False
            return False
        return pair.stored.may_hold(name)

    def _sort(self, name: str) -> None:
        pair, stored_name = self._pair, self._pair.stored_name(name)
        stamp, version = pair.stamps.get(name), pair.stored.version(stored_name)
        known = pair.base.versions if pair.base.filed_as == pair.stored.id else {}
        known_stamp, known_version = known.get(name, (None, ""))
        if stamp is None:
            # The client sweeps old side files. They come back when the session goes on, but finished tasks do not.
            revived = (pair.summary.head != pair.base.last_turn or self._restoring) and not name.startswith(
                folder.TASKS
            )
            if version != known_version or revived or folder.TRANSCRIPT not in pair.stamps:
                self.incoming.append(name)
        elif (
            (stamp, version) == (known_stamp, known_version)
            or stored_name in pair.summary.withheld
            or (name.startswith(folder.CHECKPOINTS) and not version and pair.footprint.withholds(name))
        ):
            pass
        elif version and matches(pair, name, pair.stored, stored_name):
            self.equal.append(name)
        elif version in ("", known_version) or (stamp != known_stamp and pair.gap.first_own_turn):
            self.outgoing.append(name)
        else:
            self.incoming.append(name)

    @property
    def to_send(self) -> bool:
        return bool(self.outgoing) or any(gap.has_unsent for gap in self.logs.values())

    @property
    def to_receive(self) -> bool:
        return bool(self.incoming) or any(gap.has_missing for gap in self.logs.values())
