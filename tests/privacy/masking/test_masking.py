import json
import random
import re
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccsync.claude import fields
from ccsync.privacy.masking.masks import Masker
from ccsync.privacy.masking.refilling import MASK, SIGN, keeping_masks
from ccsync.privacy.masking.secret_values import is_random, looks_real
from privacy.masking import secret_corpus as corpus

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)
ALNUM, UPPER, HEX = string.ascii_letters + string.digits, string.ascii_uppercase + "234567", "0123456789abcdef"


def noise(length, letters=ALNUM, seed=0):
    return "".join(random.Random(f"{length} {seed}").choices(letters, k=length))


def record(text, **fields):
    return json.dumps({"type": "user", **fields, "message": {"content": text}}).encode() + b"\n"


def plain(text, masker=None):
    return (masker or Masker()).mask(text.encode(), in_json=False)[0].decode()


def everywhere(text, masker=None):
    """How the text reads after masking as a file, in a record, and as JSON inside a record; masks as `#`."""
    masker = masker or Masker()

    def through(content):
        return json.loads(masker.mask(record(content), in_json=True)[0])["message"]["content"]

    results = plain(text, masker), through(text), json.loads(through(json.dumps({"out": text})))["out"]
    return {re.sub(r"\{\{SECRET:[a-z-]+\}\}", "#", result) for result in results}


TOKENS = [
    *(f"gh{kind}_" + noise(36) for kind in "pousr"),
    "github_pat_" + noise(22) + "_" + noise(59),
    *(f"gl{kind}-" + noise(9) + "-" + noise(10) for kind in ("pat", "rt", "dt", "ptt")),
    *(f"sk-{kind}" + noise(48) for kind in ("ant-api03-", "proj-", "or-v1-", "")),
    *(prefix + noise(40) for prefix in ("gsk_", "xai-", "sk_live_", "rk_test_", "whsec_", "GOCSPX-", "npm_", "hf_")),
    *(prefix + noise(40) for prefix in ("dckr_pat_", "lin_api_", "sbp_", "ntn_", "glsa_", "xapp-1-")),
    *(f"xox{kind}-12-" + noise(24) for kind in "abeprs"),
    *(prefix + noise(16, UPPER) for prefix in ("AKIA", "ASIA")),
    *(prefix + noise(64, HEX) for prefix in ("dop_v1_", "doo_v1_", "dor_v1_", "shpat_")),
    "AIza" + noise(35),
    "pypi-AgE" + noise(70),
    "SG." + noise(22) + "." + noise(43),
    "AGE-SECRET-KEY-1" + noise(58, UPPER),
    "1234567890:AA" + noise(33),
    "eyJ" + noise(17) + ".eyJ" + noise(30) + "." + noise(43),
]
TOKEN, WORD, LONG = TOKENS[0], noise(5, string.ascii_lowercase) + "42", noise(32)
KEY_LINES = [*(noise(64, ALNUM + "+/", seed) for seed in range(4)), noise(6) + "=="]


def pem(kind="RSA PRIVATE KEY"):
    return [f"-----BEGIN {kind}-----", *KEY_LINES, f"-----END {kind}-----"]


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:8])
def test_token_families(token):
    for shape in ("@", "use @.", "one\n@\ntwo", '"@"', "é@", "\x1b[1m@", "a_long_name_" * 4 + "@"):
        expected = shape.replace("@", "#")
        assert everywhere(shape.replace("@", token)) <= {expected, expected.rstrip(".")}


@pytest.mark.parametrize(
    ("shape", "secret"),
    [
        ("DB_PASSWORD=§\nPORT=5432", "swordfish"),
        ("A=1\nexport API_KEY=§\n", LONG),
        ('     3→CLIENT_SECRET="§"\n     4→B=2', "two words"),
        ("3\tSMTP_PASS='§'", 'a"b' + WORD),
        ("MYSQL_PWD=§", WORD + "&;é\\x"),
        ("AWS_SECRET_ACCESS_KEY=§", "/" + noise(39)),
        ("SECRET_KEY_BASE=§", noise(64, HEX)),
        ("MAPS_KEY=§", LONG),
        ("DB_PASSWORD=§", "a(" + WORD),
        ("Server=db;Password=§;Pooling=true", "swordfish"),
        ("Server=db;Pwd=§", WORD),
        ("Server=db;Pwd=§;", "{" + LONG + "}"),
        ("Server=db;Password = §;", WORD),
        ("Server=db;Password=§;", "a(" + WORD),
        ("DB=Password=§;Server=db", "swordfish"),
        ("A=1\ndb_password=§\nB=2", "swordfish"),
        ("A=1\nDB_PASSWORD=§", WORD + "(9)"),
        ('DB_PASSWORD="§"', "<" + WORD),
        ("DEVOPS_PAT=§", LONG),
        ("curl -H 'x-api-key: §' host", LONG),
        ("AccountName=a;AccountKey=§;Suffix=b", LONG + "=="),
        ("postgres://app:§@db/x", "swordfish"),
        ("redis://:§@db", "a@" + WORD),
        ("https://§@host/repo", LONG),
        ("https://host/?access_token=§&page=2", LONG),
        ("curl -H 'Authorization: Bearer §' host", LONG),
        ("authorization: Basic §", "dXNlcjpw" + noise(8)),
        ("sent Bearer § to it", LONG),
        ('{"apiKey": "§", "n": 1}', LONG),
        ("db:\n  password: §\n  port: 1", WORD),
        ("[default]\naws_secret_access_key = §\n", noise(40)),
        ("mysql --password=§ db", "swordfish"),
        ("//registry/:_authToken=§", LONG),
        ("mysql -u root -p§ app", "swordfish"),
        ("curl -u 'me:§' host", "swordfish"),
        ("CREATE USER me IDENTIFIED BY '§';", "two words"),
        ("tool --password § --verbose", WORD),
        ("- name: DB_PASSWORD\n  value: §\n- name: B", WORD),
        ('getenv("DB_PASSWORD", "§")', WORD),
        ("A=${DB_PASSWORD:-§}", WORD),
        ("<password>§</password>", WORD),
        ("db:5432:app:me:§\n", WORD),
        ("sshpass -p § ssh host", "swordfish"),
        ("docker login -u me -p § host", "swordfish"),
        ('let token = String::from("§");', LONG),
        ("me:§@tcp(db:3306)/app", WORD),
        ("Cookie: §", "theme=dark; sid=" + LONG + "; a=1"),
        ("Authorization: Basic §", "bWU6cHcxMg=="),
        ('password = "§"', 'a\\"' + WORD),
        ("Ocp-Apim-Subscription-Key: §", noise(12) + "-" + noise(13)),
        (".dockerconfigjson: §", "eyJhdXRocyI" + noise(60)),
        ("tls.crt: §", "LS0tLS1CRUdJTiBSU0EgUFJJVkFURS" + noise(60)),
    ],
)
def test_values_in_context(shape, secret):
    assert everywhere(shape.replace("§", secret)) == {shape.replace("§", "#")}


@pytest.mark.parametrize(
    "text",
    [
        "connect(password=password, token=self.token, api_key=get_key())",
        "password: str = None\nsecret_key: Ed25519PrivateKey\n",
        'API_KEY = os.environ["API_KEY"]',
        "connect(\n    password=given\n)\npassword=getpass()\ntoken=self.token,\nx=1; password = given",
        'dict(API_KEY=os.getenv("API_KEY"), PASSWORD=given, B=1)',
        "API_KEY=\nTOKEN=$TOKEN\nSECRET=${SECRET}\nAPI_KEY=your-key-here\nPASSWORD=<password>",
        "PWD=/home/me\nOLDPWD={{HOME}}/x\nTOKEN_FILE=token.txt\nMAX_TOKENS=100000\nTOKEN={{ENV:TOKEN}}",
        "https://host:8080/a@b ssh://git@host postgres://user:${PASS}@db",
        "Bearer authentication; Authorization: Bearer $TOKEN",
        "ghp_" + "x" * 36 + " task-" + noise(40),
        "ghp_" + "X" * 36 + " AKIAIOSFODNN7EXAMPLE ghp_" + "a1B2c3" * 6,
        f"cache_key: {LONG}\nhost_key: AAAA{LONG}",
        'tool --password: swordfish\npassword: "two words 42"',
        "--token args.token2x4y6z(1)",
        'if line == "-----BEGIN RSA PRIVATE KEY-----":\n    return parse(line)',
        "\n".join(pem("PUBLIC KEY")),
        "Bash(mysql -p:*) Bash(curl -u:*) Bash(docker login -p *)",
        'mysql -u root -p app; mysql -p"$DB_PASS"; curl -u me:$S3_SECRET host; run("mysql -p" + given + " app")',
        "docker run -u 1000 -p 8080:80 app && mkdir -p build2 && sshpass -e ssh -p 2222 host",
        "Enter the password again! The --password option takes a password sha256 hash, or pass force_zip64.",
        'an item identified by `key`, Moved("HTTPPasswordMgr", "urllib2")',
        'password = password.encode("latin1")',
        "exports.X509KeyUsageExtension = X509KeyUsageExtension;",
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef: {name: db1, key: password}",
    ],
)
def test_ordinary_text_stays(text):
    assert everywhere(text) == {text}


@pytest.mark.parametrize("kind", ["PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"])
@pytest.mark.parametrize("prefix", ["", "{:6}→", "{}\t", "+"])
@pytest.mark.parametrize("part", [slice(None), slice(4), slice(2, None)])
def test_private_keys(kind, prefix, part):
    text = "\n".join(prefix.format(number) + line for number, line in enumerate(pem(kind)[part]))
    for result in everywhere(f"before it\n{text}\nafter it"):
        assert not any(line[1:] in result for line in KEY_LINES)
        assert result.startswith("before it\n") and result.endswith("\nafter it") and result.count("#") == 1


@pytest.mark.parametrize(
    ("lines", "masked"),
    [
        ([*pem()[:-1], "=Ab3d", pem()[-1]], [pem()[0], "#", pem()[-1]]),
        ([*pem()[:3], "and so on", pem()[-1]], [pem()[0], "#", "and so on", pem()[-1]]),
        ([LONG, "then", *pem()[1:]], [LONG, "then", "#", pem()[-1]]),
        ([KEY_LINES[0], "is no key", pem()[-1]], [KEY_LINES[0], "is no key", pem()[-1]]),
        ([noise(16), *pem()[1:]], ["#", pem()[-1]]),
        ([pem()[0], noise(16)], [pem()[0], "#"]),
    ],
)
def test_where_a_keys_body_ends(lines, masked):
    assert everywhere("\n".join(lines)) == {"\n".join(masked)}


def test_key_with_headers_in_a_list_of_lines():
    lines = [pem()[0], "Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC," + noise(32, HEX), "", *pem()[1:]]
    result = json.loads(Masker().mask(record(lines), in_json=True)[0])["message"]["content"]
    assert result == [*lines[:4], *["{{SECRET:private-key}}"] * 5, lines[-1]]


def test_what_follows_a_masked_key_is_not_its_body():
    text = "\n".join([pem()[0], "{{SECRET:private-key}}", "see " + noise(48)]).encode()
    assert Masker().mask(text, in_json=False) == (text, 0)


@pytest.mark.parametrize(("cases", "share"), [(corpus.tokens, 0.99), (corpus.named, 0.9)])
def test_share_of_made_up_secrets_that_is_caught(cases, share):
    groups, missed = corpus.score(Masker(), cases(1, 4))
    assert all(caught >= share * total for caught, total in groups.values()), (groups, missed)
    # One lost rule costs less than the share allows. Each shape and place has 4 secrets in 5 wrappings.
    never_caught = {name for (_, name), count in missed.items() if count == 4 * 5}
    assert never_caught <= {"export APP_SALT=¤", "data:\n  .dockerconfigjson: ¤\n"}


def test_made_up_secrets_are_masked_once_and_come_back():
    masker = Masker()
    for _, _, text, _ in [*corpus.tokens(2, 1), *corpus.named(2, 1)]:
        for data, in_json in corpus.wrappings(text):
            masked = masker.mask(data, in_json=in_json)[0]
            assert masker.mask(masked, in_json=in_json) == (masked, 0)
            assert masked.count(SIGN) == len(re.findall(MASK, masked))
            if in_json:
                assert list(json.loads(masked)) == ["type", "message"]
            else:
                assert masker.refill(b"new\n" + masked, data) == (b"new\n" + data, True)


HOSTILE = ["password=", "password ", "token:'", "mysql -p", "curl -u a:", "glpat-A1B2C3D4E5F6G7EXAMPLE.", "eyJ1A2B3"]
HOSTILE += [
    "a://b:c@",
    "${KEY:-",
    "<secret>",
    ":*",
    "Cookie: a=",
    "login(a,",
    "\\",
    "A1b2C3d4E5f6G7h8I9j0K/.",
    "apikey",
]


@pytest.mark.slow
@pytest.mark.parametrize("piece", HOSTILE)
def test_a_long_repetition_is_read_in_one_go(piece):
    """In quadratic time this would take minutes."""
    masked = Masker().mask(record(piece * (200_000 // len(piece)) + "EXAMPLE"), in_json=True)[0]
    assert json.loads(masked)["type"] == "user"


def test_known_values():
    value = 'é"\\' + WORD
    assert everywhere(f"a {value} short", Masker([value, "short"])) == {"a # short"}
    assert everywhere(value, Masker([value])) == {"#"}


def test_patterns_see_decoded_text():
    masker = Masker(patterns=[r'^pin "é\d+"$'])
    result, count = masker.mask(record('😀\npin "é12"\nz'), in_json=True)
    assert (result, count) == (record("😀\n{{SECRET:custom}}\nz"), 1)
    with pytest.raises(ValueError, match="not a regular expression"):
        Masker(patterns=["("])


def test_identity_keys_and_tokens_survive_any_pattern():
    data = record("a{{P:x}}{{ENV:X}}", uuid=TOKEN, timestamp="2025", n=12345678)
    result = Masker(["12345678"], [".+"]).mask(data, in_json=True)[0]
    assert result == record("{{SECRET:custom}}{{P:x}}{{ENV:X}}", uuid=TOKEN, timestamp="2025", n=12345678)


def test_untouched_spans_and_broken_lines():
    data = record(TOKEN) + record({"thinking": TOKEN, "signature": TOKEN}) + b'{"cut":"' + TOKEN.encode()
    start = data.index(b'"signature": "') + 14
    result, count = Masker().mask(data, in_json=True, untouched=[(start, start + len(TOKEN))])
    assert (count, result.count(TOKEN.encode())) == (3, 1)
    assert f'"signature": "{TOKEN}"'.encode() in result


PIECES = [*"\"'\\\n :=@;n😀\x1b", "API_KEY=", "password", "Bearer ", "x://a:", "{{P:k}}", TOKEN, WORD, LONG, *pem()]
PIECES += ["mysql -p", "--token ", "name: SECRET", "value: ", "<password>", "curl -u a:", "Cookie: a="]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
maskers = st.builds(
    Masker,
    st.lists(st.sampled_from([LONG, "n" + WORD, '": "' + WORD]), max_size=2),
    st.lists(st.sampled_from([r"\\", r"\s+", '".', "[A-Z]+", "(?s).+", "n", r"\d\b"]), max_size=2),
)


@quick
@given(st.lists(st.tuples(texts, texts), max_size=3), maskers)
def test_records_keep_their_shape_and_a_second_masking_changes_nothing(rows, masker):
    data = b"".join(record({one: two, "list": [one, two]}, uuid=one) for one, two in rows)
    masked, count = masker.mask(data, in_json=True)
    after = [json.loads(line) for line in masked.splitlines()]
    assert [(row["uuid"], list(row["message"]["content"])) for row in after] == [(a, [a, "list"]) for a, _ in rows]
    assert count == masked.count(SIGN)
    assert masker.mask(masked, in_json=True) == (masked, 0)


@quick
@given(texts, maskers, maskers)
def test_a_masked_copy_refills_to_the_original(text, there, here):
    local = text.encode()
    masked = there.mask(local, in_json=False)[0]
    assert there.mask(masked, in_json=False) == (masked, 0)
    refilled, safe = here.refill(masked, local)
    # Another machine's mask over several lines cannot be told from an edit.
    if any(b"\n" in local[start:end] for start, end, _ in there.find(local, in_json=False)) and refilled != local:
        assert not safe or set(local.split(b"\n")) <= {*refilled.split(b"\n"), b""}
    else:
        assert (refilled, safe) == (local, True)


ENV = f"[a]\npassword={WORD}\n[b]\npassword={WORD}7\nAPI_KEY={LONG}\nDEBUG=1\n" + "\n".join(pem()) + "\n"


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: "NEW=1\n" + text,
        lambda text: text.replace("DEBUG=1\n", ""),
        lambda text: text.replace("API_KEY", "export API_KEY"),
        lambda text: re.sub(r"(\[a\]\n.*\n)(\[b\]\n.*\n)", r"\2\1", text),
        lambda text: re.sub(r"\[a\]\n.*\n", "", text),
        lambda text: text + "OTHER_TOKEN={{SECRET:value}}\n",
    ],
)
def test_refill_follows_an_edit(edit):
    assert Masker().refill(edit(plain(ENV)).encode(), ENV.encode()) == (edit(ENV).encode(), True)


def test_refill_says_when_a_secret_would_be_lost():
    result, safe = Masker().refill(plain(ENV).replace("API_KEY", "RENAMED_TOKEN").encode(), ENV.encode())
    assert not safe and b"RENAMED_TOKEN={{SECRET:value}}" in result


def test_refill_of_another_machines_pattern():
    local = b"pin 1234 opens it\nend\n"
    assert Masker().refill(b"new\npin {{SECRET:custom}} opens it\nend\n", local) == (b"new\n" + local, True)
    assert not Masker().refill(b"code {{SECRET:custom}}\nend\n", local)[1]


def test_an_edit_beside_another_machines_mask_is_sent_and_the_mask_kept():
    stored, local = b"pin {{SECRET:custom}}\n", b"pin 1234\nan edit\n"
    assert Masker().refill(stored, local) == (b"pin 1234\n", True)
    assert keeping_masks(local, stored) == stored + b"an edit\n"


def test_only_a_record_has_fields_that_are_never_masked():
    for document in ({"id": TOKEN}, {"mode": {"key": TOKEN}}):
        assert Masker().mask(json.dumps(document).encode(), in_json=True)[1] == 1
    data = record({"signature": TOKEN}) + record({"signature": LONG})
    assert [data[a:b].decode() for a, b in fields.binary_spans(data, fields.sealed_spans(data))] == [LONG]


def test_a_label_names_the_kind_of_secret():
    masked = Masker().mask_text(f"é {TOKEN} DB_PASSWORD={WORD} API_KEY={LONG} \udcff")
    assert masked == "é {{SECRET:github-token}} DB_PASSWORD={{SECRET:password}} API_KEY={{SECRET:value}} ?"


def test_secrets_of_different_names_are_all_found_in_any_order():
    text = "SECRET=§ AUTH=§ TOKEN=§\ncurl -u me:§ host\nBearer §"
    assert everywhere(text.replace("§", LONG)) == {text.replace("§", "#")}


def test_secrets_that_overlap_are_masked_to_the_end_of_the_last():
    assert everywhere("a sword-fish-cake b", Masker(["sword-fish", "fish-cake"])) == {"a # b"}


def test_a_pattern_leaves_what_the_api_checks_and_nothing_else():
    block = {"type": "tool_use", "id": "toolu_01", "input": {"id": "mine", "mode": "mine"}}
    masked = json.loads(Masker(patterns=[".+"]).mask(record(block, uuid="u"), in_json=True)[0])
    assert masked["message"]["content"] == {**block, "input": dict.fromkeys(["id", "mode"], "{{SECRET:custom}}")}


def test_a_pattern_reads_a_file_that_is_not_utf_8():
    assert Masker(patterns=["pin"]).mask(b"\xe9 pin", in_json=False) == (b"\xe9 {{SECRET:custom}}", 1)


def test_an_id_after_a_nested_value_is_still_the_records():
    data = json.dumps({"message": {"content": []}, "uuid": TOKEN}).encode()
    assert Masker().mask(data, in_json=True) == (data, 0)


def test_a_pattern_reads_a_string_with_a_broken_escape():
    masked = Masker(patterns=["é1"]).mask(rb'"\u00e91 \q', in_json=True)[0]
    assert masked == rb'"{{SECRET:custom}} \q'


@pytest.mark.parametrize(
    ("text", "as_password", "as_key"),
    [
        ("abcd1", False, False),
        ("abcde1", True, False),
        ("abc def1", False, False),
        ("swordfishcake", False, False),
        ("one-two-three-four", True, False),
        ("xKqTzPwRmB", True, False),
        ("xKqTzPwRmBvN", True, True),
        ("SwordFishCake", False, False),
        ("xK.qT.zP.wR.mB", False, False),
        ("deadbeef" * 4, True, True),
        ("swordfish12a", True, False),
        ("sword12fishes3", True, True),
        ("swordfish123", True, True),
        ("swordfish-123", True, False),
    ],
)
def test_what_looks_real(text, as_password, as_key):
    assert (looks_real(text, password=True), looks_real(text, password=False)) == (as_password, as_key)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("a1b2c3d4e5f6g7h8", True), ("xKqTzPwRmBvN-xKqTzPwRmBvN", True), ("X509KeyUsageExtension", False)],
)
def test_what_is_random(text, expected):
    assert is_random(text) is expected


@pytest.mark.parametrize("key", ["uuid", "sessionId", "messageId", "leafUuid"])
def test_each_id_makes_a_record(key):
    data = json.dumps({key: TOKEN, "permissionMode": TOKEN}).encode()
    assert Masker().mask(data, in_json=True) == (data, 0)


@pytest.mark.parametrize("seed", [0, 2, 4, 8])
def test_compressed_data_holds_no_secret_by_chance(seed):
    noise = random.Random(seed).randbytes(7_000_000)
    assert Masker().mask(noise, in_json=False)[1] == 0
    assert Masker().mask(noise[:999] + b"\0DB_PASSWORD=tr0ub4dor3\0" + noise[999:2000], in_json=False)[1] == 1
