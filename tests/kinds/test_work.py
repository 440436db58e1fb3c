import subprocess

import pytest

from ccsync.kinds.work import checkout_state, manifest
from ccsync.kinds.work.checkout_state import Change, digest_of


@pytest.mark.parametrize(
    "name",
    [
        "",
        "../x",
        "/x",
        "a//b",
        ".git/config",
        "a/.Git/x",
        ".git. /x",
        "GIT~1/x",
        ".g\u200cit/x",
        "a\\.git\\x",
        ".git::$I/x",
    ],
)
def test_no_name_leads_out_of_a_checkouts_files(name):
    assert not checkout_state.is_safe(name)


@pytest.mark.parametrize("name", [".gitignore", ".github/x", "a.git/x", "-rf", "naïve *.md", "a\nb"])
def test_odd_names_are_files_like_any(name):
    assert checkout_state.is_safe(name)


@pytest.mark.parametrize(
    "name", ["main", "fix/ü", "a.b", "a..b", "a b", "a/", "a.lock", "a/.b", "a@{1}", "a~1", "x:y", "a\\b", "HEAD", "-f"]
)
def test_a_branch_is_what_git_takes_for_one(name, tmp_path):
    taken = subprocess.run(["git", "check-ref-format", "--branch", name], cwd=tmp_path, capture_output=True)
    assert bool(manifest._BRANCH.fullmatch(name)) == (taken.returncode == 0)


def test_only_content_that_could_be_lost_makes_another_state():
    unstaged, staged, both = (digest_of("h", {"f": Change("old", index, "new")}) for index in ("old", "new", "other"))
    assert unstaged == staged != both
