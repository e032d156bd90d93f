"""Hollow markers with a dark outline, which show on black and on white and hide nothing."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPainterPath, QPen, QPixmap, QPolygonF

from landmark_studio.gui.widgets.theme import Style
from landmark_studio.labels import Points

OUTLINE = QColor(0, 0, 0, 140)
FAR = 1e5  # screen pixels; Qt's rasteriser overflows on points far beyond this


def draw_markers(painter: QPainter, points: Points, style: Style, radius: float) -> None:
    """`points` are screen positions; NaN ones are skipped."""
    if not len(points):
        return
    ratio = painter.device().devicePixelRatioF()
    stamp = marker_pixmap(style, round(radius * 2) / 2, ratio)
    corners = points[(np.abs(points) < FAR).all(axis=1)] - stamp.width() / ratio / 2
    for x, y in corners.tolist():
        painter.drawPixmap(QPointF(x, y), stamp)


def draw_lines(
    painter: QPainter, starts: Points, ends: Points, colour: QColor | str, width: float = 1
) -> None:
    lines = np.hstack([starts, ends])
    painter.setPen(QPen(QColor(colour), width))
    painter.drawLines([QLineF(*line) for line in lines[(np.abs(lines) < FAR).all(axis=1)].tolist()])


def draw_arrows(painter: QPainter, starts: Points, ends: Points, colour: str) -> None:
    along = (ends - starts) @ (1, 1j)
    head = -along / np.maximum(np.abs(along), 1e-9) * np.minimum(np.abs(along) * 0.6, 8)
    barbs = [ends + (head * np.exp(turn))[:, None].view(float) for turn in (0.45j, -0.45j)]
    tails, tips = np.vstack([starts, *barbs]), np.vstack([ends] * 3)
    draw_lines(painter, tails, tips, OUTLINE, 3.4)
    draw_lines(painter, tails, tips, colour, 1.7)


def shortened(starts: Points, ends: Points, by: float, most: float = 0.5) -> tuple[Points, Points]:
    """Lines that stop short of both ends, each by at most that share of its length."""
    along = ends - starts
    inset = along * np.minimum(by / np.maximum(np.hypot(*along.T), 1e-9), most)[:, None]
    return starts + inset, ends - inset


def draw_edges(
    painter: QPainter,
    points: Points,
    edges: Sequence[tuple[int, int]],
    colour: str,
    alpha: int,
    gap: float = 0,
) -> None:
    """With the markers' radius as `gap`, these stay hollow."""
    if edges:
        faint = QColor(colour)
        faint.setAlpha(alpha)
        starts, ends = points[np.array(edges).T]
        draw_lines(painter, *shortened(starts, ends, gap), faint)


def draw_moves(painter: QPainter, before: Points, after: Points, colour: str) -> None:
    """An arrow for each point that moved visibly."""
    moved = np.hypot(*(after - before).T) > 2
    draw_arrows(painter, before[moved], after[moved], colour)


def draw_outline(
    painter: QPainter, corners: Points, colour: QColor | str, width: float = 1
) -> None:
    draw_lines(painter, corners, np.roll(corners, 1, axis=0), colour, width)


def draw_plate(painter: QPainter, rect: QRectF) -> None:
    """A dark ground for text on the picture. Leaves the pen ready for the text."""
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(20, 21, 24, 215))
    painter.drawRoundedRect(rect, 5, 5)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.setPen(QColor("#f0f1f3"))


def tag_rect(metrics: QFontMetrics, screen_width: int, point: ArrayLike, text: str) -> QRectF:
    """Beside a screen position, clear of the spot itself."""
    x, y = np.asarray(point)
    rect = QRectF(x + 16, y + 12, metrics.horizontalAdvance(text) + 12, metrics.height() + 4)
    if rect.right() >= screen_width:
        rect.moveRight(x - 16)
    return rect


def draw_tag(painter: QPainter, point: ArrayLike, text: str) -> None:
    rect = tag_rect(painter.fontMetrics(), painter.window().width(), point, text)
    draw_plate(painter, rect)
    painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, text)


@lru_cache(maxsize=256)
def marker_pixmap(style: Style, radius: float, ratio: float) -> QPixmap:
    side = 2 * math.ceil((radius * 1.3 + 2) * ratio)
    pixmap = QPixmap(side, side)
    pixmap.setDevicePixelRatio(ratio)
    pixmap.fill(Qt.GlobalColor.transparent)
    width = min(1.8, 0.7 + radius / 6) * (
        1 if style.marker in ("circle", "dashed", "occluded") else 0.75
    )
    pen = QPen(QColor(style.colour), width, c=Qt.PenCapStyle.FlatCap)
    if style.marker in ("dashed", "region"):
        pen.setDashPattern([radius * math.pi / 5 / width, radius * math.pi * 2 / 15 / width])
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(side / ratio / 2, side / ratio / 2)
        path = _path(style.marker, radius)
        painter.strokePath(path, QPen(OUTLINE, width + 1.3))
        painter.strokePath(path, pen)
    return pixmap


def _path(marker: str, radius: float) -> QPainterPath:
    path = QPainterPath()

    def spoke(degrees: float, length: float = 1.2) -> QPointF:
        return QLineF.fromPolar(radius * length, degrees).p2()

    corners = {
        "square": (45, 135, 225, 315),
        "region": (45, 135, 225, 315),
        "box": (35, 145, 215, 325),
        "diamond": (0, 90, 180, 270),
        "triangle": (90, 210, 330),
        "wedge": (30, 150, 270),
        "pentagon": (18, 90, 162, 234, 306),
        "hourglass": (45, 135, 315, 225),
    }
    spokes = {"plus": (0, 90, 180, 270), "cross": (45, 135, 225, 315), "occluded": (45, 225)}
    if marker in corners:
        path.addPolygon(QPolygonF([spoke(angle) for angle in corners[marker]]))
        path.closeSubpath()
    elif marker not in ("plus", "cross"):
        path.addEllipse(QPointF(), radius, radius * (0.6 if marker == "ellipse" else 1))
    for angle in spokes.get(marker, ()):
        path.moveTo(spoke(angle, 0.5))
        path.lineTo(spoke(angle, 1.3))
    return path
