"""A failing schedule, cut down to the steps that it needs."""

import json
import os
import tempfile

from simulation.schedule import Schedule, all_kinds, script_for


def scratch():
    return tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None)


def failure_of(seed, kinds, script=None):
    with scratch() as folder:
        try:
            Schedule(folder, seed, kinds, script).run()
        except AssertionError as error:
            return error
    return None


def _check_that_failed(failure):
    trace = failure.__cause__.__traceback__
    while trace.tb_next:
        trace = trace.tb_next
    return trace.tb_frame.f_code, trace.tb_lineno


def shrunk(seed, kinds, failure):
    """A script that still fails the same check, of which no single step can be left out, and that failure."""
    script = script_for(seed, kinds)
    wanted, size = _check_that_failed(failure), len(script.steps) // 2
    while size:
        start, before = 0, len(script.steps)
        while start < len(script.steps):
            fewer = script._replace(steps=script.steps[:start] + script.steps[start + size :])
            if (found := failure_of(seed, kinds, fewer)) and _check_that_failed(found) == wanted:
                script, failure = fewer, found
            else:
                start += size
        size = size // 2 or int(len(script.steps) < before)
    return script, failure


def outcome(options, seed):
    kinds = () if options.sessions else all_kinds(seed)
    failure = failure_of(seed, kinds)
    if failure and not options.no_shrinking:
        script, failure = shrunk(seed, kinds, failure)
        stored = json.dumps({"seed": seed, "all_data": bool(kinds), **script._asdict()})
        return f"seed {seed}, shrunk:\n{failure}\nFor a file in tests/simulation/failed:\n{stored}\n"
    return failure and f"seed {seed}: {str(failure).splitlines()[-1]}"
