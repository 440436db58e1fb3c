"""Visits every state of two machines that share a conversation, and prints their number or the shortest failure.

With no option, it explores three worlds, which take about a minute together.
"""

import argparse
import gc
import sys
import time

from exploration.model import Bounds
from exploration.search import explore

_USUAL = (Bounds(moves=0), Bounds(rollbacks=0), Bounds(turns=2))


def main():
    parser = argparse.ArgumentParser(prog="tests/explore", description=__doc__, argument_default=argparse.SUPPRESS)
    for name, default in Bounds()._asdict().items():
        parser.add_argument(f"--{name}", type=int, help=f"at most so many ({default} if only others are given)")
    given = vars(parser.parse_args())
    gc.disable()  # Millions of values stay to the end, so looking for garbage among them is a waste.
    for bounds in [Bounds(**given)] if given else _USUAL:
        start, result = time.monotonic(), explore(bounds)
        if result.fault:
            print(f"After this history, {result.fault}:", *result.history, sep="\n  ")
            return 1
        print(f"All {result.states} states hold, in {time.monotonic() - start:.0f} s: {bounds}", flush=True)
        gc.collect()
    return 0


if __name__ == "__main__":
    sys.exit(main())
