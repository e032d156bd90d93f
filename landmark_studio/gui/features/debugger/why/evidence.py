"""Drawing the evidence of an explanation on the canvas, and zooming to it."""

import math
from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, QSizeF
from PySide6.QtGui import QColor, QPainter

from landmark_studio.analysis.causes.explanation import Explanation, Mark, Role
from landmark_studio.gui.canvas.heatmap import Heatmap, draw_heatmaps
from landmark_studio.gui.canvas.markers import (
    OUTLINE,
    draw_lines,
    draw_markers,
    draw_moves,
    draw_outline,
    draw_tag_in,
    tag_rect,
    tag_size,
)
from landmark_studio.gui.canvas.viewport import PaintContext, Viewport
from landmark_studio.gui.features.debugger.base_panel import confirmed_points
from landmark_studio.gui.widgets.layer_styles import LayerStyle
from landmark_studio.labels.matching import shape_radius

STYLES = {
    Role.GOOD: LayerStyle("Right", "#7cc7ff", "diamond"),
    Role.BAD: LayerStyle("Wrong", "#ff7a6b", "square"),
    Role.NEUTRAL: LayerStyle("Other", "#ffffff", "plus"),
}
CONTEXT = 0.06, 0.2  # the least and the most that stays in view round the marks, in object radii
FREE_SHARE = 0.1  # of the canvas, on each side

# These are in screen pixels.
MARK_RADIUS = 9
SAME_PLACE = 6
TAG_DISTANCES = (34, 64, 94)
TAG_DIRECTIONS = (45, 135, 225, 315, 90, 270, 0, 180)  # degrees, the best first


def evidence_viewport(explanation: Explanation, context: PaintContext) -> Viewport:
    """Return a view of all the evidence, with enough round it to tell where it is."""
    scene = context.scene
    labels = confirmed_points(scene)
    places = np.array([*(mark.point for mark in explanation.marks), labels[scene.selected[0]]])
    radius = shape_radius(scene.result.box if scene.result else labels)
    margin = np.clip(4 * shape_radius(places), *np.multiply(CONTEXT, radius))
    corners = [outline.corners for outline in explanation.outlines]
    points = np.vstack([places - margin, places + margin, *corners])
    dx = FREE_SHARE * context.screen.width()
    dy = FREE_SHARE * context.screen.height()
    return Viewport.fitting(points, context.screen.adjusted(dx, dy, -dx, -dy))


def draw_evidence(painter: QPainter, context: PaintContext, explanation: Explanation) -> None:
    to_screen = context.viewport.to_screen
    if scores := explanation.scores:
        painter.setTransform(context.viewport.transform)
        heatmap = Heatmap("", scores.values, scores.to_image)
        draw_heatmaps(painter, [heatmap], context.scene.options.heatmap_opacity)
        painter.resetTransform()
    tags = []
    for corners, text, role in explanation.outlines:
        draw_outline(painter, to_screen(corners), OUTLINE, width=4)
        draw_outline(painter, to_screen(corners), STYLES[role].colour, width=2)
        tags.append(Mark(to_screen(corners[:2].mean(axis=0)), text, role))  # at the object's top
    path = to_screen(explanation.path or np.zeros((0, 2)))
    draw_moves(painter, path[:-1], path[1:], STYLES[Role.NEUTRAL].colour)
    marks = _merged([mark._replace(point=to_screen(mark.point)) for mark in explanation.marks])
    for point, _, role in marks:
        draw_markers(painter, point[None], STYLES[role], MARK_RADIUS)
    _draw_tags(painter, context, tags + marks)


def _merged(marks: list[Mark]) -> list[Mark]:
    """Join the texts of marks that lie on each other on the screen, and stand for the same."""
    kept: list[Mark] = []
    for mark in marks:
        for index, other in enumerate(kept):
            if other.role is mark.role and math.dist(other.point, mark.point) < SAME_PLACE:
                kept[index] = other._replace(text=f"{other.text} · {mark.text}")
                break
        else:
            kept.append(mark)
    return kept


def _draw_tags(painter: QPainter, context: PaintContext, tags: list[Mark]) -> None:
    """Tie each text to its point by a line, and put it where it hides least."""
    scene = context.scene
    metrics = painter.fontMetrics()
    points = [point for point, _, _ in tags]
    taken = []
    (selected,) = scene.selected
    if scene.instance is not None and scene.instance.present[selected]:
        labels = context.viewport.to_screen(scene.instance.points)
        label = labels[selected]
        points += list(labels[scene.instance.present])
        # The canvas puts the landmark's name there.
        taken.append(
            tag_rect(metrics, painter.window().width(), label, scene.scheme.names[selected])
        )
    taken += [QRectF(x - 12, y - 12, 24, 24) for x, y in points]

    def hidden_area(rect: QRectF) -> float:
        off_screen = _area(rect) - _area(rect & context.screen)
        return round(off_screen + sum(_area(rect & other) for other in taken))

    placed = []
    for point, text, role in tags:
        size = tag_size(metrics, text)
        rect = min(_rects_round(QPointF(*point), size), key=hidden_area)
        taken.append(rect.adjusted(-3, -3, 3, 3))
        placed.append((rect, text, QColor(STYLES[role].colour)))
        end = point.clip(rect.topLeft().toTuple(), rect.bottomRight().toTuple())
        draw_lines(painter, point[None], end[None], STYLES[role].colour)
    for rect, text, colour in placed:
        draw_tag_in(painter, rect, text, colour)


def _rects_round(point: QPointF, size: QSizeF) -> Iterator[QRectF]:
    for distance in TAG_DISTANCES:
        for degrees in TAG_DIRECTIONS:
            step = QLineF.fromPolar(distance, degrees).p2()
            rect = QRectF(QPointF(), size)
            sideways = np.sign(round(step.x())) * size.width() / 2
            rect.moveCenter(point + step + QPointF(sideways, 0))
            yield rect


def _area(rect: QRectF) -> float:
    return rect.width() * rect.height()
