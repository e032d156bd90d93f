"""One map for all long jobs: in this process, on all cores, or on a Dask cluster."""

from __future__ import annotations

import multiprocessing
import pickle
import time
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from itertools import islice
from queue import SimpleQueue
from typing import Any, TypeVar

from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent

Item = TypeVar("Item")
Output = TypeVar("Output")
Pool = tuple[Callable[[list], Any], int]
"""What turns a batch of items into a future of their outputs, and how many run at once."""

WORTH_A_POOL = 3.0  # seconds of work left, below which starting processes costs more than it saves
WARM_UP = 0.3  # seconds of work from which the rest is estimated
BATCH = 0.2  # seconds of work in one message
POLL = 0.1  # seconds between progress calls while waiting
CLUSTER_BATCH = 8  # items in one message to a cluster, where their cost is not known


def parallel_map(
    function: Callable[[Item], Output],
    items: Collection[Item],
    stage: str,
    progress: Progress = silent,
    *,
    scheduler: str | None = None,
    seconds_each: float | None = None,
) -> Generator[Output, None, None]:
    """Yield `function(item)` for each item, in order, holding only a few outputs at a time.

    Work starts in this process and moves to all cores once it proves long enough; give
    `seconds_each` if single items are slow. With the address of a Dask `scheduler` it runs
    there, and the workers must see the images at the same paths. `function` is pickled once
    for each worker, so it may carry a model. An exception from it or from `progress` ends
    the map and stops the workers, as closing the iterator does.
    """
    total, done, waiting = len(items), 0, iter(items)
    progress(stage, 0, total)
    spent = 0.0
    while scheduler is None and done < total:
        if done > 1 and spent > WARM_UP:
            seconds_each = spent / (done - 1)
        if worth_a_pool(total - done, seconds_each or 0):
            break
        started = time.perf_counter()
        output = function(next(waiting))
        if done:  # the first item pays for imports and caches
            spent += time.perf_counter() - started
        done += 1
        yield output
        progress(stage, done, total)
    if done == total:
        return

    size = max(1, int(BATCH / seconds_each)) if seconds_each else CLUSTER_BATCH
    batches = iter(lambda: list(islice(waiting, size)), [])
    with _pool(function, total - done, scheduler) as (submit, workers):
        futures = deque(map(submit, islice(batches, 2 * workers)))
        while futures:
            outputs = _result(futures.popleft(), partial(progress, stage, done, total))
            futures.extend(map(submit, islice(batches, 1)))
            for output in outputs:
                done += 1
                yield output
                progress(stage, done, total)


def worth_a_pool(count: int, seconds_each: float) -> bool:
    if multiprocessing.current_process().daemon:  # in another pool, which has the other cores
        return False
    return count > 1 and count * seconds_each > WORTH_A_POOL and _cores() > 1


def _result(future: Any, report: Callable[[], None]) -> list:
    while not future.done():
        report()
        try:
            return future.result(timeout=POLL)
        except TimeoutError:
            continue
    return future.result()


def _cores() -> int:
    import joblib

    return joblib.cpu_count()


def _pool(function: Callable, count: int, scheduler: str | None) -> AbstractContextManager[Pool]:
    if scheduler is not None:
        return _cluster(function, scheduler)
    return _processes(function, min(_cores(), count))


def _apply(function: Callable, batch: list) -> list:
    return [function(item) for item in batch]


_installed: list[Callable] = []  # in a worker process: the function of its map


def _install(pickled_function: bytes, progress: Progress) -> None:
    _installed[:] = [pickle.loads(pickled_function)]


def _apply_installed(batch: list, progress: Progress) -> list:
    return _apply(_installed[0], batch)


@contextmanager
def _processes(function: Callable, count: int) -> Iterator[Pool]:
    """For each worker there is a thread, which hands it a batch and waits for the outputs."""
    import cloudpickle

    from landmark_studio.support.workers.parent import Worker

    install = partial(_install, cloudpickle.dumps(function))
    free: SimpleQueue[Worker] = SimpleQueue()
    prepared: set[Worker] = set()

    def run(batch: list) -> list:
        worker = free.get()
        try:
            if worker not in prepared:
                worker.run(install)
                prepared.add(worker)
            return worker.run(partial(_apply_installed, batch))
        finally:
            free.put(worker)

    with ExitStack() as stack:
        for _ in range(count):
            worker = Worker(threads=max(1, _cores() // count))
            stack.callback(worker.stop)
            free.put(worker)
        threads = ThreadPoolExecutor(count)
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        yield (lambda batch: threads.submit(run, batch)), count


@contextmanager
def _cluster(function: Callable, scheduler: str) -> Iterator[Pool]:
    try:
        import cloudpickle
        from distributed import Client
    except ImportError as error:
        raise StudioError("A cluster needs Dask: pip install 'landmark-studio[cluster]'") from error
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise StudioError(f"{scheduler}: no Dask scheduler answers there ({error})") from error
    with client:
        # A task rather than scattered data, so that it is made again if its worker is lost.
        shared = client.submit(cloudpickle.loads, cloudpickle.dumps(function), pure=False)

        def submit(batch: list) -> Any:
            # Bound in a partial, since Dask would look for tasks among bare arguments.
            return client.submit(partial(_apply, batch=batch), shared, pure=False)

        yield submit, max(2, sum(client.nthreads().values()))
