import codecs

import pytest
from helpers.strategies import quick
from helpers.transcripts import encode
from hypothesis import given
from hypothesis import strategies as st

from ccsync.claude import fields, records
from ccsync.claude.transcript import Transcript
from ccsync.support import files

A, B = b'{"uuid":"a"}\n', b'{"uuid":"b"}\n'


@pytest.fixture(scope="module")
def holding(tmp_path_factory):
    path = tmp_path_factory.mktemp("transcript") / "s.jsonl"

    def write(data):
        path.write_bytes(data)
        return Transcript(str(path), files.stamp(str(path)))

    return write


@pytest.mark.parametrize(
    ("data", "lines", "damaged"),
    [
        pytest.param(b"", [], 0, id="empty"),
        pytest.param(A + B[:5], [A], 0, id="torn"),
        pytest.param(A + B[:-1], [A, B], 0, id="no last newline"),
        pytest.param(A + B[:5] + b"\n" + B, [A, B], 1, id="once torn"),
        pytest.param(A + b"\xff junk\n[1]\n" + B, [A, B], 2, id="junk"),
        pytest.param(A + b"\n \r\n" + B, [A, B], 0, id="blank"),
        pytest.param(A + b"\0" * 99 + B, [A, B], 1, id="NUL before"),
        pytest.param(A[:-1] + b"\0\0" + B, [A, B], 1, id="NUL between"),
        pytest.param(codecs.BOM_UTF8 + A + B, [A, B], 0, id="BOM"),
        pytest.param(A + b'{"a":' + b"[" * 200_000, [A], 0, id="deep and torn"),
    ],
)
def test_good_records_are_read_around_damage(holding, data, lines, damaged):
    transcript = holding(data)
    assert [line.data for line in transcript.lines()] == lines
    assert len(transcript.junk) == damaged


@pytest.mark.parametrize(
    "line",
    [
        pytest.param(b'{ "uuid": "a" }\r\n', id="CRLF"),
        pytest.param('{"a":"x\u2028y\u0085z"}\n'.encode(), id="U+2028"),
        pytest.param(b'{"a":"\\ud83d"}\n', id="lone surrogate"),
        pytest.param(b'{"a":"\xed\xa0\xbd\xff"}\n', id="no UTF-8"),
        pytest.param(b'{"a":' + b"9" * 5000 + b"}\n", id="long number"),
        pytest.param(b'{"a":' + b"[" * 200_000 + b"]" * 200_000 + b"}\n", id="deep"),
    ],
)
def test_an_odd_record_stays_one_record_unchanged(holding, line):
    assert [each.data for each in holding(A + line + B).lines()] == [A, line, B]


def test_only_what_was_there_at_the_stamp_is_read(holding):
    transcript = holding(A + B[:5])
    holding(A + B + A)
    assert ([line.data for line in transcript.lines()], transcript.end()) == ([A], len(A))


@quick
@given(st.lists(st.sampled_from([A, B, B[:5], b"\0", b"\n", *(encode({"a": "x" * n}) for n in (16_375, 40_000))])))
def test_backwards_is_forwards_reversed(holding, pieces):
    data = b"".join(pieces)
    transcript = holding(data)
    lines = list(transcript.lines())
    assert list(transcript.lines_before(transcript.size)) == lines[::-1]
    assert all(data.startswith(line.data[:-1], line.offset) for line in lines)


@pytest.mark.parametrize(
    ("holder", "written", "launched"),
    [
        ("-shop", [{"message": {"cwd": "/no"}}, {"cwd": "/shop"}, {"cwd": "/shop/api"}], "/shop"),
        ("-new", [{"cwd": "/old"}, {"type": "relocated", "relocatedCwd": "/new"}], "/new"),
        ("-w---", [{"cwd": "/w/да"}, {"type": "relocated", "relocatedCwd": "/w/но"}], "/w/но"),
        ("-shop", [{"cwd": "/shop/api"}], "/shop"),
        ("named", [{"cwd": 7}, {"cwd": "relative"}, {"cwd": "/shop"}, {"cwd": "/other"}], "/shop"),
        ("-shop", [{"type": "summary"}], None),
    ],
)
def test_launch_directory(holding, holder, written, launched):
    assert holding(b"".join(map(encode, written))).launch_directory("linux", holder) == launched


@pytest.mark.parametrize(
    ("record", "turn"),
    [
        ({"type": "user", "message": {"content": "hi"}}, True),
        ({"type": "user", "message": {"content": [{"type": "tool_result"}]}}, True),
        ({"type": "of the future"}, True),
        ({"type": "user", "uuid": None}, False),
        ({"type": "user", "isMeta": True}, False),
        ({"type": "system"}, False),
        ({"type": "attachment"}, False),
        ({"type": "user", "message": {"content": "<command-name>/mcp</command-name>"}}, False),
        ({"type": "user", "message": {"content": [{"type": "text", "text": "<local-command-stdout>"}]}}, False),
    ],
)
def test_what_is_a_turn(record, turn):
    assert records.is_turn({"uuid": "u", **record}) == turn


def test_identity_ignores_paths():
    one = {"type": "last-prompt", "leafUuid": "u", "lastPrompt": "/home/al"}
    assert records.identity(one) == records.identity({**one, "lastPrompt": "C:\\"})
    assert records.identity(one) != records.identity({**one, "leafUuid": "v"})


@pytest.mark.parametrize("value", [None, 7, [], [7, {"text": 7}], {"content": [None]}, {"content": {}}])
def test_fields_of_the_wrong_type_read_as_absent(value):
    record = dict.fromkeys(["uuid", "parentUuid", "message", "slug", "customTitle", "aiTitle"], value)
    readers = [records.uuid, records.parent, records.prompt, records.plan_name]
    for kind in ("user", "custom-title", "ai-title", value):
        for read in (*readers, records.custom_title, records.generated_title):
            assert read({**record, "type": kind}) == ""


def test_a_plan_name_is_no_path():
    assert [records.plan_name({"slug": name}) for name in ("calm-blue-fox", "../x", "a/b")] == ["calm-blue-fox", "", ""]


def test_what_the_model_is_shown():
    line = '{"cwd":"é", "n":1, "message": {"a":"}\\""},"toolUseResult":{"content":"x"},"uuid":"u"}\r\n'.encode()
    pieces = list(fields.split_by_audience(line))
    assert b"".join(data for data, _ in pieces) == line
    assert [data for data, shown in pieces if shown] == [b'{"a":"}\\""}']
