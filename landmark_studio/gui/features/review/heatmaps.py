"""The heatmaps of the suspect in view, which come from the model that raised it."""

from pathlib import Path

from PySide6.QtCore import QObject

from landmark_studio.analysis.audit.report import Audit, Suspect
from landmark_studio.assist.review.decisions import InstanceId, id_of
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.review.queue import ReviewQueue
from landmark_studio.labels import Points
from landmark_studio.locate.trace import ScoreMap
from landmark_studio.media.reference import Pixels
from landmark_studio.support.progress import Progress

KEPT_SUSPECTS = 8  # whose heatmaps stay in memory, for going back
# The other panels are about the window's model, so its heatmaps show while one of them is open.
REVIEW_PANELS = ("", "review", "sheet", "changes")

_NONE_YET: list[ScoreMap] = []


class AuditHeatmaps(QObject):
    """Makes the heatmaps in the background, for one suspect at a time, and puts them on screen.

    Where the audit's model is not at hand, the window's own model gives them.
    """

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context.page)
        self._session = context.session
        self._scene = context.session.scene
        self._drawer = context.drawer
        self._queue = context.get(ReviewQueue)
        self._maps: dict[InstanceId, list[ScoreMap] | None] = {}  # None if there are none
        self._audit: Audit | None = None  # that they belong to
        self._is_busy = False
        self._model_started_for: set[InstanceId] = set()
        queue = self._queue
        signals = (queue.listed, queue.unlabelled.changed, self._drawer.toggled)
        for signal in (self._session.changed, *signals):
            signal.connect(self._update)

    def _update(self) -> None:
        self._forget_outdated()
        suspect = self._queue.in_view
        maps = None
        if self._drawer.current in REVIEW_PANELS and self._queue.unlabelled.row is not None:
            maps = _NONE_YET  # those of another instance would mislead
        elif self._drawer.current in REVIEW_PANELS and suspect is not None:
            maps = self._maps.get(id_of(suspect), _NONE_YET)
        self._session.viewer.show_audit_maps(maps)
        if suspect is None:
            return
        if maps is None:
            self._start_own_model(id_of(suspect))
        elif id_of(suspect) not in self._maps and self._scene.shows_heatmap:
            self._make(suspect)

    def _forget_outdated(self) -> None:
        """A later stage of the audit may bring the missing model. A new audit has others."""
        audit = self._queue.audit
        if audit is not self._audit:
            self._audit = audit
            self._maps = {key: maps for key, maps in self._maps.items() if maps and audit}

    def _make(self, suspect: Suspect) -> None:
        scene = self._scene
        if self._is_busy or scene.pyramid is None or scene.instance is None:
            return
        store = self._maps  # so that a result from before a newer audit is dropped
        made: list[list[ScoreMap] | None] = []

        def ended() -> None:  # the jobs then signal a change, which puts the maps on screen
            self._is_busy = False
            store[id_of(suspect)] = made[0] if made else None
            if len(store) > KEPT_SUSPECTS:
                del store[next(iter(store))]

        self._is_busy = True
        self._session.jobs.start(
            "Making the heatmap",
            _heatmaps,
            self._session.workspace.source.path,
            scene.pyramid.pixels,
            scene.instance.confirmed().points,
            suspect,
            done=made.append,
            ended=ended,
            own_process=False,
            is_routine=True,
        )

    def _start_own_model(self, suspect_id: InstanceId) -> None:
        """If the window's model has not found the suspect's object, start it from the labels."""
        starter = self._session.starter
        is_missed = self._scene.has_all_results and not self._scene.result
        if (
            is_missed
            and starter.can_start_from_labels
            and suspect_id not in self._model_started_for
        ):
            self._model_started_for.add(suspect_id)
            starter.start_from_labels(propose=False)


def _heatmaps(
    source_path: Path, pixels: Pixels, points: Points, suspect: Suspect, progress: Progress
) -> list[ScoreMap] | None:
    from landmark_studio.assist.review.suspects import audit_heatmaps

    return audit_heatmaps(source_path, pixels, points, suspect)
