"""Edits to the tracks of the predictions that a label file holds, which stay predictions.

Predictions are no instances of a draft, so two kinds of mark keep these edits, by image: the
tracks that the user wants, which undo steps change, and those that the file was last seen to have.
Where the two differ, there is an unsaved edit.
"""

from collections.abc import Mapping

import numpy as np

from landmark_studio.formats.source import PredictedTracks, Tracks
from landmark_studio.labels import Instance, Points
from landmark_studio.labels.differences import TOLERANCE
from landmark_studio.workspace.journal.marks import MarkTable
from landmark_studio.workspace.options import MarkKind


def unsaved_tracks(wanted: PredictedTracks, in_file: PredictedTracks) -> dict[str, Tracks]:
    """Return the tracks that a save would write, given the marks of the two kinds."""
    unsaved: dict[str, Tracks] = {}
    for image, tracks in wanted.items():
        stored = in_file.get(image, {})
        if changed := {id: track for id, track in tracks.items() if stored.get(id, track) != track}:
            unsaved[image] = changed
    return unsaved


def prediction_behind(points: Points, predicted: Mapping[str, Instance]) -> str | None:
    """Return the id of the prediction that has all these points, in whichever order."""
    points = points[np.isfinite(points[:, 0])]
    for id, prediction in predicted.items():
        is_same = (np.abs(points[:, None] - prediction.points) <= TOLERANCE).all(axis=2)
        if len(points) and is_same.any(axis=1).all():
            return id
    return None


def note_saved(marks: MarkTable, saved: PredictedTracks) -> None:
    """Note that the file now has these tracks. Needs a transaction."""
    in_file = marks.of_kind(MarkKind.TRACKS_IN_FILE)
    for image, tracks in saved.items():
        marks.set(MarkKind.TRACKS_IN_FILE, image, {**in_file.get(image, {}), **tracks})
