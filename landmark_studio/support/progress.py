"""How long work reports its progress and is cancelled."""

from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

T = TypeVar("T")

Progress = Callable[[str, int, int], None]
"""Called with (stage, done, total) several times a second. It raises `Cancelled` to stop."""


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""


def tracked(items: Collection[T], stage: str, progress: Progress) -> Iterator[T]:
    """Yield `items`, reporting before each one and after the last."""
    for done, item in enumerate(items):
        progress(stage, done, len(items))
        yield item
    progress(stage, len(items), len(items))
