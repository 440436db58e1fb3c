"""The parts of a record that are searched."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from ccsync.claude import conversation
from ccsync.search.index import ANSWER, PROMPT, TOOL
from ccsync.support.files import Json
from ccsync.support.patterns import lazy

_QUOTED = "<quoted-history>"
_OF_AN_ERROR = 1000
_OWN_COMMAND = lazy(r"""ccsync['"]? (?:search|show) """)
_OWN_PROMPT = lazy(r"^(?:/sync-search\b|!\s*ccsync (?:search|show) )")
_TOKEN = lazy(r"\{\{(?:!|((?:HOME|CLAUDE|P:|SLUG:)[^{}#\s]*)(?:#\d+)?\}\})")


def of(record: Json, mask: Callable[[str], str] = str) -> Iterator[tuple[int, str]]:
    """Each with its field. A search's own words and results are left out, or it would find itself."""
    for kind, text, _ in conversation.said(record):
        if kind in (conversation.RESULT, conversation.COMPACTION) or _QUOTED in text:
            continue
        own = _OWN_PROMPT if kind == conversation.PROMPT else _OWN_COMMAND
        if kind != conversation.ANSWER and "sync" in text and own.search(text):
            continue
        text = mask(text)  # Before any cut: half a secret, or one without its name, is not recognised.
        if kind == conversation.ERROR and len(text) > 2 * _OF_AN_ERROR:
            text = f"{text[:_OF_AN_ERROR]} … {text[-_OF_AN_ERROR:]}"
        field = {conversation.PROMPT: PROMPT, conversation.ANSWER: ANSWER}.get(kind, TOOL)
        yield TOOL if record.get("isSidechain") else field, text


def with_folders(text: str, folders: Mapping[str, str]) -> str:
    """Text from the vault, with this machine's folders for its tokens."""
    return _TOKEN.sub(lambda token: folders.get(token[1], "…") if token[1] else "{{", text) if "{{" in text else text
