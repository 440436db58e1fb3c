"""`tests/bench [--encrypt] [PART…]`: times whole processes against plain git, and prints a Markdown table."""

import argparse
import shutil
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmark import aging, corpus
from benchmark.corpus import MB
from benchmark.rig import PYTHON, Rig, median, report, size_of

RUNS = 15


class Ours:
    """ccsync's times on one corpus."""

    def __init__(self, rig, count, total, runs, largest=20 * MB):
        self.rig, self.sessions = rig, corpus.build(rig.folder / "a", count, total, largest)
        pushes, pulls = [], []
        for _ in range(runs):
            rig.new_remote()
            shutil.rmtree(rig.folder / "b", ignore_errors=True)
            rig.join_empty("b")
            rig.join_empty("a")
            pushes.append(median(1, lambda: rig.ccsync("a", "push")))
            pulls.append(median(1, lambda: rig.ccsync("b", "pull")))
        self.first_push, self.first_pull = statistics.median(pushes), statistics.median(pulls)

    def turn(self, runs=RUNS):
        return median(runs, lambda: self.rig.ccsync("a", "push"), self.sessions[0].grow)

    def idle(self):
        return median(RUNS, lambda: self.rig.ccsync("a", "sync"))

    def start_hook(self):
        return median(RUNS, self.rig.hook("a", "SessionStart", source="startup"), lambda: self.rig.rest("a"))

    def bootstrap(self):
        rig = self.rig

        def set_up():
            rig.git("new", "clone", "-q", "--depth=1", rig.remote.as_uri(), "v")
            rig.run("new", PYTHON, "v/bin/ccsync", *rig.init_words("new"))

        return median(3, set_up, lambda: shutil.rmtree(rig.folder / "new", ignore_errors=True))


def plain_git(rig):
    """Returns the times of the first push, a clone, a turn's push and the pull of 30, and the remote's growth."""
    remote, sessions = rig.folder / "plain.git", corpus.build(rig.folder / "plain", 200, 100 * MB)
    tree = rig.folder / "plain" / ".claude" / "projects"

    def push():
        for words in (["add", "-A"], ["commit", "-qm", "sync"], ["push", "-q", remote.as_uri(), "main"]):
            rig.git("plain", "-C", tree, *words)

    def start_over():
        rig.new_remote(remote)
        shutil.rmtree(tree / ".git", ignore_errors=True)
        rig.git("plain", "init", "-q", "-b", "main", tree)

    first = median(3, push, start_over)
    copy = rig.folder / "plain" / "copy"
    clone = median(
        3,
        lambda: rig.git("plain", "clone", "-q", remote.as_uri(), copy),
        lambda: shutil.rmtree(copy, ignore_errors=True),
    )
    before = size_of(remote)
    turn = median(30, push, sessions[0].grow)
    return first, clone, turn, median(1, lambda: rig.git("plain", "-C", copy, "pull", "-q")), size_of(remote) - before


def usual(new_rig, baseline=True):
    rig = new_rig()
    first, clone, git_turn, git_pull, git_growth = plain_git(rig) if baseline else [None] * 5
    ours = Ours(rig, 200, 100 * MB, 3)
    report("first push", ours.first_push, against=first, of="git", limit=first and 0.3)
    report("first pull", ours.first_pull, against=clone, of="clone", limit=first and 1.5)
    before = size_of(rig.remote)
    report("push of one turn", ours.turn(30), against=git_turn, of="git", limit=first and 0.12)
    report("remote growth for 30 turns", (size_of(rig.remote) - before) / 1000, "KB", limit=400)
    if git_growth:
        report("the same with plain git", git_growth / 1000, "KB")
    report(
        "pull of 30 turns", median(1, lambda: rig.ccsync("b", "pull")), against=git_pull, of="git", limit=first and 0.03
    )

    def beside_bare_python(work, limit, action, before=lambda: None):
        """Timed in turns, since a start of a few milliseconds varies from one second to the next."""
        pairs = [
            (median(1, lambda: rig.run("a", PYTHON, "-I", "-S", "-c", "pass"), before), median(1, action))
            for _ in range(21)
        ]
        bare, seconds = map(statistics.median, zip(*pairs))
        report(work, seconds, against=bare, of="bare Python", limit=limit)

    beside_bare_python("sync with nothing new", 10, lambda: rig.ccsync("a", "sync"))
    report("connections of that sync", rig.connections("a", "sync"), "", limit=1)
    ours.sessions[0].grow()
    report("connections of a push", rig.connections("a", "push"), "", limit=1)
    prompt = rig.hook("a", "UserPromptSubmit", session_id=ours.sessions[0].id, prompt="go on")
    beside_bare_python("prompt hook", 2, prompt)
    stop = rig.hook("a", "Stop", session_id=ours.sessions[0].id)
    beside_bare_python("Stop hook, starting the worker", 2, stop, lambda: rig.rest("a"))
    rig.rest("a")


def long(new_rig):
    both = [Ours(new_rig(), 1, size, 1, size) for size in (2 * MB, 200 * MB)]
    short, large = map(statistics.median, zip(*([ours.turn(1) for ours in both] for _ in range(RUNS))))
    report("turn in a 200 MB session", large, against=short, of="2 MB", limit=1.2)


def work(new_rig):
    """A turn in a checkout of 20,000 files, five of which change each time."""
    rig = new_rig()
    ours = Ours(rig, 200, 100 * MB, 1)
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
        return median(1, lambda: rig.ccsync("a", "push")), size_of(rig.remote) - before

    def status():
        return median(1, lambda: rig.git("a", "-C", root, "--no-optional-locks", "status"))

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
    small = Ours(new_rig(), 200, 100 * MB, 3)
    turn, idle = small.turn(), small.idle()
    large = Ours(new_rig(), 2000, 1000 * MB, 1)
    report("1 GB: first push", large.first_push, against=small.first_push, of="100 MB", limit=10)
    report("1 GB: first pull", large.first_pull, against=small.first_pull, of="100 MB", limit=10)
    report("1 GB: one turn", large.turn(), against=turn, of="100 MB", limit=2)
    report("1 GB: sync with nothing new", large.idle(), against=idle, of="100 MB", limit=2)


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
        rounds = [[median(1, partial(rig.run, "a", *each), before) for each in commands] for _ in range(21)]
        ours, *others = map(statistics.median, zip(*rounds))
        for seconds, (name, limit) in zip(others, (("bare Python", 4), ("rg", 1))):
            report(work, ours, against=seconds, of=name, limit=limit)

    compare("search for a rare word", ["zoneinfo"])
    compare("search for two words", ["proxy", "timeout"])
    compare("search for a phrase of common words", ['"return the value"'])
    compare("search after a new turn", ["proxy", "timeout"], sessions[0].grow)


def aged(new_rig):
    ours = Ours(new_rig(), 200, 100 * MB, 1)
    measures = {"one turn": ours.turn, "start hook": ours.start_hook, "bootstrap": ours.bootstrap}
    young = {name: measure() for name, measure in measures.items()}
    aging.age(ours.rig, ours.sessions, 20_000, 3000)
    ours.rig.ccsync("a", "sync")
    for name, measure in measures.items():
        report(f"20,000 pushes: {name}", measure(), against=young[name], of="new", limit=2)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (usual, long, work, memory, scale, search, aged)}
    parser = argparse.ArgumentParser(prog="tests/bench", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)} (default: all)")
    parser.add_argument("--encrypt", action="store_true", help="on an encrypted vault, which cannot be aged")
    parser.add_argument("--no-baseline", action="store_true", help="leave out plain git, which takes minutes")
    options = parser.parse_args()
    print("| Work | Measured | Ratio | Limit |\n|---|---|---|---|")
    for name in options.parts or [name for name in parts if not (options.encrypt and name == "aged")]:
        with tempfile.TemporaryDirectory() as folder:

            def new_rig(folder=folder):
                return Rig(tempfile.mkdtemp(dir=folder) + "/rig", options.encrypt)

            parts[name](new_rig, *([False] if options.no_baseline and name == "usual" else []))
