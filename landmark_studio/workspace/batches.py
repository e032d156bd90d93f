"""Long work on the journal goes in batches, so that an edit never waits long for it."""

import time
from collections.abc import Iterator, Sequence

from landmark_studio.support.progress import Progress

_PAUSE_SECONDS = 0.0005  # long enough for a thread that waits for the journal to get its turn


def batches[T](
    items: Sequence[T], stage: str, progress: Progress, size: int = 10
) -> Iterator[Sequence[T]]:
    """Yield `items` a few at a time, with a progress report before each batch and a pause after."""
    for start in range(0, len(items), size):
        progress(stage, start, len(items))
        yield items[start : start + size]
        time.sleep(_PAUSE_SECONDS)
