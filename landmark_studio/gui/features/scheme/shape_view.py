"""A picture of a set's mean shape, whose points can be clicked."""

from collections.abc import Collection, Sequence
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from landmark_studio.gui.canvas.sketch import nearest_point
from landmark_studio.gui.widgets.theme import ACCENT, WARNING
from landmark_studio.labels import Points
from landmark_studio.labels.scheme_change import NEW, SchemeChange

CONTOUR = QColor("#2aa876")
MARGIN = 34  # pixels round the shape
SHELF_STEP = 24  # pixels between the points that have no place yet, if they are of a contour
SHELF_HEIGHT = 34  # of one row of those
MOST_NAMED = 35  # landmarks; more names would hide the shape
_LONGEST_NAME = 110  # pixels


class ShapeView(QWidget):
    """Draws a changed scheme on the old mean shape. Points without a place lie in rows below."""

    clicked = Signal(int)  # the new index of a landmark

    def __init__(self, change: SchemeChange) -> None:
        super().__init__()
        self.setAccessibleName("Mean shape")
        self.setMouseTracking(True)
        self.setMinimumSize(380, 280)
        self.shows_mirror = False
        self._change = change
        self._mean: Points = np.full((len(change.old), 2), np.nan)
        self._selected: Collection[int] = ()
        self._run: Sequence[int] = ()
        self._hovered: int | None = None

    def set_mean(self, mean: Points) -> None:
        self._mean = mean
        self.update()

    def show_change(
        self, change: SchemeChange, selected: Collection[int], run: Sequence[int]
    ) -> None:
        """`run` has the landmarks that were clicked for an edge, a pair or a contour so far."""
        self._change = change
        self._selected = selected
        self._run = run
        self._hovered = None
        self.update()

    def positions(self) -> Points:
        """Return where each landmark of the new scheme is drawn."""
        order = np.array(self._change.order)
        points = np.where((order == NEW)[:, None], np.nan, self._mean[order])
        is_placed = np.isfinite(points).all(axis=1)
        steps = np.where(self._are_in_contours(), SHELF_STEP, _LONGEST_NAME)[~is_placed]
        rows, along = np.divmod(steps.cumsum() - steps, max(1, self.width() - 2 * MARGIN))
        shelf_height = SHELF_HEIGHT * (rows.max(initial=-1) + 1)
        room = np.array([self.width(), self.height() - shelf_height]) - 2 * MARGIN
        if is_placed.any():
            low, high = points[is_placed].min(axis=0), points[is_placed].max(axis=0)
            scale = (room.clip(1) / (high - low).clip(1e-9)).min()
            points = (points - (low + high) / 2) * scale + room / 2 + MARGIN
        top = self.height() - shelf_height + SHELF_HEIGHT / 2
        points[~is_placed] = np.column_stack([MARGIN + along, top + SHELF_HEIGHT * rows])
        return points

    def _are_in_contours(self) -> NDArray[np.bool_]:
        scheme = self._change.new
        return np.isin(range(len(scheme)), list(chain.from_iterable(scheme.contours.values())))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        landmark = nearest_point(self.positions(), event.position())
        if landmark is not None and event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit(landmark)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._hovered = nearest_point(self.positions(), event.position())
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        scheme = self._change.new
        palette = self.palette()
        points = [QPointF(x, y) for x, y in self.positions().tolist()]
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(self.rect(), palette.base())

            def draw_lines(pairs: Collection[tuple[int, int]], pen: QPen) -> None:
                painter.setPen(pen)
                painter.drawLines([QLineF(points[a], points[b]) for a, b in pairs])

            for run in scheme.contours.values():
                draw_lines(list(pairwise(run)), QPen(CONTOUR, 4))
            draw_lines(scheme.edges, QPen(palette.placeholderText(), 1.2))
            if self.shows_mirror:
                draw_lines(scheme.mirror, QPen(WARNING, 1.5, Qt.PenStyle.DashLine))
            draw_lines(list(pairwise(self._run)), QPen(ACCENT, 2.5))
            self._draw_points(painter, points)

    def _draw_points(self, painter: QPainter, points: list[QPointF]) -> None:
        palette = self.palette()
        is_roomy = len(self._change.old) <= MOST_NAMED
        radius = 4.5 if is_roomy else 3
        for index, point in enumerate(points):
            is_chosen = index in self._selected or index in self._run
            painter.setPen(QPen(ACCENT if is_chosen else palette.text(), 1.4))
            painter.setBrush(ACCENT if is_chosen else palette.base())
            painter.drawEllipse(point, radius, radius)
        painter.setPen(palette.text().color())
        in_contours = self._are_in_contours()
        metrics = painter.fontMetrics()
        for index, point in enumerate(points):
            is_singled_out = index == self._hovered or [index] == list(self._selected)
            has_room = is_roomy if self._has_place(index) else not in_contours[index]
            if is_singled_out or has_room:
                name = self._change.new.names[index]
                name = metrics.elidedText(name, Qt.TextElideMode.ElideRight, _LONGEST_NAME)
                x = min(point.x() + 7, self.width() - metrics.horizontalAdvance(name) - 2)
                painter.drawText(QPointF(x, point.y() - 7), name)

    def _has_place(self, index: int) -> bool:
        old = self._change.order[index]
        return old != NEW and bool(np.isfinite(self._mean[old]).all())
