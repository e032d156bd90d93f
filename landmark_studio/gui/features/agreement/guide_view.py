"""Showing which landmark is which in blind mode, on another image or on the mean shape."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QImage, QPainter

from landmark_studio.gui.canvas.markers import draw_edges, draw_markers
from landmark_studio.gui.canvas.sketch import Sketch
from landmark_studio.gui.canvas.viewport import Viewport
from landmark_studio.gui.widgets.layer_styles import LABEL_STYLE
from landmark_studio.gui.widgets.theme import translucent
from landmark_studio.workspace.second_pass.stored import SecondPass

HEIGHT = 190
RADIUS = 3  # screen pixels
SELECTED_STYLE = LABEL_STYLE._replace(colour="#ff6a3d")


class GuideView(Sketch):
    """Rings the selected landmarks. A click on a point is reported by `picked`."""

    def __init__(self, second: SecondPass) -> None:
        super().__init__("Which landmark is which", margin=8)
        self.selected: Sequence[int] = ()
        self._edges = second.scheme.edges
        self._picture = QImage(str(second.guide_picture))
        self._corners = np.array([(0, 0), self._picture.size().toTuple()]) - 0.5
        self.setFixedHeight(HEIGHT)
        points = np.array(second.guide, dtype=float).reshape(-1, 2)
        if np.isfinite(points).any():
            self.set_drawing(self._draw, self._corners if self.has_picture else points, points)
        else:
            self.hide()

    @property
    def has_picture(self) -> bool:
        return not self._picture.isNull()

    def select(self, landmarks: Sequence[int]) -> None:
        self.selected = landmarks
        self.update()

    def _draw(self, painter: QPainter, viewport: Viewport) -> None:
        if self.has_picture:
            low, high = viewport.to_screen(self._corners)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(QRectF(QPointF(*low), QPointF(*high)), self._picture)
        points = viewport.to_screen(self.points)
        draw_edges(painter, points, self._edges, translucent("white", 130), RADIUS)
        draw_markers(painter, points, LABEL_STYLE, RADIUS)
        for radius in RADIUS, 3 * RADIUS:
            draw_markers(painter, points[list(self.selected)], SELECTED_STYLE, radius)
