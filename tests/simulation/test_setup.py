"""Set-ups between Linux (a), Windows (b) and macOS (c), and properties of whole settings documents."""

import itertools
import os
import tempfile
from pathlib import Path

import pytest
from helpers.strategies import quick
from hypothesis import given, settings
from hypothesis import strategies as st

from ccsync.kinds.plan import NO_DATA, Side
from ccsync.kinds.setup.settings import Settings
from ccsync.local.backups import Backups
from ccsync.support import system
from ccsync.support.errors import ChangedMeanwhile
from ccsync.sync.engine import Engine
from ccsync.sync.request import Request
from ccsync.sync.undo import undo
from simulation.setup_steps import load, resolve, save
from simulation.world import Computer, World


@pytest.fixture
def pair(world, monkeypatch):
    monkeypatch.setattr(Computer, "has_program", lambda *_: True)
    monkeypatch.setattr(system, "interpreter", lambda: "C:\\Program Files\\Python\\python.exe")
    return world.add("a"), world.add("b")


def test_a_run_bit_survives_an_edit_on_windows(world, pair):
    here, there = (Path(computer.claude.root, "hooks/run") for computer in pair)
    save(here, "one")
    here.chmod(0o755)
    world.settle()
    there.chmod(0o644)
    save(there, "two")
    world.settle()
    assert here.read_text() == "two" and os.access(here, os.X_OK)


@pytest.mark.parametrize("name", ["aux.md", "what?.md", "dot."])
def test_a_name_that_windows_cannot_have_is_named_and_not_deleted(pair, name):
    a, b = pair
    for each in (name, "fine.md"):
        save(Path(a.claude.root, "rules", each), "text")
    a.sync()
    for _ in range(2):
        assert [notice.item.id for notice in b.sync().unfinished()] == [f"rules/{name}"]
    assert os.listdir(Path(b.claude.root, "rules")) == ["fine.md"]
    assert a.sync().received == []


def test_a_python_script_can_run_on_windows(world, pair):
    a, b = pair
    save(Path(a.claude.root, "s.py"), "print()")
    save(Path(b.on_disk("C:\\Program Files\\Python\\python.exe")), "")
    save(a.claude.settings_file, {"statusLine": {"type": "command", "command": "python3 /home/ann/.claude/s.py"}})
    world.settle()
    command = load(b.claude.settings_file)["statusLine"]["command"]
    assert command == '"C:/Program Files/Python/python.exe" "C:/Users/Юля/.claude/s.py"'
    assert Path(b.claude.root, "s.py").exists()


def test_a_projects_server_is_spelled_as_windows_needs_it(world, pair):
    a, b = pair
    client = a.start()
    client.turn("first")
    world.settle()
    servers = {"db": {"command": "npx", "args": ["db"]}}
    save(a.claude.state_file, {"projects": {a.project("shop"): {"mcpServers": servers}}})
    world.settle()
    state = load(b.claude.state_file)
    wrapped = {"db": {"command": "cmd", "args": ["/c", "npx", "db"]}}
    assert state == {"projects": {"D:/My Code/shop": {"mcpServers": wrapped}}}
    state["projects"]["D:/My Code/shop"]["mcpServers"]["db"]["args"].append("-v")
    save(b.claude.state_file, state)
    world.settle()
    back = load(a.claude.state_file)["projects"][a.project("shop")]["mcpServers"]
    assert back == {"db": {"command": "npx", "args": ["db", "-v"]}}


def test_pulls_that_write_nothing_push_out_no_backup(world, pair, monkeypatch):
    a, b = pair
    save(a.claude.settings_file, {"model": "one"})
    world.settle()
    before = Backups(b.state("backups")).pulls()
    save(a.claude.settings_file, {"model": "two"})
    a.sync()

    def refuse(*_):
        raise ChangedMeanwhile("settings.json")

    monkeypatch.setattr(Settings, "write", refuse)
    assert b.sync().unfinished()
    assert Backups(b.state("backups")).pulls() == before


@pytest.mark.parametrize("steps", range(4))
def test_a_killed_undo_reaches_no_other_machine(world, pair, steps):
    a, b = pair
    for model in ("old", "new"):
        save(a.claude.settings_file, {"model": model})
        world.settle()

    def take_back():
        engine = Engine(b, b.store)
        engine.run(Request(dry_run=True, selection=NO_DATA))
        return undo(engine.context)

    assert world.killing(steps, take_back)
    world.settle()
    assert not take_back().left
    world.settle()
    assert [load(each.claude.settings_file)["model"] for each in pair] == ["new", "old"]


KEYS = [("model",), ("language",), ("env", "A"), ("env", "a/b~#.c")]
RULES = [("permissions", "allow", "Read"), ("permissions", "allow", "Edit"), ("permissions", "deny", "Read")]
HOOKS = [("hooks", "Stop", "one"), ("hooks", "Stop", "two")]
flat_documents = st.fixed_dictionaries(
    {}, optional={**dict.fromkeys(KEYS, st.sampled_from("xyz")), **dict.fromkeys(RULES + HOOKS, st.just(True))}
)


def write(computer, flat):
    document = {"theme": "dark"}  # An emptied file would ask first.
    for path, value in flat.items():
        node = document.setdefault(path[0], {}) if path[1:] else document
        if path in HOOKS:
            node.setdefault(path[1], [{"hooks": []}])[0]["hooks"].append({"type": "command", "command": path[2]})
        elif path in RULES:
            node.setdefault(path[1], []).append(path[2])
        else:
            node[path[-1]] = value
    save(computer.claude.settings_file, document)


def read(computer):
    document = load(computer.claude.settings_file)
    members = [("permissions", key, rule) for key, rules in document.get("permissions", {}).items() for rule in rules]
    for group in document.get("hooks", {}).get("Stop", []):
        members += [("hooks", "Stop", hook["command"]) for hook in group["hooks"]]
    assert len(members) == len(set(members))
    values = {path: (document.get(path[0], {}) if path[1:] else document).get(path[-1]) for path in KEYS}
    return {**{path: value for path, value in values.items() if value}, **dict.fromkeys(members, True)}


@pytest.mark.further
@settings(quick, max_examples=40)
@given(flat_documents, flat_documents)
def test_joining_adds_and_changes_no_value(first, second):
    with tempfile.TemporaryDirectory() as folder, World(folder).watching() as world:
        a, b = world.add("a"), world.add("b")
        write(a, first)
        write(b, second)
        world.settle()
        assert (read(a), read(b)) == ({**second, **first}, {**first, **second})


@pytest.mark.slow
@settings(quick, max_examples=60)
@given(flat_documents, flat_documents, flat_documents)
def test_documents_merge_three_ways(base, first, second):
    wanted = {}
    for path in {*first, *second}:
        changed = [side.get(path) for side in (second, first) if side.get(path) != base.get(path)]
        if value := next(filter(None, changed), None) if changed else base[path]:
            wanted[path] = value
    with tempfile.TemporaryDirectory() as folder, World(folder).watching() as world:
        a, b = world.add("a"), world.add("b")
        write(a, base)
        world.settle()
        write(a, first)
        write(b, second)
        for computer, lost in itertools.product((a, b), ("settings.json", "hooks")):
            resolve(computer, lost, Side.MINE)  # So many deletions may have looked like an accident.
        world.settle()
        assert read(a) == read(b) == wanted


def test_two_machines_with_one_id_come_to_rest_while_a_session_is_open_in_two_places(world):
    one, twin, other = (world.add(name) for name in ("same", "same", "other"))
    client = other.start(hooks=True)
    client.turn("first")
    other.sync()
    one.sync()
    one.resume(one.file_of(client.session), hooks=True)
    tips = []
    for _ in range(4):
        for computer in (one, twin, other):
            computer.sync()
        tips.append(world.remote.tip)
    assert tips[-1] == tips[-2]
