"""Score maps, drawn on exactly the pixels that they score."""

import math
from dataclasses import dataclass
from functools import cache
from itertools import groupby

import cv2
import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter, QTransform

from landmark_studio.gui.canvas.viewport import to_qtransform
from landmark_studio.gui.session.pyramid import to_qimage
from landmark_studio.gui.session.scene import Sight
from landmark_studio.locate.basics.arrays import Affine
from landmark_studio.locate.trace import Pass, ScoreMap

MANY, PIXELS_TO_A_CELL = 50, 2
BURYING = 50  # maps, from which on they fade so that the picture still shows


@dataclass(frozen=True)
class Heat:
    """One map, coloured from its median to its peak."""

    landmark: str
    values: NDArray[np.float32]
    to_image: Affine

    @property
    def limits(self) -> tuple[float, float]:
        low, high = _limits(self.values[None])
        return low.item(), high.item()

    def value_at(self, point: NDArray[np.float64]) -> float | None:
        (a, b, x), (c, d, y) = self.to_image.tolist()
        x, y, area = float(point[0]) - x, float(point[1]) - y, a * d - b * c
        column, row = (d * x - b * y) / area + 0.5, (a * y - c * x) / area + 0.5
        rows, columns = self.values.shape
        inside = 0 <= row < rows and 0 <= column < columns
        return float(self.values[int(row), int(column)]) if inside else None


def traced_pass(sight: Sight) -> Pass | None:
    """The pass whose maps are shown: of the instance, or of the only object however far off."""
    method, index = sight.view.traced
    found = sight.prediction.results if sight.prediction else ()
    result = sight.result or (found[0] if len(found) == len(sight.instances) == 1 else None)
    passes = result.passes.get(method) if result else None
    return passes[min(index, len(passes) - 1)] if passes else None


def shown_maps(sight: Sight) -> dict[str, ScoreMap]:
    """Those of the selected landmarks, or all, by name."""
    traced, prediction = traced_pass(sight), sight.prediction
    if traced is None or prediction is None or prediction.model is None:
        return {}
    maps = dict(zip(prediction.model.scheme.names, traced.maps, strict=False))
    if sight.view.heat_of_all or not (sight.selected and prediction.shares_points):
        return maps
    names = (sight.scheme.names[index] for index in sight.selected)
    return {name: maps[name] for name in names if name in maps}


def shown_heat(sight: Sight) -> list[Heat]:
    if not sight.view.shows("heatmap"):
        return []
    field = {"likelihood": "values", "prior": "log_prior", "posterior": "posterior"}[
        sight.view.heat_kind
    ]
    maps = shown_maps(sight).items()
    return [
        Heat(name, values, m.to_image)
        for name, m in maps
        if (values := getattr(m, field)) is not None
    ]


def draw_heat(painter: QPainter, heats: list[Heat], opacity: float) -> None:
    """The painter's coordinates are the image's."""
    scale = PIXELS_TO_A_CELL / math.hypot(*heats[0].to_image[:, 0]) if heats else 0
    if len(heats) <= MANY or scale**2 > abs(painter.transform().determinant()):
        _draw_maps(painter, heats, opacity)
        return
    # Many maps cover each pixel many times, so they are first laid together on fewer pixels.
    corners = np.vstack([ScoreMap(heat.values, heat.to_image).corners for heat in heats])
    low, size = corners.min(axis=0), np.ceil(np.ptp(corners, axis=0) * scale)
    layer = QImage(int(size[0]), int(size[1]), QImage.Format.Format_ARGB32_Premultiplied)
    layer.fill(0)
    with QPainter(layer) as inner:
        inner.setTransform(QTransform.fromScale(scale, scale).translate(*-low))
        _draw_maps(inner, heats, opacity)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.setOpacity(min(1, math.sqrt(BURYING / len(heats))))
    painter.drawImage(QRectF(*low, *size / scale), layer)
    painter.setOpacity(1)


def _draw_maps(painter: QPainter, heats: list[Heat], opacity: float) -> None:
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.setOpacity(opacity)
    base = painter.transform()
    for (rows, columns), alike in groupby(heats, lambda heat: heat.values.shape):
        group = list(alike)
        values = np.stack([heat.values for heat in group])
        low, high = _limits(values)
        levels = np.clip((values - low) * (255 / np.maximum(high - low, 1e-9)), 0, 255)
        colours = _colours(overlapping=len(heats) > 1).take(levels.astype(np.uint8), axis=0)
        sheet = to_qimage(colours.reshape(-1, columns, 4))
        sheet.convertTo(QImage.Format.Format_ARGB32_Premultiplied)
        for number, heat in enumerate(group):
            painter.setTransform(to_qtransform(heat.to_image).translate(-0.5, -0.5) * base)
            painter.drawImage(0, 0, sheet.copy(0, number * rows, columns, rows))
    painter.setTransform(base)
    painter.setOpacity(1)


def _limits(values: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The median and the peak of each of (count, rows, columns) maps."""
    ordered = np.sort(values.reshape(len(values), 1, -1))
    return ordered[..., ordered.shape[-1] // 2, None], ordered[..., -1:]


def colour_bar() -> QImage:
    return to_qimage(np.ascontiguousarray(_colours(overlapping=False)[None, :, :3]))


@cache
def _colours(overlapping: bool) -> NDArray[np.uint8]:
    """Where maps overlap, low scores are clear, so that no map covers another's peak."""
    levels = np.arange(256, dtype=np.uint8)
    rgb = cv2.applyColorMap(levels[None], cv2.COLORMAP_INFERNO)[0, :, ::-1]
    height = levels / 255
    alpha = np.clip((height - 0.3) / 0.5, 0, 1) if overlapping else 0.35 + 0.65 * height
    return np.column_stack([rgb, alpha * 255]).astype(np.uint8)
