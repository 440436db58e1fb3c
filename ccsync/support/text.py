"""Messages for people. A message reads as English and remembers its parts, so it can be shown in any language."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable, Mapping, Sequence

from ccsync.support import language
from ccsync.support.patterns import lazy

_FIELD = lazy(r"\{(\w+)(?::([^{}]*))?\}")
_NAMING_FIELDS = ("name", "branch", "url")
_PLAIN_NAME = lazy(r"[A-Za-z0-9]{0,20}(?:[._/-][A-Za-z0-9]{1,20}){0,2}")
_CONTROL = lazy("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def fill(template: str, values: Mapping[str, object], plural_form: Callable[[int], int]) -> str:
    """Fill in `{name}`, and choose by a number in `{name:turn|turns}`."""

    def field(match: re.Match[str]) -> str:
        value = values[match[1]]
        return match[2].split("|")[plural_form(int(str(value)))] if match[2] else str(value)

    return _FIELD.sub(field, template)


class Text(str):
    template: str
    values: Mapping[str, object]

    def __new__(cls, template: str, /, **values: object) -> Text:
        text = super().__new__(cls, fill(template, values, language.english_form))
        text.template, text.values = template, values
        return text


class Quoted(str):
    """Words from a conversation, which no log may hold."""


class Private(str):
    """The name of something that stays on this machine. A model is not told it, since its conversation may sync."""


class Names(str):
    """Several names, which may come from the vault."""

    each: Sequence[str]


def for_model(text: str) -> str:
    """With the names in it quoted, so that none can pass for ccsync's own words or the user's."""
    if not isinstance(text, Text):
        return text
    return Text(text.template, **{name: _field_for_model(name, value) for name, value in text.values.items()})


def _quoted(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else json.dumps(name.replace("<", "‹"), ensure_ascii=False)


def as_data(path: str) -> str:
    """For a model. A path with no space in it reads as nothing else."""
    return _quoted(path) if " " in path or "<" in path else path


def _field_for_model(field: str, value: object) -> object:
    if isinstance(value, (Text, Private)):
        return for_model(value) if isinstance(value, Text) else "…"
    if isinstance(value, Names):
        return ", ".join(for_model(name) if isinstance(name, Text) else _quoted(name) for name in value.each)
    return _quoted(value) if isinstance(value, str) and field in _NAMING_FIELDS else value


def without_quotes(text: Text) -> Text:
    return Text(text.template, **{name: _unquoted(value) for name, value in text.values.items()})


def _unquoted(value: object) -> object:
    return without_quotes(value) if isinstance(value, Text) else "…" if isinstance(value, Quoted) else value


def localised(text: str) -> str:
    """In the user's language. Anything but a `Text` is the user's own words, and stays."""
    chosen = language.current() if isinstance(text, Text) else None
    if chosen is None or not isinstance(text, Text) or text.template not in chosen.catalogue:
        return text
    inner = {
        name: value.args[0] if isinstance(value, Exception) and len(value.args) == 1 else value
        for name, value in text.values.items()
    }
    values = {name: localised(value) if isinstance(value, Text) else value for name, value in inner.items()}
    return fill(chosen.catalogue[text.template], values, chosen.plural_form)


def printable(text: str) -> str:
    """One line in the user's language that cannot steer a terminal."""
    shown = localised(text)
    return str(shown) if shown.isprintable() else _CONTROL.sub(" ", shown)


def duration(seconds: float) -> Text:
    if seconds >= 86400:
        return Text("{count} {count:day|days}", count=int(seconds // 86400))
    if seconds >= 3600:
        return Text("{count} h", count=int(seconds // 3600))
    if seconds >= 60:
        return Text("{count} min", count=int(seconds // 60))
    return Text("{count} s", count=max(0, int(seconds)))


def listed(names: Sequence[str], limit: int = 8) -> Text:
    named, more = Names(", ".join(names[:limit])), len(names) - limit
    named.each = names[:limit]
    return Text("{named} and {count} more", named=named, count=more) if more > 0 else Text("{named}", named=named)


def joined(texts: Sequence[Text]) -> Text:
    return Text("{first}; {second}", first=texts[0], second=joined(texts[1:])) if texts[1:] else texts[0]


def timestamp(moment: float | None) -> str | None:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(min(moment, 2**32))) if moment else None
