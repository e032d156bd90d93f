"""Taking an even sample of a long list."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def spread(items: Sequence[T], most: int, shift: int = 0) -> Sequence[T]:
    """All items, or `most` of them evenly spaced. Another `shift` gives other items."""
    if len(items) <= most:
        return items
    places = ((number * len(items) // most + shift) % len(items) for number in range(most))
    return [items[place] for place in sorted(places)]
