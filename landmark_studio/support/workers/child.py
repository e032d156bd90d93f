"""The code that runs inside a worker process."""

import inspect
import os
import pickle
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

import cloudpickle

from landmark_studio.support.errors import Cancelled, StudioError
from landmark_studio.support.workers.messages import (
    READY,
    REPORT_SECONDS,
    Reply,
    ReplyKind,
    Task,
    read_messages,
    write_message,
)

_STDIN = 0
_STDOUT = 1
_STDERR = 2


def serve(grace: float, niceness: int) -> None:
    """Run the parent's tasks until its pipe closes, and then end the process.

    A task that is still running by then has `grace` seconds to clean up.
    """
    if niceness and hasattr(os, "nice"):
        os.nice(niceness)
    requests, replies = _take_pipes()
    tasks: SimpleQueue[bytes | None] = SimpleQueue()  # None once the pipe has closed
    stopped = threading.Event()

    def listen() -> None:
        try:
            for request in read_messages(requests):
                tasks.put(request)
        finally:
            stopped.set()
            tasks.put(None)
            time.sleep(grace)
            os._exit(0)

    def send(kind: ReplyKind, value: Any) -> None:
        if stopped.is_set():
            raise Cancelled
        message = cloudpickle.dumps(Reply(kind, value))
        try:
            write_message(replies, message)
        except OSError:
            raise Cancelled from None

    threading.Thread(target=listen, daemon=True).start()
    with suppress(Cancelled, OSError):
        replies.write(READY)
        for request in iter(tasks.get, None):
            try:
                send(ReplyKind.RESULT, _run_task(pickle.loads(request), send))
            except Exception as error:
                send(ReplyKind.ERROR, _picklable(error))
    os._exit(0)  # nobody waits for what an orderly shutdown would flush or free


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Return the pipes from and to the parent, and keep the tasks away from them.

    What a task prints goes to standard error instead.
    """
    requests = os.fdopen(os.dup(_STDIN), "rb")
    replies = os.fdopen(os.dup(_STDOUT), "wb")
    null_device = os.open(os.devnull, os.O_RDWR)
    os.dup2(null_device, _STDIN)
    os.dup2(_STDERR if sys.stderr else null_device, _STDOUT)
    sys.stdout = sys.stderr
    return requests, replies


def _run_task(task: Task, send: Callable[[ReplyKind, Any], None]) -> Any:
    """Return the task's result, and send its progress and its items meanwhile."""
    last_report_time = 0.0

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal last_report_time
        if time.monotonic() - last_report_time > REPORT_SECONDS:
            last_report_time = time.monotonic()
            send(ReplyKind.PROGRESS, (stage, done, total))

    result = task(progress=progress)
    if not inspect.isgenerator(result):
        return result
    try:
        for item in result:
            send(ReplyKind.ITEM, item)
    finally:
        result.close()
    return None


def _picklable(error: Exception) -> Exception:
    """Copy an exception for the parent, with its traceback as a note.

    An exception that pickling would spoil becomes one of a plainer type with the same message.
    """
    note = "In a worker process:\n" + "".join(traceback.format_exception(error))
    copy: Exception | None = None
    with suppress(Exception):
        copy = pickle.loads(cloudpickle.dumps(error))
    if copy is None or str(copy) != str(error):
        plain_type = StudioError if isinstance(error, StudioError) else RuntimeError
        copy = plain_type(str(error))
    copy.add_note(note)
    return copy
