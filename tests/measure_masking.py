"""python tests/measure_masking.py [FOLDER...]

Prints all that masking hits under the folders, and its speed. Without one, prints how many made-up secrets it catches.
"""

import json
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from privacy.masking import secret_corpus as corpus

from ccsync.privacy.masking import telling
from ccsync.privacy.masking.masks import Masker

SKIPPED = {"site-packages", "__pycache__", ".git"}
SUFFIXES = {".py", ".jsonl", ".json", ".md", ".txt", ".js", ".cjs", ".mjs", ".ts"}
BLOCK = 4_000_000


def as_transcript(data):
    text = data.decode("utf-8", "replace")
    records = ({"type": "user", "message": {"content": text[at : at + 4000]}} for at in range(0, len(text), 4000))
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def measure(folder):
    masker, blocks = Masker(), [bytearray()]
    files = size = lines = plain = quoted = 0
    for path in sorted(folder.rglob("*")):
        if path.suffix not in SUFFIXES or SKIPPED & set(path.relative_to(folder).parts) or not path.is_file():
            continue
        data, in_json = path.read_bytes(), path.suffix == ".jsonl"
        files, size, lines = files + 1, size + len(data), lines + data.count(b"\n")
        for start, end, label in masker.find(data, in_json=in_json):
            plain += 1
            print(path.relative_to(folder), label, data[max(0, start - 30) : start], data[start:end][:50])
        if len(blocks[-1]) > BLOCK:
            blocks.append(bytearray())
        blocks[-1] += data if in_json else as_transcript(data)
    began = time.process_time()
    for block in blocks:
        quoted += masker.mask(bytes(block), in_json=True)[1]
    speed = (time.process_time() - began) * 1e8 / max(1, sum(map(len, blocks)))
    print(f"{folder}: {files} files, {size / 1e6:.1f} MB, {lines} lines; {plain} hits as they are, {quoted} as JSONL")
    print(f"{speed:.2f} CPU seconds per 100 MB of JSONL")
    met = [each.decode("utf-8", "replace") for each in masker.detected]
    learned = sorted([*filter(telling.is_telling, met), *telling.in_env_file(corpus.STOCK_ENV_FILE)])
    more = sum(Masker(learned).mask(bytes(block), in_json=True)[1] for block in blocks) - quoted
    print(f"{more} more hits with the values that it would have learned: {learned}")


def recall(seed=100):
    places = (corpus.PLACES, corpus.LATER_PLACES, corpus.FRESH_PLACES)
    for cases in (corpus.tokens(seed, 8), *(corpus.named(seed, 8, each) for each in places)):
        groups, missed = corpus.score(Masker(), cases)
        for (_, name), count in missed.most_common():
            print(f"    missed {count}: {name!r}")
        for group, (caught, total) in groups.items():
            print(f"{group}: {caught} of {total}, {caught / total:.1%}")


if __name__ == "__main__":
    if not sys.argv[1:]:
        recall()
    for argument in sys.argv[1:]:
        measure(Path(argument))
