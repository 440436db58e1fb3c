"""Keeps a folder's `MEMORY.md` right for this machine, and carries what was added to it."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from ccsync.claude import facts as frontmatter
from ccsync.claude import memory_index, records
from ccsync.claude.memory_index import Away, IndexLine, Layout
from ccsync.kinds.context import Context
from ccsync.kinds.memory.facts import INDEX_FILE, Facts, require_text
from ccsync.kinds.memory.folders import ROOT, split
from ccsync.kinds.plan import Effect, Published, Receive, Send
from ccsync.kinds.values.stored_values import Value, digest
from ccsync.privacy.masking.refilling import SIGN, keeping_masks
from ccsync.privacy.policy import Outbox
from ccsync.rules import lines, scopes
from ccsync.support import files
from ccsync.support.files import Json
from ccsync.support.notices import NEWS, Item
from ccsync.support.shapes import mapping, strings
from ccsync.support.text import Text

_INDEX_LIMIT = 8 << 20


def away_folder(context: Context, space: str) -> str:
    """Outside Claude Code's folder, where the client cannot recall a fact by itself."""
    return context.machine.state("memory", space)


class MemoryIndex:
    """`state` is what was last agreed: each index line as it stood here, and the notes. It is changed in place."""

    def __init__(
        self,
        context: Context,
        spaces: Sequence[Facts],
        owners: Mapping[str, Facts],
        state: Json,
        save: Callable[[], None],
    ) -> None:
        self._save = save
        self._context, self._owners, self._state, self._main = context, owners, state, spaces[0]
        self._item = Item("memory", self._main.space)
        self._path = self._main.path(memory_index.NAME)
        self._stamp = files.stamp(self._path)
        data = files.read(self._path) if self._stamp != files.ABSENT else b""
        require_text(data)
        self._text = data.decode("utf-8", "surrogateescape")
        self._parsed = memory_index.parse(self._text, owners.__contains__)
        self._stored = {each.space: context.vault.json(self._at(each.space), _INDEX_LIMIT) or {} for each in spaces}
        key = split(self._main.space)[0]
        self._note_spaces = [space for space in self._stored if context.projects.canonical(split(space)[0]) == key]
        self._removed = {mark for space in self._note_spaces for mark in strings(self._stored[space].get("removed"))}
        self._stored_notes = self._joined_notes()
        self._their_notes = self._refilled(list(map(self._render, self._stored_notes)), self._parsed.notes)
        self._notes = self._merged_notes()
        self._new_lines = {name: entry for name, entry in self._parsed.entries.items() if self._is_new(name, entry)}
        self._outgoing = {
            name: e for name, e in self._new_lines.items() if scopes.LOCAL not in owners[name].scope(name)
        }

    def _at(self, space: str) -> str:
        return f"{ROOT}/{space}/{INDEX_FILE}"

    def _joined_notes(self) -> list[str]:
        """Projects that were joined may each have had the same note."""
        joined: list[str] = []
        for space in self._note_spaces:
            earlier = set(map(self._render, filter(str.strip, joined)))
            notes = strings(self._stored[space].get("notes"))
            joined += [line for line in notes if self._render(line) not in earlier] if earlier else notes
        return joined

    def _render(self, line: str) -> str:
        return self._context.vocabulary.render_prose(line.encode("utf-8", "replace")).decode("utf-8", "replace")

    def _pack(self, line: str) -> str:
        masked = self._context.masker.mask_text(line).encode()
        return self._context.vocabulary.pack_prose(masked).decode("utf-8", "replace")

    def _refilled(self, theirs: list[str], mine: list[str]) -> list[str]:
        def refill(arriving: bytes, local: bytes) -> bytes:
            twins = filter(os.path.isfile, (os.path.join(folder, memory_index.NAME) for folder in self._main.twins))
            for source in (local, *map(files.read, twins)):
                arriving = self._context.masker.refill(arriving, source)[0]
            return arriving

        return _by_lines(refill, theirs, mine)

    def _pack_over(self, mine: list[str], stored: list[str]) -> list[str]:
        return _by_lines(keeping_masks, list(map(self._pack, mine)), stored)

    def _merged_notes(self) -> list[str]:
        base, mine, theirs = strings(self._state.get("notes")), self._parsed.notes, self._their_notes
        if not self._text.strip():
            mine = base  # A missing or emptied file deletes nothing.
        if list(map(self._pack, mine)) == list(map(self._pack, theirs)):
            return mine
        # Only a mark deletes a note. One that the vault merely lacks, as after a rollback, is sent again.
        base = [line for line in base if line in theirs or not line.strip() or self._mark(line) in self._removed]
        return lines.merge(base, mine, theirs)

    def _mark(self, line: str) -> str:
        return digest(Value(self._pack(line)))

    def _record(self, name: str) -> Json:
        return mapping(mapping(self._stored[self._owners[name].space].get("lines")).get(name))

    def _their_line(self, name: str) -> IndexLine | None:
        record = self._record(name)
        line, section = (self._render(records.text(record, key)) for key in IndexLine._fields)
        local = self._parsed.entries.get(name)
        line = "\n".join(self._refilled([line], [local.line] if local else []))
        entry = memory_index.parse(line, name.__eq__).entries.get(name)
        return entry and entry._replace(section=section.partition("\n")[0])

    def _is_new(self, name: str, entry: IndexLine) -> bool:
        owner, shown, theirs = self._owners[name], mapping(self._state.get("lines")).get(name), self._their_line(name)
        if owner.read(name) is None or (theirs and self._pack(entry.line) == self._pack(theirs.line)):
            return False
        if theirs is None:
            return entry != self._derived(name)
        return shown is not None and entry.line != shown

    def _derived(self, name: str) -> IndexLine:
        value = self._owners[name].current(name)[0]
        text = value.content.decode("utf-8", "replace") if value else ""
        return memory_index.entry_for(name, frontmatter.field(text, "name"), frontmatter.field(text, "description"))

    def _notes_changed(self) -> bool:
        return list(map(self._pack, self._notes)) != list(map(self._pack, self._their_notes))

    def sends(self) -> list[Send]:
        is_due = self._outgoing or self._notes_changed() or self._dropped()
        return [Send(self._item, Text("its index"), self._send, plan_again=True)] if is_due else []

    def _dropped(self) -> list[tuple[str, str]]:
        """The lines of deleted facts."""
        listed = ((space, name) for space, index in self._stored.items() for name in mapping(index.get("lines")))
        return [
            (space, name) for space, name in listed if name in self._owners and not self._owners[name].current(name)[0]
        ]

    def _send(self, draft: Outbox) -> Published:
        indexes = {
            space: {**index, "lines": dict(mapping(index.get("lines")))} for space, index in self._stored.items()
        }
        for space, name in self._dropped():
            del indexes[space]["lines"][name]
        for name, entry in self._outgoing.items():
            packed = {
                key: "\n".join(self._pack_over([text], [records.text(self._record(name), key)]))
                for key, text in entry._asdict().items()
            }
            indexes[self._owners[name].space]["lines"][name] = {**self._record(name), **packed}
        if self._notes_changed():
            notes = self._pack_over(self._notes, self._stored_notes)
            removed = {*self._removed, *map(self._mark, self._their_notes)} - set(map(self._mark, self._notes))
            for space in self._note_spaces:
                indexes[space].update(notes=notes if space == self._main.space else [], removed=sorted(removed))
        for space, index in indexes.items():
            if index != {"lines": {}, **self._stored[space]}:
                draft.put_masked(self._at(space), files.encode_json(index))

        def published(_: object) -> None:
            sent = {name: entry.line for name, entry in self._outgoing.items()}
            self._state["lines"] = {**mapping(self._state.get("lines")), **sent}
            if self._text.strip():
                self._state["notes"] = self._parsed.notes
            self._save()

        return published

    def plan_receive(self) -> bool:
        """Returns whether anything is to be written."""
        context, wanted = self._context, self._outputs()
        known = {path for space in self._stored for path in _files_below(away_folder(context, space))}
        stale = sorted(known - wanted.keys())
        changed = {path: data for path, data in wanted.items() if path not in known or files.read(path) != data}
        text = self._layout.loaded()
        # Lines that are not in the vault yet must not fall off the end.
        text += "".join(entry.line + "\n" for entry in self._new_lines.values() if entry.line not in text)
        rewrite = not self._reads_alike(text)
        copies = self._state.setdefault("copies", {})
        copies.update({path: digest(Value(data)) for path, data in wanted.items() if path not in changed})
        if not (rewrite or stale or changed):
            self._agree(self._text)
            return False
        apply = partial(self._write, text if rewrite else None, changed, stale)
        context.plan.receives.append(Receive(self._item, Text("its index"), apply, Effect.REPLANS))
        return True

    def _reads_alike(self, text: str) -> bool:
        """While every fact is shared, the file keeps the order and the layout that it was given."""
        old, new = (memory_index.parse(each, self._owners.__contains__) for each in (self._text, text))
        plain = not self._layout.own and not self._layout.away and len(new.entries) == len(self._layout.shared)
        same_lines = {name: entry.line for name, entry in old.entries.items()} == {
            n: e.line for n, e in new.entries.items()
        }
        return text == self._text or (
            plain and same_lines and old.notes == new.notes and not memory_index.has_scopes(self._text)
        )

    def _outputs(self) -> dict[str, bytes]:
        """Sets the layout, and returns the files that lie outside the memory folder."""
        own: list[IndexLine] = []
        shared: list[IndexLine] = []
        away: list[Away] = []
        outputs, disputed = {}, {difference.path for difference in self._context.plan.differences}
        age = {name: n for index in self._stored.values() for n, name in enumerate(mapping(index.get("lines")))}
        for name in sorted(self._owners, key=lambda name: (name in self._new_lines, age.get(name, -1), name)):
            owner = self._owners[name]
            value, reading = owner.current(name)
            if value is None or reading is None or (scopes.LOCAL in reading.terms and not owner.read(name)):
                continue
            own_line = self._parsed.entries.get(name) if owner.path(name) in disputed else self._new_lines.get(name)
            entry = own_line or self._their_line(name) or self._derived(name)
            if not reading.applies and name not in self._new_lines:
                path = os.path.join(away_folder(self._context, owner.space), *name.split("/"))
                outputs[path] = value.content
                away.append(Away(memory_index.title_of(entry), " ".join(reading.terms) or "?", path))
            elif name.lower().endswith(".md") and owner.read(name):
                about_here = reading.fault is not None or scopes.GLOBAL not in reading.terms or len(reading.terms) > 1
                (own if about_here else shared).append(entry)
        full_path = os.path.join(away_folder(self._context, self._main.space), memory_index.NAME)
        self._layout = Layout(self._context.machine.id, self._notes, own, shared, away, full_path)
        if full_path in self._layout.loaded():
            outputs[full_path] = self._layout.full().encode("utf-8", "surrogateescape")
        return outputs

    def _write(self, text: str | None, changed: Mapping[str, bytes], stale: Sequence[str]) -> None:
        written = self._state["copies"]
        for path in (*changed, *stale):
            known = written.pop(path, None)
            if os.path.exists(path) and known != digest(Value(files.read(path))):
                where = {"path": path, "copy": self._keep(path)}
                notice = (
                    Text("{path} is only a copy, and is made afresh. The edit is in {copy}.", **where)
                    if known
                    else Text("{path} is only a copy, and is made afresh. What it said is in {copy}.", **where)
                )
                self._context.plan.tell(NEWS, self._item, notice)
        for path, data in changed.items():
            files.write(path, [data], durable=False)
            written[path] = digest(Value(data))
        for path in stale:
            files.remove(path)
        if text is not None:
            old, new = self._parsed, memory_index.parse(text, self._owners.__contains__)
            reworded = any(new.entries.get(name, entry).line != entry.line for name, entry in old.entries.items())
            if reworded or set(filter(None, old.notes)) - set(new.notes):
                self._keep(self._path, by_hand=True)
            elif old.entries.keys() - new.entries.keys():
                self._keep(self._path, expires=True)
            files.write(os.path.realpath(self._path), [text.encode("utf-8", "surrogateescape")], expect=self._stamp)
        self._agree(self._text if text is None else text)
        self._save()

    def _keep(self, path: str, *, by_hand: bool = False, expires: bool = False) -> str:
        """`undo` only names a copy that is to be put back by hand: an old index would be sent as an edit."""
        about = {"kind": "memory", "item": self._main.space, "undo": by_hand, "by_hand": by_hand, "expires": expires}
        return self._context.backups.keep_file(path, about)

    def _agree(self, text: str) -> None:
        known = mapping(self._state.get("lines"))
        now = memory_index.parse(text, self._owners.__contains__).entries
        shown = {name: known.get(name, "") if name in self._new_lines else entry.line for name, entry in now.items()}
        self._state.update(lines=shown, notes=self._their_notes)


def _by_lines(change: Callable[[bytes, bytes], bytes], subject: list[str], other: list[str]) -> list[str]:
    one, two = ("\n".join(each).encode("utf-8", "replace") for each in (subject, other))
    return change(one, two).decode("utf-8", "replace").split("\n") if subject and SIGN in one + two else subject


def _files_below(folder: str) -> list[str]:
    return [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names]
