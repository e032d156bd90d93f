"""The other peaks of a shown heatmap: where the landmark would have gone next."""

import numpy as np
from PySide6.QtGui import QPainter

from landmark_studio.gui.canvas.heatmap import Heat
from landmark_studio.gui.canvas.layers import Scene
from landmark_studio.gui.canvas.markers import draw_markers, draw_tag
from landmark_studio.gui.canvas.widget import Canvas
from landmark_studio.gui.theme import Style
from landmark_studio.labels import Points
from landmark_studio.locate.peaks import ranked_peaks
from landmark_studio.locate.trace import ScoreMap

RUNNER_UP = Style("Runner-up", "#ffffff", "wedge")
PLACES = ("2nd", "3rd")
MOST_MAPS = 4  # the tags of more would bury the picture


def runners_up(heat: Heat) -> list[tuple[Points, str]]:
    """Each with its place and how far it falls short of the winner."""
    points, scores = ranked_peaks(ScoreMap(heat.values, heat.to_image), 1 + len(PLACES))
    return [
        (point, f"{place}  −{scores[0] - score:.1f}")
        for place, point, score in zip(PLACES, points[1:], scores[1:], strict=False)
    ]


def draw_runners_up(canvas: Canvas, painter: QPainter, scene: Scene) -> None:
    if not scene.session.selected or len(canvas.heats) > MOST_MAPS:
        return
    peaks = [peak for heat in canvas.heats for peak in runners_up(heat)]
    for point, text in reversed(peaks):
        at = scene.viewport.to_screen(point)
        draw_markers(painter, np.array([at]), RUNNER_UP, 5)
        draw_tag(painter, at - (8, 8), text)
