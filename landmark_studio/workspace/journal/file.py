"""The SQLite file that holds unsaved edits, undo steps, review state and originals."""

import os
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from landmark_studio.errors import StudioError
from landmark_studio.formats.files import cause_of
from landmark_studio.workspace.directories import data_directory, name_for
from landmark_studio.workspace.locks import Lock, try_lock

FOLDER = ".landmark-studio"
FILE = "journal.sqlite"
VERSION = 1

# A view is one label source with one of its categories. A draft is one window's work on a view.
_TABLES = """
CREATE TABLE frames (id INTEGER PRIMARY KEY, view, origin, scheme, UNIQUE (view, origin, scheme));
CREATE TABLE drafts (id INTEGER PRIMARY KEY AUTOINCREMENT, view);
CREATE TABLE entries (draft, image, unsaved, base, state, PRIMARY KEY (draft, image));
CREATE INDEX entries_by_status ON entries (draft, unsaved, image);
CREATE TABLE steps (id INTEGER PRIMARY KEY AUTOINCREMENT, draft, time, title, undone);
CREATE INDEX steps_by_draft ON steps (draft, undone, id);
CREATE TABLE step_images (step, image, old, new, PRIMARY KEY (step, image));
CREATE TABLE marks (view, kind, key, value, PRIMARY KEY (view, kind, key));
CREATE TABLE written (view, image, instances, PRIMARY KEY (view, image));
CREATE TABLE saves (id INTEGER PRIMARY KEY AUTOINCREMENT, source, view, draft, time, pending);
CREATE TABLE save_images (save, image, files, old, new, pending, PRIMARY KEY (save, image));
CREATE TABLE save_files (
    save, path, existed, digest, link, follows, delta, original, PRIMARY KEY (save, path)
);
CREATE INDEX save_files_by_path ON save_files (path, save)
"""


class Journal:
    """Until the first write it is an empty database in memory, so that looking leaves no trace.

    A `copy` stays in memory for good: nothing done to it reaches the disk.
    """

    def __init__(self, root: Path, *, copy: bool = False) -> None:
        self.root, self.is_copy = root, copy
        self.folder: Path | None = None
        self.guard = threading.RLock()
        self._connection = _connect(":memory:")
        self.find()

    def find(self) -> None:
        """Connect to the journal if there is one, which another window may just have made."""
        with self._reporting():
            if self.folder is None:
                files = self._away() / FILE, self.root / FOLDER / FILE
                # One that a full disk left empty is none.
                if file := next((f for f in files if f.exists() and f.stat().st_size), None):
                    self._use(file.parent)

    def create(self) -> None:
        """Have a file to write to: beside the data if that is allowed."""
        self.find()
        if self.folder is None and not self.is_copy:
            with self._reporting():
                folder = self.root / FOLDER if is_writable(self.root) else self._away()
                folder.mkdir(parents=True, exist_ok=True)
                (folder / ".gitignore").write_text("*\n")
                self._use(folder)

    def close(self) -> None:
        with self.guard:
            self._connection.close()

    def run(self, statement: str, *values: Any) -> list[Any]:
        with self._reporting():
            return self._connection.execute(statement, values).fetchall()

    def value(self, statement: str, *values: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(statement, *values)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and on the disk when the outermost one ends."""
        with self._reporting():
            if self._connection.in_transaction:
                yield
                return
            self.create()
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield

    def lock(self, name: str) -> Lock | None:
        """None if another window has it."""
        assert self.folder is not None
        with self._reporting():
            return try_lock(self.folder / f"{name}.lock")

    def _away(self) -> Path:
        return data_directory() / "journals" / name_for(self.root)

    def _use(self, folder: Path) -> None:
        file = folder / FILE
        if self.is_copy:
            with closing(sqlite3.connect(file)) as original:
                original.backup(self._connection)
            _prepare(self._connection, file)
            self.folder = folder
            return
        if not is_writable(folder) or (file.exists() and not is_writable(file)):
            folder = self._away()
            folder.mkdir(parents=True, exist_ok=True)
            file = shutil.copyfile(file, folder / "copy").replace(folder / FILE)
        connection = _connect(file)
        self._connection.close()
        self._connection, self.folder = connection, folder

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        with self.guard:
            try:
                yield
            except (sqlite3.Error, OSError) as error:
                file = (self.folder or self.root / FOLDER) / FILE
                raise StudioError(f"{file}: cannot use the journal: {cause_of(error)}") from error


def _connect(file: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(file, timeout=30, isolation_level=None, check_same_thread=False)
    try:
        # Unlike a write-ahead log this works on network drives, and it syncs less than the default.
        connection.executescript("PRAGMA journal_mode = PERSIST; PRAGMA journal_size_limit = 65536")
        _prepare(connection, file)
    except BaseException:
        connection.close()
        raise
    return connection


def _prepare(connection: sqlite3.Connection, file: Path | str) -> None:
    def version() -> int:
        return connection.execute("PRAGMA user_version").fetchone()[0]

    if version() > VERSION:
        raise StudioError(f"{file}: made by a newer Landmark Studio; update the program")
    if version() == 0:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            if version() == 0:  # unless another window got there first
                for statement in [*_TABLES.split(";"), f"PRAGMA user_version = {VERSION}"]:
                    connection.execute(statement)


def is_writable(path: Path) -> bool:
    # An administrator may write anywhere, but should not where the permissions say no.
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)
