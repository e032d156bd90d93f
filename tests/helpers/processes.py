"""Helpers for tests that watch worker processes start and end."""

import os
import time
from contextlib import suppress

import psutil

PATIENCE_SECONDS = 60
HOUR = 3600


def wait_until(condition):
    """Poll `condition()` until it is true. Fail the test if that takes too long."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    """Whether a process is alive. One that has ended may still be listed, as a zombie."""
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def busy_workers(folder):
    """Return the process ids that `nested_job` has left in `folder`."""
    return [int(file.name) for file in folder.iterdir()]


def nested_job(folder, progress):
    """A job that starts two workers of its own, and keeps them busy until it is stopped.

    Each of the three processes leaves a file in `folder` that is named by its process id.
    """
    from landmark_studio.support import parallel

    def stay(_):
        (folder / str(os.getpid())).touch()
        time.sleep(HOUR)

    parallel._cores = lambda: 2
    (folder / str(os.getpid())).touch()
    list(parallel.parallel_map(stay, [1, 2], "Staying", progress, seconds_each=HOUR))
