"""Moving a session to the folder where the client will look for it."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ccsync.claude import history, markers, slugs
from ccsync.claude.folder import TRANSCRIPT, is_log
from ccsync.kinds.sessions import side_files
from ccsync.kinds.sessions.pair import Pair
from ccsync.kinds.sessions.translator import Translator, is_text
from ccsync.projects.projects import Place
from ccsync.support import files
from ccsync.support.errors import ChangedMeanwhile
from ccsync.support.notices import NEWS, Item


def carried(pair: Pair, name: str, translator: Translator) -> Iterator[bytes]:
    """A local file's content, rewritten for another place or id."""
    for data in side_files.chunks(pair, name):
        # A half-written last line is ended, as the client would end it.
        whole = data + b"\n" if is_log(name) and data and not data.endswith(b"\n") else data
        yield translator.carry(name, whole, pair.translator)


def move(pair: Pair, place: Place) -> None:
    """Side files are copied ahead. The transcript is rewritten where it lies and then renamed, so it is never twice."""
    if pair.is_open(look_again=True):
        raise ChangedMeanwhile(pair.local.path)
    claude, slug = pair.machine.claude, slugs.of(pair.projects.directory(place))
    target = claude.path(slug, pair.id, TRANSCRIPT)
    if slug != pair.slug and os.path.exists(target):
        raise ChangedMeanwhile(target)
    translator = Translator(pair.context, place, slug, pair.id, ())
    rebound = pair.placement.known_place is not None or not pair.summary.project
    pair.placement.make_stand_in(place)
    if not rebound and not pair.tells_of_a_move:
        # The line that tells of the other machine's move comes only with the next pull, or never after a rollback.
        pair.stamps[TRANSCRIPT] = pair.local.add_own_lines(markers.placed_line(pair.id))
    for name in (*pair.side_names(), TRANSCRIPT):
        stamp, path = pair.stamps[name], pair.path(name)
        new_path = path if name == TRANSCRIPT else claude.path(slug, pair.id, name)
        rewritten = rebound and is_text(name)
        if rewritten or new_path != path:
            content = carried(pair, name, translator) if rewritten else files.blocks(path)
            new = files.write(new_path, content, expect=stamp if new_path == path else None, modified=stamp[1] / 1e9)
            known, version = pair.base.versions.get(name, (None, ""))
            if known == stamp:
                pair.base.versions[name] = new, version  # A move is no edit.
            pair.findings.marks.pop(name, None)
    pair.base.moving_from = pair.slug
    pair.context.keep_session(pair.id)
    pair.context.save()
    files.move(pair.local.path, target)
    history.amend(claude.root, pair.id, {"project": pair.projects.directory(place)})
    if left := pair.projects.left_in_stand_in(place.key):
        pair.context.plan.tell(NEWS, Item("project", place.key), left)


def clear_old_place(pair: Pair) -> None:
    """The last step of a move, taken by the next plan so that a kill cannot skip it."""
    claude, old = pair.machine.claude, pair.base.moving_from
    if not os.path.exists(claude.path(old, pair.id, TRANSCRIPT)):
        files.remove_tree(claude.path(old, pair.id, "session"))
        files.remove_if_empty(os.path.join(claude.projects, old), deep=False)
    pair.base.moving_from = ""
    pair.context.keep_session(pair.id)
