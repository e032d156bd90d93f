"""The difference between two versions of a file, so that a huge one need not be kept twice.

A delta is a compressed list of hunks. Each is a header, the old bytes and the new bytes.
"""

import struct
import zlib
from collections.abc import Iterator

_HEADER = struct.Struct("<QQQ")  # the count of equal bytes before the hunk, then of old and new
_ANCHOR = 64  # so many equal bytes put the two versions in step again
_FIRST_SKIP = 16  # bytes of a difference to skip before looking for an anchor; it doubles
_MOST_GROWTH = 4  # times as far as in the old version, an anchor is looked for in the new
_BLOCK = 1 << 16  # bytes compared at once


def make_delta(old: bytes, new: bytes) -> bytes:
    """Return a delta that `apply_delta` applies either way. Quick where few places differ."""
    return zlib.compress(b"".join(_hunks(old, new)), level=1)


def apply_delta(data: bytes, delta: bytes, *, reverse: bool = False) -> bytes:
    """Return the new version from the old one, or in `reverse` the old from the new."""
    hunks = memoryview(zlib.decompress(delta))
    source = memoryview(data)
    parts = []
    offset = 0
    while hunks:
        common, old_size, new_size = _HEADER.unpack_from(hunks)
        hunks = hunks[_HEADER.size :]
        old = hunks[:old_size]
        new = hunks[old_size : old_size + new_size]
        hunks = hunks[old_size + new_size :]
        parts += [source[offset : offset + common], old if reverse else new]
        offset += common + (new_size if reverse else old_size)
    return b"".join([*parts, source[offset:]])


def _hunks(old: bytes, new: bytes) -> Iterator[bytes]:
    old_at = 0
    new_at = 0
    while True:
        common = _common_length(old, old_at, new, new_at)
        old_at += common
        new_at += common
        if old_at == len(old) and new_at == len(new):
            return
        old_end, new_end = _end_of_difference(old, old_at, new, new_at)
        yield _HEADER.pack(common, old_end - old_at, new_end - new_at)
        yield old[old_at:old_end]
        yield new[new_at:new_end]
        old_at = old_end
        new_at = new_end


def _common_length(old: bytes, old_at: int, new: bytes, new_at: int) -> int:
    """Count the equal bytes from these offsets on, in blocks that halve at each mismatch."""
    limit = min(len(old) - old_at, len(new) - new_at)
    length = 0
    block = _BLOCK
    while block := min(block, limit - length):
        start = new_at + length
        if old.startswith(new[start : start + block], old_at + length):
            length += block
        else:
            block //= 2
    return length


def _end_of_difference(old: bytes, old_at: int, new: bytes, new_at: int) -> tuple[int, int]:
    """Return later offsets from which the versions agree again, or else their ends."""
    skip = _FIRST_SKIP
    while old_at + skip + _ANCHOR <= len(old):
        anchor = old[old_at + skip : old_at + skip + _ANCHOR]
        if new.startswith(anchor, new_at + skip):
            return old_at + skip, new_at + skip
        found = new.find(anchor, new_at, new_at + _MOST_GROWTH * skip + _ANCHOR)
        if found >= 0:
            return old_at + skip, found
        skip *= 2
    return len(old), len(new)
