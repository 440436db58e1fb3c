import json

import pytest
from helpers.strategies import carry, places, quick, texts_about, tokenizer
from helpers.transcripts import encode
from hypothesis import given, settings
from hypothesis import strategies as st

from ccsync.claude.fields import sealed_spans
from ccsync.rules import tokens
from ccsync.rules.spellings import SLUG, Spelling

LINUX, MAC, WINDOWS = ("linux", "/home/al"), ("darwin", "/Volumes/My Disk/x"), ("win32", r"C:\Users\Bo")


def moved(value, source, target):
    return json.loads(carry(encode(value), source, target))


def text_moved(text, source, target):
    """Text must fare the same in a transcript and in a plain file."""
    plain = carry(text.encode(), source, target, in_json=False).decode()
    assert moved({"text": text}, source, target) == {"text": plain}
    return plain


@settings(quick, max_examples=300)
@given(places(), st.booleans(), st.data())
def test_tokenizing_is_lossless(place, in_json, data):
    text = texts_about(*place)
    pieces = st.binary(max_size=4) | text.map(str.encode) | text.map(lambda each: encode({"thinking": each, each: 1}))
    original = b"".join(data.draw(st.lists(pieces, max_size=4)))
    known = tokenizer(place[0], {"P:app": place[1], "HOME": place[1][:-1]}, in_json)
    assert tokens.restore(*known.tokenize(original, sealed_spans(original))) == original


@settings(quick, max_examples=300)
@given(places(), places(), st.booleans(), st.data())
def test_valid_json_stays_valid(source, target, ascii_only, data):
    text = data.draw(texts_about(*source))
    record = {"cwd": source[1], "path": text, "nested": json.dumps([text]), "keys": {text: 1}, "thinking": text}
    arrived = json.loads(carry(json.dumps(record, ensure_ascii=ascii_only).encode(), source, target))
    assert arrived.keys() == record.keys()
    assert (arrived["cwd"], arrived["thinking"]) == (target[1], text)


@pytest.mark.parametrize(
    "text",
    [
        *("@", "@/x", "in @.", "(@)", "[@]", "`@`", "'@'", '"@"', "X=@", "a:@:b", "@, or", ">@", "**@**", "“@”"),
        *("a\n@\nb", "a\t@", r"printf 'a\n@\n'", "\x1b[1;32m@\x1b[0m", "\x1b[K@", "cc -I@/include", "请看@/x", "→@"),
    ],
)
def test_a_root_on_a_boundary_is_rewritten(text):
    assert text_moved(text.replace("@", LINUX[1]), LINUX, MAC) == text.replace("@", MAC[1])


@pytest.mark.parametrize(
    "text",
    [
        *("/home/alice", "/home/al2", "/home/al-old", "/home/al_x", "/home/al.bak", "/home/alé", "/home/al\u0301"),
        *("/mnt/old/home/al", "./home/al", "~/home/al", "${X}/home/al", "https://x.org/home/al", "/mnt/旧/home/al"),
        *("é/home/al", "/x-y/home/al", "/home/al한"),
    ],
)
def test_part_of_another_path_is_left_alone(text):
    assert text_moved(text, LINUX, MAC) == text
    assert json.loads(carry(json.dumps(text).encode(), LINUX, MAC)) == text


@pytest.mark.parametrize("text", ["</app>", "**/app/**", "src/(main)/app/x", "src/[id]/app"])
def test_a_short_root_is_not_found_everywhere(text):
    assert text_moved(f"{text} /app/x", ("linux", "/app"), LINUX) == f"{text} /home/al/x"


def test_the_longest_root_wins_unless_its_name_goes_on():
    known = tokenizer("linux", {"HOME": "/home/al", "P:shop": "/home/al/shop"})
    line = b'{"a":"/home/al/shop/x","b":"/home/al/shopping","cwd":"/home/al/shop copy","c":"/home/al/shop is"}'
    body = b'{"a":"{{P:shop}}/x","b":"{{HOME}}/shopping","cwd":"{{HOME}}/shop copy","c":"{{P:shop}} is"}'
    assert known.tokenize(line)[0] == body


@pytest.mark.parametrize("text", ["{{P:app}}", "{{HOME}}/x", "{{!", "{{!P:app}}", "{{{P:app}}}", "{{ name }}"])
def test_text_that_looks_like_a_token_arrives_as_written(text):
    assert text_moved(f"{text} /home/al", LINUX, WINDOWS) == rf"{text} C:\Users\Bo"


def test_object_keys_count():
    assert moved({"/home/al/My Docs/a.txt": 1}, LINUX, WINDOWS) == {r"C:\Users\Bo\My Docs\a.txt": 1}
    assert moved({r"C:\Users\Bo\My Docs\a b": 1}, WINDOWS, LINUX) == {"/home/al/My Docs/a b": 1}


@pytest.mark.parametrize(
    ("written", "on_linux", "on_windows"),
    [
        (r"C:\Users\Bo\src\new.py", "/home/al/src/new.py", r"D:\My Apps\src\new.py"),
        (r"c:\Users\Bo\src\new.py", "/home/al/src/new.py", r"D:\My Apps\src\new.py"),
        (r"C:\Users\Bo\u1\u00e9", "/home/al/u1/u00e9", r"D:\My Apps\u1\u00e9"),
        (r"C:\\Users\\Bo\\src\\a", "/home/al/src/a", r"D:\\My Apps\\src\\a"),
        ("C:/Users/Bo/src/a", "/home/al/src/a", "D:/My Apps/src/a"),
        ("/c/Users/Bo/src/a", "/home/al/src/a", "/d/My Apps/src/a"),
        ("/mnt/c/Users/Bo/src/a", "/home/al/src/a", "/mnt/d/My Apps/src/a"),
        ("file:///C:/Users/Bo/src/a", "file:///home/al/src/a", "file:///D:/My%20Apps/src/a"),
    ],
)
def test_windows_spellings(written, on_linux, on_windows):
    assert text_moved(written, WINDOWS, LINUX) == on_linux
    assert text_moved(written, WINDOWS, ("win32", r"D:\My Apps")) == on_windows


@pytest.mark.parametrize(
    ("written", "on_linux", "on_windows"),
    [
        ("/Volumes/My Disk/x/a/b", "/é f/a/b", r"C:\Users\Bo\a\b"),
        (r"/Volumes/My\ Disk/x/a/b", r"/é\ f/a/b", "/c/Users/Bo/a/b"),
        ("file:///Volumes/My%20Disk/x/a/b", "file:///%C3%A9%20f/a/b", "file:///C:/Users/Bo/a/b"),
    ],
)
def test_posix_spellings(written, on_linux, on_windows):
    assert text_moved(written, MAC, ("linux", "/é f")) == on_linux
    assert text_moved(on_linux, ("linux", "/é f"), MAC) == written
    assert text_moved(written, MAC, WINDOWS) == on_windows


def test_a_share_and_a_decomposed_name():
    share = ("win32", r"\\nas\dev\app")
    assert text_moved(r"\\nas\dev\app\a //nas/dev/app/b", share, LINUX) == "/home/al/a /home/al/b"
    assert text_moved("/home/al/a/b", LINUX, share) == r"\\nas\dev\app\a\b"
    assert text_moved("/Users/cafe\u0301/a", ("darwin", "/Users/café"), LINUX) == "/home/al/a"


@pytest.mark.parametrize(
    ("windows", "posix"),
    [
        (r'cat "@\My Docs\a b.txt" x\y', r'cat "@/My Docs/a b.txt" x\y'),
        (r"cat '@\My Docs\a b.txt' x\y", r"cat '@/My Docs/a b.txt' x\y"),
        (r"@\src\a.py:12:and/or \d", r"@/src/a.py:12:and/or \d"),
        (r"grep @\src -e \d and/or", r"grep @/src -e \d and/or"),
        (r"@\app\(main)\[id]\é.tsx", "@/app/(main)/[id]/é.tsx"),
        ("@\\a\n@\\b\\\n", "@/a\n@/b/\n"),
    ],
)
def test_separators_turn_as_far_as_the_path_goes(windows, posix):
    windows, posix = windows.replace("@", WINDOWS[1]), posix.replace("@", LINUX[1])
    assert text_moved(windows, WINDOWS, LINUX) == posix
    assert text_moved(posix, LINUX, WINDOWS) == windows


def test_an_unquoted_windows_path_with_spaces_opens_on_posix():
    written = r"saved to C:\Users\Bo\My Old Docs\a.txt by you"
    assert text_moved(written, WINDOWS, LINUX) == "saved to /home/al/My Old Docs/a.txt by you"


@pytest.mark.parametrize("tail", ["My Docs/a, b; c.txt", "{{cookiecutter.name}}/a", "it's (old)/a"])
def test_a_path_field_is_one_path(tail):
    posix, windows = {"file_path": f"/home/al/{tail}"}, {"file_path": "C:\\Users\\Bo\\" + tail.replace("/", "\\")}
    assert (moved(posix, LINUX, WINDOWS), moved(windows, WINDOWS, LINUX)) == (windows, posix)


@pytest.mark.parametrize(
    "block",
    [
        {"type": "thinking", "thinking": 'a "quoted\\" /home/al {{HOME}} \\', "signature": "A+/home/al/B"},
        {"type": "redacted_thinking", "data": "A+/home/al/B"},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "A+/home/al/B"}},
        {"source": {"data": "A+/home/al/B", "media_type": "image/png", "type": "base64"}},
        {"type": "image", "data": "A+/home/al/B", "mimeType": "image/png"},
        {"file": {"base64": "/home/al/B"}},
    ],
)
def test_signed_and_binary_content_is_sealed(block):
    assert moved(["/home/al", block, "/home/al"], LINUX, MAC) == [MAC[1], block, MAC[1]]


def test_other_data_is_not_sealed():
    record = {"data": "/home/al", "text": '{"thinking":"/home/al"}'}
    assert moved(record, LINUX, MAC) == {"data": MAC[1], "text": f'{{"thinking":"{MAC[1]}"}}'}


class Counted(bytes):
    """Counts the bytes that are searched or copied."""

    work = 0

    def find(self, wanted, start=0):
        found = super().find(wanted, start)
        self.work += (found if found >= 0 else len(self)) - start + 1
        return found

    def __getitem__(self, where):
        piece = super().__getitem__(where)
        self.work += len(piece) if isinstance(piece, bytes) else 1
        return piece


def work(known, data):
    counted = Counted(data)
    known.tokenize(counted, sealed_spans(counted))
    return counted.work


@pytest.mark.parametrize(
    "unit", [b"/home/al", b" /home/al", b"/home/a", b"{{HOME", b'"data":"', b'"thinking":"\\\\\\"', b'\\"', b"\\"]
)
def test_work_is_linear_on_hostile_input(unit):
    known = tokenizer("linux", {"HOME": "/home/al"})
    small, large = (work(known, b'"data":"' + unit * count + b'"') for count in (500, 5000))
    assert large < 11 * small


def test_work_does_not_grow_with_the_number_of_projects():
    few, many = (tokenizer("win32", {f"P:{n}": rf"D:\{n}-app" for n in range(count)}) for count in (2, 200))
    assert work(many, b"text " * 1000) == work(few, b"text " * 1000)


def test_a_quote_that_never_closes_does_not_lengthen_a_path():
    arrived = carry(b"'/app/a and/or b", ("linux", "/app"), ("win32", "C:\\app"), in_json=False)
    assert arrived == b"'C:\\app\\a and/or b"


def test_each_spelling_of_a_folder_has_its_own_number():
    body, _ = tokenizer("win32", {"HOME": r"C:\Bo"}, False).tokenize(rb"C:\Bo C:/Bo /c/Bo C:/Bo")
    assert body == b"{{HOME}} {{HOME#2}} {{HOME#3}} {{HOME#2}}"


def test_a_slug_counts_only_as_a_part_of_a_path():
    known = tokens.Tokenizer([Spelling("SLUG:a", SLUG, b"-home-al")], False)
    assert known.tokenize(b"x/-home-al/y -home-al,-home-al")[0] == b"x/{{SLUG:a}}/y -home-al,-home-al"


def test_a_folder_whose_name_holds_a_token_is_not_rendered_twice():
    legend = {"HOME": Spelling("HOME", "native", b"/{{CLAUDE}}"), "CLAUDE": Spelling("CLAUDE", "native", b"/c")}
    assert tokens.restore(b"{{HOME}} {{CLAUDE}}", legend) == b"/{{CLAUDE}} /c"


def test_a_path_goes_on_past_an_escaped_letter():
    arrived = carry(json.dumps("see /home/al/é/a").encode(), LINUX, WINDOWS)
    assert json.loads(arrived) == r"see C:\Users\Bo\é\a"
