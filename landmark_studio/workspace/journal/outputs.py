"""The journal's rows on outputs that replaced files, and on when labels were last worked on.

An output that replaces files is stored like a save, so that it can be taken back in the same way.
Its row in `saves` has, in place of a label source, "output:" and the output's destination.
"""

import time
from typing import NamedTuple

from landmark_studio.workspace.journal.database import Journal

_PREFIX = "output:"
_ANY_OUTPUT = _PREFIX + "%"  # a pattern for LIKE


class OutputSave(NamedTuple):
    """One output that replaced files."""

    number: int
    destination: str  # the file or folder, relative to the journal's root
    is_cut_short: bool


def begin_output(journal: Journal, destination: str) -> int:
    """Note that an output is about to replace files, and return its number as a save."""
    with journal.transaction():
        name = _PREFIX + destination
        insert = "INSERT INTO saves VALUES (NULL, ?, ?, NULL, ?, 1)"
        return journal.insert(insert, name, name, time.time())


def end_output(journal: Journal, save: int) -> None:
    with journal.transaction():
        journal.run("UPDATE saves SET pending = 0 WHERE id = ?", save)


def last_output(journal: Journal, name: str) -> OutputSave | None:
    """Return the newest output that had the destination `name`, or changed the file `name`."""
    query = """SELECT id, source, pending FROM saves WHERE source LIKE ?
        AND (source = ? OR id IN (SELECT save FROM save_files WHERE path = ?))
        ORDER BY id DESC LIMIT 1"""
    rows = journal.run(query, _ANY_OUTPUT, _PREFIX + name, name)
    if not rows:
        return None
    number, source, pending = rows[0]
    return OutputSave(number, source.removeprefix(_PREFIX), bool(pending))


def is_saved_since(journal: Journal, save: int, file: str | None) -> bool:
    """Whether edits were saved after that save: to `file`, or with None to any file."""
    query = """SELECT 1 FROM saves JOIN save_files ON save = id
        WHERE id > ? AND source NOT LIKE ? AND (? IS NULL OR path = ?) LIMIT 1"""
    return bool(journal.value(query, save, _ANY_OUTPUT, file, file))


def edit_times(journal: Journal) -> dict[str, float]:
    """Map each scope that has undo steps to the time of its last one."""
    query = "SELECT view, max(time) FROM steps JOIN drafts ON drafts.id = draft GROUP BY view"
    return dict(journal.run(query))


def save_times(journal: Journal) -> dict[str, float]:
    """Map each scope whose edits were saved to the time of its last save."""
    query = "SELECT view, max(time) FROM saves WHERE source NOT LIKE ? GROUP BY view"
    return dict(journal.run(query, _ANY_OUTPUT))
