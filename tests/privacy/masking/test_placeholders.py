import json
import random
import string
import time

import pytest
from helpers.strategies import quick
from hypothesis import given
from hypothesis import strategies as st

from ccsync.privacy.masking.placeholders import PLACEHOLDER, hide, looks_random, map_strings


def restored(hidden, secrets):
    return map_strings(hidden, lambda text: PLACEHOLDER.sub(lambda match: secrets[match[1]], text))


def generated(seed, length, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(seed).choices(letters, k=length))


def assert_hidden(template, secret):
    value = map_strings(template, lambda text: text.replace("§", secret))
    hidden, secrets = hide(value, "server")
    assert map_strings(hidden, lambda text: PLACEHOLDER.sub("§", text)) == template
    assert restored(hidden, secrets) == value


ANY_TEXT = [
    {"env": {"GITHUB_TOKEN": "§"}},
    {"env": {"privateKey": "§"}},
    *({"env": {name: "§"}} for name in ("PRIVATEKEY", "PGPASS", "DB_PW")),
    {"headers": {"Authorization": "Bearer §"}},
    {"apiKeys": ["§"]},
    {"args": ["--api-key", "§", "--port", "8080"]},
    {"args": ["--password=§"]},
    {"args": ["-e", "DB_PASSWORD=§", "image"]},
    {"args": ["--header", "Cookie: §"]},
    {"command": "run --password '§' now"},
    {"command": 'PASSWORD="§" run'},
    {"command": "curl -H 'X-Api-Key: §' localhost"},
    {"env": {"CONFIG": '{"password": "§", "user": "ann"}'}},
]
ONE_WORD = [
    {"url": "https://example.test/mcp?api_key=§&v=1"},
    {"args": ["postgres://ann:§@db:5432/shop"]},
    {"args": ["ann:§@tcp(db:3306)/shop"]},
    {"env": {"DB": "ann:§@db:5432/shop"}},
    {"command": "TOKEN=§ ./run.sh"},
    {"args": ["-c", "TOKEN=§ ./run.sh"]},
    {"command": "curl -u ann:§ localhost"},
    {"args": ["--user", "ann:§"]},
    {"env": {"API_KEY": "${FROM_SHELL:-§}"}},
    {"allow": ["Bash(TOKEN=§:*)"]},
]


@pytest.mark.parametrize("template", ANY_TEXT, ids=json.dumps)
@pytest.mark.parametrize("middle", ["", " ", ";", "&", ",", "{{", "${", "/", "@", "é", "x" * 5000], ids=lambda m: m[:2])
def test_a_named_secret_goes_whole_whatever_it_holds(template, middle):
    assert_hidden(template, middle.join(["plum", "pear"]))


@pytest.mark.parametrize("template", ONE_WORD, ids=json.dumps)
@pytest.mark.parametrize("middle", ["", "@", "/", ",", "%40", ":"])
def test_a_secret_inside_a_url_or_a_command_goes_whole(template, middle):
    assert_hidden(template, middle.join(["plum", "pear"]))


@pytest.mark.parametrize("template", [{"args": ["§"]}, {"url": "https://example.test/§/sse"}, {"env": {"X": "§"}}])
def test_a_generated_key_needs_no_name(template):
    for seed in range(100):
        assert_hidden(template, generated(seed, 40))
        assert_hidden(template, "AK" + "IA" + generated(seed, 16, string.ascii_uppercase))


def test_a_key_that_starts_like_a_path_or_an_option_goes():
    assert_hidden({"env": {"AWS_SECRET_ACCESS_KEY": "§"}}, f"/{generated(1, 12)}/{generated(2, 26)}")
    assert_hidden({"args": ["--token", "§"]}, "-" + generated(3, 12))


@pytest.mark.parametrize(
    "value",
    [
        {"model": "claude-sonnet-4-5-20250929", "env": {"M": "us.anthropic.claude-3-7-sonnet-20250219-v1:0"}},
        {"env": {"MAX_THINKING_TOKENS": "31999", "PORT": "8080", "USE_AUTH": "true", "TOKEN_FILE": "token.txt"}},
        *({"env": {"APP_CREDENTIALS": path}} for path in ["/etc/a.json", "./a.json", "C:\\k\\a.json", "{{HOME}}/a"]),
        {"env": {"TOKEN": "${TOKEN}"}, "headers": {"Authorization": "Bearer ${TOKEN}"}},
        {"args": ["-y", "@modelcontextprotocol/server-github@2025.4.8", "--no-auth", "server.js", "-e", "API_KEY"]},
        {"args": ["--auth", "--verbose", "-u", "1000:1000", "image@sha256:" + generated(0, 64, "0123456789abcdef")]},
        {"url": "http://localhost:3000/@scope/name"},
        {"source": {"sha": generated(0, 40, "0123456789abcdef")}},
        {"apiKeyHelper": "vault read key", "awsCredentialExport": "aws export", "awsAuthRefresh": "aws sso login"},
        {"deny": ["Bash(gh auth:*)", "Bash(git credential:*)", "Bash(export TOKEN=*)", "Read(./secrets/**)"]},
        {"command": 'TOKEN=$(gh auth token) run --key "$KEY" --password-stdin x'},
    ],
    ids=json.dumps,
)
def test_ordinary_values_stay(value):
    assert hide(value, "server") == (value, {})


PIECES = ["token", "--key", "=", ": ", " ", "'", '"', "\\", "://", "a:", "@", "${A:-", "}", "\n", generated(0, 24), "x"]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@quick
@given(st.fixed_dictionaries({"args": st.lists(texts), "env": st.dictionaries(st.sampled_from(["KEY", "key"]), texts)}))
def test_filling_restores_exactly(value):
    assert restored(*hide(value, "server")) == value


@pytest.mark.parametrize(
    "unit",
    ["a", "a.", "-", " ", "://a:", "://a:b@", "@", "token=", "key='", "${A:-", "{{P:", "/", "sk-", "key=§ ", "-u a:"],
)
def test_time_grows_with_the_length_only(unit):
    def seconds(length):
        text = "".join(unit.replace("§", f"v{number}") for number in range(length // len(unit)))
        began = time.process_time()
        hide({"command": text, "env": {"TOKEN": text}, "url": "x://a:" + text}, "server")
        return time.process_time() - began

    assert seconds(48_000) < 24 * seconds(6_000) + 0.2


@pytest.mark.parametrize(
    ("word", "random"),
    [
        ("aBcDeFgHiJkLmNoP", True),
        ("aaaa1111aaaa11aa", True),
        ("aaaa1111aaaa1111", False),
        ("getUserAccountName", False),
    ],
)
def test_what_looks_random(word, random):
    assert looks_random(word) is random


def test_a_variable_keeps_its_name_and_any_other_key_gets_its_owners():
    server = json.loads('{"env": {"API_TOKEN": "one1"}, "headers": {"X-Token": "two2"}, "auth2": {"token": "three3"}}')
    assert hide(server, "shop")[1] == {"API_TOKEN": "one1", "SHOP_X_TOKEN": "two2", "SHOP_TOKEN": "three3"}


@pytest.mark.parametrize(
    ("command", "secrets"),
    [("env 'TOKEN=two words' run", ["two words"]), ("run TOKEN=-dash", ["-dash"]), ("run --token --verbose", [])],
)
def test_where_a_named_value_ends(command, secrets):
    assert list(hide(command, "hook")[1].values()) == secrets


def test_secrets_are_hidden_in_their_order_whatever_their_names():
    hidden, _ = hide("run TOKEN=one1 API_KEY=two2", "hook")
    assert hidden == "run TOKEN={{ENV:HOOK_TOKEN}} API_KEY={{ENV:HOOK_API_KEY}}"


@pytest.mark.parametrize(
    ("command", "hidden"),
    [
        ("X-Api-Key: plum pear", "X-Api-Key: {{ENV:DB_COMMAND_X_API_KEY}}"),
        ("sh -c '--token plum pear'", "sh -c '--token {{ENV:DB_COMMAND_TOKEN}} pear'"),
        ("psql postgres://ann:plum@db", "psql postgres://ann:{{ENV:DB_COMMAND_PASSWORD}}@db"),
        ("run a1b2c3d4e5f6g7h8i9j0", "run {{ENV:DB_COMMAND}}"),
        ("run tool@a1b2c3d4e5f6g7h8i9j0", "run tool@a1b2c3d4e5f6g7h8i9j0"),
    ],
)
def test_the_extent_and_name_of_a_placeholder(command, hidden):
    assert hide({"command": command}, "db")[0] == {"command": hidden}
