"""Scopes in frontmatter, and the layout of the index."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccsync.claude import facts, memory_index
from ccsync.claude.memory_index import Away, IndexLine, Layout
from ccsync.rules import lines

READABLE = {
    "scope: laptop": ["laptop"],
    "Scope : LAPTOP  # only there": ["laptop"],
    "scope: !laptop": ["!laptop"],
    "scope: '!laptop'": ["!laptop"],
    'scope: [laptop, "os:macOS"]': ["laptop", "os:darwin"],
    "scope: laptop, os:Windows": ["laptop", "os:win32"],
    "scope:\n- laptop # one\n\n- !desk": ["laptop", "!desk"],
    "metadata:\n  type: user\n  scope:\n    - laptop\n    - os:linux\n  modified: 2026": ["laptop", "os:linux"],
    "metadata:\n\tscope: [\n\t\tlaptop,\n\t]": ["laptop"],
    "metadata: {type: user, scope: [a, b]}": ["a", "b"],
    "scope: a\nmetadata:\n  scope: [A]": ["a"],
    "description: |\n  scope: laptop": ["global"],
    "name: x": ["global"],
}
UNREADABLE = [
    "scope:", 'scope: ""', "scope: []", "scope: [a", "scope: os:beos", "scope: {a: b}", "scope = a", " scope: a",
    "scope: a\nmetadata:\n  scope: b", "metadata:\n  other:\n    scope: a", "scope: !",
    'description: "x"\n  scope: a',
]  # fmt: skip
SAVED = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank lines": lambda text: "\n\n" + text.replace("---\n", "--- \n\n"),
}


def fact(front, saved):
    return SAVED[saved](f"---\n{front}\n---\nscope: in the body\n")


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("front", READABLE)
def test_a_scope_is_read_as_people_write_it_and_can_be_changed(front, saved):
    assert facts.scope(fact(front, saved)) == READABLE[front]
    changed = facts.with_scope(fact(front, saved), ["!x", "os:linux"])
    assert facts.scope(changed) == ["!x", "os:linux"]
    assert changed.rstrip().endswith("scope: in the body")


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("front", UNREADABLE)
def test_an_unreadable_scope_is_never_global(front, saved):
    with pytest.raises(ValueError):
        facts.scope(fact(front, saved))


def test_old_mac_line_ends_do_not_hide_a_scope():
    assert facts.scope("---\rscope: a\r---\r") == ["a"]


def test_a_fact_without_frontmatter_is_global_until_it_is_given_a_scope():
    assert facts.scope("scope: a\n") == ["global"]
    assert facts.scope(facts.with_scope("\ufeffPlain.\n", ["a"])) == ["a"]


def test_only_the_clients_stamps_are_overlooked():
    stamped = b"---\nmetadata:\n  type: user\n  modified: 2026\n---\nmodified: by hand\n"
    assert facts.without_stamps(stamped) == b"---\nmetadata:\n  type: user\n---\nmodified: by hand\n"


NOTES = st.lists(st.sampled_from(["# Title", "A note.", "- a bullet", "- [site](https://x.example/a.md)"]), max_size=6)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(NOTES, *[st.integers(0, 300)] * 3, st.integers(1, 400), st.sampled_from(["", "## Build"]))
def test_the_index_fits_and_reads_back_as_it_was_laid_out(notes, own, shared, away, width, section):
    entries = [IndexLine(f"- [T](f{n}.md) — {'😀' * width}", section if n % 2 else "") for n in range(own + shared)]
    others = [Away("T", "desk", f"/away/{n}.md") for n in range(away)]
    layout = Layout("laptop", notes, entries[:own], entries[own:], others, "/away/MEMORY.md")
    text = layout.loaded()
    assert text.count("\n") <= 200 and len(text.encode("utf-16-le")) <= 50_000
    parsed = memory_index.parse(text, lambda name: name.startswith("f"))
    assert parsed.notes == notes
    assert set(parsed.entries.values()) <= set(entries)
    assert len(parsed.entries) == len(entries) or "/away/MEMORY.md" in text
    assert set(entries[:own]) <= set(parsed.entries.values()) or not set(entries[own:]) & set(parsed.entries.values())
    assert len(memory_index.parse(layout.full(), lambda name: True).entries) == len(entries)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(*[st.lists(st.sampled_from("abcdefg"), unique=True)] * 3)
def test_merged_notes_keep_every_addition_and_every_deletion(base, mine, theirs):
    kept = set(mine) & set(theirs) | (set(mine) | set(theirs)) - set(base)
    assert sorted(lines.merge(base, mine, theirs)) == sorted(kept)


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(
    ("front", "local"),
    [
        ("scope: local", True),
        ("metadata:\n  scope:\n    - LOCAL", True),
        ("scope: [local", True),
        ("scope: local\nmetadata:\n  scope: a", True),
        ("scope: [local-box", False),
        ("description: local\nscope: a", False),
    ],
)
def test_a_fact_is_local_also_when_its_scope_can_only_be_guessed(front, local, saved):
    assert facts.is_local(fact(front, saved)) == local


def test_a_blank_line_that_only_one_side_removed_stays_removed():
    assert lines.merge(["a", "", "b"], ["a", "b"], ["a", "", "b"]) == ["a", "b"]


def test_a_blank_line_between_their_new_lines_arrives():
    assert lines.merge(["a", "", "b"], ["a", "b", "c"], ["a", "b", "x", "", "y"]) == ["a", "b", "x", "", "y", "c"]
