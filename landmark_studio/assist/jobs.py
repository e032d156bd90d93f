"""Long work in a process of its own, where it cannot hold up the window and can always be stopped.

Idle workers are kept, so that the next job does not pay for its imports again.
"""

import atexit
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from landmark_studio.support.progress import Progress
from landmark_studio.support.workers.parent import Worker

GRACE_SECONDS = 0.6  # for a cancelled job to unwind before it is killed
NICENESS = 15  # the window comes first

_idle: list[Worker] = []


def run_in_process(
    function: Callable[..., Any],
    *args: Any,
    progress: Progress,
    on_item: Callable[[Any], None] = lambda item: None,
) -> Any:
    """Return `function(*args, progress=...)`. What a generator yields goes to `on_item`."""
    worker = _take_worker()
    try:
        return worker.run(partial(function, *args), progress, on_item)
    finally:
        if worker.is_alive:
            _idle.append(worker)


@atexit.register
def stop_idle_processes() -> None:
    while _idle:
        _idle.pop().stop()


def _take_worker() -> Worker:
    with suppress(IndexError):  # none is idle, or another thread took the last
        while not (worker := _idle.pop()).is_alive:
            worker.stop()
        return worker
    return Worker(grace=GRACE_SECONDS, niceness=NICENESS)
