"""Runs many random schedules on all cores, and shrinks those that fail."""

import argparse
import multiprocessing
import os
import signal
import sys
import time
from functools import partial

from simulation.shrinking import outcome, scratch


def main():
    parser = argparse.ArgumentParser(prog="tests/simulate", description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int)
    parser.add_argument("--sessions", action="store_true", help="with no other data")
    parser.add_argument("--no-shrinking", action="store_true", help="only name the seeds that fail")
    options = parser.parse_args()
    done, failed, start = 0, 0, time.monotonic()
    with multiprocessing.Pool(None, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        try:
            for failure in pool.imap(partial(outcome, options), range(options.first, options.first + options.count)):
                done, failed = done + 1, failed + bool(failure)
                if failure:
                    print(failure, flush=True)
        except KeyboardInterrupt:
            flags = " --sessions" * options.sessions
            print(f"To continue: tests/simulate {options.first + done} {options.count - done}{flags}")
    print(f"{done - failed} passed, {failed} failed, in {time.monotonic() - start:.0f} s")
    return bool(failed)


if __name__ == "__main__":
    with scratch() as home:
        os.environ["HOME"] = home
        sys.exit(main())
