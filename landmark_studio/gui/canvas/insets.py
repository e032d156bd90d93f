"""What floats over the canvas and does not move with the picture."""

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap

from landmark_studio.gui.canvas.heatmap import Heat, colour_bar
from landmark_studio.gui.canvas.layers import Scene
from landmark_studio.gui.canvas.markers import draw_markers, draw_plate
from landmark_studio.gui.canvas.viewport import Viewport
from landmark_studio.gui.widgets.theme import CANVAS, STYLES
from landmark_studio.labels import Points

MARGIN = 10
LENS = 150
Align = Qt.AlignmentFlag


def draw_colour_bar(painter: QPainter, scene: Scene, heats: list[Heat]) -> None:
    line = painter.fontMetrics().height()
    plate = QRectF(0, 0, 190, 2 * line + 22)
    plate.moveBottomRight(scene.screen.bottomRight() - QPointF(MARGIN, MARGIN))
    draw_plate(painter, plate)
    inner = plate.adjusted(9, 4, -9, -4)
    ends = [f"{limit:.3g}" for limit in heats[0].limits] if len(heats) == 1 else ["median", "peak"]
    view = scene.session.view
    method, number = view.traced
    source = STYLES[method].title + f" pass {number + 1}" * (method in ("troll", "joint"))
    painter.drawText(inner, Align.AlignTop | Align.AlignLeft, f"{source} {view.heat_kind}")
    painter.drawImage(QRectF(inner.left(), inner.top() + line + 3, inner.width(), 8), colour_bar())
    painter.drawText(inner, Align.AlignBottom | Align.AlignLeft, ends[0])
    painter.drawText(inner, Align.AlignBottom | Align.AlignRight, ends[1])


def draw_caption(painter: QPainter, area: QRectF, text: str, where: Align) -> None:
    """Wrapped text on a plate, aligned within `area`."""
    flags = int(Qt.TextFlag.TextWordWrap) | int(where)
    rect = painter.boundingRect(
        area.adjusted(MARGIN + 10, MARGIN + 6, -MARGIN - 10, -MARGIN - 6), flags, text
    )
    draw_plate(painter, rect.adjusted(-10, -6, 10, 6))
    painter.drawText(rect, flags, text)


def lens_rect(scene: Scene, point: Points) -> QRectF:
    """Above and to the left of the point, away from the hand, unless the edge is in the way."""
    x, y = scene.viewport.to_screen(point).round()
    gap = 28
    left = x - gap - LENS if x - gap - LENS > 0 else x + gap
    top = y - gap - LENS if y - gap - LENS > 0 else y + gap + 12
    return QRectF(left, top, LENS, LENS)


def draw_magnifier(painter: QPainter, scene: Scene, point: Points) -> None:
    """The bare picture around `point`, enlarged."""
    if (picture := scene.session.picture) is None:
        return
    ratio = painter.device().devicePixelRatioF()
    glass, inside = QPixmap(round(LENS * ratio), round(LENS * ratio)), QRectF(0, 0, LENS, LENS)
    glass.setDevicePixelRatio(ratio)
    glass.fill(CANVAS)
    viewport = Viewport.centred(point, scene.viewport.zoom * 3, inside)
    with QPainter(glass) as inner:
        inner.setTransform(viewport.transform)
        picture.draw(inner, viewport.visible(inside), scene.session.view.tone)
    rect = lens_rect(scene, point)
    painter.drawPixmap(rect.topLeft(), glass)
    for colour, width in ((CANVAS, 4), (QColor("#f0f1f3"), 1.5)):
        painter.setPen(QPen(colour, width))
        painter.drawRect(rect)
    painter.setPen(QPen(QColor(STYLES["labels"].colour), 1))
    for angle in (0, 90, 180, 270):
        ends = (rect.center() + QLineF.fromPolar(length, angle).p2() for length in (9, 26))
        painter.drawLine(*ends)
    centre = Viewport.centred(point, 1, rect).to_screen([point])
    draw_markers(painter, centre, STYLES["labels"], 9)
