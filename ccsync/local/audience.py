"""Git as a run's audience needs it: able to ask a person, or sure never to."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ccsync.support.text import Text
from ccsync.vault.git.process import PATIENCE, Git


class Audience(NamedTuple):
    """Who is watching a run."""

    present: bool = False
    """Someone reads the result, so news need not be kept for later."""
    can_answer: bool = False
    progress: Callable[[Text], None] = lambda _: None


NOBODY = Audience()


def git_for(cache: str, audience: Audience, patience: float = PATIENCE) -> Git:
    def progress(share: str) -> None:
        audience.progress(Text("Transferring {share}", share=share))

    return Git(cache, attended=audience.can_answer, patience=patience, progress=progress)
