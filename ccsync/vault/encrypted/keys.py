"""Key files. One is never overwritten, since it may be the only way into a vault."""

from __future__ import annotations

import codecs
import hashlib
import os
import re

from ccsync.support import files
from ccsync.support.errors import Failure
from ccsync.support.patterns import lazy
from ccsync.support.text import Text
from ccsync.vault.encrypted import age

_USUAL_NAME = "key.txt"
_SECRET = lazy(r"^[ \t]*(AGE-SECRET-KEY-[A-Z0-9-]+)", re.M)


def read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read(1 << 16)
    except OSError as error:
        raise Failure(
            Text(
                "Cannot read the key file {path}: {reason}. "
                "Copy it from a machine that uses the vault, and run `ccsync init --key FILE`.",
                path=path,
                reason=error.strerror,
            )
        ) from None
    return parse(data, path)


def parse(data: bytes, path: str) -> str:
    secrets = _secrets(data)
    if len(secrets) != 1:
        raise Failure(
            Text(
                "{path} must hold exactly one key, a line that starts with AGE-SECRET-KEY-. "
                "Run `ccsync init --key FILE` with the vault's key file.",
                path=path,
            )
        )
    return secrets.pop()


def _secrets(data: bytes) -> set[str]:
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return set(_SECRET.findall(data.decode("utf-16" if wide else "utf-8-sig", "replace")))


def fingerprint(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()[:16]


def keep(folder: str, secret: str) -> tuple[str, bool]:
    """The file in `folder` that holds the key as age reads it, and whether that file is new."""
    content, path = f"{secret}\n".encode(), os.path.join(folder, _USUAL_NAME)
    if os.path.exists(path) and files.read(path) != content:
        path = os.path.join(folder, f"key-{fingerprint(secret)}.txt")
    new = not os.path.exists(path)
    files.write(path, [content])
    return path, new


def own(folder: str) -> tuple[str, bool]:
    """Like `keep`, for a new key, or the one that an interrupted set-up made and may have used."""
    path = os.path.join(folder, _USUAL_NAME)
    return keep(folder, read(path) if os.path.exists(path) else _secrets(b"".join(age.run(["age-keygen"]))).pop())


def check(path: str) -> None:
    """Raises unless age is there and takes this key."""
    try:
        list(age.encrypt(path, ()))
    except age.AgeRefused:
        raise Failure(
            Text("age does not take this key: it may be cut short or mistyped. Copy the key file again.")
        ) from None
