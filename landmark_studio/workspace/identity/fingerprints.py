"""Telling an image file by its contents, so that edits can follow it to another name."""

import os
from pathlib import Path
from zlib import crc32

from landmark_studio.workspace.journal.records import Picture

_SAMPLE = 1 << 14  # bytes, at each of a few places; a first edit must not wait for a large file


def picture_at(path: Path) -> Picture | None:
    """None if there is no such file."""
    if not os.path.isfile(path):  # noqa: PTH113
        return None
    try:
        with path.open("rb") as file:
            status, digest = os.fstat(file.fileno()), 0
            for start in range(0, status.st_size, max(_SAMPLE, status.st_size // 8)):
                file.seek(start)
                digest = crc32(file.read(_SAMPLE), digest)
    except OSError:
        return None
    return Picture(status.st_size, status.st_mtime_ns, digest)


def is_at(picture: Picture, path: Path) -> bool:
    """A file of the same size and time is not read."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return False
    if status.st_size != picture.size:
        return False
    if status.st_mtime_ns == picture.modified:
        return True
    found = picture_at(path)
    return found is not None and found.digest == picture.digest
