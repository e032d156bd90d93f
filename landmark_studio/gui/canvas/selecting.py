"""Selecting the points within an outline, which is a box or a lasso."""

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter

from landmark_studio.gui.canvas.gestures import StrokeGesture
from landmark_studio.gui.canvas.markers import (
    SELECTION_GAP,
    draw_markers,
    marker_radius,
    to_polygon,
)
from landmark_studio.gui.session.viewer import Viewer
from landmark_studio.gui.widgets.layer_styles import SELECTED_STYLE
from landmark_studio.gui.widgets.theme import translucent
from landmark_studio.labels import Instance, Instances, Points


def select_within(viewer: Viewer, outline: Points) -> None:
    """Select the points within an outline, of the instance that has most of them there."""
    if viewer.scene.instances:
        fullest, landmarks = _enclosed(viewer.scene.instances, outline)
        viewer.select(landmarks, fullest.key)


def _enclosed(instances: Instances, outline: Points) -> tuple[Instance, list[int]]:
    polygon = to_polygon(outline)
    low = outline.min(axis=0)
    high = outline.max(axis=0)

    def inside(points: Points) -> list[int]:
        near = np.flatnonzero(((points >= low) & (points <= high)).all(axis=1)).tolist()
        rule = Qt.FillRule.WindingFill  # so that a lasso may overlap its own start
        return [index for index in near if polygon.containsPoint(QPointF(*points[index]), rule)]

    found = [(instance, inside(instance.points)) for instance in instances]
    return max(found, key=lambda pair: len(pair[1]))


class LassoGesture(StrokeGesture):
    """Selects the points that a stroke goes round, and rings them meanwhile."""

    def finish(self) -> None:
        select_within(self.view.session.viewer, self.stroke)

    def draw(self, painter: QPainter) -> None:
        viewport = self.view.viewport
        painter.save()
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(translucent("white", 30))
        painter.drawPolygon(to_polygon(viewport.to_screen(self.stroke)), Qt.FillRule.WindingFill)
        painter.restore()
        super().draw(painter)
        if instances := self.view.session.scene.instances:
            fullest, landmarks = _enclosed(instances, self.stroke)
            points = viewport.to_screen(fullest.points)
            radius = marker_radius(points) + SELECTION_GAP
            draw_markers(painter, points[landmarks], SELECTED_STYLE, radius)
