"""The one place that chooses between a plain store and an encrypted one."""

from __future__ import annotations

from ccsync.vault.git.git_store import GitStore
from ccsync.vault.git.process import Git
from ccsync.vault.store import Store


class NoVault:
    """Stands in before `init`. A vault with no commit is asked nothing else."""

    def cached(self) -> None:
        return None

    fetch = close = cached


def open_store(git: Git, url: str, branch: str, author: str, key_file: str | None) -> Store:
    """All that the store keeps on this machine is in `git.directory`, so each branch needs a folder of its own."""
    if key_file is None:
        return GitStore(git, url, branch, author)
    from ccsync.vault.encrypted.encrypted_store import EncryptedStore

    return EncryptedStore(git, url, branch, author, key_file)
