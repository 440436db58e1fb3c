"""A failing schedule, cut down to the steps that it needs."""

import os
import tempfile

from simulation.schedule import Schedule, all_kinds


def scratch():
    return tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None)


def failure_of(seed, kinds, steps=None):
    with scratch() as folder:
        try:
            Schedule(folder, seed, kinds).run(steps)
        except AssertionError as error:
            return error
    return None


def _check_that_failed(failure):
    trace = failure.__cause__.__traceback__
    while trace.tb_next:
        trace = trace.tb_next
    return trace.tb_frame.f_code, trace.tb_lineno


def shrunk(seed, kinds, failure):
    """Steps that still fail the same check, of which no single one can be left out, and that failure."""
    with scratch() as folder:
        steps = Schedule(folder, seed, kinds).steps()
    wanted, size = _check_that_failed(failure), len(steps) // 2
    while size:
        start, before = 0, len(steps)
        while start < len(steps):
            fewer = steps[:start] + steps[start + size :]
            if (found := failure_of(seed, kinds, fewer)) and _check_that_failed(found) == wanted:
                steps, failure = fewer, found
            else:
                start += size
        size = size // 2 or int(len(steps) < before)
    return steps, failure


def outcome(options, seed):
    kinds = () if options.sessions else all_kinds(seed)
    failure = failure_of(seed, kinds)
    if failure and not options.no_shrinking:
        return f"seed {seed}, shrunk:\n{shrunk(seed, kinds, failure)[1]}\n"
    return failure and f"seed {seed}: {str(failure).splitlines()[-1]}"
