"""Putting work in place after a backup, finishing that after a kill, and taking it back."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ccsync.kinds.context import Context
from ccsync.kinds.work import disk, effects, merging_text, reading, set_aside, submodules, transition
from ccsync.kinds.work.checkout_state import Change, State, digest_of, oids_in
from ccsync.kinds.work.comparing import side_by_side
from ccsync.kinds.work.manifest import Manifest, versions
from ccsync.kinds.work.meeting import Meeting
from ccsync.kinds.work.merging import Merge
from ccsync.kinds.work.record import Record
from ccsync.kinds.work.repo import Blob, Repo, oid_of
from ccsync.kinds.work.snapshot import ROOT
from ccsync.kinds.work.transition import Transition
from ccsync.kinds.work.untracked import BY_ARRIVAL, BY_USER
from ccsync.kinds.work.writing import Writer
from ccsync.local.backups import Saved
from ccsync.support import files
from ccsync.support.errors import ChangedMeanwhile, ItemFailure, explain
from ccsync.support.files import Json
from ccsync.support.patterns import lazy
from ccsync.support.shapes import mapping, strings
from ccsync.support.text import Text, listed

_LOCK_FILE = lazy(r"(.*/)?(.*[.-]lock(\.json|\.yaml|b)?|go\.sum|requirements.*\.txt|npm-shrinkwrap\.json|\.gitmodules)")
_NOT_TO_BE_FINISHED = {"line": ""}
"""The intent of a merge or an undo. After a kill, the checkout goes back to how it was before the arrival."""

KEPT_CHANGING = Text("The checkout kept changing meanwhile.")

Clearance = Callable[[], None]
"""Raises if the checkout must not be written now. It is called after all waiting, and before the first write."""


class CutShort(ItemFailure):
    """Some of the work was written, and could not be taken back."""


class Outcome(NamedTuple):
    """What must be said of an arrival."""

    effects: list[Text]
    """Of the code and the permissions that came."""
    kept_apart: list[Text]
    """Of the versions that are now only in the backups."""
    commits_left: list[Text]
    new_submodules: list[str]
    has_changed_checkout: bool = True


def put_in_place(meeting: Meeting, merge: Merge, clearance: Clearance) -> Outcome:
    """Raises `ChangedMeanwhile` if the checkout is no longer as it was judged."""
    repo, mine, record, goal = meeting.repo, meeting.mine, meeting.record, merge.goal
    is_theirs_alone = goal == meeting.there
    for name in merge.clashes:
        raise ItemFailure(Text("{name} is a file on one side and a folder on the other. Rename one.", name=name))
    for name in filter(mine.is_private, meeting.theirs.changes):
        raise ItemFailure(Text("{name} would replace something that is ignored here or does not travel.", name=name))
    carried = transition.cannot_exist(repo, mine, goal)
    on_disk = goal._replace(changes={name: each for name, each in goal.changes.items() if name not in carried})
    change = transition.towards(repo, mine, on_disk, meeting.theirs.ignored)
    named = effects.of_arrival(repo, meeting.stored, change.files)
    submodules.fetch(repo, change.submodules)
    writer, unread = Writer(repo, change, owner_only=meeting.theirs.owner_only), {*mine.own, *mine.status.placeholders}
    if writer.status.signature(unread) != mine.status.signature(unread) or writer.has_moved:
        raise ChangedMeanwhile(record.root)
    if writer.edited:
        raise ItemFailure(
            Text("This checkout has changes of its own, in {names}.", names=listed(sorted(writer.edited)))
        )
    writer.require_writable()
    objects = repo.new_objects(*oids_in(mine.changes))
    clearance()
    mine.remember()
    if carried:
        files.write(record.pack, [repo.pack(oids_in(carried) | oids_in(mine.carried))])
    brings = {
        "carried": carried,
        "modes": reading.unstaged_modes(on_disk),
        "present": {name: each.present for name, each in on_disk.changes.items() if each.present},
        "owner_only": meeting.theirs.owner_only,
        "follows": _follows(meeting) if is_theirs_alone else None,
    }
    dropped = _dropped(meeting, merge)
    lines = [_keep_left_out(meeting, name, blob) for name, blob in merge.left_out]
    note = {"transition": change._asdict(), "brings": brings, "dropped": dropped, "overruled": merge.overrules}
    saved = _save(meeting, writer, dropped, note, objects)
    record.intent = _intent_of(meeting.theirs) if is_theirs_alone else _NOT_TO_BE_FINISHED
    _note_allowed(meeting, goal)
    record.save()
    _write(meeting, writer, change, saved, objects)
    if change.is_empty and not (carried or merge.question()):
        saved.discard()  # It would stand between `undo` and the last arrival that did something.
        return Outcome([], [], [], [], has_changed_checkout=False)
    return Outcome(named, [*lines, *_of_dropped(meeting, saved)], _of_commits_left(change), _new_submodules(change))


def _new_submodules(change: Transition) -> list[str]:
    return [name for name, (old, _) in change.submodules.items() if not old]


def _of_commits_left(change: Transition) -> list[Text]:
    return [Text("The commits that were here before are kept as {ref}.", ref=ref) for ref in change.backups]


def _of_dropped(meeting: Meeting, saved: Saved) -> list[Text]:
    dropped = strings(saved.about.get("dropped"))
    if dropped and saved.about.get("overruled"):
        folder = os.path.dirname(saved.copy)
        return [Text("The changes here to {names} went to the backup {path}.", names=listed(dropped, 30), path=folder)]
    text = Text(
        "{machine} no longer has the changes to {names}, so here they went to the backup {path}.",
        machine=meeting.stored.machine,
        names=listed(dropped, 30),
        path=os.path.dirname(saved.copy),
    )
    return [text] if dropped else []


def _follows(meeting: Meeting) -> tuple[str, int, str] | None:
    """Nothing if a file that stays as it is here has an edit that the other machine never had."""
    theirs, goal = meeting.theirs, meeting.there
    has_had_them = goal.changes.keys() - theirs.changes.keys() <= meeting.missed
    has_no_own_edit = has_had_them and meeting.is_untouched
    return (theirs.line, theirs.revision, digest_of(goal.head, goal.changes)) if has_no_own_edit else None


def _note_allowed(meeting: Meeting, goal: State) -> None:
    """What came as work goes back as work."""
    meeting.record.allow((name for name, each in goal.changes.items() if not each.staged), BY_ARRIVAL)
    meeting.record.allow((name for name in meeting.theirs.allowed if not name.endswith("/")), BY_USER)
    meeting.record.waive(meeting.theirs.waived)


def _dropped(meeting: Meeting, merge: Merge) -> list[str]:
    """The files whose edits here were given up: by the user just now, or by the other machine after it had them."""
    pairs = side_by_side(meeting.repo, meeting.mine.state, merge.goal).items()
    return [
        name
        for name, (mine, theirs) in pairs
        if mine.only_staged not in ("", *theirs)
        or (merge.overrules and mine.is_real and mine.present not in ("", *theirs))
        or (mine.is_real and mine.present and not theirs.is_real and _lacks_edit(meeting, name, mine, theirs.committed))
    ]


def _lacks_edit(meeting: Meeting, name: str, edit: Change, committed: Blob) -> bool:
    """If the user's own commit on the same branch conflicts with the edit, it has gone on from it."""
    if committed in (edit.committed, edit.present):
        return committed == edit.committed
    text = merging_text.merged(meeting.repo, edit.committed, committed, edit.present)
    if text and text.is_clean:
        return text.blob != committed
    mine, theirs = meeting.mine, meeting.theirs
    return theirs.branch != mine.branch or not meeting.has_user_committed(name, mine.head, theirs.head)


def _keep_left_out(meeting: Meeting, name: str, blob: Blob) -> Text:
    about = {"kind": ROOT, "item": meeting.stored.key, "path": meeting.repo.path(name), "undo": False, "existed": True}
    copy = meeting.context.backups.keep_value(about, meeting.repo.read([oid_of(blob)])[oid_of(blob)].data).copy
    return Text(
        "A version of {name} from {machine} has no place here. It is kept in {path}.",
        name=name,
        machine=meeting.stored.machine,
        path=copy,
    )


def _intent_of(theirs: Manifest) -> Json:
    return {"line": theirs.line, "revision": theirs.revision}


def _save(meeting: Meeting, writer: Writer, dropped: Sequence[str], note: Json, objects: bytes) -> Saved:
    """The pack has every version that git lacks, the staged ones too. The copies keep a file's very bytes."""
    backups, repo, record = meeting.context.backups, meeting.repo, meeting.record
    about = {"kind": ROOT, "item": meeting.stored.key, "expires": True}
    paths = {name: repo.path(name) for name in sorted(writer.files.keys() & meeting.mine.changes.keys())}
    copies = {
        name: backups.keep_file(path, {**about, "undo": False, "expires": name not in dropped})
        for name, path in paths.items()
        if os.path.isfile(path) and not os.path.islink(path)
    }
    oids = {name: disk.oid_of_file(copy, "") for name, copy in copies.items()}
    value = {"by": ROOT, "collection": ROOT, "name": record.root, "now": "", "existed": True, "runs": False}
    back = {
        "copies": copies,
        "copy_oids": oids,
        "snapshot": record.name,
        "source": set_aside.note_of(meeting.stored),
        **record.past(),
    }
    about["expires"] = not any(meeting.mine.changes[name].only_staged for name in dropped)
    return backups.keep_value({**about, **value, **back, **note}, objects)


def _write(meeting: Meeting, writer: Writer, change: Transition, saved: Saved, objects: bytes) -> None:
    """The checkout counts as grown from the work only if all of it is there. Otherwise the way back would undo it."""
    record, brings = meeting.record, saved.about["brings"]
    try:
        writer.write(objects)
        is_whole = writer.is_as_written()
    except (ItemFailure, OSError) as error:
        with contextlib.suppress(ItemFailure, OSError):
            if (left := _take_back(meeting.repo, record, change, saved)) is not None and left.isdisjoint(
                writer.written
            ):
                saved.discard()
        if os.path.exists(saved.note):
            is_edit = isinstance(error, ChangedMeanwhile)
            raise CutShort(KEPT_CHANGING if is_edit else explain(error)) from None
        raise
    if is_whole:
        note_growth(meeting)
        record.note_state("", "")  # Until the next reading, a fresh clone must not pass for the state before.
        record.follows = brings.get("follows")
        record.carried = {name: Change(*each) for name, each in brings["carried"].items()}
    record.modes, record.present, record.intent = brings["modes"], brings["present"], None
    record.owner_only = brings.get("owner_only", [])
    record.installs = sorted(filter(_LOCK_FILE.fullmatch, change.files))
    record.save()


def note_growth(meeting: Meeting) -> None:
    record, theirs = meeting.record, meeting.theirs
    record.note_growth_from(theirs.seen)
    record.lacking = sorted({*theirs.stays, *theirs.lacking})
    held_here = {**record.withheld, **{name: meeting.mine.changes[name].present for name in meeting.missed}}
    elsewhere = {name: versions(theirs.missed, name) - versions(held_here, name) for name in theirs.missed}
    record.missed = {name: ",".join(sorted(each)) for name, each in elsewhere.items() if each}
    record.history.note(theirs.line, theirs.revision, theirs.state, meeting.stored.source)
    record.note_heads(theirs.branch, [*reversed(theirs.abandoned), theirs.head])
    sessions = {each: theirs.sessions.get(each, theirs.branch) for each in meeting.stored.sessions()}
    record.sessions.update({each: branch for each, branch in sessions.items() if each not in record.turns})
    own = [each for each, branch in theirs.sessions.items() if branch == theirs.branch]
    record.head_at_turn = ""
    record.note_claim(own, theirs.branch, {name: each.present for name, each in theirs.changes.items()})
    record.visitors = [each for each in record.visitors if record.sessions.get(each, theirs.branch) == theirs.branch]
    for session in own:
        record.note_visit(session)
    record.used = max(record.used, meeting.context.machine.now() // 86400 * 86400)


def settle_interrupted(meeting: Meeting, clearance: Clearance) -> Outcome | None:
    """Finishes what a kill interrupted. If the work or a file has changed, it takes it back and returns None."""
    repo, record = meeting.repo, meeting.record
    notes = (saved for pull in meeting.context.backups.pulls() for saved in reversed(pull))
    saved = next((each for each in notes if each.about.get("by") == ROOT and each.about["name"] == record.root), None)
    change = transition.from_note(repo, saved.about) if saved else None
    if not (saved and change):
        record.intent = None
        record.save()
        return None
    if record.intent == _intent_of(meeting.theirs) and "brings" in saved.about:
        writer = _writer_from(repo, change, saved)
        if not (writer.edited or writer.has_moved):
            writer.require_writable()
            objects = repo.new_objects()
            clearance()
            _write(meeting, writer, change, saved, objects)
            return Outcome(
                effects.of_arrival(repo, meeting.stored, change.files),
                _of_dropped(meeting, saved),
                _of_commits_left(change),
                _new_submodules(change),
            )
    if _take_back(repo, record, change, saved, clearance) is not None:
        saved.leave_out_of_undo()
    return None


def _writer_from(repo: Repo, change: Transition, saved: Saved, copies: dict[str, str] | None = None) -> Writer:
    """A copy in which a redaction has struck something out is not used, or its stars would land in the project."""
    repo.look("unpack-objects", "-q", feed=files.read(saved.copy))
    oids = mapping(saved.about.get("copy_oids"))
    intact = {
        name: copy for name, copy in mapping(copies).items() if oids.get(name) in (None, disk.oid_of_file(copy, ""))
    }
    return Writer(repo, change, intact, mapping(saved.about.get("brings")).get("owner_only", ()))


def _take_back(
    repo: Repo, record: Record, change: Transition, saved: Saved, clearance: Clearance = lambda: None
) -> set[str] | None:
    """For an arrival that is not whole. Returns the files that were edited and stay, or None if HEAD has moved."""
    writer = _writer_from(repo, change.backwards(), saved, saved.about.get("copies"))
    if writer.has_moved:
        record.intent = None
        record.save()
        return None
    _go_back(repo, record, writer, saved, clearance, for_good=False)
    return writer.edited


def _go_back(repo: Repo, record: Record, writer: Writer, saved: Saved, clearance: Clearance, *, for_good: bool) -> None:
    writer.require_writable()
    objects = repo.new_objects()
    clearance()
    if saved.about.get("snapshot", record.name) == record.name:
        record.go_back_to(saved.about, for_good=for_good)
    record.intent = _NOT_TO_BE_FINISHED
    record.save()
    writer.write(objects)
    record.intent = None
    record.save()


def undo(context: Context, saved: Saved) -> bool:
    """A whole arrival is taken back only while its files are as it left them. Of a part, all goes back that can."""
    root, stays = (
        saved.about["name"],
        Text("It has changed since, and stays. The earlier version is {path}.", path=os.path.dirname(saved.copy)),
    )
    with Repo.opened(context.machine, root) as repo:
        record = Record.of(context.machine, root)
        reading.read(context, repo, record)
        change = transition.from_note(repo, saved.about)
        writer = _writer_from(repo, change.backwards(), saved, saved.about.get("copies")) if change else None
        if writer is None or writer.has_moved or (writer.edited and not record.intent):
            saved.leave_out_of_undo()
            raise ItemFailure(stays)
        set_aside.keep_if_last(context, repo, mapping(saved.about.get("source")))
        _go_back(repo, record, writer, saved, lambda: None, for_good=True)
    if writer.edited:
        saved.leave_out_of_undo()
        raise ItemFailure(
            Text("All is put back but {names}, which changed since.", names=listed(sorted(writer.edited)))
        )
    return True
