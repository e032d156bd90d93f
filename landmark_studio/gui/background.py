"""Work off the UI thread. Results are delivered on it."""

import gc
import threading
from collections import OrderedDict
from collections.abc import Callable, Generator, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from landmark_studio.errors import Cancelled, StudioError

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

PAINT_SECONDS = 0.012  # for which a preview has the cores to itself


class Mailbox(QObject):
    """Runs calls from any thread on the UI thread, until it is closed."""

    _posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.is_open = True
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def post(self, function: Callable[..., object], *args: object) -> None:
        if self.is_open:
            self._posted.emit(partial(function, *args))

    def _deliver(self, call: Callable[[], object]) -> None:
        if self.is_open:
            call()


class Soon(QTimer):
    """Runs `function` a moment after a request, once for all requests meanwhile.

    For what may trail the picture by a frame.
    """

    def __init__(
        self, parent: QObject, function: Callable[[], object], milliseconds: int = 15
    ) -> None:
        super().__init__(parent, singleShot=True, interval=milliseconds)
        self.timeout.connect(function)

    def request(self) -> None:
        if not self.isActive():
            self.start()


def collect_garbage_on_ui_thread(parent: QObject) -> None:
    """Python collects on whichever thread allocates, and a Qt object that dies there crashes."""

    def collect() -> None:
        counts, limits = gc.get_count(), gc.get_threshold()
        if due := [age for age in range(3) if counts[age] > limits[age]]:
            gc.collect(max(due))

    gc.disable()
    timer = QTimer(parent, interval=200)
    timer.timeout.connect(collect)
    timer.start()


class _Request(NamedTuple):
    job: Future[Any]
    stop: threading.Event


class Prefetcher(Generic[K, V]):
    """Computes the values that are wanted, in order, and keeps `spare` others.

    A `StudioError` is kept in place of its value. `compute` may be a generator, which yields
    previews and returns the value. It is stopped at a preview if its key is no longer wanted.
    """

    def __init__(
        self,
        compute: Callable[[K], Generator[V, None, V]] | Callable[[K], V],
        ready: Callable[[K], None],
        threads: int,
        spare: int = 0,
    ) -> None:
        self._compute, self._ready, self._spare = compute, ready, spare
        self._pool = ThreadPoolExecutor(threads)
        self._mailbox = Mailbox()
        self._values: OrderedDict[K, V | StudioError] = OrderedDict()
        self._running: dict[K, _Request] = {}
        self._wanted: set[K] = set()

    @property
    def is_idle(self) -> bool:
        return not self._running

    def get(self, key: K) -> V | StudioError | None:
        return self._values.get(key)

    def want(self, keys: Sequence[K]) -> None:
        """Replace all earlier requests."""
        self._wanted = set(keys)
        for key, (job, _) in list(self._running.items()):
            # One that has begun is left to end, unless a preview shows that it can be stopped.
            if job.cancel() or (key in self._values and key not in self._wanted):
                self._drop(key)
        for key in keys:
            if key in self._values:
                self._values.move_to_end(key)
            elif key not in self._running:
                stop = threading.Event()
                job = self._pool.submit(self._work, key, stop)
                self._running[key] = _Request(job, stop)
                job.add_done_callback(partial(self._mailbox.post, self._arrive, key, stop))
        self._evict()

    def forget(self) -> None:
        """Drop all values, also those that are still being computed."""
        for key in list(self._running):
            self._drop(key)
        self._values.clear()

    def close(self) -> None:
        self._mailbox.is_open = False
        self.forget()
        self._pool.shutdown()

    def _drop(self, key: K) -> None:
        job, stop = self._running.pop(key)
        job.cancel()
        stop.set()
        self._values.pop(key, None)

    def _work(self, key: K, stop: threading.Event) -> V | StudioError | None:
        try:
            outcome = self._compute(key)
            if not isinstance(outcome, Generator):
                return outcome
            while not stop.is_set():
                self._mailbox.post(self._preview, key, stop, next(outcome))
                stop.wait(PAINT_SECONDS)
        except StopIteration as end:
            return end.value
        except StudioError as error:
            return error
        return None

    def _preview(self, key: K, stop: threading.Event, value: V) -> None:
        if stop.is_set():
            return
        if key in self._wanted:
            self._values[key] = value
            self._ready(key)
        else:
            self._drop(key)

    def _arrive(self, key: K, stop: threading.Event, job: Future[Any]) -> None:
        if not stop.is_set():
            del self._running[key]
            self._values[key] = job.result()
            self._evict()
            self._ready(key)

    def _evict(self) -> None:
        unwanted = [key for key in self._values if key not in self._wanted]
        for key in unwanted[: max(0, len(unwanted) - self._spare)]:
            del self._values[key]


@dataclass(eq=False)
class Job:
    """Once a job is cancelled, only its `ended` callback is still called."""

    title: str
    stage: str = ""
    done: int = 0
    total: int = 0
    is_cancelled: bool = False
    thread: threading.Thread = field(init=False)

    def cancel(self) -> None:
        self.is_cancelled = True

    def progress(self, stage: str, done: int, total: int) -> None:
        if self.is_cancelled:
            raise Cancelled
        self.stage, self.done, self.total = stage, done, total


class Jobs(QObject):
    """The long work that the status bar shows and can cancel."""

    changed = Signal()
    failed = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.running: list[Job] = []
        self._mailbox = Mailbox()

    def start(
        self,
        title: str,
        function: Callable[..., Any],
        *args: Any,
        done: Callable[[Any], object] = lambda result: None,
        item: Callable[[Any], object] = lambda item: None,
        failed: Callable[[StudioError], object] | None = None,
        ended: Callable[[], object] = lambda: None,
        in_process: bool = True,
    ) -> Job:
        """Run `function(*args, progress=...)`, and pass its result to `done`.

        In a process, function and arguments must pickle, and a generator streams to `item`.
        A thread suits only work that is brief or mostly waits, as it competes with the window.
        """
        job = Job(title)

        def deliver(callback: Callable[[Any], object], value: Any) -> None:
            if not job.is_cancelled:
                callback(value)

        def finish(callback: Callable[[Any], object], value: Any) -> None:
            self.running.remove(job)
            deliver(callback, value)
            ended()
            self.changed.emit()

        def work() -> None:
            from landmark_studio.workspace.jobs import run_in_process

            on_item = partial(self._mailbox.post, deliver, item)
            run = partial(run_in_process, function, on_item=on_item) if in_process else function
            try:
                self._mailbox.post(finish, done, run(*args, progress=job.progress))
            except StudioError as error:
                self._mailbox.post(finish, failed or self._report, error)
            except Exception as error:
                self._mailbox.post(finish, _raise, error)

        job.thread = threading.Thread(target=work, name=title)
        self.running.append(job)
        job.thread.start()
        self.changed.emit()
        return job

    def close(self) -> None:
        self._mailbox.is_open = False
        for job in self.running:
            job.cancel()
        while self.running:
            self.running.pop().thread.join()

    def _report(self, error: StudioError) -> None:
        self.failed.emit(str(error))


def _raise(error: Exception) -> None:
    raise error
