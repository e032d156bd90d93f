"""A program's processor time, which a busy machine distorts less than the time on the clock."""

import time
from contextlib import suppress

import psutil


def cpu_seconds():
    """Return the CPU time of this process and of its workers, whether they run or have ended."""
    own = psutil.Process()
    ended = own.cpu_times()
    seconds = time.process_time() + ended.children_user + ended.children_system
    for worker in own.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            used = worker.cpu_times()
            seconds += used.user + used.system + used.children_user + used.children_system
    return seconds
