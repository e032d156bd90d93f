"""The journal's statements for replaced outputs, and for which labels were last worked on.

An output that replaces files is a row of `saves` whose source is "output:" and its place.
"""

import time
from typing import NamedTuple

from landmark_studio.workspace.journal.database import Journal

OUTPUT = "output:"


class OutputSave(NamedTuple):
    number: int
    place: str  # relative to the journal's folder
    is_cut_short: bool


def begin_output(journal: Journal, place: str) -> int:
    """Returns the number of the new save."""
    with journal.transaction():
        name = OUTPUT + place
        journal.run("INSERT INTO saves VALUES (NULL, ?, ?, NULL, ?, 1)", name, name, time.time())
        return journal.value("SELECT last_insert_rowid()")


def end_output(journal: Journal, save: int) -> None:
    with journal.transaction():
        journal.run("UPDATE saves SET pending = 0 WHERE id = ?", save)


def last_output(journal: Journal, name: str) -> OutputSave | None:
    """The newest output that went to the place `name`, or changed the file `name`."""
    query = """SELECT id, source, pending FROM saves WHERE source LIKE ?
        AND (source = ? OR id IN (SELECT save FROM save_files WHERE path = ?))
        ORDER BY id DESC LIMIT 1"""
    for number, source, pending in journal.run(query, OUTPUT + "%", OUTPUT + name, name):
        return OutputSave(number, source.removeprefix(OUTPUT), bool(pending))
    return None


def is_saved_since(journal: Journal, save: int, file: str | None) -> bool:
    """Whether edits were saved after that save: to `file`, or with None to any file."""
    query = """SELECT 1 FROM saves JOIN save_files ON save = id
        WHERE id > ? AND source NOT LIKE ? AND (? IS NULL OR path = ?) LIMIT 1"""
    return bool(journal.value(query, save, OUTPUT + "%", file, file))


def edit_times(journal: Journal) -> list[tuple[str, float]]:
    """Each view that has undo steps, with the time of its last."""
    return journal.run(
        "SELECT view, max(time) FROM steps JOIN drafts ON drafts.id = draft GROUP BY view"
    )


def save_times(journal: Journal) -> list[tuple[str, float]]:
    """Each view whose edits were saved, with the time of its last save."""
    query = "SELECT view, max(time) FROM saves WHERE source NOT LIKE ? GROUP BY view"
    return journal.run(query, OUTPUT + "%")
