"""Taking an evenly spaced sample of a long list."""

from collections.abc import Sequence


def even_sample[T](items: Sequence[T], most: int, shift: int = 0) -> Sequence[T]:
    """Return `most` evenly spaced items in their order, or all if there are no more than that.

    `shift` moves the sample along by that many items, wrapping round at the end.
    """
    count = len(items)
    if count <= most:
        return items
    indices = sorted((step * count // most + shift) % count for step in range(most))
    return [items[index] for index in indices]
