"""A small drawing of a shape, in the look of the canvas."""

from collections.abc import Callable, Mapping

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from landmark_studio.gui.canvas.markers import draw_markers
from landmark_studio.gui.canvas.mouse import REACH
from landmark_studio.gui.canvas.viewport import Viewport
from landmark_studio.gui.widgets.theme import CANVAS, Style
from landmark_studio.labels import Points

Drawing = Callable[[QPainter, Viewport], None]
LEGEND_HEIGHT = 18


class Sketch(QWidget):
    clicked = Signal()
    picked = Signal(int)  # which of `points` was clicked

    def __init__(self, name: str, margin: int = 10, legend: bool = False) -> None:
        super().__init__()
        self.points: Points = np.zeros((0, 2))
        self._extent, self._margin = self.points, margin
        self._foot = LEGEND_HEIGHT * legend
        self._drawing: Drawing | None = None
        self.setAccessibleName(name)
        self.setMinimumSize(120, 100)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def set_drawing(self, drawing: Drawing, extent: Points, points: Points | None = None) -> None:
        """`extent` is what has to fit; `points` can be clicked."""
        self._drawing, self._extent = drawing, extent
        self.points = np.zeros((0, 2)) if points is None else points
        self.update()

    @property
    def viewport(self) -> Viewport:
        inset = self._margin
        return Viewport.fitting(
            self._extent, QRectF(self.rect()).adjusted(inset, inset, -inset, -inset - self._foot)
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), CANVAS)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self._drawing:
                self._drawing(painter, self.viewport)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._drawing and event.button() == Qt.MouseButton.LeftButton:
            index = nearest(self.viewport.to_screen(self.points), event.position().toTuple())
            self.clicked.emit()
            if index is not None:
                self.picked.emit(index)


def nearest(points: Points, position: object) -> int | None:
    """The point within reach of a position on the screen."""
    distances = np.nan_to_num(np.hypot(*(points - np.asarray(position)).T), nan=np.inf)
    return int(distances.argmin()) if (distances <= REACH).any() else None


def use_small_text(painter: QPainter) -> None:
    font = painter.font()
    font.setPointSizeF(font.pointSizeF() * 0.85)
    painter.setFont(font)
    painter.setPen(QColor("#c9ccd2"))


def draw_legend(painter: QPainter, styles: Mapping[str, Style]) -> None:
    """Along the foot of a sketch."""
    use_small_text(painter)
    x, y = 10, painter.window().bottom() - LEGEND_HEIGHT // 2 - 1
    for title, style in styles.items():
        draw_markers(painter, np.array([(x, y)], float), style, 3.5)
        painter.drawText(x + 8, y + painter.fontMetrics().capHeight() // 2, title)
        x += painter.fontMetrics().horizontalAdvance(title) + 23
