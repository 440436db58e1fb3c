"""Settings and servers on their way out and in: paths as tokens, secrets as placeholders."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from ccsync.claude.setting_keys import SHELL_FIELDS
from ccsync.kinds.context import Context
from ccsync.kinds.values.file_collection import facts
from ccsync.kinds.values.stored_values import Value
from ccsync.privacy import known_secrets
from ccsync.privacy.masking import masks, placeholders
from ccsync.projects.translation import Vocabulary
from ccsync.rules import portable
from ccsync.rules.tokens import Tokenizer
from ccsync.support import files, system
from ccsync.support.errors import ItemFailure
from ccsync.support.text import Text


def _has_a_mask(value: Value) -> bool:
    return masks.SIGN.decode() in str(value.content)


class Templates:
    """`owner` is the server or top-level key that a value belongs to, and `field` the key that it stands under."""

    def __init__(self, context: Context) -> None:
        self._context, self._os = context, context.machine.os
        self.secrets_file = known_secrets.given_path(context.machine)
        self._python = system.interpreter() if self._os == "win32" else "python3"
        self._vocabularies: dict[tuple[int, int], Vocabulary] = {}
        self._hidden: dict[object, tuple[Any, dict[str, str]]] = {}

    @cached_property
    def _given(self) -> dict[str, str]:
        with contextlib.suppress(ItemFailure, OSError):  # The policy names the file.
            return known_secrets.given(self._context.machine)
        return {}

    def _vocabulary(self) -> Vocabulary:
        """Reading a project's servers can be what makes the project known."""
        projects = self._context.projects
        known = len(projects.records), sum(map(len, projects.bindings.checkouts.values()))
        if known not in self._vocabularies:
            self._vocabularies, self._hidden = {known: Vocabulary(projects)}, {}
        return self._vocabularies[known]

    def _each_string(self, value: Any, field: str, change: Callable[[str, str, bool], str], *, shell: bool) -> Any:
        if isinstance(value, dict):
            # A hook or a server with `args` is started with no shell.
            shell = shell and "args" not in value
            return {key: self._each_string(item, key, change, shell=shell) for key, item in value.items()}
        if isinstance(value, list):
            return [self._each_string(item, "", change, shell=shell) for item in value]
        if not isinstance(value, str):
            return value
        return change(value, field, field in SHELL_FIELDS and (shell or field != "command"))

    def hide(self, value: Any, owner: str, field: str, *, shell: bool) -> tuple[Any, dict[str, str]]:
        """The value as it is sent, and the secrets that were taken out of it."""
        vocabulary, key = self._vocabulary(), (repr(value), owner, field, shell)
        if key not in self._hidden:
            self._hidden[key] = self._hide(vocabulary.tokenizer(None, False), value, owner, field, shell)
        return self._hidden[key]

    def _hide(
        self, tokenizer: Tokenizer, value: Any, owner: str, field: str, shell: bool
    ) -> tuple[Any, dict[str, str]]:
        def pack(text: str, under: str, in_shell: bool) -> str:
            # In `uv run python` or `LANGUAGE=python` the word is not this machine's interpreter.
            python = self._python if under in SHELL_FIELDS else ""
            return portable.pack(text, tokenizer, self._os, shell=in_shell, python=python)

        return placeholders.hide(
            self._each_string(value, field, pack, shell=shell), owner, field, self._context.privacy.harmless
        )

    def sendable(self, packed: Any) -> Any:
        """A mask cannot be filled in as a placeholder can, so a value that still holds a secret stays here."""
        if self._context.policy.masked_json([packed]) != [packed]:
            raise ItemFailure(
                Text("It holds a secret that cannot be told from the rest. Put it in a variable, or scope it local.")
            )
        return packed

    def fill(self, value: Any, own: dict[str, str], owner: str, field: str, *, shell: bool) -> tuple[Any, list[str]]:
        """The value for this machine, and the secrets that it lacks. Those read `${NAME}`."""
        missing: list[str] = []

        def secret(match: re.Match[str]) -> str:
            name = match[1]
            specific = placeholders.variable(owner, name)
            found = own.get(name) or self._given.get(specific) or self._given.get(name) or os.environ.get(name)
            if not found:
                missing.append(name)
            return found.replace("{{", "{{!") if found and name not in own else found or f"${{{name}}}"

        def render(text: str, _: str, in_shell: bool) -> str:
            if "{{" not in text:
                return text
            filled = placeholders.PLACEHOLDER.sub(secret, text)
            locate = self._context.vocabulary.locate
            return portable.render(filled, lambda s: locate(s, None), self._os, shell=in_shell, python=self._python)

        return self._each_string(value, field, render, shell=shell), list(dict.fromkeys(missing))

    def is_purged(self, stored: Value | None, packed: Any) -> bool:
        """Whether a purge masked the vault's value, and this machine has no other. Then there is nothing to carry."""
        if not (stored and _has_a_mask(stored)):
            return False
        theirs, mine = files.encode_json(stored.content, None), files.encode_json(packed, None)
        return packed is None or self._context.masker.refill(theirs, mine)[0] == mine

    def refuse_masks(self, value: Value) -> None:
        if _has_a_mask(value):
            raise ItemFailure(Text("The vault has only a masked copy of it, which is not written."))

    def how_to_give(self, missing: list[str], first: str = "") -> Text:
        return Text(
            "It needs the {count:secret|secrets} {names}. "
            "Add a line {first}=… to {path}, or set the variable, then sync.",
            count=len(missing),
            names=", ".join(missing),
            first=first or missing[0],
            path=self.secrets_file,
        )

    def signature(self) -> list[object]:
        return [facts(self.secrets_file)]
