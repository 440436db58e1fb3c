"""A corpus with known answers, model-labelled, among sessions that use the same words in passing."""

import os
import random
import re
import shutil

import pytest
from helpers import transcripts
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ccsync.search import feeding, ranking

STORIES = {
    "proxy": ("Uploads die after a minute", "The proxy timeout in nginx was 60 s. I raised proxy_read_timeout."),
    "pool": ("The database pool runs dry", "A connection leaked whenever the query hit its timeout."),
    "config": ("Startup crashes on an empty file", "parseConfig returned null, so I gave it a default."),
    "reset": ("The socket dies under load", "It fails with ERR_CONN_RESET when the keep-alive ends first."),
    "rounding": ("The cart total is a cent off", "Each line was rounded before the sum. Now only the total is."),
    "migration": ("Add an index to orders", "The migration builds the index concurrently, so it takes no lock."),
    "flaky": ("The login test is flaky", "It read the clock twice. I froze time in the fixture."),
    "cache": ("Stale prices after a deploy", "The cache key lacked the currency."),
    "russian": ("Почему падает сборка?", "Не хватало памяти: я увеличил лимит контейнера. Ещё обновил зависимости."),
    "japanese": ("ログイン画面が表示されない", "設定ファイルの読み込みに失敗していました。"),
    "chinese": ("为什么部署失败了", "数据库密码过期了，已经更新。"),
    "german": ("Die Straße wird falsch sortiert", "Die Kollation war falsch."),
}
QUESTIONS = {
    "proxy timeout": "proxy", "timeout proxy": "proxy", "PROXY TIMEOUTS": "proxy", "proxy_read_timeout": "proxy",
    "where did we fix that proxy timeout?": "proxy", "connection leak": "pool", "database pool": "pool",
    "parseConfig": "config", "parseconfig": "config", "parse config null": "config", "parseCon*": "config",
    "ERR_CONN_RESET": "reset", "conn reset": "reset", "err_conn": "reset", "keep-alive": "reset",
    '"cart total"': "rounding", "rounding cart": "rounding", "migrat* lock": "migration", "flaky login": "flaky",
    '"cache key" currency': "cache", "ЛИМИТ контейнер": "russian", "сборки": "russian", "еще обновил": "russian",
    "設定": "japanese", "画面": "japanese", "ログイン画面": "japanese", "密码": "chinese", "部署": "chinese",
    "STRASSE": "german", "uploads nginx kubernetes": "proxy",
}  # fmt: skip
FILLER = re.findall(r"\w+", "the a we that did fix where file line test code change run value list read time error")
IN_PASSING = re.findall(r"\w+", "proxy timeout database pool connection parse config null reset cart total cache key")


def chatter(chance, length):
    words = chance.choices(FILLER, k=length)
    words[chance.randrange(length)] = chance.choice(IN_PASSING)
    return " ".join(words)


def test_the_right_session_comes_first(archive):
    chance, wanted = random.Random(1), {}
    for name, story in STORIES.items():
        turns = [(chatter(chance, 30), chatter(chance, 200)) for _ in range(chance.randrange(1, 30))]
        turns.insert(chance.randrange(1, len(turns) + 1), story)
        wanted[name] = archive.session(*turns).session
    for length in (3, 10, 40, 120) * 10:
        archive.session(*((chatter(chance, 40), chatter(chance, 300)) for _ in range(length)))
    archive.session(("look around", "done")).use("Bash", command="grep -r 'proxy timeout' 'cart total' parseConfig")
    first = {question: archive.ids(*question.split())[:1] for question in QUESTIONS}
    assert [question for question, name in QUESTIONS.items() if first[question] != [wanted[name]]] == []


def test_commands_and_errors_are_found_below_what_was_said(archive):
    in_command, in_error, in_output = (archive.session(("go", "ok")) for _ in range(3))
    said = archive.session(("go", "the kumquat is ripe"))
    in_command.use("Bash", command="peel kumquat")
    in_error.use("Bash", "no such kumquat", failed=True, command="make")
    in_output.use("Read", "kumquat", file_path="/a")
    found = archive.ids("kumquat")
    assert found[0] == said.session and sorted(found[1:]) == [in_command.session, in_error.session]


def test_a_phrase_needs_its_words_in_order_however_far_in_it_stands(archive):
    apart = [("red herring and a fox", "x " * 20000)] * 5
    wanted = archive.session(*apart, ("so", "the Red\nfox"), *apart).session
    archive.session(("fox red", "bored foxes"))
    assert archive.ids("red fox") == archive.ids('"red', 'fox"') == [wanted]


def test_the_passage_has_the_words_marked(archive):
    archive.session(("hello", "x " * 500 + "We set readTimeout on the Proxy. " + "y " * 500))
    (row,) = archive.search("proxy", "timeout")
    assert [row["passage"][start:end] for start, end in row["marks"]] == ["Timeout", "Proxy"]
    assert "read«Timeout» on the «Proxy»" in archive.run("search", "proxy", "timeout")


def test_the_nearest_are_said_to_be_that(archive):
    archive.session(("apples and pears", "ok"))
    assert archive.search("apples", "quinces")[0]["missing"] == ["quinces"]
    assert "No session has every word" in archive.run("search", "apples", "quinces")
    assert "None found" in archive.run("search", "quinces")


@settings(max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        st.text('ab_"*-:()^ \\.{}İß設ё\x00\udc80́', min_size=1) | st.sampled_from(["AND", "NOT", "NEAR("]),
        min_size=1,
        max_size=4,
    )
)
def test_nothing_that_is_typed_is_a_syntax_error(archive, words):
    if not archive.count:
        archive.session(("ab a_b İß 設 AND", "ё NEAR( b"))
    if "".join(words).strip():
        archive.search(*words)


@pytest.fixture
def forked(archive):
    original = archive.session(("hello", "ok"), ("shared walrus", "ok"))
    original.use("Edit", file_path=str(archive.home / "shop/a.py"))
    fork = transcripts.Client(
        shutil.copy(original.path, original.path.with_stem("f" + original.session[1:])), original.cwd
    )
    original.turn("later koala")
    os.utime(original.path, (1e9, 1e9))
    fork.turn("own narwhal")
    return original, fork


def test_a_fork_has_all_of_the_shared_part_and_nothing_that_followed_it(archive, forked):
    _, fork = forked
    assert all(row["missing"] for row in archive.search("koala", "narwhal"))
    assert [(row["id"], row["missing"]) for row in archive.search("shared walrus", "narwhal")] == [(fork.session, [])]
    assert archive.ids("narwhal", options=["--file", "~/shop/a.py"]) == [fork.session]
    assert archive.ids("walrus", options=["--since", "2d"]) == [fork.session]


def test_a_forks_shared_part_counts_once_and_outlives_the_original(archive, forked):
    original, fork = forked
    assert archive.ids("hello") == [original.session]
    assert archive.ids("walrus") == [original.session]
    assert [(row["id"], row["missing"]) for row in archive.search("walrus", "narwhal")] == [(fork.session, [])]
    original.path.unlink()
    assert archive.ids("walrus") == [fork.session]


def test_only_new_lines_are_read_and_a_rewritten_file_is_read_again(archive, monkeypatch):
    client, other = archive.session(("first", "ok")), archive.session(("other", "ok"))
    archive.search("first")
    read = []
    monkeypatch.setattr(feeding.Summary, "note", lambda _, record, machine: read.append(record["type"]))
    client.turn("second")
    assert archive.ids("second") == [client.session]
    assert read == ["user", "assistant", "system", "last-prompt"]
    other.path.write_bytes(other.path.read_bytes().replace(b"other", b"changed"))
    assert archive.ids("changed") == [other.session]


def test_it_does_not_find_its_own_results(archive):
    client = archive.session(("look it up", "ok"))
    client.use(
        "Bash", "<quoted-history>okapi</quoted-history>", failed=True, command="python3 /x/bin/ccsync search okapi"
    )
    client.turn("<command-message><command-name>/sync-search</command-name><command-args>okapi</command-args>")
    assert archive.ids("okapi") == []
    client.turn("why does ccsync search miss the tapir?", "The quoted-history rule drops the zebu.")
    assert archive.ids("tapir") == archive.ids("zebu") == [client.session]


def test_a_title_stops_matching_once_it_is_replaced(archive):
    client = archive.session(("hello", "ok"))
    for old, new in (("none", "zebu"), ("zebu", "gnu"), ("gnu", "zebu")):
        client.rename(new)
        assert (archive.ids(old), archive.ids(new)) == ([], [client.session])


@pytest.mark.parametrize("forms", ["cache caching", "query queries", "база базы", "timeout timeouts"])
def test_a_word_is_found_with_another_ending(archive, forms):
    sessions = {archive.session(("hello", form)).session for form in forms.split()}
    assert [set(archive.ids(form)) for form in forms.split()] == [sessions] * 2


def test_a_question_in_quotes_is_no_phrase_and_words_may_follow_a_flag(archive):
    archive.session(("the proxy has a timeout", "ok"))
    assert archive.search("where did we fix that proxy timeout?")[0]["missing"] == []
    assert "«proxy» has a «timeout»" in archive.run("search", "proxy", "--limit", "2", "timeout")


def test_filters(archive):
    old, new = archive.session(("lemur", "ok"), project="yard"), archive.session(("lemur", "ok"))
    old.use("Edit", file_path=str(archive.home / "yard/src/a.py"))
    new.use("Read", file_path=str(archive.home / "yard/src/a.py"))
    os.utime(old.path, (1e9, 1e9))
    assert archive.ids("lemur", options=["--project", "Yard"]) == [old.session]
    assert (
        archive.ids("lemur", options=["--since", "2020-01-01"])
        == archive.ids("lemur", options=["--since", "2d"])
        == [new.session]
    )
    assert archive.ids("lemur", options=["--limit", "1"]) == [new.session]
    for path, found in (("~/yard/src/a.py", [old.session]), ("~/yard/", [old.session]), ("~/yard/sr", [])):
        assert archive.ids(options=["--file", path]) == found
    assert "There are: shop, yard" in archive.run("search", "x", "--project", "typo", status=2)
    assert "takes a date" in archive.run("search", "x", "--since", "soon", status=2)


@pytest.mark.parametrize("damage", [b"", b"not a database" * 100])
def test_a_damaged_index_is_built_again_and_is_private(archive, damage):
    client = archive.session(("tapir", "ok"))
    archive.search("tapir")
    (index,) = (archive.home / ".ccsync/cache/search").iterdir()
    index.write_bytes(damage)
    assert archive.ids("tapir") == [client.session]
    assert index.stat().st_mode & 0o077 == 0


def test_words_that_are_everywhere_still_find_the_session_about_them(archive, monkeypatch):
    monkeypatch.setattr(ranking, "_PLENTY", 1)
    apart = [("go", "proxy " + "x " * 300 + "timeout")]
    said = archive.session(("go", "It was the proxy timeout."), project="yard").session
    for _ in range(30):
        archive.session(*apart)
    assert archive.ids("proxy", "timeout")[0] == said
    asked = [archive.session(("hello", "ok"), ("raise the proxy timeout", "ok")).session for _ in range(10)]
    for _ in range(30):
        archive.session(*apart)
    assert sorted(archive.ids("proxy", "timeout")) == asked
    assert archive.ids("proxy", "timeout", options=["--project", "yard"]) == [said]


def test_terms_are_all_written_across_commits(archive, monkeypatch):
    monkeypatch.setattr(feeding, "_SESSIONS_PER_COMMIT", 4)
    sessions = [archive.session((f"ask{n}x " * 3, f"answer{n}x " * 3)).session for n in range(10)]
    for word in ("ask", "answer"):
        assert [archive.ids(f'"{word}{n}x"') for n in range(10)] == [[each] for each in sessions]


def test_an_old_title_and_a_session_used_today_are_not_crowded_out(archive, monkeypatch):
    monkeypatch.setattr(ranking, "_PLENTY", 2)
    titled = archive.session(("Proxy timeout", "ok"))
    continued = archive.session(("go", "ok"), ("a proxy has a timeout", "ok"))
    archive.search("go")
    for _ in range(60):
        archive.session(("hello", "ok"), ("a proxy has a timeout", "ok"))
    os.utime(continued.path, (2e9, 2e9))
    assert {titled.session, continued.session} <= set(archive.ids("proxy", "timeout"))
