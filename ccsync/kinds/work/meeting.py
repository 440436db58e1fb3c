"""A snapshot beside a fresh reading of a checkout, and what the two have in common."""

from __future__ import annotations

import contextlib
from functools import cached_property

from ccsync.kinds.context import Context
from ccsync.kinds.work import branches, reading
from ccsync.kinds.work.checkout_state import Change, State, covers
from ccsync.kinds.work.comparing import side_by_side, with_changes
from ccsync.kinds.work.manifest import Manifest, versions
from ccsync.kinds.work.past_states import Shared
from ccsync.kinds.work.record import Record
from ccsync.kinds.work.repo import Blob, GitObject, Repo, oid_of
from ccsync.kinds.work.snapshot import StoredWork
from ccsync.support.errors import Failure
from ccsync.vault.store import Snapshot


def has_bases(repo: Repo, theirs: Manifest) -> bool:
    return not theirs.bases or len(repo.sizes(theirs.bases)) == len(theirs.bases)


def fetch(repo: Repo, *words: str) -> None:
    repo.connect("fetch", "--progress", "--no-write-fetch-head", "--no-recurse-submodules", *(words or ["--all"]))


def fetch_bases(repo: Repo, theirs: Manifest) -> None:
    """What the work builds on comes from the project's own remote. That can take long, so it comes before a reading."""
    remote = branches.Branches(repo).remote_to_track(theirs) if theirs.upstream else None
    if not has_bases(repo, theirs) or (remote and not repo.commit_of(f"refs/remotes/{remote}/{theirs.upstream[1]}")):
        fetch(repo)
        if not has_bases(repo, theirs):
            fetch(repo, "origin", *theirs.bases)


class Meeting:
    def __init__(self, context: Context, repo: Repo, stored: StoredWork) -> None:
        self.context, self.repo, self.stored, self.theirs = context, repo, stored, stored.manifest
        self.record = Record.of(context.machine, repo.checkout.root)
        self.mine = reading.read(context, repo, self.record)

    @cached_property
    def has_objects(self) -> bool:
        """Takes the snapshot's own in, if what they build on is here."""
        if not has_bases(self.repo, self.theirs):
            return False
        if objects := list(self.stored.objects()):
            self.repo.take_in(objects)
        return True

    @cached_property
    def is_untouched(self) -> bool:
        """Whether the other machine went on from just what is here."""
        return self.record.is_replaced_by(self.theirs, self.mine.digest)

    @cached_property
    def _shared(self) -> Shared:
        return self.record.history.last_shared(self.record.seen, self.theirs.seen) or Shared(State("", "", {}), "")

    @cached_property
    def shared(self) -> State:
        """The last state that both machines had, without the files that have stayed behind on either way since."""
        theirs, record = self.theirs, self.record
        unshared = {*self._stayed_there, *theirs.missed, *record.lacking, *record.missed, *self.mine.left}
        changes = self._shared.state.changes.items()
        return self._shared.state._replace(changes={name: each for name, each in changes if not covers(unshared, name)})

    def can_read(self, blob: Blob) -> bool:
        """For a file of the shared state. If it was sent from here, only the vault's history has it."""
        oid, vault = oid_of(blob), self.context.vault
        commit, _, folder = self._shared.source.partition(" ")
        if not self.repo.sizes([oid]) and commit and vault.commit:
            with contextlib.suppress(Failure):
                then = Snapshot(vault.store, commit) if vault.store.descends(vault.commit, commit) else vault
                if entry := then.entry(path := f"{folder}/blob/{oid}"):
                    self.repo.take_in([GitObject("blob", then.content(path, entry))])
        return bool(self.repo.sizes([oid]))

    @cached_property
    def _pairs(self) -> dict[str, tuple[Change, Change]]:
        return side_by_side(self.repo, self.mine.state, self.theirs.state)

    @cached_property
    def there(self) -> State:
        """A file that stayed on the other machine keeps what it has here, unless another version was committed."""
        kept = {}
        for name in self._unanswered - self.overtaken - self.theirs.changes.keys():
            mine, theirs = self._pairs[name]
            staged = theirs.committed if mine.staged == mine.committed else mine.staged
            kept[name] = Change(theirs.committed, staged, mine.present)
        return with_changes(self.theirs.state, kept)

    @cached_property
    def missed(self) -> set[str]:
        """The files whose very version here never reached the other machine, though the work around them did."""
        return {name for name, each in self.mine.changes.items() if each.present in versions(self.theirs.missed, name)}

    @cached_property
    def _stayed_there(self) -> set[str]:
        return {*self.theirs.stays, *self.theirs.ignored, *self.theirs.lacking, *self.missed}

    @cached_property
    def _unanswered(self) -> set[str]:
        return {name for name in self.mine.changes if covers(self._stayed_there, name)}

    @cached_property
    def overtaken(self) -> set[str]:
        """Nothing tells whether such a commit has the edit that is here, and an edit that never saw it has not."""
        pairs = {name: self._pairs[name] for name in self._unanswered}
        committed = {
            name for name, (mine, theirs) in pairs.items() if theirs.committed not in ("", mine.committed, mine.present)
        }
        return committed | {
            name for name in self.missed & self.theirs.changes.keys() if pairs[name][0][1:] != pairs[name][1][1:]
        }

    @cached_property
    def is_loose(self) -> bool:
        """Whether HEAD is detached here at a commit that nothing else leads to."""
        repo, mine = self.repo, self.mine
        is_apart = not mine.branch and not repo.descends(self.theirs.head, mine.head)
        return is_apart and not repo.has_ref_to(mine.head)

    @cached_property
    def tip(self) -> str:
        """Where the other machine's branch is here. Two detached HEADs count as one branch."""
        mine, branch = self.mine, self.theirs.branch
        if not branch:
            return mine.head if self.is_loose else ""
        return mine.head if branch == mine.branch else self.repo.commit_of(f"refs/heads/{branch}")

    @cached_property
    def abandoned_here(self) -> list[str]:
        branch = self.theirs.branch
        return branches.abandoned(self.repo, branch, self.tip, self.record.heads.get(branch, ()))

    def has_user_committed(self, name: str, start: str, end: str) -> bool:
        """Whether a commit of the user's own changes that file in between. No other can have taken an edit in."""
        if not end:
            return False
        repo, between = self.repo, (end, "--not", *filter(None, [start]))
        asking = ("--literal-pathspecs", "rev-list", "-1")
        author = "".join(repo.words("config", "user.email"))
        by_author = ("--fixed-strings", f"--author=<{author}>", *between, "--", name)
        return bool(
            repo.words(*asking, *between, "--remotes", "--", name) or (author and repo.words(*asking, *by_author))
        )

    def is_abandoned_there(self, commit: str) -> bool:
        return commit[: branches.DIGITS] in self.theirs.abandoned
