"""What the engine relies on, held against every store."""

import contextlib
import os
import shutil
import subprocess
import threading

import pytest
from helpers import git_hosts
from helpers.memory_store import MemoryRemote, MemoryStore

from ccsync.vault.encrypted import keys
from ccsync.vault.git.cache import create_bare
from ccsync.vault.git.process import Git
from ccsync.vault.git.read_ahead import ReadAhead
from ccsync.vault.opening import open_store
from ccsync.vault.store import PROGRAM, Damaged, Draft, Overtaken, Snapshot


class InMemory:
    def __init__(self, folder):
        self.remote = MemoryRemote()

    def store(self):
        return MemoryStore(self.remote)

    def tip(self):
        return self.remote.tip

    def roll_back(self, tip):
        self.remote.tip = tip


class OnGit:
    key = None

    def __init__(self, folder):
        self.folder, self.url, self.stores = folder, str(folder / "remote.git"), []
        create_bare(self.url)

    def store(self, branch="main"):
        git = Git(str(self.folder / f"cache{len(self.stores)}"))
        self.stores.append(open_store(git, self.url, branch, "test", self.key))
        return self.stores[-1]

    def git(self, *words):
        return subprocess.run(
            ["git", "-C", self.folder / "remote.git", *words], capture_output=True, text=True
        ).stdout.strip()

    def tip(self):
        return self.git("rev-parse", "--verify", "--quiet", "main") or None

    def roll_back(self, tip):
        self.git("update-ref", *(["refs/heads/main", tip] if tip else ["-d", "refs/heads/main"]))


class Encrypted(OnGit):
    def __init__(self, folder):
        if not shutil.which("age"):
            pytest.skip("age is not installed, so encryption is NOT tested")
        super().__init__(folder)
        self.key, _ = keys.own(str(folder))


class Sha256(OnGit):
    def __init__(self, folder):
        super().__init__(folder)
        create_bare(self.url, sha256=True)

    def store(self, branch="main"):
        """A cache learns the hash with its first fetch, which every run on a new one begins with."""
        store = super().store(branch)
        store.fetch()
        store.set_tip(None)
        return store


class OverHttps(OnGit):
    serve = staticmethod(git_hosts.https)

    def __init__(self, folder):
        super().__init__(folder)
        stack = contextlib.ExitStack()
        start, config = stack.enter_context(self.serve(folder))
        (folder / ".gitconfig").write_text(config)
        self.url = start + "remote.git"
        self.stores.append(stack)


class OverSsh(OverHttps):
    @staticmethod
    def serve(folder):
        if not git_hosts.SSHD:
            pytest.skip("sshd is not installed, so ssh is NOT tested")
        return git_hosts.ssh(folder)


REAL = [pytest.param(each, marks=pytest.mark.slow) for each in (Sha256, OverHttps, OverSsh)]


@pytest.fixture(params=[InMemory, OnGit, Encrypted, *REAL])
def vault(request, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    backend = request.param(tmp_path)
    yield backend
    for store in getattr(backend, "stores", ()):
        store.close()


def publish(store, parent, changes):
    draft = Draft(store)
    for path, data in changes.items():
        draft.remove(path) if data is None else draft.put(path, data)
    return store.publish(parent, draft.changes, "test")


def content(store, commit):
    snapshot = Snapshot(store, commit)
    found = {path: snapshot.content(path, entry) for path, entry in snapshot.walk("top", "top/")}
    return {**found, **{n: snapshot.content(n, e) for n, e in snapshot.list("").items() if n != "top"}}


def test_an_empty_vault_has_no_tip(vault):
    store = vault.store()
    assert (store.cached(), store.fetch()) == (None, None)
    assert Snapshot(store, None).list("") == {}


def test_what_one_publishes_another_reads_byte_for_byte(vault):
    odd = ["top/Юля/a b", 'top/"q"', "top/line\nbreak", "top/back\\slash", "top/CON", "top/Case", "top/case"]
    files = {"empty": b"", "crlf": b"a\r\nb\r\n", "binary": bytes(range(256)), **{name: name.encode() for name in odd}}
    writer, reader = vault.store(), vault.store()
    commit = publish(writer, None, files)
    assert writer.cached() == commit
    assert reader.cached() is None
    assert reader.fetch() == commit == reader.cached()
    assert content(reader, commit) == files


def test_a_commit_changes_only_what_it_names(vault):
    store = vault.store()
    first = publish(store, None, {"top/a/x": b"1", "top/a/y": b"2", "top/b/z": b"3", "kept": b"4"})
    second = publish(store, first, {"top/a/x": b"5", "top/b/z": None, "top/none": None})
    assert content(store, second) == {"top/a/x": b"5", "top/a/y": b"2", "kept": b"4"}
    assert list(Snapshot(store, second).list("top")) == ["a"]
    assert content(store, first)["top/a/x"] == b"1"
    assert content(store, publish(store, second, {"top/a": None})) == {"kept": b"4"}


def test_equal_content_has_an_equal_id_and_can_be_linked(vault):
    store = vault.store()
    first = publish(store, None, {"top/a/x": b"same", "top/b/x": b"same"})
    before, draft = Snapshot(store, first), Draft(store)
    assert before.entry("top/a") == before.entry("top/b")
    draft.link("top/c/x", before.entry("top/a/x"))
    draft.put("run", b"#!", PROGRAM)
    store.publish(first, draft.changes, "link")
    reader = vault.store()
    after = Snapshot(reader, reader.fetch())
    assert after.entry("top/c") == before.entry("top/a")
    assert after.entry("run").mode == PROGRAM


@pytest.mark.parametrize("empty", [True, False])
def test_of_two_pushes_on_one_tip_the_second_is_overtaken(vault, empty):
    winner, loser = vault.store(), vault.store()
    base = None if empty else publish(winner, None, {"base": b""})
    assert loser.fetch() == base
    won = publish(winner, base, {"top/winner": b""})
    with pytest.raises(Overtaken):
        publish(loser, base, {"top/loser": b""})
    assert loser.cached() == base
    assert loser.fetch() == won
    assert {"top/winner", "top/loser"} <= content(loser, publish(loser, won, {"top/loser": b""})).keys()


@pytest.mark.parametrize("emptied", [True, False])
def test_a_push_never_brings_back_history_that_was_removed(vault, emptied):
    store = vault.store()
    first = publish(store, None, {"a": b"1"})
    restored = None if emptied else vault.tip()
    second = publish(store, first, {"secret": b"2"})
    vault.roll_back(restored)
    with pytest.raises(Overtaken):
        publish(store, second, {"b": b"3"})
    assert store.fetch() == (None if emptied else first) == store.cached()
    assert store.descends(second, first)
    assert not store.descends(first, second)


def test_a_blob_past_the_limit_is_refused_and_reading_goes_on(vault):
    store = vault.store()
    snapshot = Snapshot(store, publish(store, None, {"large": bytes(2 << 20), "small": b"{}"}))
    with pytest.raises(Damaged, match="larger than 1 MB"):
        snapshot.json("large")
    assert snapshot.json("small") == {}


def test_the_cache_can_be_dropped(vault):
    store = vault.store()
    commit = publish(store, None, {"a": b"1"})
    store.reset()
    assert (store.cached(), store.root(commit)) == (None, None)
    assert content(store, store.fetch()) == {"a": b"1"}


def test_content_that_is_never_published_leaves_the_vault_alone(vault):
    with contextlib.closing(vault.store()) as store:
        store.add(b"draft")
    assert vault.tip() is None


def test_an_orphan_keeps_the_content_and_sheds_the_history(vault):
    purger, other = vault.store(), vault.store()
    first = publish(purger, None, {"top/kept": b"1", "secret": b"2"})
    assert other.fetch() == first
    second = publish(other, first, {"top/raced": b"3"})
    with pytest.raises(Overtaken):
        purger.publish(first, {"secret": None}, "purge", orphan=True)
    purged = purger.publish(purger.fetch(), {"secret": None}, "purge", orphan=True)
    with pytest.raises(Overtaken):
        publish(other, second, {"late": b""})
    for store in (purger, other):
        assert store.fetch() == purged
        assert not store.descends(purged, first)
        store.tidy()
        assert (store.root(first), store.root(second)) == (None, None)
        assert content(store, purged) == {"top/kept": b"1", "top/raced": b"3"}
    assert "late" in content(other, publish(other, purged, {"late": b""}))


encrypted = pytest.mark.parametrize("vault", [Encrypted], indirect=True)


@pytest.mark.further
@encrypted
def test_packs_are_merged_and_readers_of_any_age_follow(vault):
    writer, follower, commits = vault.store(), vault.store(), [None]
    files = {f"top/{number}": os.urandom(500) for number in range(40)}
    for number, (path, data) in enumerate(files.items()):
        commits.append(publish(writer, commits[-1], {path: data}))
        if number % 7 == 0:
            assert follower.fetch() == commits[-1]
    assert len(vault.git("ls-tree", "main:packs").splitlines()) <= 16
    for reader in (follower, vault.store()):
        assert content(reader, reader.fetch()) == files
        assert reader.descends(commits[-1], commits[1])
    vault.roll_back(vault.git("rev-parse", "main~30"))
    assert follower.fetch() == commits[10]
    publish(follower, commits[10], {"after": b""})
    assert len(content(writer, writer.fetch())) == 11


@encrypted
def test_linked_content_is_not_sent_again(vault):
    store = vault.store()
    first = publish(store, None, {"top/a/x": os.urandom(100_000)})
    store.publish(first, {"top/b/x": Snapshot(store, first).entry("top/a/x")}, "link")
    assert int(vault.git("cat-file", "-s", "main:packs/000001/000000")) < 2000


@encrypted
def test_a_purge_leaves_one_pack_and_no_old_ciphertext(vault):
    store = vault.store()
    second = publish(store, publish(store, None, {"secret": b"1"}), {"kept": b"2"})
    chunk = vault.git("rev-parse", "main:packs/000000/000000")
    outer = Git(str(vault.folder / "cache0" / "sealed.git"))
    assert outer.run("cat-file", "-e", chunk).status == 0
    store.publish(second, {"secret": None}, "purge", orphan=True)
    store.tidy()
    assert outer.run("cat-file", "-e", chunk).status != 0
    assert vault.git("ls-tree", "--name-only", "main:packs") == "000000"
    assert vault.git("rev-list", "--count", "main") == "1"
    newcomer = vault.store()
    assert content(newcomer, newcomer.fetch()) == {"kept": b"2"}
    assert newcomer.root(second) is None


@encrypted
def test_a_second_branch_is_a_store_of_its_own(vault):
    publish(vault.store(), None, {"a": b"1"})
    publish(vault.store("chat"), None, {"b": b"2"})
    reader = vault.store("chat")
    assert content(reader, reader.fetch()) == {"b": b"2"}


def test_announcing_reads_changes_no_answer(vault):
    store = vault.store()
    names = [f"top/{number:03}" for number in range(60)]
    snapshot = Snapshot(store, publish(store, None, {name: name[:-1].encode() for name in names}))
    store.expect([snapshot.entry(name).oid for name in names] + ["0" * 40])
    for name in (*names[5:30], *names[:8]):
        assert snapshot.content(name, snapshot.entry(name)) == name[:-1].encode()
    assert store.blob(snapshot.entry(names[40]).oid, 2) is None


def test_blobs_that_are_announced_after_a_very_large_one_are_read_too(vault):
    store = vault.store()
    contents = {f"{number:03}": b"%d" % number * (9 << 20 if number == 3 else 1) for number in range(60)}
    snapshot = Snapshot(store, publish(store, None, contents))
    store.expect([snapshot.entry(name).oid for name in contents])
    assert all(snapshot.content(name, snapshot.entry(name)) == data for name, data in contents.items())


def test_unread_announcements_end_also_where_git_is_a_launcher(tmp_path, monkeypatch):
    (tmp_path / "git").write_text(f'#!/bin/sh\n"{shutil.which("git")}" "$@"\nexit\n')
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    create_bare(str(tmp_path / "cache"))
    ahead = ReadAhead(Git(str(tmp_path / "cache")), [f"{number:040}" for number in range(50_000)])
    ahead.take("0" * 40)
    stopping = threading.Thread(target=ahead.stop, daemon=True)
    stopping.start()
    stopping.join(60)
    assert not stopping.is_alive()
