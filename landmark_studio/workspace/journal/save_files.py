"""The files of each save: how they changed, and what they were."""

from collections.abc import Iterable
from typing import NamedTuple

from landmark_studio.workspace.journal.database import Journal

_SUMMARY = "SELECT save, path, existed, digest, link FROM save_files"


class FileRow(NamedTuple):
    path: str
    existed: bool
    digest: bytes | None  # of the new content
    link: str | None
    follows: bool  # whether the old content is that of the file's last save
    delta: bytes
    original: bytes | None  # compressed


def keep(journal: Journal, save: int, rows: Iterable[FileRow]) -> None:
    with journal.transaction():
        insert = "INSERT INTO save_files VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        journal.run_many(insert, [(save, *row) for row in rows])


def of_save(journal: Journal, save: int) -> list[tuple]:
    """Save, path, existed, digest and link, in the order of writing."""
    return journal.run(f"{_SUMMARY} WHERE save = ? ORDER BY rowid", save)


def of_file(journal: Journal, path: str) -> list[tuple]:
    """Likewise, newest first."""
    return journal.run(f"{_SUMMARY} WHERE path = ? ORDER BY save DESC", path)


def last_digest(journal: Journal, path: str) -> bytes | None:
    return journal.value(
        "SELECT digest FROM save_files WHERE path = ? ORDER BY save DESC LIMIT 1", path
    )


def delta(journal: Journal, save: int, path: str) -> bytes:
    return journal.value("SELECT delta FROM save_files WHERE save = ? AND path = ?", save, path)


def versions(journal: Journal, save: int, path: str) -> list[tuple[bool, bytes, bytes | None]]:
    """Follows, delta and original, from this save backwards."""
    query = "SELECT follows, delta, original FROM save_files WHERE path = ? AND save <= ?"
    return journal.run(f"{query} ORDER BY save DESC", path, save)


def drop(journal: Journal, save: int, path: str) -> None:
    journal.run("DELETE FROM save_files WHERE save = ? AND path = ?", save, path)
