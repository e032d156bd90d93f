"""The individuals' names on the canvas."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRectF, QSizeF
from PySide6.QtGui import QPainter

from landmark_studio.gui.canvas.markers import draw_tag_in, tag_size
from landmark_studio.gui.canvas.viewport import PaintContext
from landmark_studio.labels import Points

GAP = 12  # screen pixels between a name and the outermost point, whose marker stays in view


def draw_names(painter: QPainter, context: PaintContext) -> None:
    scene = context.scene
    if not scene.options.shows("labels"):
        return
    named = [(each.track, each) for each in scene.instances if each.track and each.present.any()]
    shapes = [context.viewport.to_screen(each.points[each.present]) for _, each in named]
    sizes = [tag_size(painter.fontMetrics(), name) for name, _ in named]
    for (name, _), rect in zip(named, name_rects(shapes, sizes, context.screen), strict=True):
        draw_tag_in(painter, rect, name, scene.colours[name])


def name_rects(shapes: Sequence[Points], sizes: Sequence[QSizeF], screen: QRectF) -> list[QRectF]:
    """Put each name above its shape, unless it would be taken for a neighbour's, or be hidden."""
    if not shapes:
        return []
    points = np.concatenate(shapes)
    owners = np.repeat(np.arange(len(shapes)), [len(shape) for shape in shapes])
    rects: list[QRectF] = []

    def is_clear(rect: QRectF, owner: int) -> bool:
        if not screen.contains(rect) or any(map(rect.intersects, rects)):
            return False
        distances = np.square(points - (rect.center().x(), rect.center().y())).sum(axis=1)
        return bool(owners[distances.argmin()] == owner)

    for owner, (shape, size) in enumerate(zip(shapes, sizes, strict=True)):
        places = _places_round(shape, size)
        rects.append(next((rect for rect in places if is_clear(rect, owner)), places[0]))
    return rects


def _places_round(shape: Points, size: QSizeF) -> list[QRectF]:
    """Above, below, left and right."""
    width, height = size.width(), size.height()
    left, top = shape[shape.argmin(axis=0)]
    right, bottom = shape[shape.argmax(axis=0)]
    return [
        QRectF(top[0] - width / 2, top[1] - GAP - height, width, height),
        QRectF(bottom[0] - width / 2, bottom[1] + GAP, width, height),
        QRectF(left[0] - GAP - width, left[1] - height / 2, width, height),
        QRectF(right[0] + GAP, right[1] - height / 2, width, height),
    ]
