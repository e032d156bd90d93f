"""A small drawing of a shape, in the look of the canvas."""

from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtCore import QMarginsF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from landmark_studio.gui.canvas.markers import draw_markers
from landmark_studio.gui.canvas.mouse import GRAB_DISTANCE
from landmark_studio.gui.canvas.viewport import Viewport
from landmark_studio.gui.widgets.layer_styles import LayerStyle
from landmark_studio.gui.widgets.theme import CANVAS
from landmark_studio.labels import Points

LEGEND_HEIGHT = 18

type Drawing = Callable[[QPainter, Viewport], None]
"""Paints a sketch. The viewport takes its points to the screen."""


class Sketch(QWidget):
    """Scales a drawing to fill the widget, and reports clicks on its points."""

    clicked = Signal()
    picked = Signal(int)  # which of `points` was clicked

    def __init__(self, name: str, margin: int = 10, has_legend: bool = False) -> None:
        super().__init__()
        self.points: Points = np.zeros((0, 2))
        self._extent: Points = np.zeros((0, 2))
        self._drawing: Drawing | None = None
        bottom = margin + LEGEND_HEIGHT if has_legend else margin
        self._margins = QMarginsF(margin, margin, margin, bottom)
        self.setAccessibleName(name)
        self.setMinimumSize(120, 100)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def set_drawing(self, drawing: Drawing, extent: Points, points: Points | None = None) -> None:
        """Show a drawing so that the points of `extent` fit. `points` can be clicked."""
        self._drawing = drawing
        self._extent = extent
        self.points = np.zeros((0, 2)) if points is None else points
        self.update()

    @property
    def viewport(self) -> Viewport:
        return Viewport.fitting(self._extent, QRectF(self.rect()).marginsRemoved(self._margins))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), CANVAS)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self._drawing:
                self._drawing(painter, self.viewport)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._drawing and event.button() == Qt.MouseButton.LeftButton:
            index = nearest_point(self.viewport.to_screen(self.points), event.position())
            self.clicked.emit()
            if index is not None:
                self.picked.emit(index)


def nearest_point(points: Points, position: QPointF) -> int | None:
    """Return the index of the screen point that a click at `position` grabs, if any."""
    offsets = points - (position.x(), position.y())
    distances = np.nan_to_num(np.hypot(*offsets.T), nan=np.inf)
    return int(distances.argmin()) if (distances <= GRAB_DISTANCE).any() else None


def use_small_text(painter: QPainter) -> None:
    """Set the font and the pen for captions on the canvas's dark background."""
    font = painter.font()
    font.setPointSizeF(font.pointSizeF() * 0.85)
    painter.setFont(font)
    painter.setPen(QColor("#c9ccd2"))


def draw_legend(painter: QPainter, styles: Sequence[LayerStyle]) -> None:
    """Draw each style's marker and title along the foot of a sketch."""
    use_small_text(painter)
    x = 10
    y = painter.window().bottom() - LEGEND_HEIGHT // 2 - 1
    for style in styles:
        draw_markers(painter, np.array([(x, y)], float), style, radius=3.5)
        painter.drawText(x + 8, y + painter.fontMetrics().capHeight() // 2, style.title)
        x += painter.fontMetrics().horizontalAdvance(style.title) + 23
