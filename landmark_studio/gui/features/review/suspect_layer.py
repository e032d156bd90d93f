"""How the canvas shows a suspect: close up, with the audit's proposal and what the keys do."""

import numpy as np
from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QGuiApplication, QPainter

from landmark_studio.analysis.audit.report import Reason, Suspect
from landmark_studio.assist.review.decisions import Status, untouched_points
from landmark_studio.assist.review.fixes import as_array
from landmark_studio.assist.review.unlabelled_objects import ObjectStatus
from landmark_studio.gui.canvas.markers import draw_tag, marker_radius
from landmark_studio.gui.canvas.viewport import PaintContext, Viewport
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.review.close_up import CloseUp
from landmark_studio.gui.features.review.groups import SuspectGroups
from landmark_studio.gui.features.review.queue import NONE_VISITED, ReviewQueue
from landmark_studio.gui.features.review.stepping import LandmarkStepper
from landmark_studio.gui.features.review.suspects import (
    Fix,
    draw_doubtful,
    draw_fix,
    named_points,
    points_of,
    state_changes,
)
from landmark_studio.gui.widgets.commands import key_of
from landmark_studio.labels.differences import by_key
from landmark_studio.labels.matching import shape_radius
from landmark_studio.support.wording import counted

MOST_TAGS = 4  # beside points; more would bury the image


class SuspectLayer(QObject):
    """Zooms to each suspect that the user visits, and draws its proposal and a caption."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context.page)
        self._session = context.session
        self._scene = context.session.scene
        self._canvas = context.canvas
        self._queue = context.get(ReviewQueue)
        self._stepper = context.get(LandmarkStepper)
        self._groups = context.get(SuspectGroups)
        self._close_up = context.get(CloseUp)
        self._stopgap_view: Viewport | None = None  # shown until a missing point has its heatmap
        self._view_without_fix: Viewport | None = None  # shown until the audit has the fix
        self._canvas.layers.append(self._draw)
        self._session.viewer.options_changed.connect(self._zoom_to_peak)
        queue = self._queue
        queue.visited.connect(self._zoom_in)
        queue.listed.connect(self._show_late_fix)
        queue.listed.connect(self._canvas.redraw)
        queue.decided.connect(self._canvas.redraw)
        signals = (queue.visited, queue.decided, queue.listed, queue.unlabelled.changed)
        for signal in (self._session.changed, *signals):
            signal.connect(self._dim_results_under_proposal)

    def _zoom_in(self) -> None:
        suspect = self._queue.suspects[self._queue.row]
        instance = by_key(self._scene.instances).get(suspect.key)
        points = points_of([suspect])
        whole = points if instance is None else instance.points[instance.present]
        if instance is None and not self._scene.label_error:
            self._session.messages.tell("This suspect was removed.")
        is_unplaced = not len(points)
        if suspect.removes or is_unplaced:
            points = whole
        if len(points):
            self._close_up.show(points, shape_radius(whole))
        self._stopgap_view = self._canvas.viewport if is_unplaced else None
        self._zoom_to_peak()
        self._view_without_fix = self._canvas.viewport if self._queue.awaits_fix(suspect) else None

    def _show_late_fix(self) -> None:
        """A fix may lead out of the close-up that was chosen without it."""
        queue = self._queue
        is_visiting = queue.row != NONE_VISITED and queue.in_view is queue.suspects[queue.row]
        if is_visiting and queue.fixes() and self._is_untouched(self._view_without_fix):
            self._zoom_in()

    def _is_untouched(self, view: Viewport | None) -> bool:
        """Whether the canvas still has this view, and the user is not at work on it."""
        is_pressed = QGuiApplication.mouseButtons() != Qt.MouseButton.NoButton
        return self._canvas.viewport == view and not is_pressed

    def _zoom_to_peak(self) -> None:
        """Show where a missing point probably is, unless the user has begun to work on it."""
        scene = self._scene
        if self._stopgap_view is None or not scene.audit_maps or scene.instance is None:
            return
        is_untouched = self._is_untouched(self._stopgap_view)
        self._stopgap_view = None
        if is_untouched and scene.landmark_to_place is not None:
            scores = scene.audit_maps[scene.landmark_to_place]
            row, column = np.unravel_index(scores.values.argmax(), scores.values.shape)
            peak = scores.to_image @ np.array([column, row, 1])
            self._close_up.show(peak[None], shape_radius(scene.instance.points))

    def _dim_results_under_proposal(self) -> None:
        """Keep the model's markers and arrows from being taken for the audit's proposal."""
        queue = self._queue
        is_object = queue.unlabelled.status_in_view is ObjectStatus.OPEN
        dims = not self._stepper.is_on and (queue.awaits_decision or is_object)
        if dims != self._scene.options.dims_results:
            self._session.viewer.set_options(dims_results=dims)

    def _draw(self, painter: QPainter, context: PaintContext) -> None:
        suspect = self._queue.in_view
        instance = self._scene.instance
        if suspect is None or instance is None:
            return
        to_screen = context.viewport.to_screen
        points = to_screen(instance.points)
        radius = marker_radius(points)
        fixes = self._queue.fixes()
        for fix in fixes:
            draw_fix(painter, fix, to_screen, radius)
            self._draw_tags(painter, context, fix)
        if not fixes and not suspect.continues:
            doubtful = [index for index in self._still_doubtful(suspect) if instance.present[index]]
            draw_doubtful(painter, points[doubtful], radius)
            for index in doubtful[:MOST_TAGS]:
                draw_tag(painter, points[index], self._scene.scheme.names[index])
        if not self._stepper.is_on:
            text = self._caption(suspect, fixes)
            self._canvas.draw_heading(text)

    def _still_doubtful(self, suspect: Suspect) -> list[int]:
        """Return the points that are worth a look, which correcting another does not settle."""
        status = self._queue.status(suspect)
        instance = self._scene.instance
        is_settled = status is Status.KEPT or (status is Status.CORRECTED and suspect.has_fix)
        return [] if is_settled or instance is None else untouched_points(suspect, instance)

    def _draw_tags(self, painter: QPainter, context: PaintContext, fix: Suspect) -> None:
        """Say beside a point that it is to be hidden or shown, which no arrow tells."""
        changes = state_changes(fix) if fix.proposed else []
        tagged = [rank for rank, change in enumerate(changes) if change]
        if len(tagged) > MOST_TAGS:
            return
        for rank in tagged:
            labelled, proposed = as_array([fix.labelled[rank], fix.proposed[rank]])
            position = proposed if np.isnan(labelled[0]) else labelled
            name = self._scene.scheme.names[fix.landmarks[rank]]
            draw_tag(painter, context.viewport.to_screen(position), f"{name}: {changes[rank]}")

    def _caption(self, suspect: Suspect, fixes: Fix) -> str:
        lines = [
            f"{named_points(suspect, self._scene.scheme)}: {self._queue.verdict(suspect)}",
            self._advice(suspect, fixes),
        ]
        if (group := self._groups.in_view) and self._queue.is_open(suspect):
            count = len(group.members)
            lines.append(f"One of a group of {count:,}. {key_of('fix-group')} shows their fix.")
        if self._canvas.heatmaps and self._scene.audit_maps is None:
            lines.append("The heatmap is from the window's model, not the audit's.")
        return "\n".join(lines)

    def _advice(self, suspect: Suspect, fixes: Fix) -> str:
        status = self._queue.status(suspect)
        accept = key_of("accept")
        keep = key_of("keep")
        onward = f"{key_of('next-suspect')} goes on"
        if status is Status.KEPT:
            return f"Kept. {keep} raises it again, {onward}."
        if status is Status.CORRECTED:
            rest = f"{accept} accepts the rest, " if fixes else ""
            if count := len(self._still_doubtful(suspect)):
                rest = f"{counted(count, 'point')} still worth a look. "
            return f"Corrected. {rest}{onward}."
        if names := self._queue.switch:
            return f"{accept} swaps {' and '.join(names)} from here on, {keep} keeps them."
        if self._queue.awaits_fix(suspect):
            return f"Looking for the fix… {self._way_to_correct(suspect)}, or wait for it."
        if not fixes:
            return f"No proposal. {self._way_to_correct(suspect)}, or {keep} keeps the label."
        if suspect.removes:
            return f"{accept} removes the crossed-out instance, {keep} keeps both."
        action = "mends both instances" if len(fixes) > 1 else "accepts"
        return f"{accept} {action}, {keep} keeps, a drag overrides."

    def _way_to_correct(self, suspect: Suspect) -> str:
        if self._scene.landmark_to_place in suspect.landmarks:
            return "If you see it where the heatmap is bright, click there"
        if np.isnan(as_array(suspect.labelled)).all():
            return "Select it in the table and click to place it"
        source = self._session.workspace.source
        ways = []
        if suspect.reason == Reason.HIDDEN and source.holds_missing:
            ways.append(f"{key_of('missing')} marks it missing")
        if suspect.reason == Reason.HIDDEN and source.holds_occluded:
            ways.append(f"{key_of('occluded')} marks it occluded")
        if suspect.reason == Reason.VISIBLE and source.holds_occluded:
            ways.append(f"{key_of('occluded')} marks it visible")
        return ", ".join(ways) or "Drag what is wrong"
