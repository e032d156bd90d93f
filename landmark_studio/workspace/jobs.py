"""Long work in a process of its own, where it cannot hold up the window and can always be stopped.

Idle processes are kept, so that the next job does not pay for its imports again.
"""

import atexit
import contextlib
import inspect
import multiprocessing
import os
import signal
import time
import traceback
from collections.abc import Callable
from typing import Any

from landmark_studio.errors import Cancelled, StudioError
from landmark_studio.progress import Progress

REPORT_SECONDS = 0.1
GRACE_SECONDS = 0.6  # for a cancelled job to unwind before it is killed


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        # Not a daemon, since those may not start processes of their own.
        self.process = context.Process(target=_serve, args=(theirs,))
        self.process.start()
        theirs.close()

    def stop(self, grace: float) -> None:
        self.pipe.close()
        self.process.join(grace)
        self.process.kill()
        self.process.join()


_idle: list[_Worker] = []


def run_in_process(
    function: Callable[..., Any],
    *args: Any,
    progress: Progress,
    on_item: Callable[[Any], None] = lambda item: None,
) -> Any:
    """Return `function(*args, progress=...)`. What a generator yields goes to `on_item`."""
    worker = _take_worker()
    last = ("Starting", 0, 0)
    try:
        worker.pipe.send((function, args))
        while True:
            progress(*last)
            if not worker.pipe.poll(REPORT_SECONDS):
                continue
            kind, value = worker.pipe.recv()
            if kind == "progress":
                last = value
            elif kind == "item":
                on_item(value)
            else:
                break
    except BaseException as error:
        worker.stop(GRACE_SECONDS)
        if isinstance(error, EOFError | ConnectionError):
            raise StudioError("The background process ended early, perhaps out of memory") from None
        raise
    _idle.append(worker)
    if kind == "error":
        raise value
    return value


def stop_idle_processes() -> None:
    while _idle:
        _idle.pop().stop(GRACE_SECONDS)


def _take_worker() -> _Worker:
    with contextlib.suppress(IndexError):
        while not (worker := _idle.pop()).process.is_alive():
            worker.stop(0)
        return worker
    worker = _Worker()
    # Registered last, so that it runs before multiprocessing waits for its children.
    atexit.unregister(stop_idle_processes)
    atexit.register(stop_idle_processes)
    return worker


def _serve(pipe: Any) -> None:
    """Run jobs until the other end closes, which is also how a job is cancelled."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(15)
    with contextlib.suppress(EOFError, OSError, Cancelled):
        while True:
            pipe.send(_run(pipe, *pipe.recv()))


def _run(pipe: Any, function: Callable[..., Any], args: tuple[Any, ...]) -> tuple[str, Any]:
    reported = 0.0

    def send(kind: str, value: Any) -> None:
        try:
            pipe.send((kind, value))
        except OSError:
            raise Cancelled from None

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal reported
        if time.monotonic() - reported > REPORT_SECONDS:
            reported = time.monotonic()
            send("progress", (stage, done, total))

    try:
        result = function(*args, progress=progress)
        if not inspect.isgenerator(result):
            return "result", result
        for item in result:
            send("item", item)
        return "result", None
    except Cancelled:
        raise
    except StudioError as error:
        return "error", StudioError(str(error))
    except Exception:
        return "error", RuntimeError(f"In the background process:\n{traceback.format_exc()}")
