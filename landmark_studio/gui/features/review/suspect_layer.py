"""How the canvas shows a suspect: close up, with the audit's proposal and what the keys do."""

import numpy as np
from PySide6.QtCore import QObject, QRectF
from PySide6.QtGui import QPainter

from landmark_studio.analysis.audit.report import Suspect
from landmark_studio.assist.decisions import Status
from landmark_studio.gui.canvas.insets import Align, draw_caption
from landmark_studio.gui.canvas.markers import marker_radius
from landmark_studio.gui.canvas.viewport import PaintContext, Viewport
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.review.queue import InstanceId, ReviewQueue, id_of
from landmark_studio.gui.features.review.stepping import LandmarkStepper
from landmark_studio.gui.features.review.suspects import draw_proposal, named_points
from landmark_studio.gui.widgets.commands import key_of
from landmark_studio.labels.matching import shape_radius

# The view round a suspect's points, in units of the whole shape's radius. It is less where the
# suspect's points are spread out themselves.
SURROUNDINGS = 0.6
SPREAD_DISCOUNT = 0.4
LEAST_MARGIN = 4  # image pixels


class SuspectLayer(QObject):
    """Zooms to each suspect that the user visits, and draws its proposal and a caption."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context.page)
        self._session = context.session
        self._scene = context.session.scene
        self._canvas = context.canvas
        self._queue = context.get(ReviewQueue)
        self._stepper = context.get(LandmarkStepper)
        self._zoomed_image = ""  # the image of the suspect that the canvas is zoomed on
        self._model_started_for: set[InstanceId] = set()
        self._canvas.layers.append(self._draw)
        queue = self._queue
        queue.visited.connect(self._zoom_in)
        queue.listed.connect(self._canvas.redraw)
        queue.decided.connect(self._canvas.redraw)
        for signal in (self._session.changed, queue.visited, queue.decided, queue.listed):
            signal.connect(self._dim_results_under_proposal)
        self._session.viewer.image_changed.connect(self._zoom_out)
        self._session.viewer.prediction_changed.connect(self._ensure_heatmap)

    def _zoom_in(self) -> None:
        suspect = self._queue.suspects[self._queue.row]
        instance = self._scene.instance
        points = np.array([*suspect.labelled, *suspect.proposed])
        radius = shape_radius(points if instance is None else instance.points)
        margin = max(SURROUNDINGS * radius - SPREAD_DISCOUNT * shape_radius(points), LEAST_MARGIN)
        around = np.vstack([points - margin, points + margin])
        self._stepper.is_on = False
        self._zoomed_image = suspect.image
        self._canvas.fit_by(lambda scene: Viewport.fitting(around, QRectF(self._canvas.rect())))
        self._ensure_heatmap()

    def _zoom_out(self) -> None:
        if self._zoomed_image and self._zoomed_image != self._scene.image:
            self._zoomed_image = ""
            if not self._stepper.is_on:
                self._canvas.fit()

    def _ensure_heatmap(self) -> None:
        """If the model has not found the suspect's object, start it from the labels instead."""
        suspect = self._queue.in_view
        starter = self._session.starter
        is_missed = self._scene.has_all_results and not self._scene.result
        if not (suspect and is_missed and starter.can_start_from_labels):
            return
        if id_of(suspect) not in self._model_started_for:
            self._model_started_for.add(id_of(suspect))
            starter.start_from_labels(propose=False)

    def _dim_results_under_proposal(self) -> None:
        dims = not self._stepper.is_on and self._queue.proposal() is not None
        if dims != self._scene.options.dims_results:
            self._session.viewer.set_options(dims_results=dims)

    def _draw(self, painter: QPainter, context: PaintContext) -> None:
        suspect = self._queue.in_view
        instance = self._scene.instance
        if suspect is None or instance is None:
            return
        proposal = self._queue.proposal()
        if proposal is not None:
            to_screen = context.viewport.to_screen
            radius = marker_radius(to_screen(instance.points))
            draw_proposal(
                painter, to_screen(proposal.labelled), to_screen(proposal.proposed), radius
            )
        if not self._stepper.is_on:
            text = self._caption(suspect, has_proposal=proposal is not None)
            draw_caption(painter, context.screen, text, Align.AlignTop | Align.AlignLeft)

    def _caption(self, suspect: Suspect, has_proposal: bool) -> str:
        status = self._queue.status(suspect)
        onward = f"{key_of('next-suspect')} goes on"
        if status is Status.KEPT:
            advice = f"Kept. {key_of('keep')} raises it again, {onward}."
        elif status is Status.CORRECTED:
            accept = f"{key_of('accept')} accepts the rest, " if has_proposal else ""
            advice = f"Corrected. {accept}{onward}."
        else:
            accept = f"{key_of('accept')} accepts, " if has_proposal else ""
            advice = f"{accept}{key_of('keep')} keeps, a drag overrides."
        return f"{named_points(suspect, self._scene.scheme)}: {suspect.reason}\n{advice}"
