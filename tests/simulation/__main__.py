"""`python -m simulation FIRST COUNT [sessions]`, with the checkout and `tests` on the path: many schedules."""

import multiprocessing
import os
import sys
import tempfile

from simulation.schedule import STEPS_OF_KINDS, Schedule


def failure_of(seed):
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None) as folder:
        try:
            Schedule(folder, seed, kinds=() if sys.argv[3:] else STEPS_OF_KINDS).run()
        except AssertionError as error:
            return f"seed {seed}: {str(error).splitlines()[-1][:200]}"
    return None


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    failed = 0
    with multiprocessing.Pool() as pool:
        for failure in filter(None, pool.imap(failure_of, range(first, first + count), 10)):
            failed += 1
            print(failure, flush=True)
    print(f"{count - failed} passed, {failed} failed")
    sys.exit(bool(failed))
