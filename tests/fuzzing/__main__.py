"""Runs atheris on each target, in a process of its own. An input that fails goes to `finds/`, and is then a test."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["ccsync"]):
    from fuzzing.targets import FINDS, TARGETS


def fuzz(name, seconds):
    check, samples = TARGETS[name]
    corpus = Path(os.environ["HOME"], name)
    corpus.mkdir()
    for number, sample in enumerate(samples()):
        (corpus / str(number)).write_bytes(sample)
    FINDS.mkdir(exist_ok=True)
    flags = [f"-max_total_time={seconds}", "-timeout=5", f"-artifact_prefix={FINDS}/{name}-", "-verbosity=0"]
    atheris.Setup([name, str(corpus), "-print_final_stats=1", *flags], check)
    atheris.Fuzz()


if __name__ == "__main__":
    if sys.argv[1] == "--one":
        fuzz(*sys.argv[2:])
    failed = False
    for target in sys.argv[2:] or TARGETS:
        print(f"== {target}", flush=True)
        with tempfile.TemporaryDirectory() as home:
            variables = {"HOME": home, "TMPDIR": home, **{key: os.environ[key] for key in ("PATH", "PYTHONPATH")}}
            command = [sys.executable, "-m", "fuzzing", "--one", target, sys.argv[1]]
            failed |= subprocess.run(command, env=variables).returncode != 0
    sys.exit(failed)
