"""Reaching into an HDF5 file without being led out of it."""

import io
import struct
from collections.abc import Buffer, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from landmark_studio.support.limits import MAX_SET_FILE_BYTES

# A heap holds texts and other values of varying length. It begins with a mark and its size.
_HEAP_MARK = b"GCOL\x01"
_HEAP_HEADER = struct.Struct("<8xQ")
_ITEM_HEADER = struct.Struct("<H6xQ")  # an item's number, or 0 for free space, and its size


@contextmanager
def open_hdf5(path: Path) -> Iterator[Any]:
    """Open a file to read it, whoever else has it open."""
    import h5py

    # Given a path, the library would lock the file, which keeps its owner from saving. Told not
    # to, it would refuse a file that a script has open too, such as with sleap-io.
    with _CheckedStream(io.FileIO(path)) as stream, h5py.File(stream) as file:
        yield file


class _CheckedStream(io.BufferedReader):
    """Refuses a heap that has free space of no size, in which the library would loop forever."""

    def readinto(self, buffer: Buffer, /) -> int:
        start = self.tell()
        if self.read(len(_HEAP_MARK)) == _HEAP_MARK:
            self._check_heap(start)
        self.seek(start)
        return super().readinto(buffer)

    def _check_heap(self, start: int) -> None:
        self.seek(start)
        (heap_size,) = _HEAP_HEADER.unpack(self.read(_HEAP_HEADER.size))
        while self.tell() + _ITEM_HEADER.size <= start + heap_size:
            number, size = _ITEM_HEADER.unpack(self.read(_ITEM_HEADER.size))
            if number == 0 and size == 0:
                raise ValueError("a part of it is damaged")
            if number == 0:  # free space comes last
                return
            self.seek(size + -size % 8, io.SEEK_CUR)


def own_member(group: Any, name: str, limit: float = MAX_SET_FILE_BYTES) -> Any:
    """Return a member of a group, unless it reaches beyond the file or unpacks beyond the limit."""
    import h5py

    member = group
    for part in name.strip("/").split("/"):
        if not isinstance(member.get(part, getlink=True), h5py.HardLink):
            raise ValueError(f"it does not itself hold {name}")
        member = member[part]
    if isinstance(member, h5py.Dataset):
        if member.external or member.is_virtual:
            raise ValueError(f"it does not itself hold {name}")
        if not _has_usual_numbers(member.id.get_type()):
            raise ValueError(f"the type of {name} is damaged")
        if member.nbytes > limit:
            raise ValueError(f"{name} is beyond the limit of {int(limit) >> 20} MB")
    return member


def _has_usual_numbers(kind: Any) -> bool:
    """The library can crash while it converts numbers whose layout of bits is damaged."""
    from h5py import h5t

    if isinstance(kind, h5t.TypeCompoundID):
        return all(_has_usual_numbers(kind.get_member_type(n)) for n in range(kind.get_nmembers()))
    if isinstance(kind, h5t.TypeArrayID | h5t.TypeEnumID | h5t.TypeVlenID):
        return _has_usual_numbers(kind.get_super())
    is_number = isinstance(kind, h5t.TypeFloatID | h5t.TypeIntegerID)
    return not is_number or kind == h5t.py_create(kind.dtype)


def holds_member(group: Any, name: str) -> bool:
    """Whether a group itself holds a member. Asking with `in` would follow links on the way."""
    import h5py

    for part in name.strip("/").split("/"):
        if not isinstance(group, h5py.Group):
            return False
        if not isinstance(group.get(part, getlink=True), h5py.HardLink):
            return False
        group = group[part]
    return True
