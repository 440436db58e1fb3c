"""How far a value reaches, and whether it can be a secret.

The patterns read plain text and JSON at any depth alike, so a run of backslashes counts as one.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from ccsync.privacy.masking.placeholders import looks_random

Find = tuple[int, int, str]

_OPENING = rb"""(?:[bNr@]?(\\{0,7}["'`]))?"""
_ESCAPED = rb"""\\+(?![\\nrt"\s]|u00[01]|\Z)"""
_QUOTED = rb"""(?:[^\\\r\n"%s]+|""" + _ESCAPED + rb"%s)*"
WORD = rb"""(?:[^\s"`\\\x00-\x1f]+|""" + _ESCAPED + rb")*"
# Ends before the next field of a URL or a connection string, the next command, and a closing tag.
FIELD = rb"""(?:[^\s"'`\\\x00-\x1f&;<]+|[&;](?![\w .-]{1,30}=|[\s&\\"']|\Z)|<(?!/)|""" + _ESCAPED + rb")*"
LINE = _QUOTED % (b"'", b"")

_STAND_IN = (
    r"(?is)|true|false|yes|no|on|off|none|null|nil|undefined|\d{1,3},?|(.)\1*|\$[a-z_]+\d?|\$\d|%\w+%|%s|\{\w*\}|\[\w+\]"
    r"|(?:\$[({]|%\(|\{[\w.]+[\[(!:}]).*|<[\w ./-]*>.*|<[a-z _-]*"
    r"|.*(?:\{\{|\$\{|\.\.\.|…|\\u2026|\*\*\*|xxxx).*|your[\w-]*|[\w-]*[_-]here"
    r"|pass|passwd|password|pwd?|secret|token|redacted|(?-i:\$[A-Z][A-Z\d]*_[A-Z\d_]+)"
    r"|(?:sha|md|utf|base|argon|pbkdf|scram-sha|oauth|aes|rsa)-?\d{1,4}(?:i?d?|_\w+)[.,:]?"
)
_PLACE = r"(?:[~.]{0,2}/|[A-Za-z]:\\|\w{2,10}://)"


class Candidate(NamedTuple):
    start: int
    end: int
    text: str  # Empty for what stands in for a secret, or says where one is.
    quoted: bool


def end_of(pattern: bytes, data: bytes, start: int) -> int:
    match = re.compile(pattern).match(data, start)
    return match.end() if match else start


def is_stand_in(text: str) -> bool:
    return bool(re.fullmatch(_STAND_IN, text) or (re.match(_PLACE, text) and not is_random(text)))


def value_at(data: bytes, start: int, bare: bytes = FIELD) -> Candidate:
    """Up to the closing quote, or as far as the pattern `bare` reaches."""
    opened = end_of(_OPENING, data, start)
    quote = data[start:opened].lstrip(b"bNr@")
    if quote.endswith(b'"'):
        bare = _QUOTED % (b"", rb'|\\{%d,}"' % len(quote))  # A more deeply escaped `"` is part of the value.
    elif quote:
        bare = _QUOTED % (quote[-1:], rb'|\\*"(?![,}\]])')
    end = end_of(bare, data, opened)
    text = data[opened : min(end, opened + 200)].decode("utf-8", "replace")
    return Candidate(opened, end, text if data.startswith(quote, end) and not is_stand_in(text) else "", bool(quote))


def is_random(text: str) -> bool:
    if 2 * sum(map(len, re.findall(r"[A-Z][a-z]{4,}", text))) > len(text):
        return False  # As in X509KeyUsageExtension.
    return looks_random(text) or _is_jumbled(re.sub(r"[+/_=-]", "", text), 24)


def _is_jumbled(text: str, shortest: int) -> bool:
    """Cases change places more often than in any name."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", text)
    return text.isalnum() and text != text.lower() and shortest <= len(text) < 2.8 * len(words)


def looks_real(text: str, password: bool) -> bool:
    """A password may be a word and a digit; anything else must be long, too."""
    if " " in text or len(text) < (6 if password else 12):
        return False
    if is_random(text) or _is_jumbled(text, 10) or re.fullmatch(r"[0-9a-fA-F-]{32,}", text):
        return True
    changes = len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", text))
    if password:
        return bool(changes or re.search(r"[A-Za-z\d][!@#$%^&*]|[A-Za-z][_.-]\d|^[a-z]+(-[a-z]{3,}){3,}$", text))
    return changes >= 3 or (changes > 0 and bool(re.search(r"\d{3}", text)))
