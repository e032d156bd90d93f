"""Drawing points, lines and name tags. All positions and sizes are in screen pixels.

Markers are hollow and have a dark outline, so they show on black and on white and hide nothing.
Where points lie too close for rings, they are dots.
Points that are NaN are skipped everywhere.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QLineF, QPointF, QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPainterPath, QPen, QPixmap, QPolygonF

from landmark_studio.gui.widgets.layer_styles import DOUBT_STYLE, LayerStyle
from landmark_studio.labels import Points

OUTLINE = QColor(0, 0, 0, 140)
PLATE = QColor(20, 21, 24, 215)
PLATE_TEXT = QColor("#f0f1f3")

SCREEN_LIMIT = 1e5  # Qt's rasteriser overflows on positions far beyond this
SELECTION_GAP = 4  # between a marker and the ring that shows it as selected
MIN_RADIUS = 1.5
MAX_RADIUS = 6
RADIUS_PER_SPACING = 0.33
SMALLEST_SHAPE = 2.5  # the radius below which a ring becomes a dot, and no other marker shrinks
DOT_RADIUS = 1.5
OUTLINE_WIDTH = 0.65
LONE_RADIUS = 6.0
MOST_MEASURED = 200  # points, whose distances decide the radius
ARROW_HEAD = 4.7  # in widths of the line
LEAST_VISIBLE_MOVE = 2

# The shapes of markers, as the directions in degrees of their corners or of their spokes.
_CORNERS = {
    "square": (45, 135, 225, 315),
    "region": (45, 135, 225, 315),
    "box": (35, 145, 215, 325),
    "diamond": (0, 90, 180, 270),
    "triangle": (90, 210, 330),
    "wedge": (30, 150, 270),
    "pentagon": (18, 90, 162, 234, 306),
    "hourglass": (45, 135, 315, 225),
}
_SPOKES = {
    "plus": (0, 90, 180, 270),
    "cross": (45, 135, 225, 315),
    "struck": (45, 135, 225, 315),
    "occluded": (45, 225),
    "dashed-occluded": (45, 225),
}
_ROUND = ("circle", "dashed")
_DASHED = ("dashed", "dashed-occluded", "region")
_BOLD = ("circle", "dashed", "occluded", "dashed-occluded", "question", "struck")


def marker_radius(points: Points) -> float:
    """Return a radius for the markers of these points, smaller where they lie close together."""
    points = points[np.isfinite(points[:, 0])]
    if len(points) < 2:
        return LONE_RADIUS
    positions = points[:MOST_MEASURED] @ (1, 1j)  # as complex numbers
    distances = np.abs(positions[:, None] - positions)
    to_nearest = np.partition(distances, 1)[:, 1]  # the smallest is each point's to itself
    close = np.sort(to_nearest)[len(to_nearest) // 6]  # as in an eye, where points crowd
    return float(np.clip(RADIUS_PER_SPACING * close, MIN_RADIUS, MAX_RADIUS))


def line_width(radius: float) -> float:
    """Return the width of the lines that go with markers of this radius."""
    return min(1.5, 0.75 + radius / 8)


def blank_pixmap(
    size: QSize, pixel_ratio: float, colour: QColor | Qt.GlobalColor = Qt.GlobalColor.transparent
) -> QPixmap:
    """Return a pixmap to paint on, which is sharp on a screen with this pixel ratio."""
    pixmap = QPixmap(size * pixel_ratio)
    pixmap.setDevicePixelRatio(pixel_ratio)
    pixmap.fill(colour)
    return pixmap


def to_polygon(points: ArrayLike) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in np.asarray(points).tolist()])


def draw_markers(painter: QPainter, points: Points, style: LayerStyle, radius: float) -> None:
    if not len(points):
        return
    ratio = painter.device().devicePixelRatioF()
    pixmap = marker_pixmap(style, round(radius * 2) / 2, ratio)  # rounded, so that few are cached
    half = pixmap.width() / ratio / 2
    for x, y in points.tolist():
        if abs(x) < SCREEN_LIMIT and abs(y) < SCREEN_LIMIT:
            painter.drawPixmap(QPointF(x - half, y - half), pixmap)


def draw_doubts(painter: QPainter, points: Points, radius: float) -> None:
    """Draw a question mark beside each of the markers at these points."""
    if radius >= SMALLEST_SHAPE:  # between dots there is no room, and their colour must do
        beside = points + np.array([radius + 4, -radius - 3])
        draw_markers(painter, beside, DOUBT_STYLE, min(radius + 1.5, LONE_RADIUS))


def draw_lines(
    painter: QPainter, starts: Points, ends: Points, colour: QColor | str, width: float = 1
) -> None:
    lines = _drawable(np.hstack([starts, ends]))
    painter.setPen(QPen(QColor(colour), width))
    painter.drawLines([QLineF(*line) for line in lines.tolist()])


def _drawable(rows: Points) -> Points:
    return rows[(np.abs(rows) < SCREEN_LIMIT).all(axis=1)]


def draw_arrows(
    painter: QPainter, starts: Points, ends: Points, colour: str, width: float = 1.7
) -> None:
    along = (ends - starts) @ (1, 1j)  # as complex numbers, which a product turns
    lengths = np.abs(along)
    backwards = -along / np.maximum(lengths, 1e-9) * np.minimum(lengths * 0.6, ARROW_HEAD * width)
    barbs = []
    for radians in (0.45, -0.45):
        barb = backwards * np.exp(1j * radians)
        barbs.append(ends + np.column_stack([barb.real, barb.imag]))
    tails = np.vstack([starts, *barbs])
    tips = np.vstack([ends, ends, ends])
    draw_lines(painter, tails, tips, OUTLINE, 2 * width)
    draw_lines(painter, tails, tips, colour, width)


def shortened(starts: Points, ends: Points, by: float, most: float = 0.5) -> tuple[Points, Points]:
    """Cut `by` pixels off both ends of each line, but at `most` that share of its length."""
    along = ends - starts
    shares = np.minimum(by / np.maximum(np.hypot(*along.T), 1e-9), most)
    inset = along * shares[:, None]
    return starts + inset, ends - inset


def draw_edges(
    painter: QPainter,
    points: Points,
    edges: Sequence[tuple[int, int]],
    colour: QColor,
    gap: float = 0,
) -> None:
    """Draw a scheme's edges. With the markers' radius as `gap`, the markers stay hollow."""
    if edges:
        starts, ends = points[np.array(edges).T]
        draw_lines(painter, *shortened(starts, ends, gap), colour)


def draw_moves(painter: QPainter, before: Points, after: Points, colour: str) -> None:
    """Draw an arrow for each point that has moved visibly."""
    moved = np.hypot(*(after - before).T) > LEAST_VISIBLE_MOVE
    draw_arrows(painter, before[moved], after[moved], colour)


def draw_outline(
    painter: QPainter, corners: Points, colour: QColor | str, width: float = 1
) -> None:
    draw_lines(painter, corners, np.roll(corners, 1, axis=0), colour, width)


def draw_plate(painter: QPainter, rect: QRectF) -> None:
    """Draw a dark background for text on the image, and leave the pen ready for that text."""
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(PLATE)
    painter.drawRoundedRect(rect, 5, 5)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.setPen(PLATE_TEXT)


def tag_size(metrics: QFontMetrics, text: str) -> QSizeF:
    return QSizeF(metrics.horizontalAdvance(text) + 12, metrics.height() + 4)


def tag_rect(metrics: QFontMetrics, screen_width: int, point: ArrayLike, text: str) -> QRectF:
    """Return where a point's name goes: below it to the right, or at the edge to the left."""
    x, y = np.asarray(point)
    rect = QRectF(QPointF(x + 16, y + 12), tag_size(metrics, text))
    if rect.right() >= screen_width:
        rect.moveLeft(max(0, x - 16 - rect.width()))
    return rect


def draw_tag(
    painter: QPainter, point: ArrayLike, text: str, colour: QColor | str = PLATE_TEXT
) -> None:
    """Draw a name beside a point."""
    rect = tag_rect(painter.fontMetrics(), painter.window().width(), point, text)
    draw_tag_in(painter, rect, text, colour)


def draw_tag_in(
    painter: QPainter, rect: QRectF, text: str, colour: QColor | str = PLATE_TEXT
) -> None:
    draw_plate(painter, rect)
    painter.setPen(QColor(colour))
    painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, text)


@lru_cache(maxsize=256)
def marker_pixmap(style: LayerStyle, radius: float, pixel_ratio: float) -> QPixmap:
    """Return one marker on a clear square. Copying that is quicker than drawing each marker."""
    is_dot = radius < SMALLEST_SHAPE and style.marker in _ROUND
    radius = max(radius, SMALLEST_SHAPE)
    side = 2 * math.ceil((radius * 1.3 + 2) * pixel_ratio)
    pixmap = QPixmap(side, side)
    pixmap.setDevicePixelRatio(pixel_ratio)
    pixmap.fill(Qt.GlobalColor.transparent)
    width = line_width(radius)
    if style.marker not in _BOLD:
        width = max(1.1, width * 0.8)  # the rings of labels are the boldest
    pen = QPen(QColor(style.colour), width, c=Qt.PenCapStyle.FlatCap)
    if style.marker in _DASHED:  # six dashes round a ring, in units of the width
        pen.setDashPattern([radius * math.pi / 5 / width, radius * math.pi * 2 / 15 / width])
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(side / pixel_ratio / 2, side / pixel_ratio / 2)
        if is_dot:
            painter.fillPath(_marker_path("circle", DOT_RADIUS + OUTLINE_WIDTH), OUTLINE)
            painter.fillPath(_marker_path("circle", DOT_RADIUS), pen.color())
        else:
            path = _marker_path(style.marker, radius)
            outline = OUTLINE_WIDTH * min(1, radius / MAX_RADIUS)  # or a small marker turns black
            painter.strokePath(path, QPen(OUTLINE, width + 2 * outline))
            painter.strokePath(path, pen)
    return pixmap


def _marker_path(marker: str, radius: float) -> QPainterPath:
    def at(degrees: float, radii: float) -> QPointF:
        return QLineF.fromPolar(radius * radii, degrees).p2()

    path = QPainterPath()
    if marker in _CORNERS:
        path.addPolygon(QPolygonF([at(degrees, 1.2) for degrees in _CORNERS[marker]]))
        path.closeSubpath()
    elif marker == "question":
        hook = QRectF(-0.45 * radius, -radius, 0.9 * radius, 0.9 * radius)
        path.arcMoveTo(hook, 180)
        path.arcTo(hook, 180, -240)
        path.lineTo(0, 0.1 * radius)
        path.lineTo(0, 0.4 * radius)
        path.moveTo(0, 0.7 * radius)
        path.lineTo(0, radius)
    elif marker == "ellipse":
        path.addEllipse(QPointF(), radius, radius * 0.6)
    elif marker not in ("plus", "cross"):
        path.addEllipse(QPointF(), radius, radius)
    for degrees in _SPOKES.get(marker, ()):
        path.moveTo(at(degrees, 0.5))
        path.lineTo(at(degrees, 1.3))
    return path
