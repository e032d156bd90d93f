"""What the landmark table lists: the landmarks by part, and their distances from the labels."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from PySide6.QtCore import QAbstractTableModel, Qt

from landmark_studio.gui.session.scene import Scene
from landmark_studio.gui.widgets.controls import ModelIndex, tooltip
from landmark_studio.gui.widgets.layer_styles import LAYER_STYLES, LayerStyle
from landmark_studio.labels import Author, Instance, Points, Scheme, State
from landmark_studio.labels.parts import parts_of

NAME_COLUMN = 0  # the columns of distances follow it
SHORT_LIST = 12  # landmarks, which read better in the order of clicking than by side
OTHER_PART = "other"
NAME_HELP = "Click a landmark or a part to select it. Shift and Ctrl select several."
Role = Qt.ItemDataRole


class DistanceColumn(NamedTuple):
    """A column that says how far a layer's points are from the labels. It shows with its layer."""

    style: LayerStyle
    points: Callable[[], Points | None]  # for the current instance, in the set's scheme
    take: Callable[[], object]  # moves the selected labels there, on a double click
    limit: Callable[[Scene, Instance], float] = Scene.failing_distance  # beyond it, orange


class Line(NamedTuple):
    """One row of the table: a landmark, or the heading of a part with its landmarks."""

    landmarks: tuple[int, ...]
    heading: str = ""


def listed_parts(scheme: Scheme) -> dict[str, list[int]]:
    """Put each landmark into the smallest group, or else contour or side, that holds it."""
    sets = scheme.groups or scheme.contours
    if not sets and len(scheme) > SHORT_LIST:
        sets = parts_of(scheme)
    smallest_first = sorted(sets, key=lambda name: len(sets[name]))
    parts: dict[str, list[int]] = {}
    for landmark in range(len(scheme)):
        part = next((name for name in smallest_first if landmark in sets[name]), OTHER_PART)
        parts.setdefault(part, []).append(landmark)
    return parts


def lines_for(scheme: Scheme, search: str, by_part: bool) -> list[Line]:
    """List the landmarks whose name or part has all words of the search, or with that number."""
    parts = listed_parts(scheme)
    words = search.casefold().split()

    def matches(landmark: int, part: str) -> bool:
        text = f"{scheme.names[landmark]} {part if len(parts) > 1 else ''}".casefold()
        return all(word in text or word == str(landmark) for word in words)

    found = {part: [each for each in parts[part] if matches(each, part)] for part in parts}
    if not by_part or len(parts) < 2:
        return sorted(Line((each,)) for members in found.values() for each in members)
    lines = []
    for part, members in found.items():
        if members:
            lines.append(Line(tuple(members), part))
            lines += [Line((each,)) for each in members]
    return lines


class LandmarkRows(QAbstractTableModel):
    """A name for each landmark, then a distance in pixels for each column whose layer is on."""

    def __init__(self, scene: Scene, columns: dict[str, DistanceColumn]) -> None:
        super().__init__()
        self.scene = scene
        self.columns = columns  # by layer
        self.methods: list[str] = []  # the layers of the columns on show
        self.lines: list[Line] = []
        self.names = list(scene.scheme.names)
        self.distances = np.zeros((len(self.names), 0))  # (landmarks, columns)
        self.is_far = self.distances > 0
        # In place of distances, for the landmarks that have no label to measure from.
        self.remarks: dict[int, str] = {}
        self.doubtful: set[int] = set()

    def refresh(self, lines: list[Line]) -> None:
        """Read the scene again, and list these lines."""
        scene = self.scene
        instance = scene.instance
        methods = [layer for layer in self.columns if layer in scene.options.layers]
        methods.sort(key=LAYER_STYLES.__contains__)  # those that the user added come first
        self.names = list(scene.scheme.names)
        self.distances = np.full((len(self.names), len(methods)), np.nan)
        self.is_far = self.distances > 0
        self.remarks = {}
        self.doubtful = set()
        if instance is not None:
            self._read_states(instance)
            self._measure(instance, [self.columns[layer] for layer in methods])
        if methods != self.methods or lines != self.lines:
            self.beginResetModel()
            self.methods = methods
            self.lines = lines
            self.endResetModel()

    def column_at(self, column: int) -> DistanceColumn:
        return self.columns[self.methods[column - 1]]

    def _read_states(self, instance: Instance) -> None:
        confidence = self.scene.confidence_of(instance)
        for landmark in np.flatnonzero(instance.states == State.OCCLUDED).tolist():
            self.names[landmark] += " (occluded)"
        for landmark in np.flatnonzero(~instance.present).tolist():
            self.remarks[landmark] = "missing"
        for landmark in np.flatnonzero(instance.proposed).tolist():
            sure = "" if math.isnan(confidence[landmark]) else f", {confidence[landmark]:.0%} sure"
            self.remarks[landmark] = f"proposed{sure}"
        for landmark in np.flatnonzero(self.scene.left_out).tolist():
            self.remarks[landmark] = "left out as hidden"
        self.doubtful = set(np.flatnonzero(self.scene.doubts(instance)).tolist())

    def _measure(self, instance: Instance, columns: list[DistanceColumn]) -> None:
        labels = instance.confirmed().points
        for index, column in enumerate(columns):
            points = column.points()
            if points is not None:
                self.distances[:, index] = np.hypot(*(points - labels).T)
                self.is_far[:, index] = self.distances[:, index] > column.limit(
                    self.scene, instance
                )

    def text(self, landmark: int, column: int) -> str:
        if column == NAME_COLUMN:
            return self.names[landmark]
        if landmark in self.remarks:
            return self.remarks[landmark]
        distance = self.distances[landmark, column - 1]
        if math.isnan(distance):
            return "–"
        return f"{distance:.1f}" if distance < 100 else f"{distance:.0f}"

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.lines)

    def columnCount(self, parent: ModelIndex | None = None) -> int:
        return 1 + len(self.methods)

    def data(self, index: ModelIndex, role: int = Role.DisplayRole) -> str | None:
        if role not in (Role.DisplayRole, Role.ToolTipRole):
            return None
        landmarks, heading = self.lines[index.row()]
        if role == Role.DisplayRole:
            return heading or self.text(landmarks[0], index.column())
        if heading:
            return tooltip(f"{heading}\nClick to select these points.")
        if index.column() == NAME_COLUMN:
            return tooltip(self._describe(landmarks[0]))
        return tooltip("Double-click to move the label there")

    def headerData(self, column: int, along: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if along != Qt.Orientation.Horizontal or role not in (Role.DisplayRole, Role.ToolTipRole):
            return None
        if column == NAME_COLUMN:
            return "Landmark" if role == Role.DisplayRole else tooltip(NAME_HELP)
        style = self.column_at(column).style
        if role == Role.DisplayRole:
            return style.title
        meaning = "The number is how many pixels its point is from your label. Orange is far."
        return tooltip(f"{style.title}: {style.about}\n{meaning}")

    def _describe(self, landmark: int) -> str:
        scene = self.scene
        lines = [f"{landmark}: {self.names[landmark]}"]
        if scene.instance is not None and scene.instance.present[landmark]:
            x, y = scene.instance.points[landmark]
            lines.append(f"x {x:.2f}, y {y:.2f}")
            if scene.instance.authors[landmark] == Author.ACCEPTED:
                lines.append("Taken from a model")
        if scene.prediction and scene.result:
            confidence = scene.prediction.proposer.confidence(scene.result)[landmark]
            if not math.isnan(confidence):
                lines.append(f"Model's confidence {confidence:.0%}")
        return "\n".join(lines)
