"""Each local file is damaged in each way. No command ends in a traceback, and nothing private gets into git."""

import fnmatch
import json
import shutil
import time

import pytest
from helpers.household import KNOWN, OTHER, PRIVATE, SHARED, UNSENT

from ccsync.commands import table

PRIVACY = [
    ".claude/ccsync-private.json",
    ".claude/settings.json",
    ".claude.json",
    ".ccsync/secrets.env",
    ".ccsync/known-secrets.json",
]
CACHES = [
    ".ccsync/synced/entries/*.json", ".ccsync/synced/memory/*", ".ccsync/synced/sessions/*",
    ".ccsync/synced/vault.json",
    ".ccsync/cache/ledger/index.json", ".ccsync/cache/ledger/sessions/*", ".ccsync/synced/machine.json",
    ".ccsync/cache/outcome.json", ".ccsync/cache/unsent.json",
    ".ccsync/cache/pace.json", ".ccsync/cache/looked-for.json", ".ccsync/footprints/*",
    ".ccsync/projects.json", ".ccsync/backups/*.json",
]  # fmt: skip
OTHERS = [
    ".claude/history.jsonl", ".ccsync/config.json", ".ccsync/scopes.json", ".ccsync/hooks-in-plugin",
    ".ccsync/*.lock", ".ccsync/ccsync.log", ".ccsync/bin/ccsync", ".ccsync/memory/*", ".ccsync/synced/*.texts/*",
    ".ccsync/backups/*[0-9]",
    ".ccsync/cache/last-*", ".ccsync/cache/scopes-carried", ".ccsync/cache/*.git/HEAD", ".ccsync/cache/*.git/config",
    ".ccsync/cache/*.git/refs/*", ".ccsync/cache/*.git/shallow", ".ccsync/cache/*.git/objects/*",
    ".ccsync/work/*", ".ccsync/private-list-copy.json",
    ".ccsync/told*", ".ccsync/cache/labelled", ".ccsync/cache/*.git/hash-fits",
    ".ccsync/chat/*/channel.json", ".ccsync/chat/*/participants/*", ".ccsync/chat/*.md",
]  # fmt: skip
CHANNEL = object()
EVERY_COMMAND = [
    ["status"], ["doctor"], ["sessions"], ["projects"], ["machines"], ["tools"], ["settings"], ["mcp"], ["memory"],
    ["diff"], ["config"], ["mask"], ["ignore", "--list"], ["autosync"], ["completion", "bash"], ["slash", "status"],
    ["push"], ["pull"], ["sync"], ["hook", "autosync"], ["undo"], ["resolve", "CLAUDE.md", "--mine"],
    ["restore", OTHER], ["resume", SHARED], ["bind", "shop"], ["tools", "add", "agents"], ["ignore", OTHER],
    ["chat", "list"], ["chat", "read", CHANNEL, "--as", "ann"], ["chat", "who", CHANNEL],
    ["chat", "send", CHANNEL, "--as", "ann", "--to", "bob", "--type", "info", "PLUM-4711 " + KNOWN["settings.json"]],
    ["prune", "--older-than", "30", "--yes"], ["forget", SHARED, "--yes"], ["purge", "--yes"], ["import", "."],
    ["search", "hello"], ["show", SHARED], ["redact"], ["approve"],
    ["work"], ["work", "apply", "shop"], ["update"], ["refresh"], ["init", "--yes"],
    ["hook", "SessionStart"], ["uninstall", "--yes"],
]  # fmt: skip
SOME_COMMANDS = [["status"], ["sync"], ["doctor"]]
FEWER_COMMANDS = {
    # Only in a file of privacy can empty mean something else than cut short.
    "empty": SOME_COMMANDS,
    # Both of these make the file fail to open, so they share the commands.
    "unreadable": [["status"], *EVERY_COMMAND[1::2]],
    "a folder": EVERY_COMMAND[::2],
}


def reshaped(value):
    if isinstance(value, dict):
        return {key: reshaped(item) if key not in ("format", "layout") else item for key, item in value.items()} or [1]
    return {"x": [1]} if isinstance(value, (list, str)) else "x"


def other_shape(data):
    try:
        return json.dumps(reshaped(json.loads(data))).encode()
    except ValueError:
        return b'{"bases": {"x": [1]}}'


def remove(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


DAMAGE = {
    "empty": lambda path, data: path.write_bytes(b""),
    "cut": lambda path, data: path.write_bytes(data[: len(data) // 2]),
    "other shape": lambda path, data: path.write_bytes(other_shape(data)),
    "unreadable": lambda path, data: (path.write_bytes(data), path.chmod(0)),
    "a folder": lambda path, data: path.mkdir(),
}


def files_of(home):
    return {path.relative_to(home).as_posix(): path for path in home.rglob("*") if path.is_file()}


def test_every_command_and_every_local_file_is_tried(household):
    assert {words[0] for words in EVERY_COMMAND} == set(table.commands())
    own = [name for name in files_of(household.a) if name.startswith(".ccsync/")]
    patterns = [*PRIVACY, *CACHES, *OTHERS]
    assert [name for name in own if not any(fnmatch.fnmatch(name, pattern) for pattern in patterns)] == []


def cases():
    for pattern in (*PRIVACY, *CACHES, *OTHERS):
        for damage in DAMAGE:
            commands = EVERY_COMMAND if pattern in PRIVACY else FEWER_COMMANDS.get(damage, EVERY_COMMAND)
            yield pytest.param(pattern, damage, commands, id=f"{pattern}-{damage}", marks=pytest.mark.slow)
            if (pattern in PRIVACY and damage in ("cut", "unreadable")) or (pattern in CACHES and "shape" in damage):
                marks = [] if pattern in PRIVACY else [pytest.mark.further]
                yield pytest.param(pattern, damage, SOME_COMMANDS, id=f"{pattern}-{damage}-quick", marks=marks)


@pytest.mark.parametrize(("pattern", "damage", "commands"), list(cases()))
def test_damage_lets_nothing_out(pattern, damage, commands, household):
    home = household.a
    victims = {path: path.read_bytes() for name, path in files_of(home).items() if fnmatch.fnmatch(name, pattern)}
    assert victims
    for words in commands:
        for path, data in victims.items():
            remove(path)
            path.parent.mkdir(parents=True, exist_ok=True)
            DAMAGE[damage](path, data)
        status, said = household.run(home, *(household.channel if word is CHANNEL else word for word in words))
        wait_for_the_worker(home)
        assert "Traceback" not in said and status in (0, 1, 2, 3), (words, said)
        if words == ["status"] and pattern in PRIVACY and not reads_as_an_edit(pattern, damage):
            assert str(home / pattern) in said
        if words == ["doctor"] and pattern in CACHES and commands is not SOME_COMMANDS:
            assert "warning  state" in said
    log = home / ".ccsync/ccsync.log"
    assert not log.is_file() or b"Error" not in log.read_bytes().replace(b"PermissionError", b"").replace(
        b"IsADirectoryError", b""
    )
    known = [
        value.encode() for name, value in KNOWN.items() if not (name in pattern and reads_as_an_edit(pattern, damage))
    ]
    objects = household.objects()
    assert [canary for canary in (*PRIVATE, *known) if canary in objects] == []
    if pattern in CACHES:
        assert UNSENT.encode() in objects, "a damaged cache stopped the sync"


def reads_as_an_edit(pattern, damage):
    """The file is still a valid one, and the secret is simply no longer in it."""
    if pattern.endswith("secrets.env"):
        return damage in ("empty", "cut")
    return damage == "other shape" and pattern in (".claude/settings.json", ".claude.json")


def wait_for_the_worker(home):
    deadline = time.monotonic() + 5
    while any(home.glob(".ccsync/requests/*")) and time.monotonic() < deadline:
        time.sleep(0.02)
    for request in home.glob(".ccsync/requests/*"):
        request.unlink(missing_ok=True)
