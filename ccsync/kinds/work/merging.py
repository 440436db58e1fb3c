"""Both sides' work in one checkout, by a three-way merge of each file."""

from __future__ import annotations

from ccsync.kinds.work.judging import Goal, Meeting
from ccsync.kinds.work.repo import Blob, oid_of
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.text import Text


def merged(meeting: Meeting) -> tuple[Goal, dict[str, bool]]:
    """With the files in conflict, and whether each has markers. It takes their branch if that loses no commit."""
    repo, here, there = meeting.repo, meeting.here, meeting.there
    common = repo.words("merge-base", here.head, there.head) if here.head and there.head else []
    base = repo.tree("".join(common), {})
    ours, result, conflicts = repo.differences(base, here.files), {}, {}
    for name, (old, theirs) in repo.differences(base, there.files).items():
        mine = ours[name][1] if name in ours else old
        if mine in (old, theirs):
            result[name] = theirs
        elif text := _merged_text(meeting, old, mine, theirs):
            result[name], is_clean = text
            conflicts.update({} if is_clean else {name: True})
        else:
            result[name], conflicts[name] = mine or theirs, False
    tree = repo.tree(here.files, result)
    if lost := sorted(repo.differences(here.files, tree).keys() - result.keys()):
        raise ItemFailure(Text("{name} is a file on one side and a folder on the other. Rename one.", name=lost[0]))
    follows = here.head != there.head and repo.descends(there.head, here.head) and not meeting.branch_obstacle()
    if not follows:
        return here._replace(files=tree), conflicts
    changes = meeting.mine.changes.items()
    only_staged = {name: each.staged for name, each in changes if each.staged not in (each.committed, each.present)}
    return there._replace(staged=repo.tree(there.staged, only_staged), files=tree), conflicts


def _merged_text(meeting: Meeting, old: Blob, mine: Blob, theirs: Blob) -> tuple[Blob, bool] | None:
    """With whether it is free of conflicts. None where no markers can stand."""
    repo = meeting.repo
    if not (mine.startswith("100") and theirs.startswith("100")):
        return None
    sides = (mine, old if old.startswith("100") else "", theirs)
    objects = repo.read([oid_of(side) for side in sides if side])
    contents = [objects[oid_of(side)].data if side else b"" for side in sides]
    if any(b"\0" in content for content in contents):
        return None
    paths = [repo.temporary() for _ in sides]
    for path, content in zip(paths, contents):
        files.write(path, [content], durable=False)
    labels = ("-L", meeting.context.machine.id, "-L", "base", "-L", meeting.stored.machine)
    is_clean = repo.run("merge-file", *labels, *paths).status == 0
    oid = repo.words("hash-object", "-w", "--no-filters", paths[0])[0]
    return f"{(theirs if mine[:6] == old[:6] else mine)[:6]} {oid}", is_clean
