"""The stroke that lays a contour's points anew."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QPointF

from landmark_studio.assist.reshaping.curves import lengths_along
from landmark_studio.assist.reshaping.examples import Examples
from landmark_studio.assist.reshaping.tracing import contour_under, retraced, traced
from landmark_studio.gui.canvas.gestures import StrokeGesture
from landmark_studio.gui.canvas.zooming import ZoomableView
from landmark_studio.labels import Instance
from landmark_studio.labels.parts import Contour, name_of

SHORTEST_STROKE = 12  # screen pixels; less is a slip of the hand


class TraceGesture(StrokeGesture):
    """Puts on the stroke whichever of `contours` it follows. `examples` may arrive meanwhile."""

    def __init__(
        self,
        view: ZoomableView,
        start: QPointF,
        contours: Sequence[Contour],
        examples: Callable[[], Examples],
    ) -> None:
        super().__init__(view, start)
        self._contours = contours
        self._examples = examples

    @property
    def _is_long_enough(self) -> bool:
        return lengths_along(self.stroke)[-1] * self.view.viewport.zoom >= SHORTEST_STROKE

    def _contour_of(self, instance: Instance) -> Contour:
        guide = self._examples().completed(instance.points, self.stroke.mean(axis=0))
        return contour_under(guide, self._contours, self.stroke)

    def preview(self, instance: Instance) -> Instance:
        if not self._is_long_enough:
            return instance
        contour = self._contour_of(instance)
        is_selected = set(contour) == set(self.view.session.scene.selected)
        trace = traced if is_selected else retraced
        return trace(instance, contour, self.stroke, self._examples())

    def finish(self) -> None:
        session = self.view.session
        scene = session.scene
        if scene.instance is None or not self._is_long_enough:
            return
        was_placing = scene.landmark_to_place is not None
        title = f"Trace {name_of(scene.scheme, self._contour_of(scene.instance))}"
        if session.editor.reshape(title, self.preview(scene.instance)) and was_placing:
            session.viewer.select(scene.still_to_place[:1])
