"""Starting a worker process, giving it tasks and stopping it."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any

import cloudpickle

from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.support.workers.messages import (
    READY,
    REPORT_SECONDS,
    Reply,
    ReplyKind,
    Task,
    read_messages,
    write_message,
)

# The environment variables that limit the threads of the numerical libraries.
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
_DIED = "A worker process died, perhaps for lack of memory"
# Ctrl+C reaches every process of a terminal, and is the parent's to handle.
_PROGRAM = """\
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = sys.argv[1:]
from landmark_studio.support.workers.child import serve
serve({grace}, {niceness})
"""


class Worker:
    """A child process that runs one task at a time.

    When the worker is stopped, its task has `grace` seconds to clean up. `niceness` lowers the
    priority of the process, and `threads` limits the threads of BLAS and OpenCV in it.
    """

    def __init__(self, *, grace: float = 0, niceness: int = 0, threads: int | None = None) -> None:
        environment = dict(os.environ)
        if threads is not None:
            environment |= dict.fromkeys(_THREAD_VARIABLES, str(threads))
        # -P keeps the working folder, which may be a data set, off the import path.
        python = [sys.executable, "-P", "-X", f"utf8={sys.flags.utf8_mode}"]
        program = _PROGRAM.format(grace=grace, niceness=niceness)
        self._process = subprocess.Popen(
            [*python, "-c", program, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
        )
        assert self._process.stdin and self._process.stdout
        self._grace = grace
        self._requests = self._process.stdin
        self._replies: SimpleQueue[bytes | None] = SimpleQueue()  # None once the pipe has closed
        threading.Thread(target=self._listen, args=[self._process.stdout], daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(
        self,
        task: Task,
        progress: Progress = silent,
        on_item: Callable[[Any], object] = lambda item: None,
    ) -> Any:
        """Run the task in the worker, and return its result or raise its exception.

        What the task yields goes to `on_item`. An exception from `progress` or `on_item` stops
        the worker.
        """
        try:
            self._send(task)
            reply = self._wait_for_last_reply(progress, on_item)
        except BaseException:
            self.stop()
            raise
        if reply.kind is ReplyKind.ERROR:
            raise reply.value
        return reply.value

    def stop(self) -> None:
        """End the process and wait for that. Any thread may call this, also during `run`."""
        if self._grace:
            with suppress(OSError):
                self._requests.close()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(self._grace)
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._requests.close()

    def _send(self, task: Task) -> None:
        request = cloudpickle.dumps(task)
        try:
            write_message(self._requests, request)
        except OSError, ValueError:  # the pipe is broken, or was closed by `stop`
            raise StudioError(_DIED) from None

    def _wait_for_last_reply(self, progress: Progress, on_item: Callable[[Any], object]) -> Reply:
        """Pass on progress reports and items until the result or an error arrives."""
        last_report = ("Starting", 0, 0)
        while True:
            progress(*last_report)  # also while the task is silent, so that it can be cancelled
            try:
                message = self._replies.get(timeout=REPORT_SECONDS)
            except Empty:
                continue
            if message is None:
                raise StudioError(_DIED)
            reply: Reply = pickle.loads(message)
            if reply.kind is ReplyKind.PROGRESS:
                last_report = reply.value
            elif reply.kind is ReplyKind.ITEM:
                on_item(reply.value)
            else:
                return reply

    def _listen(self, stream: IO[bytes]) -> None:
        """Queue the replies. This needs a thread, as Windows has no timeout for reading a pipe."""
        try:
            for line in stream:
                if line.endswith(READY):
                    break
            for message in read_messages(stream):
                self._replies.put(message)
        finally:
            self._replies.put(None)
            stream.close()
