"""A search with helper processes learns what one without them does, whatever becomes of the helpers."""

import os
import subprocess

import pytest

from ccsync.privacy import searchers
from ccsync.privacy.masking import secret_finder
from ccsync.privacy.masking.masks import Masker

SECRETS = {b"Xq7%dvTz91LmQw" % number for number in range(7)}


@pytest.fixture
def texts(monkeypatch):
    monkeypatch.setattr(searchers, "WORTH_HELPERS", 0)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(secret_finder, "_remembered", {})
    return [b"plain words\n" * 2000 + b"DB_PASSWORD=%s\n" % secret for secret in sorted(SECRETS)]


def learned_from(texts, after_each=lambda: None):
    masker = Masker()
    searching = searchers.Searchers(masker.detect)
    for text in texts:
        searching.add(text)
        after_each()
    searching.finish()
    return set(masker.detected)


def test_the_helpers_do_the_searching(texts, monkeypatch):
    monkeypatch.setattr(secret_finder, "search", lambda data: pytest.fail("it searched itself") if data else iter(()))
    assert learned_from(texts) == SECRETS


def test_nothing_is_missed_when_the_helpers_die(texts, monkeypatch):
    started, real = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *words, **options: started.append(real(*words, **options)) or started[-1]
    )
    assert learned_from(texts, after_each=lambda: [each.kill() for each in started]) == SECRETS
    assert [each.returncode for each in started] == [-9, -9]


def test_nothing_is_missed_when_no_helper_starts(texts, monkeypatch):
    monkeypatch.setattr(searchers.system, "own_command", lambda *_: ["/no/such/python"])
    assert learned_from(texts) == SECRETS
