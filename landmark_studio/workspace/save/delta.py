"""The difference between two versions of a file, so that a huge one need not be kept twice."""

import struct
import zlib
from collections.abc import Iterator

_HUNK = struct.Struct("<QQQ")  # bytes in common before it, then its old and its new length
_ANCHOR = 64  # so many equal bytes put the two versions in step again
_BLOCK = 1 << 16


def difference(old: bytes, new: bytes) -> bytes:
    """A delta that `patched` applies in either direction. Quick where few places differ."""
    return zlib.compress(b"".join(_hunks(old, new)), 1)


def patched(data: bytes, delta: bytes, *, reverse: bool = False) -> bytes:
    """The new version from the old, or in `reverse` the old from the new."""
    hunks, source = memoryview(zlib.decompress(delta)), memoryview(data)
    parts, at = [], 0
    while hunks:
        common, old_size, new_size = _HUNK.unpack_from(hunks)
        hunks = hunks[_HUNK.size :]
        old, new = hunks[:old_size], hunks[old_size : old_size + new_size]
        hunks = hunks[old_size + new_size :]
        parts += [source[at : at + common], old if reverse else new]
        at += common + (new_size if reverse else old_size)
    return b"".join([*parts, source[at:]])


def _hunks(old: bytes, new: bytes) -> Iterator[bytes]:
    i = j = 0
    while True:
        common = _common_length(old, i, new, j)
        i, j = i + common, j + common
        if i == len(old) and j == len(new):
            return
        end_i, end_j = _back_in_step(old, i, new, j)
        yield from (_HUNK.pack(common, end_i - i, end_j - j), old[i:end_i], new[j:end_j])
        i, j = end_i, end_j


def _common_length(old: bytes, i: int, new: bytes, j: int) -> int:
    limit, length, step = min(len(old) - i, len(new) - j), 0, _BLOCK
    while step := min(step, limit - length):
        if old.startswith(new[j + length : j + length + step], i + length):
            length += step
        else:
            step //= 2
    return length


def _back_in_step(old: bytes, i: int, new: bytes, j: int) -> tuple[int, int]:
    """Places after `i` and `j` from which the versions agree again, or else their ends."""
    reach = 16
    while i + reach + _ANCHOR <= len(old):
        anchor = old[i + reach : i + reach + _ANCHOR]
        if new.startswith(anchor, j + reach):
            return i + reach, j + reach
        if (found := new.find(anchor, j, j + 4 * reach + _ANCHOR)) >= 0:
            return i + reach, found
        reach *= 2
    return len(old), len(new)
