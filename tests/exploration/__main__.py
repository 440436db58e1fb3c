"""Visits every state of two machines that share a conversation, and prints their number or the shortest failure."""

import argparse
import sys
import time

from exploration.model import Bounds
from exploration.search import explore


def main():
    parser = argparse.ArgumentParser(prog="tests/explore", description=__doc__)
    for name, default in Bounds()._asdict().items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"at most so many (default: {default})")
    bounds, start = Bounds(**vars(parser.parse_args())), time.monotonic()
    result = explore(bounds)
    if result.fault:
        print(f"After this history, {result.fault}:", *result.history, sep="\n  ")
    else:
        print(f"All {result.states} states hold, in {time.monotonic() - start:.0f} s: {bounds}")
    return bool(result.fault)


if __name__ == "__main__":
    sys.exit(main())
