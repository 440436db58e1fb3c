"""The sessions on this machine, by their files' sizes and times alone."""

from __future__ import annotations

from functools import cached_property

from ccsync.claude.folder import TRANSCRIPT, Copy
from ccsync.local.machine import Machine
from ccsync.support.files import Stamp
from ccsync.support.notices import Item, Notices


class Inventory:
    def __init__(self, machine: Machine, plan: Notices) -> None:
        self._claude, self.is_complete = machine.claude, True
        self.copies: dict[str, list[Copy]] = {}
        for slug in machine.claude.slugs():
            with plan.isolating(Item("folder", slug)) as attempt:
                for copy in machine.claude.copies(slug):
                    self.copies.setdefault(copy.session, []).append(copy)
            self.is_complete &= not attempt.failure

    def stamps(self, copy: Copy, plans: list[str]) -> dict[str, Stamp]:
        if not (plans or copy.has_folder or copy.session in self._with_more):
            return {TRANSCRIPT: copy.stamp}
        return {**self._claude.side_files(copy.slug, copy.session, plans), TRANSCRIPT: copy.stamp}

    @cached_property
    def _with_more(self) -> set[str]:
        return self._claude.with_checkpoints_or_tasks()


def local_copies(machine: Machine, notices: Notices | None = None) -> dict[str, list[Copy]]:
    return Inventory(machine, notices or Notices()).copies
