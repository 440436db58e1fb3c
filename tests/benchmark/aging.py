"""Years of pushes, written straight into a vault by one fast-import instead of 20,000 runs."""

import json
import os

from benchmark.rig import PYTHON
from ccsync.kinds.sessions import stored
from ccsync.local.audience import Audience
from ccsync.local.machine import Machine
from ccsync.sync.workspace import Workspace
from ccsync.vault.segments import Segment

_SEALED_AT_ONCE = 1000


def seal(commit):
    """Publishes commits that are already in this machine's copy of an encrypted vault."""
    with Workspace(Machine.current(), Audience()).store() as store:
        store.commit = lambda *_, **__: commit
        store.publish(store.cached(), {}, "Sync")


def age(rig, sessions, pushes, segments):
    """The first session gets `segments` of the pushes. The local transcripts grow with the vault's."""

    repository, tip = rig.remote, "refs/heads/main"
    if rig.encrypted:
        repository = rig.folder / "a/.ccsync/cache/store.git"
        tip = json.loads((repository / "chain.json").read_bytes())["packs"][-1][1]

    def show(path):
        return rig.git("keys", "-C", repository, "show", f"{tip}:{path}")

    def data(content):
        return b"data %d\n%s\n" % (len(content), content)

    summaries = {each.id: json.loads(show(f"{stored.path_of(each.id)}/{stored.SUMMARY}")) for each in sessions}
    lengths = {each.id: each.path.read_bytes().count(b"\n") for each in sessions}
    stream = []
    for number in range(pushes):
        session = sessions[0] if number * segments % pushes < segments else sessions[1 + number % (len(sessions) - 1)]
        turn, summary, first = session.turn(), summaries[session.id], lengths[session.id] + 1
        with session.path.open("ab") as file:
            file.write(turn)
        lengths[session.id] += 2
        summary["last_turn"]["uuid"], summary["turns"] = session.last, summary["turns"] + 2
        part = f"{stored.log_path(session.id, 'transcript')}/{stored.part_name(first, first + 1)}"
        stream += [
            b"commit refs/heads/main\ncommitter a <a@localhost> %d +0000\n" % (1_700_000_000 + number * 4000),
            data(b"Sync") + (b"" if number else f"from {tip}^0\n".encode()),
            f"M 100644 inline {part}\n".encode() + data(Segment("a", "linux", session.id, {}, turn).encode()),
            f"M 100644 inline {stored.path_of(session.id)}/{stored.SUMMARY}\n".encode()
            + data(json.dumps(summary).encode()),
        ]
    rig.git("keys", "-C", repository, "-c", "pack.compression=1", "fast-import", "--quiet", stdin=b"".join(stream))
    rig.git("keys", "-C", repository, "gc", "--quiet")
    if rig.encrypted:
        commits = rig.git("keys", "-C", repository, "rev-list", f"{tip}..main").decode().split()
        rig.git("keys", "-C", repository, "update-ref", "-d", "refs/heads/main")
        for commit in reversed(commits[::_SEALED_AT_ONCE]):
            code = f"from benchmark.aging import seal; seal({commit!r})"
            rig.run("a", PYTHON, "-c", code, PYTHONPATH=os.pathsep.join(map(os.path.abspath, (".", "tests"))))
