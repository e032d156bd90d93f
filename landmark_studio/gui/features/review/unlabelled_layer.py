"""How the canvas shows an object without a label: its proposed points, and what the keys do."""

import numpy as np
from PySide6.QtCore import QObject
from PySide6.QtGui import QPainter

from landmark_studio.assist.review.fixes import as_array
from landmark_studio.assist.review.unlabelled_objects import ObjectStatus
from landmark_studio.gui.canvas.markers import draw_edges, draw_markers, marker_radius
from landmark_studio.gui.canvas.viewport import PaintContext
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.review.close_up import CloseUp
from landmark_studio.gui.features.review.queue import ReviewQueue
from landmark_studio.gui.widgets.commands import key_of
from landmark_studio.gui.widgets.layer_styles import PROPOSAL_STYLE
from landmark_studio.gui.widgets.theme import translucent
from landmark_studio.labels import Points
from landmark_studio.labels.matching import shape_radius

WIDER_VIEW = 1.5  # than for a suspect, so that the labelled neighbours show


class UnlabelledLayer(QObject):
    """Zooms to each object that the user visits, and draws its proposal and a caption."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context.page)
        self._objects = context.get(ReviewQueue).unlabelled
        self._canvas = context.canvas
        self._close_up = context.get(CloseUp)
        context.canvas.layers.append(self._draw)
        self._objects.changed.connect(context.canvas.redraw)
        self._objects.visited.connect(self._zoom_in)

    @property
    def _points(self) -> Points:
        assert self._objects.row is not None
        return as_array(self._objects.objects[self._objects.row].points)

    def _zoom_in(self) -> None:
        points = self._points[np.isfinite(self._points[:, 0])]
        self._close_up.show(points, WIDER_VIEW * shape_radius(points))

    def _draw(self, painter: QPainter, context: PaintContext) -> None:
        status = self._objects.status_in_view
        if status is None:
            return
        onward = f"{key_of('next-suspect')} goes on"
        if status is ObjectStatus.ADDED:
            advice = f"Added. Drag any wrong point, {onward}."
        elif status is ObjectStatus.DISMISSED:
            advice = f"Dismissed. {key_of('keep')} raises it again, {onward}."
        else:
            advice = f"{key_of('accept')} adds the dashed points, {key_of('keep')} dismisses it."
            points = context.viewport.to_screen(self._points)
            radius = marker_radius(points)
            colour = translucent(PROPOSAL_STYLE.colour, 170)
            draw_edges(painter, points, context.scene.scheme.edges, colour, radius)
            draw_markers(painter, points, PROPOSAL_STYLE, radius)
        text = f"An object without a label\n{advice}"
        self._canvas.draw_heading(text)
