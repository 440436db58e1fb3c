"""Transcripts whose text has real entropy: the source of Python's standard library."""

import functools
import random
import sysconfig
import uuid
from pathlib import Path

from helpers import transcripts

MB = 1_000_000


@functools.cache
def source():
    root = Path(sysconfig.get_paths()["stdlib"])
    paths = sorted(path for path in root.rglob("*.py") if "site-packages" not in path.parts)
    return "".join(path.read_text("utf-8", "replace") for path in paths)


class Session:
    def __init__(self, home, project, seed, small_records=False):
        self.random, self.small_records = random.Random(seed), small_records
        self.id, self.cwd, self.last = self.new_id(), str(Path(home, "work", project)), None
        self.path = Path(home, ".claude", "projects", transcripts.slug(self.cwd), self.id + ".jsonl")

    def new_id(self):
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def record(self, kind, content):
        parent, self.last = self.last, self.new_id()
        fields = {
            "parentUuid": parent,
            "isSidechain": False,
            "type": kind,
            "message": {"role": kind, "content": content},
        }
        more = {"timestamp": "2026-12-01T10:00:00.000Z", "cwd": self.cwd, "sessionId": self.id, "version": "2.1.358"}
        return transcripts.encode({**fields, "uuid": self.last, **more})

    def turn(self):
        """About 4 KB: a prompt that names a file, and an answer. With small records, 3 KB of prompt and one word."""
        start = self.random.randrange(len(source()) - 4000)
        if self.small_records:
            answer = [{"type": "text", "text": "Done."}]
            return self.record("user", source()[start : start + 3000]) + self.record("assistant", answer)
        answer = [{"type": "text", "text": source()[start : start + 3050]}]
        return self.record("user", f"Read {self.cwd}/src/m{start}.py") + self.record("assistant", answer)

    def grow(self, size=1):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            while size > 0:
                size -= file.write(self.turn())
        return self


def build(home, count, total, largest=20 * MB, small_records=False):
    """The largest session comes first."""
    sizes = [largest] + [(total - largest) // max(1, count - 1)] * (count - 1)
    return [
        Session(home, f"project{number % 20}", number, small_records).grow(size) for number, size in enumerate(sizes)
    ]
