"""Years of pushes, written straight into a plain vault by one fast-import instead of 20,000 runs."""

import json

from ccsync.kinds.sessions import stored
from ccsync.vault.segments import Segment


def age(rig, sessions, pushes, segments):
    """The first session gets `segments` of the pushes. The local transcripts grow with the vault's."""

    def show(path):
        return rig.git("keys", "-C", rig.remote, "show", f"main:{path}")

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
            data(b"Sync") + (b"" if number else b"from refs/heads/main^0\n"),
            f"M 100644 inline {part}\n".encode() + data(Segment("a", "linux", session.id, {}, turn).encode()),
            f"M 100644 inline {stored.path_of(session.id)}/{stored.SUMMARY}\n".encode()
            + data(json.dumps(summary).encode()),
        ]
    rig.git("keys", "-C", rig.remote, "-c", "pack.compression=1", "fast-import", "--quiet", stdin=b"".join(stream))
    rig.git("keys", "-C", rig.remote, "gc", "--quiet")
