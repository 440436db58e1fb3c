"""A model of how Claude Code writes and resumes a transcript. It shares no code with ccsync."""

import json
import re
import uuid
from pathlib import Path


def slug(directory):
    """The client's rule, for names of up to 200 characters."""
    return re.sub(r"[^A-Za-z0-9]", lambda match: "--" if match[0] > "\uffff" else "-", str(directory))


def encode(record):
    return json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


def load(path):
    """The records of a file. Like the client, it skips whatever is not one."""
    found = []
    for line in Path(path).read_bytes().split(b"\n"):
        try:
            record = json.loads(line)
        except ValueError:
            continue
        if isinstance(record, dict):
            found.append(record)
    return found


def resumed(records):
    """The records that a resume shows, oldest first, reaching back through compactions."""
    by_uuid = {record["uuid"]: record for record in records if "uuid" in record}
    parents = {name: r.get("parentUuid") or r.get("logicalParentUuid") for name, r in by_uuid.items()}
    parents.update(_in_one_chain(by_uuid))
    pointers = [record.get("leafUuid") for record in records if record.get("type") == "last-prompt"]
    leaf = pointers[-1] if pointers and pointers[-1] in by_uuid else next(reversed(by_uuid), None)

    def ancestors(name):
        while name in by_uuid:
            yield name
            name = parents[name]

    shown = next((chain for chain in (set(ancestors(name)) for name in reversed(by_uuid)) if leaf in chain), set())
    return [record for name, record in by_uuid.items() if name in shown]


def _in_one_chain(by_uuid):
    """Each result of parallel calls is written below its own call, but the client takes it to follow all before it."""
    latest, parents = {}, {}
    for name, record in by_uuid.items():
        is_result = "tool_result" in _block_types(record)
        call = by_uuid.get(record.get("parentUuid"), {}) if is_result else record
        if "tool_use" in _block_types(call) and (answer := call["message"].get("id")):
            if is_result and answer in latest:
                parents[name] = latest[answer]
            latest[answer] = name
    return parents


def _block_types(record):
    content = record.get("message", {}).get("content")
    return [block.get("type") for block in content] if isinstance(content, list) else []


def said(records):
    """What the user typed, without meta records and local commands."""
    typed = [r["message"]["content"] for r in records if r.get("type") == "user" and not r.get("isMeta")]
    return [text for text in typed if isinstance(text, str) and not text.startswith("<")]


class Client:
    """One running client. It reads its transcript once, at the start, and from then on only appends."""

    def __init__(self, path, cwd, new_id=lambda: str(uuid.uuid4())):
        self.path, self.cwd, self.new_id = Path(path), str(cwd), new_id
        self.session = self.path.stem
        self.extra = {}
        self.witness = lambda record: None
        """Is shown each record that this client adds to the chain."""
        self.load()

    def load(self):
        records = load(self.path) if self.path.exists() else []
        self.chain = resumed(records)
        self.unpointed = None
        """After a rewind, the records that no pointer leads to yet. The next client will not show them."""
        titles = [record["customTitle"] for record in records if record.get("type") == "custom-title"]
        self.title = titles[-1] if titles else None

    def write(self, *records):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        torn = self.path.exists() and self.path.stat().st_size and not self._ends_in_newline()
        with self.path.open("ab") as file:
            file.write((b"\n" if torn else b"") + b"".join(map(encode, records)))

    def _ends_in_newline(self):
        with self.path.open("rb") as file:
            file.seek(-1, 2)
            return file.read() == b"\n"

    def note(self, kind, **fields):
        self.write({"type": kind, **fields, "sessionId": self.session})

    def link(self, kind, **fields):
        """Append a record to the chain."""
        record = {
            "parentUuid": self.chain[-1]["uuid"] if self.chain else None,
            "isSidechain": False,
            "type": kind,
            "uuid": self.new_id(),
            "timestamp": "2026-12-01T10:00:00.000Z",
            "cwd": self.cwd,
            "sessionId": self.session,
            "version": "2.1.358",
            **self.extra,
            **fields,
        }
        self.write(record)
        self.chain.append(record)
        self.witness(record)
        if self.unpointed is not None:
            self.unpointed.append(record)
        return record

    def turn(self, prompt, answer="ok", pointer=True):
        asked = self.link("user", message={"role": "user", "content": prompt})
        self.link("assistant", message={"role": "assistant", "content": [{"type": "text", "text": answer}]})
        self.link("system", subtype="turn_duration")
        if pointer:
            self.point()
        return asked["uuid"]

    def point(self):
        self.unpointed = None
        if self.chain:
            self.note("last-prompt", leafUuid=self.chain[-1]["uuid"])

    def rewind(self, prompts=1):
        """Go back to before the last prompts. That writes nothing. Returns the records that are left behind."""
        starts = [index for index, record in enumerate(self.chain) if said([record])]
        self.chain, dropped = self.chain[: starts[-prompts]], self.chain[starts[-prompts] :]
        self.unpointed = self.unpointed or []
        return dropped

    def compact(self):
        self.link("system", subtype="compact_boundary", parentUuid=None, logicalParentUuid=self.chain[-1]["uuid"])
        self.link("user", isCompactSummary=True, message={"role": "user", "content": "<summary>so far</summary>"})
        self.point()

    def rename(self, title):
        self.title = title
        self.note("custom-title", customTitle=title)
        self.link("system", subtype="local_command", content="<command-name>/rename</command-name>")
        self.link("user", isMeta=True, message={"role": "user", "content": "<system-reminder>named</system-reminder>"})
        self.point()

    def change_directory(self, directory):
        """`/cd`: the file and its folder move."""
        target = self.path.parent.parent / slug(directory) / self.path.name
        target.parent.mkdir(exist_ok=True)
        if self.path.with_suffix("").exists():
            if target != self.path and target.with_suffix("").exists():
                target.with_suffix("").rename(target.with_suffix(f".superseded-{self.new_id()}"))
            self.path.with_suffix("").rename(target.with_suffix(""))
        self.path, self.cwd = self.path.rename(target), str(directory)
        self.note("relocated", relocatedCwd=self.cwd)
        self.link("system", subtype="local_command", content="<command-name>/cd</command-name>")
        self.point()

    def close(self):
        if self.title:
            self.note("custom-title", customTitle=self.title)
        self.note("mode", mode="normal")
        self.point()

    def use(self, tool, output="", *, failed=False, **given):
        call = {"type": "tool_use", "id": self.new_id(), "name": tool, "input": given}
        self.link("assistant", message={"role": "assistant", "content": [call]})
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": output, "is_error": failed}
        self.link("user", message={"role": "user", "content": [result]})

    def use_together(self, *outputs, before_each_result=lambda: None):
        """Parallel calls form a tree: each result is a child of its own call."""
        message, calls = {"role": "assistant", "id": self.new_id()}, []
        for _ in outputs:
            call = {"type": "tool_use", "id": self.new_id(), "name": "Read", "input": {}}
            calls.append((call["id"], self.link("assistant", message={**message, "content": [call]})["uuid"]))
        for (call, parent), output in zip(calls, outputs):
            before_each_result()
            result = {"type": "tool_result", "tool_use_id": call, "content": output}
            self.link("user", parentUuid=parent, message={"role": "user", "content": [result]})
