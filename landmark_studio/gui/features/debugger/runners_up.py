"""The other peaks of a shown heatmap: where the landmark would have gone next."""

from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from landmark_studio.gui.canvas.heatmap import Heat
from landmark_studio.gui.canvas.insets import Align, draw_caption
from landmark_studio.gui.canvas.layers import Scene
from landmark_studio.gui.canvas.markers import OUTLINE, draw_markers
from landmark_studio.gui.canvas.widget import Canvas
from landmark_studio.gui.widgets.theme import Style
from landmark_studio.labels import Points
from landmark_studio.locate.peaks import ranked_peaks
from landmark_studio.locate.trace import ScoreMap

RUNNER_UP = Style("Runner-up", "#ffffff", "wedge")
COUNT = 2
MOST_MAPS = 4  # the marks of more would bury the picture


def runners_up(heat: Heat) -> tuple[Points, list[float]]:
    """Where they lie, and how far each falls short of the winner."""
    points, scores = ranked_peaks(ScoreMap(heat.values, heat.to_image), 1 + COUNT)
    return points[1:], (scores[:1] - scores[1:]).tolist()


def draw_runners_up(canvas: Canvas, painter: QPainter, scene: Scene) -> None:
    """Only numbers go on the picture, where the user may be aiming; the scores go in a corner."""
    if not scene.session.selected or len(canvas.heats) > MOST_MAPS:
        return
    lines = []
    for heat in canvas.heats:
        points, shortfalls = runners_up(heat)
        draw_markers(painter, points := scene.viewport.to_screen(points), RUNNER_UP, 5)
        whose = f"{heat.landmark}, peak" if len(canvas.heats) > 1 else "Peak"
        for place, (point, shortfall) in enumerate(zip(points, shortfalls, strict=True), 2):
            digit = QPainterPath()
            digit.addText(point[0] + 7, point[1] + 4, painter.font(), str(place))
            painter.strokePath(digit, QPen(OUTLINE, 3))
            painter.fillPath(digit, QColor(RUNNER_UP.colour))
            lines.append(f"{whose} {place}: {shortfall:.2f} lower")
    if lines:
        above_colour_bar = scene.screen.adjusted(0, 0, 0, -2 * painter.fontMetrics().height() - 28)
        draw_caption(
            painter, above_colour_bar, "\n".join(lines), Align.AlignBottom | Align.AlignRight
        )
