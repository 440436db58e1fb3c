from ccsync.rules import json_text


def test_a_record_too_deep_to_parse_keeps_its_identity():
    line = b'{"uuid":"u","x":' + b"[" * 100_000 + b'"text"' + b"]" * 100_000 + b"}"
    assert [line[start:end] for start, end in json_text.text_spans(line)] == [b"text"]
