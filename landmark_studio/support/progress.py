"""How long work reports its progress and is cancelled."""

from collections.abc import Callable, Collection, Iterator

type Progress = Callable[[str, int, int], None]
"""A callback that long work calls with (stage, done, total) several times a second.

`stage` names the step for the user, and `total` is 0 if it is not known. The callback may raise
`Cancelled` to stop the work.
"""


def silent(stage: str, done: int, total: int) -> None:
    """The default progress callback, which reports nothing."""


def with_progress[T](items: Collection[T], stage: str, progress: Progress) -> Iterator[T]:
    """Yield `items`, reporting progress before each one and after the last."""
    for done, item in enumerate(items):
        progress(stage, done, len(items))
        yield item
    progress(stage, len(items), len(items))
