"""Queries for unsaved edits that the open labels cannot show, which `stranded` reports.

These are edits in other scopes of a journal, to images that are gone, and to landmarks that are
gone. They are read in the origin and scheme that they were made under.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from landmark_studio.labels import Instance, Scheme
from landmark_studio.workspace.journal.blobs import convention_of, unpack_instance
from landmark_studio.workspace.journal.conventions import ConventionTable, convention_numbered
from landmark_studio.workspace.journal.database import Journal

_FROM_CHANGES = "FROM changes JOIN drafts ON draft = drafts.id"
_SELECT_UNSAVED = (
    f"SELECT image, key, place, base, state {_FROM_CHANGES} WHERE unsaved AND view = ?"
)


class UnsavedInstance(NamedTuple):
    """An instance with unsaved edits, in the scheme that they were made under.

    An instance that the edits removed has only missing points.
    """

    image: str
    place: int  # its index among the image's instances
    scheme: Scheme
    instance: Instance


def unsaved_images(journal: Journal) -> dict[str, list[str]]:
    """Map each scope to its images that have unsaved edits in any draft."""
    images: dict[str, list[str]] = {}
    for scope, image in journal.run(f"SELECT DISTINCT view, image {_FROM_CHANGES} WHERE unsaved"):
        images.setdefault(scope, []).append(image)
    return images


def unsaved_instances(
    journal: Journal, scope: str, images: Collection[str]
) -> Iterator[UnsavedInstance]:
    """Yield the instances of these images that have unsaved edits in any draft of the scope."""
    rows = journal.run(f"{_SELECT_UNSAVED} ORDER BY image, place", scope)
    for image, key, place, old_blob, new_blob in rows:
        if image not in images:
            continue
        scheme, instance = _decode_as_made(journal, scope, new_blob or old_blob, key)
        if not new_blob:
            instance = Instance.empty(len(scheme))
        yield UnsavedInstance(image, place, scheme, instance)


def discard(journal: Journal, scope: str, images: Collection[str]) -> None:
    """Delete the unsaved edits to these images, and take the images out of the undo steps."""
    drafts = "SELECT id FROM drafts WHERE view = ?"
    steps = f"SELECT id FROM steps WHERE draft IN ({drafts})"
    rows = [(image, scope) for image in images]
    with journal.transaction():
        journal.run_many(f"DELETE FROM changes WHERE image = ? AND draft IN ({drafts})", rows)
        journal.run_many(f"DELETE FROM step_changes WHERE image = ? AND step IN ({steps})", rows)


def keep_edits_to_lost_landmarks(
    journal: Journal, scope: str, conventions: ConventionTable
) -> None:
    """Copy aside the edits to landmarks that are gone, which the next edit would drop."""
    lost = {number: conventions.lost_landmarks(number) for number in conventions.all()}
    if not any(lost.values()):
        return
    rows = []
    for image, key, place, old_blob, new_blob in journal.run(_SELECT_UNSAVED, scope):
        indices = lost.get(convention_of(new_blob)) if new_blob else None
        if indices and _points_at(new_blob, indices) != _points_at(old_blob, indices):
            rows.append((scope, image, key, place, new_blob))
    if rows:
        with journal.transaction():
            journal.run_many("INSERT OR IGNORE INTO stranded VALUES (?, ?, ?, ?, ?)", rows)


def edits_to_lost_landmarks(
    journal: Journal, scope: str, conventions: ConventionTable
) -> Iterator[UnsavedInstance]:
    """Yield the edits that were copied aside, except those that show again."""
    query = "SELECT image, key, place, state FROM stranded WHERE view = ? ORDER BY image, place"
    find_in_draft = f"SELECT 1 {_FROM_CHANGES} WHERE key = ? AND state = ?"
    for image, key, place, blob in journal.run(query, scope):
        is_still_in_draft = journal.value(find_in_draft, key, blob)
        if conventions.lost_landmarks(convention_of(blob)) or not is_still_in_draft:
            scheme, instance = _decode_as_made(journal, scope, blob, key)
            yield UnsavedInstance(image, place, scheme, instance)


def discard_edits_to_lost_landmarks(
    journal: Journal, scope: str, conventions: ConventionTable
) -> None:
    """Delete the copies, and put the drafts into the current scheme so that none is made again."""
    query = f"SELECT changes.rowid, key, base, state {_FROM_CHANGES} WHERE view = ?"
    with journal.transaction():
        for row, key, old_blob, new_blob in journal.run(query, scope):
            old = conventions.encode(conventions.decode(old_blob, key))
            new = conventions.encode(conventions.decode(new_blob, key))
            journal.run("UPDATE changes SET base = ?, state = ? WHERE rowid = ?", old, new, row)
        journal.run("DELETE FROM stranded WHERE view = ?", scope)


def records_kept_under(
    journal: Journal, scope: str, convention: int, most: int
) -> Iterator[tuple[str, Instance]]:
    """Yield the image and the instance of some records that were kept under this convention."""
    query = """SELECT image, key, instance FROM records
        WHERE view = ? AND substr(instance, 1, 4) = ? LIMIT ?"""
    for image, key, blob in journal.run(query, scope, convention.to_bytes(4), most):
        _, instance = _decode_as_made(journal, scope, blob, key)
        yield image, instance


def _decode_as_made(journal: Journal, scope: str, blob: bytes, key: int) -> tuple[Scheme, Instance]:
    """Return the scheme that an instance was stored under, and its labels in that scheme."""
    convention = convention_numbered(journal, convention_of(blob))
    instance = ConventionTable(journal, scope, convention).decode(blob, key)
    assert instance is not None
    return convention.scheme, instance.confirmed()


def _points_at(blob: bytes | None, indices: list[int]) -> list[tuple[float, float, int]]:
    """Return the x, y and state of those of these points that a stored instance has."""
    if blob is None:
        return []
    rows = unpack_instance(blob).rows
    rows = rows[np.isin(rows["index"], indices)]
    return [(x, y, state) for (x, y), state in zip(rows["xy"].tolist(), rows["state"], strict=True)]
