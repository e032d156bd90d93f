"""Applying a function to many items: in this process, on all cores, or on a Dask cluster."""

import multiprocessing
import pickle
import time
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from itertools import batched, islice
from queue import SimpleQueue
from typing import Any, NamedTuple

from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent

MIN_POOL_SECONDS = 3.0  # with less work left, starting processes costs more than it saves
WARM_UP_SECONDS = 0.3  # of work in this process, from which the time of the rest is estimated
BATCH_SECONDS = 0.2  # of work in one message to a worker
POLL_SECONDS = 0.1  # between progress calls while waiting
CONNECT_SECONDS = 10  # for a cluster to answer
CLUSTER_BATCH = 8  # items in one message to a cluster, where their cost is not known
BATCHES_PER_WORKER = 2  # submitted at a time, so that a worker never waits for its next one


class _Pool(NamedTuple):
    """Workers that apply one function to batches of items."""

    submit: Callable[[list], Future[list]]  # takes a batch, and gives a future of its outputs
    workers: int


def parallel_map[In, Out](
    function: Callable[[In], Out],
    items: Collection[In],
    stage: str,
    progress: Progress = silent,
    *,
    scheduler: str | None = None,
    seconds_each: float | None = None,
) -> Generator[Out]:
    """Yield `function(item)` for each item, in order, holding only a few outputs at a time.

    Work starts in this process and moves to all cores once it proves long enough; give
    `seconds_each` if single items are slow. With the address of a Dask `scheduler` it runs
    there, and the workers must see the images at the same paths. `function` is pickled once
    for each worker, so it may carry a model. An exception from it or from `progress` ends
    the map and stops the workers, as closing the iterator does.
    """
    waiting = iter(items)
    total = len(items)
    done = 0
    progress(stage, done, total)

    seconds_spent = 0.0
    while scheduler is None and done < total:
        if done > 1 and seconds_spent > WARM_UP_SECONDS:
            seconds_each = seconds_spent / (done - 1)
        if worth_a_pool(total - done, seconds_each or 0):
            break
        started = time.perf_counter()
        output = function(next(waiting))
        if done:  # the first item is not timed, since it pays for imports and caches
            seconds_spent += time.perf_counter() - started
        done += 1
        yield output
        progress(stage, done, total)
    if done == total:
        return

    batch_size = max(1, int(BATCH_SECONDS / seconds_each)) if seconds_each else CLUSTER_BATCH
    batches = map(list, batched(waiting, batch_size, strict=False))
    with _open_pool(function, total - done, scheduler) as pool:
        first_batches = islice(batches, BATCHES_PER_WORKER * pool.workers)
        futures = deque(pool.submit(batch) for batch in first_batches)
        while futures:
            outputs = _wait_for(futures.popleft(), partial(progress, stage, done, total))
            if next_batch := next(batches, None):
                futures.append(pool.submit(next_batch))
            for output in outputs:
                done += 1
                yield output
                progress(stage, done, total)


def worth_a_pool(count: int, seconds_each: float) -> bool:
    """Whether `count` items would be done sooner by worker processes than by this one."""
    if multiprocessing.current_process().daemon:  # in another pool, which has the other cores
        return False
    return count > 1 and count * seconds_each > MIN_POOL_SECONDS and _cores() > 1


def _wait_for(future: Future[list], report: Callable[[], None]) -> list:
    """Return the future's result. `report` is called meanwhile, and can cancel by raising."""
    while not future.done():
        report()
        try:
            return future.result(timeout=POLL_SECONDS)
        except TimeoutError:
            continue
    return future.result()


def _cores() -> int:
    import joblib

    return joblib.cpu_count()


def _open_pool(
    function: Callable, item_count: int, scheduler: str | None
) -> AbstractContextManager[_Pool]:
    if scheduler is not None:
        return _cluster_pool(function, scheduler)
    return _process_pool(function, min(_cores(), item_count))


def _map_batch(function: Callable, batch: list) -> list:
    return [function(item) for item in batch]


# Set only in a worker process, which gets the function once instead of with every batch.
_worker_function: Callable


def _set_worker_function(pickled_function: bytes, progress: Progress) -> None:
    global _worker_function
    _worker_function = pickle.loads(pickled_function)


def _map_batch_in_worker(batch: list, progress: Progress) -> list:
    return _map_batch(_worker_function, batch)


@contextmanager
def _process_pool(function: Callable, worker_count: int) -> Iterator[_Pool]:
    """Start worker processes. Each has a thread, which hands it a batch and waits for it."""
    import cloudpickle

    from landmark_studio.support.workers.parent import Worker

    set_function = partial(_set_worker_function, cloudpickle.dumps(function))
    idle: SimpleQueue[Worker] = SimpleQueue()
    have_function: set[Worker] = set()

    def run(batch: list) -> list:
        worker = idle.get()
        try:
            if worker not in have_function:
                worker.run(set_function)
                have_function.add(worker)
            return worker.run(partial(_map_batch_in_worker, batch))
        finally:
            idle.put(worker)

    with ExitStack() as stack:
        for _ in range(worker_count):
            worker = Worker(threads=max(1, _cores() // worker_count))
            stack.callback(worker.stop)
            idle.put(worker)
        threads = ThreadPoolExecutor(worker_count)
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        yield _Pool(lambda batch: threads.submit(run, batch), worker_count)


@contextmanager
def _cluster_pool(function: Callable, scheduler: str) -> Iterator[_Pool]:
    """Connect to the Dask cluster whose scheduler has this address."""
    try:
        import cloudpickle
        from distributed import Client
    except ImportError as error:
        raise StudioError("A cluster needs Dask: pip install 'landmark-studio[cluster]'") from error
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise StudioError(f"{scheduler}: no Dask scheduler answers there ({error})") from error
    with client:
        # A task rather than scattered data, so that it is made again if its worker is lost.
        remote_function = client.submit(cloudpickle.loads, cloudpickle.dumps(function), pure=False)

        def submit(batch: list) -> Any:  # Dask's own future, which has the same methods
            # Bound in a partial, since Dask would look for tasks among bare arguments.
            return client.submit(partial(_map_batch, batch=batch), remote_function, pure=False)

        thread_count = sum(client.nthreads().values())
        yield _Pool(submit, max(2, thread_count))
