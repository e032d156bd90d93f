"""Watching worker processes come and go."""

import os
import time
from contextlib import suppress

import psutil

PATIENCE_SECONDS = 60


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    """An orphan that has ended stays listed until the system collects it."""
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def busy_workers(folder):
    """The process ids that `nested_job` has left in `folder`."""
    return [int(file.name) for file in folder.iterdir()]


def nested_job(folder, progress):
    """A job that keeps two workers of its own busy for good. All three sign in to `folder`."""
    from landmark_studio.support import parallel

    def stay(_):
        (folder / str(os.getpid())).touch()
        time.sleep(3600)

    parallel._cores = lambda: 2
    (folder / str(os.getpid())).touch()
    list(parallel.parallel_map(stay, [1, 2], "Staying", progress, seconds_each=3600))
