"""Predictions made elsewhere, and what BILBO makes of them, as two layers of the canvas."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QPainter

from landmark_studio.assist.settings import adopted_settings
from landmark_studio.gui.canvas.layers import Scene, marker_radius
from landmark_studio.gui.canvas.markers import draw_markers, draw_moves
from landmark_studio.gui.session.jobs import Job
from landmark_studio.gui.widgets.dialogs import choose_file
from landmark_studio.gui.widgets.theme import Style
from landmark_studio.labels import Points
from landmark_studio.workspace.address import WorkspaceAddress

if TYPE_CHECKING:
    from landmark_studio.assist.debugging import ForeignShapes
    from landmark_studio.gui.shell.dataset_page import Bench

GIVEN, CORRECTED = "foreign", "foreign-bilbo"
LOOKS = {
    GIVEN: Style("Predictions", "#f0e442", "triangle"),
    CORRECTED: Style("Predictions + BILBO", "#a99bff", "square"),
}


class ForeignLayer(QObject):
    changed = Signal()

    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self._bench, self._session = bench, bench.session
        self.path: Path | None = None
        self.shapes: ForeignShapes | None = None
        self._job: Job | None = None
        self.changed.connect(bench.canvas.redraw)

    def choose(self) -> None:
        root = self._session.workspace.source.root
        choose_file(self._bench, "Load predictions from a label file", self.load, root)

    def load(self, path: Path) -> None:
        from landmark_studio.assist.debugging import load_predictions

        if self._job:
            self._job.cancel()
        self._job = self._session.jobs.start(
            "Loading predictions",
            load_predictions,
            WorkspaceAddress.to(self._session.workspace),
            path,
            item=lambda shapes: self._take(path, shapes),
        )

    def drop(self) -> None:
        if self._job:
            self._job.cancel()
        self.path = self.shapes = None
        self._list(False)

    def corrected(self) -> Points | None:
        """BILBO's result for each prediction in this image, under the adopted settings."""
        from landmark_studio.analysis.evaluation.predictions import corrected

        image = self._session.image
        if not self.shapes or not (model := self.shapes.model_for(image)):
            return None
        settings = adopted_settings(self._session.workspace)
        return corrected(model, list(self.shapes.of(image)), settings)

    def draw(self, painter: QPainter, scene: Scene) -> None:
        view, to_screen = self._session.view, scene.viewport.to_screen
        if not self.shapes or not len(given := to_screen(self.shapes.of(self._session.image))):
            return
        radius = marker_radius(given[0]) * 0.8
        if view.shows(GIVEN):
            draw_markers(painter, np.vstack(list(given)), LOOKS[GIVEN], radius)
        if view.shows(CORRECTED) and (corrected := self.corrected()) is not None:
            for before, after in zip(given, to_screen(corrected), strict=True):
                draw_markers(painter, after, LOOKS[CORRECTED], radius)
                draw_moves(painter, before, after, LOOKS[CORRECTED].colour)

    def _take(self, path: Path, shapes: ForeignShapes) -> None:
        self.path, self.shapes = path, shapes
        if shapes.models:
            self.changed.emit()
            return
        self._list(True)
        total = len(self._session.workspace.images)
        self._session.tell(
            f"{path.name} has predictions of {len(shapes.scheme)} points "
            f"for {len(shapes.rows):,} of {total:,} images."
        )

    def _list(self, listed: bool) -> None:
        for layer, style in LOOKS.items():
            self._bench.layers.add_switch(layer, style)
            self._bench.layers.switches[layer].setVisible(listed)
            self._session.show_layer(layer, listed)
        self.changed.emit()
