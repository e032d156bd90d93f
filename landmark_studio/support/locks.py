"""Locks between processes, which end with the process that holds them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filelock import BaseFileLock


class Lock:
    """Close it to let go."""

    def __init__(self, held: BaseFileLock) -> None:
        self._held = held

    def close(self) -> None:
        self._held.release(force=True)


def try_lock(file: Path) -> Lock | None:
    """Take the lock, or return None if another has it, in this process or any other."""
    from filelock import FileLock, Timeout  # slow to import, and looking needs no lock

    lock = FileLock(file, blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        return None
    return Lock(lock)
