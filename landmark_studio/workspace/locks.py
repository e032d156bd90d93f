"""Locks between processes, which end with the process that holds them."""

import sqlite3
from pathlib import Path

Lock = sqlite3.Connection
"""Close it to let go. SQLite knows each system's way to lock, and is loaded anyway."""


def try_lock(file: Path) -> Lock | None:
    """Take the lock, or return None if another has it, in this process or any other."""
    lock = sqlite3.connect(file, timeout=0, isolation_level=None, check_same_thread=False)
    try:
        lock.executescript("PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE")
    except sqlite3.Error as error:
        lock.close()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            return None
        raise
    return lock
