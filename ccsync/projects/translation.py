"""This machine's folders as tokens, and tokens as this machine's folders."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from ccsync.claude import slugs
from ccsync.projects import checkout
from ccsync.projects.projects import Place, Projects
from ccsync.rules import names, paths, spellings, tokens
from ccsync.rules.names import HOME_KEY
from ccsync.rules.spellings import SLUG, TILDE, Spelling
from ccsync.rules.tokens import Tokenizer


class Vocabulary:
    def __init__(self, projects: Projects) -> None:
        self.projects = projects
        self._tokenizers: dict[tuple[Place | None, bool], Tokenizer] = {}
        self._common: dict[bool, list[Spelling]] = {}
        self._known = 0, 0
        """How many projects and checkouts those were made from. A plan meets more as it goes."""

    @cached_property
    def _links(self) -> dict[str, str]:
        machine = self.projects.machine
        links = {**machine.links(), **self.projects.bindings.links}
        return {**links, **{path: machine.resolve(path) for path in (machine.home, machine.claude_dir)}}

    def _spell(self, name: str, root: str, in_json: bool) -> Iterator[Spelling]:
        os = self.projects.os
        yield from spellings.of_folder(os, name, root, in_json)
        for link, target in self._links.items():
            if link != target and root.startswith(target) and (below := paths.relative(os, target, root)) is not None:
                yield from spellings.of_folder(os, name, paths.join(os, link, below), in_json)

    def _spell_place(self, place: Place, in_json: bool) -> Iterator[Spelling]:
        if place.key != HOME_KEY:
            yield from self._spell(f"P:{place.key}", place.root, in_json)
            if short := spellings.with_tilde(self.projects.os, self.projects.home, place.root):
                yield Spelling(f"P:{place.key}", TILDE, spellings.escaped(short, in_json))
        for folder in dict.fromkeys((place.folder, "")):
            name = slugs.of(paths.join(self.projects.os, place.root, folder))
            for text in dict.fromkeys((name, name[0].lower() + name[1:])):
                if len(text) > 3:
                    yield Spelling(f"SLUG:{place.key}", SLUG, text.encode(), folder)

    def _everything(self, in_json: bool) -> Iterator[Spelling]:
        projects = self.projects
        yield from self._spell("CLAUDE", projects.machine.resolve(projects.machine.claude_dir), in_json)
        yield from self._spell("HOME", projects.home, in_json)
        for key, roots in (*projects.bindings.checkouts.items(), (HOME_KEY, [projects.home])):
            # A path in a worktree must not become the same path in another machine's main checkout.
            for root in (*roots[:1], *(each for each in roots[1:] if not checkout.is_linked(projects.machine, each))):
                # A project that holds the home folder would claim other users' folders and the system's.
                if key == HOME_KEY or paths.relative(projects.os, root, projects.home) is None:
                    yield from self._spell_place(Place(key, root, ""), in_json)
        for key in projects.records:
            yield from self._spell_place(Place(projects.canonical(key), projects.stand_in(key), ""), in_json)

    def tokenizer(self, place: Place | None, in_json: bool) -> Tokenizer:
        """`place` is where the text was written. Its names win where two projects share a slug."""
        known = len(self.projects.records), sum(map(len, self.projects.bindings.checkouts.values()))
        if known != self._known:
            self._known, self._tokenizers, self._common = known, {}, {}
        if in_json not in self._common:
            self._common[in_json] = list(self._everything(in_json))
        if (place, in_json) not in self._tokenizers:
            own = list(self._spell_place(place, in_json)) if place else []
            self._tokenizers[place, in_json] = Tokenizer(own + self._common[in_json], in_json)
        return self._tokenizers[place, in_json]

    def locate(self, spelling: Spelling, place: Place | None) -> str | None:
        """What the token stands for here. A project means the checkout that `place` is in."""
        projects = self.projects
        kind, _, key = spelling.name.partition(":")
        if kind not in ("P", "SLUG") or not names.is_key(key):
            return {"HOME": projects.machine.home, "CLAUDE": projects.machine.claude_dir}.get(spelling.name)
        root = place.root if place and projects.canonical(key) == place.key else projects.root(key)
        if spelling.style == TILDE:
            return spellings.with_tilde(projects.os, projects.home, root) or root
        return root if kind == "P" else slugs.of(paths.join(projects.os, root, spelling.folder))

    def pack_prose(self, data: bytes) -> bytes:
        """Text that is edited on several machines, in one spelling, so that equal text is equal everywhere."""
        tokenized, legend = self.tokenizer(None, False).tokenize(data)

        def token(spelling: Spelling) -> str | None:
            stays = spelling.style in (spellings.TILDE, "url", "shell") or spelling.folder
            return None if stays else f"{{{{{spelling.name}}}}}"

        escapes_kept = tokenized.replace(b"{{!", b"{{!!")
        return tokens.render(escapes_kept, legend, token, author_os=self.projects.os, os="linux", in_json=False)

    def render_prose(self, data: bytes) -> bytes:
        found = {
            name.decode("utf-8", "replace") for name in re.findall(rb"\{\{(HOME|CLAUDE|(?:P|SLUG):[^{}\s]+)\}\}", data)
        }
        legend = {
            name: Spelling(name, SLUG if name.startswith("SLUG") else spellings.NATIVE, b"{{%s}}" % name.encode())
            for name in found
        }
        return tokens.render(
            data, legend, lambda s: self.locate(s, None), author_os="linux", os=self.projects.os, in_json=False
        )
