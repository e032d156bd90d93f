"""What floats over the canvas without moving with the image: captions, colour bar, magnifier."""

from functools import cache

import numpy as np
from PySide6.QtCore import QLineF, QMarginsF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap

from landmark_studio.gui.canvas.heatmap import Heatmap, colour_scale
from landmark_studio.gui.canvas.markers import PLATE_TEXT, blank_pixmap, draw_markers, draw_plate
from landmark_studio.gui.canvas.viewport import PaintContext, Viewport
from landmark_studio.gui.widgets.layer_styles import LABEL_STYLE, LAYER_STYLES
from landmark_studio.gui.widgets.theme import CANVAS
from landmark_studio.labels import Points

Align = Qt.AlignmentFlag

# Sizes are in screen pixels.
EDGE_MARGIN = 10
CAPTION_PADDING_X = 10
CAPTION_PADDING_Y = 6
COLOUR_BAR_WIDTH = 190
MAGNIFIER_SIDE = 150
MAGNIFIER_GAP = 28  # from the point that it shows
MAGNIFICATION = 3

METHODS_WITH_PASSES = ("troll", "joint")


def draw_colour_bar(painter: QPainter, context: PaintContext, heatmaps: list[Heatmap]) -> QRectF:
    """Draw the legend of the heatmaps in the bottom right corner, and return its plate."""
    options = context.scene.options
    method, pass_index = options.shown_pass
    title = LAYER_STYLES[method].title
    if method in METHODS_WITH_PASSES:
        title += f" pass {pass_index + 1}"
    if context.scene.audit_maps is not None:
        title = "Audit model's"
    ends = ["median", "peak"]
    if len(heatmaps) == 1:
        ends = [f"{limit:.3g}" for limit in heatmaps[0].limits]
    line_height = painter.fontMetrics().height()
    title += f" {options.heatmap_kind}"
    width = max(COLOUR_BAR_WIDTH, painter.fontMetrics().horizontalAdvance(title) + 20)
    plate = QRectF(0, 0, width, 2 * line_height + 22)
    plate.moveBottomRight(context.screen.bottomRight() - QPointF(EDGE_MARGIN, EDGE_MARGIN))
    draw_plate(painter, plate)
    inner = plate.adjusted(9, 4, -9, -4)
    bar = QRectF(inner.left(), inner.top() + line_height + 3, inner.width(), 8)
    painter.drawText(inner, Align.AlignTop | Align.AlignLeft, title)
    painter.drawImage(bar, colour_scale())
    painter.drawText(inner, Align.AlignBottom | Align.AlignLeft, ends[0])
    painter.drawText(inner, Align.AlignBottom | Align.AlignRight, ends[1])
    return plate


def draw_caption(painter: QPainter, area: QRectF, text: str, where: Align) -> QRectF:
    """Draw wrapped text on a dark plate, aligned within `area`, and return the plate."""
    flags = int(Qt.TextFlag.TextWordWrap) | int(where)
    padding = QMarginsF(CAPTION_PADDING_X, CAPTION_PADDING_Y, CAPTION_PADDING_X, CAPTION_PADDING_Y)
    rect = painter.boundingRect(area.marginsRemoved(padding + EDGE_MARGIN), flags, text)
    plate = rect.marginsAdded(padding)
    draw_plate(painter, plate)
    painter.drawText(rect, flags, text)
    return plate


def magnifier_rect(viewport: Viewport, point: Points) -> QRectF:
    """Place the magnifier above and left of a point, away from the hand, if there is room."""
    x, y = viewport.to_screen(point).round()
    left = x - MAGNIFIER_GAP - MAGNIFIER_SIDE
    if left <= 0:
        left = x + MAGNIFIER_GAP
    top = y - MAGNIFIER_GAP - MAGNIFIER_SIDE
    if top <= 0:
        top = y + MAGNIFIER_GAP + 12  # below the point's name
    return QRectF(left, top, MAGNIFIER_SIDE, MAGNIFIER_SIDE)


def draw_magnifier(painter: QPainter, context: PaintContext, point: Points) -> None:
    """Draw the image round a point enlarged, without overlays and with cross hairs."""
    pyramid = context.scene.pyramid
    if pyramid is None:
        return
    rect = magnifier_rect(context.viewport, point)
    viewport = Viewport.centred(point, context.viewport.zoom * MAGNIFICATION, rect)
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setClipRect(rect)
    painter.fillRect(rect, CANVAS)
    painter.setTransform(viewport.transform, combine=True)
    pyramid.draw(painter, viewport.visible(rect), context.scene.options.tone)
    painter.restore()
    painter.drawPixmap(rect.topLeft(), _cross_hairs(painter.device().devicePixelRatioF()))


@cache
def _cross_hairs(pixel_ratio: float) -> QPixmap:
    """Return the magnifier's border and cross hairs, which are slow to draw in every frame."""
    rect = QRectF(0, 0, MAGNIFIER_SIDE, MAGNIFIER_SIDE)
    pixmap = blank_pixmap(rect.size().toSize(), pixel_ratio)
    ring_radius = 9
    hair_end = 26
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for border in (QPen(CANVAS, 4), QPen(PLATE_TEXT, 1.5)):
            painter.setPen(border)
            painter.drawRect(rect.adjusted(2, 2, -2, -2))
        painter.setPen(QPen(QColor(LABEL_STYLE.colour), 1))
        for angle in (0, 90, 180, 270):
            start = rect.center() + QLineF.fromPolar(ring_radius, angle).p2()
            end = rect.center() + QLineF.fromPolar(hair_end, angle).p2()
            painter.drawLine(start, end)
        draw_markers(painter, np.array([rect.center().toTuple()]), LABEL_STYLE, ring_radius)
    return pixmap
