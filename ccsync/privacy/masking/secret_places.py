"""Values that are secret because of what stands before them: a name, a command, a header, a URL's user."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from ccsync.privacy.masking import secret_values as values
from ccsync.privacy.masking.placeholders import is_secret_name
from ccsync.privacy.masking.secret_values import Candidate, Find, end_of, is_random, is_stand_in, looks_real, value_at
from ccsync.rules.tokens import Span
from ccsync.support.patterns import lazy

# For `_compiled`, ¶ is a quote, and ¬ white space that may span lines and their numbers.
_QUOTE, _GAP = r"""(?:\\{0,7}["'`])""", r"(?:\s|\\{1,4}[nrt]|\d{1,6}(?:\t|\\{1,4}t|→|\\{1,4}u2192)){0,80}"
# Other than by assignment: what follows the name at once, what must stand before it, and what leads to the value.
_AFTER_A_NAME = (
    (b":-", r"\$\{", r"(?::[-=]?|[-=])(?![?+])(?=[^\s}]{1,200}\})"),  # ${NAME:-value}
    (b">\\\"'", r"<(?:\w+:)?|=¶", r"¶?>(?:<!\[CDATA\[)?"),  # <name>value
    (b"\\\"'\r\n,< ", r"[:=>] ?¶?", r"¶?,?¬¶?\w{0,12}[vV]alue¶? ?[:=] ?|</key>¬<string>"),  # name: NAME, value: …
    (b'\\":', "", r"¶ \{[^{}]{0,200}?default {1,20}= (?=¶)|: [|>]-?¬"),  # Terraform, a block in YAML
    (b"\\\"'( ", "", r"(?:¶, ?(?:default ?= ?)?|¶?[)\]]? (?:or|\|\||\?\?|\?:|\{|[=!]==?) |\()(?=¶)"),  # Calls
    (b":[ ", "", r"(?:: ?[&\w\[\] |]{1,24}|\[\d{0,3}\]| string| (?:FOR|for) \S{1,80}) = (?=¶)"),  # With a type
    (b": ", "", r"(?: :?=|:) [\w:.\[\]]{0,20}(?:from|byte|Str|String)\((?=¶)"),  # Wrapped in a call
    (  # Flags, SQL, .netrc, tables and sentences
        b" \t\\:*",
        "",
        r"(?::?\*\*:?| is:?| to| \|| --body| -b| --value)?(?: |\t|\\{1,4}t){1,32}(?:pass:)?"
        r"(?![-=*]|\d+[:.]\d|[A-Za-z][a-z-]*[!*]?(?:[\s,.]|\\|\Z))",
    ),
)
# What the command before the anchor must hold, what leads to the value, and whether a plain word will do.
_AFTER_A_CUE = (
    (r"\b(?:mysql|mariadb)", r"-p(?=\S)", True),
    (r"sshpass \Z|\b(?:docker|podman|helm|az|oc|cf) [\w ]{0,20}login ", r"-p ?", True),
    (r"\b(?:mongo|mosquitto|sqlcmd|bcp|ipmi|zip|unzip|7z|unrar|login)| -[uU] ?\S+ \Z", r"-[pP] ?(?![\d.]+:)", False),
    (r"\b(?:redis|valkey)-", r"-a ", True),
    (r"\b(?:ldap|security add|openssl enc)", r"-[wk] ", False),
    (r"\bcurl\b", r"(?:-u|--user) ¶?(?=[\w+/=-]{20,200}:(?:[\s'\\\x22]|\Z))", False),
    (r"\b(?:curl|https?|smbclient|lftp)\b", r"(?:-[uUa] ?|--(?:proxy-)?user[ =])¶?[\w.@/$-]{0,80}[:%,](?!¶\s)", True),
    (r"htpasswd \Z", r"-\w{0,3}b\w{0,3} (?:\S{1,200} ){1,2}", False),
    (r"(?:IDENTIFIED|(?i:(?:user|to) \S+ identified)) (?i:with \w+ )?\Z", r"(?i)by (?=¶|\S*\d)", True),
    (r"ConvertTo-SecureStrin\Z", r"g (?:-String )?(?=¶)", True),
    (r"(?:\A|[^\w.:*-])[\w.*-]+:\d{0,3}\Z", r"(?:\*|43\d?):(?:[\w*.@-]{1,64}:){2}(?![\da-f]{0,4}:)", False),  # .pgpass
    (r"n\Z", r"pg_(?=[A-Za-z0-9]{12}\b)", False),  # Neon's passwords are too short to be long words.
    (r"", r"(?:gin|PDO|[gG]etConnection)\((?:[^,()]{1,200}, ?){1,2}(?=¶)", False),
)
_USER_AND = r"¶?(?: ?[=:] ?)?[(\[][^,()\n]{1,100}, ?(?=¶)"  # auth=("user", "password")
_BLANK = rb" \\+(?:\n|\\n)|\\+(?:t|u2192)"  # A continued line, and the end of a line's number.
_ECHO = r"(?:echo|printf) (?:-n )?¶?(?:\w+:)?(?=\S+ ?\|[^|]*\Z)"
# The rest of a name, unless no value can follow it.
_NAME_END = lazy(rb"""[\w-]{0,40}(?=[=:<>\[*\t\r\n]|\(\w*, |\(?[\\"']|\]| (?:[^a-z]|is|to|or|for|\S{6})|\Z)""")
_ASSIGNMENT = rb"""(?:\\{0,7}["'])?\]?( {0,32}(?:=>|[:?]=|:|=(?!=)) {0,32})"""
_NAME_LETTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
_SCHEME = rb"(?i)(?:bearer|basic|token|bot|apikey) {1,4}"
_LINE_END = rb"""[ \t]{0,40}(?:\Z|[\r\n#"']|\\{1,8}[nr"])"""
# As `cat`, `cat -n` and the Read tool print a file of variables. Code that passes `name=value` is indented.
_MARGIN = rb"""(?:\A|\n|\\n|": ?"|\d(?:\t|\\t|\xe2\x86\x92|\\u2192))(?:export )?\Z"""
_NEXT_FIELD = rb"""[^\s;"\\]{1,256}; ?[A-Za-z][A-Za-z ]{1,30}="""
_USER = rb"""([\w-]{20,256})(?::x-oauth-basic|:)?@|[^\s/:"\\]{0,128}:([^\s/"\\]{1,256})@(?=[\w\[{$])"""

_PASSWORD = r"(?i)passw|passphrase|pass(?:in|out)?$|pwd?$|psk$|masterauth"
_ALSO_SECRET = r"(?i)(?:store|key|require|admin|user)pass$|pass(?:in|out)$|(?:root|bind)pw$|masterauth|psk$|authkey"
_SURELY_SECRET = r"(?i)secret|token|credential|(?:api|access|private|account|auth|master|signing|encryption).?key"
_ENDS_SECRET = r"(?i:pass(?:word|wd|phrase|in|out)|(?:-|[a-z]|db_)pass|pwd?|secret|token|[\w-]key|auth|psk)\d?$|PASS$"
_PUBLIC = ("MFkw", "MIIBIj", "AAAA")  # How public keys start.
_CODE = (
    r"[A-Za-z_][\w.]*[(\[].*|[(\[{].*|[A-Za-z_][\w.]*[,)]+|[A-Za-z_]\w*(?:[?!]?\.[a-z_][A-Za-z_]*)+[,)!]*"
    r"|[A-Z]\w*(?:Key|Token|Secret|Password|Credentials?)"
)
_PLAIN_CODE = r"(?:[A-Za-z_.]+)?(?:[(\[{][A-Za-z_.,'=()\[\]{}]*|,)"


class _Name(NamedTuple):
    text: str
    password: bool
    sure: bool  # A mere `key` is mostly something else.
    is_noun: bool  # `db_password` names a secret, `PasswordManager` does not.

    def fits(self, text: str) -> bool:
        if self.sure or "key" not in self.text.lower():
            return looks_real(text, self.password)
        return is_random(text) and not text.startswith(_PUBLIC)

    def find(self, value: Candidate, real: object) -> Find:
        return value.start, value.end, ("password" if self.password else "value") if real else ""


@cache
def _compiled(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.replace("¶", _QUOTE).replace("¬", _GAP).encode())


@lru_cache(1024)
def _secret_name(text: str) -> _Name | None:
    if not is_secret_name(text) and not re.search(_ALSO_SECRET, text):
        return None
    password = bool(re.search(_PASSWORD, text))
    sure = password or bool(re.search(_SURELY_SECRET, text))
    if not sure and re.search(r"(?i)pub|cache|idempot", text):
        return None
    return _Name(text, password, sure, bool(re.search(_ENDS_SECRET, text)))


def named_at(data: bytes, anchor: int) -> Iterator[Find]:
    """Each way to read a value for the name that holds `anchor`."""
    rest = _NAME_END.match(data, anchor)
    if not rest:
        return
    end = rest.end()
    window = data[max(0, anchor - 100) : end]
    before = window.rstrip(_NAME_LETTERS)
    if before.endswith(b"\\"):
        before = window[: len(before) + (5 if window.startswith(b"u", len(before)) else 1)]
    text = ("api_" if before[-4:].lower() == b"api " else "") + window[len(before) :].decode()
    if text in ("--password-stdin", "chpasswd") and (echo := _compiled(_ECHO).search(data, anchor - 300, end)):
        yield _password(value_at(data, echo.end()))
    name = _secret_name(text)
    if not name or before.endswith(b"{{"):
        return
    if (sign := re.compile(_ASSIGNMENT).match(data, end)) and not before.endswith(b"${"):
        yield _assigned(data, name, before, sign[1], sign.end())
    if text.lower().endswith(("auth", "credential", "credentials")) and (pair := _compiled(_USER_AND).match(data, end)):
        yield _password(value_at(data, pair.end()))
    if name.is_noun:
        yield from _beside(data, name, before, end)


def _beside(data: bytes, name: _Name, before: bytes, end: int) -> Iterator[Find]:
    for follows, ending, lead in _AFTER_A_NAME:
        gap = data[end : end + 1] in follows and _compiled(lead).match(data, end)
        if gap and _compiled(rf"(?:{ending})\Z").search(before[-24:]):
            value = value_at(data, gap.end(), rb'[^\s}"\\]*' if before.endswith(b"${") else values.FIELD)
            yield name.find(value, name.fits(value.text) and (value.quoted or not re.fullmatch(_CODE, value.text)))


def _assigned(data: bytes, name: _Name, before: bytes, sign: bytes, start: int) -> Find:
    if name.text.lower().endswith("authorization"):
        return _credential(data, end_of(rb"""b?\\{0,7}["']""", data, start))
    if name.text.lower().endswith("cookie"):
        value = value_at(data, start, values.LINE)
        return name.find(value, any(map(name.fits, re.findall(r"(?<![^=])[\w%.+/:-]+(?![^;=])", value.text))))
    if _is_connection_field(data, name, before, sign, start):
        braced = re.compile(rb"\{([^{}\s\"\\]{6,200})\}").match(data, start)  # ODBC quotes with braces.
        value = value_at(data, start)
        return name.find(value, value.text or (braced and name.fits(braced[1].decode("latin-1"))))
    at_margin = sign == b"=" and bool(re.search(_MARGIN, before[-16:]))
    in_list = sign == b"=" and before.endswith((b";", b"?", b"&"))
    variable = sign == b"=" and (name.text.isupper() or (at_margin and name.sure))
    value = value_at(data, start, values.WORD if variable and not in_list else values.FIELD)
    if variable and (name.text.isupper() or not value.quoted):
        return name.find(value, _fits_a_variable(name, value, at_margin))
    if value.quoted:
        return name.find(value, name.fits(value.text))
    is_argument = in_list or (sign == b"=" and name.text.startswith("--"))
    ends_line = bool(re.compile(_LINE_END).match(data, value.end))
    return name.find(value, _fits_bare(name, value.text, is_argument, ends_line))


def _fits_a_variable(name: _Name, value: Candidate, at_margin: bool) -> bool:
    """Its value may hold brackets and dots; only its end shows it to be a call or an argument."""
    text = value.text
    is_data = value.quoted or (at_margin and not re.fullmatch(_PLAIN_CODE, text))
    if not text or text[0] == "," or (not is_data and re.fullmatch(_CODE, text) and text[-1] in "()[],"):
        return False
    return (name.password or len(text) >= 6) if name.sure else looks_real(text, password=False)


def _fits_bare(name: _Name, text: str, is_argument: bool, ends_line: bool) -> bool:
    """In YAML and INI files the value is the rest of its line; in code a bare word is a variable or a type."""
    if re.fullmatch(_CODE, text):
        return bool(re.fullmatch(r"\w+[,)]+", text)) and is_random(text)
    if name.password and is_argument:
        return bool(text)
    return name.fits(text) and (ends_line or not re.search("(?i)passw|token|secret|key", text))


def _is_connection_field(data: bytes, name: _Name, before: bytes, sign: bytes, start: int) -> bool:
    """As in `Server=db;Password=…`, or the other way round."""
    if name.text.lower() not in ("password", "pwd") or sign.strip() != b"=":
        return False
    return bool(re.search(rb"=[^=;\s]+;\Z", before)) or (sign == b"=" and end_of(_NEXT_FIELD, data, start) > start)


def _credential(data: bytes, at: int) -> Find:
    """What follows `Bearer` or `Authorization:`."""
    value = value_at(data, end_of(_SCHEME, data, at), rb"[\w.~+/=:-]*")
    encoded = data[at : at + 6].lower() == b"basic " and re.search(r"^\w+[a-z][A-Z0-9]\w{4}", value.text)
    return value.start, value.end, "authorization" if encoded or looks_real(value.text, password=False) else ""


def _password(value: Candidate, may_be_a_word: bool = False) -> Find:
    is_word = re.fullmatch(r"\w.{3,}" if value.quoted else r"[a-zA-Z][a-z]{5,}|\d{6,}", value.text)
    return value.start, value.end, "password" if (may_be_a_word and is_word) or looks_real(value.text, True) else ""


def cued_at(data: bytes, anchor: int) -> Iterator[Find]:
    """Each way to read a password after the flag or keyword at `anchor`."""
    if data[anchor : anchor + 7].lower() == b"bearer ":
        yield _credential(data, anchor)
        return
    for holds, lead, may_be_a_word in _AFTER_A_CUE:
        if gap := _compiled(lead).match(data, anchor):
            joined = re.sub(_BLANK, b" ", data[max(0, anchor - 300) : anchor])
            if _compiled(holds).search(re.split(rb"\n|\\n|&&| \| |; ", joined)[-1]):
                yield _password(value_at(data, gap.end()), may_be_a_word)


def url_passwords(data: bytes) -> Iterator[Span]:
    # A search for one byte is ten times as quick as one for `://`.
    done, at = 0, data.find(b"@")
    while at >= 0:
        scheme = data.rfind(b"://", max(done, at - 400), at)
        user = re.compile(_USER).match(data, scheme + 3) if scheme >= 0 else None
        if not user and data.startswith((b"@tcp(", b"@unix("), at):  # Go's MySQL driver
            user = re.compile(rb"""()\w:([^\s:"'\\]+)\Z""").search(data, max(0, at - 100), at)
        if user:
            text = (user[1] or user[2]).decode("utf-8", "replace")
            if not is_stand_in(text) and (user[2] or looks_real(text, password=False)):
                yield user.span(user.lastindex or 0)
        done, at = at, data.find(b"@", at + 1)
