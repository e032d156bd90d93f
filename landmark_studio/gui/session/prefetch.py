"""Values that are computed on threads before they are needed, such as the next image's pixels."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Generator, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from landmark_studio.gui.widgets.ui_thread import Mailbox
from landmark_studio.support.errors import StudioError

PAINT_SECONDS = 0.012  # how long the work pauses after a preview, so that it is painted quickly


class _Computation(NamedTuple):
    future: Future[Any]
    stop: threading.Event


class Prefetcher[K: Hashable, V]:
    """A cache that fills itself in the background with the values of the keys that are wanted.

    Args:
        compute: Gives the value of a key. If it raises a `StudioError`, that is kept in place of
            the value. It may be a generator that yields previews and returns the value; it is
            then stopped at a preview if its key is no longer wanted.
        ready: Is called on the UI thread with each key whose value or preview has arrived.
        threads: How many values are computed at once.
        spare: How many values are kept although they are no longer wanted.
    """

    def __init__(
        self,
        compute: Callable[[K], Generator[V, None, V]] | Callable[[K], V],
        ready: Callable[[K], None],
        threads: int,
        spare: int = 0,
    ) -> None:
        self._compute = compute
        self._ready = ready
        self._spare = spare
        self._pool = ThreadPoolExecutor(threads)
        self._mailbox = Mailbox()
        self._values: OrderedDict[K, V | StudioError] = OrderedDict()
        self._running: dict[K, _Computation] = {}
        self._wanted: set[K] = set()

    @property
    def is_idle(self) -> bool:
        return not self._running

    def get(self, key: K) -> V | StudioError | None:
        """Return the value, the error that came in its place, or None if neither has arrived."""
        return self._values.get(key)

    def want(self, keys: Sequence[K]) -> None:
        """Ask for these keys, the most urgent first, in place of all earlier requests."""
        self._wanted = set(keys)
        for key, computation in list(self._running.items()):
            # One that has begun is left to end, unless a preview shows that it can be stopped.
            can_stop = key in self._values and key not in self._wanted
            if computation.future.cancel() or can_stop:
                self._drop(key)
        for key in keys:
            if key in self._values:
                self._values.move_to_end(key)
            elif key not in self._running:
                stop = threading.Event()
                future = self._pool.submit(self._work, key, stop)
                self._running[key] = _Computation(future, stop)
                future.add_done_callback(partial(self._mailbox.post, self._arrive, key, stop))
        self._evict()

    def forget(self) -> None:
        """Drop all values, also those that are still being computed."""
        for key in list(self._running):
            self._drop(key)
        self._values.clear()

    def close(self) -> None:
        """Drop all values, and wait for the threads to end."""
        self._mailbox.close()
        self.forget()
        self._pool.shutdown()

    def _drop(self, key: K) -> None:
        computation = self._running.pop(key)
        computation.future.cancel()
        computation.stop.set()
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

    def _arrive(self, key: K, stop: threading.Event, future: Future[Any]) -> None:
        if not stop.is_set():
            del self._running[key]
            self._values[key] = future.result()
            self._evict()
            self._ready(key)

    def _evict(self) -> None:
        unwanted = [key for key in self._values if key not in self._wanted]
        excess = max(0, len(unwanted) - self._spare)
        for key in unwanted[:excess]:
            del self._values[key]
