"""The whole engine, between machines of different systems."""

import itertools
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers.foreign import ForeignMachine
from helpers.strategies import places, quick, texts_about
from helpers.transcripts import encode, load, said, slug
from hypothesis import given, settings
from hypothesis import strategies as st

from ccsync.kinds.plan import Plan
from ccsync.kinds.sessions.translator import Translator
from ccsync.privacy.masking.masks import Masker
from ccsync.projects.projects import Place, Projects
from ccsync.projects.translation import Vocabulary
from ccsync.rules import paths
from ccsync.support.files import BLOCK
from ccsync.vault.store import Snapshot

S = "aaaaaaaa-aaaa-4aaa-8aaa-aaaaaaaaaaaa"
HOMES = {"linux": "/home/al", "darwin": "/Users/ann", "win32": r"C:\Users\Юля"}
ROOTS = {"linux": "/home/al/code/shop", "darwin": "/Volumes/My Disk/Shop", "win32": r"D:\My Apps\shop"}


@pytest.fixture
def machine(tmp_path):
    return lambda os, name=None, **more: ForeignMachine(tmp_path / (name or os), tmp_path / "v", os, HOMES[os], **more)


def story(os):
    """The same work, as a client on this system records it."""
    root, home = ROOTS[os], HOMES[os]
    output = paths.join(os, home, f".claude/projects/{slug(root)}/{S}/tool-results/b1.txt")
    return {
        "cwd": paths.join(os, root, "src"),
        "message": {"content": f"Full output saved to: {output}\nSee `{paths.join(os, root, 'My Docs/a.md')}`."},
        "toolUseResult": {"filePath": paths.join(os, home, "My Notes/n.md"), "persistedOutputPath": output},
    }


@pytest.mark.parametrize("bind_first", [True, False])
@pytest.mark.parametrize(("one", "other"), list(itertools.permutations(HOMES, 2)))
def test_there_and_back(machine, one, other, bind_first):
    a, b = machine(one), machine(other)
    client = a.client(ROOTS[one], S)
    client.turn("begin")
    client.link("user", **story(one))
    output = client.path.with_suffix("") / "tool-results" / "b1.txt"
    output.parent.mkdir(parents=True)
    output.write_bytes(paths.join(one, ROOTS[one], "src/new.py").encode() + b":1\r\n\xff")
    written = client.path.read_bytes()
    a.sync()
    if not bind_first:
        b.sync()
    b.bind("shop", ROOTS[other])
    b.sync()

    client = b.client(ROOTS[other], S)
    assert {field: client.chain[-1][field] for field in story(other)} == story(other)
    pointer = Path(b.on_disk(story(other)["toolUseResult"]["persistedOutputPath"]))
    assert pointer.read_bytes() == paths.join(other, ROOTS[other], "src/new.py").encode() + b":1\r\n\xff"
    client.link("user", **story(other))
    b.sync()
    a.sync()

    assert a.transcript(ROOTS[one], S).read_bytes().startswith(written)
    assert {field: a.client(ROOTS[one], S).chain[-1][field] for field in story(one)} == story(one)
    assert [(report.sent, report.received) for report in (b.sync(), a.sync())] == [([], [])] * 2


def carried(a, b):
    a.sync()
    b.bind("shop", ROOTS[b.os])
    b.sync()
    return load(b.transcript(ROOTS[b.os], S))


@pytest.mark.parametrize("history", ["rewrite", "keep"])
def test_checkpoints_from_windows_name_posix_files(machine, history):
    def checkpoints(inside, outside, folder):
        backup = {"backupFileName": "0123456789abcdef@v1", "realParentDir": folder}
        return [
            {"type": "file-history-snapshot", "snapshot": {"trackedFileBackups": {inside: backup, outside: backup}}},
            {"type": "file-history-delta", "trackingPath": inside, "backup": backup},
        ]

    a, b = machine("win32"), machine("linux")
    b.config.set("history-paths", history)
    client = a.client(ROOTS["win32"], S)
    client.turn(r"src\new.py")
    client.write(*checkpoints(r"src\new.py", r"C:\Users\Юля\My Notes\n.md", r"D:\My Apps\shop\a b\c"))
    arrived = carried(a, b)
    assert arrived[-2:] == checkpoints("src/new.py", "/home/al/My Notes/n.md", "/home/al/code/shop/a b/c")
    assert said(arrived) == [r"src\new.py"]


def test_a_lower_case_drive_is_the_same_project_and_arrives_as_a_capital(machine):
    a, b = machine("win32"), machine("win32", "other")
    a.client(r"d:\My Apps\shop", S).turn("from VS Code")
    a.client(r"D:\My Apps\shop", "second").turn("from the terminal")
    assert carried(a, b)[0]["cwd"] == r"D:\My Apps\shop"
    assert b.engine.context.projects.keys() == ["shop"]


def test_both_spellings_of_a_link_are_the_project(machine):
    a, b = machine("darwin", linked={"/Users/ann/work": "/Volumes/My Disk"}), machine("linux")
    a.client(ROOTS["darwin"], S).turn("/Users/ann/work/Shop/a /Volumes/My Disk/Shop/b")
    assert said(carried(a, b)) == ["/home/al/code/shop/a /home/al/code/shop/b"]


def test_a_session_lands_under_the_real_path_of_a_link(machine):
    a, b = machine("win32"), machine("linux", linked={"/home/al/code": "/data"})
    a.client(ROOTS["win32"], S).turn("hi")
    a.sync()
    b.bind("shop", "/home/al/code/shop")
    b.sync()
    assert load(b.transcript("/data/shop", S))[0]["cwd"] == "/data/shop"


@pytest.mark.parametrize(
    ("os", "root", "spelled"),
    [
        ("darwin", "/Users/ann/code/shop", "~/code/shop"),
        ("darwin", "/Users/ann/Shop", "~/Shop"),
        ("win32", r"D:\shop", "D:/shop"),
    ],
)
def test_a_tilde_stays_a_tilde_where_it_can(machine, os, root, spelled):
    a, b = machine("linux"), machine(os)
    a.client(ROOTS["linux"], S).turn("cd ~/code/shop/src ~/code/shopping")
    a.sync()
    b.bind("shop", root)
    b.sync()
    assert said(load(b.transcript(root, S))) == [f"cd {spelled}/src ~/code/shopping"]


def test_the_author_gets_its_own_bytes_back(machine):
    a = machine("win32")
    client = a.client(ROOTS["win32"], S)
    client.turn(r"d:\My Apps\shop\a/b /d/My Apps/shop D:/My Apps/shop {{HOME}} d--My-Apps-shop")
    written = client.path.read_bytes()
    a.sync()
    shutil.rmtree(a.state("synced"))
    client.path.unlink()
    a.sync()
    assert client.path.read_bytes() == written


@pytest.mark.slow
def test_bind_keeps_a_line_longer_than_a_block_whole(machine):
    a, b = machine("darwin"), machine("linux")
    client = a.client(ROOTS["darwin"], S)
    client.turn("look")
    image = {"type": "image", "source": {"type": "base64", "data": "QUJD" * (BLOCK // 4 * 3)}}
    client.link("user", message={"content": [image]})
    a.sync()
    b.sync()
    b.bind("shop", ROOTS["linux"])
    b.run()
    lines = b.transcript(ROOTS["linux"], S).read_bytes().split(b"\n")
    assert len(lines) == client.path.read_bytes().count(b"\n") + 1
    assert json.loads(lines[-2])["message"]["content"] == [image]


@pytest.fixture(scope="module")
def translator(tmp_path_factory):
    base = tmp_path_factory.mktemp("machines")
    machines = {
        (os, name): ForeignMachine(base / f"{name}-{os}", base / "v", os, HOMES[os]) for os in HOMES for name in "ab"
    }

    def make(name, os, root, history="rewrite"):
        machine = machines[os, name]
        machine.config.set("history-paths", history)
        vocabulary = Vocabulary(Projects(machine, Snapshot(None, None), Plan()))
        context = SimpleNamespace(vocabulary=vocabulary, machine=machine, masker=Masker([], []))
        return Translator(context, Place("app", root, ""), slug(root), S, ())

    return make


@settings(quick, max_examples=150)
@given(places(), places(), st.data())
def test_kept_history_is_as_written_and_its_bookkeeping_is_local(translator, source, target, data):
    text = data.draw(texts_about(*source))
    record = {"cwd": source[1], "message": {text: text}, "toolUseResult": [text], "rendered": text, "uuid": "u"}
    segment = translator("a", *source).pack("transcript", encode(record))
    arrived = json.loads(translator("b", *target, "keep").unpack("transcript", segment))
    assert (arrived["cwd"], arrived["message"], arrived["rendered"]) == (target[1], {text: text}, text)
