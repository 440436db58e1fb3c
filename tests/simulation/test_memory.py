"""Memory in projects that are joined later."""

from pathlib import Path

from helpers import transcripts


def test_a_note_that_two_joined_projects_both_had_stands_once(world):
    a, b = world.add("a"), world.add("b")
    indexes = [
        Path(each.claude.projects, transcripts.slug(each.project("notes")), "memory/MEMORY.md") for each in (a, b)
    ]
    for computer, index in zip((a, b), indexes):
        computer.start("notes").turn("first")
        index.parent.mkdir()
        index.write_text(f"Copied by hand.\nOnly on {computer.id}.\n")
    world.settle()
    b.bind("notes", "notes")
    world.settle()
    for index in indexes:
        assert sorted(index.read_text().splitlines()) == ["Copied by hand.", "Only on a.", "Only on b."]
