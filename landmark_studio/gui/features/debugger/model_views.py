"""The figures of the Model panel. Figure numbers are those of the paper that it follows."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPoint, QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QApplication, QSizePolicy, QWidget

from landmark_studio.gui.canvas.heatmap import Heatmap, draw_heatmaps
from landmark_studio.gui.canvas.layers import RESULT_MARKER_SCALE
from landmark_studio.gui.canvas.markers import (
    SELECTION_GAP,
    draw_edges,
    draw_lines,
    draw_markers,
    marker_radius,
)
from landmark_studio.gui.canvas.sketch import Sketch, use_small_text
from landmark_studio.gui.canvas.viewport import Viewport
from landmark_studio.gui.session.pyramid import to_qimage
from landmark_studio.gui.widgets.layer_styles import (
    LABEL_STYLE,
    LAYER_STYLES,
    SELECTED_STYLE,
    LayerStyle,
)
from landmark_studio.gui.widgets.plots import Plot, layer_colour, pg
from landmark_studio.gui.widgets.theme import CANVAS, translucent
from landmark_studio.labels import Points
from landmark_studio.locate import Model, inspect
from landmark_studio.locate.basics.geometry import transform

BACKGROUND_STYLE = LayerStyle("Background", LAYER_STYLES["mlll"].colour, "plus")
PRIOR_DEPTH = 16  # of twice the log density: what lies further below the peak is left dark
PRIOR_MARGIN = 14  # bins of the prior's histogram round the mean shape
MOST_DEVIATIONS = 3
SHAPE_SCALE = 100  # a viewport cannot fit a shape that is only one unit large


class Gallery(QWidget):
    """Shows captioned pictures of one size, in the grid that makes them largest."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._images: dict[str, QImage] = {}
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def set_pictures(self, pictures: Mapping[str, NDArray[np.uint8]]) -> None:
        """Show these pictures, each under its key."""
        self._images = {caption: to_qimage(pixels) for caption, pixels in pictures.items()}
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), CANVAS)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            use_small_text(painter)
            line_height = painter.fontMetrics().height()
            for index, (caption, image) in enumerate(self._images.items()):
                columns = self._best_columns(image, line_height)
                cell = self._cell_size(columns)
                size = self._fitted_size(image, columns, line_height)
                row, column = divmod(index, columns)
                left = column * cell.width()
                top = row * cell.height() + (cell.height() - size.height() - line_height) // 2
                caption_rect = QRect(left, top, cell.width(), line_height)
                painter.drawText(caption_rect, Qt.AlignmentFlag.AlignCenter, caption)
                corner = QPoint(left + (cell.width() - size.width()) // 2, top + line_height)
                painter.drawImage(QRect(corner, size), image)

    def _best_columns(self, image: QImage, line_height: int) -> int:
        most_first = range(len(self._images), 0, -1)
        return max(
            most_first, key=lambda count: self._fitted_size(image, count, line_height).width()
        )

    def _cell_size(self, columns: int) -> QSize:
        rows = math.ceil(len(self._images) / columns)
        return QSize(self.width() // columns, self.height() // rows)

    def _fitted_size(self, image: QImage, columns: int, line_height: int) -> QSize:
        room = self._cell_size(columns) - QSize(6, line_height + 3)
        return image.size().scaled(room, Qt.AspectRatioMode.KeepAspectRatio)


def show_sampling(sketch: Sketch, sampling: inspect.Sampling) -> None:
    """Draw the landmark's template, the ring of background samples, and one of those (Fig. 6)."""
    half_template = np.array(sampling.template) / 2
    example = sampling.offsets[sampling.offsets.sum(axis=1).argmax()]  # at the bottom right

    def draw(painter: QPainter, viewport: Viewport) -> None:
        def rect(centre: Points, half_size: Points) -> QRectF:
            first, last = viewport.to_screen([centre - half_size, centre + half_size]).tolist()
            return QRectF(QPointF(*first), QPointF(*last))

        origin = np.zeros(2)
        painter.setPen(QPen(QColor("#9aa0ab"), 1))
        for radii in (sampling.inner, sampling.outer):
            painter.drawEllipse(rect(origin, np.array(radii)))
        draw_markers(painter, viewport.to_screen(sampling.offsets), BACKGROUND_STYLE, radius=2.5)
        painter.setPen(QPen(QColor(BACKGROUND_STYLE.colour), 1, Qt.PenStyle.DashLine))
        painter.drawRect(rect(example, half_template))
        painter.setPen(QPen(QColor(LABEL_STYLE.colour), 1.5))
        painter.drawRect(rect(origin, half_template))
        draw_markers(painter, viewport.to_screen([origin]), LABEL_STYLE, radius=3)

    outer = np.array(sampling.outer)
    sketch.set_drawing(draw, np.array([-half_template, -outer, outer, example + half_template]))


def show_prior(sketch: Sketch, model: Model, landmark: int | None) -> None:
    """Draw one landmark's prior under the mean shape, or with None the priors of all."""
    prior = inspect.prior_map(model, landmark)
    # Drawn in bins of the histogram, since a viewport cannot enlarge unit space enough.
    to_bins = np.eye(2, 3) * model.histograms.scale
    values = np.maximum(prior.values, prior.values.max() - PRIOR_DEPTH)
    heatmap = Heatmap("", values, to_bins[:, :2] @ prior.to_image)
    mean = transform(to_bins, model.shape.masked(model.shape.mean))

    def draw(painter: QPainter, viewport: Viewport) -> None:
        painter.fillRect(painter.window(), "black")  # the map's colour far from its peak
        painter.setTransform(viewport.transform)
        draw_heatmaps(painter, [heatmap], opacity=1)
        painter.resetTransform()
        if landmark is not None:
            points = viewport.to_screen(mean)
            others = np.delete(points, landmark, axis=0)
            draw_edges(painter, points, model.scheme.edges, translucent("white", 70))
            draw_markers(painter, others, LAYER_STYLES["prior"], radius=1.5)

    sketch.set_drawing(draw, np.vstack([mean - PRIOR_MARGIN, mean + PRIOR_MARGIN]), mean)


def show_mode(sketch: Sketch, model: Model, landmark: int, mode: int, deviations: float) -> None:
    """Draw the mean shape, moved along one mode by so many standard deviations (Fig. 12)."""

    def shape_at(amount: float) -> Points:
        return inspect.shape_mode(model, mode, amount) * SHAPE_SCALE

    mean = shape_at(0)
    moved = shape_at(deviations)

    def draw(painter: QPainter, viewport: Viewport) -> None:
        before = viewport.to_screen(mean)
        after = viewport.to_screen(moved)
        radius = marker_radius(after) * RESULT_MARKER_SCALE
        style = LAYER_STYLES["bilbo"]
        draw_edges(painter, before, model.scheme.edges, translucent("white", 60))
        draw_edges(painter, after, model.scheme.edges, translucent(style.colour, 200))
        draw_lines(painter, before, after, translucent("white", 110))
        draw_markers(painter, after, style, radius)
        draw_markers(painter, after[[landmark]], SELECTED_STYLE, radius + SELECTION_GAP)

    extremes = np.vstack([shape_at(-MOST_DEVIATIONS), shape_at(MOST_DEVIATIONS)])
    sketch.set_drawing(draw, extremes, moved)


class VarianceCurve(NamedTuple):
    """The share of the variance, from 0 to 1, that is kept after each block or mode."""

    shares: NDArray[np.float64]
    layer: str  # whose colour it takes
    name: str | None = None  # in the legend
    is_dashed: bool = False


class VariancePlot(Plot):
    """Plots `VarianceCurve`s in percent."""

    def __init__(self) -> None:
        self._curves: Sequence[VarianceCurve] = ()  # first: the base class calls `follow_palette`
        super().__init__("Variance kept")
        self._legend = self.plotItem.addLegend(offset=(-1, -1), verSpacing=-8, labelTextSize="8pt")
        for side in ("bottom", "left"):
            self.plotItem.getAxis(side).setStyle(maxTickLevel=1)

    def set_curves(self, x_label: str, curves: Sequence[VarianceCurve]) -> None:
        self._curves = curves
        self.set_labels(x_label, "")
        self.follow_palette()

    def follow_palette(self) -> None:
        super().follow_palette()
        if not self._curves:
            return
        self.plotItem.clear()
        self._legend.setLabelTextColor(QApplication.palette().text().color())
        for curve in self._curves:
            colour = layer_colour(curve.layer)
            style = Qt.PenStyle.DashLine if curve.is_dashed else Qt.PenStyle.SolidLine
            self.plotItem.plot(
                np.arange(len(curve.shares)) + 1,
                100 * curve.shares,
                pen=pg.mkPen(colour, width=1.6, style=style),
                name=curve.name,
                symbol="o" if len(curve.shares) == 1 else None,  # one point makes no line
                symbolSize=5,
                symbolBrush=colour,
            )
        most_lost = 100 * (1 - min(curve.shares.min() for curve in self._curves))
        # The lower half is left to the legend.
        self.plotItem.setYRange(100 - np.clip(2 * most_lost, 2, 100), 100, padding=0.04)
