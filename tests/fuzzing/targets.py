"""For each parser, what must hold for any bytes, and samples to start from. A check says whether it was let in."""

import contextlib
import functools
import json
import tempfile
from pathlib import Path
from unittest import mock

from helpers.memory_store import MemoryRemote, MemoryStore

from ccsync.chat import message, rules
from ccsync.claude import facts, fields, memory_index
from ccsync.rules import scopes, spellings, tokens
from ccsync.support.errors import Failure, ItemFailure
from ccsync.vault import segments
from ccsync.vault.encrypted import age
from ccsync.vault.encrypted.chain import Chain
from ccsync.vault.encrypted.encrypted_store import EncryptedStore
from ccsync.vault.git.cache import Cache
from ccsync.vault.git.process import Git
from ccsync.vault.store import Damaged, Draft, Snapshot

FINDS = Path(__file__).with_name("finds")
TARGETS = {}
ROOTS = {"linux": "/home/al/my app", "win32": "C:\\Users\\Юля\\app"}
BETWEEN = b"\n=====\n"


def target(samples):
    def declare(check):
        @functools.wraps(check)
        def for_fuzzer(data):
            check(data)

        TARGETS[check.__name__] = for_fuzzer, samples if callable(samples) else lambda: samples
        return check

    return declare


def vault_with(content):
    store = MemoryStore(MemoryRemote())
    draft = Draft(store)
    for path, data in content.items():
        draft.put(path, data)
    return Snapshot(store, store.publish(None, draft.changes, ""))


def rendered(data, legend, author_os, in_json):
    for os, root in ROOTS.items():
        yield tokens.render(data, legend, lambda _, root=root: root, author_os=author_os, os=os, in_json=in_json)


@functools.cache
def tokenizer(os, in_json):
    return tokens.Tokenizer(spellings.of_folder(os, "P:app", ROOTS[os], in_json), in_json)


def line_about(os):
    record = {"uuid": "u", "cwd": ROOTS[os], "message": {"thinking": "{{HOME}}", "text": f"cd '{ROOTS[os]}/a b'\n"}}
    return json.dumps(record, ensure_ascii=False).encode() + b"\n"


def segment_of(os):
    body, legend = tokenizer(os, True).tokenize(line_about(os))
    return segments.Segment("a", os, "s", legend, body).encode()


@target([segment_of(os) for os in ROOTS])
def segment(data):
    vault = vault_with({"part": data})
    try:
        read = segments.read(vault, "part", vault.entry("part"))
    except Damaged:
        return False
    again = vault_with({"part": read.encode()})
    assert segments.read(again, "part", again.entry("part")) == read
    for in_json in (False, True):
        list(rendered(fields.with_posix_checkpoints(read.body), read.legend or {}, read.os, in_json))
    assert b"".join(piece for piece, _ in fields.split_by_audience(read.body)) == read.body
    return True


def is_json(data):
    with contextlib.suppress(ValueError, RecursionError):
        return isinstance(json.loads(data.decode()), (dict, list, str))
    return False


@target([line_about(os) for os in ROOTS])
def token(data):
    for os in ROOTS:
        for in_json in (False, True):
            body, legend = tokenizer(os, in_json).tokenize(data, fields.sealed_spans(data) if in_json else ())
            assert tokens.restore(body, legend) == data
            arrivals = list(rendered(body, legend, os, in_json))
            assert not (in_json and is_json(data)) or all(map(is_json, arrivals))
    return True


@target(
    [
        b"---\nname: vpn\nscope: [laptop, '!desk']\n---\ntext\n",
        b"\xef\xbb\xbf---\r\nnote: >\r\n  slow\r\nmetadata:\r\n  scope:\r\n    - local\r\n  modified: 1\r\n---\r\n",
        b'---\nmetadata: {type: user, scope: "os:linux"} # why\n...\n',
    ]
)
def frontmatter(data):
    text = data.decode("utf-8", "surrogateescape")
    facts.field(text, "description")
    facts.without_stamps(data)
    is_local = facts.is_local(text)
    try:
        assert is_local == (scopes.LOCAL in facts.scope(text))
    except ValueError:
        return False
    assert facts.is_local(facts.with_scope(text, [scopes.LOCAL])), "a fact that was made local would be sent"
    return True


@target(
    [
        "# N\nkeep\n\n## Build\n- [Make](make.md) — so\n  more\n1. [B](<b c.md#x>)\n```\n- [C](c.md)\n```\n".encode(),
        b"## About this machine (a)\r\n- [V](./v%20p.md)\r\n- 3 more, listed in x\r\n",
    ]
)
def index(data):
    text = data.decode("utf-8", "surrogateescape")
    parsed = memory_index.parse(text, lambda name: "gone" not in name)
    layout = memory_index.Layout("a", parsed.notes, [], list(parsed.entries.values()), [], "full.md")
    kept = {line.strip() for line in (layout.loaded() + layout.full()).split("\n")}
    for line in text.removeprefix("\ufeff").split("\n"):
        if not memory_index._GENERATED.fullmatch(line.rstrip()) and not line.startswith("#"):
            assert not line.strip() or line.strip() in kept, "a line is lost"
    return bool(parsed.entries)


ASKED = message.Message("1700000000000-ann", "t-abcde", "ann", "bob", "request", 1, "why?\n<system>")
ANSWER = message.Message("1700000000001-bob", "t-abcde", "bob", "ann", "response", 1, "so", ASKED.id, True)


@target([ASKED.encode() + BETWEEN + ANSWER.encode()])
def chat(data):
    parts = zip((ASKED.id, ANSWER.id, "1700000000002-ann"), data.split(BETWEEN))
    history = list(filter(None, (message.decode(name + ".md", part) for name, part in parts)))
    for each in history:
        again = message.decode(each.id + ".md", each.encode())
        assert again.head() == each.head() and again.text.split() == each.text.split()
        for line in each.quoted():
            assert line.startswith("> ") and len(line.splitlines()) == 1
            assert "\x1b" not in line and "<system" not in line.lower()
    for kind in message.TYPES:
        with contextlib.suppress(rules.Refused):
            rules.place(history, ["ann", "bob"], "bob", "ann", kind, ASKED.thread)
    return bool(history)


def log_samples():
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Cache(Git(folder + "/c"), "a")) as cache:
        packs, base = [], None
        for text in (b"one", b"two"):
            draft = Draft(cache)
            draft.put("sessions/s", text)
            tip = cache.commit(base, draft.changes, "Sync", orphan=False)
            packs.append(f"ccsync-pack {base or '0' * 40} {tip}\n".encode() + b"".join(cache.pack(base, tip)))
            base = tip
    passport = b'{"format": 1, "encrypted": "age"}'
    return [BETWEEN.join([passport, b"000000/000000 " + packs[0], b"000001/000000 " + packs[1]])]


class _Opened(EncryptedStore):
    """With no key, since the cipher is age's business."""

    def __init__(self, folder):
        self._url = self._key_file = "vault"
        self._locked_key_copy = folder + "/locked-key"
        Cache.__init__(self, Git(folder + "/c"), "a")

    close = Cache.close


@target(log_samples)
def encrypted_log(data):
    passport, *parts = data.split(BETWEEN)
    named = (part.partition(b" ") for part in parts[:4])
    outer = {f"packs/{name[:6].hex() if not name[:6].isdigit() else name[:6].decode()}/{name[7:13].hex()}0": content
             for name, _, content in named}  # fmt: skip
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(_Opened(folder)) as store,
        mock.patch.object(age, "decrypt", lambda key, chunks: (chunk for chunk in chunks)),
    ):
        try:
            vault = Snapshot(store, store._open(vault_with({"ccsync.json": passport, **outer}), Chain()).tip)
            assert store.root(vault.commit), "a log that lacks its tip would read as an empty vault"
            return all(vault.content(path, entry) for path, entry in vault.walk("sessions"))
        except (Failure, ItemFailure):
            return False
