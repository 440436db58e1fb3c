"""Git as a run's audience needs it: able to ask a person, or sure never to."""

from __future__ import annotations

from ccsync.local.audience import Audience
from ccsync.support.text import Text
from ccsync.vault.git.process import PATIENCE, Git


def git_for(cache: str, audience: Audience, patience: float = PATIENCE) -> Git:
    def progress(share: str) -> None:
        audience.progress(Text("Transferring {share}", share=share))

    return Git(cache, attended=audience.can_answer, patience=patience, progress=progress)
