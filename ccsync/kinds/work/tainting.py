"""Which work may be that of an ignored or forgotten session. Nothing tells its edits from the others', so all stay."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

from ccsync.claude import slugs
from ccsync.claude.folder import TRANSCRIPT, Copy
from ccsync.kinds.context import Context
from ccsync.kinds.sessions import footprint, visits
from ccsync.kinds.sessions.forgetting import is_forgotten
from ccsync.kinds.sessions.ignoring import Ignoring, is_private
from ccsync.kinds.sessions.inventory import local_copies
from ccsync.kinds.sessions.pair import KIND
from ccsync.kinds.sessions.stored import dropped_path
from ccsync.kinds.work.record import Record
from ccsync.kinds.work.repo import Repo, UsersGit, listing
from ccsync.local.ledger import IGNORED
from ccsync.projects import checkout
from ccsync.projects.checkout import Checkout
from ccsync.rules import names

_LOG = ("log", "--no-show-signature")


class Tainting:
    def __init__(self, context: Context) -> None:
        self._context, self._machine = context, context.machine
        self._worked_in: dict[tuple[str, int], list[Checkout]] = {}

    def heed(self, record: Record, found: Checkout) -> None:
        context = self._context
        for session in list(record.sessions):
            stays = session in context.privacy.sessions or is_forgotten(context, session)
            if stays or (session not in record.unsent_turns and context.vault.entry(dropped_path(session))):
                record.drop_session(session)
                record.tainted |= stays
                # What a forgotten session has committed must not be sent again, on whichever branch it lies.
                record.heads = {} if is_forgotten(context, session) else record.heads
        for copy, is_listed in self._ignored_copies:
            if (known := record.released.get(copy.session, 0)) != copy.stamp[0]:
                checkouts = self._checkouts_of(copy, known if known < copy.stamp[0] else 0, is_listed=is_listed)
                has_no_folder = is_listed and not checkouts and copy.slug.startswith(slugs.of(record.root)[:200])
                record.tainted |= has_no_folder or any(each.root == record.root for each in checkouts)
                record.doubts_branches |= any(each.main_root == found.main_root for each in checkouts)
                record.released[copy.session] = copy.stamp[0]

    def _checkouts_of(self, copy: Copy, start: int, *, is_listed: bool) -> list[Checkout]:
        if (copy.session, start) not in self._worked_in:
            machine, logs = self._machine, footprint.logs_of(self._machine, copy)
            visited = visits.of(machine, ((log, start if name == TRANSCRIPT else 0) for name, log in logs.items()))
            folders = {*logs[TRANSCRIPT].route, *visited.all()}
            if is_listed:
                folders.add(logs[TRANSCRIPT].launch_directory(machine.os, copy.slug) or "")
            else:
                # It is ignored for its project's sake. If that is a folder inside a checkout, its files stay anyway.
                folders = {each for each in folders if each and not self._context.projects.keeps_here(each)}
            found = (checkout.around(machine, each) for each in folders if each)
            self._worked_in[copy.session, start] = list(filter(None, found))
        return self._worked_in[copy.session, start]

    @cached_property
    def _ignored_copies(self) -> list[tuple[Copy, bool]]:
        """Each with whether that is for its own sake, and not just for a project's."""
        privacy = self._context.privacy
        if not (privacy.sessions or privacy.projects):
            return []
        copies = local_copies(self._machine)
        ignoring = Ignoring(self._context, copies)
        ignored = {session for session, each in self._context.ledger.settled.items() if each.project == IGNORED}
        if KIND not in (self._context.selection.kinds or [KIND]):
            # This run does not look at sessions, so the ledger knows nothing of the new ones.
            ignored.update(filter(is_private(self._context), copies.keys() - self._context.ledger.settled.keys()))
        found = ((copies[each][0], ignoring.covers(each)) for each in copies.keys() & {*ignored, *privacy.sessions})
        is_for_a_project = bool(privacy.projects) and self._machine.config.is_on("sessions")
        return [(copy, is_listed) for copy, is_listed in found if is_listed or is_for_a_project]


class PrivateCommits:
    """Such a session may have committed on any branch, and a commit outlives a switch, a merge and a rebase.

    `others` are the records of this machine's checkouts.
    """

    def __init__(self, repo: Repo, record: Record, head: str, others: Iterable[Record]) -> None:
        self._repo, main = repo, repo.checkout.main_root
        family = [record, *(each for each in others if (each.main or each.root) == main and each is not record)]
        if record.tainted or record.doubts_branches:
            record.private_commits = sorted({*record.private_commits, *self._suspects(record, head, family)})
            record.doubts_branches = False
        self.marks = {mark for each in family for mark in each.private_commits}

    def are_under(self, tip: str) -> bool:
        return bool(self.marks and tip) and not self.marks.isdisjoint(self._unpushed([tip]).values())

    def _suspects(self, record: Record, head: str, family: Sequence[Record]) -> set[str]:
        """Those that are new since the last look, and were not made in an untainted checkout."""
        repo = self._repo
        earlier = repo.resolved(commit for each in family for heads in each.heads.values() for commit in heads)
        found = self._unpushed([*filter(None, [head]), *(f"^{each}" for each in earlier.values())], "--branches")
        for each in (each for each in family if not each.tainted and checkout.at(repo.machine, each.root)):
            reflog = UsersGit(repo.machine.on_disk(each.root)).run(*_LOG, "--walk-reflogs", "--format=%H %gs").output
            made = (line.partition(" ") for line in reflog.split("\n"))
            found.update({commit: "" for commit, _, how in made if how.startswith("commit") or "(pick)" in how})
        return {*found.values(), *(self._unpushed([head]).values() if record.tainted and head else ())} - {""}

    def _unpushed(self, revisions: Sequence[str], *more: str) -> dict[str, str]:
        """For each commit a mark of its author, date and subject, which a rebase or a cherry-pick keeps."""
        asking = (*_LOG, "--format=%H %at %ae %s", "--stdin", *more, "--not", "--remotes", "--")
        lines = self._repo.direct(*asking, feed=listing(revisions, "\n")).decode("utf-8", "replace").split("\n")[:-1]
        return {commit: names.digest([about]) for commit, _, about in (line.partition(" ") for line in lines)}
