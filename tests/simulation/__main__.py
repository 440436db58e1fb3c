"""Runs many random schedules on all cores, and shrinks those that fail."""

import argparse
import gc
import multiprocessing
import os
import signal
import sys
import time
from collections import Counter
from functools import partial

from simulation import work_steps
from simulation.shrinking import outcome, scratch


def _prepare_worker():
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A schedule makes millions of short-lived objects, and looking for cycles among them that often is wasted time.
    gc.set_threshold(100_000)


def main():
    parser = argparse.ArgumentParser(prog="tests/simulate", description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int)
    parser.add_argument("--sessions", action="store_true", help="with no other data")
    parser.add_argument("--no-shrinking", action="store_true", help="only name the seeds that fail")
    parser.add_argument("--work", action="store_true", help="only work in real checkouts")
    parser.add_argument("--habits", action="store_true", help="only work, with rebases, worktrees and two repositories")
    parser.add_argument("--troubles", nargs="*", choices=work_steps.TROUBLES, help="with --work, just these")
    options = parser.parse_args()
    done, failed, start, tally = 0, 0, time.monotonic(), Counter()
    run = partial(work_steps.outcome if options.work or options.habits else outcome, options)
    with multiprocessing.Pool(initializer=_prepare_worker) as pool:
        try:
            for result in pool.imap(run, range(options.first, options.first + options.count)):
                done, failed = done + 1, failed + isinstance(result, str)
                if isinstance(result, str):
                    print(result, flush=True)
                else:
                    tally.update(result)
        except KeyboardInterrupt:
            flags = " --sessions" * options.sessions + " --work" * options.work + " --habits" * options.habits
            print(f"To continue: tests/simulate {options.first + done} {options.count - done}{flags}")
    if tally:
        print(", ".join(f"{count} {name}" for name, count in tally.items()))
    print(f"{done - failed} passed, {failed} failed, in {time.monotonic() - start:.0f} s")
    return bool(failed)


if __name__ == "__main__":
    with scratch() as home:
        os.environ["HOME"] = home
        sys.exit(main())
