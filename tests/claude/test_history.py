import json

import pytest

from ccsync.claude import history
from ccsync.support.errors import ChangedMeanwhile

HOUR = 3_600_000


def line(prompt, moment, **more):
    return json.dumps({**history.entry(prompt, moment, "/p", "s"), **more}).encode()


def added(folder, lines, *new, typed_here=()):
    (folder / "history.jsonl").write_bytes(b"\n".join(lines))
    history.add(str(folder), [history.entry(*each, "/p", "s") for each in new], maybe_typed_here=typed_here)
    return (folder / "history.jsonl").read_bytes().splitlines()


def test_prompts_go_in_by_their_time_and_every_other_line_stays(tmp_path):
    own = [line("a", HOUR), b"junk", line("c", 3 * HOUR), b'{"torn']
    after = added(tmp_path, own, ("d", 4 * HOUR), ("b", 2 * HOUR), ("b", 2 * HOUR))
    assert [each for each in after if each in own] == own
    assert [json.loads(each)["display"] for each in after if b"display" in each] == ["a", "b", "c", "d"]


def test_what_was_typed_here_is_not_added_again(tmp_path):
    own = [line("go on", HOUR), line("[Pasted text #1]", 2 * HOUR, pastedContents={"1": {}})]
    new = [("go on", HOUR + 40), ("go on", HOUR + 9000), ("a long paste", 2 * HOUR + 40)]
    assert len(added(tmp_path, own, *new, typed_here={"s"})) == 3


def test_a_line_that_is_appended_without_the_lock_is_not_lost(tmp_path, monkeypatch):
    def read_then_append(root, read=history._read):
        data = read(root)
        with open(tmp_path / "history.jsonl", "ab") as file:
            file.write(b"\nlate")
        return data

    monkeypatch.setattr(history, "_read", read_then_append)
    with pytest.raises(ChangedMeanwhile):
        added(tmp_path, [line("a", 1)], ("b", 2))
    assert (tmp_path / "history.jsonl").read_bytes().endswith(b"late")
