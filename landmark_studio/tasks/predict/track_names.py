"""Naming the tracks of a finished table of predictions after the individuals in the labels.

A track's first rows are written long before it reaches a labelled frame, so this is a second pass.
"""

import csv
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, TextIO

import numpy as np

from landmark_studio.formats.syntax.delimited import as_text
from landmark_studio.labels import Instances, Points
from landmark_studio.labels.landmark_map import LandmarkMap
from landmark_studio.labels.matching import match_shapes
from landmark_studio.media.video.names import FrameName, file_of
from landmark_studio.support.errors import StudioError
from landmark_studio.support.sampling import even_sample
from landmark_studio.workspace.workspace import Workspace

_MOST_FRAMES = 50  # of one video, whose labels are asked

type NamedLabels = dict[FrameName, Instances]  # the video is given by its whole path
type _Names = dict[tuple[str, str], str]  # by the cells for video and track


def named_labels(workspace: Workspace, images: Sequence[str]) -> NamedLabels:
    """Return the labels that name their individual, on some frames of each video."""
    by_video = defaultdict(list)
    for image in images:
        if (frame := workspace.source.frame_of(image)) and workspace.has_labels(image):
            by_video[frame.video].append(frame)
    labels = {}
    for frames in by_video.values():
        path = os.path.normpath(file_of(workspace.source.image_path(str(frames[0]))))
        for frame in even_sample(frames, _MOST_FRAMES):
            with suppress(StudioError):
                instances = workspace.sample(str(frame)).instances
                if named := tuple(one for one in instances if one.track):
                    labels[FrameName(path, frame.number)] = named
    return labels


def write_named(table: Path, out: Path, labels: NamedLabels, landmarks: LandmarkMap) -> None:
    """Copy the table, with each track named as the individual that it lies on most often."""
    names = _names(table, labels, landmarks)
    taken = {(video, name) for (video, _), name in names.items()}
    with _open(table, "r") as source, _open(out, "w") as file:
        rows = csv.reader(source)
        header = next(rows)
        column = header.index("track")
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        for row in rows:
            track = row[0], row[column]
            unnamed = f"track {row[column]}" if track in taken else row[column]
            row[column] = as_text(names.get(track, unnamed))
            writer.writerow(row)
        file.flush()
        os.fsync(file.fileno())


def _names(table: Path, labels: NamedLabels, landmarks: LandmarkMap) -> _Names:
    votes = Counter[tuple[str, str, str]]()
    for video, frame, shapes in _shapes_on_labels(table, labels):
        tracks = list(shapes)
        found = [landmarks.points(points) for points in shapes.values()]
        matches = match_shapes([one.points for one in labels[frame]], found)
        for label, match in zip(labels[frame], matches, strict=True):
            if match is not None and label.track:
                votes[video, tracks[match], label.track] += 1
    names: _Names = {}
    taken = set()
    for (video, track, name), _ in votes.most_common():
        if (video, track) not in names and (video, name) not in taken:
            names[video, track] = name
            taken.add((video, name))
    return names


def _shapes_on_labels(
    table: Path, labels: NamedLabels
) -> Iterator[tuple[str, FrameName, dict[str, Points]]]:
    """Yield for each labelled frame its video's cell, its name, and each track's points."""
    numbers = {str(frame.number) for frame in labels}
    points: dict[tuple[str, FrameName], dict[str, list]] = defaultdict(dict)
    with _open(table, "r") as file:
        for row in csv.DictReader(file):
            if row["frame"] in numbers and row["track"]:
                frame = FrameName(os.path.normpath(table.parent / row["image"]), int(row["frame"]))
                if frame in labels:
                    xy = [float(row[axis] or "nan") for axis in "xy"]
                    points[row["image"], frame].setdefault(row["track"], []).append(xy)
    for (video, frame), by_track in points.items():
        yield video, frame, {track: np.array(rows) for track, rows in by_track.items()}


def _open(path: Path, mode: Literal["r", "w"]) -> TextIO:
    return path.open(mode, encoding="utf-8", errors="surrogateescape", newline="")
