"""The journal's rows on the files of each save: how each changed, and what it was before.

Paths are relative to the journal's root. `save.originals` makes these rows and uses them.
"""

from collections.abc import Iterable
from typing import NamedTuple

from landmark_studio.workspace.journal.database import Journal

_SELECT_SUMMARY = "SELECT save, path, existed, digest, link FROM save_files"


class FileRow(NamedTuple):
    """All that is stored about one file in one save."""

    path: str
    existed: bool
    digest: bytes | None  # of the new content; None if the save removes the file
    link: str | None  # where a symbolic link that is removed led
    follows: bool  # whether the old content is what the file's previous save wrote
    delta: bytes  # between the old and the new content
    original: bytes | None  # the old content, compressed, if it is kept whole


class FileSummary(NamedTuple):
    """The fields of a `FileRow` that are quick to read, and the number of its save."""

    save: int
    path: str
    existed: bool
    digest: bytes | None
    link: str | None


class FileVersion(NamedTuple):
    """The fields of a `FileRow` from which the file's old content is rebuilt."""

    follows: bool
    delta: bytes
    original: bytes | None


def add(journal: Journal, save: int, rows: Iterable[FileRow]) -> None:
    with journal.transaction():
        insert = "INSERT INTO save_files VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        journal.run_many(insert, [(save, *row) for row in rows])


def of_save(journal: Journal, save: int) -> list[FileSummary]:
    """Return the files of one save, in the order in which they are written."""
    rows = journal.run(f"{_SELECT_SUMMARY} WHERE save = ? ORDER BY rowid", save)
    return [FileSummary(*row) for row in rows]


def of_file(journal: Journal, path: str) -> list[FileSummary]:
    """Return the saves of one file, newest first."""
    rows = journal.run(f"{_SELECT_SUMMARY} WHERE path = ? ORDER BY save DESC", path)
    return [FileSummary(*row) for row in rows]


def last_digest(journal: Journal, path: str) -> bytes | None:
    """Return the digest of what the newest save wrote to this file."""
    query = "SELECT digest FROM save_files WHERE path = ? ORDER BY save DESC LIMIT 1"
    return journal.value(query, path)


def delta(journal: Journal, save: int, path: str) -> bytes:
    return journal.value("SELECT delta FROM save_files WHERE save = ? AND path = ?", save, path)


def versions(journal: Journal, save: int, path: str) -> list[FileVersion]:
    """Return the versions of one file, from this save back to its first."""
    query = "SELECT follows, delta, original FROM save_files WHERE path = ? AND save <= ?"
    return [FileVersion(*row) for row in journal.run(f"{query} ORDER BY save DESC", path, save)]


def drop(journal: Journal, save: int, path: str) -> None:
    journal.run("DELETE FROM save_files WHERE save = ? AND path = ?", save, path)
