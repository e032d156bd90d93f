"""The drag of one point that its neighbours follow."""

from collections.abc import Callable

from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from landmark_studio.gui.canvas.gestures import Gesture
from landmark_studio.gui.canvas.insets import draw_magnifier
from landmark_studio.gui.canvas.zooming import ZoomableView
from landmark_studio.labels import Instance, Points


class FollowGesture(Gesture):
    """Moves a landmark of the current instance by as much as the mouse moves."""

    def __init__(
        self,
        view: ZoomableView,
        start: QPointF,
        landmark: int,
        click: Callable[[], object] = lambda: None,
    ) -> None:
        super().__init__(view, start, click)
        instance = view.session.scene.instance
        assert instance is not None
        self._landmark = landmark
        self._from_mouse = instance.points[landmark] - view.viewport.to_image(start)

    @property
    def _point(self) -> Points:
        return self.view.viewport.to_image(self.position) + self._from_mouse

    def preview(self, instance: Instance) -> Instance:
        if not self.has_moved:
            return instance
        return self.view.session.follower.followed(instance, self._landmark, self._point)

    def finish(self) -> None:
        session = self.view.session
        scene = session.scene
        if scene.instance is None or self.position == self.start:
            return
        if not session.follower.can_follow:
            session.messages.tell("The model has not found this object, so no point followed.")
        title = f"Move {scene.scheme.names[self._landmark]} with its neighbours"
        session.editor.replace(title, self.preview(scene.instance))
        session.viewer.select([self._landmark])

    def draw(self, painter: QPainter) -> None:
        if self.has_moved:
            draw_magnifier(painter, self.view.paint_context, self._point)
