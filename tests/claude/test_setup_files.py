import pytest

from ccsync.claude.setup_files import DEFAULT, may_travel, runs_code

NEVER = """.credentials.json .claude.json settings.json settings.json.bak settings.local.json history.jsonl x.lock
projects/p/s.jsonl sessions/1.key shell-snapshots/s.sh plugins/cache/x paste-cache/x backups/x skills/synced/s/SKILL.md
skills/s/.env skills/s/.env.local skills/s/prod.env skills/s/.git/config skills/s/node_modules/x hooks/id_rsa
hooks/.npmrc hooks/.git-credentials hooks/.ssh/key hooks/x.tmp.1 skills/../history.jsonl /history.jsonl"""
FINE = "skills/s/.env.example skills/s/uv.lock skills/cache/SKILL.md skills/s/settings.json rules/credentials.md s.py"


@pytest.mark.parametrize("name", [*NEVER.split(), ".a\nb"])
def test_secrets_and_state_stay_in_any_case(name):
    assert not may_travel(name) and not may_travel(name.upper())


@pytest.mark.parametrize("name", [*DEFAULT, *FINE.split()])
def test_a_set_up_travels(name):
    assert may_travel(name)


@pytest.mark.parametrize(
    ("name", "data", "runs"),
    [
        ("hooks/a.sh", b"", True),
        ("skills/s/.claude-plugin/plugin.json", b"{}", True),
        ("agents/a.md", b"\xef\xbb\xbf---\r\ndescription: " + b"x" * 9000 + b"\r\nhooks:\r\n---\r\n", True),
        ("commands/c.md", b"Status: !`git status`", True),
        ("skills/s/SKILL.md", b"---\nname: s\n---\nhooks: are fun!`x`", False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_runs_code(name, data, runs):
    assert runs_code(name, data) == runs
