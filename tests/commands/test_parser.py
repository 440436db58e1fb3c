"""The quick way to read a command line agrees with argparse wherever it answers at all."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccsync.commands import full_parser, parser, table

WORDS = ["shop", "session", "5", "-5", "1e3", "nan", "a b", "", "-", "--", "-h", "--js", "--limit=3"]


@pytest.mark.parametrize("line", ["sync", "push session --project shop --json", "search proxy timeout --limit 3"])
def test_the_usual_lines_are_plain(line):
    assert parser.plain(line.split()) == full_parser.build().parse_args(line.split(), table.Options())


@settings(max_examples=1500, derandomize=True, deadline=None)
@given(st.data())
def test_a_plain_line_reads_as_argparse_reads_it(data):
    name, command = data.draw(st.sampled_from(sorted(table.commands().items())))
    flags = [each.name for each in command.arguments if each.name.startswith("-")]
    words = [name, *data.draw(st.lists(st.sampled_from(WORDS[:3] + flags) | st.sampled_from(WORDS), max_size=4))]
    if options := parser.plain(words):
        assert options == full_parser.build(name).parse_args(words, table.Options())
