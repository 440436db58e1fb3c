"""Files as a checkout of some state would have them here, made in the scratch folder."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from ccsync.kinds.work.checkout_state import State
from ccsync.kinds.work.repo import Blob, Repo, listing, name_of
from ccsync.rules import paths
from ccsync.support import files


def rendered(repo: Repo, wanted: Mapping[str, Blob], attributes: Mapping[str, Blob]) -> dict[str, str]:
    """Where each file's content lies, with this machine's line ends and filters applied by those attribute files.

    Git gives each a short name of its own, so no name is too long for the scratch folder. A link becomes a file that
    holds its target.
    """
    if not wanted:
        return {}
    folder, index = repo.temporary(), repo.index("", {**attributes, **wanted})
    found = _in_folder(repo, folder, "checkout-index", "--temp", feed=listing(wanted), GIT_INDEX_FILE=index)
    return {name: os.path.join(folder, file) for file, _, name in (line.partition("\t") for line in found)}


def ignored_in(repo: Repo, state: State, names: Sequence[str]) -> list[str]:
    """Those of the names that the state's own rules ignore."""
    if not names:
        return []
    rows = (line.partition("\t") for line in (repo.names("ls-tree", "-r", "-z", state.head) if state.head else ()))
    entries = {name: about.replace(" blob", "") for about, _, name in rows}
    entries.update({name: change.present for name, change in state.changes.items()})
    rules = {
        name: blob
        for name, blob in entries.items()
        if blob and name.rpartition("/")[2] == ".gitignore" and paths.is_safe(repo.machine.os, name)
    }
    folder = repo.temporary()
    _in_folder(repo, folder, "checkout-index", feed=listing(rules), GIT_INDEX_FILE=repo.index("", rules))
    found = _in_folder(repo, folder, "check-ignore", "--no-index", feed=listing("./" + name for name in names))
    return [name.removeprefix("./") for name in found]


def _in_folder(repo: Repo, folder: str, *words: str, feed: bytes, **variables: str) -> list[str]:
    files.make_folder(folder)
    variables.update(GIT_DIR=os.path.abspath(repo.checkout.git_dir), GIT_WORK_TREE=folder)
    settings = ("-c", "core.fsmonitor=", "-c", "core.longpaths=true")
    fine = (0, 1) if words[0] == "check-ignore" else (0,)
    output = repo.look("-C", folder, *settings, *words, "-z", "--stdin", feed=feed, fine=fine, **variables)
    return name_of(output).split("\0")[:-1]
