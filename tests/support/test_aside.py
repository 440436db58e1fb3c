import contextlib
import os

import pytest

from ccsync.support.aside import Aside


def answers(work, *jobs):
    with contextlib.closing(Aside(work)) as aside:
        return [aside.begin(job) or aside.result() for job in jobs]


def test_jobs_of_any_size_are_done_by_one_other_process():
    (one, small), (other, large) = answers(lambda job: (os.getpid(), job * 2), "a", b"x" * (1 << 20))
    assert one == other != os.getpid() and (small, large) == ("aa", b"x" * (2 << 20))
    with pytest.raises(ChildProcessError):
        os.waitpid(one, 0)


def test_a_job_that_dies_there_is_done_here_and_so_are_the_next():
    here = os.getpid()
    assert answers(lambda job: job if os.getpid() == here or job == 1 else os._exit(9), 1, 2, 3) == [1, 2, 3]


def test_an_error_is_raised_here():
    with pytest.raises(ZeroDivisionError):
        answers(lambda job: 1 / job, 0)


def test_it_works_where_no_process_can_be_made(monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    assert answers(str, 1, 2) == ["1", "2"]


def test_the_fork_keeps_no_pipe_of_this_process_open():
    reading, writing = os.pipe()
    with contextlib.closing(Aside(str)) as aside, open(reading, "rb", buffering=0) as pipe:
        aside.begin(1)
        aside.result()
        os.close(writing)
        os.set_blocking(reading, False)
        assert pipe.read() == b""
