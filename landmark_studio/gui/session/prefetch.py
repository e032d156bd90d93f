"""Values that are computed on threads before they are needed."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Generator, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from landmark_studio.gui.widgets.ui_thread import Mailbox
from landmark_studio.support.errors import StudioError

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

PAINT_SECONDS = 0.012  # for which a preview has the cores to itself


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
