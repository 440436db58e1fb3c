"""`dying.py N WORDS…` is ccsync, killed just before its Nth change to a checkout or to what it notes of one."""

import itertools
import os
import signal
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from ccsync.__main__ import main
from ccsync.kinds.work.repo import Repo
from ccsync.support import files, system

steps, last = itertools.count(), int(sys.argv.pop(1))


def mortal(real, counts):
    def call(*arguments, **options):
        if counts(*arguments, **options) and next(steps) == last:
            os.kill(os.getpid(), signal.SIGKILL)
        return real(*arguments, **options)

    return call


for owner, name in ((system, "replace"), (files, "remove"), (files, "link")):
    setattr(owner, name, mortal(getattr(owner, name), lambda path, *_, **__: "/cache/" not in path))
Repo.direct = mortal(Repo.direct, lambda *_, **options: "GIT_OBJECT_DIRECTORY" not in options)
main()
