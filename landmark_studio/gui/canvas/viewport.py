"""Where the image lies on the screen."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QTransform

from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Affine

MIN_ZOOM, MAX_ZOOM = 0.002, 256.0


def to_qtransform(affine: Affine) -> QTransform:
    return QTransform(*affine.T.ravel().tolist())


@dataclass(frozen=True)
class Viewport:
    """`x`, `y` is the screen position of the image's (0, 0): the centre of its first pixel."""

    zoom: float = 1.0
    x: float = 0.0
    y: float = 0.0

    @classmethod
    def centred(cls, point: ArrayLike, zoom: float, screen: QRectF) -> Viewport:
        zoom = min(max(zoom, MIN_ZOOM), MAX_ZOOM)
        x, y = np.asarray(point, float) * zoom
        return cls(zoom, screen.center().x() - x, screen.center().y() - y)

    @classmethod
    def fitting(cls, points: Points, screen: QRectF) -> Viewport:
        low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
        zoom = ((screen.width(), screen.height()) / np.maximum(high - low, 1)).min()
        return cls.centred((low + high) / 2, zoom, screen)

    @property
    def transform(self) -> QTransform:
        return QTransform(self.zoom, 0, 0, self.zoom, self.x, self.y)

    def to_screen(self, points: ArrayLike) -> Points:
        return np.asarray(points, float) * self.zoom + (self.x, self.y)

    def to_image(self, position: QPointF) -> Points:
        return np.array([position.x() - self.x, position.y() - self.y]) / self.zoom

    def visible(self, screen: QRectF) -> QRectF:
        return self.transform.inverted()[0].mapRect(screen)

    def panned(self, by: QPointF) -> Viewport:
        return Viewport(self.zoom, self.x + by.x(), self.y + by.y())

    def zoomed(self, factor: float, at: QPointF) -> Viewport:
        return Viewport.centred(self.to_image(at), self.zoom * factor, QRectF(at, at))
