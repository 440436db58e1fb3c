"""Writes by several processes at once."""

import os
import subprocess
import sys
import threading

from ccsync.support import files
from ccsync.support.state import StateFile


def test_a_write_inside_another_publishes_neither_half(tmp_path):
    path, seen = str(tmp_path / "file"), []

    def slowly():
        yield b"a" * 100_000
        files.write(path, [b"other"])
        seen.append(files.read(path))
        yield b"z"

    files.write(path, slowly())
    assert (seen, files.read(path), os.listdir(tmp_path)) == ([b"other"], b"a" * 100_000 + b"z", ["file"])


def test_only_a_dead_writers_temporary_file_is_swept(tmp_path):
    with subprocess.Popen([sys.executable, "-c", ""]) as gone:
        gone.wait()
    names = [f".ccsync-{pid}-0.tmp" for pid in (gone.pid, os.getppid())]
    for name in names:
        (tmp_path / name).touch()
    files.write(str(tmp_path / "file"), [b""])
    assert sorted(os.listdir(tmp_path)) == [names[1], "file"]


def test_edits_at_the_same_time_are_all_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(StateFile, "ALL", [])
    kind = StateFile("cache/count.json", {"count": int})
    path = kind.path(str(tmp_path))

    def count():
        for _ in range(10):
            with kind.editing(path) as saved:
                saved["count"] = saved.get("count", 0) + 1

    threads = [threading.Thread(target=count) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert kind.load(path) == {"count": 40}
