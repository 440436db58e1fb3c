"""Every message is in every catalogue, and only what people read changes with the language."""

import ast
import json
import re
from pathlib import Path

import pytest

from ccsync.support.language import PLURAL_FORMS
from ccsync.support.text import Text, duration, printable

PACKAGE = Path(__file__).parents[2] / "ccsync"
FIELD = re.compile(r"\{(\w+)(?::([^{}]*))?\}")


def templates():
    nodes = (node for path in PACKAGE.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes())))
    calls = (node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Text")
    return {call.args[0].value for call in calls if isinstance(call.args[0], ast.Constant)}


@pytest.mark.parametrize("code", PLURAL_FORMS)
def test_a_catalogue_has_every_message_and_no_other(code):
    catalogue = json.loads((PACKAGE / "languages" / f"{code}.json").read_bytes())
    assert sorted(templates() ^ catalogue.keys()) == []
    forms = len({PLURAL_FORMS[code](number) for number in range(200)})
    for english, translated in catalogue.items():
        assert {name for name, _ in FIELD.findall(english)} == {name for name, _ in FIELD.findall(translated)}, english
        assert all(len(choices.split("|")) == forms for _, choices in FIELD.findall(translated) if choices), english


@pytest.mark.parametrize(
    ("days", "shown"), [(1, "1 день"), (2, "2 дня"), (5, "5 дней"), (11, "11 дней"), (21, "21 день"), (112, "112 дней")]
)
def test_russian_plurals(days, shown, monkeypatch):
    monkeypatch.setenv("CCSYNC_LANG", "ru")
    assert printable(duration(days * 86400)) == shown


def test_the_users_own_words_are_not_translated(monkeypatch):
    monkeypatch.setenv("CCSYNC_LANG", "ru")
    assert printable(Text("Note: {notice}", notice="new session {x}")) == "Примечание: new session {x}"
    assert printable(Text("Note: {notice}", notice=Text("new session"))) == "Примечание: новая сессия"
