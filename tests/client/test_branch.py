"""`Branch` against the real client: which turns a resume shows."""

import re

import pytest
from helpers import transcripts

from ccsync.claude.branch import Branch

pytestmark = pytest.mark.slow
SESSION = "11111111-1111-4111-8111-111111111111"


def branches_that_take_turns(client):
    """The last child of the pointer's record is not the one that leads to the newest turn."""
    start = list(client.chain)
    client.turn("WORD1", pointer=False)
    first, client.chain = client.chain, start
    client.turn("WORD2", pointer=False)
    client.chain = first
    client.turn("WORD3", pointer=False)


def a_later_branch_with_an_earlier_time(client):
    start = list(client.chain)
    client.turn("WORD1", pointer=False)
    client.chain, client.extra = start, {"timestamp": "2026-11-01T10:00:00.000Z"}
    client.turn("WORD2", pointer=False)


def a_rewind_with_no_pointer_yet(client):
    client.turn("WORD1")
    client.rewind()
    client.turn("WORD2", pointer=False)


def a_pointer_to_a_record_that_is_gone(client):
    a_rewind_with_no_pointer_yet(client)
    client.note("last-prompt", leafUuid=SESSION)


def calls_in_parallel(client):
    client.link("user", message={"role": "user", "content": "WORD1"})
    client.use_together("WORD2", "WORD3")
    client.link("assistant", message={"role": "assistant", "content": [{"type": "text", "text": "WORD4"}]})


def a_pointer_to_the_first_of_two_results(client):
    """Another machine opened the session while the second call was still running."""
    client.link("user", message={"role": "user", "content": "WORD1"})
    client.use_together("one", "two")
    first_result = transcripts.load(client.path)[-2]["uuid"]
    client.link("assistant", message={"role": "assistant", "content": [{"type": "text", "text": "WORD2"}]})
    client.note("last-prompt", leafUuid=first_result)


def lines_of_ccsync(client):
    client.note("ccsync-fence", turn=SESSION)
    client.turn("WORD1")
    client.note("ccsync-loaded", turn=SESSION)


@pytest.mark.parametrize(
    "story",
    [
        branches_that_take_turns,
        a_later_branch_with_an_earlier_time,
        a_rewind_with_no_pointer_yet,
        a_pointer_to_a_record_that_is_gone,
        calls_in_parallel,
        a_pointer_to_the_first_of_two_results,
        lines_of_ccsync,
    ],
)
def test_the_client_shows_what_branch_says(model, new_home, story):
    home = new_home("home")
    app = home.project(home.path / "app")
    client = transcripts.Client(home.claude_dir / "projects" / transcripts.slug(app) / f"{SESSION}.jsonl", app)
    client.turn("WORD0")
    story(client)
    branch, written = Branch(), transcripts.load(client.path)
    for record in written:
        branch.see(record)
    home.ask(app, "go on", "--resume", SESSION, "--no-session-persistence")
    shown = set(re.findall(r"WORD\d", model.shown()))
    assert shown == set(re.findall(r"WORD\d", str([each for each in written if each.get("uuid") in {*branch.uuids()}])))
    assert shown == set(re.findall(r"WORD\d", str(transcripts.resumed(written))))
