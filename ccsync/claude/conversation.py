"""A transcript as a person reads it: what each record says."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ccsync.claude import records
from ccsync.support.files import Json
from ccsync.support.shapes import items, mapping

PROMPT, ANSWER, CALL, RESULT, ERROR, COMPACTION = "prompt", "answer", "call", "result", "error", "compaction"
EDITING_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
SUBAGENT_TOOLS = ("Agent", "Task")
_SUBJECTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "path", "description", "skill")


class Said(NamedTuple):
    kind: str
    text: str
    """Of a call, what it is about: the command, or the file."""
    block: Json
    """Of a call or its result, the whole of it."""


def _between(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]


def as_typed(record: Json) -> str:
    """A prompt as it stood in the input line, also if it was a slash command or a shell line."""
    if record.get("isMeta") or record.get("isSidechain"):
        return ""
    text = records.prompt(record)
    if text.startswith("<command-message>"):
        return f"{_between(text, 'command-name')} {_between(text, 'command-args')}".strip()
    if text.startswith("<bash-input>"):
        return "!" + _between(text, "bash-input")
    queued = mapping(record.get("attachment"))
    if queued.get("type") == "queued_command" and queued.get("commandMode") == "prompt":
        return _text_of(queued.get("prompt"))
    blocks = items(mapping(record.get("message")).get("content"))
    if blocks[1:] and records.typed(record):
        # An editor puts its notes, in tags, before what was typed.
        texts = (records.text(mapping(block), "text") for block in blocks)
        return "\n".join(each for each in texts if each and not each.startswith(("<ide_", "<system-reminder>")))
    return records.typed(record)


def _text_of(content: object) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(filter(None, (records.text(mapping(block), "text") for block in items(content))))


def said(record: Json) -> Iterator[Said]:
    message = mapping(record.get("message"))
    content = message.get("content")
    if record.get("type") == "assistant":
        blocks = [{"text": content}] if isinstance(content, str) else map(mapping, items(content))
        for block in blocks if message.get("model") != "<synthetic>" else ():
            if block.get("type") == "tool_use":
                given = mapping(block.get("input"))
                yield Said(CALL, next(filter(None, (records.text(given, key) for key in _SUBJECTS)), ""), block)
            elif text := records.text(block, "text"):
                yield Said(ANSWER, text, {})
    elif record.get("isCompactSummary"):
        yield Said(COMPACTION, _text_of(content), {})
    elif typed := as_typed(record):
        yield Said(PROMPT, typed, {})
    else:
        for block in map(mapping, items(content)):
            if block.get("type") == "tool_result":
                yield Said(ERROR if block.get("is_error") else RESULT, _text_of(block.get("content")), block)
