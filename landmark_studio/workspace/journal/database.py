"""Where the journal lies, and the connection to it."""

import json
import os
import sqlite3
import struct
import threading
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from landmark_studio.support.directories import data_directory, name_for
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import cause_of
from landmark_studio.support.locks import Lock, try_lock
from landmark_studio.workspace.journal.migrations import migrate

FOLDER = ".landmark-studio"
FILE = "journal.sqlite"

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_ESCAPED = "\ufffe"  # no character: starts a name that is not UTF-8, which SQLite would refuse
_SPARE_BYTES = 1 << 16  # unused space that is not worth rewriting the file for


# SQLite's own check sees the structure of its pages, not what the rows hold.
_GARBLED = """SELECT 1 FROM frames WHERE NOT json_valid(scheme)
    UNION ALL SELECT 1 FROM marks
        WHERE NOT json_valid(replace(replace(value, 'NaN', 0), 'Infinity', 0))
    UNION ALL SELECT 1 FROM rosters WHERE NOT json_valid(coalesce(picture, 0))
    UNION ALL SELECT 1 FROM (SELECT coalesce(state, base) AS blob FROM changes)
        WHERE hex(substr(blob, 1, 4)) NOT IN (SELECT printf('%08X', id) FROM frames)"""


class _Damaged(sqlite3.DatabaseError):
    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


class Journal:
    """Until the first write it is an empty database in memory, so that looking leaves no trace.

    A `copy` stays in memory for good: nothing done to it reaches the disk.
    """

    def __init__(self, root: Path, *, copy: bool = False) -> None:
        self.root, self.is_copy = root, copy
        self.folder: Path | None = None
        self.damage: str | None = None  # a sentence on a journal that could not be used
        self.generation = 0  # grows when rows that were read may be gone
        self.guard = threading.RLock()
        self._connection = _connect(":memory:")
        self.find()

    @staticmethod
    def file_for(root: Path) -> Path | None:
        """The journal of the data in this folder, if it has one."""
        files = _away(root) / FILE, root / FOLDER / FILE
        # One that a full disk left empty is none.
        return next((file for file in files if os.path.isfile(file) and file.stat().st_size), None)  # noqa: PTH113

    def find(self) -> None:
        """Connect to the journal if there is one, which another window may just have made."""
        with self._reporting():
            if self.folder is None and (file := self.file_for(self.root)):
                try:
                    self._use(file.parent)
                except sqlite3.DatabaseError as error:
                    if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _DAMAGE:
                        raise
                    self._set_aside(file)

    def create(self) -> None:
        """Have a file to write to: beside the data if that is allowed."""
        self.find()
        if self.folder is None and not self.is_copy:
            with self._reporting():
                folder = self.root / FOLDER
                if not is_writable(folder if folder.exists() else self.root):
                    folder = _away(self.root)
                folder.mkdir(parents=True, exist_ok=True)
                (folder / ".gitignore").write_text("*\n")
                self._use(folder)

    def close(self) -> None:
        with self.guard:
            self._connection.close()

    def run(self, statement: str, *values: Any) -> list[Any]:
        with self._reporting():
            return self._connection.execute(statement, _storable(values)).fetchall()

    def run_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._reporting():
            self._connection.executemany(statement, map(_storable, rows))

    def value(self, statement: str, *values: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(statement, *values)
        return rows[0][0] if rows else None

    def column(self, statement: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.run(statement, *values)]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and on the disk when the outermost one ends."""
        with self._reporting():
            if self._connection.in_transaction:
                yield
                return
            self.create()
            try:
                with self._connection:
                    self._connection.execute("BEGIN IMMEDIATE")
                    yield
            except BaseException:
                self.generation += 1
                raise

    def lock(self, name: str) -> Lock | None:
        """None if another window has it."""
        assert self.folder is not None
        with self._reporting():
            return try_lock(self.folder / f"{name}.lock")

    def remove_lock(self, name: str) -> None:
        """Only for a name that is never used again."""
        if self.folder is not None and not self.is_copy:
            with suppress(OSError):
                (self.folder / f"{name}.lock").unlink()

    def shrink(self) -> None:
        """Give the disk back what deleted rows have left, once that is much."""
        size, spare = (self.value(f"PRAGMA {what}_count") for what in ("page", "freelist"))
        if 4 * spare > size and spare * self.value("PRAGMA page_size") > _SPARE_BYTES:
            self.run("VACUUM")

    def _use(self, folder: Path) -> None:
        file = folder / FILE
        is_read_only = not is_writable(folder) or (file.exists() and not is_writable(file))
        if self.is_copy:
            connection = _connect(":memory:", copy_of=file)
        elif is_read_only:
            folder = _away(self.root)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "copy").unlink(missing_ok=True)
            _connect(folder / "copy", copy_of=file).close()
            connection = _connect((folder / "copy").replace(folder / FILE))
        else:
            connection = _connect(file)
        self._connection.close()
        self._connection, self.folder = connection, folder
        self.generation += 1

    def _set_aside(self, file: Path) -> None:
        """Its bytes are kept, for whoever can get more out of them."""
        lost = "its unsaved edits, undo steps and originals are not available"
        if self.is_copy or not is_writable(file.parent):
            self.damage = f"The journal {file} is damaged, and is not used: {lost}."
            return
        aside = file.with_name(f"journal-damaged-{time.strftime('%Y%m%d-%H%M%S')}.sqlite")
        while aside.exists():
            aside = aside.with_stem(f"{aside.stem}+")
        file.rename(aside)
        with suppress(FileNotFoundError):  # its rollback file must not be played into a new one
            file.with_name(f"{FILE}-journal").rename(aside.with_name(f"{aside.name}-journal"))
        self.damage = f"The journal was damaged, and is set aside as {aside}: {lost}."

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """Round the unpacking of a row, which damage can have garbled."""
        try:
            yield
        except (ValueError, LookupError, TypeError, struct.error, zlib.error) as error:
            file = (self.folder or self.root / FOLDER) / FILE
            raise StudioError(f"{file}: is damaged; move it away to go on without it") from error

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        with self.guard:
            try:
                yield
            except (sqlite3.Error, OSError) as error:
                file = (self.folder or self.root / FOLDER) / FILE
                raise StudioError(f"{file}: cannot use the journal: {cause_of(error)}") from error


class Glance(Journal):
    """For a few quick questions to a journal of any version. It is neither checked nor changed."""

    def __init__(self, root: Path) -> None:
        super().__init__(root, copy=True)

    def _use(self, folder: Path) -> None:
        if is_writable(folder) and is_writable(folder / FILE):
            self._connection.close()
            self._connection = sqlite3.connect(folder / FILE, timeout=30)
            self._connection.text_factory = _text
            self.folder = folder
        else:
            super()._use(folder)


def _away(root: Path) -> Path:
    """For the journal of a read-only set."""
    return data_directory() / "journals" / name_for(root)


def _connect(file: Path | str, copy_of: Path | None = None) -> sqlite3.Connection:
    connection = sqlite3.connect(file, timeout=30, isolation_level=None, check_same_thread=False)
    connection.text_factory = _text
    try:
        if copy_of is not None:
            _copy(copy_of, connection)
        if connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise _Damaged
        # Unlike a write-ahead log this works on network drives, and it syncs less than the default.
        connection.executescript("PRAGMA journal_mode = PERSIST; PRAGMA journal_size_limit = 65536")
        migrate(connection, copy_of or file)
        if connection.execute(_GARBLED).fetchone():
            raise _Damaged
    except BaseException:
        connection.close()
        raise
    return connection


def _copy(file: Path, to: sqlite3.Connection) -> None:
    """SQLite's own copy leaves out a transaction that a kill has cut short."""
    try:
        with closing(sqlite3.connect(file, timeout=30)) as original:
            original.execute("PRAGMA user_version")  # unlike the backup, it gives up on a lock
            original.backup(to)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_READONLY_ROLLBACK:
            raise
        import shutil
        import tempfile

        with tempfile.TemporaryDirectory() as folder:  # where that transaction can be rolled back
            for name in FILE, f"{FILE}-journal":
                shutil.copyfile(file.with_name(name), Path(folder, name))
            _copy(Path(folder, FILE), to)


def _storable(values: Sequence[Any]) -> list[Any]:
    return [_escaped(v) if isinstance(v, str) and not v.isascii() else v for v in values]


def _escaped(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        return _ESCAPED + json.dumps(text)
    return text


def _text(data: bytes) -> str:
    text = data.decode(errors="replace")
    return json.loads(text[1:]) if text.startswith(_ESCAPED) else text


def is_writable(path: Path) -> bool:
    # An administrator may write anywhere, but should not where the permissions say no.
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)
