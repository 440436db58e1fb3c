"""`tests/bench [--encrypt] [PART…]`: times whole processes against plain git, and prints a Markdown table."""

import argparse
import json
import shutil
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmark import aging, corpus, network
from benchmark.corpus import MB
from benchmark.rig import PYTHON, Rig, in_turns, report, size_of, timed
from ccsync.vault.git.process import LOCAL_UPLOAD_PACK

RUNS = 15


class Ours:
    """ccsync on one corpus. Each method is one timed run."""

    def __init__(self, rig, count=200, total=100 * MB, **shape):
        self.rig, self.sessions = rig, corpus.build(rig.folder / "a", count, total, **shape)

    def first_push(self):
        rig = self.rig
        rig.new_remote()
        shutil.rmtree(rig.folder / "b", ignore_errors=True)
        rig.join_empty("b")
        rig.join_empty("a")
        return timed(lambda: rig.ccsync("a", "push"))

    def pull(self):
        return timed(lambda: self.rig.ccsync("b", "pull"))

    def gits_share_of_push(self):
        """The vault's bytes, ready made, through the same two git commands with no Python at all."""
        rig, cache, remote = self.rig, self.rig.folder / "share.git", self.rig.folder / "share-remote.git"
        stream = rig.git("keys", "-C", rig.remote, "fast-export", "main")
        rig.new_remote(cache)
        rig.new_remote(remote)
        quickly = ("-C", cache, "-c", "pack.compression=1", "-c", "pack.window=0")

        def send():
            rig.git("keys", *quickly, "fast-import", "--quiet", "--depth=0", stdin=stream)
            rig.git("keys", *quickly, "push", "-q", remote.as_uri(), "main")

        return timed(send)

    def gits_share_of_pull(self):
        rig, cache = self.rig, self.rig.folder / "share.git"
        rig.new_remote(cache)
        words = ("fetch", "-q", "--depth=1", f"--upload-pack={LOCAL_UPLOAD_PACK}", rig.url, "main")
        return timed(lambda: rig.git("keys", "-C", cache, *words))

    def turn(self):
        return timed(lambda: self.rig.ccsync("a", "push"), self.sessions[0].grow)

    def idle(self):
        return timed(lambda: self.rig.ccsync("a", "sync"))

    def bare_python(self):
        return timed(lambda: self.rig.run("a", PYTHON, "-I", "-S", "-c", "pass"), lambda: self.rig.rest("a"))

    def hook(self, event, **payload):
        run = self.rig.hook("a", event, session_id=self.sessions[0].id, **payload)
        return timed(run, lambda: self.rig.rest("a"))

    def bootstrap(self):
        rig = self.rig

        def set_up():
            rig.git("new", "clone", "-q", "--depth=1", rig.url, "v")
            rig.run("new", PYTHON, "v/bin/ccsync", *rig.init_words("new"))

        return timed(set_up, lambda: shutil.rmtree(rig.folder / "new", ignore_errors=True))

    def download(self):
        """The megabytes that a new machine fetches."""
        shutil.rmtree(self.rig.folder / "new", ignore_errors=True)
        self.rig.git("new", "-c", "pack.window=0", "clone", "-q", "--bare", "--depth=1", self.rig.url, "v")
        return size_of(self.rig.folder / "new/v/objects") / MB

    def report_download(self, work):
        """A purge leaves nothing but the live data."""
        fetched = self.download()
        self.rig.ccsync("a", "purge", "--yes")
        report(f"{work}: a new machine's download", fetched, "MB", self.download(), "after a purge", limit=2)


class PlainGit:
    def __init__(self, rig, **shape):
        self.rig, self.remote = rig, rig.folder / "plain.git"
        self.sessions = corpus.build(rig.folder / "plain", 200, 100 * MB, **shape)
        self.tree, self.copy = rig.folder / "plain/.claude/projects", rig.folder / "plain/copy"

    def _push(self):
        for words in (["add", "-A"], ["commit", "-qm", "sync"], ["push", "-q", self.remote.as_uri(), "main"]):
            self.rig.git("plain", "-C", self.tree, *words)

    def first_push(self):
        self.rig.new_remote(self.remote)
        shutil.rmtree(self.tree / ".git", ignore_errors=True)
        self.rig.git("plain", "init", "-q", "-b", "main", self.tree)
        return timed(self._push)

    def clone(self):
        shutil.rmtree(self.copy, ignore_errors=True)
        return timed(lambda: self.rig.git("plain", "clone", "-q", self.remote.as_uri(), self.copy))

    def turn(self):
        return timed(self._push, self.sessions[0].grow)

    def pull(self):
        return timed(lambda: self.rig.git("plain", "-C", self.copy, "pull", "-q"))


def usual(new_rig):
    rig = new_rig()
    ours, git = Ours(rig), PlainGit(rig)
    push, push_share, git_push, pull, pull_share, clone = in_turns(
        3, ours.first_push, ours.gits_share_of_push, git.first_push, ours.pull, ours.gits_share_of_pull, git.clone
    )
    report("first push", push, against=git_push, of="git", limit=0.15)
    report("git's own share of it", push_share, against=git_push, of="git")
    report("first pull", pull, against=clone, of="clone", limit=0.7)
    report("git's own share of it", pull_share, against=clone, of="clone")
    before, git_before = size_of(rig.remote), size_of(git.remote)
    turn, git_turn = in_turns(30, ours.turn, git.turn)
    report("push of one turn", turn, against=git_turn, of="git", limit=0.08)
    report("remote growth for 30 turns", (size_of(rig.remote) - before) / 1000, "KB", limit=400)
    report("the same with plain git", (size_of(git.remote) - git_before) / 1000, "KB")
    report("pull of 30 turns", ours.pull(), against=git.pull(), of="git", limit=0.03)

    def prompt():
        seconds = ours.hook("UserPromptSubmit", prompt="go on")
        rig.hook("a", "Stop")()
        return seconds

    for work, measure in (
        ("sync with nothing new", ours.idle),
        ("prompt hook, starting the worker", prompt),
        ("Stop hook, starting the worker", partial(ours.hook, "Stop")),
    ):
        bare, seconds = in_turns(RUNS, ours.bare_python, measure)
        report(work, seconds, against=bare, of="bare Python")
    rig.rest("a")


def small_records(new_rig):
    rig = new_rig()
    push, git = in_turns(3, Ours(rig, small_records=True).first_push, PlainGit(rig, small_records=True).first_push)
    report("first push of small records", push, against=git, of="git", limit=0.3)


def rules(new_rig):
    rig = new_rig()
    rig.new_remote()
    allowed = [f"Bash(make target{number}:*)" for number in range(3000)]
    (rig.folder / "a/.claude").mkdir(parents=True)
    (rig.folder / "a/.claude/settings.json").write_text(json.dumps({"permissions": {"allow": allowed}}))
    rig.ccsync("a", *rig.init_words("a"))

    def join():
        shutil.rmtree(rig.folder / "b", ignore_errors=True)
        seconds = timed(lambda: rig.ccsync("b", *rig.init_words("b")))
        arrived = json.loads((rig.folder / "b/.claude/settings.json").read_text())["permissions"]["allow"]
        assert sorted(arrived) == sorted(allowed)
        return seconds

    report("joining with 3,000 permission rules", *in_turns(3, join), limit=2)


def ssh(new_rig):
    network.measure(new_rig(), "ssh")


def https(new_rig):
    network.measure(new_rig(), "https")


def long(new_rig):
    short, large = (Ours(new_rig(), 1, size, largest=size) for size in (2 * MB, 200 * MB))
    short.first_push()
    large.first_push()
    turn, against = in_turns(RUNS, large.turn, short.turn)
    report("turn in a 200 MB session", turn, against=against, of="2 MB", limit=1.2)


def work(new_rig):
    """A turn in a checkout of 20,000 files, five of which change each time."""
    rig = new_rig()
    ours = Ours(rig)
    ours.first_push()
    session, root = ours.sessions[0], Path(ours.sessions[0].cwd)
    for number in range(20_000):
        (root / f"d{number // 100}").mkdir(parents=True, exist_ok=True)
        (root / f"d{number // 100}/f{number}.py").write_text(f"value = {number}\n" * 200)
    rig.new_remote(rig.folder / "project.git")
    remote = ("remote", "add", "origin", rig.folder / "project.git")
    for words in (("init", "-q"), remote, ("add", "-A"), ("commit", "-qm", "all"), ("push", "-qu", "origin", "HEAD")):
        rig.git("a", "-C", root, *words)
    time.sleep(2)
    rig.git("a", "-C", root, "status")

    def turn(switch):
        rig.ccsync("a", "config", "work", switch)
        rig.ccsync("a", "push")
        session.grow()
        for number in range(5):
            with (root / f"d0/f{number}.py").open("a") as file:
                print("more = 1", file=file)
        before = size_of(rig.remote)
        return timed(lambda: rig.ccsync("a", "push")), size_of(rig.remote) - before

    def status():
        return timed(lambda: rig.git("a", "-C", root, "--no-optional-locks", "status"))

    rounds = [(*turn("off"), *turn("on"), status()) for _ in range(RUNS)]
    plain, plain_growth, with_work, growth, one_status = map(statistics.median, zip(*rounds))
    report("turn without work", plain)
    report("git status", one_status)
    report("turn with work", with_work, against=1.5 * plain + one_status, of="1.5 turns and a status", limit=1)
    report("remote growth for that work", (growth - plain_growth) / 1000, "KB")


def memory(new_rig):
    rig = new_rig()
    corpus.build(rig.folder / "a", 1, 700 * MB, 700 * MB)
    rig.new_remote()
    rig.join_empty("b")
    rig.join_empty("a")
    report("peak memory, push of 700 MB", rig.peak_memory("a", "push"), "MB", limit=200)
    report("peak memory, pull of 700 MB", rig.peak_memory("b", "pull"), "MB", limit=200)


def scale(new_rig):
    small, large = Ours(new_rig()), Ours(new_rig(), 2000, 1000 * MB)
    before = in_turns(1, small.first_push, small.pull)
    push, pull = large.first_push(), large.pull()
    after = in_turns(2, small.first_push, small.pull)
    for work, seconds, earlier, later in zip(("first push", "first pull"), (push, pull), before, after):
        report(f"1 GB: {work}", [seconds] * 3, against=earlier + later, of="100 MB", limit=10)
    for work, measure in (("one turn", Ours.turn), ("sync with nothing new", Ours.idle)):
        seconds, against = in_turns(RUNS, partial(measure, large), partial(measure, small))
        report(f"1 GB: {work}", seconds, against=against, of="100 MB", limit=2)
    rig = large.rig
    if rig.encrypted:
        large.report_download("1 GB")
        return

    def container():
        shutil.rmtree(rig.folder / "box", ignore_errors=True)
        return timed(lambda: rig.ccsync("box", *rig.init_words("box", "--ephemeral", "--project", "project1")))

    report("1 GB: a container with one project of 20", *in_turns(3, container), limit=3)


def search(new_rig):
    rig = new_rig()
    sessions = corpus.build(rig.folder / "a", 2000, 1000 * MB)
    rig.new_remote()
    rig.join_empty("a")
    rig.ccsync("a", "push")
    start = time.perf_counter()
    peak = rig.peak_memory("a", "search", "first")
    report("first index of 1 GB", time.perf_counter() - start, limit=60)
    report("its peak memory", peak, "MB", limit=200)
    data = size_of(rig.folder / "a/.claude/projects")
    report("its size", 100 * size_of(rig.folder / "a/.ccsync/cache/search") / data, "% of the data", limit=15)

    def compare(work, words, before=lambda: None):
        grep = ["rg", "-il", "--", words[-1].strip('"'), rig.folder / "a/.claude/projects"]
        bare = [PYTHON, "-I", "-S", "-c", "pass"]
        commands = (rig.command("search", *words), bare, *([grep] if shutil.which("rg") else []))
        ours, *others = in_turns(9, *(partial(timed, partial(rig.run, "a", *each), before) for each in commands))
        for seconds, (name, limit) in zip(others, (("bare Python", 4), ("rg", 1))):
            report(work, ours, against=seconds, of=name, limit=limit)

    compare("search for a rare word", ["zoneinfo"])
    compare("search for two words", ["proxy", "timeout"])
    compare("search for a phrase of common words", ['"return the value"'])
    compare("search after a new turn", ["proxy", "timeout"], sessions[0].grow)


def aged(new_rig):
    old, new = Ours(new_rig()), Ours(new_rig())
    old.first_push()
    new.first_push()
    aging.age(old.rig, old.sessions, 20_000, 3000)
    old.rig.ccsync("a", "sync")
    start = partial(Ours.hook, event="SessionStart", source="startup")
    rows = (("one turn", Ours.turn, RUNS, 2), ("start hook", start, RUNS, 2), ("bootstrap", Ours.bootstrap, 3, 1.5))
    for work, measure, runs, limit in rows:
        seconds, against = in_turns(runs, partial(measure, old), partial(measure, new))
        report(f"20,000 pushes: {work}", seconds, against=against, of="new", limit=limit)
    if old.rig.encrypted:
        old.report_download("20,000 pushes")


if __name__ == "__main__":
    everything = (usual, small_records, rules, ssh, https, long, work, memory, scale, search, aged)
    parts = {part.__name__: part for part in everything}
    parser = argparse.ArgumentParser(prog="tests/bench", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)} (default: all)")
    parser.add_argument("--encrypt", action="store_true", help="on an encrypted vault")
    options = parser.parse_args()
    print("| Work | Measured | Ratio, and its spread | Aim |\n|---|---|---|---|")
    for name in options.parts or parts:
        with tempfile.TemporaryDirectory() as folder:

            def new_rig(folder=folder):
                return Rig(tempfile.mkdtemp(dir=folder) + "/rig", options.encrypt)

            parts[name](new_rig)
