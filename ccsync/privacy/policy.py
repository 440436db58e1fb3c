"""The one judge of what leaves this machine, and the one way into a commit."""

from __future__ import annotations

import codecs
import contextlib
import json
import os
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ccsync.local.machine import Machine
from ccsync.privacy import known_secrets, redacted_places, renames
from ccsync.privacy.learned import Learned
from ccsync.privacy.masking import redacted, telling
from ccsync.privacy.masking.masks import SHORTEST_KNOWN, Masker, forms
from ccsync.privacy.masking.redacted import Print
from ccsync.privacy.private_list import PrivateList
from ccsync.rules import paths
from ccsync.support import files
from ccsync.support.errors import ItemFailure, explain
from ccsync.support.shapes import fits, items
from ccsync.support.text import Text
from ccsync.vault.store import FILE, Draft, Snapshot, Store

if TYPE_CHECKING:
    from ccsync.privacy.searchers import Searchers

REDACTIONS = "redactions"


def _narrow(data: bytes) -> bytes:
    """Windows PowerShell's `>` writes UTF-16, in which no detector sees a token."""
    return data.replace(b"\0", b"") if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else data


class Policy:
    """While it cannot read all that it needs, it still helps to receive, and its outbox takes no text."""

    def __init__(
        self, machine: Machine, vault: Snapshot | None = None, roots_of: Callable[[str], list[str]] = lambda _: []
    ) -> None:
        """`roots_of` gives the folders that a project's key stands for here."""
        self._machine, self._vault, self._roots_of = machine, vault, roots_of
        self.private = PrivateList(machine)
        self._renamed: dict[str, tuple[str, str] | None] = {}
        """For each folder that was looked at, the ignored project and the identity that it was recognised by."""

    @cached_property
    def learned(self) -> Learned:
        return Learned(self._machine)

    @cached_property
    def redactions(self) -> dict[str, list[Print]]:
        """This machine's and the vault's. A value has no prints if this machine has no copy of where it stood.

        Release 1.1.0 put the prints themselves into the vault.
        """
        vault, known = self._vault, self.private.redacted
        listed = [name.removesuffix(".json") for name in vault.list(REDACTIONS)] if vault else []
        entries = {name: vault.hint(f"{REDACTIONS}/{name}.json") for name in listed if vault and name not in known}
        found = {
            name: list(map(Print._make, filter(redacted.is_print, items(entry.get("prints")))))
            for name, entry in {**entries, **known}.items()
        }
        for name, entry in entries.items():
            moment = entry["time"] if fits(entry.get("time"), float) else 0
            value = redacted_places.value_at(self._machine, items(entry.get("places")), moment, self._roots_of) or ""
            if len(value) >= SHORTEST_KNOWN:
                found[name] = redacted.prints_of(sorted(forms(value)), os.urandom(16).hex())
        return found

    @cached_property
    def _searchers(self) -> Searchers:
        from ccsync.privacy.searchers import Searchers

        return Searchers(self.masker.detect)

    def learn_from(self, data: bytes) -> None:
        """What it holds is known once `has_learned` has been asked."""
        self._searchers.add(data)

    def has_learned(self) -> bool:
        """Whether a secret has been met that the masks of this plan did not know."""
        if "_searchers" in vars(self):
            self._searchers.finish()
        if "_masks" in vars(self):
            self.learned.note_met(each.decode("utf-8", "replace") for each in self.masker.detected)
        if "learned" not in vars(self):
            return False
        has_news, self.learned.has_news = self.learned.has_news, False
        return has_news and "_masks" in vars(self)

    def remember(self) -> None:
        """What protects something is kept apart from its source, which may vanish before the next sync."""
        self.private.keep_copy()
        with contextlib.suppress(ItemFailure, OSError):  # The masks name a file that cannot be read.
            self.learned.note_given(sorted({*known_secrets.given(self._machine).values()} - {*telling.STOCK}))
        prints = self._prints()
        self.learned.drop(
            [
                each
                for each in self.learned.values()
                if prints and any(redacted.spans(each.encode("utf-8", "replace"), prints))
            ]
        )
        self.learned.save()

    @cached_property
    def _masks(self) -> tuple[Masker, list[Text]]:
        if self._machine.config["masking"] == "off":
            return Masker(prints=self._prints(), detects=False), []
        return self._all_masks()

    def _prints(self) -> list[Print]:
        return [each for prints in self.redactions.values() for each in prints]

    def _all_masks(self) -> tuple[Masker, list[Text]]:
        reasons: list[Text] = list(filter(None, [self.learned.fault]))
        self.learned.note_given(known_secrets.known(self._machine, lambda error: reasons.append(explain(error))))
        values, harmless = self.learned.values(), self.private.harmless
        try:
            return Masker(values, self.private.patterns, self._prints(), harmless=harmless), reasons
        except ValueError as error:
            text = Text("A pattern in {path} is faulty ({reason}). Correct it.", path=self.private.path, reason=error)
            return Masker(values, (), self._prints(), harmless=harmless), [*reasons, text]

    def export_masker(self) -> Masker:
        """For text that is handed out. It masks also where syncing does not, and raises unless it knows all."""
        masker, faults = self._all_masks()
        if fault := self.private.fault or next(iter(faults), None):
            raise ItemFailure(fault)
        return masker

    @property
    def masker(self) -> Masker:
        return self._masks[0]

    @property
    def faults(self) -> list[Text]:
        """Why no text may leave."""
        unknown = (Text("No text is sent until its secrets are known: {reason}", reason=r) for r in self._masks[1])
        return [*filter(None, [self.private.fault]), *unknown]

    def require_masks(self) -> None:
        if faults := self.faults:
            raise ItemFailure(faults[0])

    def holds_secret(self, data: bytes) -> bool:
        return bool(self.masker.mask(_narrow(data), in_json=False)[1])

    def secrets_in(self, data: bytes) -> set[bytes]:
        data = _narrow(data)
        return {data[start:end] for start, end, _ in self.masker.find(data, in_json=False)}

    def holds_redacted(self, data: bytes) -> bool:
        return any(redacted.spans(_narrow(data), self._prints()))

    def masked_file(self, name: str, data: bytes) -> bytes:
        if b"\0" not in data:
            return self.masker.mask(data, in_json=name.endswith(".json"))[0]
        if self.holds_secret(data):
            raise ItemFailure(Text("It holds a secret and is no text, so it stays on this machine."))
        return data

    def masked_json(self, value: object) -> Any:
        masked, count = self.masker.mask(files.encode_json(value, None), in_json=True)
        return json.loads(masked) if count else value

    def check_name(self, name: str) -> None:
        if self.masker.mask(name.encode("utf-8", "replace"), in_json=False)[1]:
            raise ItemFailure(Text("Its name holds a secret, so it stays on this machine. Rename it."))

    def allows(self, keys: list[str], directories: list[str]) -> bool:
        """Whether a project that goes by these keys and lies in these folders syncs."""
        if not self.private.allows(self._machine.os, keys, directories):
            return False
        return not self.is_in_a_moved_folder(directories)

    def is_in_a_moved_folder(self, directories: list[str]) -> bool:
        if not self.private.projects:
            return False
        folders = (folder for each in directories for folder in paths.ancestors(self._machine.os, each))
        return any(map(self._recognise, folders))

    def _recognise(self, folder: str) -> tuple[str, str] | None:
        if folder not in self._renamed:
            place, ignored = self._machine.on_disk(folder), self.private.projects.items()
            found = ((name, renames.recognise(place, entry.get("folders", {}))) for name, entry in ignored)
            self._renamed[folder] = next(((name, identity) for name, identity in found if identity), None)
        return self._renamed[folder]

    def follow_folders(self, checkouts: Mapping[str, list[str]]) -> list[tuple[str, str]]:
        """Keeps the ignored projects' folders up to date. Returns the projects found at a new place, with it."""
        moved = {folder: found for folder, found in self._renamed.items() if found}
        changes = {}
        for name, entry in self.private.projects.items():
            here = {folder: identity for folder, (project, identity) in moved.items() if project == name}
            roots = list(dict.fromkeys([*entry.get("paths", ()), *checkouts.get(name, ()), *here]))
            known = {key: about for key, about in entry.get("folders", {}).items() if key not in here.values()}
            for root in roots:
                known.update(renames.describe(self._machine.on_disk(root)))
            if (roots, known) != (entry.get("paths", []), entry.get("folders", {})):
                changes[name] = {"paths": roots, "folders": known}
        if changes:
            with self.private.editing():
                for name in changes.keys() & self.private.projects.keys():
                    self.private.projects[name].update(changes[name])
        return [(name, folder) for folder, (name, _) in moved.items()]


class Outbox(Draft):
    """Whatever is `put` here is masked. `put_verbatim` is for what ccsync makes of ids and counts alone."""

    def __init__(self, store: Store, policy: Policy) -> None:
        super().__init__(store)
        self.policy = policy

    def put(self, path: str, data: bytes, mode: str = FILE) -> None:
        self.put_masked(path, self.policy.masked_file(path, data), mode)

    def put_json(self, path: str, value: object) -> None:
        self.put_masked(path, files.encode_json(self.policy.masked_json(value)))

    def put_masked(self, path: str, data: bytes, mode: str = FILE) -> None:
        """For content that the policy masked earlier, as it must before paths become tokens."""
        self.policy.require_masks()
        self.put_verbatim(path, data, mode)
