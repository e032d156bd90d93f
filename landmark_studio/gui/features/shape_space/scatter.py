"""The scatter plot of the shape space, which can be pointed at, zoomed and selected in."""

from itertools import product
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QMargins, QMarginsF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPalette, QPen, QPixmap, QWheelEvent
from PySide6.QtWidgets import QApplication, QSizePolicy, QWidget

from landmark_studio.gui.canvas.markers import blank_pixmap
from landmark_studio.gui.canvas.zooming import WHEEL_NOTCH, ZOOM_PER_NOTCH
from landmark_studio.gui.features.shape_space.dots import DotStyle, dots_image
from landmark_studio.gui.widgets.theme import ACCENT, WARNING, translucent
from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Indices, Mask

TICK_ROOM = QMargins(36, 0, 0, 18)  # for the numbers along the axes
MARGINS = QMarginsF(TICK_ROOM + 8)  # so that the outermost dots and their rings show whole
PICK_DISTANCE = 9  # pixels
LEAST_REACH = 2.0  # standard deviations that show on each side of the mean
MOST_ZOOM = 100
TICK_SPACINGS = 50, 22  # the fewest pixels, across and up


class Dots(NamedTuple):
    """What is plotted, with a row for each instance."""

    places: Points  # in standard deviations; NaN for one that has no place
    is_mirrored: Mask
    is_partial: Mask
    is_listed: Mask  # whether the image list shows its image


NO_DOTS = Dots(np.zeros((0, 2)), *np.zeros((3, 0), bool))


class Scatter(QWidget):
    """Plots `Dots`. The wheel zooms, a drag selects, and a double click shows all again."""

    pointed = Signal()  # `cursor_place` and `hovered` may have changed
    picked = Signal(int)  # the row that was clicked
    boxed = Signal(object)  # the rows in the box that was dragged

    def __init__(self) -> None:
        super().__init__()
        self.dots = NO_DOTS
        self.cursor_place: Points | None = None
        self.hovered: int | None = None
        self.current: int | None = None
        self._of_this_image: Indices = np.zeros(0, np.intp)
        self._bounds = np.array([[-1.0, -1], [1, 1]])  # lowest and highest place of all
        self._zoomed_bounds: Points | None = None
        self._pressed_at: QPointF | None = None
        self._box: QRectF | None = None
        self._backdrop: QPixmap | None = None  # all that does not follow the mouse
        self.setAccessibleName("Shape space")
        self.setMouseTracking(True)
        self.setMinimumSize(200, 100)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def set_dots(self, dots: Dots) -> None:
        self.dots = dots
        low = np.fmin.reduce(dots.places, axis=0, initial=-LEAST_REACH)
        high = np.fmax.reduce(dots.places, axis=0, initial=LEAST_REACH)
        self._bounds = np.array([low, high])
        self.hovered = None
        self.mark(np.zeros(0, np.intp), None)
        self._redraw()

    def mark(self, of_this_image: Indices, current: int | None) -> None:
        """Ring the instances of the current image, and the current one most strongly."""
        self._of_this_image = of_this_image
        self.current = current
        self.update()

    def show_all(self) -> None:
        self._zoomed_bounds = None
        self._redraw()

    # Between places and pixels

    def to_screen(self, places: Points) -> Points:
        origin, scale = self._mapping()
        return origin + places * scale

    def to_place(self, position: QPointF) -> Points:
        origin, scale = self._mapping()
        return ((position.x(), position.y()) - origin) / scale

    @property
    def _shown_bounds(self) -> Points:
        return self._bounds if self._zoomed_bounds is None else self._zoomed_bounds

    def _mapping(self) -> tuple[Points, Points]:
        area = QRectF(self.rect()).marginsRemoved(MARGINS)
        low, high = self._shown_bounds
        scale = np.array([area.width(), -area.height()]) / (high - low)
        return (area.left(), area.bottom()) - low * scale, scale

    # The mouse

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._pressed_at = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed_at is not None:
            moved = (event.position() - self._pressed_at).manhattanLength()
            if self._box is not None or moved >= QApplication.startDragDistance():
                self._box = QRectF(self._pressed_at, event.position()).normalized()
        self._point_at(event.position())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or self._pressed_at is None:
            return
        box = self._box
        self._box = self._pressed_at = None
        self._point_at(event.position())
        if box is not None:
            x, y = self.to_screen(self.dots.places).T
            inside = (x >= box.left()) & (x <= box.right()) & (y >= box.top()) & (y <= box.bottom())
            self.boxed.emit(np.flatnonzero(inside))
        elif self.hovered is not None:
            self.picked.emit(self.hovered)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.hovered is None:
            self.show_all()

    def wheelEvent(self, event: QWheelEvent) -> None:
        fixed = self.to_place(event.position())
        notches = event.angleDelta().y() / WHEEL_NOTCH
        bounds = fixed + (self._shown_bounds - fixed) / ZOOM_PER_NOTCH**notches
        zoom = (np.ptp(self._bounds, axis=0) / np.ptp(bounds, axis=0)).max()
        if zoom <= MOST_ZOOM:
            self._zoomed_bounds = bounds if zoom > 1 else None
            self._redraw()
            self._point_at(event.position())

    def leaveEvent(self, event: QEvent) -> None:
        self.cursor_place = self.hovered = None
        self.pointed.emit()
        self.update()

    def _point_at(self, position: QPointF) -> None:
        self.cursor_place = self.to_place(position)
        self.hovered = None if self._box is not None else self._nearest(self.cursor_place)
        is_on_a_dot = self.hovered is not None
        self.setCursor(
            Qt.CursorShape.PointingHandCursor if is_on_a_dot else Qt.CursorShape.CrossCursor
        )
        self.pointed.emit()
        self.update()

    def _nearest(self, place: Points) -> int | None:
        """Return the row of the dot under the cursor. Listed ones come before the faded."""
        _, scale = self._mapping()
        near = np.flatnonzero(abs(self.dots.places[:, 0] - place[0]) * scale[0] <= PICK_DISTANCE)
        distances = np.hypot(*((self.dots.places[near] - place) * scale).T)
        near, distances = near[distances <= PICK_DISTANCE], distances[distances <= PICK_DISTANCE]
        if not len(near):
            return None
        return int(near[(distances + PICK_DISTANCE * ~self.dots.is_listed[near]).argmin()])

    # Painting

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._redraw()

    def _redraw(self) -> None:
        self._backdrop = None
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._backdrop is None or self._backdrop.size() != self.size() * self.devicePixelRatio():
            self._backdrop = self._painted_backdrop()
        text = self.palette().text().color()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._backdrop)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for row in self._of_this_image:
                self._draw_ring(painter, row, QPen(text, 2.5 if row == self.current else 1))
            if self.hovered is not None:
                self._draw_ring(painter, self.hovered, QPen(text, 1.5, Qt.PenStyle.DotLine))
            if self._box is not None:
                painter.setPen(ACCENT)
                painter.setBrush(translucent(ACCENT.name(), 40))
                painter.drawRect(self._box)

    def _draw_ring(self, painter: QPainter, row: int, pen: QPen) -> None:
        centre = self.to_screen(self.dots.places[row])
        if np.isfinite(centre).all():
            painter.setPen(pen)
            painter.drawEllipse(QPointF(*centre), 7, 7)

    def _painted_backdrop(self) -> QPixmap:
        ratio = self.devicePixelRatio()
        pixmap = blank_pixmap(self.size(), ratio, self.palette().base().color())
        with QPainter(pixmap) as painter:
            self._draw_grid(painter)
            painter.setClipRect(self.rect().marginsRemoved(TICK_ROOM))
            for is_listed in (False, True):
                painter.drawImage(0, 0, dots_image(self._kinds(is_listed), self.size(), ratio))
        return pixmap

    def _kinds(self, is_listed: bool) -> list[tuple[Points, DotStyle]]:
        """Return the screen positions and the style of each kind of listed or unlisted dot."""
        dots = self.dots
        kinds = []
        for is_mirrored, is_partial in product((False, True), repeat=2):
            rows = (dots.is_mirrored == is_mirrored) & (dots.is_partial == is_partial)
            places = dots.places[rows & (dots.is_listed == is_listed)]
            if len(places):
                style = self._style(is_listed, is_mirrored, is_partial)
                kinds.append((self.to_screen(places), style))
        return kinds

    def _style(self, is_listed: bool, is_mirrored: bool, is_partial: bool) -> DotStyle:
        """The more dots there are, the smaller and fainter each is."""
        magnitude = np.log10(
            max(self.dots.is_listed.sum() if is_listed else len(self.dots.places), 1)
        )
        radius = float(np.interp(magnitude, [2, 3, 5], [4, 3, 1.8]))
        opacity = float(np.interp(magnitude, [2, 3, 5], [0.85, 0.65, 0.45]))
        colour = WARNING if is_mirrored else ACCENT
        if not is_listed:
            colour = self.palette().color(QPalette.ColorGroup.Disabled, QPalette.ColorRole.Text)
        return DotStyle(colour, opacity, radius, is_mirrored, is_partial)

    def _draw_grid(self, painter: QPainter) -> None:
        palette = self.palette()
        _, scale = self._mapping()
        area = QRectF(self.rect().marginsRemoved(TICK_ROOM))
        line_height = TICK_ROOM.bottom()
        painter.setFont(self.font())
        for axis, (low, high) in enumerate(self._shown_bounds.T):
            for tick in _ticks(low, high, TICK_SPACINGS[axis] / abs(scale[axis])):
                x, y = self.to_screen(np.array([tick, tick])).round()
                painter.setPen((palette.midlight() if tick else palette.mid()).color())
                if axis == 0:
                    painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))
                    spacing = TICK_SPACINGS[axis]
                    room = QRectF(x - spacing / 2, area.bottom(), spacing, line_height)
                else:
                    painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y))
                    room = QRectF(0, y - line_height / 2, area.left(), line_height)
                painter.setPen(palette.placeholderText().color())
                painter.drawText(room, Qt.AlignmentFlag.AlignCenter, f"{tick:g}")


def _ticks(low: float, high: float, least_step: float) -> list[float]:
    """Return round numbers from `low` to `high`."""
    power_of_ten = 10 ** np.floor(np.log10(least_step))
    step = next(each * power_of_ten for each in (1, 2, 5, 10) if each * power_of_ten >= least_step)
    return [number * step for number in range(int(np.ceil(low / step)), int(high // step) + 1)]
