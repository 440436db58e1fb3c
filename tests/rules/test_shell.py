import posixpath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccsync.claude import references
from ccsync.rules import shell


@pytest.mark.parametrize(
    ("command", "needed"),
    [
        ("~/bin/notify now", "~/bin/notify"),
        ("/usr/bin/notify now", "/usr/bin/notify"),
        ("/opt/homebrew/bin/node '/my files/a.js'", "/opt/homebrew/bin/node /my files/a.js"),
        ("uv run -q $HOME/a.py /b.py", "uv $HOME/a.py"),
        ("A=1 timeout 5 /usr/bin/env bun x.ts", "bun x.ts"),
        ("jq -r '.a | b' | prettier >>~/out.json 2>&1", "jq prettier"),
        ('cd "$DIR" && npx lint; afplay /s/Glass.aiff &', "npx afplay /s/Glass.aiff"),
        ('in=$(cat); m="$(echo "$in" | yq .m)"; echo $(rg x) y', "yq rg"),
        ("bash -c 'fd x'", "fd"),
        ("tool --config ~/c --output ~/r.json ~/in.yaml ~/state.json", "tool ~/c ~/in.yaml"),
        ("python3 ~/hook || exit 2", "python3 ~/hook"),
        ("cd ~/s && timeout -s KILL 0.5 env -u A python3 a.py", "python3 ~/s/a.py"),
        ("uv --directory ~/m run s.py --append ~/j.md", "uv ~/m ~/m/s.py"),
        ("source ~/.nvm/nvm.sh 2>/dev/null && node ~/cli", "~/.nvm/nvm.sh ~/cli"),
        ("PATH=/opt/bin /opt/node", "/opt/node"),
        ("zsh -euc 'fd x'; mapfile x; cp a.md b.md", "zsh fd"),
        ("cut -d '|' -f 1 # jq", ""),
        ("sh /a.sh || true", ""),
        ("test -f /a.sh && /a.sh", ""),
        ("command -v jq >/dev/null && jq .", ""),
        ("first; if true; then second; fi", "first"),
        ("export PATH=/opt/bin:$PATH; tool", ""),
        ("say() { echo; }; say", ""),
        ("cat <<END\nhello there\nEND", ""),
    ],
)
def test_what_a_command_needs(command, needed):
    programs, files = shell.of_line(command)
    assert " ".join([*programs, *files]) == needed


@pytest.mark.parametrize(
    ("script", "needed"),
    [
        ("#!/usr/bin/env python3\nimport x", "python3"),
        ('#!/bin/sh\n. "$(dirname "$0")/lib/a.sh"\nlog hi', "s/lib/a.sh"),
        ('D=$(cd "$(dirname "$0")" && pwd)\nsource "$D/../a.sh" # shared', "a.sh"),
        ('source "${BASH_SOURCE%/*}/a.sh"', "s/a.sh"),
        ('R="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"\n. "$R/lib/a.sh"', "lib/a.sh"),
        ('D="$(dirname "$0")"\nR="$(dirname "$D")"\nexec python3 "${R}/a.py"', "python3 a.py"),
        ("jq .\nsource ~/.claude/a.sh || true\n  source ~/b.sh\nsource ~/c.sh", "jq ~/c.sh"),
    ],
)
def test_what_a_script_needs(script, needed):
    programs, files = shell.of_script(script)
    files = [posixpath.normpath(each.replace(shell.BESIDE, "s")) for each in files]
    assert " ".join([*programs, *files]) == needed


def test_only_what_is_known_here_is_spelled_out():
    words = ["~/a", "${HOME}/a", "${CLAUDE_CONFIG_DIR:-$HOME/.claude}/a", "/h$/a", "$CLAUDE_PROJECT_DIR/a", "/a/*.sh"]
    assert [shell.spelled_out(word, "/h$", "/c") for word in words] == ["/h$/a", "/h$/a", "/c/a", "/h$/a", None, None]


@pytest.mark.parametrize(
    ("script", "loaded"),
    [
        ('source "$(dirname "$0")/common.sh"', "s/common.sh"),
        ('. "$DIR/../lib/x.sh"', "lib/x.sh"),
        ("source ~/.claude/lib/x.sh", "lib/x.sh"),
        ("from util import log", "s/util/log.py"),
        ("import os, helpers", "s/helpers.py"),
        ("const x = require('./lib/x')", "s/lib/x.js"),
        ('Path.home() / ".claude" / "data" / "x.json"', "data/x.json"),
        ('RULES="$DIR/rules.txt"', "s/rules.txt"),
    ],
)
def test_what_a_script_loads(script, loaded):
    assert loaded in set(references.loaded_by("s/main", script))


@pytest.mark.parametrize(
    "script",
    [
        'echo hi >> "$DIR/x.txt"',
        'F="$DIR/x.txt"\necho >"$F"',
        "# see x.txt",
        'open(D + "/x.txt", "a")',
        'P = D / "x.txt"\nP.read_text()\nP.write_text("")',
        "fs.writeFileSync(path.join(__dirname, 'x.txt'), y)",
    ],
)
def test_what_a_script_writes_or_merely_mentions_is_not_loaded(script):
    assert "s/x.txt" not in set(references.loaded_by("s/main", script))


@pytest.mark.parametrize(
    ("name", "data", "use"),
    [
        ("block-secrets.py", b"import sys\nprint(1)", "PART"),
        ("api-secrets.sh", b"# mine\nexport A='b'\n", "SECRET"),
        ("secrets.sh", b"load x", "SECRET"),
        ("pushover.json", b'{"token": "abc"}', "SECRET"),
        ("pin.txt", b"1234\n", "SECRET"),
        ("words.txt", b"a\nb", "PART"),
        ("session-costs.json", b'{"a": 1}', "OTHER"),
    ],
)
def test_what_a_named_file_is_taken_for(name, data, use):
    assert references.use_of(name, data).name == use


def test_imports_are_read_as_the_client_reads_them():
    text = "@a.md, me@b.md `@c.md`\r\n```\n@d.md\n```\nSee @~/.claude/my\\ e.md and @../f.md#top. @~/g.md"
    assert list(references.imported_by("docs/x.md", text)) == ["docs/a.md", "my e.md", "f.md"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("ab /.$(){}'\"`\\|&;<>=#\n@~*"))
def test_no_text_is_an_error(text):
    assert "" not in shell.of_script(text).files
    assert all("\n" not in name for name in references.loaded_by("a.sh", text))
