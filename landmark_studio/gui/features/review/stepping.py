"""The mode that keeps one landmark in the middle of the canvas, at one zoom, in every image."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QEvent, QObject, QRectF, Qt
from PySide6.QtGui import QPainter

from landmark_studio.gui.canvas.insets import draw_caption
from landmark_studio.gui.canvas.layers import Scene
from landmark_studio.gui.canvas.viewport import Viewport
from landmark_studio.gui.session.scene import Sight
from landmark_studio.gui.widgets.commands import key_of
from landmark_studio.labels.matching import shape_radius

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench

REACH = 0.7  # of the shape's radius, from the landmark to the edge of the canvas at first


class Stepper(QObject):
    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self._session, self._canvas = bench.session, bench.canvas
        self.is_on = self._is_pressed = False
        self._landmark, self._zoom = 0, 1.0
        self._canvas.layers.append(self._draw)
        self._canvas.installEventFilter(self)
        self._canvas.viewport_changed.connect(self._zoomed)
        self._session.image_changed.connect(self._image_changed)
        self._session.selection_changed.connect(self._selection_changed)

    def toggle(self) -> None:
        session, canvas = self._session, self._canvas
        if self.is_on:
            self.is_on = False
            canvas.fit()
            return
        radius = shape_radius(session.instance.points) if session.instance else 0
        close = min(canvas.width(), canvas.height()) / (2 * REACH * radius) if radius else 0
        self.is_on, self._zoom = True, max(close, canvas.viewport.zoom)
        session.select(session.selected[:1] or [self._landmark])

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonRelease):
            self._is_pressed = event.type() == QEvent.Type.MouseButtonPress
        return False

    def _zoomed(self) -> None:
        self._zoom = self._canvas.viewport.zoom

    def _image_changed(self) -> None:
        self._is_pressed = False
        if self.is_on:
            self._session.select([self._landmark])

    def _selection_changed(self) -> None:
        """A point that is grabbed in passing must not jump from under the mouse."""
        if self.is_on and len(self._session.selected) == 1 and not self._is_pressed:
            self._landmark = self._session.selected[0]
            self._canvas.frame(self._framing)

    def _framing(self, sight: Sight) -> Viewport:
        """Where the landmark is missing, the middle of the instance serves, or of the picture."""
        instance, centre = sight.instance, sight.extent()[:2].mean(axis=0)
        if instance is not None and instance.present[self._landmark]:
            centre = instance.points[self._landmark]
        elif instance is not None and instance.present.any():
            centre = np.nanmean(instance.points, axis=0)
        return Viewport.centred(centre, self._zoom, QRectF(self._canvas.rect()))

    def _draw(self, painter: QPainter, scene: Scene) -> None:
        if self.is_on:
            keys = key_of("previous"), key_of("next"), key_of("step-landmark")
            text = "Stepping {}\n{} and {} change the image, {} stops."
            where = Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignLeft
            name = self._session.scheme.names[self._landmark]
            draw_caption(painter, scene.screen, text.format(name, *keys), where)
