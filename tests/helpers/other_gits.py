"""Other versions of git, from conda-forge."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

OLDEST, NEWEST = "2.29.2", "2.56.0"


def folder_of(version):
    """The folder to put on the PATH."""
    prefix = Path(tempfile.gettempdir()) / f"git-{version}"
    with open(f"{prefix}.lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "only-git").exists():
            if not shutil.which("micromamba"):
                go_without = pytest.fail if os.environ.get("CCSYNC_REQUIRE_CLIENT") == "1" else pytest.skip
                go_without(f"micromamba is not installed, so git {version} is NOT tested")
            shutil.rmtree(prefix, ignore_errors=True)
            command = ["micromamba", "create", "--quiet", "-y", "-p", prefix, "-c", "conda-forge", f"git={version}"]
            subprocess.run(command, check=True, capture_output=True)
            (prefix / "only-git").mkdir()
            for program in prefix.glob("bin/git*"):
                (prefix / "only-git" / program.name).symlink_to(program)
    return prefix / "only-git"
