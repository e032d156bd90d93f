"""The canvas: the picture with its layers, under the mouse."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from landmark_studio.gui.canvas import insets as hud
from landmark_studio.gui.canvas.backdrop import Ground, ground_for
from landmark_studio.gui.canvas.gestures import Gesture
from landmark_studio.gui.canvas.heatmap import Heat
from landmark_studio.gui.canvas.hints import hint_for
from landmark_studio.gui.canvas.layers import (
    SELECTED,
    Scene,
    draw_instance,
    marker_radius,
)
from landmark_studio.gui.canvas.markers import draw_markers, draw_tag
from landmark_studio.gui.canvas.mouse import Hit, gesture_for, point_at
from landmark_studio.gui.canvas.other_instances import Others
from landmark_studio.gui.canvas.viewport import Viewport
from landmark_studio.gui.session.editing import Editor
from landmark_studio.gui.session.scene import Sight
from landmark_studio.gui.session.session import Session
from landmark_studio.labels import Instance, Points

Layer = Callable[[QPainter, Scene], None]
Align = Qt.AlignmentFlag


@dataclass(frozen=True)
class Tool:
    """Takes over the left button from label editing, until Esc or until it is unset."""

    hint: str
    press: Callable[[QPointF], Gesture]


class Canvas(QWidget):
    """All but the labels is kept in a backdrop, so that a drag repaints little."""

    pointed = Signal(object)  # the cursor's position in the image, or None
    viewport_changed = Signal()
    tool_changed = Signal()
    menu_wanted = Signal(QPointF)

    def __init__(self, session: Session, editor: Editor) -> None:
        super().__init__()
        self.session, self.editor = session, editor
        self.viewport = Viewport()
        self.layers: list[Layer] = []  # under the labels; call `redraw` on a change
        self.tool: Tool | None = None
        self.heats: list[Heat] = []
        self._framing: Callable[[Sight], Viewport] = self._whole
        self._is_framed = True  # until the user zooms or pans
        self._shown: object = None  # the image and its size; a reload keeps the zoom on these
        self._backdrop, self._is_stale = QPixmap(), True
        self._ahead: Ground | None = None
        self._others = Others()
        self._rest = QTimer(self, singleShot=True, interval=40)
        self._rest.timeout.connect(self._paint_ahead)
        self._gesture: Gesture | None = None
        self._gesture_target: object = None
        self._hover: Hit | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(320, 200)
        self.setAccessibleName("Image")
        session.image_changed.connect(self._image_changed)
        for signal in (session.labels_changed, session.selection_changed):
            signal.connect(self._check_gesture)
        for signal in (session.prediction_changed, session.view_changed):
            signal.connect(self.redraw)

    @property
    def scene(self) -> Scene:
        return Scene(self.session, self.viewport, QRectF(self.rect()))

    @property
    def _reframes(self) -> bool:
        return self._is_framed or not self.session.view.keep_zoom

    def redraw(self) -> None:
        self._is_stale = True
        if not self.session.is_loading:  # else the last frame stays, which flickers less
            self.update()

    def set_tool(self, tool: Tool | None) -> None:
        self.tool = tool
        self.tool_changed.emit()
        self.redraw()

    def cancel(self) -> None:
        """Leave the gesture, else the tool, else the selection."""
        if self._gesture is not None:
            self._gesture = None
            self.update()
        elif self.tool is not None:
            self.set_tool(None)
        else:
            self.session.select(())

    def _image_changed(self) -> None:
        self._gesture = self._hover = None
        picture, before = self.session.picture, self._shown
        self._shown = self.session.image, picture and (picture.width, picture.height)
        if picture is not None and self._reframes and self._shown != before:
            self.frame(self._framing)
        self.redraw()

    def _check_gesture(self) -> None:
        """A key pressed in mid-drag must not redirect the drag. A save that ends leaves it be."""
        if self._target() != self._gesture_target:
            self._gesture = None
        self._hover = None
        self.redraw()

    def _target(self) -> object:
        instance = self.session.instance
        return self.session.selected, instance and (instance.key, instance.states.tobytes())

    # Zoom and pan

    def set_viewport(self, viewport: Viewport) -> None:
        self.viewport, self._is_framed = viewport, False
        self.redraw()
        self.viewport_changed.emit()

    def frame(self, framing: Callable[[Sight], Viewport]) -> None:
        """Set a viewport that is worked out again for each image and size of the canvas."""
        self.set_viewport(framing(self.session))
        self._framing, self._is_framed = framing, True

    def fit(self) -> None:
        self.frame(self._whole)

    def fit_instance(self) -> None:
        self.frame(self._around_instance)

    def centre_on(self, point: Points, zoom: float | None = None) -> None:
        self.set_viewport(Viewport.centred(point, zoom or self.viewport.zoom, QRectF(self.rect())))

    def zoom_by(self, factor: float) -> None:
        self.set_viewport(self.viewport.zoomed(factor, QRectF(self.rect()).center()))

    def actual_size(self) -> None:
        self.zoom_by(1 / self.devicePixelRatioF() / self.viewport.zoom)

    def _whole(self, sight: Sight) -> Viewport:
        extent = sight.extent()
        size = extent[1] - extent[0]
        near = np.clip(
            extent, -2 * size, 3 * size
        )  # one wild point must not shrink the picture away
        return Viewport.fitting(near, QRectF(self.rect()).adjusted(10, 10, -10, -10))

    def _around_instance(self, sight: Sight) -> Viewport:
        instance = sight.instance
        if instance is None or instance.present.sum() < 2:
            return self._whole(sight)
        dx, dy = self.width() * 0.16, self.height() * 0.16
        return Viewport.fitting(instance.points, QRectF(self.rect()).adjusted(dx, dy, -dx, -dy))

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._is_framed:
            self.frame(self._framing)
        self._is_stale = True

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.set_viewport(
            self.viewport.zoomed(1.25 ** (event.angleDelta().y() / 120), event.position())
        )

    def event(self, event: QEvent) -> bool:
        if (
            isinstance(event, QNativeGestureEvent)
            and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture
        ):
            self.set_viewport(self.viewport.zoomed(1 + event.value(), event.position()))
            return True
        return super().event(event)

    # The mouse

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._gesture is None:
            self.session.hold(True)
            self._gesture = gesture_for(self, event)
            self._gesture_target = self._target()
            self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._gesture is not None:
            self._gesture.move(event.position())
        else:
            self._point_at(event.position())
        self.pointed.emit(self.viewport.to_image(event.position()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.buttons():
            return
        gesture, self._gesture = self._gesture, None
        if gesture is not None:
            gesture.move(event.position())
            gesture.release()
        self.session.hold(False)
        self._point_at(event.position())
        self.update()
        if event.button() == Qt.MouseButton.RightButton and gesture and not gesture.has_moved:
            if self._hover is not None and self._hover.index not in self.session.selected:
                self.session.select([self._hover.index], self._hover.key)
            self.menu_wanted.emit(event.globalPosition())

    def leaveEvent(self, event: QEvent) -> None:
        self._hover = None
        self.pointed.emit(None)
        self.update()

    def _point_at(self, position: QPointF) -> None:
        hover = point_at(self, position) if self.tool is None else None
        aims = self.tool is not None or self.session.to_place is not None or hover is not None
        self.setCursor(Qt.CursorShape.CrossCursor if aims else Qt.CursorShape.ArrowCursor)
        if hover != self._hover:
            self._hover = hover
            self.update()

    # Painting

    def paintEvent(self, event: QPaintEvent) -> None:
        session, scene = self.session, self.scene
        if self._is_stale or self._backdrop.devicePixelRatio() != self.devicePixelRatioF():
            self._paint_backdrop(scene)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._backdrop)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            instance = session.instance
            if (
                session.picture is not None
                and instance is not None
                and session.view.shows("labels")
            ):
                instance = self._gesture.preview(instance) if self._gesture else instance
                draw_instance(painter, scene, instance, is_current=True)
                self._paint_name(painter, instance)
            if self._gesture is not None:
                self._gesture.draw(painter)

    def _paint_name(self, painter: QPainter, current: Instance) -> None:
        session, hover = self.session, self._hover
        if hover is None or self._gesture is not None:
            is_named = len(session.selected) == 1 and not session.view.is_offering
            hover = Hit(current.key, session.selected[0]) if is_named else None
        for instance in (current, *session.instances) if hover else ():
            if hover and instance.key == hover.key and instance.present[hover.index]:
                points = self.viewport.to_screen(instance.points)
                draw_markers(painter, points[[hover.index]], SELECTED, marker_radius(points) + 4)
                draw_tag(painter, points[hover.index], session.scheme.names[hover.index])
                return

    def _paint_ahead(self) -> None:
        """While the user looks at one image, so that the next is on screen at once."""
        if self._gesture is None and (sight := self.session.upcoming()) is not None:
            viewport = self._framing(sight) if self._reframes else self.viewport
            ratio = self.devicePixelRatioF()
            self._ahead = ground_for(sight, viewport, self.size(), ratio, self._ahead)

    def _paint_backdrop(self, scene: Scene) -> None:
        session, ratio = self.session, self.devicePixelRatioF()
        ground = ground_for(session, self.viewport, self.size(), ratio, self._ahead)
        self._backdrop, self.heats, self._is_stale = ground.pixmap, ground.heats, False
        if ground is self._ahead:
            self._ahead = None  # it is painted over now
        self._rest.start()
        with QPainter(self._backdrop) as painter:
            painter.setFont(self.font())
            caption = partial(hud.draw_caption, painter)
            if session.picture is None:
                caption(scene.screen, session.picture_error or "Loading…", Align.AlignCenter)
                return
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for layer in () if session.view.hidden else self.layers:
                layer(painter, scene)
            if session.view.shows("labels"):
                self._others.draw(painter, scene)
            if self.heats:
                hud.draw_colour_bar(painter, scene, self.heats)
            if hint := self.tool.hint if self.tool else hint_for(session):
                caption(
                    scene.screen.adjusted(0, 0, -200, 0), hint, Align.AlignBottom | Align.AlignLeft
                )
