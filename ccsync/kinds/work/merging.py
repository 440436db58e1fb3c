"""Both sides' work in one checkout, by a three-way merge of each file."""

from __future__ import annotations

from ccsync.kinds.work import disk
from ccsync.kinds.work.comparing import commit_alone, side_by_side
from ccsync.kinds.work.judging import Meeting
from ccsync.kinds.work.repo import SUBMODULE, Blob, mode_of, oid_of
from ccsync.kinds.work.snapshot import Change, State
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.text import Text, listed
from ccsync.support.typed import NamedTuple


class Merge(NamedTuple):
    goal: State
    marked: list[str]
    """The files that get conflict markers."""
    unmerged: list[str]
    """The files in which no markers can stand."""
    left_out: list[tuple[str, Blob]]
    """The other side's versions for which there is no place in the checkout."""

    def conflicts(self) -> list[Text]:
        marked = Text("Both sides changed {names}. Look for conflict markers there.", names=listed(self.marked))
        unmerged = Text(
            "{names} cannot be merged. This machine's version stays, unless it was deleted here.",
            names=listed(self.unmerged),
        )
        return [text for text, names in ((marked, self.marked), (unmerged, self.unmerged)) if names]


def merged(meeting: Meeting) -> Merge:
    """It takes their branch if that loses no commit."""
    repo, here, there = meeting.repo, meeting.mine.state, meeting.there
    common = repo.words("merge-base", here.head, there.head) if here.head and there.head else []
    ours, others = (side_by_side(repo, commit_alone("".join(common)), side) for side in (here, there))
    follows = here.head != there.head and repo.descends(there.head, here.head) and not meeting.branch_obstacle()
    changes: dict[str, Change] = {}
    merge = Merge((there if follows else here)._replace(changes=changes), [], [], [])
    for name in sorted({*ours, *others}):
        base = (ours.get(name) or others[name])[0]
        mine, theirs = (side.get(name, (base, base))[1] for side in (ours, others))
        present = _merged_file(meeting, merge, name, base.present, mine.present, theirs.present)
        committed, staged, _ = theirs if follows else mine
        if mine.only_staged and theirs.only_staged not in ("", mine.only_staged, present):
            merge.left_out.append((name, theirs.only_staged))
        changes[name] = Change(committed, mine.only_staged or theirs.only_staged or staged, present)
    present_files = {name for name, change in changes.items() if change.present}
    for name in sorted(present_files.intersection(folder for each in present_files for folder in disk.above(each))):
        raise ItemFailure(Text("{name} is a file on one side and a folder on the other. Rename one.", name=name))
    return merge._replace(goal=merge.goal._replace(changes={n: each for n, each in changes.items() if each.is_real}))


def _merged_file(meeting: Meeting, merge: Merge, name: str, old: Blob, mine: Blob, theirs: Blob) -> Blob:
    if theirs == old or mine in (old, theirs):
        return mine if theirs == old else theirs
    if text := _merged_text(meeting, old, mine, theirs):
        merge.marked.extend([] if text[1] else [name])
        return text[0]
    merge.unmerged.append(name)
    merge.left_out.extend([(name, theirs)] if mine and mode_of(theirs) not in ("", SUBMODULE) else [])
    return mine or theirs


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
