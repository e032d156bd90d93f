"""The drawings of the Model panel."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPoint, QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QApplication, QSizePolicy, QWidget

from landmark_studio.gui.canvas.heatmap import Heat, draw_heat
from landmark_studio.gui.canvas.layers import SELECTED, marker_radius
from landmark_studio.gui.canvas.markers import draw_edges, draw_lines, draw_markers
from landmark_studio.gui.canvas.viewport import Viewport
from landmark_studio.gui.features.debugger.sketch import Sketch, use_small_text
from landmark_studio.gui.session.pyramid import to_qimage
from landmark_studio.gui.widgets.plots import Plot, layer_colour, pg
from landmark_studio.gui.widgets.theme import CANVAS, STYLES, Style
from landmark_studio.labels import Points
from landmark_studio.locate import Model, inspect
from landmark_studio.locate.basics.geometry import transform

BACKGROUND = Style("Background", STYLES["mlll"].colour, "plus")
PRIOR_DEPTH = 16  # of twice the log density: what lies further below the peak is left dark
DEVIATIONS = 3


class Gallery(QWidget):
    """Captioned pictures of one size, in the grid that shows them largest."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._images: dict[str, QImage] = {}
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def set_pictures(self, pictures: Mapping[str, NDArray[np.uint8]]) -> None:
        self._images = {caption: to_qimage(each) for caption, each in pictures.items()}
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), CANVAS)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            use_small_text(painter)
            line, count = painter.fontMetrics().height(), len(self._images)

            def cell(columns: int) -> QSize:
                return QSize(self.width() // columns, self.height() // math.ceil(count / columns))

            def fitted(image: QImage, columns: int) -> QSize:
                room = cell(columns) - QSize(6, line + 3)
                return image.size().scaled(room, Qt.AspectRatioMode.KeepAspectRatio)

            for place, (caption, image) in enumerate(self._images.items()):
                columns = max((fitted(image, n).width(), n) for n in range(1, count + 1))[1]
                width, height = cell(columns).width(), cell(columns).height()
                size = fitted(image, columns)
                left = place % columns * width
                top = place // columns * height + (height - size.height() - line) // 2
                painter.drawText(left, top, width, line, Qt.AlignmentFlag.AlignCenter, caption)
                target = QRect(QPoint(left + (width - size.width()) // 2, top + line), size)
                painter.drawImage(target, image)


def show_sampling(sketch: Sketch, sampling: inspect.Sampling) -> None:
    """Fig. 6: the landmark's template, the doughnut, and one background template."""
    half = np.array(sampling.template) / 2
    example = sampling.offsets[sampling.offsets.sum(axis=1).argmax()]

    def draw(painter: QPainter, viewport: Viewport) -> None:
        def rect(centre: Points, reach: Points) -> QRectF:
            corners = viewport.to_screen([centre - reach, centre + reach]).tolist()
            return QRectF(*(QPointF(*corner) for corner in corners))

        origin = np.zeros(2)
        painter.setPen(QPen(QColor("#9aa0ab"), 1))
        for radii in (sampling.inner, sampling.outer):
            painter.drawEllipse(rect(origin, np.array(radii)))
        draw_markers(painter, viewport.to_screen(sampling.offsets), BACKGROUND, 2.5)
        painter.setPen(QPen(QColor(BACKGROUND.colour), 1, Qt.PenStyle.DashLine))
        painter.drawRect(rect(example, half))
        painter.setPen(QPen(QColor(STYLES["labels"].colour), 1.5))
        painter.drawRect(rect(origin, half))
        draw_markers(painter, viewport.to_screen([origin]), STYLES["labels"], 3)

    outer = np.array(sampling.outer)
    sketch.set_drawing(draw, np.array([-half, -outer, outer, example + half]))


def show_prior(sketch: Sketch, model: Model, landmark: int | None) -> None:
    """One landmark's prior or that of all, under the mean shape."""
    prior, mean = inspect.prior_map(model, landmark), model.shape.masked(model.shape.mean)
    # In bins, since a viewport cannot enlarge the unit frame enough.
    to_bins = np.eye(2, 3) * model.histograms.scale
    values = np.maximum(prior.values, prior.values.max() - PRIOR_DEPTH)
    heat, points = Heat("", values, to_bins[:, :2] @ prior.to_image), transform(to_bins, mean)

    def draw(painter: QPainter, viewport: Viewport) -> None:
        painter.fillRect(painter.window(), "black")  # as the map is far from its peak
        painter.setTransform(viewport.transform)
        draw_heat(painter, [heat], 1)
        painter.resetTransform()
        if landmark is not None:
            places = viewport.to_screen(points)
            draw_edges(painter, places, model.scheme.edges, "#ffffff", 70)
            draw_markers(painter, np.delete(places, landmark, axis=0), STYLES["prior"], 1.5)

    sketch.set_drawing(draw, np.vstack([points - 14, points + 14]), points)


def show_mode(sketch: Sketch, model: Model, landmark: int, mode: int, deviations: float) -> None:
    """Fig. 12: the mean shape, moved along one mode."""
    mean, moved, *ends = (
        inspect.shape_mode(model, mode, each) * 100  # a viewport fits nothing under one unit
        for each in (0, deviations, -DEVIATIONS, DEVIATIONS)
    )

    def draw(painter: QPainter, viewport: Viewport) -> None:
        before, after = viewport.to_screen(mean), viewport.to_screen(moved)
        radius, style = marker_radius(after) * 0.8, STYLES["bilbo"]
        draw_edges(painter, before, model.scheme.edges, "#ffffff", 60)
        draw_edges(painter, after, model.scheme.edges, style.colour, 200)
        draw_lines(painter, before, after, QColor(255, 255, 255, 110))
        draw_markers(painter, after, style, radius)
        draw_markers(painter, after[[landmark]], SELECTED, radius + 4)

    sketch.set_drawing(draw, np.vstack(ends), moved)


class Curve(NamedTuple):
    shares: NDArray[np.float64]
    layer: str  # whose colour it takes
    name: str | None = None  # in the legend
    dashed: bool = False


class VariancePlot(Plot):
    def __init__(self) -> None:
        self._curves: Sequence[Curve] = ()
        super().__init__("Variance kept")
        self._legend = self.plotItem.addLegend(offset=(-1, -1), verSpacing=-8, labelTextSize="8pt")
        for side in ("bottom", "left"):
            self.plotItem.getAxis(side).setStyle(maxTickLevel=1)

    def set_curves(self, x_label: str, curves: Sequence[Curve]) -> None:
        self._curves = curves
        self.set_labels(x_label, "")
        self.follow_palette()

    def follow_palette(self) -> None:
        super().follow_palette()
        if not self._curves:
            return
        self.plotItem.clear()
        self._legend.setLabelTextColor(QApplication.palette().text().color())
        for shares, layer, name, dashed in self._curves:
            colour = layer_colour(layer)
            style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
            self.plotItem.plot(
                np.arange(len(shares)) + 1,
                100 * shares,
                pen=pg.mkPen(colour, width=1.6, style=style),
                name=name,
                symbol="o" if len(shares) == 1 else None,  # one point makes no line
                symbolSize=5,
                symbolBrush=colour,
            )
        lost = 100 * (1 - min(curve.shares.min() for curve in self._curves))
        # The lower half is left to the legend.
        self.plotItem.setYRange(100 - np.clip(2 * lost, 2, 100), 100, padding=0.04)
