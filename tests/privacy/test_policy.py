"""What may leave a machine, judged on throwaway homes."""

import codecs
import json
import os
import shutil
from pathlib import Path

import pytest
from helpers.memory_store import MemoryRemote, MemoryStore

from ccsync.local.config import Config
from ccsync.local.machine import Machine
from ccsync.privacy import known_secrets, renames
from ccsync.privacy.policy import Outbox, Policy
from ccsync.privacy.private_list import PrivateList
from ccsync.support import system
from ccsync.support.errors import ItemFailure
from ccsync.vault.store import FILE

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3
MASKED = "{{SECRET:github-token}}"
LIST, SETTINGS, STATE, GIVEN = ".claude/ccsync-private.json", ".claude/settings.json", ".claude.json", "own/secrets.env"


@pytest.fixture
def machine(tmp_path):
    config = Config(str(tmp_path / "own"), {"machine": "desk", "claude-dir": str(tmp_path / ".claude")})
    return Machine(config, home=str(tmp_path))


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return path

    return write


@pytest.fixture
def policy(machine, write):
    def with_list(**tables):
        write(LIST, {"format": 1, **tables})
        return Policy(machine)

    return with_list


def known(machine):
    failures = []
    return known_secrets.known(machine, failures.append), failures


def server(secret):
    return {"mcpServers": {"db": {"command": "db", "env": {"DB_PASSWORD": secret}}}}


def test_secrets_are_known_from_settings_servers_and_the_users_file(machine, write):
    assert known(machine) == ([], [])
    write(SETTINGS, {"env": {"API_KEY": "d-setting", "EDITOR": "vim"}, "permissions": {"allow": ["x --token rule-1"]}})
    write(STATE, {**server("c-user"), "projects": {"/a": server("b-project"), "/b": None}, "token": "not-a-server"})
    write(GIVEN, b"ANY=a-given\nAGAIN=c-user\n")
    assert known(machine) == (["a-given", "b-project", "c-user", "d-setting"], [])


@pytest.mark.parametrize(
    "word", ["postgres", "password", "changeme", "rabbitmq", "minioadmin", "keycloak", "localhost", "development"]
)
def test_a_stock_password_is_no_known_secret(machine, write, word):
    write(STATE, server(word))
    assert known(machine) == ([], [])


def test_a_password_that_also_stands_in_clear_is_no_known_secret(machine, write):
    write(SETTINGS, {"env": {"DB_USER": "warehouse", "DB_PASSWORD": "warehouse", "API_KEY": "swordfish"}})
    assert known(machine) == (["swordfish"], [])


def test_the_users_file_is_read_as_a_shell_would(machine, write):
    lines = ["\ufeffa=1", "  # note", " ", "export B = 'x # y' # note", 'C="q"\r', "D=p#q # note", "EMPTY=", "E=a=b"]
    write(GIVEN, "\n".join(lines).encode() + b"\nF=\xff")
    assert known_secrets.given(machine) == {"A": "1", "B": "x # y", "C": "q", "D": "p#q", "E": "a=b", "F": "\ufffd"}


def test_a_line_that_is_no_assignment_is_named_and_not_quoted(machine, write):
    path = write(GIVEN, b"A=1\nswordfish\n")
    with pytest.raises(ItemFailure) as raised:
        known_secrets.given(machine)
    assert raised.value.text == f"Line 2 of {path} is not NAME=value. Correct it."


@pytest.mark.parametrize("broken", [SETTINGS, STATE, GIVEN])
@pytest.mark.parametrize("as_folder", [False, True])
def test_an_unreadable_source_stops_text_and_the_others_still_mask(machine, write, broken, as_folder):
    sources = {SETTINGS: {"env": {"API_KEY": "first-one"}}, STATE: server("second-one"), GIVEN: b"A=third-one"}
    for name, content in sources.items():
        write(name + "/x" * (as_folder and name == broken), b"{" if name == broken else content)
    policy = Policy(machine)
    (fault,) = policy.faults
    assert fault.startswith("No text is sent until its secrets are known")
    assert os.path.basename(broken) in fault
    left = [word for word in ("first-one", "second-one", "third-one") if not policy.holds_secret(word.encode())]
    assert left == [{SETTINGS: "first-one", STATE: "second-one", GIVEN: "third-one"}[broken]]


def test_known_values_and_the_users_patterns_are_masked(policy, write):
    write(GIVEN, b"A=swordfish")
    masked = policy(patterns=[r"ACME-\d+"]).masked_file("a.md", f"swordfish ACME-12 {TOKEN}".encode())
    assert masked.decode() == "{{SECRET:known}} {{SECRET:custom}} " + MASKED


def test_a_faulty_pattern_is_a_fault_and_known_values_still_mask(policy, write):
    write(GIVEN, b"A=swordfish")
    judge = policy(patterns=["("])
    (fault,) = judge.faults
    assert f"A pattern in {judge.private.path} is faulty" in fault
    assert judge.holds_secret(b"swordfish")


def test_with_masking_off_only_a_damaged_list_is_a_fault(machine, policy, write):
    machine.config.set("masking", "off")
    write(SETTINGS, b"{")
    judge = policy(patterns=["("])
    assert (judge.faults, judge.masked_file("a", TOKEN.encode())) == ([], TOKEN.encode())
    assert not judge.holds_secret(TOKEN.encode())
    assert len(policy(patterns=3).faults) == 1


@pytest.mark.parametrize(
    "data",
    [
        b"\0 " + TOKEN.encode(),
        b"x\0" + TOKEN.encode(),
        codecs.BOM_UTF16_LE + TOKEN.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + TOKEN.encode("utf-16-be"),
    ],
    ids=["spaced", "joined", "UTF-16", "big-endian"],
)
def test_a_binary_file_with_a_secret_stays(policy, data):
    with pytest.raises(ItemFailure, match="is no text"):
        policy().masked_file("a.bin", data)


def test_a_binary_file_without_a_secret_is_unchanged(policy):
    assert policy().masked_file("a.bin", b"\x89PNG\0\xff") == b"\x89PNG\0\xff"


def test_json_keeps_its_keys_and_other_text_does_not(policy):
    judge, data = policy(patterns=["ACME"]), b'{"ACME": "ACME"}'
    assert judge.masked_file("a.json", data) == b'{"ACME": "{{SECRET:custom}}"}'
    assert judge.masked_file("a.md", data) == b'{"{{SECRET:custom}}": "{{SECRET:custom}}"}'
    assert judge.masked_json({"ACME": ["ACME", 1]}) == {"ACME": ["{{SECRET:custom}}", 1]}
    assert judge.holds_secret(b'{"ACME": 1}')
    assert judge.masked_json({"a": (1,)}) == {"a": (1,)}


@pytest.mark.parametrize("name", [f"{TOKEN}.md", "12345678"])
def test_a_name_with_a_secret_is_refused(policy, name):
    judge = policy(patterns=[r"\d{8}"])
    judge.check_name("notes-\udcff.md")
    with pytest.raises(ItemFailure, match="Its name holds a secret"):
        judge.check_name(name)


def test_the_outbox_masks_what_it_is_given(policy):
    store = MemoryStore(MemoryRemote())
    outbox = Outbox(store, policy())
    outbox.put("run", TOKEN.encode(), "100755")
    outbox.put_json("a.json", [TOKEN])
    assert {path: (entry.mode, store.blob(entry.oid, 99).decode()) for path, entry in outbox.changes.items()} == {
        "run": ("100755", MASKED),
        "a.json": (FILE, f'[\n  "{MASKED}"\n]\n'),
    }


@pytest.mark.parametrize("broken", [LIST, SETTINGS])
@pytest.mark.parametrize(("method", "content"), [("put", b"a"), ("put_json", "a"), ("put_masked", b"a")])
def test_the_outbox_takes_no_text_while_there_is_a_fault(machine, write, broken, method, content):
    write(broken, b"{")
    outbox = Outbox(MemoryStore(MemoryRemote()), Policy(machine))
    with pytest.raises(ItemFailure, match=os.path.basename(broken)):
        getattr(outbox, method)("text", content)
    outbox.put_verbatim("counts", b"1")
    assert list(outbox.changes) == ["counts"]


TABLES = {
    "sessions": {"s": {"reason": "mine"}},
    "projects": {"app": {"paths": ["/w/app"], "remotes": ["host/me/app"]}},
    "only": {"work": {"paths": ["/w"]}},
    "forgotten": {"f": {}},
    "patterns": ["ACME"],
    "scopes": {"mcp": {"db": {"local": True, "since": "abc"}}},
}


def tables_of(private):
    return {name: getattr(private, name) for name in TABLES}


def test_an_edit_keeps_what_another_process_and_a_newer_version_wrote(machine, write):
    private = PrivateList(machine)
    assert tables_of(private) == {**{name: {} for name in TABLES}, "only": None, "patterns": []}
    path = write(LIST, {"format": 1, "newer": 1, **TABLES})
    with private.editing():
        assert tables_of(private) == TABLES
        private.patterns = ["other"]
    assert json.loads(path.read_bytes()) == {
        "format": 1,
        "newer": 1,
        **TABLES,
        "patterns": ["other"],
        "harmless": [],
        "redacted": {},
    }


@pytest.mark.parametrize(
    "tables",
    [
        {"format": 2},
        *({name: "text"} for name in TABLES),
        *({"projects": {"app": {field: "text"}}} for field in ("paths", "remotes", "folders")),
        *({"projects": {"app": {"folders": {"id": {field: 1}}}}} for field in ("path", "files")),
        *({"scopes": {"mcp": {"db": {field: 1.5}}}} for field in ("local", "since")),
    ],
    ids=str,
)
def test_a_damaged_list_is_a_fault_and_is_never_overwritten(policy, tables):
    judge = policy(**tables)
    path = Path(judge.private.path)
    before = path.read_bytes()
    assert judge.faults == [judge.private.fault]
    assert judge.private.sessions == {}
    with pytest.raises(ItemFailure, match="is damaged"), judge.private.editing():
        pass
    assert path.read_bytes() == before


def test_an_empty_object_is_no_list(machine, write):
    write(LIST, {})
    assert "it lacks format" in PrivateList(machine).fault


def test_the_rules_change_with_whatever_decides_what_leaves(policy):
    entries = [{}, {"paths": ["/a"]}, {"remotes": ["host/a"]}]
    lists = [{}, {"sessions": {"s": {}}}, {"forgotten": {"s": {}}}, {"only": {}}, {"format": 2}]
    lists += [{table: {"app": entry}} for table in ("projects", "only") for entry in entries]
    assert len({json.dumps(policy(**tables).private.rules()) for tables in lists}) == len(lists)


def test_the_rules_do_not_change_with_order_or_reasons(policy):
    def rules(names, reason):
        table = {name: {"reason": reason} for name in names}
        return policy(sessions=table, forgotten=table, projects=table).private.rules()

    assert rules("ab", "one") == rules("ba", "other")


@pytest.mark.parametrize(
    ("keys", "folders", "ignoring", "only"),
    [
        (["other", "app"], [], False, True),
        (["bare"], [], False, True),
        ([], ["/w/app"], False, True),
        (["other"], ["/else", "/w/app/sub"], False, True),
        (["other"], ["/w/application", "/w"], True, False),
        ([], [], True, False),
    ],
)
def test_a_project_is_listed_by_any_key_or_folder(policy, keys, folders, ignoring, only):
    table = {"app": {"paths": ["/old", "/w/app"]}, "bare": {}}
    lists = [{"projects": table}, {"only": table}, {"projects": table, "only": table}, {"only": {}}, {}]
    allowed = [policy(**tables).private.allows("linux", keys, folders) for tables in lists]
    assert allowed == [ignoring, only, False, False, True]


def test_with_nothing_ignored_every_project_syncs(policy, tmp_path):
    assert policy().allows(["app"], [str(tmp_path)]) is True


def test_a_clone_of_an_ignored_project_is_ignored(policy):
    private = policy(projects={"bare": {}, **TABLES["projects"]}).private
    assert private.ignores_clone(["host/fork/app", "host/me/app"])
    assert not private.ignores_clone(["host/me/other"])


@pytest.fixture
def app(write, tmp_path):
    """Four files, the oldest first."""
    for age, name in enumerate(["z", ".git/HEAD", "b", "a"], 1):
        os.utime(write(f"app/{name}", b"x" * age), (1e9 + age, 1e9 + age))
    return tmp_path / "app"


def ignoring(policy, app):
    return policy(projects={"bare": {}, "app": {"paths": [str(app)], "folders": renames.describe(str(app))}})


def test_a_folder_is_described_by_its_six_oldest_files(app, write):
    for name in ("e", "d", "c"):
        os.utime(write(f"app/{name}", b""), (2e9, 2e9))
    os.utime(app / ".git", (1, 1))
    ((identity, about),) = renames.describe(str(app)).items()
    assert (identity, about["path"]) == (system.folder_identity(str(app)), str(app))
    assert list(about["files"]) == ["z", ".git/HEAD", "b", "a", "c", "d"]
    assert about["files"]["b"] == [3, 1_000_000_003_000_000]
    assert renames.describe(str(app / "gone")) == {}


def test_a_disk_that_numbers_no_folders_has_the_path_for_an_identity(app, monkeypatch):
    monkeypatch.setattr(system, "folder_identity", lambda _: "")
    assert list(renames.describe(str(app))) == [str(app)]


@pytest.mark.parametrize(("changed", "recognised"), [("", True), ("ab", True), ("abz", False)])
def test_a_folder_on_another_disk_is_recognised_by_half_of_its_files(app, tmp_path, changed, recognised):
    described = renames.describe(str(app))
    copy = shutil.copytree(app, tmp_path / "copy")
    assert renames.recognise(str(copy), described) is None
    app.rename(tmp_path / "gone")
    for name in changed:
        (copy / name).write_bytes(b"changed")
    assert renames.recognise(str(copy), described) == (next(iter(described)) if recognised else None)


def test_one_file_of_three_is_not_enough(app):
    files = renames.describe(str(app)).popitem()[1]["files"]
    assert renames.recognise(str(app), {"gone": {"files": {"a": files["a"], "x": [1, 1], "y": [1, 1]}}}) is None


def test_a_folder_without_files_is_recognised_by_its_identity_alone(tmp_path):
    for name in ("empty", "other"):
        (tmp_path / name).mkdir()
    described = renames.describe(str(tmp_path / "empty"))
    moved = (tmp_path / "empty").rename(tmp_path / "moved")
    assert renames.recognise(str(moved), described) == next(iter(described))
    assert renames.recognise(str(tmp_path / "other"), described) is None


def test_an_ignored_project_stays_ignored_at_its_new_place(machine, policy, app, tmp_path):
    judge, moved, other = ignoring(policy, app), tmp_path / "moved", str(tmp_path / "other")
    app.rename(moved)
    assert not judge.allows(["app"], [])
    assert judge.allows(["other"], [other])
    assert not judge.allows(["moved"], [other, str(moved / "sub")])
    assert judge.follow_folders({}) == [("app", str(moved))]
    assert Policy(machine).private.projects == {
        "bare": {},
        "app": {"paths": [str(app), str(moved)], "folders": renames.describe(str(moved))},
    }


def test_a_move_to_another_disk_replaces_the_old_identity(machine, policy, app, tmp_path):
    judge, copy = ignoring(policy, app), str(shutil.copytree(app, tmp_path / "copy"))
    app.rename(tmp_path / "gone")
    assert not judge.allows([], [copy])
    judge.follow_folders({})
    assert Policy(machine).private.projects["app"]["folders"] == renames.describe(copy)


def test_a_new_checkout_is_added_and_an_absent_folder_is_kept(machine, policy, app, tmp_path):
    judge, described, second = ignoring(policy, app), renames.describe(str(app)), tmp_path / "second"
    second.mkdir()
    app.rename(tmp_path / "unseen")
    assert judge.follow_folders({"app": [str(second), str(app)], "other": [str(tmp_path)]}) == []
    assert Policy(machine).private.projects["app"] == {
        "paths": [str(app), str(second)],
        "folders": {**described, **renames.describe(str(second))},
    }


def test_following_does_not_ignore_again_what_was_taken_off_the_list_meanwhile(machine, policy, app):
    judge = policy(projects={"app": {"paths": [str(app)]}})
    policy(projects={"other": {}})
    judge.follow_folders({})
    assert Policy(machine).private.projects == {"other": {}}


def test_following_writes_nothing_if_nothing_moved(policy, app):
    judge = ignoring(policy, app)
    before = Path(judge.private.path).read_bytes()
    assert judge.follow_folders({}) == []
    assert Path(judge.private.path).read_bytes() == before


@pytest.mark.parametrize("before", ["", 'say "it"\n', "'", "(", "--name=", "https://me:"])
def test_a_prompt_that_the_client_cut_inside_a_secret_is_masked(policy, before):
    def sent(ending):
        line = json.dumps({"type": "last-prompt", "lastPrompt": f"{before}{ending}…"}, ensure_ascii=False).encode()
        return json.loads(policy().masker.mask(line, in_json=True)[0])["lastPrompt"].removeprefix(before)

    assert list(map(sent, (TOKEN[:30], "understand", "/srv/app2/src"))) == [
        "{{SECRET:cut}}…", "understand…", "/srv/app2/src…"
    ]  # fmt: skip
