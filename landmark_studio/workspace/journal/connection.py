"""Opening the journal's SQLite file: checking it for damage, migrating it and copying it."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from landmark_studio.workspace.journal.migrations import migrate

FILE = "journal.sqlite"
ROLLBACK_FILE = f"{FILE}-journal"  # SQLite's own record of an unfinished transaction
IN_MEMORY = ":memory:"

_BUSY_SECONDS = 30  # to wait for another window's transaction
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_PRIMARY_CODE_MASK = 0xFF  # the higher bits of an SQLite error code give details
_ESCAPE = "\ufffe"  # no character: starts a name that is not UTF-8, which SQLite would refuse

# SQLite's own check sees the structure of its pages, not what the rows hold.
_FIND_GARBLED_ROWS = """SELECT 1 FROM frames WHERE NOT json_valid(scheme)
    UNION ALL SELECT 1 FROM marks
        WHERE NOT json_valid(replace(replace(value, 'NaN', 0), 'Infinity', 0))
    UNION ALL SELECT 1 FROM rosters WHERE NOT json_valid(coalesce(picture, 0))
    UNION ALL SELECT 1 FROM (SELECT coalesce(state, base) AS blob FROM changes)
        WHERE hex(substr(blob, 1, 4)) NOT IN (SELECT printf('%08X', id) FROM frames)"""


class _Damaged(sqlite3.DatabaseError):
    """Damage that our checks found, reported as if SQLite had found it."""

    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


def connect(file: Path | str, copy_of: Path | None = None) -> sqlite3.Connection:
    """Open a journal, check it and bring it to the current version.

    With `copy_of`, it is first filled with a copy of that journal.
    """
    connection = sqlite3.connect(
        file, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )
    connection.text_factory = _decode_text
    try:
        if copy_of is not None:
            _copy(copy_of, connection)
        if connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise _Damaged
        # Unlike a write-ahead log this works on network drives, and it syncs less than the default.
        connection.executescript("PRAGMA journal_mode = PERSIST; PRAGMA journal_size_limit = 65536")
        migrate(connection, copy_of or file)
        if connection.execute(_FIND_GARBLED_ROWS).fetchone():
            raise _Damaged
    except BaseException:
        connection.close()
        raise
    return connection


def connect_unchecked(file: Path) -> sqlite3.Connection:
    """Open a journal as it is, which is quick and changes nothing."""
    connection = sqlite3.connect(file, timeout=_BUSY_SECONDS)
    connection.text_factory = _decode_text
    return connection


def is_damage(error: sqlite3.DatabaseError) -> bool:
    """Whether the error means a damaged file, and not one that is locked or on a full disk."""
    return (getattr(error, "sqlite_errorcode", 0) & _PRIMARY_CODE_MASK) in _DAMAGE_CODES


def storable(values: Sequence[Any]) -> list[Any]:
    """Return a statement's values with file names that are not UTF-8 escaped."""
    return [
        _escaped(value) if isinstance(value, str) and not value.isascii() else value
        for value in values
    ]


def _escaped(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        return _ESCAPE + json.dumps(text)
    return text


def _decode_text(data: bytes) -> str:
    text = data.decode(errors="replace")
    return json.loads(text[1:]) if text.startswith(_ESCAPE) else text


def _copy(file: Path, to: sqlite3.Connection) -> None:
    """Copy by SQLite's backup, which leaves out a transaction that a kill has cut short."""
    try:
        with closing(sqlite3.connect(file, timeout=_BUSY_SECONDS)) as original:
            original.execute("PRAGMA user_version")  # unlike the backup, it gives up on a lock
            original.backup(to)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_READONLY_ROLLBACK:
            raise
        import shutil
        import tempfile

        with tempfile.TemporaryDirectory() as folder:  # where that transaction can be rolled back
            for name in FILE, ROLLBACK_FILE:
                shutil.copyfile(file.with_name(name), Path(folder, name))
            _copy(Path(folder, FILE), to)
