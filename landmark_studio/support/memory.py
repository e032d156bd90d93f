"""A hint to the memory allocator, for loops that make and drop large arrays."""

from functools import cache

import numpy as np

_BLOCK_BYTES = 16 << 20


@cache
def keep_freed_memory() -> None:
    """Have this process keep some freed memory, instead of returning it after every image.

    glibc keeps twice the largest block that it has seen freed. Without a large one, each image
    costs hundreds of page faults, which is a sixth of its time. Elsewhere this does nothing.
    """
    np.empty(_BLOCK_BYTES, np.uint8)
