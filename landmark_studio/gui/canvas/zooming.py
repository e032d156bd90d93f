"""The part of the canvas that zooms and pans."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QEvent, QRectF, Qt, Signal
from PySide6.QtGui import QNativeGestureEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QWidget

from landmark_studio.gui.canvas.viewport import PaintContext, Viewport
from landmark_studio.gui.session.scene import Scene
from landmark_studio.gui.session.session import Session
from landmark_studio.labels import Points
from landmark_studio.media.video.names import FrameName, frame_named

FIT_MARGIN = 10  # screen pixels round the whole image
HINT_ROOM = 16  # screen pixels more below it, besides a line of text
INSTANCE_MARGIN = 0.16  # share of the canvas that stays free on each side of a fitted instance
LEAST_RADIUS = 40  # image pixels, so that a few close points are shown with their surroundings
ZOOM_PER_NOTCH = 1.25
WHEEL_NOTCH = 120  # Qt's units of wheel movement

type FitRule = Callable[[Scene], Viewport]
"""Works out the viewport for a scene, such as the one that shows the whole image."""


class ZoomableView(QWidget):
    """A widget that shows the session's image through a `Viewport`.

    Until the user zooms or pans, the viewport follows a `FitRule`, which is applied again to each
    new image and each new size of the widget.
    """

    viewport_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.viewport = Viewport()
        self._fit_rule: FitRule = self._whole_image
        self._follows_rule = True
        self._shown_image: object = None
        self._shown_frame: FrameName | None = None
        self._covered_top = 0  # screen pixels that the whole image keeps clear of

    @property
    def paint_context(self) -> PaintContext:
        return PaintContext(self.session.scene, self.viewport, QRectF(self.rect()))

    def redraw(self) -> None:
        """Paint everything again."""
        self.update()

    def set_viewport(self, viewport: Viewport) -> None:
        self.viewport = viewport
        self._follows_rule = False
        self.redraw()
        self.viewport_changed.emit()

    def fit_by(self, rule: FitRule) -> None:
        """Follow this rule from now on."""
        self.set_viewport(rule(self.session.scene))
        self._fit_rule = rule
        self._follows_rule = True

    def fit(self) -> None:
        self.fit_by(self._whole_image)

    def fit_instance(self) -> None:
        self.fit_by(self._around_instance)

    def reveal_instance(self) -> None:
        """Bring the current instance into view if none of its points is."""
        instance = self.session.scene.instance
        if instance is None or not instance.present.any():
            return
        points = instance.points[instance.present]
        visible = self.viewport.visible(QRectF(self.rect()))
        if any(visible.contains(x, y) for x, y in points.tolist()):
            return
        if self._follows_rule:
            self.fit_instance()
        else:
            self.centre_on(points.mean(axis=0))

    def keep_top_clear(self, height: int) -> None:
        """Fit images below something that stays over the canvas, such as a warning.

        While the user aims at the image, it keeps still until the next one.
        """
        height = min(height, self.height() // 3)  # a long text must not shrink the image away
        if height == self._covered_top:
            return
        self._covered_top = height
        is_pressed = QApplication.mouseButtons() != Qt.MouseButton.NoButton and self.underMouse()
        if self._follows_rule and not is_pressed and self.session.scene.landmark_to_place is None:
            self.fit_by(self._fit_rule)

    def centre_on(self, point: Points, zoom: float | None = None) -> None:
        self.set_viewport(Viewport.centred(point, zoom or self.viewport.zoom, QRectF(self.rect())))

    def zoom_by(self, factor: float) -> None:
        self.set_viewport(self.viewport.zoomed(factor, QRectF(self.rect()).center()))

    def actual_size(self) -> None:
        """Show one pixel of the image on one pixel of the device."""
        self.zoom_by(1 / self.devicePixelRatioF() / self.viewport.zoom)

    def viewport_for(self, scene: Scene) -> Viewport:
        """Return the viewport that another image will get when the user steps to it."""
        return self._fit_rule(scene) if self._refits(scene) else self.viewport

    def fit_new_image(self) -> None:
        """Fit the image if it is another one. A reloaded one of equal size keeps its zoom."""
        scene = self.session.scene
        size = (scene.pyramid.width, scene.pyramid.height) if scene.pyramid else None
        is_new = (scene.image, size) != self._shown_image
        self._shown_image = (scene.image, size)
        if is_new and scene.pyramid is not None:
            if self._refits(scene):
                self.fit_by(self._fit_rule)
            self._shown_frame = frame_named(scene.image)

    def _refits(self, scene: Scene) -> bool:
        """Within one video, the user's zoom always stays."""
        old, new = self._shown_frame, frame_named(scene.image)
        is_same_video = old and new and old.video == new.video
        return self._follows_rule or not (scene.options.keeps_zoom or is_same_video)

    def _whole_image(self, scene: Scene) -> Viewport:
        corners = scene.image_corners()
        size = corners[1] - corners[0]
        points = np.vstack([corners, *(instance.points for instance in scene.instances)])
        # Points outside the image are shown too, but one wild point must not shrink it away.
        points = np.clip(points, -2 * size, 3 * size)
        below = HINT_ROOM + self.fontMetrics().height()
        screen = self._inset(FIT_MARGIN, FIT_MARGIN).adjusted(0, self._covered_top, 0, -below)
        return Viewport.fitting(points, screen)

    def _around_instance(self, scene: Scene) -> Viewport:
        instance = scene.instance
        if instance is None or instance.present.sum() < 2:
            return self._whole_image(scene)
        screen = self._inset(self.width() * INSTANCE_MARGIN, self.height() * INSTANCE_MARGIN)
        screen.setTop(max(screen.top(), self._covered_top + FIT_MARGIN))
        centre = np.nanmean(instance.points, axis=0)
        around = np.vstack([instance.points, centre - LEAST_RADIUS, centre + LEAST_RADIUS])
        return Viewport.fitting(around, screen)

    def _inset(self, dx: float, dy: float) -> QRectF:
        return QRectF(self.rect()).adjusted(dx, dy, -dx, -dy)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._follows_rule:
            self.fit_by(self._fit_rule)

    def wheelEvent(self, event: QWheelEvent) -> None:
        factor = ZOOM_PER_NOTCH ** (event.angleDelta().y() / WHEEL_NOTCH)
        self.set_viewport(self.viewport.zoomed(factor, event.position()))

    def event(self, event: QEvent) -> bool:
        if (
            isinstance(event, QNativeGestureEvent)  # a pinch on a touchpad
            and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture
        ):
            self.set_viewport(self.viewport.zoomed(1 + event.value(), event.position()))
            return True
        return super().event(event)
