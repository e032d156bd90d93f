"""The journal as a database: where its file lies, and its statements, transactions and locks."""

import os
import shutil
import sqlite3
import struct
import threading
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from landmark_studio.formats.source import JOURNAL_FOLDER
from landmark_studio.media.listing import relative_name
from landmark_studio.support.directories import data_directory, hashed_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import cause_of
from landmark_studio.support.locks import Lock, try_lock
from landmark_studio.support.progress import Progress
from landmark_studio.workspace.journal.connection import (
    FILE,
    IN_MEMORY,
    ROLLBACK_FILE,
    connect,
    connect_unchecked,
    is_damage,
    storable,
)

FOLDER = JOURNAL_FOLDER
JOURNAL_REACH = 4  # folders above its labels that a set's journal is looked for in

# The file is rewritten to free unused space only if that is more than both of these.
_SPARE_SHARE = 1 / 4
_SPARE_BYTES = 1 << 16
_SAVE_POLL_SECONDS = 0.05
_ANY_WRITE_PERMISSION = 0o222


class Journal:
    """The connection to the journal of the data in the folder `root`.

    Until the first write it is an empty database in memory, so that looking leaves no trace.
    A `copy` stays in memory for good: nothing done to it reaches the disk. Any thread may use it,
    and errors of SQLite and of the disk are raised as `StudioError`.
    """

    def __init__(self, root: Path, *, copy: bool = False) -> None:
        self.root = root
        self.is_copy = copy
        self.folder: Path | None = None  # that holds the file, once there is one
        self.damage: str | None = None  # a sentence on a journal that could not be used
        self.generation = 0  # grows when rows that were read may be gone
        self.mutex = threading.RLock()  # also protects what callers have cached from the journal
        self._connection = connect(IN_MEMORY)
        self.find()

    @staticmethod
    def file_for(root: Path) -> Path | None:
        """Return the journal file of the data in this folder, if it has one."""
        for file in (folder / FILE for folder in journal_folders(root)):
            # One that a full disk left empty does not count.
            if os.path.isfile(file) and file.stat().st_size:  # noqa: PTH113
                return file
        return None

    def relative(self, path: Path) -> str:
        """Return the name under which the journal stores a path, so that the folder can move."""
        return relative_name(path, self.root)

    def find(self) -> None:
        """Connect to the file if there is one, which another window may just have made."""
        with self._access():
            if self.folder is not None:
                return
            file = self.file_for(self.root)
            if file is None:
                return
            try:
                self._connect_to(file.parent)
            except sqlite3.DatabaseError as error:
                if not is_damage(error):
                    raise
                self._set_aside(file)

    def create(self) -> None:
        """Make sure that there is a file to write to, beside the data if that is allowed."""
        self.find()
        if self.folder is None and not self.is_copy:
            with self._access():
                self._connect_to(make_journal_folder(self.root))

    def close(self) -> None:
        with self.mutex:
            self._connection.close()

    def run(self, statement: str, *values: Any) -> list[Any]:
        """Run one SQL statement, and return its rows."""
        with self._access():
            return self._connection.execute(statement, storable(values)).fetchall()

    def run_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        """Run one SQL statement once for each row of values."""
        with self._access():
            self._connection.executemany(statement, map(storable, rows))

    def value(self, statement: str, *values: Any) -> Any:
        """Run a query, and return the first column of its first row, or None."""
        rows = self.run(statement, *values)
        return rows[0][0] if rows else None

    def column(self, statement: str, *values: Any) -> list[Any]:
        """Run a query, and return its first column."""
        return [row[0] for row in self.run(statement, *values)]

    def insert(self, statement: str, *values: Any) -> int:
        """Insert one row, and return its id. Needs a transaction."""
        self.run(statement, *values)
        return self.value("SELECT last_insert_rowid()")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make the block's writes all or nothing. They are on disk when the outermost one ends."""
        with self._access():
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

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """Report an error in the block, which unpacks a row, as damage to the journal."""
        try:
            yield
        except (ValueError, LookupError, TypeError, struct.error, zlib.error) as error:
            advice = "move it away to go on without it"
            raise StudioError(f"{self._file}: is damaged; {advice}") from error

    def lock(self, name: str) -> Lock | None:
        """Take a lock that holds across processes, or return None if another window has it."""
        assert self.folder is not None
        with self._access():
            return try_lock(self.folder / f"{name}.lock")

    def remove_lock(self, name: str) -> None:
        """Delete a lock's file. That is safe only for a name that is never used again."""
        if self.folder is not None and not self.is_copy:
            with suppress(OSError):
                (self.folder / f"{name}.lock").unlink()

    @contextmanager
    def save_lock(self, progress: Progress) -> Iterator[None]:
        """Wait for and hold the lock that lets one window at a time write the data set's files."""
        while (lock := self.lock("save")) is None:
            progress("Waiting for another window's save", 0, 1)
            time.sleep(_SAVE_POLL_SECONDS)
        with closing(lock):
            yield

    def shrink(self) -> None:
        """Free the space that deleted rows have left in the file, once that is much."""
        pages = self.value("PRAGMA page_count")
        spare_pages = self.value("PRAGMA freelist_count")
        spare_bytes = spare_pages * self.value("PRAGMA page_size")
        if spare_pages > _SPARE_SHARE * pages and spare_bytes > _SPARE_BYTES:
            self.run("VACUUM")

    @property
    def _file(self) -> Path:
        return (self.folder or self.root / FOLDER) / FILE

    def _connect_to(self, folder: Path) -> None:
        file = folder / FILE
        is_read_only = not is_writable(folder) or (file.exists() and not is_writable(file))
        if self.is_copy:
            connection = connect(IN_MEMORY, copy_of=file)
        elif is_read_only:  # go on in a copy, which gets its name only when it is complete
            folder = _fallback_folder(self.root)
            folder.mkdir(parents=True, exist_ok=True)
            copy = folder / "copy"
            copy.unlink(missing_ok=True)
            connect(copy, copy_of=file).close()
            copy.replace(folder / FILE)
            connection = connect(folder / FILE)
        else:
            connection = connect(file)
        self._connection.close()
        self._connection = connection
        self.folder = folder
        self.generation += 1

    def _set_aside(self, file: Path) -> None:
        """Rename a damaged journal. Its bytes are kept, for whoever can get more out of them."""
        lost = "its unsaved edits, undo steps and originals are not available"
        if self.is_copy or not is_writable(file.parent):
            self.damage = f"The journal {file} is damaged, and is not used: {lost}."
            return
        aside = file.with_name(f"journal-damaged-{time.strftime('%Y%m%d-%H%M%S')}.sqlite")
        while aside.exists():
            aside = aside.with_stem(f"{aside.stem}+")
        file.rename(aside)
        with suppress(FileNotFoundError):  # its rollback file must not be played into a new one
            file.with_name(ROLLBACK_FILE).rename(aside.with_name(f"{aside.name}-journal"))
        self.damage = f"The journal was damaged, and is set aside as {aside}: {lost}."

    @contextmanager
    def _access(self) -> Iterator[None]:
        """Hold the mutex, and turn errors of SQLite and of the disk into a `StudioError`."""
        with self.mutex:
            try:
                yield
            except (sqlite3.Error, OSError) as error:
                cause = cause_of(error)
                raise StudioError(f"{self._file}: cannot use the journal: {cause}") from error


class UncheckedJournal(Journal):
    """A journal opened for a few quick queries, without being checked, migrated or changed.

    It may be of any version, so ask it only about tables that all versions have.
    """

    def __init__(self, root: Path) -> None:
        super().__init__(root, copy=True)

    def _connect_to(self, folder: Path) -> None:
        if is_writable(folder) and is_writable(folder / FILE):
            self._connection.close()
            self._connection = connect_unchecked(folder / FILE)
            self.folder = folder
        else:
            super()._connect_to(folder)


def is_writable(path: Path) -> bool:
    # An administrator may write anywhere, but should not where the permissions say no.
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & _ANY_WRITE_PERMISSION)


def journal_folders(root: Path) -> tuple[Path, Path]:
    """Return the two folders in which the data in `root` may have its journal."""
    return _fallback_folder(root), root / FOLDER


def make_journal_folder(root: Path) -> Path:
    """Make the journal's folder, beside the data if that is allowed, and return it."""
    folder = root / FOLDER
    if not is_writable(folder if folder.exists() else root):
        folder = _fallback_folder(root)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    return folder


def has_journal_apart(root: Path) -> bool:
    """Whether the data in `root` has its journal in the user's data directory."""
    return Journal.file_for(root) == _fallback_folder(root) / FILE


def bring_journal(old_root: Path, root: Path) -> bool:
    """Give data that has left `old_root` the journal that it had apart. Return if it got one.

    It gets a copy, since the old place may only be on a drive that is away for now.
    """
    if old_root.exists() or not has_journal_apart(old_root) or Journal.file_for(root):
        return False
    folder = _fallback_folder(root)
    with TemporaryDirectory(dir=folder.parent) as scratch:  # it is found only once it is complete
        shutil.copytree(_fallback_folder(old_root), Path(scratch, "copy")).rename(folder)
    return True


def _fallback_folder(root: Path) -> Path:
    """Return the folder, in the user's data directory, for the journal of a read-only set."""
    return data_directory() / "journals" / hashed_name(root)
