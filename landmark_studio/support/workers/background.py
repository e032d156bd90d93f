"""Running the window's long jobs, such as training, in a background process.

There a job cannot hold up the window, and can always be stopped. Idle workers are kept, so that
the next job does not pay for its imports again.
"""

import atexit
from collections.abc import Callable
from functools import partial
from typing import Any

from landmark_studio.support.progress import Progress
from landmark_studio.support.workers.parent import Worker

GRACE_SECONDS = 0.6  # for a cancelled job to unwind before it is killed
NICENESS = 15  # a low priority, so that the window stays quick

_idle: list[Worker] = []


def run_in_process(
    function: Callable[..., Any],
    *args: Any,
    progress: Progress,
    on_item: Callable[[Any], None] = lambda item: None,
) -> Any:
    """Call `function(*args, progress=...)` in a worker process, and wait for its result.

    If the function is a generator, each item goes to `on_item`. An exception from `progress` or
    `on_item` stops the job.
    """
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
    """Return an idle worker that is still alive, or else a new one."""
    while True:
        try:
            worker = _idle.pop()
        except IndexError:  # none is idle, or another thread took the last
            return Worker(grace=GRACE_SECONDS, niceness=NICENESS)
        if worker.is_alive:
            return worker
        worker.stop()
