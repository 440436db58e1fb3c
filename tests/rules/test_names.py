import json
from pathlib import Path

import pytest
from helpers.strategies import quick
from hypothesis import given
from hypothesis import strategies as st

from ccsync.claude import slugs
from ccsync.rules import names, paths, remotes, spellings

VECTORS = json.loads(Path(__file__).with_name("slug-vectors.json").read_bytes())["vectors"]


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["note"])
def test_slug_is_the_clients(vector):
    assert slugs.of(vector["cwd"]) == vector["folder"]


@pytest.mark.parametrize(
    ("os", "holder", "path", "named"),
    [
        ("win32", "c--Users-x", r"C:\Users\x", True),
        ("win32", "--nas-share-", "\\\\nas\\share\\", True),
        ("darwin", "-caf-", "/cafe\u0301", True),
        ("linux", "-caf-", "/cafe\u0301", False),
        ("linux", "-app", "/App", False),
        ("linux", "-" + "a" * 199 + "-oldhash", "/" + "a" * 300, True),
        ("linux", "-" + "a" * 199, "/" + "a" * 300, False),
    ],
)
def test_which_folder_a_slug_names(os, holder, path, named):
    assert slugs.names(os, holder, path) == named


@pytest.mark.parametrize(
    ("folder", "key"),
    [("My App (v2)", "my-app-v2"), ("Книга", "книга"), ("हिन्दी", "हिन्दी"), ("cafe\u0301", "café"), ("😀", "root")],
)
def test_keys_are_meaningful(folder, key):
    assert names.key_from(folder) == key


def test_a_key_is_never_taken_or_reserved():
    assert [names.unique_key(key, {"a", "a-2"}) for key in ("a", "home", "con")] == ["a-3", "home-2", "con-2"]


@quick
@given(st.text(max_size=80) | st.text("İΣßǅ\u0301\u0307 -.𐐀", max_size=80))
def test_any_name_gives_a_key_and_a_machine_id(name):
    assert names.is_key(names.key_from(name) + "-2")
    assert names.is_machine_id(names.default_machine_id(name, "linux"))


@pytest.mark.parametrize("name", ["", ".", "..", "a/b", "a\\b", "-rf", "a\n", "a b", "a\0", "nul", "a" * 200, "a}}"])
def test_names_that_cannot_be_paths_or_arguments(name):
    assert not (names.is_key(name) or names.is_machine_id(name) or names.is_session_id(name))


def test_versions_sort_by_number():
    assert sorted(["2.1.358", "2.1.40", "10.0"], key=names.version_order) == ["2.1.40", "2.1.358", "10.0"]


@pytest.mark.parametrize(
    ("os", "root", "path", "below"),
    [
        ("linux", "/home/al", "/home/al/", ""),
        ("linux", "/home/al", "/home/alice", None),
        ("linux", "/home/al", "/home/Al/x", None),
        ("linux", "/", "/a\\b/c", "a\\b/c"),
        ("darwin", "/Users/café", "/users/cafe\u0301/X", "X"),
        ("win32", r"C:\Users\x", "c:/users/X/A/b", "A/b"),
        ("win32", r"C:\Users", r"D:\Users", None),
    ],
)
def test_relative(os, root, path, below):
    assert paths.relative(os, root, path) == below


def test_ancestors_end_at_the_top():
    assert paths.ancestors("linux", "/a/b/") == ["/a/b", "/a", "/"]
    assert paths.ancestors("win32", "c:/a") == ["C:\\a", "C:\\"]
    assert paths.ancestors("win32", r"\\nas\share\a") == [r"\\nas\share\a", r"\\nas\share"]


@pytest.mark.parametrize("path", ["a:b", "a\\..\\b", "x/NUL.txt", "a.", "a ", "a?"])
def test_names_that_only_windows_refuses(path):
    assert paths.is_safe("linux", path)
    assert not paths.is_safe("win32", path)


@pytest.mark.parametrize("path", ["", "/a", "a/../b", "a//b", "a\0", "\ud83d", "é" * 128])
def test_names_that_no_system_takes(path):
    assert not paths.is_safe("linux", path)


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/Ann/Shop",
        "https://github.com/ann/shop.git/",
        "git@github.com:ann/shop.git",
        "ssh://git@github.com:22/ann/shop.git",
        "ssh://git@ssh.github.com:443/ann/shop.git",
        "https://SECRET@github.com/ann/shop",
        "https://ann:SE@CRET@github.com/ann/shop",
        "https://ann:SE/CRET@github.com/ann/shop",
        "https://ann:12/CRET@github.com/ann/shop",
        "hg::https://ann:SECRET@github.com/ann/shop",
    ],
)
def test_one_repository_has_one_name_and_no_password(url):
    assert remotes.normalise(url) == "github.com/ann/shop"
    assert "CRET" not in remotes.without_password(f"cannot reach '{url}'")


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("git@ssh.dev.azure.com:v3/org/team/shop", "dev.azure.com/org/team/_git/shop"),
        ("https://org@dev.azure.com/org/team/_git/shop", "dev.azure.com/org/team/_git/shop"),
        ("https://host/a?token=SECRET", "host/a"),
        ("file:///srv/shop.git", "/srv/shop"),
        ("/srv/shop.git", "/srv/shop"),
        (r"C:\git\shop.git", "c:/git/shop"),
        (r"\\nas\git\shop", "//nas/git/shop"),
        ("../shop", None),
        ("/", None),
        ("", None),
    ],
)
def test_other_remotes(url, name):
    assert remotes.normalise(url) == name


def test_forks_match_only_through_a_main_remote():
    assert remotes.match(["ann", "upstream"], ["upstream"])
    assert remotes.match(["upstream"], ["ann", "upstream"])
    assert not remotes.match(["ann", "upstream"], ["bo", "upstream"])
    assert not remotes.match([], [])


def test_a_long_name_is_cut_and_leaves_room_for_a_number():
    assert names.key_from("a" * 60) == "a" * 48
    assert names.unique_key("a" * 48, {"a" * 48}) == "a" * 48 + "-2"
    assert [names.is_key("a" * length) for length in (56, 57)] == [True, False]
    assert names.default_machine_id("A" * 60 + ".local", "linux") == "a" * 48 + "-linux"


def test_a_version_has_up_to_four_numbers():
    assert names.version_order("1.2.3.4.5") == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("os", "one", "other", "same"),
    [
        ("linux", "/a/", "/a", True),
        ("linux", "/a", "/A", False),
        ("linux", "/A", "/a", False),
        ("darwin", "/Café", "/cafe\u0301", True),
        ("win32", "c:/A", "C:\\a\\", True),
    ],
)
def test_same(os, one, other, same):
    assert paths.same(os.encode().decode(), one, other) is same


def test_join():
    assert [paths.join("linux", "/", "a/b"), paths.join("win32", "C:\\", "a/b")] == ["/a/b", "C:\\a\\b"]


def test_a_name_may_take_255_bytes():
    assert paths.is_safe("linux", "a" * 255)


def test_a_checkout_with_no_remote_matches_nothing():
    assert not remotes.match(["ann"], []) and not remotes.match([], ["ann"])


def test_only_the_password_is_taken_from_an_address():
    assert remotes.without_password("https://ann:p/w@host/a") == "https://host/a"
    assert remotes.without_password("https://ann:pw@host/a ssh://git:pw@host/a") == "https://host/a ssh://git@host/a"


def test_only_a_folder_below_home_has_a_tilde():
    assert [spellings.with_tilde("linux", "/h", path) for path in ("/h/a/b", "/h", "/x")] == ["~/a/b", None, None]


def test_a_share_has_no_drive_to_mount():
    assert {spellings.spell("win32", r"\\nas\share", style) for style in ("wsl", "git-bash")} == {"//nas/share"}


@pytest.mark.parametrize(("os", "known"), [("darwin", True), ("linux", False)])
def test_only_macos_spells_a_folder_decomposed(os, known):
    texts = [each.text.decode() for each in spellings.of_folder(os.encode().decode(), "P:a", "/café", False)]
    assert ("/cafe\u0301" in texts) is known


@pytest.mark.parametrize(
    ("path", "on_linux", "on_windows"),
    [
        ("/a", True, False),
        ("C:/a", False, True),
        (r"\\nas\a", False, True),
        ("C:a", False, False),
        ("/\0", False, False),
    ],
)
def test_is_absolute(path, on_linux, on_windows):
    assert (paths.is_absolute("linux", path), paths.is_absolute("win32", path)) == (on_linux, on_windows)


def test_the_shortest_and_longest_names():
    assert names.is_key("a")
    assert [names.is_session_id("A" * length) for length in (1, 100, 101)] == [True, True, False]


def test_a_machine_is_named_without_its_domain():
    assert names.default_machine_id("Ann's Mac.local", "darwin") == "ann-s-mac-darwin"


def test_which_names_are_patterns():
    assert [names.is_pattern(name) for name in ("a*", "a?", "a[bc]", "a[]", "a")] == [True, True, True, False, False]
