import multiprocessing
import os
import time
from itertools import islice

import psutil
import pytest

from landmark_studio.support import parallel
from landmark_studio.support.errors import Cancelled, StudioError
from landmark_studio.support.parallel import parallel_map


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(parallel, "_cores", lambda: 2)


def test_a_small_job_stays_in_this_process():
    calls = []
    outputs = parallel_map(lambda n: (n, os.getpid()), range(3), "s", lambda *c: calls.append(c))
    assert list(outputs) == [(n, os.getpid()) for n in range(3)]
    assert calls == [("s", n, 3) for n in range(4)]


def test_a_long_job_moves_to_single_threaded_workers_and_streams_in_order():
    def work(number):
        time.sleep(0.02)
        return number, os.getpid(), os.environ.get("OPENCV_FOR_THREADS_NUM")

    outputs = parallel_map(work, range(10**9), "s")
    numbers, processes, threads = zip(*islice(outputs, 50), strict=True)
    outputs.close()
    assert numbers == tuple(range(50))
    assert processes[0] == os.getpid() != processes[-1]
    assert threads[-1] == "1"


def test_cancelling_stops_workers_in_the_middle_of_an_item():
    calls = []

    def progress(*call):
        calls.append(call)
        if len(calls) > 3:
            raise Cancelled

    before = set(psutil.Process().children())
    with pytest.raises(Cancelled):
        list(parallel_map(time.sleep, [600, 600], "s", progress, seconds_each=600))
    assert set(psutil.Process().children()) <= before


def test_a_worker_that_dies_is_reported():
    with pytest.raises(StudioError, match="worker process died"):
        list(parallel_map(os._exit, [1, 1], "s", seconds_each=10))


def test_a_daemon_process_works_alone(monkeypatch):
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    outputs = parallel_map(lambda n: (n, os.getpid()), range(9), "s", seconds_each=10)
    assert list(outputs) == [(n, os.getpid()) for n in range(9)]


def test_an_exception_in_a_worker_keeps_its_type_and_tells_where_it_arose():
    def work(number):
        return 1 / number

    with pytest.raises(ZeroDivisionError) as caught:
        list(parallel_map(work, [1, 0], "s", seconds_each=10))
    assert "in work" in caught.value.__notes__[0]
