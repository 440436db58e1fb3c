"""The few places in a text that deserve a closer look.

`re` is quick only while it seeks one literal start. So the text is folded until many rare anchors are the same
byte, and each pattern here starts with a literal. They may let too much through, never too little.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

NAME, CUE, KEY_EDGE = "n", "c", "e"

# Lower case, with `k` for each of bgkp, and `-` for `*` and `4`.
_FOLD = bytes.maketrans(b"ABCDEFGHIJKLMNOPQRSTUVWXYZbgp*4", b"akcdefkhijklmnokqrstuvwxyzkkk--")
# An empty group ends each branch, and the letters beside the pattern say what each stands for. A branch that
# starts with a plain letter is the cheapest to reject.
_PASSES = (
    (
        # PRIVATE KEY; key, token, pass, cookie, pw, psk, _PAT=, sig=, signature=
        rb"k(?:ey(?<=te key)[ -][k-]()|ey(?![sw,)])(?:(?<=[\w.-]key)|(?<=i key)|(?=\W{1,8}[\w+/-]{16}))()"
        rb"|en(?<=token)(?![si.,)])()|ass(?!e|ink|(?<= kass)[\\\n])()|ie(?<=cookie)()|wd?\b()|sk\b()|at=()"
        rb"|=(?<=sik=)()|nature=()"
        # Bearer, IDENTIFIED BY, login(, PDO(, getConnection(, SecureString, npg_
        rb"|earer ()|y (?:(?<=ied ky )|(?=\\*'))()|in\(()|do\(()|etconnection\(()| (?<=estrink )()|k_(?<=nkk_)())",
        KEY_EDGE + NAME * 9 + CUE * 7,
    ),
    (rb"cre(?:t|denti)()", NAME),
    (rb"uth(?!or(?!iz)|en)()", NAME),
    # A flag; a port of PostgreSQL, or `*`, in .pgpass
    (rb"-(?:(?<= -)(?:[ku]|[aw] |-user|-kroxy-)|3\d?:|:(?<=:-:))()", CUE),
)
_LOWER = b"abcdefghijklmnopqrstuvwxyz_-"
_WORD_LETTERS = _LOWER + _LOWER.upper() + b"0123456789~"
_WORD_FOLD = bytes(byte in _WORD_LETTERS for byte in range(256))
_LONG_WORD = b"\1" * 20
_NAME_OR_ID = rb"toolu_|msg_|req_|(?:[\da-f]{8}-[\da-f-]{27}|[nt]?[A-Z\d]*_[A-Z\d_]*|[a-z-]+\d[\d-]*)\Z"


def candidates(data: bytes) -> Iterator[tuple[str, int]]:
    """A kind of secret and a position inside its name or cue."""
    folded = bytearray(data).translate(_FOLD)  # Quicker than bytes.translate, even with the copy.
    for pattern, kinds in _PASSES:
        for match in re.finditer(pattern, folded):
            yield kinds[(match.lastindex or 0) - 1], match.start()


def long_words(data: bytes) -> Iterator[int]:
    """Where those start that have some capitals or digits, except constants and the ids that fill a transcript."""
    folded = bytearray(data).translate(_WORD_FOLD)
    folded.append(0)
    find = folded.find
    start, is_name = find(_LONG_WORD), re.compile(_NAME_OR_ID).match
    while start >= 0:
        end = find(0, start)
        word = data[start:end]
        if len(word.translate(None, _LOWER)) > 3 and not is_name(word):
            yield start
            if data[end : end + 1] in b"+/" and (base64 := re.compile(rb"[A-Za-z0-9+/]{200,}").match(data, end)):
                end = base64.end()
        start = find(_LONG_WORD, end)
