"""What the mouse does between a press and its release."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from landmark_studio.gui.canvas.insets import draw_magnifier, lens_rect
from landmark_studio.gui.canvas.markers import FAR, tag_rect
from landmark_studio.labels import Instance, Points

if TYPE_CHECKING:
    from landmark_studio.gui.canvas.widget import Canvas

SLOP = 3  # screen pixels that a hand may slip in a click


class Gesture:
    """A click, until the mouse has really moved."""

    def __init__(
        self, canvas: "Canvas", start: QPointF, click: Callable[[], object] = lambda: None
    ) -> None:
        self.canvas, self.start, self.position, self._click = canvas, start, start, click
        self.has_moved = False

    def move(self, position: QPointF) -> None:
        self.has_moved |= (position - self.start).manhattanLength() >= SLOP
        if self.has_moved:
            previous, self.position = self.position, position
            self.moved(previous)

    def release(self) -> None:
        if self.has_moved:
            self.finish()
        else:
            self._click()

    def moved(self, previous: QPointF) -> None:
        self.canvas.update()

    def finish(self) -> None:
        pass

    def preview(self, instance: Instance) -> Instance:
        """The current instance as it would be if the gesture ended now."""
        return instance

    def draw(self, painter: QPainter) -> None:
        pass


class Pan(Gesture):
    def moved(self, previous: QPointF) -> None:
        self.canvas.setCursor(Qt.CursorShape.ClosedHandCursor)
        self.canvas.set_viewport(self.canvas.viewport.panned(self.position - previous))


class Drag(Gesture):
    """Moves the selected points by as much as the mouse moves, so the grab offset is kept."""

    def __init__(
        self, canvas: "Canvas", start: QPointF, grabbed: Points | None, click: Callable[[], object]
    ) -> None:
        super().__init__(canvas, start, click)
        self._grabbed, self._dirty = grabbed, canvas.rect()
        self._anchor = canvas.viewport.to_image(start)  # in the image: the user may zoom meanwhile

    @property
    def _offset(self) -> Points:
        return self.canvas.viewport.to_image(self.position) - self._anchor

    def preview(self, instance: Instance) -> Instance:
        return self.canvas.editor.moved(instance, self._offset) if self.has_moved else instance

    def moved(self, previous: QPointF) -> None:
        """One point dirties little of the screen, and repainting just that is twice as quick."""
        session, dirty = self.canvas.session, self._dirty
        if self._grabbed is None or len(session.selected) != 1 or session.instance is None:
            self.canvas.update()
            return
        (index,), point = session.selected, self._grabbed + self._offset
        ends = [
            end for edge in session.scheme.edges if index in edge for end in edge if end != index
        ]
        screen = self.canvas.viewport.to_screen([point, *session.instance.points[ends]])
        low, high = np.fmin.reduce(screen).clip(-FAR, FAR), np.fmax.reduce(screen).clip(-FAR, FAR)
        lines = QRectF(QPointF(*low), QPointF(*high))
        tag = tag_rect(
            self.canvas.fontMetrics(), self.canvas.width(), screen[0], session.scheme.names[index]
        )
        area = lines | tag | lens_rect(self.canvas.scene, point)
        self._dirty = area.toAlignedRect().adjusted(-18, -18, 18, 18)
        self.canvas.update(self._dirty | dirty)

    def finish(self) -> None:
        if self.canvas.editor.has_points and self._offset.any():
            self.canvas.editor.move(self._offset)

    def draw(self, painter: QPainter) -> None:
        if self.has_moved and self._grabbed is not None:
            draw_magnifier(painter, self.canvas.scene, self._grabbed + self._offset)


class Place(Gesture):
    """Puts the missing point where the button is released, with the magnifier to aim by."""

    @property
    def _point(self) -> Points:
        return self.canvas.viewport.to_image(self.position)

    def preview(self, instance: Instance) -> Instance:
        return instance.placed(list(self.canvas.session.selected), self._point)

    def release(self) -> None:
        if self.canvas.session.to_place is not None:
            self.canvas.editor.place(self._point)

    def draw(self, painter: QPainter) -> None:
        draw_magnifier(painter, self.canvas.scene, self._point)


class Box(Gesture):
    """Passes the corners of the dragged box to `use`, clockwise from the top left."""

    def __init__(
        self,
        canvas: "Canvas",
        start: QPointF,
        use: Callable[[Points], object],
        click: Callable[[], object] = lambda: None,
    ) -> None:
        super().__init__(canvas, start, click)
        self._use = use

    @property
    def _rect(self) -> QRectF:
        return QRectF(self.start, self.position).normalized()

    def finish(self) -> None:
        rect = self._rect
        corners = (rect.topLeft(), rect.topRight(), rect.bottomRight(), rect.bottomLeft())
        self._use(np.array([self.canvas.viewport.to_image(corner) for corner in corners]))

    def draw(self, painter: QPainter) -> None:
        painter.fillRect(self._rect, QColor(255, 255, 255, 30))
        painter.setPen(QPen(QColor("white"), 1, Qt.PenStyle.DashLine))
        painter.drawRect(self._rect)
