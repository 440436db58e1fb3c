"""Running the `age` program on a stream."""

from __future__ import annotations

import contextlib
import subprocess
import threading
from collections.abc import Generator, Iterable

from ccsync.support import system
from ccsync.support.errors import Failure
from ccsync.support.text import Text
from ccsync.vault.git.process import pipe

CHUNK = 4 << 20


class AgeRefused(Failure):
    def __init__(self, reason: str) -> None:
        super().__init__(
            Text("age failed: {reason}. Check the key file, or give it anew: `ccsync init --key FILE`.", reason=reason)
        )
        self.reason = reason


def run(words: list[str], source: Iterable[bytes] = ()) -> Generator[bytes, None, None]:
    """The output, in pieces of `CHUNK` bytes. It is known to be whole only when it has ended without an error."""
    try:
        process = subprocess.Popen(
            words,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            creationflags=system.HIDDEN_WINDOW,
        )
    except FileNotFoundError:
        raise Failure(
            Text(
                "An encrypted vault needs the program {name}, which is not on the PATH. "
                "Install age: https://age-encryption.org",
                name=words[0],
            )
        ) from None
    mishaps: list[Exception] = []

    def feed() -> None:
        # If age stops reading, it says why itself.
        with contextlib.suppress(OSError), pipe(process.stdin) as sink:
            try:
                sink.writelines(source)
            except Exception as error:
                mishaps.append(error)

    feeder = threading.Thread(target=feed, daemon=True)
    feeder.start()
    with process:
        try:
            yield from iter(lambda: pipe(process.stdout).read(CHUNK), b"")
            complaint = pipe(process.stderr).readline().decode("utf-8", "replace")
            process.wait()
        finally:
            process.kill()
            feeder.join()
    if mishaps and not (process.returncode and isinstance(mishaps[0], OSError)):
        raise mishaps[0]
    if process.returncode:
        raise AgeRefused(
            complaint.strip().removeprefix("age: ").removeprefix("error: ")[:300] or str(process.returncode)
        )


def encrypt(key_file: str, source: Iterable[bytes]) -> Generator[bytes, None, None]:
    return run(["age", "--encrypt", "--identity", key_file], source)


def decrypt(key_file: str, source: Iterable[bytes]) -> Generator[bytes, None, None]:
    return run(["age", "--decrypt", "--identity", key_file], source)
