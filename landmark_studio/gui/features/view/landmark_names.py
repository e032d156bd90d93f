"""The layer that names every point of the current instance."""

from collections.abc import Iterator, Mapping

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QPainter, QRegion

from landmark_studio.gui.canvas.markers import MAX_RADIUS, draw_plate, tag_rect, tag_size
from landmark_studio.gui.canvas.viewport import PaintContext

GAP = 13  # screen pixels from a point to its name, which leaves room for a question mark


def draw_landmark_names(painter: QPainter, context: PaintContext) -> None:
    scene = context.scene
    instance = scene.instance
    if instance is None or not (scene.options.shows("names") and scene.options.shows("labels")):
        return
    positions = (QPointF(x, y) for x, y in context.viewport.to_screen(instance.points).tolist())
    points = {
        name: position
        for name, position, is_present in zip(
            scene.scheme.names, positions, instance.present, strict=True
        )
        if is_present and context.screen.contains(position)
    }
    metrics = painter.fontMetrics()
    sizes = {name: tag_size(metrics, name) for name in points}
    taken = QRegion()
    if len(scene.selected) == 1 and not scene.options.dims_results:
        selected = scene.scheme.names[scene.selected[0]]
        if sizes.pop(selected, None):  # the canvas names this one itself
            tag = tag_rect(metrics, painter.window().width(), points[selected].toTuple(), selected)
            taken += tag.toAlignedRect()
    for name, rect in placed_names(points, sizes, context.screen, taken).items():
        draw_plate(painter, rect)
        painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, name)


def placed_names(
    points: Mapping[str, QPointF], sizes: Mapping[str, QSizeF], screen: QRectF, taken: QRegion
) -> dict[str, QRectF]:
    """Put each name beside its point, where it hides no point and no name, or else leave it out."""
    corner = QPointF(MAX_RADIUS, MAX_RADIUS)
    for point in points.values():
        taken = taken.united(QRectF(point - corner, point + corner).toAlignedRect())
    rects = {}
    for name, size in sizes.items():
        for rect in _places_beside(points[name], size):
            if screen.contains(rect) and not taken.intersects(rect.toAlignedRect()):
                rects[name] = rect
                taken = taken.united(rect.toAlignedRect())
                break
    return rects


def _places_beside(point: QPointF, size: QSizeF) -> Iterator[QRectF]:
    """Below, above, right and left."""
    across = GAP + size.width() / 2
    down = GAP + size.height() / 2
    for dx, dy in (0, down), (0, -down), (across, 0), (-across, 0):
        rect = QRectF(QPointF(), size)
        rect.moveCenter(point + QPointF(dx, dy))
        yield rect
