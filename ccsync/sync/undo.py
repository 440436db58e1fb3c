"""Taking back what the last pull did to this machine's files."""

from __future__ import annotations

import os
from typing import NamedTuple

from ccsync.kinds.all_kinds import KINDS
from ccsync.kinds.context import Context
from ccsync.kinds.values.stored_values import Value
from ccsync.kinds.values.value_editor import ValueEditor
from ccsync.local.backups import Saved
from ccsync.privacy.private_list import KEPT_AFTER_FORGETTING
from ccsync.support import files
from ccsync.support.errors import ItemFailure
from ccsync.support.notices import NEWS, PROBLEM, Item, Notice
from ccsync.support.text import Text

_ADDED_AND_CHANGED = Text("The pull added it, but it has changed since, and stays.")


class Undone(NamedTuple):
    restored: list[Item]
    left: list[Text]
    notes: list[Text]


def last_pull(context: Context) -> list[Saved]:
    """What `undo` would put back. A transcript that changed places is kept only as a copy: both its sides are whole."""
    pulls = ([saved for saved in pull if saved.about.get("undo", True)] for pull in context.backups.pulls())
    return next(filter(None, pulls), [])


def items_of(saved: Saved) -> list[Item]:
    labels = [label for label, _, _ in saved.about.get("added", ())] or [saved.about["item"]]
    return [Item(saved.about["kind"], label) for label in labels]


def undo(context: Context, chosen: list[Saved] | None = None) -> Undone:
    editors = {collection.id: ValueEditor(collection) for kind in KINDS for collection in kind.collections(context)}
    undone, told = Undone([], [], []), len(context.plan.notices)
    for saved in reversed(chosen or last_pull(context)):
        about = saved.about
        with context.plan.isolating(items_of(saved)[0]) as attempt:
            if about.get("by_hand"):
                saved.leave_out_of_undo()
                raise ItemFailure(
                    Text("Its index is generated, and stays. The earlier one is {path}.", path=saved.copy)
                )
            if "added" in about:
                _take_out(saved, editors.get(about["collection"]), undone)
                continue
            if owner := next((kind for kind in KINDS if kind.name == about.get("by")), None):
                done = owner.undo(context, saved)
            elif "link" in about:
                editor = editors.get(about.get("collection", ""))
                done = editor is not None and editor.relink(about["path"], about["link"], about.get("names", []))
            elif "path" in about:
                if about.get("set_aside"):
                    with context.privacy.editing():
                        context.privacy.sessions[about["item"]] = KEPT_AFTER_FORGETTING
                done = _put_back(saved)
            else:
                done = _put_value_back(saved, editors.get(about["collection"]))
            if not done:
                saved.leave_out_of_undo()
                if not os.path.exists(saved.copy):
                    raise ItemFailure(_ADDED_AND_CHANGED)
                raise ItemFailure(
                    Text("It has changed since, and stays. The earlier version is {path}.", path=saved.copy)
                )
            undone.restored.extend(items_of(saved))
            saved.discard()
        if attempt.failure:
            undone.left.append(attempt.failure.sentence())
    undone.notes.extend(notice.sentence() for notice in context.plan.notices[told:] if notice.level == NEWS)
    return undone


def _put_value_back(saved: Saved, editor: ValueEditor | None) -> bool:
    about = saved.about
    old = Value(saved.content(), about["runs"]) if about["existed"] else None
    staying = editor.undo({about["name"]: (old, about["now"])}) if editor else {about["name"]: None}
    if failure := staying.get(about["name"]):
        raise failure
    return not staying


def _take_out(saved: Saved, editor: ValueEditor | None, undone: Undone) -> None:
    added = {name: (None, now) for _, name, now in saved.about["added"]}
    staying = editor.undo(added) if editor else dict.fromkeys(added)
    for item, name in zip(items_of(saved), added):
        if name in staying:
            failure = staying[name]
            undone.left.append(Notice(PROBLEM, item, failure.text if failure else _ADDED_AND_CHANGED).sentence())
        else:
            undone.restored.append(item)
    saved.discard()


def _put_back(saved: Saved) -> bool:
    path = saved.about["path"]
    if os.path.exists(path) and files.stamp(path)[1] > files.stamp(saved.note)[1] + 10**9:
        return False
    files.write(path, files.blocks(saved.copy))
    return True
