"""Unsaved edits across all views of a journal, and edits to landmarks that are gone."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from landmark_studio.labels import Instance, Scheme
from landmark_studio.workspace.journal.blobs import frame_of, unpack_instance
from landmark_studio.workspace.journal.conventions import Frames, frame_numbered
from landmark_studio.workspace.journal.database import Journal

_CHANGES = "FROM changes JOIN drafts ON draft = drafts.id"


class UnsavedInstance(NamedTuple):
    """In the scheme that it was made under. One that was removed has no points."""

    image: str
    place: int
    scheme: Scheme
    instance: Instance


def unsaved_images(journal: Journal) -> dict[str, list[str]]:
    """By view."""
    images: dict[str, list[str]] = {}
    for view, image in journal.run(f"SELECT DISTINCT view, image {_CHANGES} WHERE unsaved"):
        images.setdefault(view, []).append(image)
    return images


def unsaved_instances(
    journal: Journal, view: str, images: Collection[str]
) -> Iterator[UnsavedInstance]:
    query = f"SELECT image, key, place, base, state {_CHANGES} WHERE unsaved AND view = ?"
    for image, key, place, base, state in journal.run(f"{query} ORDER BY image, place", view):
        if image in images:
            scheme, instance = _as_made(journal, view, state or base, key)
            yield UnsavedInstance(
                image, place, scheme, instance if state else Instance.empty(len(scheme))
            )


def discard(journal: Journal, view: str, images: Collection[str]) -> None:
    """The unsaved edits to these images, with their undo steps."""
    drafts = "SELECT id FROM drafts WHERE view = ?"
    rows = [(image, view) for image in images]
    with journal.transaction():
        journal.run_many(f"DELETE FROM changes WHERE image = ? AND draft IN ({drafts})", rows)
        steps = f"SELECT id FROM steps WHERE draft IN ({drafts})"
        journal.run_many(f"DELETE FROM step_changes WHERE image = ? AND step IN ({steps})", rows)


def keep_edits_to_lost_landmarks(journal: Journal, view: str, frames: Frames) -> None:
    """Copy them aside, since the next change to their instances would drop them."""
    lost = {number: gone for number in frames.all() if (gone := frames.lost_landmarks(number))}
    query = f"SELECT image, key, place, base, state {_CHANGES} WHERE unsaved AND view = ?"
    rows = []
    for image, key, place, base, state in journal.run(query, view) if lost else ():
        places = lost.get(frame_of(state)) if state else None
        if places and _points_at(state, places) != _points_at(base, places):
            rows.append((view, image, key, place, state))
    if rows:
        with journal.transaction():
            journal.run_many("INSERT OR IGNORE INTO stranded VALUES (?, ?, ?, ?, ?)", rows)


def edits_to_lost_landmarks(
    journal: Journal, view: str, frames: Frames
) -> Iterator[UnsavedInstance]:
    query = "SELECT image, key, place, state FROM stranded WHERE view = ? ORDER BY image, place"
    for image, key, place, state in journal.run(query, view):
        is_back = journal.value(f"SELECT 1 {_CHANGES} WHERE key = ? AND state = ?", key, state)
        if frames.lost_landmarks(frame_of(state)) or not is_back:
            yield UnsavedInstance(image, place, *_as_made(journal, view, state, key))


def discard_edits_to_lost_landmarks(journal: Journal, view: str, frames: Frames) -> None:
    with journal.transaction():
        query = f"SELECT changes.rowid, key, base, state {_CHANGES} WHERE view = ?"
        for row, key, *blobs in journal.run(query, view):  # so that they are not found again
            base, state = (frames.encode(frames.decode(blob, key)) for blob in blobs)
            journal.run("UPDATE changes SET base = ?, state = ? WHERE rowid = ?", base, state, row)
        journal.run("DELETE FROM stranded WHERE view = ?", view)


def known_in_frame(
    journal: Journal, view: str, number: int, most: int
) -> list[tuple[str, Instance]]:
    """Some records that were seen under this frame, with their images, as the files had them."""
    query = "SELECT image, key, instance FROM records WHERE view = ? AND substr(instance, 1, 4) = ?"
    rows = journal.run(f"{query} LIMIT ?", view, number.to_bytes(4), most)
    return [(image, _as_made(journal, view, blob, key)[1]) for image, key, blob in rows]


def _as_made(journal: Journal, view: str, blob: bytes, key: int) -> tuple[Scheme, Instance]:
    frame = frame_numbered(journal, frame_of(blob))
    instance = Frames(journal, view, frame).decode(blob, key)
    assert instance is not None
    return frame.scheme, instance.confirmed()


def _points_at(blob: bytes | None, indices: list[int]) -> list[tuple]:
    if blob is None:
        return []
    rows = unpack_instance(blob)[0]
    rows = rows[np.isin(rows["index"], indices)]
    return [(*xy, state) for xy, state in zip(rows["xy"].tolist(), rows["state"], strict=True)]
