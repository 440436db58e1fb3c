"""The sessions on this machine, by their files' sizes and times alone."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

from ccsync.claude.folder import TRANSCRIPT, Copy
from ccsync.kinds.plan import Item, Plan
from ccsync.local.machine import Machine
from ccsync.support.files import Stamp


def local_copies(machine: Machine, plan: Plan) -> dict[str, list[Copy]]:
    found = defaultdict(list)
    for slug in machine.claude.slugs():
        with plan.isolating(Item("folder", slug)):
            for copy in machine.claude.copies(slug):
                found[copy.session].append(copy)
    return dict(found)


class Inventory:
    def __init__(self, machine: Machine, plan: Plan) -> None:
        self._claude, notices = machine.claude, len(plan.notices)
        self.copies = local_copies(machine, plan)
        self.is_complete = len(plan.notices) == notices

    def stamps(self, copy: Copy, plans: list[str]) -> dict[str, Stamp]:
        if not (plans or copy.has_folder or copy.session in self._with_more):
            return {TRANSCRIPT: copy.stamp}
        return {**self._claude.side_files(copy.slug, copy.session, plans), TRANSCRIPT: copy.stamp}

    @cached_property
    def _with_more(self) -> set[str]:
        return self._claude.with_checkpoints_or_tasks()
