"""File locks between processes. The system releases a lock when its holder dies."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filelock import BaseFileLock


class Lock:
    """A file lock that this process holds until it calls `close`. Get one from `try_lock`."""

    def __init__(self, file_lock: BaseFileLock) -> None:
        self._file_lock = file_lock

    def close(self) -> None:
        self._file_lock.release(force=True)


def try_lock(file: Path) -> Lock | None:
    """Lock `file` without waiting. Return None if it is locked already, even by this process."""
    from filelock import FileLock, Timeout  # slow to import, and only writers need it

    lock = FileLock(file, blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        return None
    return Lock(lock)
