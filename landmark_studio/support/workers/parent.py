"""Worker processes, for the window's jobs and for work on all cores.

A worker is a new interpreter that takes tasks through its standard input. That pipe closes when
the parent stops the worker or dies, however it dies, and the worker then ends. Workers that it
started lose their own pipes with it, so none is left behind.

Unlike `multiprocessing`, this does not run the user's script again, and can send closures.
"""

import inspect
import os
import pickle
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any

import cloudpickle

from landmark_studio.support.errors import Cancelled, StudioError
from landmark_studio.support.progress import Progress, silent

Task = Callable[..., Any]
"""Called with the one keyword `progress`. It returns a result, or is a generator of items."""

REPORT_SECONDS = 0.1  # between progress calls
LENGTH_BYTES = 8  # before each message
READY = b"landmark-studio worker\n"  # ends whatever a start-up script may have printed
THREAD_VARIABLES = (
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
from landmark_studio.support.workers.parent import serve
serve({grace}, {niceness})
"""


class Worker:
    """A process that runs one task at a time.

    When it is stopped, a task has `grace` seconds to clean up. `niceness` lowers its priority,
    and `threads` limits those of BLAS and OpenCV.
    """

    def __init__(self, *, grace: float = 0, niceness: int = 0, threads: int | None = None) -> None:
        environment = dict(os.environ)
        if threads is not None:
            environment |= dict.fromkeys(THREAD_VARIABLES, str(threads))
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
        self._requests, self._grace = self._process.stdin, grace
        self._replies: SimpleQueue[bytes | None] = SimpleQueue()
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
        """Return the task's result, or raise its exception. What it yields goes to `on_item`.

        An exception from `progress` or `on_item` stops the worker.
        """
        try:
            kind, value = self._follow(task, progress, on_item)
        except BaseException:
            self.stop()
            raise
        if kind == "error":
            raise value
        return value

    def stop(self) -> None:
        """End the process and wait for that. Any thread may call it, also during `run`."""
        if self._grace:
            with suppress(OSError):
                self._requests.close()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(self._grace)
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._requests.close()

    def _follow(
        self, task: Task, progress: Progress, on_item: Callable[[Any], object]
    ) -> tuple[str, Any]:
        request = cloudpickle.dumps(task)
        try:
            _write(self._requests, request)
        except (OSError, ValueError):  # its pipe is broken, or was closed by `stop`
            raise StudioError(_DIED) from None
        last_report = ("Starting", 0, 0)
        while True:
            progress(*last_report)
            try:
                reply = self._replies.get(timeout=REPORT_SECONDS)
            except Empty:
                continue
            if reply is None:
                raise StudioError(_DIED)
            kind, value = pickle.loads(reply)
            if kind == "progress":
                last_report = value
            elif kind == "item":
                on_item(value)
            else:
                return kind, value

    def _listen(self, stream: IO[bytes]) -> None:
        """On a thread, since Windows cannot wait for a pipe with a time limit."""
        try:
            for line in stream:
                if line.endswith(READY):
                    break
            for reply in _messages(stream):
                self._replies.put(reply)
        finally:
            self._replies.put(None)
            stream.close()


def serve(grace: float, niceness: int) -> None:
    """The worker's side: run tasks until the parent's pipe closes."""
    if niceness and hasattr(os, "nice"):
        os.nice(niceness)
    requests, replies = _take_pipes()
    tasks: SimpleQueue[bytes | None] = SimpleQueue()
    stopped = threading.Event()

    def listen() -> None:
        try:
            for request in _messages(requests):
                tasks.put(request)
        finally:
            stopped.set()
            tasks.put(None)
            time.sleep(grace)
            os._exit(0)

    def send(kind: str, value: Any) -> None:
        if stopped.is_set():
            raise Cancelled
        reply = cloudpickle.dumps((kind, value))
        try:
            _write(replies, reply)
        except OSError:
            raise Cancelled from None

    threading.Thread(target=listen, daemon=True).start()
    with suppress(Cancelled, OSError):
        replies.write(READY)
        for request in iter(tasks.get, None):
            try:
                send("result", _perform(pickle.loads(request), send))
            except Exception as error:
                send("error", _portable(error))
    os._exit(0)  # nobody waits for what an orderly shutdown would flush or free


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """The pipes from and to the parent. What a task prints goes to standard error instead."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(2 if sys.stderr else nowhere, 1)
    sys.stdout = sys.stderr
    return pipes


def _perform(task: Task, send: Callable[[str, Any], None]) -> Any:
    reported = 0.0

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal reported
        if time.monotonic() - reported > REPORT_SECONDS:
            reported = time.monotonic()
            send("progress", (stage, done, total))

    result = task(progress=progress)
    if not inspect.isgenerator(result):
        return result
    try:
        for item in result:
            send("item", item)
    finally:
        result.close()
    return None


def _portable(error: Exception) -> Exception:
    """The exception with its traceback as a note, or a plainer one if pickling would spoil it."""
    note = "In a worker process:\n" + "".join(traceback.format_exception(error))
    copy: Exception | None = None
    with suppress(Exception):
        copy = pickle.loads(cloudpickle.dumps(error))
    if copy is None or str(copy) != str(error):
        kind = StudioError if isinstance(error, StudioError) else RuntimeError
        copy = kind(str(error))
    copy.add_note(note)
    return copy


def _write(stream: IO[bytes], message: bytes) -> None:
    stream.write(len(message).to_bytes(LENGTH_BYTES))
    stream.write(message)
    stream.flush()


def _messages(stream: IO[bytes]) -> Iterator[bytes]:
    """Whole messages, until the other end closes."""
    while length := int.from_bytes(stream.read(LENGTH_BYTES)):
        message = stream.read(length)
        if len(message) < length:
            return
        yield message
