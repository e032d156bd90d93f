"""What is drawn over the picture: the model's results, and the labels."""

from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPen

from landmark_studio.gui.canvas.heatmap import shown_maps
from landmark_studio.gui.canvas.markers import (
    draw_arrows,
    draw_edges,
    draw_markers,
    draw_outline,
)
from landmark_studio.gui.canvas.viewport import Viewport
from landmark_studio.gui.session.scene import Sight
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.theme import STYLES, Style
from landmark_studio.labels import Instance, Points, State
from landmark_studio.locate.joint.search import CHI_SQUARED_90
from landmark_studio.locate.trace import Result

OCCLUDED = replace(STYLES["labels"], marker="occluded")
FEW, SMALL = 4, 150  # objects that are no crowd yet, and screen pixels across one
SELECTED = Style("Selected", "#ffffff", "circle")


@dataclass(frozen=True)
class Scene:
    """What a layer draws from. The painter's coordinates are the screen's."""

    session: Session
    viewport: Viewport
    screen: QRectF


def marker_radius(points: Points) -> float:
    """Smaller where points crowd on the screen."""
    points = points[np.isfinite(points[:, 0])]
    if len(points) < 2:
        return 6.0
    spots = points[:200] @ (1, 1j)
    nearest = np.partition(np.abs(spots[:, None] - spots), 1)[:, 1]
    return float(np.clip(0.45 * np.sort(nearest)[len(nearest) // 3], 3, 8))


def is_on_screen(painter: QPainter, points: Points) -> bool:
    """Whether the bounds of these screen positions reach into the painter's window."""
    window = painter.window()
    low, high = np.fmin.reduce(points), np.fmax.reduce(points)
    return bool((low < (window.width() + 20, window.height() + 20)).all() and (high > -20).all())


def draw_results(painter: QPainter, sight: Sight, viewport: Viewport) -> None:
    view, to_screen = sight.view, viewport.to_screen
    if view.shows("regions"):
        maps, colour = shown_maps(sight).values(), QColor(STYLES["regions"].colour)
        colour.setAlphaF(min(1, 2.5 / np.sqrt(len(maps) + 1)))  # many would be an opaque mesh
        for scores in maps:
            draw_outline(painter, to_screen(scores.corners), colour)
    if (prediction := sight.prediction) is None:
        return
    labels = prediction.labels_by_result(sight.instances if view.shows("labels") else ())
    for result, label in zip(prediction.results, labels, strict=True):
        shapes = {method: to_screen(points) for method, points in result.shapes.items()}
        box, is_current = to_screen(result.box), result is sight.result
        if not is_on_screen(painter, np.vstack([box, *shapes.values()])):
            continue
        radius = marker_radius(next(iter(shapes.values()))) * 0.8
        shown = [method for method in STYLES if method in shapes and view.shows(method)]
        if len(labels) > FEW and not is_current and np.ptp(box, axis=0).max() < SMALL:
            del shown[1:]  # the markers of several methods would run together
        if view.shows("box"):
            draw_outline(painter, box, QColor(230, 230, 230, 130))
        if view.shows("ellipses"):
            _draw_ellipses(painter, result, viewport)
        for method in reversed(shown):
            # Faint where it agrees with the label, so that discord stands out.
            agrees = np.hypot(*(shapes[method] - to_screen(label)).T) < radius
            painter.setOpacity(0.35)
            draw_markers(painter, shapes[method][agrees & is_current], STYLES[method], radius)
            painter.setOpacity(0.35 if view.is_offering else 1)
            draw_markers(painter, shapes[method][~agrees], STYLES[method], radius)
        for before, after in (("mlll", "bilbo"), ("map", "map-bilbo")):
            if after in shown and before in shapes:
                moved = np.abs(result.shapes[after] - result.shapes[before]).max(axis=1) > 1e-3
                draw_arrows(
                    painter, shapes[before][moved], shapes[after][moved], STYLES[after].colour
                )


def _draw_ellipses(painter: QPainter, result: Result, viewport: Viewport) -> None:
    if result.covariance is None or "joint" not in result.shapes:
        return
    variances, axes = np.linalg.eigh(np.nan_to_num(result.covariance))
    radii = np.sqrt(CHI_SQUARED_90 * np.maximum(variances, 0)) * viewport.zoom
    angles = np.degrees(np.arctan2(axes[:, 1, 0], axes[:, 0, 0]))
    painter.setPen(QPen(QColor(255, 255, 255, 190), 1))
    for centre, radius, angle in zip(
        viewport.to_screen(result.shapes["joint"]), radii, angles, strict=True
    ):
        if np.isnan(centre).any():  # a landmark that the model has not learned
            continue
        painter.save()
        painter.translate(*centre)
        painter.rotate(angle)
        painter.drawEllipse(QPointF(), *radius)
        painter.restore()


def draw_instance(painter: QPainter, scene: Scene, instance: Instance, is_current: bool) -> None:
    points = scene.viewport.to_screen(instance.points)
    if not is_on_screen(painter, points):
        return
    # By the instance at rest, so that the rings keep their size during a drag.
    resting = scene.session.instance if is_current else None
    radius = marker_radius(scene.viewport.to_screen((resting or instance).points))
    painter.setOpacity(1 if is_current else 0.65)
    colour = STYLES["proposals" if instance.proposed.any() else "labels"].colour
    draw_edges(painter, points, scene.session.scheme.edges, colour, 170, radius)
    occluded = instance.states == State.OCCLUDED
    draw_markers(painter, points[instance.proposed], STYLES["proposals"], radius)
    draw_markers(painter, points[~instance.proposed & ~occluded], STYLES["labels"], radius)
    draw_markers(painter, points[~instance.proposed & occluded], OCCLUDED, radius)
    if is_current:
        draw_markers(painter, points[list(scene.session.selected)], SELECTED, radius + 4)
    painter.setOpacity(1)
